"""AdaBoost, on scikit-learn's SAMME and AdaBoost.R2."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass

import numpy as np
from narwhals.dependencies import is_into_dataframe
from sklearn import ensemble
from sklearn.base import BaseEstimator

from calibrant.core.arrays import Floats
from calibrant.core.rows import Inputs
from calibrant.ensemble.members import learner_like
from calibrant.ensemble.rounds import Booster, ClassifierBooster, RegressorBooster
from calibrant.ensemble.rules import weighted_median
from calibrant.ensemble.training import Training


@dataclass(eq=False, repr=False)
class _AdaBoost(Booster):
    estimator: BaseEstimator | None = None
    _: KW_ONLY
    n_estimators: int = 50
    learning_rate: float = 1.0

    def _booster(self, rounds: int, seed: int) -> BaseEstimator:
        kind = (
            ensemble.AdaBoostClassifier if isinstance(self, ClassifierBooster) else ensemble.AdaBoostRegressor
        )
        return learner_like(self, kind, n_estimators=rounds, random_state=seed)


@dataclass(eq=False, repr=False)
class AdaBoostRegressor(_AdaBoost, RegressorBooster):
    """AdaBoost.R2 that stops at the round of least held-out squared error, with intervals.

    Parameters
    ----------
    estimator
        The weak learner; a shallow tree by default.
    n_estimators, early_stopping, cv, n_jobs, random_state
        As in `BoostingRegressor`.
    learning_rate, loss
        As in scikit-learn.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> AdaBoostRegressor(n_estimators=5).fit(X, y).predict_interval(X[:5]).shape
    (5, 2)
    """

    _: KW_ONLY
    loss: str = "linear"

    def _trial(self, model: BaseEstimator, train: Training, test: Training) -> tuple[BaseEstimator, Floats]:
        model.fit(train.X, train.y, train.weight)
        errors = ((stage - test.y) ** 2 for stage in self._stages(model, test.X))
        return model, np.array([np.average(error, weights=test.weight) for error in errors])

    def _stages(self, model: BaseEstimator, X: Inputs) -> Iterator[Floats]:
        # scikit-learn's staged_predict asks every earlier member again in each round.
        X = _unnamed(X)
        outputs = np.column_stack([member.predict(X) for member in model.estimators_])
        yield outputs[:, 0]  # its weight is zero if boosting gave up at once
        for count in range(2, outputs.shape[1] + 1):
            yield weighted_median(outputs[:, :count], model.estimator_weights_[:count])


@dataclass(eq=False, repr=False)
class AdaBoostClassifier(_AdaBoost, ClassifierBooster):
    """AdaBoost that stops at the round of least held-out error, with calibrated probabilities.

    It has the parameters of `AdaBoostRegressor` but for `loss`, and one more.

    Parameters
    ----------
    calibrate
        Whether to calibrate the probabilities on held-out rows.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = X[:, 0] > 0
    >>> AdaBoostClassifier(n_estimators=5).fit(X, y).predict([[2, 0, 0]])
    array([ True])
    """

    def _trial(self, model: BaseEstimator, train: Training, test: Training) -> tuple[BaseEstimator, Floats]:
        model.fit(_unnamed(train.X), train.y, train.weight)
        errors = (stage != test.y for stage in model.staged_predict(_unnamed(test.X)))
        return model, np.array([np.average(error, weights=test.weight) for error in errors])

    def _stages(self, model: BaseEstimator, X: Inputs) -> Iterator[Floats]:
        return model.staged_predict_proba(_unnamed(X))


def _unnamed(X: Inputs) -> Inputs:
    """AdaBoost's members see arrays, and its staged methods warn about column names that they drop."""
    return np.asarray(X) if is_into_dataframe(X) else X
