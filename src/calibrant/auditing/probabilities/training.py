"""The audit of a fitted classifier, and what its training rows add to it."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from calibrant.auditing.novelty import find_novelty, seen_notes
from calibrant.auditing.probabilities.audit import audit_classes
from calibrant.auditing.probabilities.result import ProbabilityAudit
from calibrant.auditing.settings import ClassSettings, Settings
from calibrant.core.budget import BUDGET
from calibrant.core.rows import Inputs, one_per_row, take, thin
from calibrant.core.sample import Sample
from calibrant.core.wording import amount, chance, column_name, quoted, row_count
from calibrant.forecasts import Probabilities, forecast_of
from calibrant.forecasts.adapters import Model
from calibrant.forecasts.classes import log_losses
from calibrant.forecasts.labels import Labels, as_labels

_OVERFITS = 0.8  # of the audited rows' log loss; a smaller gap is usual in a sound model
_MANY_OUTSIDE = 0.05  # of the rows; a few lie beyond any training range by chance


def audit_classifier(
    model: Model, sample: Sample, stated: Probabilities, settings: Settings
) -> ProbabilityAudit:
    """Adds the audited rows that were trained on or lie beyond those, a moved base rate, and overfitting."""
    result = audit_classes(replace(sample, y=as_labels(sample.y)), stated, ClassSettings(**vars(settings)))
    claim, causes, X_train = result.claim, list(result.causes), settings.X_train
    notes = [] if X_train is None else _notes_on_inputs(result, X_train)
    if settings.y_train is not None:
        labels = as_labels(settings.y_train, "y_train")
        if claim.event is not None and result.verdict == "biased":
            share = float(np.mean(claim.stated.truth(labels) == claim.event))
            notes.append(f"In training, {quoted(result.event)} happened in {chance(share)} of the rows.")
        for place, cause in enumerate(causes):
            if cause.kind == "too_extreme" and X_train is not None:
                overfitting = _overfitting(result, model, X_train, labels)
                causes[place] = replace(cause, evidence=cause.evidence + overfitting)
    return replace(result, causes=causes, notes=(*result.notes, *notes))


def _notes_on_inputs(result: ProbabilityAudit, X_train: Inputs) -> list[str]:
    claim = result.claim
    if sparse.issparse(X_train) or np.ndim(X_train) != 2:
        return []  # texts, images and sparse rows have no columns to compare
    notes = seen_notes(claim.sample.X, X_train)
    novelty = find_novelty(claim.sample.X, claim.truth, X_train)
    if (outside := novelty.outside).mean() >= _MANY_OUTSIDE:
        commonest = column_name(novelty.columns[0])
        notes.append(
            f"An input, most often {commonest}, lies beyond its training range in "
            f"{row_count(int(outside.sum()))}. Their log loss is {amount(claim.losses[outside].mean())}, "
            f"and that of all rows {amount(result.log_loss)}."
        )
    return notes


def _overfitting(result: ProbabilityAudit, model: Model, X_train: Inputs, labels: Labels) -> str:
    rows = thin(np.arange(len(labels)), BUDGET.inspected)
    own = forecast_of(model, take(one_per_row(X_train, len(labels), "X_train"), rows))
    assert isinstance(own, Probabilities)
    loss = float(log_losses(own.proba, own.truth(labels[rows])).mean())
    if loss >= _OVERFITS * result.log_loss:
        return ""
    return (
        f" The model overfits: its log loss is {amount(loss)} on its training rows, and "
        f"{amount(result.log_loss)} on these."
    )
