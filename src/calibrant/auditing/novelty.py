"""The audited rows beside the training rows: which repeat them, and which lie beyond them."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from calibrant.auditing.columns import as_numbers, columns_of, is_number
from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.core.rows import Inputs, row_hashes
from calibrant.core.wording import row_count
from calibrant.tables import as_frame

_SEEN_BY_CHANCE = 0.02
_DISTINCT = 0.7  # of the training rows; with fewer, the inputs do not tell rows apart


@dataclass(frozen=True, eq=False)
class Novelty:
    """For each audited row, whether it lies outside what the model was trained on."""

    column: NDArray[np.object_]
    """The name of an input that is beyond its training range, or ""."""
    target: Mask
    """Whether the outcome is beyond the range of the training targets."""

    @cached_property
    def outside(self) -> Mask:
        """Whether any input is beyond its range."""
        return self.column != ""

    @property
    def columns(self) -> tuple[str, ...]:
        """The inputs that are beyond their range, the commonest first."""
        return tuple(name for name, _ in Counter(self.column[self.outside]).most_common())


def find_novelty(X: Inputs, y: ArrayLike, X_train: Inputs, y_train: ArrayLike | None = None) -> Novelty:
    """Compare each numeric or date input, and the outcome, with its range in training."""
    inputs, training = _matched(X, X_train)
    trained, beyond = columns_of(training), {}
    for name, values in columns_of(inputs).items():
        if (seen := trained.get(name)) is None:
            continue
        if is_number(values) and is_number(seen):
            beyond[name] = _beyond(as_numbers(values), as_numbers(seen))
        elif values.dtype.kind == "M" and values.dtype == seen.dtype:
            beyond[name] = np.flatnonzero((values < seen.min()) | (values > seen.max()))
    names = sorted(beyond, key=lambda name: len(beyond[name]))
    column = np.zeros(len(inputs), dtype=np.intp)
    for position, name in enumerate(names, 1):  # the commonest is written last
        column[beyond[name]] = position
    target = np.zeros(len(inputs), dtype=bool)
    if y_train is not None:
        target[_beyond(np.asarray(y, dtype=float).ravel(), np.asarray(y_train, dtype=float).ravel())] = True
    return Novelty(np.array(["", *names], dtype=object)[column], target)


def _beyond(values: Floats, seen: Floats) -> Positions:
    low, high = (float(extreme.reduce(seen, initial=np.nan)) for extreme in (np.fmin, np.fmax))
    rounding = 1e-9 * max(abs(low), abs(high))
    return np.flatnonzero((values < low - rounding) | (values > high + rounding))


def seen_notes(X: Inputs, X_train: Inputs) -> list[str]:
    """A warning, if more rows have the inputs of a training row than chance explains."""
    inputs, training = _matched(X, X_train)
    shared = [name for name in inputs.columns if name in training]
    if not shared:
        return []
    both = pd.concat([inputs[shared], training[shared]], ignore_index=True)
    for name, values in both.items():
        if is_number(values):  # a model's copy of its training rows may be equal only up to rounding
            both[name] = ((values - values.min()) / (values.max() - values.min()) * 1e7).round() + 0.0
    audited, trained = np.split(row_hashes(both), [len(inputs)])
    seen = np.isin(audited, trained)
    told_apart = len(np.unique(trained)) >= max(_DISTINCT * len(trained), 3)
    if not told_apart or seen.mean() < _SEEN_BY_CHANCE:
        return []
    return [
        f"The inputs of {row_count(int(seen.sum()))} also occur in the training data. Rows that a model has "
        "seen flatter it: audit on other rows."
    ]


def _matched(X: Inputs, X_train: Inputs) -> tuple[pd.DataFrame, pd.DataFrame]:
    inputs, training = as_frame(X), as_frame(X_train)
    same_names = set(inputs.columns.tolist()) == set(training.columns.tolist())
    if not same_names and inputs.shape[1] == training.shape[1]:
        training = training.set_axis(inputs.columns, axis=1)  # one of the two came without names
    return inputs, training
