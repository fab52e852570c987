"""The arguments of an ensemble's `fit`, checked once."""

from collections.abc import Hashable, Iterable
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Self

import narwhals as nw
import numpy as np
import pandas as pd
from narwhals.dependencies import is_into_dataframe
from numpy.typing import ArrayLike
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets

from calibrant.conformal import Band, Calibration, redundancy
from calibrant.core.arrays import Floats, Outcomes, Positions
from calibrant.core.errors import InputError
from calibrant.core.folds import Fold, Splits, are_given, make_folds
from calibrant.core.rows import Inputs, Seed, numbers, one_per_row, take
from calibrant.core.sample import Sample
from calibrant.tables import as_frame

ClassWeight = str | dict[Hashable, float] | None
"""As in scikit-learn: "balanced", or a weight for each label."""


@dataclass(frozen=True, eq=False)
class Training(Sample):
    """A sample that knows its `classes`, if y holds labels, and how many rows the caller gave."""

    classes: Outcomes | None = None
    n_given: int = 0

    @property
    def truth(self) -> Floats | Positions:
        """The target as numbers: itself, or each label's position in `classes`."""
        return self.y if self.classes is None else np.searchsorted(self.classes, self.y)

    @property
    def per_row(self) -> dict[str, Floats | Positions | None]:
        """What members are told. Ours find copies themselves, and others may bring folds of their own."""
        return super().per_row | ({"groups": None} if self.copies else {})

    def copy(self) -> Self:
        """Rows that later changes to the caller's data cannot reach."""
        return replace(self, X=deepcopy(self.X) if is_into_dataframe(self.X) else self.X.copy())

    def folds(self, cv: Splits, seed: Seed, shuffle: bool = True) -> list[Fold]:
        """Folds that respect groups and time, without those that leave a classifier one class to learn."""
        if isinstance(cv, Iterable):  # listed splits number the caller's rows
            place = self.spread(np.arange(len(self)))
            pairs = [[place[np.asarray(side)] for side in pair] for pair in cv]
            cv = [[side[np.isfinite(side)].astype(int) for side in pair] for pair in pairs]
        folds = make_folds(self, cv, seed, stratify=self.classes is not None, shuffle=shuffle)
        folds = [fold for fold in folds if len(fold.train) and len(fold.test)]
        if self.classes is not None and len(self.classes) > 1:
            truth = self.truth
            folds = [fold for fold in folds if np.ptp(truth[fold.train]) > 0]
        if not folds:
            raise InputError("No fold has enough rows, or more than one class, to train on. Add more data.")
        return folds

    def spread(self, values: Floats | Positions, rows: Positions | slice = slice(None)) -> Floats:
        """`values` of some of these rows, placed among all of the caller's rows; NaN elsewhere."""
        placed = np.full((self.n_given, *values.shape[1:]), np.nan)
        placed[self.positions[rows]] = values
        return placed

    def calibration(self, tested: Positions, predicted: Floats) -> Calibration:
        """The errors of left-out predictions of `tested` rows. Those of one group count for less."""
        scores = Band.around(predicted).scores(self.y[tested])
        return Calibration(scores, redundancy=redundancy(scores, take(self.groups, tested)))

    def with_copies_together(self, *splitters: Splits) -> Self:
        """Hold copied rows out together, unless the time or the user's own `splitters` decide the folds."""
        is_table = is_into_dataframe(self.X) or (isinstance(self.X, np.ndarray) and self.X.ndim == 2)
        if self.time is not None or any(map(are_given, splitters)) or not is_table:
            return self
        return self.with_copies_grouped(self.X if isinstance(self.X, np.ndarray) else as_frame(self.X))


def as_inputs(X: Inputs) -> Inputs:
    """Frames stay frames, so that members can pick columns by name. Members judge the values."""
    if is_into_dataframe(X):
        return X
    texts = isinstance(X, list | tuple | pd.Series | np.ndarray) and isinstance(next(iter(X), None), str)
    dtype = object if isinstance(X, list | tuple) and np.asarray(X[:100]).dtype.kind == "U" else None
    return check_array(
        X, accept_sparse="csr", dtype=dtype, ensure_all_finite=False, ensure_2d=not texts, allow_nd=True
    )


def some_columns(X: Inputs, columns: ArrayLike) -> Inputs:
    """Columns of a frame, an array or a sparse matrix, by position."""
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, columns]
    return nw.from_native(X)[:, np.asarray(columns)].to_native() if is_into_dataframe(X) else X[:, columns]


def training_rows(
    X: Inputs,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    *,
    labels: bool,
    several_targets: bool = False,
    class_weight: ClassWeight = None,
) -> Training:
    """Check the arguments of `fit`, and drop the rows of zero weight. `labels` says that y holds classes."""
    X = as_inputs(X)
    y = one_per_row(_target(y, labels, several_targets), X.shape[0], "y")
    rows = Training.of(X, y, sample_weight=sample_weight, groups=groups, time=time)
    weight = numbers(1.0 if sample_weight is None else sample_weight, "sample_weight", len(y))[rows.positions]
    if class_weight is not None:
        weight *= compute_sample_weight(class_weight, rows.y)
        rows, weight = rows[weight > 0], weight[weight > 0]
    # Members get the weights as they were given, since a penalty is measured against their sum.
    return replace(
        rows,
        weight=None if (weight == 1).all() else weight,
        classes=np.unique(rows.y) if labels else None,
        n_given=len(y),
    )


def _target(y: ArrayLike | None, labels: bool, several_targets: bool) -> Outcomes:
    if y is None:
        raise InputError("An ensemble requires y to be passed, but the target y is None.")
    target = check_array(y, ensure_2d=False, dtype=None if labels else np.float64, copy=True, input_name="y")
    if target.ndim > 1 and not (several_targets and target.shape[1] > 1):
        target = column_or_1d(target, warn=True)
    if labels:
        check_classification_targets(target)
    return target
