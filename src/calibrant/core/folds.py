"""The one way to split rows, and to fit a copy of a model on some of them."""

from collections.abc import Iterable
from copy import deepcopy
from itertools import chain, pairwise
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import BaseCrossValidator, GroupKFold, KFold, StratifiedKFold, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state
from sklearn.utils.validation import has_fit_parameter

from calibrant.core.arrays import Positions
from calibrant.core.budget import BUDGET
from calibrant.core.errors import InputError
from calibrant.core.parallel import nested_models
from calibrant.core.rows import Inputs, Seed, count_rows, group_codes, take
from calibrant.core.sample import Sample

Splits: TypeAlias = int | BaseCrossValidator | Iterable[Iterable[ArrayLike]] | None
"""A `cv`: a number of folds, a scikit-learn splitter, or pairs of training and test rows."""


class Fold(NamedTuple):
    """Row positions to fit on and to test on."""

    train: Positions
    test: Positions


def make_folds(
    sample: Sample, cv: Splits = 5, seed: Seed = 0, *, stratify: bool = False, shuffle: bool = True
) -> list[Fold]:
    """Cross-validation folds.

    `cv` is a number of folds, a scikit-learn splitter or a list of (train, test) pairs. With groups,
    no group is on both sides. With time, every training row is earlier than every test row, so the
    earliest rows are never tested. With both, a fold trains on the past of the groups it does not test.
    """
    y, codes, rows = sample.y, sample.groups, np.arange(len(sample))
    if are_given(cv):
        splitter = check_cv(cv)
        aware = codes is not None and "groups" in splitter.get_metadata_routing().split.requests
        pairs = splitter.split(rows, y, codes if aware else None)
        folds = [Fold(rows[train], rows[test]) for train, test in pairs]
        _refuse_leaks(folds, codes, sample.moments)
        return folds

    count = int(cv) if isinstance(cv, Integral) else 5
    if count < 2:
        raise InputError(f"Cross-validation needs at least 2 folds; got cv={count}.")
    if sample.moments is not None:
        return _time_folds(sample.moments, count, codes)
    seeding = {"shuffle": shuffle, "random_state": seed if shuffle else None}
    if codes is not None:
        splitter = GroupKFold(min(count, _at_least_two(codes.max() + 1, "groups")), **seeding)
    elif stratify and np.bincount(group_codes(y)).max() >= count:
        splitter = StratifiedKFold(count, **seeding)
    else:
        splitter = KFold(min(count, _at_least_two(len(y), "rows")), **seeding)
    return [Fold(*pair) for pair in splitter.split(rows, y, codes)]


def are_given(cv: Splits) -> bool:
    """Whether the user laid down the folds, and not just their number."""
    return cv is not None and not isinstance(cv, Integral)


def enough_folds(folds: list[Fold]) -> list[Fold]:
    """The fewest folds that hold out enough rows; the last ones, which in time order know most."""
    held_out = np.cumsum([len(fold.test) for fold in reversed(folds)])
    return folds[-(int(np.searchsorted(held_out, BUDGET.held_out)) + 1) :]


def among_rows(cv: Splits, positions: Positions) -> Splits:
    """`cv` for the rows that are left at `positions`: a list of splits counts rows as they were given."""
    if not isinstance(cv, list | tuple):
        return cv
    given = pd.Index(positions)
    return [[given.get_indexer(given.intersection(_as_positions(rows))) for rows in pair] for pair in cv]


def check_splits(cv: Splits, n: int) -> None:
    """Refuse a list of splits that names other rows than the `n` that were given."""
    for rows in map(_as_positions, chain.from_iterable(cv if isinstance(cv, list | tuple) else [])):
        if len(wrong := rows[(rows < 0) | (rows >= n)]):
            raise InputError(f"cv names the row {wrong[0]:,}. Give positions from 0 to {n - 1:,}.")


def _as_positions(rows: ArrayLike) -> Positions:
    rows = np.asarray(rows)
    return np.flatnonzero(rows) if rows.dtype == bool else rows


def holdout(sample: Sample, test_share: float, seed: Seed = 0, *, stratify: bool = False) -> Fold:
    """One split with about `test_share` of the rows held out: whole groups, or the latest rows."""
    y, codes, rng = sample.y, sample.groups, check_random_state(seed)
    if sample.moments is not None:
        place, unit = sample.moments, "moments in time"
    elif codes is not None:
        place, unit = rng.permutation(codes.max() + 1)[codes], "groups"
    else:
        place, unit = rng.permutation(len(y)), "rows"
        if stratify:  # spread each class evenly along the order
            by_class = pd.Series(place).groupby(group_codes(y))
            share = (by_class.rank() - 0.5) / by_class.transform("size")
            place = np.argsort(np.argsort(share, kind="stable"))
    place = np.asarray(place)
    _at_least_two(place.max(initial=0) + 1, unit)
    rows_up_to = np.cumsum(np.bincount(place))[:-1]
    early = place <= np.argmin(np.abs(rows_up_to - (1 - test_share) * len(y)))
    fold = Fold(np.flatnonzero(early), np.flatnonzero(~early))
    return fold if sample.time is None or codes is None else _apart([fold], codes)[0]


