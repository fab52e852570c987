"""crepes' wrapped regressors and classifiers, which give any level."""

import numpy as np
from crepes import WrapClassifier, WrapRegressor

from calibrant.core.errors import InputError
from calibrant.core.rows import Inputs
from calibrant.forecasts.adapters import adapter_of
from calibrant.forecasts.adapters.base import Adapter, Holder, Model
from calibrant.forecasts.classes import Sets
from calibrant.forecasts.numbers import Intervals


def adapt(model: Model) -> Adapter | None:
    """The adapter of a wrapped model."""
    is_wrapped = isinstance(model, WrapRegressor | WrapClassifier)
    return _Crepes(model, adapter_of(model.learner)) if is_wrapped else None


class _Crepes(Holder):
    def forecast(self, X: Inputs, level: float) -> Intervals | Sets:
        model, X = self.model, self.without_names(X)
        if not model.calibrated:
            raise InputError(f"This {type(model).__name__} is not calibrated yet. Call its calibrate first.")
        seed = model.seed or 0  # crepes breaks ties at random, and an audit must repeat
        if self.classifies:
            members = model.predict_set(X, labels=False, confidence=level, seed=seed)
            return Sets(np.asarray(members, dtype=bool), np.asarray(model.learner.classes_), level)
        return Intervals.between(model.predict_int(X, confidence=level, seed=seed), level, model.predict(X))
