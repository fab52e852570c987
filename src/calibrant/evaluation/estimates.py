"""Means and shares with confidence intervals that allow for rows which belong together."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from calibrant.core.arrays import Floats, Mask
from calibrant.core.dependence import Dependence
from calibrant.stats.estimates import exact_interval


@dataclass(frozen=True)
class Estimate:
    """A figure and its confidence interval. All three are NaN where no row bears on the figure."""

    value: float
    low: float
    high: float

    def mapped(self, function: Callable[[float], float]) -> "Estimate":
        """The estimate of an increasing function of the figure."""
        return Estimate(*(float(function(number)) for number in (self.value, self.low, self.high)))


UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def mean_estimate(values: Floats, dependence: Dependence, level: float) -> Estimate:
    """A mean with Student's interval."""
    mean, (error, freedom) = dependence.mean(values), dependence.standard_error(values)
    half = float(error * special.stdtrit(freedom, 0.5 + level / 2))
    return Estimate(mean, mean - half, mean + half)


def loss_estimate(losses: Floats, dependence: Dependence, level: float) -> Estimate:
    """A mean loss. Losses are skewed, so the interval is made for the logarithm of their mean."""
    if np.isin(losses, (0, 1)).all():
        return share_estimate(losses > 0, dependence, level)
    plain = mean_estimate(losses, dependence, level)
    if plain.value <= 0 or losses.min() < 0:
        return plain
    with np.errstate(over="ignore"):
        factor = float(np.exp(plain.high / plain.value - 1))
    return Estimate(plain.value, plain.value / factor, plain.value * factor)


def share_estimate(hits: Mask, dependence: Dependence, level: float) -> Estimate:
    """A share with the exact interval, for as many independent rows as these are worth."""
    if not len(hits):
        return UNKNOWN
    share = dependence.mean(hits)
    worth = len(hits) / max(dependence.design_effects(hits, level))
    low, high = exact_interval(share * worth, worth, level)
    return Estimate(share, float(low), float(high))
