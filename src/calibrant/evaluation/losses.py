"""The loss of each row, by which models are chosen. Lower is better."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from calibrant.core.arrays import Floats, Mask
from calibrant.core.errors import InputError, check_choice
from calibrant.core.rows import Inputs
from calibrant.core.sample import Sample
from calibrant.evaluation.reuse import Sweep, from_models
from calibrant.evaluation.targets import class_index
from calibrant.forecasts.labels import Labels
from calibrant.repair.classes.costs import CostMatrix, CostsLike

NUMBER_LOSSES = ("squared", "absolute")
CLASS_LOSSES = ("error", "cost", "brier", "log", "ranking")


@dataclass(frozen=True)
class Loss:
    """A loss by name. `costs` is None for numbers, and otherwise also says what the classes are."""

    name: str
    costs: CostMatrix | None = None
    least_chance: float = 1e-15
    """Keeps the log loss finite."""

    @classmethod
    def of(cls, name: str | None, y: Labels, classes: bool, costs: CostsLike = None) -> "Loss":
        """By default: squared error for numbers; for classes the error rate, or the cost if given."""
        if not classes:
            if costs is not None:
                raise InputError("A cost matrix applies to classes, and this target is taken as numbers.")
            check_choice("loss for numbers", name or "squared", NUMBER_LOSSES)
            return cls(name or "squared")
        name = name or ("error" if costs is None else "cost")
        check_choice("loss for classes", name, CLASS_LOSSES)
        if costs is not None and name != "cost":
            raise InputError(f"The loss {name!r} takes no costs. Leave out one of the two.")
        return cls(name, CostMatrix.of(costs, np.unique(y)))

    def per_row(self, y: Labels, answer: Labels | Floats) -> Floats:
        """The losses of one model's answers."""
        if self.costs is None:
            residual = np.ravel(answer) - y
            return residual**2 if self.name == "squared" else np.abs(residual)
        if self.name == "error":
            return (np.ravel(answer) != y).astype(float)
        actual = class_index(y, self.costs.classes)
        if self.name == "cost":  # tied decisions count equally, so that no label is favoured
            tied = self.costs.cheapest(answer)
            return (self.costs.values[actual] * tied).sum(axis=1) / tied.sum(axis=1)
        if self.name == "ranking":
            present = [column for column in np.unique(actual) if (actual != column).any()]
            each = [_misranking(answer[:, column], actual == column) for column in present]
            return np.mean(each, axis=0) if each else np.full(len(y), 0.5)
        given = answer[np.arange(len(y)), actual]
        if self.name == "brier":
            return (answer**2).sum(axis=1) - 2 * given + 1
        return -np.log(np.maximum(given, self.least_chance))

    def of_sweep(self, sweep: Sweep, X: Inputs, y: Labels) -> Floats:
        """Losses of shape (values, rows)."""
        if self.costs is None or self.name == "error":
            answers = sweep.answer(X, "predict")
        else:
            proba = sweep.answer(X, "predict_proba")
            answers = np.zeros((*proba.shape[:2], len(self.costs.classes)))  # 0 for a class the fold lacked
            answers[..., class_index(np.asarray(sweep.classes), self.costs.classes)] = proba
        return np.stack([self.per_row(y, answer) for answer in answers])

    def of_model(self, model: BaseEstimator, sample: Sample) -> Floats:
        """The losses of one fitted model."""
        return self.of_sweep(from_models([model]), sample.X, sample.y)[0]


def _misranking(chance: Floats, event: Mask) -> Floats:
    """Terms whose mean is 1 − AUC, and whose spread gives its standard error (DeLong and others, 1988)."""
    ranks, terms = pd.Series(chance).rank(), np.empty(len(chance))
    passed = (ranks - ranks.groupby(event).rank()).to_numpy()  # the other class's rows with a lower chance
    wrong = np.where(event, 1 - passed / (~event).sum(), passed / event.sum())
    for rows in (event, ~event):
        terms[rows] = wrong[rows].mean() + (wrong[rows] - wrong[rows].mean()) / rows.mean()
    return terms
