"""Training and development scores against a model's complexity, and against the training size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Literal

import numpy as np
import pandas as pd
from joblib import parallel_config
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import validation_curve
from sklearn.utils import get_tags, indexable

from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError
from calibrant.core.folds import Fold, Splits, fit_arguments, fit_rows, make_folds
from calibrant.core.parallel import map_fits, parallel_map, safe_jobs
from calibrant.core.results import Reportable, plain_fields
from calibrant.core.rows import Inputs, Seed, take
from calibrant.core.sample import Sample
from calibrant.evaluation.reuse import Candidate, Shortcut, shortcut_for
from calibrant.evaluation.sampling import plain_folds, subset
from calibrant.evaluation.scoring import Scoring, needs_only_predictions, resolve_scoring, score_sweep

# Parameters whose larger values give a simpler model.
_SMOOTHING = ("alpha", "ccp_alpha", "n_neighbors", "radius", "var_smoothing", "l2_regularization")


def simple_first(name: str | None, values: Sequence[object]) -> list[int]:
    """Positions of the values from the simplest model on. Values that are not numbers keep their order."""
    try:
        size = np.array([np.inf if value is None else value for value in values], dtype=float)
    except (TypeError, ValueError):
        return list(range(len(values)))
    if size.ndim > 1:
        return list(range(len(values)))
    parameter = (name or "").rpartition("__")[2]
    smoothing = parameter in _SMOOTHING or parameter.startswith("min_")
    return np.argsort(-size if smoothing else size, kind="stable").tolist()


@dataclass(frozen=True)
class Curve(Reportable):
    """Scores of shape (values, folds); higher is better. Unpacks as `train_scores, test_scores`."""

    report_page: ClassVar[str] = "evaluation.steps:curve_page"

    param_name: str
    param_range: Sequence[object]
    train_scores: Floats
    test_scores: Floats
    scoring: str
    reused: bool = False

    def __iter__(self) -> Iterator[Floats]:
        return iter((self.train_scores, self.test_scores))

    @property
    def table(self) -> pd.DataFrame:
        """Per value, the mean scores and the standard error of the development score over the folds."""
        folds = self.test_scores.shape[1]
        spread = self.test_scores.std(axis=1, ddof=1) if folds > 1 else 0.0
        return pd.DataFrame(
            {
                "value": pd.Series(self.param_range, dtype=object),
                "training": self.train_scores.mean(axis=1),
                "development": self.test_scores.mean(axis=1),
                "standard_error": spread / np.sqrt(folds),
            }
        )

    @property
    def best(self) -> object:
        """The value with the highest mean development score."""
        return self._top()["value"]

    @property
    def simplest(self) -> object:
        """The value of the simplest model within one standard error of the best."""
        top, means = self._top(), self.test_scores.mean(axis=1)
        order = simple_first(self.param_name, self.param_range)
        floor = top["development"] - top["standard_error"]
        return next(self.param_range[position] for position in order if means[position] >= floor)

    def to_dict(self) -> dict[str, object]:
        """The curve as plain data."""
        return plain_fields(self, "param_name", "scoring", "best", "simplest", "reused", "table")

    def _top(self) -> pd.Series:
        table = self.table
        if table["development"].isna().all():
            raise InputError("No value could be fitted and scored. Pass error_score='raise' to see why.")
        return table.loc[table["development"].idxmax()]


def complexity_curve(
    estimator: BaseEstimator,
    X: Inputs,
    y: ArrayLike,
    *,
    param_name: str,
    param_range: Sequence[object],
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    cv: Splits = None,
    scoring: Scoring | None = None,
    n_jobs: int | None = -1,
    error_score: float | Literal["raise"] = np.nan,
    params: dict[str, object] | None = None,
) -> Curve:
    """The scores of scikit-learn's `validation_curve`, from one fit per fold where the model allows it.

    Parameters
    ----------
    estimator
        An unfitted scikit-learn model.
    param_name, param_range
        The parameter to vary, and its values.
    cv
        A number of folds, or a scikit-learn splitter.
    scoring
        A scikit-learn scorer, or its name.
    error_score
        The score of a fit that fails, or "raise".
    params
        Further arguments for the model's `fit`.
    X, y, groups, time, n_jobs
        As in `choose_model`.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> curve = complexity_curve(Ridge(), X, y, param_name="alpha", param_range=[1, 100, 1000])
    >>> curve.test_scores.shape
    (3, 5)
    """
    candidate = Candidate("", estimator, param_name, param_range)
    values, scorer = candidate.param_range, resolve_scoring(estimator, scoring)
    target = np.zeros(np.shape(X)[0]) if y is None else y
    X, y = indexable(X, y)
    folds = plain_folds(estimator, Sample.of(X, target, groups=groups, time=time), cv)
    n_jobs, shortcut = safe_jobs(estimator, n_jobs), shortcut_for(candidate)

    def reused_scores(shortcut: Shortcut, fold: Fold) -> list[Floats] | None:
        train, test = ((take(X, rows), take(y, rows)) for rows in fold)
        try:
            if (sweep := shortcut(*train)) is None:
                return None
            return [score_sweep(sweep, candidate, scorer, *part) for part in (train, test)]
        except (ValueError, AttributeError):
            return None  # refitting finds out which values fail, and reports them as `error_score` asks

    ordinary = np.ndim(y) == 1 and not params and not get_tags(estimator).input_tags.pairwise
    if shortcut and ordinary and needs_only_predictions(scorer):
        by_fold = parallel_map(partial(reused_scores, shortcut), folds, n_jobs)
        if all(by_fold):
            on_train, on_test = np.transpose(np.array(by_fold), (1, 2, 0))
            return Curve(param_name, values, on_train, on_test, _score_name(scorer), reused=True)
    with parallel_config(backend="threading"):
        on_train, on_test = validation_curve(
            estimator,
            X,
            y,
            param_name=param_name,
            param_range=values,
            cv=folds,
            scoring=scoring,
            n_jobs=n_jobs,
            error_score=error_score,
            params=fit_arguments(estimator, groups=groups, time=time) | (params or {}),
        )
    return Curve(param_name, values, on_train, on_test, _score_name(scorer))


def learning_curve(
    estimator: BaseEstimator,
    X: Inputs,
    y: ArrayLike,
    *,
    shares: Sequence[float] = (0.0625, 0.125, 0.25, 0.5, 1.0),
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    cv: Splits = 5,
    scoring: Scoring | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
) -> Curve:
    """Scores against the number of training rows. Smaller sets keep whole groups or the latest rows.

    Parameters
    ----------
    estimator
        An unfitted scikit-learn model.
    shares
        The shares of each fold's training rows to fit on.
    cv
        A number of folds, or a scikit-learn splitter.
    scoring
        A scikit-learn scorer, or its name.
    X, y, groups, time, random_state, n_jobs
        As in `choose_model`.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> learning_curve(Ridge(), X, y, shares=(0.25, 1.0)).test_scores.shape
    (2, 5)
    """
    if not len(shares) or not all(0 < share <= 1 for share in shares):
        raise InputError(f"shares are parts of the training rows, above 0 and at most 1; got {shares!r}.")
    name = _score_name(resolve_scoring(estimator, scoring))
    scorer, classes = check_scoring(estimator, scoring), is_classifier(estimator)
    sample = replace(Sample.of(X, y, groups=groups, time=time), X=None)
    folds = make_folds(sample, cv, random_state, stratify=classes)

    def measure(job: tuple[float, Fold]) -> tuple[float, float, float]:
        share, (train, test) = job
        rows = train[subset(sample[train], max(2, round(share * len(train))), random_state, classes)]
        try:
            model = fit_rows(estimator, X, y, rows, groups=groups, time=time)
            on_train, on_test = (scorer(model, take(X, part), take(y, part)) for part in (rows, test))
        except ValueError:
            if share == max(shares):
                raise
            on_train = on_test = np.nan  # too few rows for this model, such as fewer than its neighbours
        return len(rows), on_train, on_test

    jobs = [(share, fold) for share in shares for fold in folds]
    results = np.reshape(map_fits(measure, jobs, estimator, n_jobs), (len(shares), -1, 3))
    sizes = results[..., 0].mean(axis=1).round().astype(int).tolist()
    return Curve("training rows", sizes, results[..., 1], results[..., 2], name)


def _score_name(scorer: Scoring) -> str:
    return scorer if isinstance(scorer, str) else "score"
