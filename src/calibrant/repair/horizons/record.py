"""`Record`: one model's forecasts and the outcomes so far, arranged for learning in time order."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import ClassVar

import numpy as np

from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.forecasts.layouts.calendar import Calendar
from calibrant.forecasts.layouts.table import Placed
from calibrant.forecasts.numbers import Quantiles
from calibrant.repair.horizons.known import KnownSums

# Each of the first horizons is learned alone. Later ones form bands, each a quarter longer than the last.
_SINGLE_HORIZONS = 8
_BANDS_PER_DOUBLING = 3

# Half-lives, in origins: for the latest outcome alone, and for the present spell.
LATEST, SPELL = 0.3, 5.0

# What is older than the previous origin is no longer recent. The half allows for uneven calendars.
_SLACK = 1.5


class News(IntEnum):
    """What is known of a series' recent past. Old news must not steer a forecast."""

    NONE = 0
    FORECASTS = 1
    OUTCOMES = 2


@dataclass(frozen=True, eq=False)
class Record(Placed):
    """One row for each forecast. Half-lives count origins, which are usually the calendar's `pace` apart."""

    per_row: ClassVar = (*Placed.per_row, "given")

    given: Quantiles
    calendar: Calendar
    season: float = 25.0
    long_run: float = 100.0
    """The half-lives of what changes slowly, and of what hardly changes."""

    @cached_property
    def known(self) -> Floats:
        """From when the outcome may be used; infinite if there is none."""
        return np.where(np.isnan(self.y), np.inf, self.calendar.known(self.origin, self.time))

    @cached_property
    def error(self) -> Floats:
        """The outcome less the centre of the forecast."""
        return self.y - self.given.centre

    @cached_property
    def overlap(self) -> Floats:
        """How many successive outcomes in a band share their shocks, and so count as one.

        Those of overlapping origins do. Where origins are far apart, so do those of one origin's horizons.
        """
        origins = np.maximum(np.round((self.time - self.origin) / self.calendar.pace), 1.0)
        width = (self.horizon > _SINGLE_HORIZONS) * self.horizon * np.log(2) / _BANDS_PER_DOUBLING
        return origins * np.maximum(np.minimum(width, self.calendar.pace / self.calendar.step), 1.0)

    @cached_property
    def band(self) -> Positions:
        """Each forecast's band of horizons, from 0."""
        doublings = np.log2(np.maximum(self.horizon, _SINGLE_HORIZONS) / _SINGLE_HORIZONS)
        single = np.clip(np.ceil(self.horizon), 0, _SINGLE_HORIZONS)
        return (single + np.ceil(doublings * _BANDS_PER_DOUBLING)).astype(np.intp)

    @cached_property
    def n_bands(self) -> int:
        """The number of bands up to the longest horizon."""
        return int(self.band.max()) + 1

    @cached_property
    def pooled(self) -> KnownSums:
        """Sums over all series."""
        return KnownSums(np.zeros_like(self.series), self.known, self.origin, self.calendar.pace)

    @cached_property
    def by_series(self) -> KnownSums:
        """Sums within each series."""
        return KnownSums(self.series, self.known, self.origin, self.calendar.pace)

    @cached_property
    def earlier(self) -> KnownSums:
        """Sums over each series' earlier forecasts, which need no outcome."""
        return KnownSums(self.series, np.nextafter(self.origin, np.inf), self.origin, self.calendar.pace)

    @cached_property
    def news(self) -> Positions:
        """The best `News` that each forecast's series had at its origin."""
        pace, kinds = self.calendar.pace, (self.by_series, self.earlier)
        outcomes, forecasts = ((self.origin - own.moment[own.at_origin]) / pace for own in kinds)
        # By how many origins outcomes lag when they all come in on time.
        delay = ((self.calendar.delay or 0.0) + max(self.calendar.step - pace, 0.0)) / pace
        recent = [outcomes <= delay + _SLACK, forecasts <= _SLACK]
        return np.select(recent, [News.OUTCOMES, News.FORECASTS], News.NONE)

    @cached_property
    def never_negative(self) -> Mask:
        """Whether the centre is zero or more, and so was every outcome known at the origin."""
        first_negative = self.known[self.y < 0].min(initial=np.inf)
        return (self.origin < first_negative) & (self.given.centre >= 0)

    def own_mean(self, values: Floats, half_life: float, prior: tuple[float, float] = (0, 0)) -> Floats:
        """The mean of `values` in each forecast's series, as known at its origin."""
        return self.by_series.mean(values, self.weight(half_life), half_life, prior)

    def pooled_mean(self, values: Floats, half_life: float) -> Floats:
        """The same over all series."""
        return self.pooled.mean(values, self.weight(half_life), half_life)

    def weight(self, half_life: float) -> Floats:
        """Forecasts that overlap share their errors, so they weigh less, and least in a short memory."""
        return self.overlap ** (-1 if half_life > SPELL else -2)

    def per_band(self, terms: Floats) -> Floats:
        """The sums of `terms` for each cell of `pooled` and each band."""
        return self.pooled.totals(terms, self.band, self.n_bands)
