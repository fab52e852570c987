"""Models that are trained towards certain quantiles, and so state certain levels only."""

from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibrant.core.arrays import Floats
from calibrant.core.rows import Inputs
from calibrant.forecasts.adapters.base import Adapter
from calibrant.forecasts.base import Forecast
from calibrant.forecasts.classes import Probabilities
from calibrant.forecasts.numbers import Intervals, Points, Quantiles


class QuantileAdapter(Adapter):
    """A model whose outputs are the quantiles in `shares`, or with no such shares plain predictions.

    Two quantiles that mirror each other state an interval. With no such pair, each states a one-sided bound.
    If the model `classifies`, its outputs are probabilities instead.
    """

    @property
    @abstractmethod
    def shares(self) -> list[float]:
        """The quantile that each output is trained towards."""

    def outputs(self, X: Inputs) -> Floats:
        """The model's own numbers, (n,) or (n, outputs)."""
        return np.asarray(self.model.predict(self.prepared(X)), dtype=float)

    def class_forecast(self, X: Inputs) -> Probabilities:
        """What it states if it classifies."""
        return self.probabilities(self.outputs(X))

    @property
    def levels(self) -> list[float]:
        return [level for level, _, _ in self._bounds]

    def side_at(self, level: float) -> int | None:
        if not self._bounds:
            return None
        _, *places = self._bounds[self.place_of(level)]
        stated = [side for side, place in enumerate(places) if place is not None]
        return stated[0] if len(stated) == 1 else None

    def forecast(self, X: Inputs, level: float) -> Forecast:
        if self.classifies:
            return self.class_forecast(X)
        if not self._bounds:
            return Points(self.predict(X))
        _, low, high = self._bounds[self.place_of(level)]
        quantiles = self._quantiles(X)
        endless = np.full(len(quantiles), np.inf)
        lower = -endless if low is None else quantiles.values[:, low]
        upper = endless if high is None else quantiles.values[:, high]
        return Intervals(lower, upper, level, quantiles.centre)

    def predict(self, X: Inputs) -> NDArray[Any]:
        if self.classifies:
            return self.class_forecast(X).prediction
        return self._quantiles(X).centre if len(self._sorted) > 1 else self.outputs(X)

    def _quantiles(self, X: Inputs) -> Quantiles:
        outputs = self.outputs(X)
        ordered = outputs.reshape(len(outputs), -1)[:, np.argsort(self.shares)]
        return Quantiles(ordered, np.array(self._sorted))

    @cached_property
    def _sorted(self) -> list[float]:
        return sorted(round(float(share), 6) for share in self.shares)

    @cached_property
    def _bounds(self) -> list[tuple[float, int | None, int | None]]:
        """Each stated level, with the places of its lower and its upper bound among the sorted shares."""
        shares = self._sorted
        pairs = Quantiles(np.empty((0, len(shares))), np.array(shares)).pairs
        if pairs:
            return [(round(shares[high] - shares[low], 6), low, high) for low, high in pairs]
        return [
            (share, None, place) if share > 0.5 else (round(1 - share, 6), place, None)
            for place, share in enumerate(shares)
            if share != 0.5
        ]
