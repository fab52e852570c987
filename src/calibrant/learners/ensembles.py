"""The fitted state of Calibrant's ensembles, as parts that combine other parts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from calibrant.conformal import Band, Calibration, jackknife_plus_bounds, warn_if_too_few
from calibrant.conformal.probability_map import ProbabilityMap
from calibrant.core.arrays import Floats, Mask, Outcomes
from calibrant.core.rows import Inputs, count_rows, take
from calibrant.forecasts import Forecast, Intervals, Points, Probabilities
from calibrant.learners.learner import Learner, Matrix, ReadsMatrix, dense_blocks, is_sparse
from calibrant.learners.predictor import Predictor, point, probabilities
from calibrant.stats.ties import settle_ties
from calibrant.tables.words import Kind
from calibrant.trees import Trees

_CELLS_AT_ONCE = 1_000_000


@dataclass(frozen=True, eq=False)
class _Around:
    part: Predictor

    @property
    def inputs(self) -> Mapping[str, Kind | None]:
        return self.part.inputs

    @property
    def named(self) -> bool:
        return self.part.named


@dataclass(frozen=True, eq=False)
class Conformal(_Around):
    """A prediction plus and minus the conformal quantile of its errors on rows that it did not see."""

    calibration: Calibration

    level = 0.95

    def predict(self, X: Inputs) -> Floats:
        """The prediction alone."""
        return point(self.part, X)

    def predict_forecast(self, X: Inputs, level: float = 0.95) -> Intervals:
        """Intervals of one width."""
        mean = self.predict(X)
        return Intervals.between(bounds_around(mean, self.calibration, level), level, mean)


def bounds_around(prediction: Floats, calibration: Calibration, level: float) -> Floats:
    """The prediction plus and minus the conformal quantile of the errors' sizes, as (n, 2)."""
    warn_if_too_few(len(calibration), level)
    return Band.around(prediction).bounds(calibration.thresholds(level))


@dataclass(frozen=True, eq=False)
class Calibrated(_Around):
    """A classifier's probabilities through a `curve`, if there is one, and with no ties."""

    curve: ProbabilityMap | None

    level = None

    def predict_forecast(self, X: Inputs, level: float = 0.95) -> Probabilities:
        """The calibrated probabilities."""
        stated = probabilities(self.part, X)
        proba = stated.proba if self.curve is None else self.curve(stated.proba)
        if isinstance(self.part, TreeBag):  # the lot sees the inputs as the trees do
            X = self.part.matrix.transform(X).astype(np.float32)
        return Probabilities(settle_ties(proba, X), stated.classes)


@dataclass(frozen=True, eq=False)
class TreeBag(Learner):
    """The mean of trees that can also predict one by one."""

    scores: Trees

    def each(self, X: Inputs) -> Floats:
        """(rows, members, outputs)"""
        blocks = dense_blocks(self.matrix.transform(X))
        return np.concatenate([self.scores.predict_each(block) for block in blocks])

    def total(self, X: Inputs, chosen: Mask) -> Floats:
        """(rows, outputs) The sum for each row of the members `chosen` (members, rows) for it."""
        values = self.matrix.transform(X)
        batches = _batches(len(values), len(self.scores) * len(self.scores.base))
        sums = [np.einsum("nmo,mn->no", self.each(values[at]), chosen[:, at]) for at in batches]
        return np.concatenate(sums)


@dataclass(frozen=True, eq=False)
class Bagged(_Around):
    """The mean of members that have `seen` (members, rows) some rows, with a calibration per target."""

    part: TreeBag
    seen: Mask
    calibrations: list[Calibration]

    level = 0.95

    def predict(self, X: Inputs) -> Floats:
        """The prediction alone."""
        return point(self.part, X)

    def predict_forecast(self, X: Inputs, level: float = 0.95) -> Intervals:
        """Jackknife+-after-bootstrap intervals."""
        values = self.part.matrix.transform(X)
        bounds = bag_bounds(self.part.each, values, self.seen, self.calibrations, level)
        return Intervals.between(bounds, level, self.predict(X))


