"""Folds for classes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from calibrant.core.arrays import Positions
from calibrant.core.sample import Sample

if TYPE_CHECKING:
    from calibrant.core.folds import Splits

Folds = Sequence[tuple[Positions, Positions]]

FOLDS = 4


def can_be_checked(sample: Sample) -> bool:
    """Whether there are rows, groups and moments enough to learn from some and test on others."""
    one_moment = sample.moments is not None and not sample.moments.any()
    return len(sample) >= 2 * FOLDS and sample.n_independent > 1 and not one_moment


def class_folds(
    sample: Sample, truth: Positions, seed: int = 0, *, even: bool = False, cv: "Splits" = FOLDS
) -> Folds:
    """Folds that keep groups together and test on later rows. `even` shares each class evenly if it can.

    Even folds must not judge a repair: they tell each fold the class shares of the rows that it is tested on.
    """
    from calibrant.core.folds import among_rows, make_folds  # late: predicting needs no scikit-learn

    counts = np.bincount(truth)
    even = even and bool(counts[counts > 0].min() >= FOLDS)
    cv = among_rows(cv, sample.positions)
    return make_folds(replace(sample, y=truth), cv, seed, stratify=even)
