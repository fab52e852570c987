"""The verdict rule: what a count of hits says about a stated level."""

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from calibrant.core.dependence import at_least
from calibrant.core.errors import InputError, check_level
from calibrant.forecasts.checks import TOLERANCE, Checks
from calibrant.stats.estimates import exact_interval

Verdict = Literal["overconfident", "underconfident", "biased", "miscalibrated", "holds", "inconclusive"]
HARMFUL: tuple[Verdict, ...] = ("overconfident", "biased", "miscalibrated")
"""The failures that mislead a user. Underconfidence only wastes precision."""

_ROUNDING = 1e-12  # 0.95 - 0.94 is a hair above 0.01 in floating point
_FEW_UNITS = 30  # with fewer groups or dates than this, more rows of the same ones settle nothing
_ALARMING = 2.0  # times the promised misses


@dataclass(frozen=True)
class Lacking:
    """What an inconclusive audit has too few of: "rows", "groups" or "dates"."""

    unit: str
    have: int
    need: int


@dataclass(frozen=True)
class Judgement:
    """Coverage, its confidence interval, the two-sided binomial test and the verdict."""

    coverage: float
    low: float
    high: float
    p_value: float
    verdict: Verdict
    level: float
    confidence: float
    tolerance: float
    effective_n: float
    """The number of independent rows that would give the same precision."""
    n: int
    design_effects: tuple[float, float]
    units: tuple[str, int] | None = None
    """The groups or dates that limit the precision, and their number."""

    @property
    def rows_needed(self) -> int | None:
        """When inconclusive, about how many rows would settle it if coverage stayed the same."""
        if self.verdict != "inconclusive":
            return None

        def settled(size: float) -> bool:
            low, high = _limits(self.coverage, size, self.confidence, self.design_effects)
            return any(_outcomes(self.coverage, low, high, self.level, self.tolerance))

        short, enough = float(self.n), 2.0 * self.n
        while not settled(enough) and enough < 1e15:
            short, enough = enough, 2 * enough
        for _ in range(8):
            middle = (short + enough) / 2
            short, enough = (short, middle) if settled(middle) else (middle, enough)
        return _rounded_up(enough)

    @property
    def lacking(self) -> Lacking | None:
        """When inconclusive, what more is needed: rows, or new groups or dates if those are the limit."""
        if (rows := self.rows_needed) is None:
            return None
        unit, have = self.units or ("rows", self.n)
        return Lacking(unit, have, _rounded_up(have * rows / self.n) if self.units else rows)

    @property
    def alarming(self) -> bool:
        """Whether only the few groups or dates keep a large shortfall from being a verdict."""
        if self.verdict != "inconclusive" or 1 - self.coverage < _ALARMING * (1 - self.level):
            return False
        return _limits(self.coverage, self.n, self.confidence, (1.0, 1.0))[1] < self.level - self.tolerance


def judge(checks: Checks, confidence: float = 0.99, dated: bool = True) -> Judgement:
    """Judge how often the event did not happen, allowing for weights, groups and time."""
    dependence, n, promised = checks.dependence, len(checks), checks.promised
    effects = dependence.design_effects(checks.event, check_level(confidence, "confidence"))
    hits = n - int(checks.event.sum()) if dependence.weight is None else n * (1 - checks.observed)
    level, tolerance = round(1 - promised, 12), round(promised * checks.tolerance, 12)
    judgement = judge_coverage(hits, n, level, confidence, tolerance, design_effects=effects)
    clusterings = (("groups", dependence.groups), ("dates" if dated else "times", dependence.stretches))
    counts = [(unit, int(np.count_nonzero(np.bincount(own)))) for unit, own in clusterings if own is not None]
    # A stretch of time is a single date only if the dates are few.
    few = min(_FEW_UNITS, n**0.5 / 2)
    limiting = [(unit, count) for unit, count in counts if unit == "groups" or count < few]
    if limiting and max(effects) > 2 * dependence.weight_effect:
        return replace(judgement, units=min(limiting, key=lambda units: units[1]))
    return judgement


