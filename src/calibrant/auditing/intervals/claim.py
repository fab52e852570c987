"""`Claim`: intervals beside their outcomes, and what they do and do not promise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from calibrant.auditing.settings import DEFAULTS, Settings
from calibrant.core.arrays import Floats, Mask, Rows
from calibrant.core.errors import InputError
from calibrant.core.sample import Sample
from calibrant.forecasts import Checks, Intervals
from calibrant.forecasts.base import RowWise
from calibrant.forecasts.numbers import Side

_FEWEST_VALUES = 50  # a target with fewer distinct values is plainly not meant to be normal
_GLANCE = 5000  # rows that suffice to tell what kind of values a column holds
_NARROWEST = 0.01  # of the typical width: an interval of no width still has an error of finite size
_SAME_WIDTH = 0.05  # of the largest: widths that differ by less are one margin for all rows


@dataclass(frozen=True, eq=False)
class Claim(RowWise):
    """Rows that have an outcome and both bounds. `pit` is each outcome's place in a stated distribution."""

    per_row = ("sample", "intervals", "pit")

    sample: Sample
    intervals: Intervals
    settings: Settings = DEFAULTS
    pit: Floats | None = None

    @property
    def side(self) -> Side:
        """Which bounds are stated."""
        return self.intervals.side

    @property
    def tail(self) -> float:
        """The chance of a miss beyond each stated bound."""
        return (1 - self.intervals.level) / (2 if self.side == "both" else 1)

    @property
    def bound(self) -> Floats:
        """The stated bound of a one-sided claim."""
        return self.intervals.upper if self.side == "upper" else self.intervals.lower

    @cached_property
    def checks(self) -> Checks:
        """Each row's miss and score."""
        return self.intervals.check(self.sample, self.settings.share_of_misses(self.intervals.level))

    @cached_property
    def below(self) -> Mask:
        """The misses that lie under their interval."""
        return self.sample.y < self.intervals.lower

    @property
    def prediction(self) -> Floats:
        """The stated prediction; failing that, the middle of the interval or the lone bound."""
        alone = self.side != "both" and self.intervals.mean is None
        return self.bound if alone else self.intervals.prediction

    @cached_property
    def rmse(self) -> float:
        """The root mean squared error of the prediction; NaN if there is none."""
        error = self.sample.y - self.intervals.prediction
        known = np.isfinite(error)
        with np.errstate(over="ignore"):
            return float(np.sqrt(self.sample.dependence[known].mean(error[known] ** 2)))

    @property
    def derived(self) -> dict[str, Floats]:
        """The prediction, if it varies by more than rounding, and the width, if by enough to matter."""
        name = "bound" if self.side != "both" and self.intervals.mean is None else "prediction"
        columns = {name: (self.prediction, 1e-12), "width": (self.intervals.width, _SAME_WIDTH)}
        return {name: values for name, (values, least) in columns.items() if _varies(values, least)}

    @cached_property
    def normal(self) -> bool:
        """Whether a whole normal distribution is claimed, for a target that could follow one."""
        some = self.sample.y[:_GLANCE]
        return self.intervals.std is not None and len(np.unique(some)) >= min(_FEWEST_VALUES, len(some) / 2)

    @cached_property
    def symmetric(self) -> bool:
        """Whether the bounds are a prediction plus and minus a margin, and not quantiles of their own."""
        some = self.intervals[:_GLANCE]
        if self.side != "both" or self.pit is not None:
            return some.std is not None or self.pit is not None
        if some.mean is None:
            return not _varies(some.width, _SAME_WIDTH)
        with np.errstate(invalid="ignore"):
            return bool(np.mean(np.abs(some.mean - some.middle) <= 0.01 * some.width) > 0.9)

    @property
    def limits(self) -> tuple[float, float]:
        """The bounds on the scale of `errors`."""
        reach = float(-special.ndtri(self.tail))
        return -np.inf if self.side == "upper" else -reach, np.inf if self.side == "lower" else reach

    @cached_property
    def errors(self) -> Floats:
        """Errors in the standard deviations that each interval implies; NaN where it is unbounded."""
        if self.pit is not None:
            return special.ndtri(np.clip(self.pit, 1e-12, 1 - 1e-12))
        reach, intervals, y = -special.ndtri(self.tail), self.intervals, self.sample.y
        if self.side == "both":
            return _scaled(y - intervals.middle, intervals.width / (2 * reach))
        sign = 1 if self.side == "upper" else -1
        if intervals.mean is not None and reach > 0:
            return _scaled(y - intervals.mean, sign * (self.bound - intervals.mean) / reach)
        # A lone bound implies no prediction, so the outcomes lend theirs: the bound less its usual slack.
        beyond = y - self.bound
        finite = beyond[np.isfinite(beyond)]
        slack = -sign * median(finite) if len(finite) else 0.0
        spread = slack / reach if min(slack, reach) > 0 else robust_spread(finite)
        return _scaled(beyond, np.full(len(y), spread)) + sign * reach


def complete_rows(sample: Sample, intervals: Intervals) -> Rows:
    """The rows with an outcome and both bounds."""
    usable = np.isfinite(sample.y) & ~np.isnan(intervals.lower) & ~np.isnan(intervals.upper)
    if not usable.any():
        raise InputError(
            f"None of the {len(sample):,} rows has both an outcome and an interval. Check the columns."
        )
    return slice(None) if usable.all() else np.flatnonzero(usable)


def quantiles(values: Floats, *shares: float) -> list[float]:
    """The nearest order statistics. On thousands of values NumPy's own takes five times as long."""
    ranked = np.sort(values)
    return [float(ranked[round(share * (len(ranked) - 1))]) for share in shares]


def median(values: Floats) -> float:
    """The middle one of `quantiles`."""
    return quantiles(values, 0.5)[0]


def robust_spread(values: Floats) -> float:
    """The standard deviation that the middle 60% of the values suggest; the plain one if they all agree."""
    if not len(values):
        return 0.0
    low, high = quantiles(values, 0.2, 0.8)
    return float((high - low) / (2 * special.ndtri(0.8)) or values.std())


def _scaled(errors: Floats, scale: Floats) -> Floats:
    bounded = np.isfinite(scale) & np.isfinite(errors)
    some = scale[np.flatnonzero(bounded & (scale > 0))[:_GLANCE]]
    if not len(some):
        return np.full(len(scale), np.nan)
    scale = np.maximum(scale, _NARROWEST * median(some))
    return np.divide(errors, scale, out=np.full(len(scale), np.nan), where=bounded)


def _varies(values: Floats, least: float) -> bool:
    finite = values[np.isfinite(values)]
    return bool(len(finite) and np.ptp(finite) > least * np.abs(finite).max())
