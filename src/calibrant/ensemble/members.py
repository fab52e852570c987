"""Fitting members, and their outputs for new rows and for rows that they did not see."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from inspect import signature

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from calibrant.core.arrays import Floats, Outcomes, Positions
from calibrant.core.errors import InputError
from calibrant.core.folds import Fold, fit_copy, last_step
from calibrant.core.parallel import nested_models, parallel_map, safe_jobs
from calibrant.core.rows import Inputs, take
from calibrant.ensemble.rules import one_hot
from calibrant.ensemble.training import Training

Estimators = Sequence[tuple[str, BaseEstimator | str]] | Mapping[str, BaseEstimator | str] | str
"""Members by name, of which some may be "drop"; or "precomputed"."""
Members = dict[str, BaseEstimator]
Output = Callable[[BaseEstimator, Inputs], Floats]
"""What to get from a fitted member for some inputs."""

# Closed-form leave-one-out keeps hyperparameters that were tuned on every row. That flatters a model
# unless there are this many rows (or groups) for each of them.
_ROWS_PER_HYPERPARAMETER = 15
_MOST_ROWS_BY_FOLD = 3000
_ROWS_WORTH_THREADS = 1000


def named_members(estimators: Estimators, *, prefit: bool = False) -> Members:
    """The members of a list of (name, estimator) pairs or of a mapping, without those set to "drop"."""
    pairs = list(estimators.items()) if isinstance(estimators, Mapping) else estimators
    if not isinstance(pairs, list | tuple) or not all(
        isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str) for pair in pairs
    ):
        raise InputError('estimators must be a list of (name, estimator) pairs, such as [("a", Ridge())].')
    if len(dict(pairs)) < len(pairs):
        raise InputError(f"Each member needs a name of its own; got {[name for name, _ in pairs]}.")
    members = {name: member for name, member in pairs if member != "drop"}
    if not members:
        raise InputError("An ensemble needs at least one member that is not dropped.")
    for name, member in members.items():
        if not hasattr(member, "fit"):
            raise InputError(f"Member {name!r} is not an estimator: it has no fit method.")
        if prefit:
            check_is_fitted(
                member, msg="This %(name)s is not fitted. Fit it first, or do not ask for prefit."
            )
    return {name: FrozenEstimator(member) if prefit else member for name, member in members.items()}


def learner_like(ensemble: BaseEstimator, kind: type, **settings: object) -> BaseEstimator:
    """A learner with these `settings`, and else the ensemble's. Class weights are in the rows already."""
    shared = _parameter_names(ensemble.__class__) & _parameter_names(kind)
    inherited = {name: getattr(ensemble, name) for name in shared if name != "class_weight"}
    return kind(**inherited | settings)


@cache
def _parameter_names(cls: type) -> frozenset[str]:
    return frozenset(signature(cls).parameters)


def announce(verbose: int, stage: str) -> None:
    """Name a finished stage on standard error, when scikit-learn's `verbose` asks for it."""
    if verbose:
        sys.stderr.write(f"{stage}\n")


def fit_members(members: Members, rows: Training, n_jobs: int | None) -> Members:
    """Fit a clone of each member on all rows. Members with threads of their own get the cores in turn."""
    for name, member in members.items():
        last, _ = last_step(member)
        takes_weights = isinstance(last, FrozenEstimator) or has_fit_parameter(last, "sample_weight")
        if rows.weight is not None and not takes_weights:
            raise InputError(f"Member {name!r} takes no sample_weight. Use weights of 0 and 1, or drop it.")

    def fit(name: str) -> BaseEstimator:
        member = members[name]
        return member if isinstance(member, FrozenEstimator) else fit_copy(member, rows)

    pooled = [name for name, member in members.items() if not _has_threads(member)]
    fitted = parallel_map(fit, pooled, safe_jobs(list(members.values()), n_jobs))
    done = dict(zip(pooled, fitted, strict=True))
    return {name: done[name] if name in done else fit(name) for name in members}


def member_outputs(models: Sequence[BaseEstimator], X: Inputs, output: Output, n_jobs: int | None) -> Floats:
    """Each fitted member's output for `X`, stacked on axis 1."""
    alone = X.shape[0] < _ROWS_WORTH_THREADS or any(map(_has_threads, models))
    return np.stack(parallel_map(lambda model: output(model, X), models, 1 if alone else n_jobs), axis=1)


