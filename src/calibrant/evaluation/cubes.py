"""The cube-grid classifier, which shows the curse of dimensionality at its plainest."""

from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.core.errors import InputError
from calibrant.core.rows import Inputs
from calibrant.forecasts.labels import Labels
from calibrant.stats.ties import settle_ties


class CubeGridClassifier(ClassifierMixin, BaseEstimator):
    """Cut each input's range into `n_bins` equal parts, and predict each cube's majority.

    Only occupied cubes are stored. An empty cube predicts the shares of the whole training set.
    After `fit`, `empty_share_` is the share of all cubes that hold no training row.

    Parameters
    ----------
    n_bins
        The number of equal parts that each input is cut into.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = X[:, 0] > 0
    >>> CubeGridClassifier(2).fit(X, y).predict(X).shape
    (100,)
    """

    classes_: Labels
    low_: Floats
    span_: Floats
    cubes_: NDArray[np.uint8]
    counts_: Floats
    empty_share_: float

    def __init__(self, n_bins: int = 4) -> None:
        self.n_bins = n_bins

    def fit(self, X: Inputs, y: ArrayLike) -> Self:
        """Count the classes in each occupied cube."""
        if not isinstance(self.n_bins, Integral) or not 1 <= self.n_bins <= 256:
            raise InputError(f"n_bins must be a whole number from 1 to 256; got {self.n_bins!r}.")
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, index = np.unique(y, return_inverse=True)
        self.low_, self.span_ = X.min(axis=0), np.ptp(X, axis=0)
        keys, cube = np.unique(_keys(self._corners(X)), return_inverse=True)
        self.cubes_ = keys.view(np.uint8).reshape(len(keys), -1)
        self.counts_ = np.zeros((len(keys), len(self.classes_)))
        np.add.at(self.counts_, (cube, index), 1)
        self.empty_share_ = 1 - len(keys) / int(self.n_bins) ** int((self.span_ > 0).sum())
        return self

    def in_empty_cube(self, X: Inputs) -> Mask:
        """Whether each row falls in a cube that holds no training row."""
        return self._find(X) < 0

    def predict_proba(self, X: Inputs) -> Floats:
        """The class shares in each row's cube."""
        cube = self._find(X)
        counts = np.where(cube[:, None] < 0, self.counts_.sum(axis=0), self.counts_[cube])
        return settle_ties(counts / counts.sum(axis=1, keepdims=True), np.asarray(X, dtype=float))

    def predict(self, X: Inputs) -> Labels:
        """The majority of each row's cube. A tie goes by a lot drawn from the row."""
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    def _corners(self, X: Floats) -> NDArray[np.uint8]:
        place = (X - self.low_) / np.where(self.span_ > 0, self.span_, np.inf)
        return np.clip(place * self.n_bins, 0, self.n_bins - 1).astype(np.uint8)

    def _find(self, X: Inputs) -> Positions:
        check_is_fitted(self)
        known = _keys(self.cubes_)
        keys = _keys(self._corners(validate_data(self, X, dtype=np.float64, reset=False)))
        cube = np.minimum(np.searchsorted(known, keys), len(known) - 1)
        return np.where(known[cube] == keys, cube, -1)


def _keys(corners: NDArray[np.uint8]) -> NDArray[np.void]:
    """Each row as one sortable value, however many dimensions it has."""
    return np.ascontiguousarray(corners).view(f"V{corners.shape[1]}").ravel()
