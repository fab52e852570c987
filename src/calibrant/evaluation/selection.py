"""Forward and backward feature selection."""

from numbers import Integral, Real
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.model_selection import cross_val_score
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from calibrant.core.arrays import Floats, Mask
from calibrant.core.errors import InputError, check_choice
from calibrant.core.folds import Splits, fit_arguments
from calibrant.core.parallel import parallel_map, safe_jobs
from calibrant.core.rows import Inputs
from calibrant.core.sample import Sample
from calibrant.evaluation.linear_steps import linear_folds
from calibrant.evaluation.sampling import plain_folds
from calibrant.evaluation.scoring import Scoring, resolve_scoring

_CLOSE = 1e-9  # relative lead below which rounding could decide between two candidates


class FeatureSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """Add or remove one feature at a time, by cross-validated score.

    It takes the arguments of scikit-learn's `SequentialFeatureSelector` and picks the same features.
    Least squares and ridge need no refitting. After `fit`, `order_` holds the features in the order
    in which they were added or removed, and `scores_` the score in each fold after each step. Those
    scores chose the features, so they are optimistic: judge the selector inside a pipeline.

    Parameters
    ----------
    estimator
        An unfitted scikit-learn model.
    n_features_to_select
        A number, a share, or "auto".
    tol
        With "auto", the least gain in score that is worth another step.
    direction
        "forward" adds features and "backward" removes them.
    scoring
        A scikit-learn scorer, or its name.
    cv
        A number of folds, or a scikit-learn splitter.
    n_jobs
        The number of threads; -1 uses every core.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> FeatureSelector(Ridge(), n_features_to_select=1).fit(X, y).get_support()
    array([ True, False, False])
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        *,
        n_features_to_select: int | float | str = "auto",
        tol: float | None = None,
        direction: str = "forward",
        scoring: Scoring | None = None,
        cv: Splits = 5,
        n_jobs: int | None = -1,
    ) -> None:
        self.estimator = estimator
        self.n_features_to_select = n_features_to_select
        self.tol = tol
        self.direction = direction
        self.scoring = scoring
        self.cv = cv
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Inputs,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Choose the features. With `groups` or `time`, the folds respect them."""
        check_choice("direction", self.direction, ("forward", "backward"))
        X, forward = self._validated(X), self.direction == "forward"
        n_steps = self._n_steps(X.shape[1])
        target = np.zeros(X.shape[0]) if y is None else np.asarray(y)
        folds = plain_folds(self.estimator, Sample.of(X, target, groups=groups, time=time), self.cv)
        scoring = resolve_scoring(self.estimator, self.scoring)
        linear = linear_folds(self.estimator, X, y, folds, scoring)
        params = fit_arguments(self.estimator, groups=groups, time=time)
        unit = _score_unit(target, scoring) if linear else 1.0
        moved = np.zeros(X.shape[1], dtype=bool)

        def refit(candidate: int) -> Floats:
            mask = moved.copy()
            mask[candidate] = True
            kept = np.flatnonzero(mask == forward)
            columns = X.iloc[:, kept] if isinstance(X, pd.DataFrame) else X[:, kept]
            return cross_val_score(self.estimator, columns, y, cv=folds, scoring=self.scoring, params=params)

        def refit_where(doubted: Mask) -> None:
            if doubted.any():
                n_jobs = safe_jobs(self.estimator, self.n_jobs)
                scores[doubted] = parallel_map(refit, candidates[doubted], n_jobs)

        tol = self.tol if self.n_features_to_select == "auto" else None
        order, path, last = [], [], -np.inf
        for _ in range(n_steps):
            candidates, kept = np.flatnonzero(~moved), np.flatnonzero(moved == forward)
            scores = np.full((len(candidates), len(folds)), np.nan)
            for position, fold in enumerate(linear):
                scores[:, position] = fold.scores(kept, candidates, forward)
            refit_where(unknown := np.isnan(scores).any(axis=1))
            means = scores.mean(axis=1)
            leaders = means >= means.max() - _CLOSE * (abs(means.max()) + unit)
            if leaders.sum() > 1:
                refit_where(leaders & ~unknown)
                means = scores.mean(axis=1)
            winner = int(np.nan_to_num(means, nan=-np.inf).argmax())
            if tol is not None and means[winner] - last < tol:
                break
            last, moved[candidates[winner]] = means[winner], True
            order.append(candidates[winner])
            path.append(scores[winner])

        self.support_ = moved == forward
        self.n_features_to_select_ = int(self.support_.sum())
        self.order_ = np.array(order, dtype=np.intp)
        self.scores_ = np.reshape(path, (len(path), len(folds)))
        return self

    def _validated(self, X: Inputs) -> Inputs:
        if isinstance(X, pd.DataFrame) and not all(map(pd.api.types.is_numeric_dtype, X.dtypes)):
            return validate_data(self, X, skip_check_array=True)  # text is for the model's own encoder
        finite = not get_tags(self).input_tags.allow_nan
        return validate_data(self, X, accept_sparse="csc", ensure_min_features=2, ensure_all_finite=finite)

    def _n_steps(self, n_features: int) -> int:
        wanted: object = self.n_features_to_select
        if self.tol is not None and self.tol < 0 and self.direction == "forward":
            raise InputError(f"tol cannot be negative in forward selection; got {self.tol!r}.")
        if wanted == "auto":
            return n_features // 2 if self.tol is None else n_features - 1
        if isinstance(wanted, Real) and not isinstance(wanted, Integral) and 0 < float(wanted) <= 1:
            wanted = int(n_features * float(wanted))
        elif not isinstance(wanted, Integral) or not 0 < int(wanted) < n_features:
            raise InputError(
                f"n_features_to_select must be 'auto', a share, or a count below the {n_features} features; "
                f"got {wanted!r}."
            )
        return int(wanted) if self.direction == "forward" else n_features - int(wanted)

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        tags.input_tags.sparse = inner.input_tags.sparse
        tags.target_tags.required = inner.target_tags.required
        return tags


def _score_unit(y: Floats, scoring: Scoring) -> float:
    """The size of a score when nothing is learnt, against which rounding is measured."""
    if scoring == "r2":
        return 1.0
    variance = float(np.var(y.astype(float)))
    return variance if scoring == "neg_mean_squared_error" else variance**0.5
