"""scikit-learn's wrappers: the model that states the forecast is the one inside."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from calibrant.core.arrays import Floats
from calibrant.core.rows import Inputs
from calibrant.forecasts.adapters import adapter_of
from calibrant.forecasts.adapters.base import Adapter, Holder, Model
from calibrant.forecasts.base import Forecast
from calibrant.forecasts.numbers import Intervals, Points


def adapt(model: Model) -> Adapter | None:
    """The adapter of a pipeline, a target transform, a frozen model or a search."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return _Pipeline(model, adapter_of(last), f"{name}__")
    if isinstance(model, TransformedTargetRegressor):
        regressor = getattr(model, "regressor_", model.regressor)
        return _TargetTransform(model, adapter_of(regressor), "regressor__")
    # Searches share these names, and no public base class. A frozen model lends those of the one inside.
    if hasattr(model, "best_estimator_") and not isinstance(model, FrozenEstimator):
        return _Wrapper(model, adapter_of(model.best_estimator_))
    wraps = isinstance(model, FrozenEstimator) or (hasattr(model, "refit") and hasattr(model, "estimator"))
    return _Wrapper(model, adapter_of(model.estimator)) if wraps else None


def unwrap(model: Model, X: Inputs) -> tuple[Model, Inputs, list[str] | None]:
    """The estimator inside pipelines, searches, frozen wrappers and Calibrant's own encoders.

    Also gives X as it reaches that estimator, and the names of its columns there.
    """
    while isinstance(adapter := adapt(model), _Wrapper) and not isinstance(adapter, _TargetTransform):
        model, X = adapter.inner.model, adapter.prepared(X)
    if hasattr(model, "encoder_") and hasattr(model, "estimator_"):
        return model.estimator_, model.encoder_.transform(X), list(model.encoder_.get_feature_names_out())
    return model, X, [str(name) for name in getattr(X, "columns", [])] or None


@dataclass(frozen=True, eq=False)
class _Wrapper(Holder):
    """A search or a frozen model, which hands the rows on as they are."""

    prefix: str = "estimator__"
    """What the names of the inner model's parameters start with."""

    def forecast(self, X: Inputs, level: float) -> Forecast:
        return self.inner.forecast(self.prepared(X), level)

    def predict(self, X: Inputs) -> NDArray[Any]:
        return self.inner.predict(self.prepared(X))

    def side_at(self, level: float) -> int | None:
        return self.inner.side_at(level)

    @property
    def states_bounds(self) -> bool:
        return self.inner.states_bounds

    @property
    def levels(self) -> list[float]:
        return self.inner.levels

    @property
    def classifies(self) -> bool:
        return self.inner.classifies

    def quantile_settings(self, share: float) -> dict[str, Any] | None:
        settings = self.inner.quantile_settings(share)
        return settings and {self.prefix + name: value for name, value in settings.items()}


class _Pipeline(_Wrapper):
    @cached_property
    def _steps(self) -> list[Model]:
        """Those that change new rows, unlike "passthrough" or a resampler."""
        return [step for _, step in self.model.steps[:-1] if hasattr(step, "transform")]

    @property
    def reader(self) -> Adapter:
        return adapter_of(self._steps[0]) if self._steps else self.inner

    def prepared(self, X: Inputs) -> Inputs:
        for step in self._steps:
            X = step.transform(X)
        return X

    @property
    def fitted(self) -> bool | None:
        return self.inner.fitted


class _TargetTransform(_Wrapper):
    """A monotone transform carries quantiles over, and so bounds; it does not carry a standard deviation."""

    def predict(self, X: Inputs) -> NDArray[Any]:
        return self._restored(super().predict(X))

    def forecast(self, X: Inputs, level: float) -> Forecast:
        inner = super().forecast(X, level)
        assert isinstance(inner, Points | Intervals)
        mean = self._restored(inner.prediction)
        if isinstance(inner, Points):
            return Points(mean)
        step = 1e-3 * (1 + np.abs(inner.prediction))
        sign = 1 if np.mean(self._restored(inner.prediction + step) - mean) >= 0 else -1

        def restored(bound: Floats) -> Floats:
            finite = np.isfinite(bound)
            values = self._restored(np.where(finite, bound, inner.prediction))
            return np.where(finite, values, sign * bound)

        lower, upper = (inner.lower, inner.upper)[::sign]
        return Intervals(restored(lower), restored(upper), level, mean)

    def _restored(self, values: Floats) -> Floats:
        restored = np.asarray(self.model.transformer_.inverse_transform(values.reshape(len(values), -1)))
        return restored.reshape(values.shape)
