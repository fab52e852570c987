"""`Trial`: one model's forecasts beside their outcomes, and what tests and mends ask of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import optimize

from calibrant.auditing.quantiles.overlap import Overlap
from calibrant.core.arrays import Floats, Mask
from calibrant.forecasts.base import RowWise
from calibrant.forecasts.claims import Claim, Outcomes, claims_of
from calibrant.forecasts.layouts.table import ForecastTable
from calibrant.forecasts.numbers import Quantiles

_BOUNDS = (-5.0, 5.0)  # in scales for a shift, and in logarithms for a factor
_PRIOR_FORECASTS = 3  # a series' mean is taken as if it had this many more values of zero

View = tuple[Mask | slice, Overlap]
"""Some of the forecasts, and what ties them together."""


@dataclass(frozen=True, eq=False)
class Trial(RowWise):
    """One model's forecasts that have outcomes. `unit` is the size of a usual change in each one's series."""

    per_row = ("table", "unit")

    table: ForecastTable
    unit: Floats

    @cached_property
    def overlap(self) -> Overlap:
        """What ties the forecasts together."""
        return Overlap.of(self.table)

    @cached_property
    def claims(self) -> list[Claim]:
        """What the model promises."""
        return claims_of(self.table.quantiles)

    @cached_property
    def scale(self) -> Floats:
        """The stated standard deviation, or the series' unit where none is."""
        spread = self.table.quantiles.spread
        return np.where(spread > 0, spread, self.unit)

    @cached_property
    def error(self) -> Floats:
        """The outcome less the centre, over the scale."""
        return (self.table.y - self.table.quantiles.centre) / self.scale

    def outcomes(self, claim: Claim) -> Outcomes:
        """Where the outcomes fell."""
        return claim.outcomes(self.table.quantiles, self.table.y)

    def loss(self, quantiles: Quantiles) -> float:
        """The mean WIS of some forecasts of these outcomes, on a scale that lets small series count."""
        return float(np.mean(quantiles.score(self.table.y) / self.unit))

    def best(self, mended: Callable[[float], Quantiles], bounds: tuple[float, float] = _BOUNDS) -> float:
        """The value within `bounds` at which the `mended` forecasts score best."""
        search = partial(optimize.minimize_scalar, bounds=bounds, options={"xatol": 0.01})
        return float(search(lambda value: self.loss(mended(value))).x)

    def views(self, horizons: int = 1) -> list[View]:
        """All forecasts, and those of the first `horizons`, which overlap least and so need fewest dates."""
        near = self.table.horizon <= np.unique(self.table.horizon)[:horizons][-1]
        whole = self.overlap
        if whole.span[near].max() == whole.span.max():
            return [(slice(None), whole)]
        return [(slice(None), whole), (near, whole[near])]

    def above_zero(self, terms: Floats) -> float:
        """The p-value for a positive mean, from the more telling view."""
        views = self.views() if terms.mean() > 0 else []
        return min((len(views) * overlap.above_zero(terms[rows]) for rows, overlap in views), default=1.0)

    def other_half(self, values: Floats) -> Floats:
        """The mean of `values` in each forecast's series over the other half of the dates, shrunk."""
        half = 2 * self.table.series + (self.overlap.date > np.median(self.overlap.date))
        length = int(half.max()) + 2
        sizes = np.bincount(half, minlength=length) + _PRIOR_FORECASTS
        return (np.bincount(half, values, length) / sizes)[half ^ 1]

    def persists(self, values: Floats) -> float:
        """The p-value for series that are high in the first half of the dates being so in the second."""
        later = self.overlap.date >= np.median(self.overlap.date) + self.overlap.span
        if len(np.unique(self.table.series[later])) < 2:
            return 1.0
        earlier = self.other_half(values - values.mean())
        return self.overlap[later].rise_together(earlier[later], values[later])
