"""Which rows belong together, and which to work on."""

from dataclasses import dataclass, replace
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.multiclass import type_of_target

from calibrant.core.arrays import Floats, Positions
from calibrant.core.dependence import Dependence
from calibrant.core.errors import InputError, check_level
from calibrant.core.folds import Fold, Splits, holdout, make_folds
from calibrant.core.rows import Seed, group_codes
from calibrant.core.sample import Sample

FEW_GROUPS = 20
"""With fewer, the error on a new group is known only roughly."""


class Ordering(TypedDict):
    """The arguments by which a step splits its rows."""

    groups: Positions | None
    time: Floats | None
    random_state: Seed


@dataclass(frozen=True)
class Splitter:
    """Splits a `Sample` so that groups stay whole, the past comes first and any classes are shared evenly."""

    classes: bool
    seed: Seed

    def ordering(self, sample: Sample) -> Ordering:
        """The same rules, for a function that takes arrays."""
        return {"groups": sample.groups, "time": sample.time, "random_state": self.seed}

    def split(self, sample: Sample, share: float) -> Fold:
        """The rows to keep, and the `share` to hold out."""
        return holdout(sample.y, share, stratify=self.classes, **self.ordering(sample))

    def folds(self, sample: Sample, cv: Splits | float) -> list[Fold]:
        """Folds, or one development set for a share."""
        if isinstance(cv, float):
            return [self.split(sample, check_level(cv, "A development share"))]
        return make_folds(sample.y, cv, stratify=self.classes, **self.ordering(sample))

    def varied_folds(self, sample: Sample, cv: int | float) -> list[Fold]:
        """The `folds`, without any that has one class to learn from."""
        folds = [
            fold for fold in self.folds(sample, cv) if len(np.unique(sample.y[fold.train])) > self.classes
        ]
        if not folds:
            raise InputError("Every training set holds only one class. Add rows of the other classes.")
        return folds

    def subset(self, sample: Sample, size: int) -> Positions:
        """About `size` rows: the latest, whole groups, or random ones. Smaller subsets lie within larger."""
        if size >= len(sample):
            return np.arange(len(sample))
        if sample.time is not None:
            return np.sort(np.argsort(sample.time, kind="stable")[-size:])
        if sample.n_independent == 1:
            sample = replace(sample, groups=None)
        return self.split(sample, size / len(sample)).test

    def at_most(self, sample: Sample, size: int) -> Sample:
        """A `subset`, but where that would leave few groups, every group is thinned instead."""
        if len(sample) <= size:
            return sample
        fewer = sample[self.subset(sample, size)]
        if fewer.n_independent < FEW_GROUPS:
            return sample[self.subset(replace(sample, groups=None), size)]
        return fewer


def plain_folds(
    estimator: BaseEstimator, y: ArrayLike, cv: Splits, groups: ArrayLike | None, time: ArrayLike | None
) -> list[Fold]:
    """Folds as scikit-learn makes them from a number: unshuffled, and stratified for a classifier."""
    stratify = is_classifier(estimator) and type_of_target(y) in ("binary", "multiclass")
    return make_folds(y, cv, groups=groups, time=time, stratify=stratify, shuffle=False)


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
