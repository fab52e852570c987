"""Numbers or classes: telling them apart, and checking them."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import indexable

from calibrant.core.arrays import Floats, Positions
from calibrant.core.errors import InputError, check_choice
from calibrant.core.rows import Inputs
from calibrant.core.sample import Sample
from calibrant.forecasts.labels import Labels

TASKS = ("auto", "numbers", "classes", "regression", "classification")


def holds_classes(y: ArrayLike, task: str = "auto") -> bool:
    """With "auto", text, booleans, categories and any two values are classes; other numbers are numbers."""
    check_choice("task", task, TASKS)
    if task != "auto":
        return task in ("classes", "classification")
    values = pd.Series(y).infer_objects()
    return values.dtype.kind not in "iuf" or values.nunique() <= 2


def as_column(values: ArrayLike, name: str, length: int | None = None) -> Labels:
    """One value for each row, none of them missing."""
    column = np.asarray(values)
    column = column[:, 0] if column.ndim == 2 and column.shape[1] == 1 else column
    if column.ndim != 1 or not len(column) or length not in (None, len(column)):
        wanted = "each row" if length is None else f"each of the {length:,} rows"
        raise InputError(f"{name} needs one value for {wanted}; got shape {column.shape}.")
    if missing := int(pd.isna(column).sum()):
        raise InputError(f"{name} is missing in {missing:,} rows. Remove those rows first.")
    return column


def as_numbers(values: ArrayLike, name: str, length: int | None = None) -> Floats:
    """One finite number for each row."""
    column = as_column(values, name, length)
    try:
        numbers = column.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers ({error}). For labels, treat it as classes.") from error
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} holds infinite values. Remove those rows first.")
    return numbers


def checked_sample(
    X: Inputs, y: ArrayLike, classes: bool, groups: ArrayLike | None, time: ArrayLike | None, name: str = "y"
) -> Sample:
    """The arguments of a step as a `Sample`, with a label or else a number in every row."""
    column = as_column(y, name) if classes else as_numbers(y, name)
    return Sample.of(indexable(X)[0], column, groups=groups, time=time)


def class_index(labels: ArrayLike, classes: ArrayLike) -> Positions:
    """The position of each label among the classes."""
    index = pd.Index(classes).get_indexer(pd.Index(labels))
    if (index < 0).any():
        stranger = np.asarray(labels)[index < 0].tolist()[0]
        raise InputError(f"The label {stranger!r} is not among the classes {np.asarray(classes).tolist()}.")
    return index


def target_columns(y: ArrayLike, classes: bool) -> Floats:
    """The target for a least-squares method: one column of numbers, or one indicator per class."""
    if not classes:
        return as_numbers(y, "y")[:, None]
    labels, index = np.unique(as_column(y, "y"), return_inverse=True)
    return np.eye(len(labels))[index]
