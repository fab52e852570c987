"""Which rows belong together, and which to work on."""

from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.multiclass import type_of_target

from calibrant.core.arrays import Positions
from calibrant.core.dependence import Dependence
from calibrant.core.errors import InputError, check_level
from calibrant.core.folds import Fold, Splits, holdout, make_folds
from calibrant.core.rows import Seed, group_codes
from calibrant.core.sample import Sample


def search_folds(sample: Sample, cv: Splits | float, seed: Seed, classes: bool) -> list[Fold]:
    """Folds, or one development set for a share. Any classes are shared evenly."""
    if isinstance(cv, float):
        return [holdout(sample, check_level(cv, "A development share"), seed, stratify=classes)]
    return make_folds(sample, cv, seed, stratify=classes)


def varied_folds(sample: Sample, cv: float, seed: Seed, classes: bool) -> list[Fold]:
    """The `search_folds`, without any that has one class to learn from."""
    folds = search_folds(sample, cv, seed, classes)
    folds = [fold for fold in folds if not classes or len(np.unique(sample.y[fold.train])) > 1]
    if not folds:
        raise InputError("Every training set holds only one class. Add rows of the other classes.")
    return folds


def subset(sample: Sample, size: int, seed: Seed, classes: bool) -> Positions:
    """About `size` rows: the latest, whole groups, or random ones. Smaller subsets lie within larger."""
    if size >= len(sample):
        return np.arange(len(sample))
    if sample.time is not None:
        return np.sort(np.argsort(sample.time, kind="stable")[-size:])
    if sample.n_independent == 1:
        sample = replace(sample, groups=None)
    return holdout(sample, size / len(sample), seed, stratify=classes).test


def plain_folds(estimator: BaseEstimator, sample: Sample, cv: Splits) -> list[Fold]:
    """Folds as scikit-learn makes them from a number: unshuffled, and stratified for a classifier."""
    stratify = is_classifier(estimator) and type_of_target(sample.y) in ("binary", "multiclass")
    return make_folds(sample, cv, stratify=stratify, shuffle=False)


def independent_units(dependence: Dependence, n: int) -> Positions:
    """For each row, the unit that counts as one observation: its group, its stretch of time, or itself."""
    return group_codes(dependence.clusterings[0]) if dependence.clusterings else np.arange(n)


def bootstrap_rows(units: Positions, rng: np.random.RandomState) -> Positions:
    """Rows of as many units as there are, drawn with replacement."""
    sizes = np.bincount(units)
    drawn = rng.randint(len(sizes), size=len(sizes))
    lengths = sizes[drawn]
    shift = np.cumsum(sizes)[drawn] - np.cumsum(lengths)
    return np.argsort(units, kind="stable")[np.arange(lengths.sum()) + np.repeat(shift, lengths)]
