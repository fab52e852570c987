"""Values that a target cannot pass, and rows whose outcome is certain."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from calibrant.conformal import Nested, rows_needed
from calibrant.core.arrays import Floats, Mask
from calibrant.core.errors import InputError
from calibrant.forecasts.checks import TOLERANCE

Limits = tuple[float, float]
NO_LIMITS: Limits = (-np.inf, np.inf)

_PILE = 30  # equal values; the largest of a few whole numbers occurs a handful of times by chance
_NEAR_ZERO = 0.1  # standard deviations
_CROWD = 0.01  # of the rows, and at least three


def given_limits(limits: tuple[float | None, float | None], y: Floats) -> Limits:
    """The user's limits, checked against the outcomes. For None, the evident one."""
    low, high = (
        end if given is None else float(given) for given, end in zip(limits, evident_limits(y), strict=True)
    )
    if not low <= y.min() <= y.max() <= high:
        raise InputError(
            f"The target runs from {y.min():g} to {y.max():g}, past the limits {low:g} and {high:g}. "
            "Correct the limits or those rows."
        )
    return low, high


def evident_limits(y: Floats) -> Limits:
    """A zero that the values crowd against, or an end where rows pile up instead of thinning out."""
    values, counts = np.unique(y, return_counts=True)
    if len(values) < 2:
        return NO_LIMITS
    low = values[0] if counts[0] >= max(_PILE, counts[1]) else -np.inf
    high = values[-1] if counts[-1] >= max(_PILE, counts[-2]) else np.inf
    crowds_zero = values[0] >= 0 and (y < _NEAR_ZERO * y.std()).sum() >= max(3, _CROWD * len(y))
    return 0.0 if crowds_zero else float(low), float(high)


def within_limits(values: Floats, bounds: Floats, limits: Limits) -> Floats:
    """Clip finite (n, k) values, save in rows whose `bounds` lie wholly outside: the model disagrees."""
    reaches = (bounds[:, 1:] >= limits[0]) & (bounds[:, :1] <= limits[1])
    return np.where(reaches & np.isfinite(values), np.clip(values, *limits), values)


@dataclass(frozen=True)
class Certainty:
    """Rows whose outcome is all but sure to be `value`, such as solar power at night.

    They are those whose bounds at `thresholds` stay within `reach` of it. They are nearly always covered,
    so they are kept out of the calibration: the other rows would otherwise get all of the misses.
    """

    value: float
    thresholds: Floats
    reach: float
    limits: Limits

    @classmethod
    def find(cls, band: Nested, thresholds: Floats, y: Floats, limits: Limits, level: float) -> Self | None:
        """The rule for the commonest outcome, if held-out rows show that it can be foreseen."""
        values, counts = np.unique(y, return_counts=True)
        if counts.max() < _PILE or not np.isfinite(thresholds).all():
            return None
        value = float(values[counts.argmax()])
        distances = cls(value, thresholds, 0.0, limits)._distances(band)
        order = np.argsort(distances, kind="stable")
        rank, others = np.arange(1, len(y) + 1), np.cumsum(y[order] != value)
        # Of the cuts that are pure enough, take the one where the value stops being more likely than not.
        ends = np.diff(distances[order], append=np.inf) > 0
        pure = ends & (others <= TOLERANCE * (1 - level) * rank) & (rank >= _PILE)
        pure &= len(y) - rank >= rows_needed((1 + level) / 2)
        if not pure.any():
            return None
        last = order[np.where(pure, rank - 2 * others, 0).argmax()]
        return cls(value, thresholds, float(distances[last]), limits)

    def holds(self, band: Nested) -> Mask:
        """Which rows are certain."""
        return self._distances(band) <= self.reach

    def _distances(self, band: Nested) -> Floats:
        return np.abs(np.clip(band.bounds(self.thresholds), *self.limits) - self.value).max(axis=1)
