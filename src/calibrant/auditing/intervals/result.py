"""The outcome of an audit of intervals."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd

from calibrant.auditing.columns import Column
from calibrant.auditing.effects import Effect
from calibrant.auditing.intervals.claim import Side
from calibrant.auditing.intervals.coverage import Shortfall
from calibrant.auditing.intervals.discrete import Ties, Totals
from calibrant.auditing.intervals.distribution import Distribution
from calibrant.auditing.intervals.process_draws import GPSamples
from calibrant.auditing.intervals.training import Extrapolation
from calibrant.auditing.predictability import Predictability
from calibrant.auditing.result import CoverageAudit
from calibrant.auditing.verdict import Judgement, Verdict
from calibrant.core.arrays import Floats, Positions
from calibrant.core.results import Record, plain, plain_fields
from calibrant.forecasts import Comparison


@dataclass(frozen=True, eq=False)
class DrawnRows:
    """A few hundred random rows, kept for pictures."""

    y: Floats
    lower: Floats
    upper: Floats
    prediction: Floats
    inputs: pd.DataFrame
    time: pd.Series | None = None
    """Dates or numbers, for rows in time."""


@dataclass(frozen=True)
class Change:
    """The `n` rows of a finding that a repair was checked on."""

    n: int
    coverage_before: float
    coverage_after: float


@dataclass(frozen=True)
class Figures:
    """How one set of intervals fares."""

    n: int
    verdict: Verdict
    coverage: float
    mean_width: float
    interval_score: float


@dataclass(frozen=True, eq=False)
class Repair(Record):
    """A repair, and how the unrepaired intervals fare on the very rows that it was checked on."""

    description: str
    candidates: tuple[Mapping[str, Any], ...]
    kept_given: bool
    """Whether no repair scored better, so that the given intervals stay."""
    coverage_before: float
    mean_width_before: float
    interval_score_before: float
    comparison: Comparison
    """The interval scores of "before" and "after", paired by row."""
    findings: tuple[Change, ...]
    horizon: str
    """For rows in time, how far ahead the repair was checked without updates."""
    with_updates: Figures | None
    """The same rows when the repair is told each outcome as it arrives."""
    ranges: Mapping[str, pd.DataFrame] = field(repr=False)
    """Coverage after repair in the ranges of the unrepaired audit."""
    drawn_before: DrawnRows = field(repr=False)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class AuditResult(CoverageAudit[Shortfall]):
    """Whether intervals hold, where and why they fail, and what a repair achieves.

    `to_dict()` has the same keys. Shares are weighted, and counts are of rows.
    """

    report_page: ClassVar[str] = "intervals.page:audit_page"
    summary_page: ClassVar[str] = "intervals.summary:summary_page"

    side: Side
    n_below: int
    """Outcomes under their lower bound."""
    n_above: int
    """Outcomes over their upper bound."""
    n_crossed: int
    """Rows whose lower bound is above the upper one."""
    n_unbounded: int
    """Rows with an infinite bound."""
    n_copies: int = field(repr=False)
    mean_width: float
    interval_score: float
    """Width plus 2 / (1 − level) times the distance of a miss. For one side, pinball loss / (1 − level)."""
    rmse: float
    predictability: Predictability | None
    """The test behind `predictable`."""
    ranges: Mapping[str, pd.DataFrame]
    """Coverage by range or category for each column, the most uneven first."""
    ties: Ties | None
    """How outcomes that lie exactly on a bound were counted."""
    totals: Totals | None
    """For counts, the predicted total beside the observed one."""
    distribution: Distribution | None
    extrapolation: Extrapolation | None
    """The rows that lie outside the training range, if that is known."""
    approximate: bool
    """Whether a Gaussian process used inducing points instead of the exact solution."""
    gp_samples: GPSamples | None = field(repr=False)
    drawn: DrawnRows = field(repr=False)
    positions: Positions = field(repr=False)
    """Each audited row's place in what was given."""
    columns: list[Column] = field(repr=False)
    effects: tuple[Effect, ...] = ()
    """For a model that the audit fitted, how its prediction moves with each input."""
    scores: pd.DataFrame | None = None
    """When models are compared, a row for each, the best first. The audit is of that one."""
    repaired: "AuditResult | None" = None
    """The audit of the repaired intervals as they are saved, with no later updates."""
    repair: Repair | None = None
    """What the repair is, and how it was checked."""

    @property
    def deciding(self) -> Judgement:
        """The judgement behind the verdict, which allows for outcomes on a bound."""
        return self.judgement if self.ties is None else self.ties.judgement

    @property
    def rows_needed(self) -> int | None:
        """When inconclusive, about how many rows would settle it."""
        return self.deciding.rows_needed if self.verdict == "inconclusive" else None

    def to_dict(self) -> dict[str, Any]:
        figures = super().to_dict() | plain_fields(self.judgement, "confidence", "tolerance", "effective_n")
        figures["lacking"] = plain(self.deciding.lacking) if self.verdict == "inconclusive" else None
        if (overall := figures["predictability"]) is not None:
            overall["coverage_risky"] = 1 - overall["observed_risky"]
            overall["coverage_elsewhere"] = 1 - overall["observed_elsewhere"]
        return figures
