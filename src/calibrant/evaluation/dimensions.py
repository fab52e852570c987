"""What the number of dimensions does: fewer by selection or transformation, more by added noise."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge
from sklearn.metrics import pairwise_distances

from calibrant.core.arrays import Floats, Positions
from calibrant.core.errors import InputError
from calibrant.core.folds import Splits, make_folds
from calibrant.core.rows import Inputs, Seed
from calibrant.core.sample import Sample
from calibrant.evaluation.cubes import CubeGridClassifier
from calibrant.evaluation.description import greedy_order
from calibrant.evaluation.losses import Loss
from calibrant.evaluation.reuse import are_counts
from calibrant.evaluation.selection import FeatureSelector
from calibrant.evaluation.targets import checked_sample, target_columns
from calibrant.models.families import scaling_of
from calibrant.tables import learn_encoding

_MOST_FOR_BACKWARD = 80  # columns; backward selection must pass through every size on its way down
_SHRINKAGE = 1e-3  # keeps LDA defined where a column is constant within every class


def reduction_curve(
    estimator: BaseEstimator,
    X: Inputs,
    y: ArrayLike,
    *,
    dimensions: Sequence[int] = (1, 2, 3, 4, 6, 8, 12, 16, 24),
    cv: Splits = 3,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    random_state: Seed = 0,
) -> pd.DataFrame:
    """A model's `loss` by `method` and number of `dimensions`, each reduction made inside the folds.

    The methods are forward and backward selection (by a ridge model), PCA, LDA for classes, and all
    the columns. The loss is the squared error or the error rate.

    Parameters
    ----------
    estimator
        An unfitted scikit-learn model.
    dimensions
        The numbers of columns to reduce to.
    cv
        A number of folds, or a scikit-learn splitter.
    X, y, groups, time, random_state
        As in `choose_model`.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> losses = reduction_curve(Ridge(), X, y, dimensions=(1, 2))
    >>> {"method", "dimensions", "loss"} <= set(losses.columns)
    True
    """
    classes, rows = is_classifier(estimator), []
    splits = _encoded_folds(checked_sample(X, y, classes, groups, time), cv, random_state, classes)
    width = min(train.X.shape[1] for train, _ in splits)
    sizes = [size for size in _counts(dimensions, 1) if size < width]
    for train, test in splits:
        rows.append(("all columns", width, _loss(estimator, train, test)))
        for method, reduce in _reductions(train, classes, max(sizes)) if sizes else ():
            known, unseen = (replace(part, X=reduce(part.X)) for part in (train, test))
            for size in (size for size in sizes if size <= known.X.shape[1]):
                rows.append((method, size, _loss(estimator, known, unseen, size)))
    losses = pd.DataFrame(rows, columns=["method", "dimensions", "loss"])
    grouped = losses.groupby(["method", "dimensions"], sort=False)["loss"]
    table = grouped.agg(loss="mean", standard_error="sem", folds="size").reset_index()
    return table[table.pop("folds") == len(splits)].reset_index(drop=True)


def noise_curve(
    models: Mapping[str, BaseEstimator],
    X: Inputs,
    y: ArrayLike,
    *,
    added: Sequence[int] = (0, 4, 16, 64),
    cv: Splits = 3,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    random_state: Seed = 0,
) -> pd.DataFrame:
    """Each named `model`'s `loss` as columns of pure noise are `added` to the standardised inputs.

    Parameters
    ----------
    models
        A dictionary of unfitted models, by name.
    added
        The numbers of noise columns to try.
    cv
        A number of folds, or a scikit-learn splitter.
    X, y, groups, time, random_state
        As in `choose_model`.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> noise_curve({"ridge": Ridge()}, X, y, added=(0, 32))["loss"].is_monotonic_increasing
    True
    """
    rng, added, rows = np.random.default_rng(random_state), _counts(added, 0), []
    classes = any(map(is_classifier, models.values()))
    sample = checked_sample(X, y, classes, groups, time)
    for train, test in _encoded_folds(sample, cv, random_state, classes):
        known, unseen = (replace(part, X=_with_noise(part.X, max(added), rng)) for part in (train, test))
        for count in added:
            for name, model in models.items():
                rows.append((name, count, _loss(model, known, unseen, train.X.shape[1] + count)))
    losses = pd.DataFrame(rows, columns=["model", "added", "loss"])
    return losses.groupby(["model", "added"], sort=False, as_index=False).mean()


def distance_concentration(
    X: Inputs, *, added: Sequence[int] = (0, 4, 16, 64, 256), n_rows: int = 500, random_state: Seed = 0
) -> pd.DataFrame:
    """The median `ratio` of a row's nearest to its farthest distance as noise is `added`.

    Parameters
    ----------
    X
        The inputs, with a row for each case.
    added
        The numbers of noise columns to try.
    n_rows
        The most rows to measure distances between.
    random_state
        The seed.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> distance_concentration(X)["ratio"].is_monotonic_increasing
    True
    """
    rng, added = np.random.default_rng(random_state), _counts(added, 0)
    inputs = learn_encoding(X).transform(X)
    inputs = np.unique(scaling_of(inputs).transform(inputs), axis=0)
    noisy = _with_noise(rng.permutation(inputs)[:n_rows], max(added), rng)
    rows = []
    for count in added:
        width = inputs.shape[1] + count
        distances = np.sort(pairwise_distances(noisy[:, :width]), axis=1)
        ratio = np.median(distances[:, 1] / distances[:, -1]) if len(noisy) > 1 else np.nan
        rows.append((count, width, ratio))
    return pd.DataFrame(rows, columns=["added", "dimensions", "ratio"])


def cube_curve(
    X: Inputs,
    y: ArrayLike,
    *,
    n_bins: int = 4,
    max_dimensions: int = 12,
    cv: Splits = 3,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    random_state: Seed = 0,
) -> pd.DataFrame:
    """The cube-grid classifier on more and more columns, the most telling first.

    For each number of `dimensions`: the share of `empty_cubes`, the share of test `rows_in_empty_cubes`,
    and the `error_rate`.

    Parameters
    ----------
    n_bins
        The number of equal parts that each input is cut into.
    max_dimensions
        The most columns to use.
    cv
        A number of folds, or a scikit-learn splitter.
    X, y, groups, time, random_state
        As in `choose_model`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = X[:, 0] > 0
    >>> cube_curve(X, y)["dimensions"].tolist()
    [1, 2, 3]
    """
    splits = _encoded_folds(checked_sample(X, y, True, groups, time), cv, random_state, classes=True)
    most, rows = min(max_dimensions, *(train.X.shape[1] for train, _ in splits)), []
    for train, test in splits:
        order = greedy_order(train.X, target_columns(train.y, True), most)
        for size in range(1, most + 1):
            model = CubeGridClassifier(n_bins).fit(train.X[:, order[:size]], train.y)
            unseen = test.X[:, order[:size]]
            error = (model.predict(unseen) != test.y).mean()
            rows.append((size, model.empty_share_, model.in_empty_cube(unseen).mean(), error))
    table = pd.DataFrame(rows, columns=["dimensions", "empty_cubes", "rows_in_empty_cubes", "error_rate"])
    return table.groupby("dimensions", as_index=False).mean()


def linear_orders(sample: Sample, classes: bool, count: int) -> Iterator[tuple[str, Positions]]:
    """For each affordable direction, the `count` columns that a ridge model selects, the best first."""
    width, target = sample.X.shape[1], target_columns(sample.y, classes)
    if width < 2:
        return
    folds = make_folds(sample, 3, stratify=classes)

    def path(direction: str, keep: int) -> Positions:
        selector = FeatureSelector(
            Ridge(),
            n_features_to_select=keep,
            direction=direction,
            scoring="neg_mean_squared_error",
            cv=folds,
        )
        moved = selector.fit(sample.X, target).order_
        return np.concatenate([moved, np.setdiff1d(np.arange(width), moved)])

    yield "forward", path("forward", min(count, width - 1))[:count]
    if width <= _MOST_FOR_BACKWARD:
        yield "backward", path("backward", 1)[::-1][:count]


def _reductions(train: Sample, classes: bool, most: int) -> Iterator[tuple[str, Callable[[Floats], Floats]]]:
    """Each method's name, and its function from the inputs to new columns, the most telling first."""
    for direction, columns in linear_orders(train, classes, most):
        yield f"{direction} selection", partial(np.take, indices=columns, axis=1)
    if not train.X.any():
        return
    yield "PCA", PCA(min(most, len(train)), random_state=0).fit(train.X).transform
    if classes and 1 < len(np.unique(train.y)) < len(train):
        lda = LinearDiscriminantAnalysis(solver="eigen", covariance_estimator=_RidgeCovariance())
        yield "LDA", lda.fit(train.X, train.y).transform


