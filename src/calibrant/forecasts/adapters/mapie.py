"""MAPIE's regressors and classifiers. All but the one for time series state the levels they were built for.

MAPIE keeps those levels, and the model inside, under no public name.
"""

import numpy as np
from mapie import classification, regression

from calibrant.core.rows import Inputs
from calibrant.forecasts.adapters import adapter_of
from calibrant.forecasts.adapters.base import Adapter, Holder, Model
from calibrant.forecasts.classes import Sets
from calibrant.forecasts.numbers import Intervals

_REGRESSORS = tuple(getattr(regression, name) for name in regression.__all__)
_CLASSIFIERS = (classification.SplitConformalClassifier, classification.CrossConformalClassifier)


def adapt(model: Model) -> Adapter | None:
    """The adapter of a conformal model. MAPIE's calibrators follow scikit-learn, and need none."""
    if isinstance(model, regression.TimeSeriesRegressor):
        return _TimeSeries(model)
    if not isinstance(model, _REGRESSORS + _CLASSIFIERS):
        return None
    state = vars(model)
    holders = ("_mapie_regressor", "_mapie_classifier", "_mapie_quantile_regressor")
    holder = next((state[name] for name in holders if name in state), None)
    fitted = getattr(getattr(holder, "estimator_", holder), "single_estimator_", None)
    inner = (state.get("central_estimators_") or [None])[0] if fitted is None else fitted
    return _Conformal(model, adapter_of(inner))


class _Conformal(Holder):
    def forecast(self, X: Inputs, level: float) -> Intervals | Sets:
        place, X = self.place_of(level), self.without_names(X)
        if self.classifies:
            _, members = self.model.predict_set(X)
            return Sets(members[:, :, place], np.asarray(self.model._mapie_classifier.classes_), level)
        mean, bounds = self.model.predict_interval(X)
        return Intervals.between(bounds[:, :, place], level, mean)

    @property
    def levels(self) -> list[float]:
        state = vars(self.model)
        alphas = next(state[name] for name in ("_alphas", "_alpha", "alpha") if name in state)
        return [round(1 - float(alpha), 12) for alpha in np.atleast_1d(alphas)]

    @property
    def classifies(self) -> bool:
        return isinstance(self.model, _CLASSIFIERS)


class _TimeSeries(Adapter):
    def forecast(self, X: Inputs, level: float) -> Intervals:
        mean, bounds = self.model.predict(X, confidence_level=level)
        return Intervals.between(bounds[:, :, 0], level, mean)
