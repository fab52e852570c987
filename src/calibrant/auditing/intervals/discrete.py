"""Counts and other outcomes that can equal a bound, so that valid intervals cover more than their level."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy import special

from calibrant.auditing.error_budget import ERROR_BUDGET
from calibrant.auditing.intervals.claim import Claim
from calibrant.auditing.verdict import Judgement, judge
from calibrant.core.arrays import Floats, Mask
from calibrant.core.rows import random_stream
from calibrant.forecasts import Checks

_GLANCE = 500  # rows that suffice to recognise Poisson quantiles


class Stated(Protocol):
    """A distribution for each row, such as a frozen one of `scipy.stats`."""

    def cdf(self, y: Floats, /) -> Floats:
        """The chance of an outcome of at most `y`."""

    def ppf(self, share: float, /) -> Floats:
        """The quantile."""

    def mean(self) -> Floats:
        """The expected outcome."""


@dataclass(frozen=True)
class Ties:
    """The `n` outcomes on a bound, and the judgement when each counts as partly missed."""

    n: int
    judgement: Judgement
    known: bool
    """Whether a stated distribution gave the parts. If not, the intervals got the benefit of the doubt."""


@dataclass(frozen=True)
class Totals:
    """The mean of a count beside its mean prediction, where chance does not explain the gap."""

    observed: float
    predicted: float


def randomised_pit(y: Floats, stated: Stated, random_state: int) -> Floats:
    """Each outcome's place in its distribution, drawn from within the step that a count makes in it."""
    return _between(stated.cdf(y - 1e-9 * np.maximum(np.abs(y), 1)), stated.cdf(y), random_state)


def poisson_pit(claim: Claim) -> Floats | None:
    """The randomised PIT, if the bounds are the Poisson quantiles of the mean."""
    mean, y, some = claim.intervals.mean, claim.sample.y, claim.intervals[:_GLANCE]
    if mean is None or some.mean is None or not (_is_about_counts(claim) and mean.min() >= 0):
        return None
    for bound, share in ((some.lower, claim.tail), (some.upper, 1 - claim.tail)):
        is_quantile = (_poisson_cdf(bound - 1, some.mean) < share) & (share <= _poisson_cdf(bound, some.mean))
        if not np.all(is_quantile | np.isinf(bound)):
            return None
    return _between(_poisson_cdf(y - 1, mean), _poisson_cdf(y, mean), claim.settings.random_state)


def allow_for_ties(claim: Claim, checks: Checks) -> Ties | None:
    """Judge the coverage with outcomes on a bound counted as partly missed. None if that changes nothing."""
    y, lower, upper = claim.sample.y, claim.intervals.lower, claim.intervals.upper
    if _whole(y):  # no whole number lies between 3 and a bound of 3.7
        lower, upper = np.ceil(lower), np.floor(upper)
    on_lower, on_upper = (y == lower) & ~checks.event, (y == upper) & ~checks.event
    n = int(np.count_nonzero(on_lower | on_upper))
    if n == 0:
        return None
    if claim.pit is not None:
        low, high = special.ndtr(claim.limits)
        missed = (claim.pit < low) | (claim.pit > high)
    elif checks.observed < checks.promised:
        missed = _fill_tails(claim, checks, (on_lower, on_upper))
    else:
        return None
    judgement = judge(replace(checks, event=missed), claim.settings.confidence, claim.sample.dated)
    return Ties(n, judgement, known=claim.pit is not None)


def biased_totals(claim: Claim) -> Totals | None:
    """Whether a model of counts predicts clearly too many or too few, which its coarse bounds can hide."""
    mean, y, checks = claim.intervals.mean, claim.sample.y, claim.checks
    if mean is None or not _is_about_counts(claim):
        return None
    if _whole(mean) or not np.isfinite(mean).all():  # a whole prediction may be the median
        return None
    observed, predicted = checks.dependence.mean(y), checks.dependence.mean(mean)
    if predicted <= 0 or abs(observed / predicted - 1) <= checks.tolerance:
        return None
    gap = np.sign(observed - predicted) * (y - mean)
    p_value = checks.dependence.positive_sum(gap, max(float(gap @ gap), float(mean.sum())))
    # Two sides, and the shape of a stated distribution takes the other half.
    return Totals(observed, predicted) if p_value <= ERROR_BUDGET["shape"] / 4 else None


def _fill_tails(claim: Claim, checks: Checks, tied: tuple[Mask, Mask]) -> Mask:
    """Count as missed as many tied outcomes as each tail has room for."""
    missed, mean = checks.event.copy(), checks.dependence.mean
    draw = random_stream(claim.settings.random_state, "ties").random(len(missed))
    for on_bound, beyond in zip(tied, (claim.below, checks.event & ~claim.below), strict=True):
        room = min(claim.tail - mean(beyond), checks.promised - mean(missed))
        free = on_bound & ~missed
        if room > 0 and free.any():
            missed |= free & (draw <= np.quantile(draw[free], min(room / mean(free), 1.0)))
    return missed


def _between(low: Floats, high: Floats, random_state: int) -> Floats:
    return low + random_stream(random_state, "pit").random(len(low)) * (high - low)


def _poisson_cdf(count: Floats, mean: Floats) -> Floats:
    return np.where(count < 0, 0.0, special.pdtr(np.maximum(count, 0), mean))


def _whole(values: Floats) -> bool:
    return all(np.array_equal(part, np.rint(part)) for part in (values[:_GLANCE], values))


def _is_about_counts(claim: Claim) -> bool:
    y, some = claim.sample.y, claim.intervals[:_GLANCE]
    return _whole(some.lower) and _whole(some.upper) and _whole(y) and bool(y.min() >= 0)
