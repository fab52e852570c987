"""Many values of one parameter from one fit, wherever that gives the answers of refitting."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from sklearn import ensemble, neighbors, tree
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from calibrant.core.arrays import Floats, Positions
from calibrant.core.folds import fit_arguments, fit_rows
from calibrant.core.rows import Inputs, take
from calibrant.core.sample import Sample
from calibrant.evaluation.reuse.base import Candidate, Sweep, are_counts, from_models, from_values
from calibrant.evaluation.reuse.linear import polynomial_degrees, ridge_penalties
from calibrant.evaluation.reuse.neighbours import neighbour_counts
from calibrant.evaluation.reuse.trees import boosting_rounds, forest_sizes, leaf_counts, member_counts
from calibrant.forecasts.labels import Labels
from calibrant.models.textbook import Textbook

__all__ = ["Candidate", "Sweep", "are_counts", "fit_sweep", "from_models", "shortcut_for"]

Shortcut = Callable[[Inputs, Labels], Sweep | None]
"""Takes training inputs and targets. Gives None if these data rule the shortcut out."""

# How the largest model is cut down. Exact types only: a subclass may fit or predict in another way.
_CUTS = {
    (getattr(module, family + kind), name): cut
    for module, family, name, cut in [
        (ensemble, "RandomForest", "n_estimators", forest_sizes),
        (ensemble, "ExtraTrees", "n_estimators", forest_sizes),
        (ensemble, "GradientBoosting", "n_estimators", boosting_rounds),
        (ensemble, "HistGradientBoosting", "max_iter", boosting_rounds),
        (ensemble, "Bagging", "n_estimators", member_counts),
        (ensemble, "AdaBoost", "n_estimators", member_counts),
        (tree, "DecisionTree", "max_leaf_nodes", leaf_counts),
    ]
    for kind in ("Regressor", "Classifier")
}
_NEIGHBOURS = (neighbors.KNeighborsRegressor, neighbors.KNeighborsClassifier)


def shortcut_for(candidate: Candidate, exact: bool = True) -> Shortcut | None:
    """The way to get every value from one fit, if there is one."""
    model, name, values = candidate.estimator, candidate.param_name or "", candidate.param_range
    owner, _, inner = name.partition("__")
    if type(model) is Pipeline and inner:
        return _through_pipeline(candidate, owner, inner, exact)
    if type(model) is TransformedTargetRegressor and type(model.transformer) is StandardScaler:
        if owner != "regressor" or not inner:
            return None
        scaled = shortcut_for(replace(candidate, estimator=model.regressor, param_name=inner), exact)
        return scaled and partial(_on_scaled_target, model.transformer, scaled)
    if type(model) is Ridge and name == "alpha":
        valid = all(isinstance(value, Real) and 0 <= float(value) < np.inf for value in values)
        return partial(ridge_penalties, candidate) if valid else None
    if not are_counts(values):
        return None
    counts = [int(value) for value in values]
    if type(model) in _NEIGHBOURS and name == "n_neighbors":
        return partial(neighbour_counts, replace(candidate, param_range=counts), exact=exact)
    if (cut := _CUTS.get((type(model), name))) is None:
        return None
    if cut is leaf_counts and (min(counts) < 2 or model.ccp_alpha or model.monotonic_cst is not None):
        return None
    return lambda X, y: cut(candidate.at(max(counts)).fit(X, y), counts)


def fit_sweep(
    candidate: Candidate, X: Inputs, y: Labels, rows: Positions, **per_row: ArrayLike | None
) -> Sweep:
    """Fit on some rows for every value: once if the model allows it, else once per value.

    Equally distant neighbours may be taken in another order than a refit would take them.
    """
    model, values, weight = candidate.estimator, candidate.param_range, per_row.get("sample_weight")
    if isinstance(model, Textbook) and candidate.param_name == "setting":
        fits = model.fit_values(Sample.of(X, y, sample_weight=weight)[rows], values)
        return from_values(fits.answers, fits.task.classes)
    is_plain = y.ndim == 1 and not fit_arguments(model, sample_weight=weight)
    shortcut = shortcut_for(candidate, exact=False) if is_plain else None
    if shortcut and (sweep := shortcut(take(X, rows), y[rows])):
        return sweep
    return from_models([fit_rows(candidate.at(value), X, y, rows, **per_row) for value in values])


def _through_pipeline(candidate: Candidate, step: str, inner: str, exact: bool) -> Shortcut | None:
    """Fit the steps before the swept one once, and take the shortcut on what they put out."""
    pipeline, shortcut = candidate.estimator, None
    position = list(pipeline.named_steps).index(step)
    if position == len(pipeline) - 1:
        shortcut = shortcut_for(replace(candidate, estimator=pipeline[-1], param_name=inner), exact)
    elif (
        type(pipeline[step]) is PolynomialFeatures and inner == "degree" and are_counts(candidate.param_range)
    ):
        shortcut = partial(polynomial_degrees, replace(candidate, estimator=pipeline[position:]))
    if shortcut is None or position == 0:
        return shortcut
    return partial(_after_steps, Pipeline(pipeline.steps[:position]), shortcut)


def _on_scaled_target(scaler: StandardScaler, shortcut: Shortcut, X: Inputs, y: Floats) -> Sweep | None:
    scaler = clone(scaler).set_output(transform="default")
    if (sweep := shortcut(X, scaler.fit_transform(np.array(y)[:, None])[:, 0])) is None:
        return None

    def answer(rows: Inputs, method: str) -> Floats:
        scaled = sweep.answer(rows, method)
        return scaler.inverse_transform(scaled.reshape(-1, 1)).reshape(scaled.shape)

    return Sweep(answer)


def _after_steps(head: Pipeline, shortcut: Shortcut, X: Inputs, y: Labels) -> Sweep | None:
    head = clone(head)
    if (sweep := shortcut(head.fit_transform(X, y), y)) is None:
        return None

    def answer(rows: Inputs, method: str) -> Labels | Floats:
        # Step by step, because a pipeline that ends in a stateless step takes itself for unfitted.
        for _, step in head.steps:
            rows = rows if step in (None, "passthrough") else step.transform(rows)
        return sweep.answer(rows, method)

    return Sweep(answer, sweep.classes)
