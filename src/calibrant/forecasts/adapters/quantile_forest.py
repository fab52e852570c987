"""quantile-forest's regressors, which give any quantile, whichever their `predict` gives by default."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from quantile_forest import ExtraTreesQuantileRegressor, RandomForestQuantileRegressor

from calibrant.core.rows import Inputs
from calibrant.forecasts.adapters.base import Adapter, Model, central
from calibrant.forecasts.numbers import Intervals


def adapt(model: Model) -> Adapter | None:
    """The adapter of a quantile forest."""
    is_forest = isinstance(model, RandomForestQuantileRegressor | ExtraTreesQuantileRegressor)
    return _QuantileForest(model) if is_forest else None


class _QuantileForest(Adapter):
    def forecast(self, X: Inputs, level: float) -> Intervals:
        values = self.model.predict(X, quantiles=[*central(level), 0.5])
        return Intervals.between(values[..., :2], level, self.predict(X) if self._by_mean else values[..., 2])

    def predict(self, X: Inputs) -> NDArray[Any]:
        return np.asarray(self.model.predict(X, quantiles="mean" if self._by_mean else 0.5))

    @property
    def _by_mean(self) -> bool:
        return self.model.default_quantiles in (None, "mean", ["mean"])
