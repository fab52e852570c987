"""The default model of release 0.1.0: a weighted mean of processes and trees, on a warped target."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from calibrant.core.arrays import Floats
from calibrant.core.rows import Inputs
from calibrant.forecasts import Intervals
from calibrant.learners import Predictor, point
from calibrant.models.claims import Claim
from calibrant.repair.limits import Limits, within_limits
from calibrant.tables import Encoding

_LARGEST_LOG = 40.0


@dataclass(frozen=True, eq=False)
class StackedIntervals(Intervals):
    """Intervals with the predictions of the stack's members, (n, members)."""

    per_row: ClassVar[Any] = (*Intervals.per_row, "members")

    members: Floats | None = None


@dataclass(frozen=True, eq=False)
class Member:
    """A model of ((y + shift) / scale) ** power, or of its logarithm for the power 0."""

    model: Predictor
    power: float
    shift: float
    scale: float

    def in_own_units(self, warped: Floats) -> Floats:
        """Values of the warped target as values of the target."""
        if self.power == 0:
            warped = np.exp(np.minimum(warped, _LARGEST_LOG))
        elif self.power != 1:
            warped = np.maximum(warped, 0) ** (1 / self.power)
        return warped * self.scale - self.shift


@dataclass(frozen=True, eq=False)
class Stack:
    """The members for one target. The one at the position `guide` lends the mean the form of its bounds."""

    members: list[Member]
    weights: Floats
    guide: int
    level: float
    limits: Limits

    def claim(self, inputs: Floats, width: int) -> StackedIntervals:
        """The claim for encoded rows. The last member's prediction is repeated to fill `width` columns."""
        each = np.column_stack([member.in_own_units(point(member.model, inputs)) for member in self.members])
        guide = self.members[self.guide]
        stated = guide.model.predict_forecast(inputs, self.level)
        assert isinstance(stated, Intervals)
        mean = (each @ self.weights)[:, None]
        bounds = mean + guide.in_own_units(stated.bounds) - each[:, [self.guide]]
        return StackedIntervals(
            bounds[:, 0],
            bounds[:, 1],
            self.level,
            within_limits(mean, bounds, self.limits)[:, 0],
            members=np.pad(each, [(0, 0), (0, width - len(self.members))], mode="edge"),
        )

    def predict(self, inputs: Floats) -> Floats:
        """The prediction alone. Bounds cost most, and matter only for a row that passes a limit."""
        mean = np.zeros(len(inputs))
        for member, weight in zip(self.members, self.weights, strict=True):
            mean += weight * member.in_own_units(point(member.model, inputs)) if weight else 0
        if (passed := (mean < self.limits[0]) | (mean > self.limits[1])).any():
            mean[passed] = self.claim(inputs[passed], len(self.members)).prediction
        return mean


@dataclass(frozen=True, eq=False)
class Stacks:
    """A stack for each target, as the source of a repair."""

    encoding: Encoding
    stacks: list[Stack]

    def predict(self, X: Inputs) -> Floats:
        """(rows, targets)"""
        inputs = self.encoding.transform(X)
        return np.column_stack([stack.predict(inputs) for stack in self.stacks])

    def claims(self, X: Inputs) -> list[Claim]:
        """The claim about each target."""
        inputs = self.encoding.transform(X)
        width = max(len(stack.members) for stack in self.stacks)
        return [stack.claim(inputs, width) for stack in self.stacks]