class _RidgeCovariance:
    """The covariance of standardised columns, plus a little on its diagonal."""

    def fit(self, X: Floats) -> Self:
        centred = X - X.mean(axis=0)
        self.covariance_ = centred.T @ centred / len(X) + _SHRINKAGE * np.eye(X.shape[1])
        return self


def _encoded_folds(sample: Sample, cv: Splits, seed: Seed, classes: bool) -> list[tuple[Sample, Sample]]:
    """Each fold's training and test rows, encoded and standardised from the training rows alone."""
    pairs = []
    for fold in make_folds(sample, cv, seed, stratify=classes):
        train, test = sample[fold.train], sample[fold.test]
        encode = learn_encoding(train.X).transform
        X_train, X_test = encode(train.X), encode(test.X)
        scale = scaling_of(X_train).transform
        pairs.append((replace(train, X=scale(X_train)), replace(test, X=scale(X_test))))
    return pairs


def _loss(estimator: BaseEstimator, train: Sample, test: Sample, width: int | None = None) -> float:
    """The squared error or the error rate from the first `width` columns."""
    predicted = clone(estimator).fit(train.X[:, :width], train.y).predict(test.X[:, :width])
    return float(Loss.of(None, train.y, is_classifier(estimator)).per_row(test.y, predicted).mean())


def _with_noise(X: Floats, count: int, rng: np.random.Generator) -> Floats:
    return np.hstack([X, rng.standard_normal((len(X), count))])


def _counts(values: Sequence[int], least: int) -> list[int]:
    if not len(values) or not are_counts(values, least):
        raise InputError(f"Numbers of columns must be whole and at least {least}; got {values!r}.")
    return sorted(set(values))
