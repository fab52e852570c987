"""`ProbabilityMap` as a scikit-learn estimator."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from calibrant.conformal.probability_map import ProbabilityMap
from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError


class ProbabilityCalibrator(BaseEstimator):
    """A smooth, increasing map from stated class probabilities to ones that hold.

    The result is softmax(g(p) + offset), with one offset per class and one function
    g(p) = Σ slope · log(p + floor) for all classes. No slope is negative. Fit it on probabilities
    for rows that the model did not train on.
    """

    def fit(self, proba: ArrayLike, class_index: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the map from `proba` (n, classes) and the column of each row's true class (n,)."""
        proba = _checked(proba)
        n, n_classes = proba.shape
        truth = np.asarray(class_index)
        weight = np.ones(n) if sample_weight is None else np.asarray(sample_weight, dtype=float)
        if truth.shape != (n,) or not np.isin(truth, np.arange(n_classes)).all():
            raise InputError(f"class_index needs a column from 0 to {n_classes - 1} for each of {n:,} rows.")
        if weight.shape != (n,) or not (np.isfinite(weight).all() and (weight >= 0).all() and weight.any()):
            raise InputError("sample_weight needs one weight per row, none negative and not all zero.")
        kept = weight > 0
        fitted = ProbabilityMap.fit(proba[kept], truth[kept].astype(int), weight[kept])
        self.slopes_, self.offsets_ = fitted.slopes, fitted.offsets
        return self

    @property
    def map_(self) -> ProbabilityMap:
        """The fitted map, which needs no scikit-learn."""
        return ProbabilityMap(self.slopes_, self.offsets_)

    def transform(self, proba: ArrayLike) -> Floats:
        """Calibrated probabilities, in the same shape."""
        check_is_fitted(self)
        proba = _checked(proba)
        if proba.shape[1] != (n_classes := len(self.offsets_)):
            raise InputError(f"Expected {n_classes} columns of probabilities; got {proba.shape[1]}.")
        return self.map_(proba)


def _checked(proba: ArrayLike) -> Floats:
    values = np.asarray(proba, dtype=float)
    if values.ndim != 2 or not values.size or not ((values >= 0) & (values <= 1 + 1e-6)).all():
        raise InputError("Probabilities need a row per case and a column per class, each from 0 to 1.")
    return values
