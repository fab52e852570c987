"""Standardised errors, from which one pattern after another is taken out."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from calibrant.auditing.error_budget import EXPLANATION
from calibrant.auditing.evidence import Evidence
from calibrant.auditing.findings import Finding
from calibrant.auditing.intervals.claim import Claim, median, quantiles, robust_spread
from calibrant.auditing.predictability import shrunk_means
from calibrant.auditing.segments import Partition
from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.core.budget import BUDGET
from calibrant.core.rows import thin
from calibrant.core.wording import column_name

FEWEST_ROWS = 10
CALMEST = 1e-3  # of the typical noise: rows with none must not be divided by zero
_CLIP = 4.0  # robust deviations
_NOT_AN_INPUT = 0.8  # the prediction must explain this much more than an input, which is easier to act on
_TYPICAL = (0.3, 0.4, 0.5)  # quantiles that give the usual noise, even if half of the rows have more
_ROUNDING = 1e-9


class Pattern(NamedTuple):
    """The partition that some values differ by, the part of each row, and the mean in each part."""

    partition: Partition
    parts: Positions
    means: Floats

    @property
    def by_row(self) -> Floats:
        """The mean of each row's part."""
        return self.means[self.parts]

    @property
    def subject(self) -> str:
        """Its columns, for a sentence."""
        if not self.partition.is_input:
            return f"the {self.partition.names[0].removeprefix('the ')}"
        return " and ".join(column_name(name) for name in self.partition.names)


class Errors:
    """The errors of a sample of rows, as `shift + scale * residual + oddity`.

    An error beyond `limits` is a miss. A pattern is chosen on one half and must show on the other.
    """

    def __init__(self, claim: Claim, evidence: Evidence, findings: Sequence[Finding]) -> None:
        search, confirm = (
            thin(half[np.isfinite(claim.errors[half])], BUDGET.explained // 2) for half in evidence.halves
        )
        self.claim, self.columns, self.findings = claim, evidence.columns, findings
        self.rows = np.concatenate([search, confirm])
        self.searched, self.held = slice(len(search)), slice(len(search), None)
        self.dependence = evidence.checks.dependence[self.rows]
        self.limits = claim.limits
        self.original = self.residual = claim.errors[self.rows]
        self.shift, self.scale = np.zeros(len(self.rows)), np.ones(len(self.rows))
        self.oddity = np.zeros(len(self.rows))
        self.failing = np.zeros(len(self.rows), dtype=bool)
        enough = min(len(search), len(confirm)) >= FEWEST_ROWS
        self.usable = enough and claim.tail < 0.5 and robust_spread(self.original) > 0

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def partitions(self) -> dict[Partition, Positions]:
        """The findings and the columns, with the part that each row lies in."""
        segments = [finding.segment for finding in self.findings if finding.segment.is_input]
        partitions: list[Partition] = [*segments, *self.columns]
        return {partition: partition.parts(self.rows) for partition in partitions}

    def places(self, residual: Floats) -> Floats:
        """Errors with the wildest ones drawn in: what patterns in their centre are fitted to."""
        centre, reach = median(residual), _CLIP * robust_spread(residual)
        return np.clip(residual, centre - reach, centre + reach)

    def sizes(self, residual: Floats) -> Floats:
        """Distances from the median, the largest drawn in: what patterns in the spread are fitted to."""
        distance = np.abs(residual - median(residual))
        return np.minimum(distance, quantiles(distance, 0.99)[0])

    def pattern(self, values: Floats, among: Sequence[Partition] | None = None) -> Pattern | None:
        """The partition whose bins differ most in `values`, if the other half agrees."""
        centred = values[self.searched] - values[self.searched].mean()
        candidates = self.partitions if among is None else among
        fits = [(*shrunk_means(self.partitions[own][self.searched], centred), own) for own in candidates]
        if not fits:
            return None
        effects, _, best = max(fits, key=lambda fit: fit[1] * (1.0 if fit[2].is_input else _NOT_AN_INPUT))
        parts, held = self.partitions[best], self.held
        if self.dependence[held].association(effects[parts[held]], values[held]) > EXPLANATION:
            return None
        return Pattern(best, parts, bin_means(parts, values))

    def widening(self, residual: Floats) -> float:
        """The factor by which the bounds would have to move out to cover `residual` at their level."""
        low, high = self.limits
        with np.errstate(divide="ignore", invalid="ignore"):
            return quantiles(np.fmax(residual / low, residual / high), self.claim.intervals.level)[0]

    def take_out(self, shift: Floats | float = 0.0, scale: Floats | float = 1.0) -> Floats:
        """Remove a pattern from the residual, and give the errors as they would be without it alone.

        A `scale` is relative to the typical row. Mending narrows no interval, and widens none past need.
        """
        centred = self.residual - shift
        excess = scale
        if isinstance(scale, np.ndarray):
            typical = np.mean(quantiles(scale, *_TYPICAL))
            scale = np.maximum(scale / typical, CALMEST) if typical > 0 else np.ones(len(scale))
            excess = np.maximum(scale * min(self.widening(centred / scale), 1.0), 1.0)
        mended = self.shift + self.scale * centred / excess + self.oddity
        self.shift, self.scale = self.shift + self.scale * shift, self.scale * scale
        self.residual = centred / scale
        return mended

    def replace_residual(self, residual: Floats) -> Floats:
        """Like `take_out`, for a change in the shape of the errors or in single rows."""
        change = self.scale * (self.residual - residual)
        self.residual, self.oddity = residual, self.oddity + change
        return self.original - change

    def excess_misses(self, errors: Floats) -> float:
        """Misses beyond the promise, where too many are expected and elsewhere. A surplus offsets nothing."""
        (low, high), promised = self.limits, 1 - self.claim.intervals.level
        excess = ((errors < low - _ROUNDING) | (errors > high + _ROUNDING)) - promised
        return float(np.maximum(np.bincount(self._at_risk, self.dependence.weighted(excess)), 0).sum())

    @cached_property
    def _at_risk(self) -> Mask:
        """Rows that the patterns, all told, give more than their share of misses."""
        ranked, (low, high) = np.sort(self.residual), self.limits
        below, within = (np.searchsorted(ranked, (own - self.shift) / self.scale) for own in (low, high))
        return self.failing | (within - below < self.claim.intervals.level * len(self))


def bin_means(codes: Positions, values: Floats) -> Floats:
    """The mean of `values` for each code, drawn towards the overall mean where a bin is small."""
    return values.mean() + shrunk_means(codes, values - values.mean())[0]
