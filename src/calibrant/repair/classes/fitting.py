"""Fitting a `ClassPredictor` around no model, an unfitted one, a fitted one or columns of probabilities."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.frozen import FrozenEstimator

from calibrant.conformal.probability_map import likely_gain
from calibrant.conformal.sets import SetCalibration
from calibrant.core.arrays import Positions
from calibrant.core.budget import BUDGET
from calibrant.core.errors import InputError, check_choice
from calibrant.core.folds import fit_copy
from calibrant.core.rows import Inputs, take, thin
from calibrant.core.sample import Sample
from calibrant.core.wording import quoted, row_count
from calibrant.forecasts import Probabilities
from calibrant.forecasts.adapters import Model
from calibrant.forecasts.classes import chance_of_outcome
from calibrant.forecasts.labels import Labels, class_positions, distinct_labels
from calibrant.forecasts.monitor import Monitor
from calibrant.forecasts.probability_columns import ProbabilityColumns
from calibrant.learners import part_of, probabilities
from calibrant.models.heldout import Splitting
from calibrant.models.splits import class_folds
from calibrant.repair.classes.copies import copies_if_seen, from_copies
from calibrant.repair.classes.default import fit_default
from calibrant.repair.classes.predictor import ClassPredictor
from calibrant.repair.classes.repairs import DESCRIPTIONS, Method, choose_repair
from calibrant.repair.own_rows import can_be_copied, is_fitted, warn_of_own_rows
from calibrant.tables import as_frame

METHODS = ("auto", "none", "map", "inputs")
MOST_CLASSES = 1000
_MOST_CLASSES_CORRECTED = 20  # a correction grows trees for each class, and few rows would inform each
_MOST_INPUTS = 1000
_ROWS_FOR_SETS = 500  # with fewer, the coverage of 95% sets is off by more than a point


@dataclass(frozen=True, eq=False)
class ClassFit:
    """The fitted part, and for the rows of `checked` the probabilities of fits that had not seen them."""

    predictor: ClassPredictor
    checked: Sample
    before: Probabilities
    after: Probabilities
    losses: dict[Method, float]
    """The held-out log loss of each method that was tried."""


def fit_classes(
    estimator: Model,
    sample: Sample,
    labels: Labels | None,
    method: str,
    prefit: bool | None,
    splitting: Splitting,
) -> ClassFit:
    """Get probabilities for rows that the model did not see, choose their repair, and size the sets.

    `labels` are classes that must have a column, if there are more than the sample holds.
    """
    check_choice("method", method, METHODS)
    check_choice("prefit", prefit, (None, True, False))
    if isinstance(estimator, type | str):
        raise InputError(f"estimator must be a classifier, such as LogisticRegression(); got {estimator!r}.")
    if prefit and estimator is not None and not is_fitted(estimator):
        raise InputError("prefit=True needs a fitted estimator. Pass one, or leave prefit out.")
    if missing := int(pd.isna(sample.y).sum()):
        raise InputError(f"The class is missing in {row_count(missing)}. Remove those rows first.")
    is_table = _inputs_of(estimator, sample.X) is not None
    sample = everything = sample.with_copies_grouped() if is_table else sample
    labels = distinct_labels(sample.y) if labels is None else labels
    model, stated, correctable = _unseen(estimator, sample, labels, prefit, splitting)
    if not (has_forecast := stated.stated).all():
        sample, stated = sample[has_forecast], stated[has_forecast]

    used = _rows_to_repair_on(sample, len(stated.classes), splitting.seed)
    given, truth = stated[used], stated.truth(sample.y[used])
    learning = replace(sample[used], X=_inputs_of(estimator, take(sample.X, used)))
    by_inputs = is_table and correctable and len(stated.classes) <= _MOST_CLASSES_CORRECTED
    # A model that was fitted here has learned the recent level itself, and would be moved to it twice.
    methods = _methods(method, sample.time is not None and model is estimator, by_inputs)
    if methods == ["none", "map"] and learning.weight is None and likely_gain(given.proba, truth) < 0:
        methods = ["none"]  # fitting a map for each fold would take nearly all of the time
    choice = choose_repair(learning, truth, given.proba, methods, splitting.seed)

    checked, after = sample[used[choice.rows]], replace(given, proba=choice.proba)
    if choice.repair.correction is None:
        # A map has too few numbers to flatter its rows, and the folds' maps would break its ties.
        calibration = _set_calibration(sample, replace(stated, proba=choice.repair(None, stated.proba)))
    else:
        calibration = _set_calibration(checked, after)
    predictor = ClassPredictor(part_of(model), stated.classes, choice.repair, calibration)
    predictor = replace(
        predictor,
        monitor=_knowing(predictor, everything) if is_table else Monitor(),
        description=f"{DESCRIPTIONS[choice.repair.method]}, checked on {row_count(len(checked))}.",
    )
    return ClassFit(predictor, checked, given[choice.rows], after, choice.losses)


def _unseen(
    estimator: Model, sample: Sample, labels: Labels, prefit: bool | None, splitting: Splitting
) -> tuple[Model, Probabilities, bool]:
    """The fitted model, probabilities that were not learned from their rows, and whether inputs may help."""
    seed = splitting.seed
    if estimator is None:
        truth = class_positions(_checked_classes(labels, len(sample)), sample.y)
        folds = class_folds(sample, truth, seed, cv=splitting.cv)
        default, proba = fit_default(sample, labels, truth, folds, seed)
        return default, Probabilities(proba, labels), False
    if not (is_fitted(estimator) if prefit is None else prefit):
        copies = from_copies(estimator, sample, _checked_classes(labels, len(sample)), splitting)
        return fit_copy(estimator, sample), copies, True
    stated = probabilities(estimator, sample.X).with_outcomes(labels)
    if prefit or not can_be_copied(estimator) or isinstance(estimator, FrozenEstimator):
        return estimator, stated, True
    if (unseen := copies_if_seen(estimator, sample, stated, seed, splitting.n_jobs)) is None:
        return estimator, stated, True
    warn_of_own_rows(stacklevel=5)
    return estimator, unseen, False  # where weaker copies err says little about where the model does


def _knowing(predictor: ClassPredictor, sample: Sample) -> Monitor:
    """A record of the rows by the columns that an update reads."""
    frame = as_frame(sample.X)
    return Monitor.knowing(frame.filter(predictor.inputs) if predictor.named else frame, sample.y)


def _checked_classes(classes: Labels, n: int) -> Labels:
    if len(classes) < 2:
        raise InputError(f"A classifier needs two classes or more; got one class, {quoted(classes[0])}.")
    if len(classes) > min(MOST_CLASSES, max(n / 2, _MOST_CLASSES_CORRECTED)):
        raise InputError(
            f"The target has {len(classes):,} classes in {row_count(n)}. The limit is {MOST_CLASSES:,}, "
            "and one for every two rows. Choose another target, or merge the rare classes."
        )
    return classes


def _inputs_of(estimator: Model, X: Inputs) -> Inputs:
    """The columns that a correction may read; None if there are none, or if `X` is no ordinary table."""
    if isinstance(estimator, ProbabilityColumns):
        X = as_frame(X).drop(columns=estimator.columns)
    if sparse.issparse(X):
        return None
    shape = X.shape if hasattr(X, "shape") else np.shape(np.asarray(X, dtype=object))
    return X if len(shape) == 2 and 0 < shape[1] <= _MOST_INPUTS else None


def _rows_to_repair_on(sample: Sample, n_classes: int, seed: int) -> Positions:
    most = BUDGET.probabilities // n_classes
    if sample.time is None:
        return thin(np.arange(len(sample)), most, seed)
    return np.sort(np.argsort(sample.time, kind="stable")[-most:])


def _methods(method: str, recent: bool, by_inputs: bool) -> list[Method]:
    allowed: list[Method] = ["none", "map"]
    allowed += ["recent"] if recent else []
    allowed += ["inputs"] if by_inputs else []
    if method == "auto":
        return allowed
    return [own for own in allowed if own == method] or ["map"]


def _set_calibration(checked: Sample, held_out: Probabilities) -> SetCalibration:
    """In time, the later half: it is the most like what comes next, and its fits had learned the most."""
    rows = thin(np.arange(len(checked)), BUDGET.searched)
    truth = held_out.truth(checked.y)
    if checked.time is not None:
        latest = max(min(len(checked) // 2, len(rows)), _ROWS_FOR_SETS)
        rows = np.argsort(checked.time, kind="stable")[-latest:]
    chances = chance_of_outcome(held_out.proba, truth)
    return SetCalibration(chances[rows], truth[rows], take(checked.weight, rows))
