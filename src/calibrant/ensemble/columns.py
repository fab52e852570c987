"""Tables of predictions: combining their columns, and members that exist only as such a column."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metaestimators import available_if

from calibrant.core.arrays import Floats, Outcomes
from calibrant.core.errors import InputError, check_choice
from calibrant.core.rows import Inputs
from calibrant.ensemble.members import Estimators, Members
from calibrant.ensemble.rules import (
    AVERAGES,
    VOTINGS,
    borda_points,
    elect,
    favourites,
    one_hot,
    shares,
    weighted_mean,
)
from calibrant.ensemble.training import Training, some_columns


def combine(
    predictions: ArrayLike, rule: str, *, weights: ArrayLike | None = None, classes: ArrayLike | None = None
) -> Outcomes:
    """Combine a table of predictions with a row per case and a column per member.

    `rule` is "mean" or "median" for numbers, and "hard", "soft" or "borda" for classes. Labels can be
    combined by "hard"; probabilities, shaped (n, members, classes), by all three, and `classes` names
    their last axis.

    Parameters
    ----------
    predictions
        The members' numbers, labels or probabilities.
    rule
        How to combine them.
    weights
        A weight for each member.
    classes
        The class of each probability.

    Examples
    --------
    >>> combine([[1.0, 2.0, 9.0]], "median")
    array([2.])
    """
    check_choice("rule", rule, (*AVERAGES, *VOTINGS))
    table = prediction_table(predictions, labels=rule in VOTINGS)
    weight = shares(weights, table.shape[1])
    if rule in AVERAGES:
        return AVERAGES[rule](table, weight)
    if table.ndim == 2:
        if rule != "hard":
            raise InputError(f"{rule!r} needs probabilities, shaped (rows, members, classes). Use 'hard'.")
        names, index = np.unique(table, return_inverse=True)
        proba = outputs = one_hot(index.reshape(table.shape), len(names))
    else:
        names = np.arange(table.shape[2]) if classes is None else np.asarray(classes)
        if len(names) != table.shape[2]:
            raise InputError(f"classes needs {table.shape[2]} labels, one per column; got {len(names)}.")
        proba = outputs = table
        if rule == "hard":
            outputs = np.stack([one_hot(favourites(own), len(names)) for own in table.swapaxes(0, 1)], axis=1)
        elif rule == "borda":
            outputs = borda_points(table)
    return names[elect(weighted_mean(outputs, weight), None, lambda rows: weighted_mean(proba[rows], weight))]


def prediction_table(predictions: ArrayLike, *, labels: bool) -> NDArray[Any]:
    """A complete table of numbers or labels (n, members), or of probabilities (n, members, classes)."""
    table = np.asarray(predictions)
    if table.ndim not in ((2, 3) if labels else (2,)) or not table.size:
        raise InputError(f"Predictions need a row per case and a column per member; got shape {table.shape}.")
    if missing := int(pd.isna(table).reshape(len(table), -1).any(axis=1).sum()):
        raise InputError(f"Predictions are missing in {missing:,} rows. Fill them in or remove those rows.")
    if labels and table.ndim == 2:
        return table
    try:
        table = table.astype(float, copy=False)
    except ValueError as error:
        raise InputError(f"These predictions must be numbers: {error}.") from error
    if not np.isfinite(table).all():
        raise InputError("Some predictions are infinite. Replace them or remove those rows.")
    return table


@dataclass(eq=False, repr=False)
class Column(BaseEstimator):
    """Reads its predictions from one column of X: numbers, labels, or probabilities of `classes`."""

    position: int
    classes: Outcomes | None = None
    probabilities: bool = False

    @property
    def classes_(self) -> Outcomes:
        """The labels that this member can give."""
        if self.classes is None:
            raise AttributeError("A column of numbers has no classes_.")
        return self.classes

    def predict(self, X: Inputs) -> Outcomes:
        """The column, or its most probable class."""
        column = self._read(X)
        return self.classes_[favourites(column)] if self.probabilities else column

    @available_if(lambda column: column.probabilities)
    def predict_proba(self, X: Inputs) -> Floats:
        """The column's probabilities."""
        return self._read(X)

    def _read(self, X: Inputs) -> NDArray[Any]:
        own = some_columns(X, [self.position])
        return prediction_table(own, labels=self.classes is not None)[:, 0]


def is_precomputed(estimators: Estimators) -> bool:
    """Whether X holds the members' predictions."""
    return isinstance(estimators, str) and estimators == "precomputed"


def column_names(predictions: ArrayLike) -> list[str]:
    """The members' names: the table's headings if it has them."""
    default = (f"member {place + 1}" for place in range(np.shape(predictions)[1]))
    names = [str(name) for name in getattr(predictions, "columns", default)]
    if len(set(names)) < len(names):
        raise InputError(f"Each member needs a name of its own; got {names}.")
    return names


def holds_labels(predictions: ArrayLike, y: ArrayLike, task: str) -> bool:
    """Whether a table is about classes. Numbers count as labels when they are whole and all occur in y."""
    check_choice("task", task, ("auto", "classification", "regression"))
    if task != "auto":
        return task == "classification"
    table, target = np.asarray(predictions), pd.Series(np.ravel(y)).infer_objects()
    if table.ndim == 3 or target.dtype.kind not in "iuf":
        return True
    return bool((target % 1 == 0).all() and np.isin(table, target.unique()).all())


def column_members(rows: Training) -> Members:
    """One already fitted member for each column of X."""
    table = prediction_table(rows.X, labels=rows.classes is not None)
    if rows.classes is not None and table.ndim == 3 and table.shape[2] != len(rows.classes):
        raise InputError(
            f"The probabilities cover {table.shape[2]} classes and y holds {len(rows.classes)}. "
            "Give one probability for each class of y, in sorted order."
        )

    def member(place: int) -> Column:
        if rows.classes is None or table.ndim == 3:
            return Column(place, rows.classes, probabilities=table.ndim == 3)
        return Column(place, np.unique(table[:, place].tolist()))

    return {name: FrozenEstimator(member(place)) for place, name in enumerate(column_names(rows.X))}