def left_out_outputs(
    members: Members,
    rows: Training,
    folds: Sequence[Fold],
    output: Output,
    n_jobs: int | None,
    shortcuts: bool = False,
) -> tuple[Positions, Floats]:
    """The tested rows in order, and each member's output for them when it has not seen them.

    With `shortcuts`, a regressor fitted on `rows` that knows its own left-out predictions is not refitted.
    """
    tested = np.concatenate([fold.test for fold in folds])
    order = np.argsort(tested, kind="stable")
    tested = tested[order]
    own = {name: _own_left_out(model, rows, folds) for name, model in members.items() if shortcuts}
    outputs = {name: values[tested] for name, values in own.items() if values is not None}
    for name, model in members.items():
        if isinstance(model, FrozenEstimator):  # it has seen none of these rows
            outputs[name] = _finite(name, output(model, take(rows.X, tested)))
    refitted = [name for name in members if name not in outputs]

    def predict_fold(task: tuple[str, Fold]) -> Floats:
        name, fold = task
        return output(fit_copy(members[name], rows, fold.train), take(rows.X, fold.test))

    tasks = [(name, fold) for name in refitted for fold in folds]
    by_fold = iter(parallel_map(predict_fold, tasks, safe_jobs(list(members.values()), n_jobs)))
    for name in refitted:
        outputs[name] = _finite(name, np.concatenate([next(by_fold) for _ in folds])[order])
    stacked = np.stack([outputs[name] for name in members], axis=1)
    known = np.isfinite(stacked).reshape(len(tested), -1).all(axis=1)
    return tested[known], stacked[known]


def numbers(model: BaseEstimator, X: Inputs) -> Floats:
    """A regressor's predictions of one target."""
    predicted = np.asarray(model.predict(X), dtype=float).ravel()
    if len(predicted) != X.shape[0]:
        raise InputError("An already fitted member predicts several targets. Give members of one target.")
    return predicted


def richest_method(model: BaseEstimator) -> str:
    """The method through which a classifier tells most."""
    return next((name for name in ("predict_proba", "decision_function") if hasattr(model, name)), "predict")


def support(model: BaseEstimator, X: Inputs, classes: Outcomes, method: str) -> Floats:
    """A classifier's support for each of the sorted `classes`; its vote if it lacks `method`.

    The method "auto" is the richest that it has.
    """
    method = richest_method(model) if method == "auto" else method
    if method == "predict" or not hasattr(model, method):
        votes = np.ravel(model.predict(X))
        index = np.searchsorted(classes, votes).clip(max=len(classes) - 1)
        if (strange := votes[classes[index] != votes]).size:
            raise InputError(f"A member predicts {strange[0]}, which is none of the classes {classes[:20]}.")
        return one_hot(index, len(classes))
    if method == "predict_proba":
        return aligned(model.predict_proba(X), model, classes)
    known = model.decision_function(X)
    known = np.column_stack([-known, known]) if known.ndim == 1 else known
    return aligned(known, model, classes, unseen=known.min(axis=1, keepdims=True) - 1)


def aligned(known: Floats, model: BaseEstimator, classes: Outcomes, unseen: Floats | float = 0.0) -> Floats:
    """A model's columns in the order of the sorted `classes`, and `unseen` for a class that it never saw."""
    columns = np.full((len(known), len(classes)), unseen, dtype=float)
    columns[:, np.searchsorted(classes, model.classes_)] = known
    return columns


def _finite(name: str, outputs: Floats) -> Floats:
    if not np.isfinite(outputs).all():
        raise InputError(f"Member {name!r} predicts missing or infinite values. Repair it or drop it.")
    return outputs


def _own_left_out(model: BaseEstimator, rows: Training, folds: Sequence[Fold]) -> Floats | None:
    if isinstance(model, FrozenEstimator) or is_classifier(model):
        return None
    closed_form = hasattr(model, "leave_one_out") and rows.time is None
    if closed_form and rows.n_independent >= _ROWS_PER_HYPERPARAMETER * (rows.X.shape[1] + 2):
        return model.leave_one_out(groups=_left_out_together(rows, folds))[0]
    return getattr(model, "oof_prediction_", None)


def _left_out_together(rows: Training, folds: Sequence[Fold]) -> Positions | None:
    """Whole folds, so that a member has no more rows to learn from than those refitted per fold.

    On a large table that advantage is slight, and leaving out large blocks is slow.
    """
    if len(rows) > _MOST_ROWS_BY_FOLD:
        return rows.groups
    fold_of_row = np.empty(len(rows), dtype=np.intp)
    for number, fold in enumerate(folds):
        fold_of_row[fold.test] = number
    return fold_of_row


def _has_threads(model: BaseEstimator) -> bool:
    return any(
        isinstance(part, HistGradientBoostingRegressor | HistGradientBoostingClassifier)
        or hasattr(part, "leave_one_out")
        or getattr(part, "n_jobs", None) not in (None, 1)
        for part in nested_models(model)
    )
