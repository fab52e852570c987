"""A claim made of samples, or of the members of an ensemble."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from calibrant.core.arrays import Floats, Positions
from calibrant.core.rows import random_stream
from calibrant.forecasts.base import Forecast
from calibrant.forecasts.numbers import Quantiles
from calibrant.stats.scores import ensemble_crps

# The levels that forecast hubs ask for.
_USUAL_LEVELS = np.array([0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99])


@dataclass(frozen=True, eq=False)
class Members(Forecast):
    """`values` (n, m), each meant to be as likely as the outcome. Rows with fewer members hold NaN.

    The outcome then falls under the i-th smallest of m members with the chance i / (m + 1), so the range
    of 11 members promises 83%, not 100%.
    """

    per_row: ClassVar = ("values",)

    values: Floats

    @cached_property
    def sizes(self) -> Positions:
        """The number of members in each row."""
        return np.count_nonzero(~np.isnan(self.values), axis=1)

    @property
    def usual_size(self) -> int:
        """The commonest number of members among the rows that have any."""
        return int(np.bincount(self.sizes[self.sizes > 0]).argmax())

    @property
    def levels(self) -> Floats:
        """The levels that the members can state: each member's own if they are few."""
        size = self.usual_size
        if size <= len(_USUAL_LEVELS):
            return np.arange(1, size + 1) / (size + 1)
        return _USUAL_LEVELS[np.minimum(_USUAL_LEVELS, 1 - _USUAL_LEVELS) * (size + 1) > 1 - 1e-9]

    def quantiles(self, levels: Floats) -> Quantiles:
        """The quantiles at `levels`; NaN for a level that lies beyond a row's outermost member."""
        ordered, last = np.sort(self.values, axis=1), self.sizes[:, None] - 1
        place = np.round(levels * (last + 2) - 1, 6)
        left = np.clip(place.astype(np.intp), 0, np.maximum(last, 0))
        low = np.take_along_axis(ordered, left, axis=1)
        high = np.take_along_axis(ordered, np.minimum(left + 1, last), axis=1)
        values = low + (place - left) * (high - low)
        return Quantiles(np.where((place < 0) | (place > last), np.nan, values), levels)

    def moved(self, given: Quantiles, new: Quantiles) -> "Members":
        """Each member moved as the quantiles at its rank were, from `given` to `new`, keeping its rank."""
        order = np.argsort(self.values, axis=1, kind="stable")
        ordered = np.take_along_axis(self.values, order, axis=1)
        change = pd.DataFrame(new.values - given.values).ffill(axis=1).bfill(axis=1).fillna(0.0).to_numpy()
        ranks = np.arange(1, ordered.shape[1] + 1) / (self.sizes[:, None] + 1)
        place = np.interp(ranks, given.levels, np.arange(len(given.levels)))
        left, right = (
            np.take_along_axis(change, end(place).astype(np.intp), 1) for end in (np.floor, np.ceil)
        )
        shifted = ordered + left + (right - left) * (place % 1)
        moved = np.empty_like(ordered)
        positive = ~(new.values < 0).any(axis=1, keepdims=True) & (ordered >= 0)
        np.maximum(shifted, 0, out=shifted, where=positive)
        np.put_along_axis(moved, order, np.sort(shifted, axis=1), axis=1)
        return Members(moved)

    def score(self, y: Floats) -> Floats:
        """Each row's continuous ranked probability score."""
        return ensemble_crps(y, self.values)

    def rank_histogram(self, y: Floats, seed: int = 0) -> Positions:
        """How often the outcome takes each rank among the members, in at most 24 equally likely bins.

        Ties are broken at random, so that valid forecasts of counts give a flat histogram too.
        """
        below = (self.values < y[:, None]).sum(axis=1)
        tied = (self.values == y[:, None]).sum(axis=1)
        transformed = (below + random_stream(seed, "ranks").random(len(y)) * (tied + 1)) / (self.sizes + 1)
        bins = min(self.usual_size, len(_USUAL_LEVELS)) + 1
        return np.histogram(transformed[self.sizes > 0], bins, (0, 1))[0]
