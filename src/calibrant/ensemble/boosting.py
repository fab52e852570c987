"""Gradient boosting, on scikit-learn's histogram boosters."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from calibrant.core.arrays import Floats
from calibrant.ensemble.members import learner_like
from calibrant.ensemble.rounds import Booster, ClassifierBooster, RegressorBooster
from calibrant.ensemble.training import ClassWeight, Training


@dataclass(eq=False, repr=False)
class _GradientBoosting(Booster):
    n_estimators: int = 500
    _: KW_ONLY
    learning_rate: float = 0.1
    max_leaf_nodes: int | None = 15
    max_depth: int | None = None
    min_samples_leaf: int = 5
    max_features: float = 1.0
    l2_regularization: float = 0.0
    patience: int = 20

    def _booster(self, rounds: int, seed: int) -> BaseEstimator:
        labels = isinstance(self, ClassifierBooster)
        kind = HistGradientBoostingClassifier if labels else HistGradientBoostingRegressor
        return learner_like(self, kind, max_iter=rounds, early_stopping=False, random_state=seed)

    def _trial(self, model: BaseEstimator, train: Training, test: Training) -> tuple[BaseEstimator, Floats]:
        if is_classifier(self):  # only classes that the fold can learn say when to stop
            known = np.flatnonzero(np.isin(test.y, train.y))
            test = test[known] if len(known) else train
        patience = self.patience if self.early_stopping else self.n_estimators
        # No tolerance: it would be in the target's units.
        model.set_params(early_stopping=True, n_iter_no_change=patience, tol=0)
        model.fit(train.X, train.y, train.weight, X_val=test.X, y_val=test.y, sample_weight_val=test.weight)
        return model, -model.validation_score_[1:]


@dataclass(eq=False, repr=False)
class BoostingRegressor(_GradientBoosting, RegressorBooster):
    """Gradient boosting that stops at its best round, with intervals.

    A fold gives up after `patience` rounds with no gain, or at `n_estimators`. The tree settings are
    those of scikit-learn's `HistGradientBoostingRegressor`.

    As in scikit-learn: `learning_rate`, `max_leaf_nodes`, `max_depth`, `min_samples_leaf`, `max_features`,
    `l2_regularization`, `loss`.

    Parameters
    ----------
    n_estimators
        The most rounds to try.
    early_stopping
        Whether to find the best number of rounds on held-out rows.
    cv
        A number of folds, or a scikit-learn splitter.
    n_jobs
        The number of threads; -1 uses every core.
    random_state
        The seed.
    patience
        How many rounds without a gain end the search.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> BoostingRegressor(10, cv=3).fit(X, y).predict_interval(X[:5]).shape
    (5, 2)
    """

    _: KW_ONLY
    loss: str = "squared_error"


@dataclass(eq=False, repr=False)
class BoostingClassifier(_GradientBoosting, ClassifierBooster):
    """Gradient boosting that stops at its best round, with calibrated probabilities.

    It has the parameters of `BoostingRegressor` but for `loss`, and two more.

    Parameters
    ----------
    class_weight
        As in scikit-learn.
    calibrate
        Whether to calibrate the probabilities on held-out rows.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = X[:, 0] > 0
    >>> BoostingClassifier(10, cv=3).fit(X, y).predict([[2, 0, 0]])
    array([ True])
    """

    _: KW_ONLY
    l2_regularization: float = 1.0
    class_weight: ClassWeight = None
