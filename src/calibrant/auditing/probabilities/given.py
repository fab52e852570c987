"""Auditing probabilities from any tool."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd
from numpy.typing import ArrayLike

from calibrant.auditing.breakdown import By
from calibrant.auditing.probabilities.audit import audit_classes
from calibrant.auditing.probabilities.comparisons import rank_forecasters, with_repair
from calibrant.auditing.probabilities.result import ProbabilityAudit
from calibrant.auditing.result import name_of
from calibrant.auditing.settings import ClassSettings
from calibrant.core.rows import Inputs, one_per_row
from calibrant.core.sample import Sample
from calibrant.core.wording import listing
from calibrant.forecasts.labels import as_labels
from calibrant.forecasts.probability_columns import ProbabilityColumns, read_forecasters
from calibrant.repair.classes.costs import CostsLike
from calibrant.tables import as_frame


def audit_probabilities(
    y: ArrayLike,
    proba: Inputs,
    X: Inputs = None,
    *,
    event: object = None,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    by: By = (),
    costs: CostsLike = None,
    repair: bool = False,
    confidence: float = 0.99,
    tolerance: float | None = None,
    random_state: int = 0,
) -> ProbabilityAudit:
    """Audit probabilities from any tool: of the rows given 70%, do 70% turn out so?

    Parameters
    ----------
    y
        The outcomes, as labels. Rows that lack one, or a probability, are left out and counted.
    proba
        Shares or percentages. One column is the chance of 1, True or `event`. A frame has a column for each
        class, named after it, or for each of several forecasters, which are then ranked. The columns of an
        array follow `classes`, or else the sorted labels.
    X
        Inputs, to learn where the probabilities fail. Rows are matched by position.
    event
        The class that the audit is about. With more than two classes, it is set against the rest.
    classes
        The class of each column, such as `model.classes_`.
    sample_weight, groups, time, by, confidence, random_state
        As in `audit_predictions`.
    costs
        The cost of each decision (columns) for each true class (rows). The result then says what the
        miscalibration costs. This needs the repair, so it implies `repair`.
    repair
        Also fit the repair, check it on held-out rows, and keep it as the result's `model`. That reads a
        table of the inputs and the probabilities, which are called `probability_LABEL` if they had no names.
    tolerance
        The share by which the odds may be off: by default 0.2, which allows 0.12% for 0.1% and 54% for 50%.

    Examples
    --------
    >>> import numpy as np
    >>> risk = np.full(100_000, 0.001)
    >>> happened = np.random.default_rng(0).random(100_000) < 4 * risk
    >>> audit_probabilities(happened, risk).verdict
    'biased'
    """
    labels = as_labels(y)
    sample = Sample.of(X, labels, sample_weight=sample_weight, groups=groups, time=time)
    readers = read_forecasters(proba, labels, event=event, classes=classes)
    table = one_per_row(as_frame(proba), len(labels), "proba")
    settings = ClassSettings(confidence, tolerance, random_state, by, event=event, repair=repair, costs=costs)
    result, reader = audit_columns(sample, table, readers, settings)
    result = replace(result, target=name_of(y))
    if not settings.repairs:
        return result
    table = table[reader.columns]
    if reader.columns[0] == "1":  # the columns of arrays are numbered, as are those of the inputs
        reader = replace(reader, columns=[f"probability_{label}" for label in reader.classes[reader.places]])
    audited = beside_inputs(result.claim.sample, table.set_axis(reader.columns, axis=1))
    # Late: an audit alone needs no scikit-learn.
    from calibrant.repair.classes.estimator import CalibratedClassifier

    model = CalibratedClassifier(reader, prefit=True, **settings.of_repair)
    fit = model.fit_sample(audited)  # the one fit is both checked and kept
    return with_repair(result, model, fit.checked, fit.before, fit.after, settings)


def audit_columns(
    sample: Sample, table: pd.DataFrame, readers: Mapping[str, ProbabilityColumns], settings: ClassSettings
) -> tuple[ProbabilityAudit, ProbabilityColumns]:
    """Audit the rows of `table` that `sample` holds. Of rival readers, the best, which is also returned."""
    table = table.iloc[sample.positions] if len(sample) < len(table) else table
    forecasts = {name: reader.predict_forecast(table) for name, reader in readers.items()}
    scores = rank_forecasters(sample, forecasts, settings) if len(readers) > 1 else None
    best = next(iter(readers)) if scores is None else scores["model"][0]
    reader = readers[best]
    if settings.event is None and len(reader.columns) == 1:
        settings = replace(settings, event=reader.classes[reader.places[0]])
    result = audit_classes(sample, forecasts[best], settings)
    notes = [
        note if scores is None else f"{name}: {note}"
        for name, own in readers.items()
        for note in own.notes(table)
    ]
    if silent := [name for name in table.columns if all(name not in own.columns for own in readers.values())]:
        notes.append(f"No forecast at all was made by {listing(silent, most=10)}.")
    return replace(result, scores=scores, notes=(*notes, *result.notes)), reader


def beside_inputs(sample: Sample, table: pd.DataFrame) -> Sample:
    """The sample with its rows of `table` among the inputs, as a repair reads them."""
    parts = [table.iloc[sample.positions]]
    if sample.X is not None:
        parts.insert(0, as_frame(sample.X).drop(columns=table.columns, errors="ignore"))
    return replace(sample, X=pd.concat([part.reset_index(drop=True) for part in parts], axis=1))
