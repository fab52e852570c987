"""Claims about a class: probabilities, or a set of classes."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.core.errors import InputError
from calibrant.core.sample import Sample
from calibrant.core.wording import quoted_listing
from calibrant.forecasts.base import Forecast
from calibrant.forecasts.checks import TOLERANCE, Checks
from calibrant.forecasts.labels import Labels, class_positions, distinct_labels, with_rest

# One "impossible" outcome must not make a mean log loss infinite. This is scikit-learn's floor.
LEAST_PROBABILITY = float(np.finfo(float).eps)


@dataclass(frozen=True, eq=False)
class Probabilities(Forecast):
    """The chance of each of `classes`, (n, classes). A row with no forecast holds NaN."""

    per_row: ClassVar = ("proba",)

    proba: Floats
    classes: Labels
    rest: bool = False
    """Whether the first class stands for every label but the second."""

    @property
    def prediction(self) -> Labels:
        """The likeliest class."""
        return self.classes[self.proba.argmax(axis=1)]

    @property
    def stated(self) -> Mask:
        """Which rows have a forecast."""
        return ~np.isnan(self.proba[:, 0])

    def truth(self, labels: Labels) -> Positions:
        """The column of each label; −1 for one that has none."""
        return _truth(self.classes, labels, self.rest)

    def arranged(self, classes: Labels) -> "Probabilities":
        """With these columns, which include the present ones. Any other holds zeros."""
        if len(classes) == len(self.classes) and (classes == self.classes).all():
            return self
        proba = np.outer(0 * self.proba[:, 0], np.ones(len(classes)))
        proba[:, class_positions(classes, self.classes)] = self.proba
        return Probabilities(proba, classes)

    def with_outcomes(self, y: Labels) -> "Probabilities":
        """With a column of zeros for each outcome that has none."""
        labels = distinct_labels(y)
        strangers = labels[self.truth(labels) < 0]
        if len(strangers) == len(labels):
            raise InputError(
                f"The outcomes are {quoted_listing(labels)}, but the probabilities are for "
                f"{quoted_listing(self.classes)}. Spell them alike."
            )
        if not len(strangers):
            return self
        kind = None if strangers.dtype == self.classes.dtype else object
        return self.arranged(np.concatenate([self.classes, strangers], dtype=kind))

    def against_rest(self, column: int) -> "Probabilities":
        """One class, and all the others as one."""
        label, chance = self.classes[column], self.proba[:, column]
        return Probabilities(np.array([1 - chance, chance]).T, with_rest(label), rest=True)

    def check(self, sample: Sample, column: int = -1) -> Checks:
        """Whether the class in `column` happened, and each row's log loss."""
        truth = self.truth(sample.y)
        happened = truth == column % len(self.classes)
        loss = log_losses(self.proba, truth)
        return Checks(happened, self.proba[:, column], loss, sample.dependence)


@dataclass(frozen=True, eq=False)
class Sets(Forecast):
    """Which of `classes` are in each row's set, (n, classes). It should hold the outcome at `level`."""

    per_row: ClassVar = ("members",)

    members: Mask
    classes: Labels
    level: float
    rest: bool = False
    """Whether the first class stands for every label but the second."""

    def check(self, sample: Sample, tolerance: float = TOLERANCE) -> Checks:
        """Each row's miss, and as its score the size of its set."""
        truth = _truth(self.classes, sample.y, self.rest)
        miss = (truth < 0) | ~self.members[np.arange(len(truth)), truth]
        rate = np.broadcast_to(1 - self.level, len(sample))
        return Checks(miss, rate, self.members.sum(axis=1).astype(float), sample.dependence, tolerance)


def chance_of_outcome(proba: Floats, truth: Positions) -> Floats:
    """The probability that each row gave to what happened."""
    return np.where(truth < 0, 0.0, proba[np.arange(len(truth)), truth])


def log_losses(proba: Floats, truth: Positions) -> Floats:
    """Each row's log loss."""
    return -np.log(np.maximum(chance_of_outcome(proba, truth), LEAST_PROBABILITY))


def _truth(classes: Labels, labels: Labels, rest: bool) -> Positions:
    return class_positions(classes[1:], labels) + 1 if rest else class_positions(classes, labels)
