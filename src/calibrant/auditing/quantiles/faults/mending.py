"""What every fault has: a test at some `significance`, and if that finds it, a mend to measure."""

from collections.abc import Callable

import numpy as np
from scipy import optimize

from calibrant.auditing.cause import Cause
from calibrant.auditing.quantiles.coverage import Trial
from calibrant.core.arrays import Floats
from calibrant.forecasts.numbers import Quantiles

REPAIR = "The repair does this from past outcomes."
_BOUNDS = (-5.0, 5.0)  # in scales for a shift, and in logarithms for a factor

Mended = tuple[Quantiles, Cause]
"""The forecasts with one fault mended, and the fault in words."""


def best(trial: Trial, mended: Callable[[float], Quantiles], bounds: tuple[float, float] = _BOUNDS) -> float:
    """The value within `bounds` at which the `mended` forecasts score best."""

    def loss(value: float) -> float:
        return trial.loss(mended(value))

    return float(optimize.minimize_scalar(loss, bounds=bounds, options={"xatol": 0.01}).x)


def other_half(trial: Trial, values: Floats) -> Floats:
    """The mean of `values` in each forecast's series over the other half of the dates, shrunk."""
    half = 2 * trial.table.series + (trial.overlap.date > np.median(trial.overlap.date))
    length = int(half.max()) + 2
    return (np.bincount(half, values, length) / (np.bincount(half, minlength=length) + 3))[half ^ 1]


def persists(trial: Trial, values: Floats) -> float:
    """The p-value for series that are high in the first half of the dates being so in the second."""
    overlap = trial.overlap
    later = overlap.date >= np.median(overlap.date) + overlap.span
    if len(np.unique(trial.table.series[later])) < 2:
        return 1.0
    return overlap[later].rise_together(other_half(trial, values - values.mean())[later], values[later])
