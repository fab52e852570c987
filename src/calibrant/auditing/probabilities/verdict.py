"""Whether probabilities hold: are the odds off, overall, towards the extremes or in some range?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from calibrant.auditing.probabilities.cells import Cells, Shift, allow_for_rounding
from calibrant.auditing.verdict import Verdict
from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.forecasts import Checks
from calibrant.stats.estimates import exact_interval

Pattern = Literal["level", "slope", "confidence", "bend", "range"]

# Each range is about as wide as the others in log odds, so that rare events have several of their own.
_RANGE_EDGES = np.array([0.001, 0.01, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 0.99, 0.999])

# How the chance of a false alarm is shared among the patterns.
_SHARES: dict[Pattern, float] = {"level": 0.3, "slope": 0.25, "confidence": 0.15, "bend": 0.1, "range": 0.2}


@dataclass(frozen=True)
class Question:
    """One yes-or-no reading of the probabilities: did the class in `column` happen? None is the likeliest."""

    column: int | None
    cells: Cells
    stated: Floats
    """Each cell's mean probability as it was given, before any allowance for rounding."""

    @classmethod
    def of(cls, column: int | None, checks: Checks) -> "Question":
        cells = Cells.of(allow_for_rounding(checks))
        stated = np.bincount(cells.cell_of_row, checks.dependence.weighted(checks.rate)) / cells.n
        return cls(column, cells, stated)


@dataclass(frozen=True)
class Rate:
    """How often something happened in `n` rows, with confidence limits, beside what was `stated`."""

    n: int
    stated: float
    observed: float
    low: float
    high: float


@dataclass(frozen=True)
class Test:
    """The odds of one class, or of the likeliest, along one pattern."""

    column: int | None
    pattern: Pattern
    shift: Shift
    p_value: float
    """Adjusted for all the tests that were made."""
    rate: Rate
    """In the rows that the pattern covers."""

    @property
    def failure(self) -> Verdict:
        """The name of the failure, if it is one."""
        if self.pattern in ("bend", "range"):
            return "miscalibrated"
        if self.pattern == "level" and self.column is not None:
            return "biased"
        return "overconfident" if self.shift.size < 0 else "underconfident"


@dataclass(frozen=True)
class Judgement:
    """The verdict on probabilities, and the tests behind it."""

    verdict: Verdict
    p_value: float
    """For the probabilities being exactly right. Only the verdict allows for the tolerance."""
    failures: tuple[Test, ...]
    """The one that names the verdict comes first."""
    overall: Rate
    ranges: tuple[Rate, ...]
    rows_needed: int | None
    """When inconclusive, about how many rows would settle it if the gaps stayed as they are."""
    alarming: bool
    """Whether only the fewness of the groups or dates keeps a large gap from being a failure."""

    @property
    def fails(self) -> bool:
        return bool(self.failures)


def judge(questions: Sequence[Question], confidence: float, tolerance: float) -> Judgement:
    """Judge the questions under one error rate. The first is the main one, and gets half of it.

    A failure is a shift that chance does not explain and that changes the odds by more than `tolerance`.
    They hold if the main question's level and slope are surely within twice the tolerance.
    """
    others = len(questions) - 1
    tests = list(_tests(questions[0], 0.5 if others else 1.0, confidence))
    main = tests.copy()
    for question in questions[1:]:
        tests += _tests(question, 0.5 / others, confidence)
    allowed = math.log1p(tolerance)
    failures = [test for test in tests if test.p_value <= 1 - confidence and abs(test.shift.size) > allowed]
    tilted = {test.column for test in tests if test.pattern == "slope" and abs(test.shift.size) > allowed}

    def claim_to_name(test: Test) -> float:
        """Any fault shows in some range; and for a rare event, "confidence" is much like the level."""
        like_level = test.pattern == "confidence" and test.column not in tilted
        minor = like_level or test.pattern in ("bend", "range")
        return test.shift.gain / (2 if minor else 1)

    failures.sort(key=claim_to_name, reverse=True)

    z = float(special.ndtri(0.5 + confidence / 2))
    deciding = [test.shift for test in main if test.pattern in ("level", "slope")]
    unsettled = any(abs(shift.size) + z * shift.standard_error > 2 * allowed for shift in deciding)
    growth = max(_growth_needed(shift, z, allowed) for shift in deciding)
    verdict: Verdict = "inconclusive" if unsettled else "holds"
    if failures:
        verdict = failures[0].failure
    clustered = bool(questions[0].cells.checks.dependence.clusterings)
    needed = float(f"{main[0].rate.n * max(growth, 1.2):.2g}")
    return Judgement(
        verdict,
        min(test.p_value for test in tests),
        tuple(failures),
        main[0].rate,
        tuple(test.rate for test in main if test.pattern == "range"),
        int(needed) if verdict == "inconclusive" and math.isfinite(needed) else None,
        verdict == "inconclusive" and clustered and any(_is_gross(shift, z, allowed) for shift in deciding),
    )


def range_of(rate: Floats) -> Positions:
    """The range that each stated probability lies in."""
    return np.searchsorted(_RANGE_EDGES, rate, side="right")


def _tests(question: Question, share: float, confidence: float) -> Iterator[Test]:
    cells = question.cells
    everywhere = np.ones(len(cells.n), dtype=bool)
    patterns: list[tuple[Pattern, Floats]] = [("level", everywhere.astype(float))]
    if len(cells.n) > 1:
        centred = cells.log_odds - np.average(cells.log_odds, weights=cells.variance)
        patterns.append(("slope", cells.standardised(centred)))
        patterns.append(("bend", cells.standardised(cells.beyond_line(np.square(centred)))))
        if question.column is not None:
            patterns.append(("confidence", cells.standardised(cells.log_odds)))
    overall = _rate(question, everywhere, confidence)
    for name, pattern in patterns:
        shift = cells.shift(pattern)
        yield Test(question.column, name, shift, min(shift.p_value / (share * _SHARES[name]), 1.0), overall)
    places = range_of(cells.rate)
    occupied = np.unique(places)
    for inside in places == occupied[:, None]:
        shift = cells.shift(inside.astype(float))
        p_value = min(shift.p_value * len(occupied) / (share * _SHARES["range"]), 1.0)
        yield Test(question.column, "range", shift, p_value, _rate(question, inside, confidence))


def _rate(question: Question, inside: Mask, confidence: float) -> Rate:
    cells = question.cells
    n = cells.n[inside].sum()
    observed = min(cells.events[inside].sum() / n, 1.0)
    effective = n / cells.design_effect
    low, high = exact_interval(observed * effective, effective, confidence)
    stated = float(cells.n[inside] @ question.stated[inside] / n)
    return Rate(int(cells.rows[inside].sum()), stated, float(observed), float(low), float(high))


def _is_gross(shift: Shift, z: float, allowed: float) -> bool:
    """Whether it is several times the tolerance, and would be beyond all doubt in independent rows."""
    return abs(shift.size) > 3 * allowed and 2 * shift.gain > (2 * z) ** 2


def _growth_needed(shift: Shift, z: float, allowed: float) -> float:
    """By what factor the rows must grow for this shift to be shown a failure, or shown harmless."""
    room = max(abs(shift.size), 2 * allowed - abs(shift.size))
    return (z * shift.standard_error / min(room, 2 * allowed)) ** 2
