"""The rows that a task trains and tests on: random rows, other groups, or later rows."""

from typing import NamedTuple

import numpy as np

from calibrant.core.folds import Fold, holdout
from calibrant.core.sample import Sample


class Split(NamedTuple):
    """One target's training and test rows. With `classes`, its outcomes number them from 0."""

    train: Sample
    test: Sample
    seed: int
    classes: bool = False


def draw_fold(sample: Sample, train_size: int, max_test_rows: int, seed: int, classes: bool) -> Fold:
    """About `train_size` rows to train on, since no group or moment is cut in two, and others to test on."""
    if sample.time is not None:
        train, test = _window(sample, sample.time.argsort(kind="stable"), train_size, seed)
    else:
        stratify = classes and sample.groups is None
        share = 1 - train_size / len(sample)
        train, test = holdout(sample, share, seed, stratify=stratify)
    if len(test) > max_test_rows:
        test = np.sort(np.random.default_rng(seed).choice(test, max_test_rows, replace=False))
    return Fold(train, test)


def _window(sample: Sample, order: np.ndarray, train_size: int, seed: int) -> Fold:
    """A random stretch of time to train on, and as many rows again that follow it.

    At most half of the spare rows are tested, which leaves the repeats room to differ.
    """
    spare = len(order) - train_size
    n_test = min(train_size, (spare + 1) // 2)
    start = np.random.default_rng(seed).integers(spare - n_test + 1)
    rows = order[start : start + train_size + n_test]
    train, test = holdout(sample[rows], n_test / len(rows))
    return Fold(rows[train], rows[test])
