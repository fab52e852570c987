"""`Learner`: a regressor or a classifier of numeric inputs, as scores and the link from scores to answers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np

from calibrant.core.arrays import Floats, Outcomes
from calibrant.core.errors import InputError
from calibrant.core.rows import Inputs
from calibrant.forecasts import Points, Probabilities
from calibrant.tables import as_frame
from calibrant.tables.frames import match_columns
from calibrant.tables.words import Kind

Link = Literal["identity", "log", "logit"]

_CELLS_AT_ONCE = 2**22  # of a sparse matrix that is made dense


@dataclass(frozen=True)
class Matrix:
    """Takes the columns `names` as they are, as numbers. `gaps` says whether they may be missing."""

    names: list[str]
    named: bool
    gaps: bool = False

    @classmethod
    def of_width(cls, width: int, gaps: bool = False) -> "Matrix":
        """For an array, whose columns have no names."""
        return cls([str(place + 1) for place in range(width)], False, gaps)

    def transform(self, X: Inputs) -> Floats:
        """(rows, columns). A sparse matrix stays sparse."""
        if hasattr(X, "columns"):
            frame = as_frame(X)
            given = frame.columns.tolist()
            by_name = self.named and given != self.names and any(isinstance(name, str) for name in X.columns)
            frame = frame[match_columns(self.names, given)] if by_name else frame
            X = frame.to_numpy(float, na_value=np.nan)
        values = X.tocsr() if is_sparse(X) else np.asarray(X, dtype=float)
        if values.ndim != 2 or values.shape[1] != len(self.names):
            raise InputError(
                f"The model takes rows of {len(self.names)} inputs; got shape {values.shape}. "
                "Pass the columns that it was trained on."
            )
        if not (self.gaps or np.isfinite(values.data if is_sparse(values) else values).all()):
            raise InputError(
                "The inputs hold NaN or infinity, which this model cannot take. Fill or remove those rows."
            )
        return values


class Scores(Protocol):
    """Trees, a linear model or neighbours."""

    def predict(self, X: Floats) -> Floats:
        """(rows, outputs)"""


@dataclass(frozen=True, eq=False)
class Linear:
    """X @ slopes + intercepts, with a column of slopes for each output."""

    slopes: Floats
    intercepts: Floats

    def predict(self, X: Floats) -> Floats:
        """(rows, outputs)"""
        return np.asarray(X @ self.slopes + self.intercepts)


class ReadsMatrix:
    """A part that takes numeric inputs and gives no intervals."""

    matrix: Matrix
    level = None

    @property
    def inputs(self) -> dict[str, Kind]:
        """Every input is a number."""
        return dict.fromkeys(self.matrix.names, "number")

    @property
    def named(self) -> bool:
        """Whether the training rows had column names."""
        return self.matrix.named


@dataclass(frozen=True, eq=False)
class Learner(ReadsMatrix):
    """With `classes` the answers are probabilities; otherwise numbers, times `scale` plus `offset`."""

    matrix: Matrix
    scores: Scores
    link: Link = "identity"
    classes: Outcomes | None = None
    offset: Floats | float = 0.0
    scale: Floats | float = 1.0

    def predict_forecast(self, X: Inputs, level: float = 0.95) -> Points | Probabilities:
        """Numbers, (n,) or (n, targets), or the probabilities of the classes."""
        values = self.matrix.transform(X)
        blocks = [values] if isinstance(self.scores, Linear) else dense_blocks(values)
        answers = self.answers(np.concatenate([self.scores.predict(block) for block in blocks]))
        if self.classes is not None:
            return Probabilities(answers, self.classes)
        return Points(answers[:, 0] if answers.shape[1] == 1 else answers)

    def answers(self, scores: Floats) -> Floats:
        """(rows, targets or classes) What the scores mean."""
        answers = _inverse_link(self.link, scores)
        return answers * self.scale + self.offset if self.classes is None else answers


def is_sparse(X: Inputs) -> bool:
    """Whether X is one of SciPy's sparse matrices, which takes no import of SciPy to tell."""
    return hasattr(X, "tocsr")


def dense_blocks(X: Inputs) -> Iterable[Floats]:
    """The rows of a sparse matrix as dense blocks, one at a time; an array as one block."""
    if not is_sparse(X):
        return [X]
    step = max(1, _CELLS_AT_ONCE // X.shape[1])
    return (X[first : first + step].toarray() for first in range(0, max(X.shape[0], 1), step))


def _inverse_link(link: Link, scores: Floats) -> Floats:
    if link == "identity":
        return scores
    if link == "log":
        return np.exp(scores)
    if scores.shape[1] == 1:  # two classes share one score, the log odds of the second
        scores = np.column_stack([np.zeros(len(scores)), scores])
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)
