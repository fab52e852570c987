"""scikit-learn's scorers, applied to many sets of predictions at once."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils import Tags, get_tags

from calibrant.core.arrays import Floats
from calibrant.core.errors import check_choice
from calibrant.core.rows import Inputs
from calibrant.evaluation.reuse import Candidate, Sweep
from calibrant.forecasts.labels import Labels

Scoring = str | Callable[..., float]
"""A scikit-learn scorer, or its name."""


def _mean_square(y: Floats, predicted: Floats) -> Floats:
    residual = predicted - y
    return np.einsum("...i,...i->...", residual, residual) / y.shape[-1]


def _r2(y: Floats, predicted: Floats) -> Floats:
    error, spread = _mean_square(y, predicted), y.var(axis=-1)
    if y.shape[-1] < 2:
        return np.full_like(error, np.nan)
    return np.where(spread > 0, 1 - error / np.where(spread > 0, spread, 1), error == 0)


# Rows lie along the last axis. scikit-learn's own checks of each call would cost more than the fits.
BATCH_SCORES: dict[str, Callable[[Labels, Labels], Floats]] = {
    "r2": _r2,
    "neg_mean_squared_error": lambda y, predicted: -_mean_square(y, predicted),
    "neg_root_mean_squared_error": lambda y, predicted: -np.sqrt(_mean_square(y, predicted)),
    "neg_mean_absolute_error": lambda y, predicted: -np.abs(predicted - y).mean(axis=-1),
    "neg_median_absolute_error": lambda y, predicted: -np.median(np.abs(predicted - y), axis=-1),
    "accuracy": lambda y, predicted: (predicted == y).mean(axis=-1),
}


def resolve_scoring(estimator: BaseEstimator, scoring: Scoring | None) -> Scoring:
    """The scorer's name or the scorer itself. None stands for the usual `score` of the model's kind."""
    if scoring is None:
        return "accuracy" if is_classifier(estimator) else "r2"
    if not callable(scoring):
        check_choice("scoring", scoring, get_scorer_names())
    return scoring


def needs_only_predictions(scoring: Scoring) -> bool:
    """True for names and for `make_scorer`; any other callable may look inside the model."""
    return isinstance(scoring, str) or type(scoring) is type(get_scorer("r2"))


def score_sweep(sweep: Sweep, candidate: Candidate, scoring: Scoring, X: Inputs, y: ArrayLike) -> Floats:
    """The score at each value of the sweep."""
    estimator, truth = candidate.estimator, np.asarray(y)
    suited = (scoring == "accuracy") == is_classifier(estimator) and truth.dtype != np.float32
    if isinstance(scoring, str) and scoring in BATCH_SCORES and suited:
        return BATCH_SCORES[scoring](truth, sweep.answer(X, "predict"))
    answers, scorer = cache(partial(sweep.answer, X)), get_scorer(scoring)
    replays = (_Replay(estimator, sweep, answers, at) for at in range(len(candidate.param_range)))
    return np.array([scorer(replay, X, y) for replay in replays])


class _Replay:
    """Stands in for the model at one value, and hands a scorer the answers that are already known."""

    def __init__(
        self, estimator: BaseEstimator, sweep: Sweep, answers: Callable[[str], Labels], at: int
    ) -> None:
        self._estimator = estimator
        self.classes_ = sweep.classes
        for method in ("predict", "predict_proba", "decision_function"):
            if hasattr(estimator, method):

                def replay(X: Inputs, method: str = method) -> Labels:
                    return answers(method)[at]

                replay.__name__ = method  # scorers tell the methods apart by name
                setattr(self, method, replay)

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self._estimator)
