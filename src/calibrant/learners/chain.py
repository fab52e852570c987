"""`Chain`: steps that turn the inputs into numbers, and the part that predicts from those."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from calibrant.core.arrays import Floats, Outcomes, Positions
from calibrant.core.rows import Inputs
from calibrant.forecasts import Forecast
from calibrant.learners.learner import Scores
from calibrant.learners.predictor import Predictor, point
from calibrant.tables import Encoding
from calibrant.tables.words import Kind


class Step(Protocol):
    """Makes numbers from numbers."""

    def transform(self, X: Floats) -> Floats:
        """(rows, columns)"""


@dataclass(frozen=True, eq=False)
class Scaling:
    """(X − offset) / scale."""

    offset: Floats
    scale: Floats

    def transform(self, X: Floats) -> Floats:
        """(rows, columns)"""
        return (X - self.offset) / self.scale


@dataclass(frozen=True, eq=False)
class Products:
    """Polynomial terms: each row of `powers` (terms, columns) makes one."""

    powers: Positions

    def transform(self, X: Floats) -> Floats:
        """(rows, terms)"""
        terms = np.ones((len(X), len(self.powers)), order="F")
        for term, column in zip(*np.nonzero(self.powers), strict=True):
            terms[:, term] *= X[:, column] ** int(self.powers[term, column])
        return terms


@dataclass(frozen=True, eq=False)
class Transformed:
    """The scores of `last` for numbers that went through `steps`."""

    steps: list[Step]
    last: Scores

    def predict(self, X: Floats) -> Floats:
        """(rows, outputs)"""
        for step in self.steps:
            X = step.transform(X)
        return self.last.predict(X)


@dataclass(frozen=True, eq=False)
class Chain:
    """The rows go through `encoding`, then through `steps`, to `last`."""

    encoding: Encoding
    steps: list[Step]
    last: Predictor

    @property
    def inputs(self) -> Mapping[str, Kind]:
        """The kind of each input column, in order."""
        return self.encoding.inputs

    @property
    def named(self) -> bool:
        """Whether the training rows had column names."""
        return self.encoding.named

    @property
    def level(self) -> float | None:
        """That of the last part."""
        return self.last.level

    def transform(self, X: Inputs) -> Floats:
        """The rows as they reach the last part."""
        values = self.encoding.transform(X)
        for step in self.steps:
            values = step.transform(values)
        return values

    def predict(self, X: Inputs) -> Outcomes:
        """The last part's prediction."""
        return point(self.last, self.transform(X))

    def predict_forecast(self, X: Inputs, level: float = 0.95) -> Forecast:
        """The last part's forecast."""
        return self.last.predict_forecast(self.transform(X), level)

    def unusual(self, X: Inputs) -> NDArray[np.object_]:
        """For each row, its first category or gap that training never had; empty if there is none."""
        return self.encoding.unusual(X)
