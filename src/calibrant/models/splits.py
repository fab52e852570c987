"""The folds on which the default models and the repairs are cross-fitted.

`core.folds` is imported late, since it needs scikit-learn and a saved model does without.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from calibrant.core.arrays import Positions
from calibrant.core.rows import random_stream
from calibrant.core.sample import Sample

if TYPE_CHECKING:
    from calibrant.core.folds import Splits

FoldPairs = Sequence[tuple[Positions, Positions]]
"""Pairs of training and held-out rows."""

CLASS_FOLDS = 4

# Folds by the number of rows. As rows grow each fold costs more, and what it leaves out matters less. On the
# smallest tables ten folds would cost more in overhead than they gain.
_FOLDS_UP_TO = {100: 5, 750: 10, 20_000: 5, 200_000: 4, np.inf: 3}


def cross_fitting_splits(
    sample: Sample, seed: int, purpose: str, most: int = 10
) -> tuple[Positions, FoldPairs]:
    """Each row's unit (its group, or itself), and at `most` so many splits that keep every unit whole."""
    from calibrant.core.folds import make_folds

    rows = replace(sample, groups=sample.groups if sample.n_independent > 1 else None, time=None)
    state = int(random_stream(seed, f"folds of {purpose}").integers(2**31))
    count = next(count for size, count in _FOLDS_UP_TO.items() if len(sample) <= size)
    return rows.units, make_folds(rows, min(count, most), state)


def can_be_checked(sample: Sample) -> bool:
    """Whether there are rows, groups and moments enough to learn from some and test on others."""
    one_moment = sample.moments is not None and not sample.moments.any()
    return len(sample) >= 2 * CLASS_FOLDS and sample.n_independent > 1 and not one_moment


def class_folds(
    sample: Sample, truth: Positions, seed: int = 0, *, even: bool = False, cv: "Splits" = CLASS_FOLDS
) -> FoldPairs:
    """Folds that keep groups together and test on later rows. `even` shares each class evenly if it can.

    Even folds must not judge a repair: they tell each fold the class shares of the rows that it is tested on.
    """
    from calibrant.core.folds import among_rows, make_folds

    counts = np.bincount(truth)
    even = even and bool(counts[counts > 0].min() >= CLASS_FOLDS)
    cv = among_rows(cv, sample.positions)
    return make_folds(replace(sample, y=truth), cv, seed, stratify=even)
