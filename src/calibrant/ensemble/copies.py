"""How a bag fits and runs copies of its one learner. Plain trees get a quicker way than other learners."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.utils import check_array, get_tags
from sklearn.utils.validation import has_fit_parameter

from calibrant.core.arrays import Floats, Mask, Outcomes, Positions
from calibrant.core.folds import fit_arguments
from calibrant.core.parallel import parallel_map
from calibrant.core.rows import Inputs, take
from calibrant.ensemble.members import support
from calibrant.ensemble.sampling import Draw
from calibrant.ensemble.training import Training, some_columns
from calibrant.forecasts import Points, Probabilities
from calibrant.learners.converting import SINGLE_TREES

Fitter = Callable[[Draw, list[int]], BaseEstimator]
"""Fits one member on its draw, with these seeds."""

_CHUNKS = 8  # members are summed in fixed chunks, so that results do not depend on the number of cores
_ROWS_WORTH_THREADS = 500


def is_plain_tree(template: BaseEstimator, X: Inputs) -> bool:
    """Whether copies can be made flat, and skip the checks of X in which a tree encodes categories."""
    splits_on_numbers = getattr(template, "categorical_features", None) is None
    return type(template) in SINGLE_TREES and splits_on_numbers and not sparse.issparse(X)


def seeded_settings(model: BaseEstimator) -> list[str]:
    """The names of a model's `random_state` parameters, nested ones included."""
    return sorted(name for name in model.get_params() if name.split("__")[-1] == "random_state")


def any_fitter(template: BaseEstimator, rows: Training) -> Fitter:
    """For any estimator. Members get the original frame, and the labels that class weights name."""
    seeded, weighs = seeded_settings(template), has_fit_parameter(template, "sample_weight")
    arguments = fit_arguments(template, **rows.per_row | {"sample_weight": None})

    def fit(draw: Draw, seeds: list[int]) -> BaseEstimator:
        X = _own_columns(rows.X, draw.features)
        if rows.classes is not None and np.all(rows.y[draw.rows] == rows.y[draw.rows[0]]):
            return DummyClassifier().fit(draw.rows, rows.y[draw.rows])  # many learners refuse one class
        model = clone(template).set_params(**dict(zip(seeded, seeds, strict=True)))
        chosen = np.arange(len(rows)) if weighs else draw.rows
        own = {name: take(values, chosen) for name, values in arguments.items()}
        if weighs:
            own["sample_weight"] = np.bincount(draw.rows, minlength=len(rows))
        return model.fit(take(X, chosen), rows.y[chosen], **own)

    return fit


def tree_fitter(template: BaseEstimator, rows: Training) -> Fitter:
    """For a plain tree. Inputs and settings are checked once, not once per member."""
    finite = "allow-nan" if get_tags(template).input_tags.allow_nan else True
    X = check_array(rows.X, dtype=np.float32, order="F", ensure_all_finite=finite)
    learns_from_checks = template.criterion == "poisson" or bool(np.isnan(X).any())
    y = rows.y if isinstance(template.class_weight, dict) else rows.truth  # text labels are slow to sort
    settings_passed = False

    def fit(draw: Draw, seeds: list[int]) -> BaseEstimator:
        nonlocal settings_passed
        model = copy(template)
        (model.random_state,) = seeds
        counts = np.bincount(draw.rows, minlength=len(rows)).astype(float)
        with config_context(skip_parameter_validation=settings_passed):
            model.fit(_own_columns(X, draw.features), y, counts, check_input=learns_from_checks)
        settings_passed = True
        if rows.classes is not None:
            model.classes_ = rows.classes
        return model

    return fit


@dataclass(frozen=True, eq=False)
class Copies:
    """Fitted members of any kind, each with its own `features`. They answer as a `TreeBag` does."""

    models: list[BaseEstimator]
    features: list[Positions]
    classes: Outcomes | None
    n_outputs: int
    n_jobs: int | None
    as_array: bool = False
    """Whether the members were fitted on a frame's values rather than on the frame."""

    def predict_forecast(self, X: Inputs, level: float = 0.95) -> Points | Probabilities:
        """The mean of the members' numbers or probabilities."""
        mean = self.total(X) / len(self.models)
        if self.classes is not None:
            return Probabilities(mean, self.classes)
        return Points(mean if self.n_outputs > 1 else mean[:, 0])

    def each(self, X: Inputs, method: str = "predict") -> Floats:
        """(rows, members, outputs)"""
        members = range(len(self.models))
        return np.stack(
            parallel_map(lambda own: self._output(own, X, method), members, self._jobs(X)), axis=1
        )

    def total(self, X: Inputs, chosen: Mask | None = None) -> Floats:
        """(rows, outputs) The sum over all members, or for each row those `chosen` (members, rows)."""

        def add_up(members: Positions) -> Floats:
            total = np.zeros((X.shape[0], self.n_outputs))
            for member in members:
                if chosen is None:
                    total += self._output(member, X)
                elif len(rows := np.flatnonzero(chosen[member])):
                    total[rows] += self._output(member, take(X, rows))
            return total

        chunks = np.array_split(np.arange(len(self.models)), min(_CHUNKS, len(self.models)))
        return reduce(np.add, parallel_map(add_up, chunks, self._jobs(X)))

    def _output(self, member: int, X: Inputs, method: str = "predict_proba") -> Floats:
        model, X = self.models[member], _own_columns(X, self.features[member])
        X = np.asarray(X) if self.as_array else X
        if self.classes is None:
            return np.asarray(model.predict(X), dtype=float).reshape(-1, self.n_outputs)
        return support(model, X, self.classes, method)

    def _jobs(self, X: Inputs) -> int | None:
        return self.n_jobs if X.shape[0] >= _ROWS_WORTH_THREADS else 1


def _own_columns(X: Inputs, features: Positions) -> Inputs:
    whole = len(X.shape) < 2 or np.array_equal(features, np.arange(X.shape[1]))
    return X if whole else some_columns(X, features)
