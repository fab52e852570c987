"""A regressor with bounds, made from three copies of one that can learn a quantile."""

from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from calibrant.core.arrays import Floats
from calibrant.core.folds import unfitted_copy
from calibrant.core.rows import Inputs
from calibrant.forecasts.adapters import Model, adapter_of
from calibrant.forecasts.adapters.base import central
from calibrant.learners import part_of
from calibrant.learners.shell import Shell
from calibrant.models.claims import target_columns
from calibrant.models.quantile_parts import QuantileParts


class QuantileModels(RegressorMixin, Shell):
    """The median and the two quantiles that enclose `level`, for each target."""

    def __init__(self, estimator: Model, level: float = 0.95) -> None:
        self.estimator = estimator
        self.level = level

    def fit(self, X: Inputs, y: ArrayLike) -> Self:
        """Fit three copies per target."""
        self.__dict__.pop("predictor_", None)
        shares = sorted([0.5, *central(self.level)])
        settings = [adapter_of(self.estimator).quantile_settings(share) or {} for share in shares]
        self.estimators_ = [
            [unfitted_copy(self.estimator).set_params(**own).fit(X, column) for own in settings]
            for column in target_columns(np.asarray(y))
        ]
        return self

    @cached_property
    def predictor_(self) -> QuantileParts:
        """The fitted models as they are saved."""
        return QuantileParts(
            [[part_of(model) for model in models] for models in self.estimators_], self.level
        )

    def predict_interval(self, X: Inputs, level: float | None = None) -> Floats:
        """The two outer quantiles, unrepaired. Where they cross they are put in order."""
        return self.predictor_.predict_forecast(X, self.level if level is None else level).bounds
