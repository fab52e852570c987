"""What each kind of mistake costs, and the decisions that cost least."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.core.errors import InputError
from calibrant.core.files import PathLike
from calibrant.core.rows import Inputs
from calibrant.forecasts.labels import Labels, class_positions
from calibrant.repair.classes.predictor import ClassPredictor
from calibrant.stats.ties import leaders, settle_ties
from calibrant.tables import numeric_column, read_table


@dataclass(frozen=True, eq=False)
class CostMatrix:
    """`values[i, j]` is the cost of deciding `classes[j]` when the truth is `classes[i]`.

    Parameters
    ----------
    classes
        The labels.
    values
        A row for each true class and a column for each decision.

    Examples
    --------
    >>> costs = CostMatrix(("sick", "well"), np.array([[0, 5], [1, 0]]))
    >>> costs.expected(np.array([[0.2, 0.8]]))
    array([[0.8, 1. ]])
    """

    classes: Labels
    values: Floats

    def __post_init__(self) -> None:
        classes, values = np.asarray(self.classes), np.asarray(self.values, dtype=float)
        if values.shape != (len(classes), len(classes)):
            raise InputError(
                f"Costs for {len(classes)} classes need as many rows and columns; got shape {values.shape}."
            )
        if not np.isfinite(values).all():
            raise InputError("Every cost must be a finite number. Write 0 where a decision costs nothing.")
        object.__setattr__(self, "classes", classes)
        object.__setattr__(self, "values", values)

    @classmethod
    def of(cls, costs: "CostsLike", classes: ArrayLike) -> "CostMatrix":
        """Costs in the order of `classes`, from a matrix, a labelled frame, or None for 0-1 loss."""
        classes = np.asarray(classes)
        if costs is None:
            return cls(classes, 1 - np.eye(len(classes)))
        if isinstance(costs, CostMatrix):
            costs = pd.DataFrame(costs.values, index=costs.classes, columns=costs.classes)
        if not isinstance(costs, pd.DataFrame):
            return cls(classes, np.asarray(costs, dtype=float))
        rows, columns = _find(classes, costs.index, "row"), _find(classes, costs.columns, "column")
        return cls(classes, costs.to_numpy()[np.ix_(rows, columns)])

    def expected(self, proba: ArrayLike) -> Floats:
        """The expected cost of each decision (columns) for each row of class probabilities."""
        return _as_table(proba, len(self.classes)) @ self.values

    def cheapest(self, proba: ArrayLike) -> Mask:
        """For each row, which decisions have the least expected cost. There are several in a tie."""
        return leaders(self._merit(proba))

    def decide(self, proba: ArrayLike, X: Inputs = None) -> Labels:
        """The decisions of least expected cost. Ties go by a lot from the row of `X`, or its position."""
        return self.classes[settle_ties(self._merit(proba), X).argmax(axis=1)]

    def _merit(self, proba: ArrayLike) -> Floats:
        return -self.expected(proba) / (np.abs(self.values).max() or 1)


CostsLike: TypeAlias = CostMatrix | pd.DataFrame | ArrayLike | None


@dataclass(frozen=True, eq=False)
class Decisions(ClassPredictor):
    """The root part of a `DecisionClassifier`."""

    costs: CostMatrix = field(kw_only=True)

    def predict(self, X: Inputs) -> Labels:
        """The decisions of least expected cost."""
        return self.costs.decide(self.predict_forecast(X).arranged(self.costs.classes).proba, X)


def read_costs(path: PathLike) -> CostMatrix:
    """Read a table with true classes down its first column and decisions across its header.

    Parameters
    ----------
    path
        Any table that `read_table` reads.

    Examples
    --------
    >>> costs = pd.DataFrame({"truth": ["sick", "well"], "sick": [0, 1], "well": [5, 0]})
    >>> costs.to_csv("costs.csv", index=False)
    >>> list(read_costs("costs.csv").classes)
    ['sick', 'well']
    """
    frame = read_table(path, header=True)
    if frame.shape[1] != len(frame) + 1:
        raise InputError(
            f"{path} has {len(frame)} rows of costs and {frame.shape[1] - 1} columns after the first. Name "
            "the true classes in the first column, and the same classes, as decisions, in the header."
        )
    values = np.column_stack([numeric_column(frame, name) for name in frame.columns[1:]])
    decisions = np.asarray(frame.columns[1:], dtype=object)
    return CostMatrix(decisions, values[_find(decisions, frame.iloc[:, 0], "row")])


def _find(classes: Labels, labels: Sequence[object], side: str) -> Positions:
    """Where each class is among the labels of a file."""
    positions = class_positions(list(labels), classes)
    spelt = [str(label) for label in labels]
    for label, position in zip(classes.tolist(), positions, strict=True):
        if position < 0 or spelt.count(spelt[position]) > 1:
            raise InputError(
                f"The cost matrix needs one {side} for the class {label!r}; "
                f"its {side}s are {', '.join(map(repr, spelt))}."
            )
    return positions


def _as_table(proba: ArrayLike, n_classes: int) -> Floats:
    """A row of probabilities for each case. With two classes, a single column is the second class's."""
    table = np.asarray(proba, dtype=float)
    if table.ndim == 1 and n_classes == 2:
        table = np.column_stack([1 - table, table])
    if table.ndim != 2 or table.shape[1] != n_classes:
        raise InputError(
            f"Probabilities need a column for each of the {n_classes} classes; got shape {table.shape}. "
            "If some class does not occur in y, pass classes=model.classes_."
        )
    if not ((table >= -1e-9).all() and np.allclose(table.sum(axis=1), 1, atol=0.02)):
        raise InputError("Probabilities must lie between 0 and 1, and sum to 1 in each row.")
    return table.clip(0, 1)
