"""AdaBoost, on scikit-learn's SAMME and AdaBoost.R2."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from narwhals.dependencies import is_into_dataframe
from sklearn import ensemble

from calibrant.core.arrays import Floats
from calibrant.core.rows import Inputs
from calibrant.ensemble.rounds import ClassifierBooster, RegressorBooster
from calibrant.ensemble.rules import weighted_median
from calibrant.ensemble.training import Training
from calibrant.forecasts.adapters import Model


@dataclass(eq=False, repr=False)
class AdaBoostRegressor(RegressorBooster):
    """AdaBoost.R2 that stops at the round of least held-out squared error, with intervals.

    As in scikit-learn: `learning_rate`, `loss`.

    Parameters
    ----------
    estimator
        The weak learner; a shallow tree by default.
    early_stopping
        Whether to find the best number of rounds on held-out rows.
    cv
        A number of folds, or a scikit-learn splitter.
    n_jobs
        The number of threads; -1 uses every core.
    random_state
        The seed.
    n_estimators
        The most rounds to try.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> AdaBoostRegressor(n_estimators=5).fit(X, y).predict_interval(X[:5]).shape
    (5, 2)
    """

    estimator: Model = None
    _: KW_ONLY
    n_estimators: int = 50
    learning_rate: float = 1.0
    loss: str = "linear"

    def _booster(self, rounds: int, seed: int) -> Any:
        return ensemble.AdaBoostRegressor(
            self.estimator,
            n_estimators=rounds,
            learning_rate=self.learning_rate,
            loss=self.loss,
            random_state=seed,
        )

    def _trial(self, model: Model, train: Training, test: Training) -> tuple[Any, Floats]:
        model.fit(train.X, train.y, train.weight)
        errors = ((said - test.y) ** 2 for said in self._stages(model, test.X))
        return model, np.array([np.average(error, weights=test.weight) for error in errors])

    def _stages(self, model: Model, X: Inputs) -> Iterator[Floats]:
        # scikit-learn's staged_predict asks every earlier member again in each round.
        X = _unnamed(X)
        said = np.column_stack([member.predict(X) for member in model.estimators_])
        yield said[:, 0]  # its weight is zero if boosting gave up at once
        for count in range(2, said.shape[1] + 1):
            yield weighted_median(said[:, :count], model.estimator_weights_[:count])


@dataclass(eq=False, repr=False)
class AdaBoostClassifier(ClassifierBooster):
    """AdaBoost that stops at the round of least held-out error, with calibrated probabilities.

    As in scikit-learn: `learning_rate`.

    Parameters
    ----------
    estimator
        The weak learner; a shallow tree by default.
    early_stopping
        Whether to find the best number of rounds on held-out rows.
    cv
        A number of folds, or a scikit-learn splitter.
    n_jobs
        The number of threads; -1 uses every core.
    random_state
        The seed.
    n_estimators
        The most rounds to try.
    calibrate
        Whether to calibrate the probabilities on held-out rows.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = X[:, 0] > 0
    >>> AdaBoostClassifier(n_estimators=5).fit(X, y).predict([[2, 0, 0]])
    array([ True])
    """

    estimator: Model = None
    _: KW_ONLY
    n_estimators: int = 50
    learning_rate: float = 1.0
    calibrate: bool = True

    def _booster(self, rounds: int, seed: int) -> Any:
        return ensemble.AdaBoostClassifier(
            self.estimator, n_estimators=rounds, learning_rate=self.learning_rate, random_state=seed
        )

    def _trial(self, model: Model, train: Training, test: Training) -> tuple[Any, Floats]:
        model.fit(_unnamed(train.X), train.y, train.weight)
        errors = (said != test.y for said in model.staged_predict(_unnamed(test.X)))
        return model, np.array([np.average(error, weights=test.weight) for error in errors])

    def _stages(self, model: Model, X: Inputs) -> Iterator[Floats]:
        return model.staged_predict_proba(_unnamed(X))


def _unnamed(X: Inputs) -> Any:
    """AdaBoost's members see arrays, and its staged methods warn about column names that they drop."""
    return np.asarray(X) if is_into_dataframe(X) else X