def later_folds(moments: Positions, count: int, share: float, groups: Positions | None) -> list[Fold]:
    """The last `count` windows in time, each about `share` of the rows, and each after all that trains it."""
    _at_least_two(moments.max() + 1, "moments in time")
    before = np.cumsum(np.bincount(moments))[:-1] / len(moments)
    firsts = np.unique([np.abs(before - (1 - back * share)).argmin() + 1 for back in range(1, count + 1)])
    return _windows(moments, firsts, groups)


def _time_folds(moments: Positions, count: int, groups: Positions | None) -> list[Fold]:
    distinct = _at_least_two(moments.max() + 1, "moments in time")
    count = min(count, distinct - 1)
    length = distinct // (count + 1)  # as in scikit-learn's TimeSeriesSplit
    return _windows(moments, distinct - length * np.arange(count, 0, -1), groups)


def _windows(moments: Positions, firsts: Positions, groups: Positions | None) -> list[Fold]:
    """Folds that each test from one of the moments `firsts` up to the next, and train on all before."""
    folds = [
        Fold(np.flatnonzero(moments < first), np.flatnonzero((moments >= first) & (moments < stop)))
        for first, stop in pairwise([*firsts, np.inf])
    ]
    return folds if groups is None else _apart(folds, groups)


def _apart(folds: list[Fold], codes: Positions) -> list[Fold]:
    """Remove from each fold in time the rows that would put a group on both sides."""
    parted = []
    for turn, (train, test) in enumerate(folds):
        # Groups that span the cut go to the two sides alternately, so that a panel keeps both.
        spanning = np.intersect1d(codes[train], codes[test])
        tested = spanning[turn % 2 :: 2]
        train = train[~np.isin(codes[train], tested)]
        test = test[~np.isin(codes[test], np.setdiff1d(spanning, tested))]
        if len(train) and len(test):
            parted.append(Fold(train, test))
    if not parted:
        raise InputError("No split keeps both the groups apart and the time order. Give only one of them.")
    return parted


def _refuse_leaks(folds: list[Fold], codes: Positions | None, moments: Positions | None) -> None:
    for train, test in folds:
        if codes is not None and np.isin(codes[test], codes[train]).any():
            raise InputError(
                "cv puts a group on both sides of a split. Pass a number of folds or GroupKFold."
            )
        if moments is not None and moments[train].max() > moments[test].min():
            raise InputError("cv trains on rows later than those it tests. Pass a number of folds.")


def _at_least_two(count: int, unit: str) -> int:
    if count < 2:
        raise InputError(f"Holding rows out needs at least 2 {unit}; got n_samples={count}. Add more data.")
    return int(count)


def unfitted_copy(estimator: Any) -> Any:
    """A clone, also of a model that gives copies of its parameters, as CatBoost's do, or that holds one."""
    try:
        return clone(estimator)
    except RuntimeError:
        innermost: list[Any] = [model for model in nested_models(estimator) if len(nested_models(model)) == 1]
        return deepcopy(estimator, {id(model): type(model)(**model.get_params()) for model in innermost})


def fit_copy(model: BaseEstimator, sample: Sample, rows: Positions | None = None) -> Any:
    """`fit_rows` for a sample."""
    return fit_rows(model, sample.X, sample.y, rows, **sample.per_row)


def fit_rows(
    model: BaseEstimator, X: Inputs, y: ArrayLike, rows: Positions | None = None, **per_row: ArrayLike | None
) -> Any:
    """A copy of the model, fitted on some `rows` or on all, with those of `per_row` that it takes."""
    rows = np.arange(count_rows(y)) if rows is None else rows
    arguments = {name: take(values, rows) for name, values in fit_arguments(model, **per_row).items()}
    return unfitted_copy(model).fit(take(X, rows), take(y, rows), **arguments)


def fit_arguments(estimator: BaseEstimator, **per_row: ArrayLike | None) -> dict[str, ArrayLike]:
    """Those of `sample_weight`, `groups` and `time` that the model takes, as its `fit` names them."""
    last, prefix = last_step(estimator)
    given = {name: values for name, values in per_row.items() if values is not None}
    return {prefix + name: values for name, values in given.items() if has_fit_parameter(last, name)}


def last_step(estimator: Any) -> tuple[Any, str]:
    """The estimator at the end of any pipelines, and the prefix that addresses its parameters."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return estimator, prefix
