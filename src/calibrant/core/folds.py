"""The one way to split rows, and the one store of out-of-fold predictions."""

from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.model_selection import (
    BaseCrossValidator,
    GroupKFold,
    KFold,
    StratifiedKFold,
    TimeSeriesSplit,
    check_cv,
)
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state
from sklearn.utils.validation import has_fit_parameter

from calibrant.core.arrays import Floats, Outcomes, Positions
from calibrant.core.errors import InputError
from calibrant.core.parallel import nested_models, parallel_map
from calibrant.core.rows import Inputs, Seed, group_codes, one_per_row, take, time_codes

Splits: TypeAlias = int | BaseCrossValidator | Iterable[Iterable[ArrayLike]] | None
"""A `cv`: a number of folds, a scikit-learn splitter, or pairs of training and test rows."""


class Fold(NamedTuple):
    """Row positions to fit on and to test on."""

    train: Positions
    test: Positions


def make_folds(
    y: ArrayLike,
    cv: Splits = 5,
    *,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    stratify: bool = False,
    shuffle: bool = True,
    random_state: Seed = 0,
) -> list[Fold]:
    """Cross-validation folds for the rows of `y`.

    `cv` is a number of folds, a scikit-learn splitter or a list of (train, test) pairs. With `groups`,
    no group is on both sides. With `time`, every training row is earlier than every test row, so the
    earliest rows are never tested. With both, a fold trains on the past of the groups it does not test.
    """
    y = np.asarray(y)
    rows = np.arange(len(y))
    codes = None if groups is None else one_per_row(group_codes(groups), len(y), "groups")
    if cv is not None and not isinstance(cv, Integral):
        splitter = check_cv(cv)
        aware = codes is not None and "groups" in splitter.get_metadata_routing().split.requests
        pairs = splitter.split(rows, y, codes if aware else None)
        folds = [Fold(rows[train], rows[test]) for train, test in pairs]
        _refuse_leaks(folds, codes, None if time is None else time_codes(time))
        return folds

    count = 5 if cv is None else int(cv)
    if count < 2:
        raise InputError(f"Cross-validation needs at least 2 folds; got cv={count}.")
    if time is not None:
        return _time_folds(one_per_row(time_codes(time), len(y), "time"), count, codes)
    seeding = {"shuffle": shuffle, "random_state": random_state if shuffle else None}
    if codes is not None:
        splitter = GroupKFold(min(count, _at_least_two(codes.max() + 1, "groups")), **seeding)
    elif stratify and np.bincount(group_codes(y)).max() >= count:
        splitter = StratifiedKFold(count, **seeding)
    else:
        splitter = KFold(min(count, _at_least_two(len(y), "rows")), **seeding)
    return [Fold(*pair) for pair in splitter.split(rows, y, codes)]


def among_rows(cv: Splits, positions: Positions) -> Splits:
    """`cv` for the rows that are left at `positions`: a list of splits counts rows as they were given."""
    if not isinstance(cv, list | tuple):
        return cv
    given = pd.Index(positions)
    return [[given.get_indexer(given.intersection(rows)) for rows in pair] for pair in cv]


def holdout(
    y: ArrayLike,
    test_share: float,
    *,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    stratify: bool = False,
    random_state: Seed = 0,
) -> Fold:
    """One split with about `test_share` of the rows held out: whole groups, or the latest rows."""
    y = np.asarray(y)
    rng = check_random_state(random_state)
    codes = None if groups is None else one_per_row(group_codes(groups), len(y), "groups")
    if time is not None:
        place, unit = one_per_row(time_codes(time), len(y), "time"), "moments in time"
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
    return fold if time is None or codes is None else _apart([fold], codes)[0]


def later_folds(moments: Positions, count: int, share: float, groups: Positions | None) -> list[Fold]:
    """The last `count` windows in time, each about `share` of the rows, and each after all that trains it."""
    _at_least_two(moments.max() + 1, "moments in time")
    before = np.cumsum(np.bincount(moments))[:-1] / len(moments)
    firsts = np.unique([np.abs(before - (1 - back * share)).argmin() + 1 for back in range(1, count + 1)])
    folds = [
        Fold(np.flatnonzero(moments < first), np.flatnonzero((moments >= first) & (moments < stop)))
        for first, stop in zip(firsts, [*firsts[1:], len(before) + 1], strict=True)
    ]
    return folds if groups is None else _apart(folds, groups)


