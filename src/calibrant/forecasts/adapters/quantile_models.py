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
from calibrant.forecasts.claims import Claim, claims_of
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
        return [claim.level for claim in self._claims]

    def side_at(self, level: float) -> int | None:
        side = self._claims[self.place_of(level)].side if self._claims else "both"
        return {"lower": 0, "upper": 1}.get(side)

    def forecast(self, X: Inputs, level: float) -> Forecast:
        if self.classifies:
            return self.class_forecast(X)
        if not self._claims:
            return Points(self.predict(X))
        claim = self._claims[self.place_of(level)]
        quantiles = self._quantiles(self.outputs(X))
        return Intervals(*claim.bounds(quantiles), level, quantiles.centre)

    def predict(self, X: Inputs) -> NDArray[Any]:
        if self.classifies:
            return self.class_forecast(X).prediction
        outputs = self.outputs(X)
        return self._quantiles(outputs).centre if len(self._shares) > 1 else outputs

    def _quantiles(self, outputs: Floats) -> Quantiles:
        order = self._shares.argsort()
        return Quantiles(outputs.reshape(len(outputs), -1)[:, order], self._shares[order])

    @cached_property
    def _shares(self) -> Floats:
        return np.array([round(float(share), 6) for share in self.shares])

    @cached_property
    def _claims(self) -> list[Claim]:
        """Those that any row of outputs makes. One-sided bounds count only where there is no interval."""
        claims = claims_of(self._quantiles(self._shares[None])) if len(self._shares) else []
        return [claim for claim in claims if claim.side == "both"] or claims
