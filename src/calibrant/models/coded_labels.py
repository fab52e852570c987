"""Any labels for a classifier that takes only 0, 1, 2 and so on, as XGBoost's does."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from calibrant.core.arrays import Floats
from calibrant.core.folds import fit_rows
from calibrant.core.rows import Inputs
from calibrant.forecasts.adapters import Model
from calibrant.forecasts.labels import Labels


class CodedLabels(ClassifierMixin, BaseEstimator):
    """Fits a copy of `estimator`, which is then `estimator_`, on each label's place in `classes_`."""

    def __init__(self, estimator: Model) -> None:
        self.estimator = estimator

    def fit(self, X: Inputs, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """The weights reach a model that takes them."""
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator_ = fit_rows(self.estimator, X, codes, sample_weight=sample_weight)
        return self

    def predict_proba(self, X: Inputs) -> Floats:
        """(rows, classes). Probabilities in 32 bits do not quite add up to one, so they are made to."""
        proba = np.asarray(self.estimator_.predict_proba(X), dtype=float)
        return proba / proba.sum(axis=1, keepdims=True)

    def predict(self, X: Inputs) -> Labels:
        """The likeliest labels."""
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
