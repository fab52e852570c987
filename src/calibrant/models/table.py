"""A model of numbers behind an encoder, so that it takes any table."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from calibrant.core.arrays import Floats
from calibrant.core.folds import fit_rows, last_step
from calibrant.core.rows import Inputs
from calibrant.forecasts import Forecast, forecast_of
from calibrant.forecasts.adapters import Model
from calibrant.learners import Chain, part_of
from calibrant.models.coded_labels import CodedLabels
from calibrant.models.quantiles import QuantileModels
from calibrant.tables import TableEncoder


class TableRegressor(RegressorMixin, BaseEstimator):
    """After fitting, the two halves are `encoder_` and `estimator_`. `name` is the model's in `MODELS`."""

    def __init__(self, estimator: Model, name: str | None = None) -> None:
        self.estimator = estimator
        self.name = name

    def fit(
        self,
        X: Inputs,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn the encoding and fit the model, which gets those of the other arguments that it takes."""
        self.__dict__.pop("predictor_", None)
        self.encoder_ = TableEncoder().fit(X)
        inputs, y = self.encoder_.transform(X), np.asarray(y)
        self.estimator_ = fit_rows(
            self.estimator, inputs, y, groups=groups, time=time, sample_weight=sample_weight
        )
        return self

    @property
    def n_features_in_(self) -> int:
        """The number of input columns."""
        return self.encoder_.n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the input columns, if they had names."""
        return self.encoder_.feature_names_in_

    @cached_property
    def predictor_(self) -> Chain:
        """The fitted model as it is saved."""
        return Chain(self.encoder_.encoding_, [], part_of(self.estimator_))

    def predict(self, X: Inputs, **options: bool) -> Any:
        """The model's prediction. A Gaussian process takes `return_std`."""
        inputs = self._inputs(X)
        return self.estimator_.predict(inputs, **options)

    def predict_interval(self, X: Inputs, level: float = 0.95) -> Floats:
        """The model's own lower and upper bounds, unrepaired."""
        inputs = self._inputs(X)
        return self.estimator_.predict_interval(inputs, level)

    def predict_forecast(self, X: Inputs, level: float = 0.95) -> Forecast:
        """What the model states about each row."""
        inputs = self._inputs(X)
        return forecast_of(self.estimator_, inputs, level)

    def _inputs(self, X: Inputs) -> Floats:
        check_is_fitted(self, "estimator_")
        return self.encoder_.transform(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(TableEncoder()).input_tags
        tags.target_tags.multi_output = get_tags(self.estimator).target_tags.multi_output
        return tags


def behind_encoder(model: Model, X: Inputs = None) -> tuple[Model, Inputs]:
    """The model inside a `TableRegressor`, fitted or not, and X as it reaches it; others as they are."""
    if not isinstance(model, TableRegressor):
        return model, X
    return getattr(model, "estimator_", model.estimator), None if X is None else model.encoder_.transform(X)


def model_name(model: Model) -> str:
    """The name in `MODELS`, or else the class of the model inside any wrappers."""
    if isinstance(model, TableRegressor) and model.name:
        return model.name
    if isinstance(model, TableRegressor | FrozenEstimator | QuantileModels | CodedLabels):
        return model_name(model.estimator)
    last = last_step(model)[0]
    return type(model).__name__ if last is model else model_name(last)


def has_conformal_bounds(model: Model) -> bool:
    """Whether the model's intervals come from its own held-out errors, as with our ensembles."""
    return hasattr(behind_encoder(model)[0], "oof_prediction_")