def judge_coverage(
    hits: float,
    n: int,
    level: float = 0.95,
    confidence: float = 0.99,
    tolerance: float | None = None,
    *,
    design_effects: tuple[float, float] = (1.0, 1.0),
) -> Judgement:
    """Judge `hits` covered rows out of `n` against `level`.

    Over- or underconfident when the exact interval excludes the level and the estimate is off by more
    than `tolerance`; holds when the interval lies within twice the tolerance; otherwise inconclusive.

    Parameters
    ----------
    hits
        The number of outcomes inside their intervals.
    n
        The number of rows.
    level
        The promised coverage.
    confidence
        How sure the verdict must be.
    tolerance
        The gap in coverage that is too small to matter; by default a fifth of the miss rate.
    design_effects
        How many rows are worth one independent row, for the lower and the upper limit.

    Examples
    --------
    >>> judge_coverage(900, 1000).verdict
    'overconfident'
    """
    level, confidence = check_level(level), check_level(confidence, "confidence")
    tolerance = resolve_tolerance(level, tolerance)
    if not 0 <= hits <= n or n < 1:
        raise InputError(f"Coverage needs at least one row and 0 <= hits <= n; got hits={hits}, n={n}.")
    coverage = float(hits / n)

    low, high = _limits(coverage, n, confidence, design_effects)
    wrong, holds = _outcomes(coverage, low, high, level, tolerance)
    verdict: Verdict = "holds" if holds else "inconclusive"
    if wrong:
        verdict = "overconfident" if coverage < level else "underconfident"
    effective_n = float(n / design_effects[1 if coverage < level else 0])
    return Judgement(
        coverage=coverage,
        low=low,
        high=high,
        p_value=_two_sided(hits, n, effective_n, level),
        verdict=verdict,
        level=level,
        confidence=confidence,
        tolerance=tolerance,
        effective_n=effective_n,
        n=int(n),
        design_effects=design_effects,
    )


def resolve_tolerance(level: float, tolerance: float | None) -> float:
    """The tolerance given, or a fifth of the miss rate."""
    return round((1 - level) * TOLERANCE, 15) if tolerance is None else check_level(tolerance, "tolerance")


def _rounded_up(count: float) -> int:
    step: int = 10 ** max(0, int(math.log10(count)) - 1)  # two significant digits
    return math.ceil(count / step) * step


def _limits(
    coverage: float, n: float, confidence: float, design_effects: tuple[float, float]
) -> tuple[float, float]:
    sizes = np.divide(n, design_effects)
    low, high = exact_interval(coverage * sizes, sizes, confidence)
    return float(low[0]), float(high[1])


def _outcomes(coverage: float, low: float, high: float, level: float, tolerance: float) -> tuple[bool, bool]:
    wrong = not low <= level <= high and abs(coverage - level) > tolerance + _ROUNDING
    return wrong, low >= level - 2 * tolerance and high <= level + 2 * tolerance


def _two_sided(hits: float, n: int, effective_n: float, level: float) -> float:
    if effective_n == n:
        return _binomial_test(int(hits), int(n), level)
    share = hits / n
    too_many = at_least(share * effective_n, effective_n, level)
    too_few = at_least((1 - share) * effective_n, effective_n, 1 - level)
    return min(1.0, 2 * min(too_many, too_few))


def _binomial_test(hits: int, n: int, level: float) -> float:
    """The chance of a count no likelier than `hits`. Equals SciPy's test, which is too slow for studies."""
    if hits > n * level:
        hits, level = n - hits, 1 - level
    log_odds = math.log(level / (1 - level))

    def surprise(count: int) -> float:
        return math.lgamma(count + 1) + math.lgamma(n - count + 1) - count * log_odds

    other_side = range(math.ceil(n * level), n + 1)
    mirror = other_side.start + bisect_left(other_side, surprise(hits) - 1e-7, key=surprise)
    return min(1.0, at_least(n - hits, n, 1 - level) + (at_least(mirror, n, level) if mirror <= n else 0.0))
