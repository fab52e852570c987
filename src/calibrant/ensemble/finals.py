"""Final models: estimators that combine columns of predictions. A stack knows them by name."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_array

from calibrant.core.arrays import Floats, Outcomes, Positions
from calibrant.core.rows import Inputs, Seed
from calibrant.ensemble.forest import ForestRegressor
from calibrant.ensemble.rules import AVERAGES, learn_weights
from calibrant.learners import Matrix
from calibrant.learners.ensembles import Corrected, Pooled, by_member
from calibrant.learners.learner import Learner, Linear
from calibrant.learners.shell import ClassifierShell, Shell

_TREES = 60
_LEAF_UNITS = 5
_MOST_AXES = 20
# At this strength a real correction keeps nine tenths of its gain, and a fit to noise does half its harm.
_STRENGTH = 0.7


@dataclass(eq=False, repr=False)
class Average(RegressorMixin, BaseEstimator):
    """The mean or median of columns of predictions. `weights` says how to learn their weights."""

    weights: str
    combine: str = "mean"

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: Floats | None = None) -> Self:
        """Set `weights_`, one for each column."""
        self.weights_ = learn_weights(np.asarray(X, dtype=float), np.asarray(y), self.weights, sample_weight)
        return self

    @property
    def predictor_(self) -> Learner | None:
        """A mean as a part."""
        mean = Linear(self.weights_[:, None], np.zeros(1))
        return Learner(Matrix.of_width(len(self.weights_)), mean) if self.combine == "mean" else None

    def predict(self, X: ArrayLike) -> Floats:
        """The weighted average of each row."""
        return AVERAGES[self.combine](np.asarray(X, dtype=float), self.weights_)


@dataclass(eq=False, repr=False)
class CorrectedMean(RegressorMixin, Shell):
    """A learned weighted mean of the first `n_members` columns, plus a forest's estimate of its error.

    The forest sees the mean, how far each member lies from it, and any further columns, so it can learn
    which member to trust where. It also sees those columns along their principal axes, which gives it the
    oblique splits that the members' own trees lack.
    """

    n_members: int
    random_state: Seed = 0

    def fit(
        self,
        X: Inputs,
        y: Floats,
        sample_weight: Floats | None = None,
        groups: Positions | None = None,
        time: Floats | None = None,
    ) -> Self:
        """Learn `weights_`, and then a forest from the errors that they leave."""
        X = check_array(X, dtype=float, ensure_all_finite="allow-nan")
        outputs, others = np.hsplit(X, [self.n_members])
        self.weights_ = learn_weights(outputs, y, "learned", sample_weight)
        plain = Corrected(Matrix.of_width(X.shape[1], gaps=True), self.weights_, *_principal_axes(others))
        mean, inputs = plain.split(X)
        group_size = 1 if groups is None else len(y) // len(np.unique(groups))
        leaf = max(min(_LEAF_UNITS * group_size, len(y) // 20), _LEAF_UNITS)
        forest = ForestRegressor(
            _TREES, splitter="random", min_samples_leaf=leaf, random_state=self.random_state
        )
        correction = forest.fit(inputs, y - mean, sample_weight, groups, time).oof_prediction_
        self.oof_prediction_ = None if correction is None else mean + _STRENGTH * correction
        self.predictor_ = replace(plain, forest=forest.trees_, strength=_STRENGTH)
        return self


def _principal_axes(X: Floats) -> tuple[Floats, Floats]:
    """The centre, and the leading axes of the standardised columns. Gaps count as the centre."""
    centre = np.nansum(X, axis=0) / np.maximum(np.isfinite(X).sum(axis=0), 1)
    centred = np.nan_to_num(X - centre)
    scale = np.where(np.ptp(centred, axis=0) > 0, centred.std(axis=0), np.inf)
    _, sizes, axes = np.linalg.svd(centred / scale, full_matrices=False)
    real = sizes > 1e-6 * sizes.max(initial=0)  # the other axes hold only rounding error
    return centre, axes[real][:_MOST_AXES].T / scale[:, None]


@dataclass(eq=False, repr=False)
class MeanProbability(ClassifierShell):
    """A weighted mean of the members' probabilities of `classes`, which X holds side by side."""

    weights: str
    classes: Outcomes

    def fit(self, X: Floats, y: ArrayLike, sample_weight: Floats | None = None) -> Self:
        """Learn `weights_`, one for each member."""
        self.classes_, truth = self.classes, np.searchsorted(self.classes, y)
        self.weights_ = learn_weights(by_member(X, len(self.classes)), truth, self.weights, sample_weight)
        self.predictor_ = Pooled(Matrix.of_width(X.shape[1]), self.weights_, self.classes)
        return self
