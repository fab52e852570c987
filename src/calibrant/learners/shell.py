"""scikit-learn's interface around a fitted part."""

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from calibrant.core.arrays import Floats
from calibrant.core.errors import check_level
from calibrant.core.partitions import accepts_dask
from calibrant.core.rows import Inputs
from calibrant.forecasts import Intervals
from calibrant.learners.predictor import Predictor, point, probabilities


class Shell(BaseEstimator):
    """An estimator that keeps its fitted state in `predictor_`, and predicts from that."""

    @accepts_dask
    def predict(self, X: Inputs) -> np.ndarray:
        """The prediction for each row: a class, a number, or one for each target."""
        X = self._new_inputs(X)
        return point(self._part, X)

    @property
    def _part(self) -> Predictor:
        return self.predictor_

    def _new_inputs(self, X: Inputs) -> Inputs:
        if not hasattr(self, "predictor_"):  # scikit-learn's check needs tags, which a model inside may lack
            check_is_fitted(self, "predictor_")
        return X


class IntervalShell(Shell):
    """For a part that states intervals at any level."""

    @accepts_dask
    def predict_interval(self, X: Inputs, level: float = 0.95) -> Floats:
        """Lower and upper bounds, (n, 2)."""
        X = self._new_inputs(X)
        forecast = self._part.predict_forecast(X, check_level(level))
        assert isinstance(forecast, Intervals)
        return forecast.bounds


class ClassifierShell(ClassifierMixin, Shell):
    """For a part that states probabilities."""

    @accepts_dask
    def predict_proba(self, X: Inputs) -> Floats:
        """(n, classes) Probabilities in the order of `classes_`."""
        X = self._new_inputs(X)
        return np.ascontiguousarray(probabilities(self._part, X).proba)


class PartColumns(Shell):
    """For an estimator that leaves it to its part to remember the columns."""

    @property
    def n_features_in_(self) -> int:
        """The number of input columns, if X was a table."""
        if not self._part.inputs:
            raise AttributeError("The training rows were no table.")
        return len(self._part.inputs)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the input columns, if they had names."""
        if not self._part.named:
            raise AttributeError("The training rows had no column names.")
        return np.array(list(self._part.inputs), dtype=object)
