"""Keeping the rows that a fitted model has learned from out of its verdict."""

from dataclasses import replace

from sklearn.frozen import FrozenEstimator

from calibrant.core.arrays import Mask
from calibrant.core.errors import InputError
from calibrant.core.fingerprints import fingerprints, given_before
from calibrant.core.folds import unfitted_copy
from calibrant.core.sample import Sample
from calibrant.core.wording import row_count
from calibrant.forecasts.adapters import Model, adapter_of
from calibrant.forecasts.labels import distinct_labels
from calibrant.learners import part_of, probabilities
from calibrant.models.claims import predictions_of
from calibrant.models.heldout import Splitting
from calibrant.models.outside import for_table
from calibrant.models.table_sample import TableSample
from calibrant.repair.classes.copies import copies_if_seen
from calibrant.repair.classes.predictor import ClassPredictor
from calibrant.repair.own_rows import can_be_copied, errors_of_copies, is_fitted
from calibrant.repair.predictor import Repair

_ENOUGH_NEW = 100  # rows; on fewer, cross-validation on the whole table says more

_SEEN = (
    "The model was trained on these rows or some of them, to judge by its errors, so it would look better "
    "here than it is. Copies of it were tested instead, on rows that they had not seen. "
)
_KEPT = "The model itself is kept, and repaired by their errors."
_REPLACED = "The repair holds such a copy, fitted on all rows. To keep the model itself, give new rows."
_MADE_AGAIN = (
    "The saved model has learned from these rows, so it would look better here than it is. It was made again "
    "in the same way, and tested on rows that those fits had not seen. To test the saved one, give new rows."
)
_UNKNOWN = (
    "This kind of model cannot be fitted again, so there is no telling whether it was trained on these rows. "
    "The result holds only if it was not."
)


def without_known_rows(rows: TableSample, model: Model) -> TableSample:
    """Leave out the rows that a saved repair has on record, if enough others remain."""
    known = _on_record(model, rows.sample)
    if known is None or not known.any() or (~known).sum() < min(_ENOUGH_NEW, len(known) / 2):
        return rows
    note = f"Left out because the saved model has learned from them: {row_count(int(known.sum()))}."
    return replace(rows, sample=rows.sample[~known], notes=[note, *rows.notes])


def stand_in_if_seen(model: Model, sample: Sample, seed: int) -> tuple[Model | None, list[str]]:
    """An unfitted model to test in the place of one that has seen the rows, or None; and what to tell."""
    known = _on_record(model, sample)
    if known is None and not can_be_copied(model):
        if (twin := _twin(model, sample)) is None:
            return None, [_UNKNOWN]
        return (twin, [_SEEN + _REPLACED]) if _has_seen(model, sample, seed, twin) else (None, [])
    if known is None:
        return (unfitted_copy(model), [_SEEN + _KEPT]) if _has_seen(model, sample, seed) else (None, [])
    if not can_be_copied(model):
        if known.any():
            raise InputError("The saved model has learned from these rows. Audit it on new ones.")
        return None, []
    # A repair's record does not cover a model that was given to it already fitted.
    settings = model.get_params(deep=False)
    inner = settings.get("estimator")
    was_given = can_be_copied(inner) and is_fitted(inner)
    if was_given and _has_seen(inner, sample, seed):
        settings |= {"estimator": unfitted_copy(inner), "prefit": None}
    elif not known.any():
        return None, []
    elif was_given:
        settings["estimator"] = FrozenEstimator(inner)
    return type(model)(**settings), [_MADE_AGAIN]


def _twin(model: Model, sample: Sample) -> Model | None:
    twin = adapter_of(model).twin()
    try:
        return None if twin is None else for_table(twin, sample)
    except InputError:  # such as a booster with an objective of the user's own
        return None


def _on_record(model: Model, sample: Sample) -> Mask | None:
    """Which rows a repair has learned from; None for a model that keeps no record."""
    part = part_of(model, convert=False)
    if not isinstance(part, Repair | ClassPredictor) or len(part.monitor.seen) == 0:
        return None
    inputs = sample.X.set_axis(list(part.inputs), axis="columns")
    return given_before(fingerprints(inputs, sample.y), part.monitor.seen)


def _has_seen(model: Model, sample: Sample, seed: int, pattern: Model = None) -> bool:
    """By its record, or else by its errors. A user who freezes a model vouches that the rows are new."""
    if isinstance(model, FrozenEstimator):
        return False
    if (known := _on_record(model, sample)) is not None:
        return bool(known.any())
    pattern = model if pattern is None else pattern
    if adapter_of(model).classifies:
        stated = probabilities(model, sample.X).with_outcomes(distinct_labels(sample.y))
        return copies_if_seen(pattern, sample, stated, seed, -1) is not None
    predictions = predictions_of(model, sample.X).T
    return errors_of_copies(pattern, sample, predictions, None, Splitting(seed=seed)) is not None