def bag_bounds(
    each: Callable[[Inputs], Floats], X: Inputs, seen: Mask, calibrations: list[Calibration], level: float
) -> Floats:
    """Jackknife+-after-bootstrap bounds (Kim, Xu and Barber, 2020), (n, 2) or (n, targets, 2)."""
    unseen = ~seen[:, ~seen.all(axis=0)]
    averaging = unseen / unseen.sum(axis=0)  # column i averages the members that did not see row i

    def of_target(outputs: Floats, calibration: Calibration) -> Floats:
        residuals, raised = calibration.scores[:, 1], calibration.raised(level)
        return jackknife_plus_bounds(
            lambda block: outputs[block] @ averaging, residuals, len(outputs), raised
        )

    bounds = np.empty((count_rows(X), len(calibrations), 2))
    for batch in _batches(len(bounds), len(seen) * len(calibrations)):
        outputs = each(take(X, batch))
        for target, calibration in enumerate(calibrations):
            bounds[batch, target] = of_target(outputs[:, :, target], calibration)
    return bounds if len(calibrations) > 1 else bounds[:, 0]


def _batches(n: int, cells_per_row: int) -> list[slice]:
    step = max(_CELLS_AT_ONCE // cells_per_row, 1)
    return [slice(first, first + step) for first in range(0, n, step)]


@dataclass(frozen=True, eq=False)
class Stacked(_Around):
    """`part` and the `others` predict, and `final` predicts from their predictions."""

    others: list[Predictor]
    final: Predictor
    passthrough: bool
    classes: Outcomes | None = None

    level = None

    def predict_forecast(self, X: Inputs, level: float = 0.95) -> Forecast:
        """The final model's numbers or probabilities."""
        members = [self.part, *self.others]
        if self.classes is None:
            columns = np.column_stack([point(member, X) for member in members])
        else:
            first = int(len(self.classes) == 2)  # with two classes one column says it all
            columns = np.hstack([probabilities(member, X).proba[:, first:] for member in members])
        inputs = beside_inputs(columns, X) if self.passthrough else columns
        if self.classes is None:
            return Points(point(self.final, inputs))
        return probabilities(self.final, inputs)


def beside_inputs(columns: Floats, X: Inputs) -> Inputs:
    """The members' columns, and then those of X."""
    if not is_sparse(X):
        return np.hstack([columns, X])
    from scipy import sparse

    return sparse.hstack([columns, X], format="csr")


@dataclass(frozen=True, eq=False)
class Corrected(ReadsMatrix):
    """A weighted mean of the first columns, plus a share of a forest's estimate of its error."""

    matrix: Matrix
    weights: Floats
    centre: Floats
    axes: Floats
    forest: Predictor | None = None
    strength: float = 0.0

    def split(self, X: Inputs) -> tuple[Floats, Floats]:
        """The mean, and what the forest sees."""
        outputs, others = np.hsplit(self.matrix.transform(X), [len(self.weights)])
        mean = np.einsum("nm,m->n", outputs, self.weights)
        turned = np.nan_to_num(others - self.centre) @ self.axes
        return mean, np.column_stack([others, mean, outputs - mean[:, None], turned])

    def predict_forecast(self, X: Inputs, level: float = 0.95) -> Points:
        """The corrected mean."""
        mean, inputs = self.split(X)
        return Points(mean + self.strength * point(self.forest, inputs))


@dataclass(frozen=True, eq=False)
class Pooled(ReadsMatrix):
    """A weighted mean of the members' probabilities of `classes`, which the columns hold side by side."""

    matrix: Matrix
    weights: Floats
    classes: Outcomes

    def predict_forecast(self, X: Inputs, level: float = 0.95) -> Probabilities:
        """The mean, with no ties."""
        proba = np.einsum("nmc,m->nc", by_member(self.matrix.transform(X), len(self.classes)), self.weights)
        return Probabilities(settle_ties(proba, X), self.classes)


def by_member(columns: Floats, n_classes: int) -> Floats:
    """Probabilities that lie side by side, as (rows, members, classes)."""
    if n_classes == 2:
        return np.stack([1 - columns, columns], axis=-1)
    return columns.reshape(len(columns), -1, n_classes)