def _time_folds(moments: Positions, count: int, codes: Positions | None) -> list[Fold]:
    distinct = _at_least_two(moments.max() + 1, "moments in time")
    if distinct == 2:
        spans = [(1, 1)]
    else:
        splitter = TimeSeriesSplit(min(count, distinct - 1))
        spans = [(test[0], test[-1]) for _, test in splitter.split(np.arange(distinct))]
    folds = [
        Fold(np.flatnonzero(moments < first), np.flatnonzero((moments >= first) & (moments <= last)))
        for first, last in spans
    ]
    return folds if codes is None else _apart(folds, codes)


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


def fit_rows(estimator: Any, X: Inputs, y: ArrayLike, rows: ArrayLike, **per_row: Any) -> Any:
    """Fit a clone on some rows. `groups` and `time` reach a model that takes them; weights always do."""
    model = unfitted_copy(estimator)
    _, prefix = last_step(model)
    arguments = {
        prefix + name: take(values, rows)
        for name, values in per_row.items()
        if values is not None and (name == "sample_weight" or fit_takes(model, name))
    }
    return model.fit(take(X, rows), take(y, rows), **arguments)


def fit_arguments(estimator: BaseEstimator, **per_row: ArrayLike | None) -> dict[str, ArrayLike]:
    """Those of `groups` and `time` that the model takes, under the names by which its `fit` takes them."""
    prefix = last_step(estimator)[1]
    return {
        prefix + name: own for name, own in per_row.items() if own is not None and fit_takes(estimator, name)
    }


def fit_takes(estimator: Any, name: str) -> bool:
    """Whether the estimator, or the last step of a pipeline, has this argument in `fit`."""
    return bool(has_fit_parameter(last_step(estimator)[0], name))


def last_step(estimator: Any) -> tuple[Any, str]:
    """The estimator at the end of any pipelines, and the prefix that addresses its parameters."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return estimator, prefix


def aligned_proba(model: Any, X: Inputs, classes: Outcomes) -> Floats:
    """Class probabilities in the order of the sorted `classes`; 0 for a class the model never saw."""
    known = model.predict_proba(X)
    proba = np.zeros((len(known), len(classes)))
    proba[:, np.searchsorted(classes, model.classes_)] = known
    return proba


@dataclass(frozen=True)
class OutOfFold:
    """One model per fold, each ready to predict the rows that it did not see."""

    folds: Sequence[Fold]
    models: Sequence[Any]
    classes: Outcomes | None

    @property
    def rows(self) -> Positions:
        """The tested rows, fold after fold. Predictions come in this order."""
        return np.concatenate([fold.test for fold in self.folds])

    @property
    def fold_index(self) -> Positions:
        """For each entry of `rows`, the fold that tested it."""
        return np.repeat(np.arange(len(self.folds)), [len(fold.test) for fold in self.folds])

    def predict(self, X: Inputs, method: str = "predict", **options: Any) -> NDArray[Any]:
        """Each model's `method` on its own test rows of `X`, in the order of `rows`."""
        parts = []
        for model, fold in zip(self.models, self.folds, strict=True):
            unseen = take(X, fold.test)
            if method == "predict_proba" and self.classes is not None:
                parts.append(aligned_proba(model, unseen, self.classes))
            else:
                parts.append(getattr(model, method)(unseen, **options))
        return np.concatenate(parts)


def out_of_fold(
    estimator: Any, X: Inputs, y: ArrayLike, folds: Sequence[Fold], *, n_jobs: int | None = -1, **per_row: Any
) -> OutOfFold:
    """Fit one clone per fold. `per_row` holds `sample_weight`, `groups` or `time` for every row."""
    models = parallel_map(lambda fold: fit_rows(estimator, X, y, fold.train, **per_row), folds, n_jobs)
    return OutOfFold(folds, models, np.unique(y) if is_classifier(estimator) else None)
