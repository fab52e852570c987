"""The folds on which the default model and its spread are cross-fitted."""

from dataclasses import replace

import numpy as np

from calibrant.core.arrays import Positions
from calibrant.core.rows import random_stream
from calibrant.core.sample import Sample

FoldPairs = list[tuple[Positions, Positions]]
"""Pairs of training and held-out rows."""

# Folds by the number of rows. As rows grow each fold costs more, and what it leaves out matters less. On the
# smallest tables ten folds would cost more in overhead than they gain.
_FOLDS_UP_TO = {100: 5, 750: 10, 20_000: 5, 200_000: 4, np.inf: 3}


def cross_fitting_splits(
    sample: Sample, seed: int, purpose: str, most: int = 10
) -> tuple[Positions, FoldPairs]:
    """Each row's unit (its group, or itself), and at `most` so many splits that keep every unit whole."""
    from calibrant.core.folds import make_folds  # imports scikit-learn, which a saved model does without

    rows = replace(sample, groups=sample.groups if sample.n_independent > 1 else None, time=None)
    state = int(random_stream(seed, f"folds of {purpose}").integers(2**31))
    count = next(count for rows, count in _FOLDS_UP_TO.items() if len(sample) <= rows)
    return rows.units, list(make_folds(rows, min(count, most), state))
