"""The audit of prediction sets: do they hold the outcome as often as they promise, everywhere?"""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from calibrant.auditing.breakdown import By, breakdown_columns
from calibrant.auditing.cause import Cause, ranked
from calibrant.auditing.error_budget import EXPLANATION
from calibrant.auditing.evidence import Evidence
from calibrant.auditing.findings import Finding, find_places
from calibrant.auditing.intervals.coverage import breakdown_tables
from calibrant.auditing.novelty import seen_notes
from calibrant.auditing.result import CoverageAudit, name_of
from calibrant.auditing.settings import Settings
from calibrant.auditing.verdict import judge
from calibrant.core.errors import InputError, check_level
from calibrant.core.rows import Inputs, one_per_row
from calibrant.core.sample import Sample
from calibrant.core.wording import percent, quoted, quoted_listing, row_count
from calibrant.forecasts import Checks, Sets
from calibrant.forecasts.labels import Labels, as_labels, class_positions, distinct_labels
from calibrant.forecasts.probability_columns import columns_by_class
from calibrant.tables import as_frame


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SetAudit(CoverageAudit[Finding]):
    """Whether prediction sets cover at their level. The rates of `findings` are those of a miss."""

    report_page: ClassVar[str] = "probabilities.sets:sets_page"

    mean_size: float
    by_class: pd.DataFrame
    """For each true class, its rows, their coverage and the mean size of their sets."""
    has_inputs: bool = field(repr=False)
    repaired: None = None
    """Sets alone cannot be repaired: that takes the probabilities behind them."""


def audit_sets(
    y: ArrayLike,
    sets: Inputs,
    X: Inputs = None,
    *,
    level: float = 0.95,
    classes: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    by: By = (),
    confidence: float = 0.99,
    tolerance: float | None = None,
    random_state: int = 0,
) -> SetAudit:
    """Audit prediction sets from any tool.

    Parameters
    ----------
    y
        The outcomes, as labels.
    sets
        Booleans with a column per class, named after it or in the order of `classes` or of the sorted
        labels. Or for each row a collection of labels, or a text such as "cat|dog".
    level
        The share of outcomes that the sets promise to hold.
    X, sample_weight, groups, time, by, confidence, tolerance, random_state
        As in `audit_predictions`.

    Examples
    --------
    >>> audit_sets(["cat", "dog"] * 200, ["cat", "cat|dog", "dog", "dog"] * 100).coverage
    0.75
    """
    labels = as_labels(y)
    sample = Sample.of(X, labels, sample_weight=sample_weight, groups=groups, time=time)
    stated = one_per_row(read_sets(sets, labels, check_level(level), classes), len(labels), "sets")
    settings = Settings(confidence, tolerance, random_state, by)
    result = audit_stated_sets(sample, stated[sample.positions], settings)
    return replace(result, target=name_of(y))


def read_sets(sets: Inputs, y: Labels, level: float, classes: ArrayLike | None = None) -> Sets:
    """Sets from a table of booleans, or from a collection or text for each row."""
    labels = distinct_labels(y)
    if isinstance(sets, np.ndarray) and sets.shape[2:] == (1,):  # MAPIE adds an axis for its levels
        sets = sets[:, :, 0]
    if not isinstance(sets, list | tuple) and (table := as_frame(sets)).shape[1] > 1:
        if not table.isin([0, 1]).all(axis=None):
            raise InputError("Sets with a column per class must hold only true and false, or 1 and 0.")
        ordered, places = columns_by_class(sets, labels, classes)
        members = np.zeros((len(table), len(ordered)), dtype=bool)
        members[:, places] = table.to_numpy(dtype=bool)
        return Sets(members, ordered, level)
    cells = sets if isinstance(sets, list | tuple) else table.iloc[:, 0].tolist()
    named = [_members(cell, labels) for cell in cells]
    spelt = np.array([label for own in named for label in own], dtype=object)
    if len(spelt) and (class_positions(labels, spelt) < 0).all():
        raise InputError(
            f"The sets name {quoted(spelt[0])}, but the outcomes are "
            f"{quoted_listing(labels)}. Spell them alike, with | between classes."
        )
    ordered = np.array([*labels, *pd.unique(spelt[class_positions(labels, spelt) < 0])], dtype=object)
    members = np.zeros((len(named), len(ordered)), dtype=bool)
    rows = np.repeat(np.arange(len(named)), [len(own) for own in named])
    members[rows, class_positions(ordered, spelt)] = True
    return Sets(members, ordered, level)


def _members(cell: object, labels: Labels) -> Collection[object]:
    if not isinstance(cell, str):
        if isinstance(cell, Collection):
            return cell
        return [] if pd.isna(cell) else [cell]
    if cell in labels.tolist():
        return [cell]
    parts = cell.split("|") if "|" in cell else re.split("[;,]", cell.strip("{}[]"))
    return [label for part in parts if (label := part.strip(" '\""))]


def audit_stated_sets(sample: Sample, sets: Sets, settings: Settings) -> SetAudit:
    """Audit the sets of the rows whose outcome is known."""
    known = ~pd.isna(sample.y)
    if not known.any():
        raise InputError("Every outcome is missing. Give rows whose outcome is known.")
    n_dropped = int((~known).sum())
    notes = [f"Left out for lack of an outcome: {row_count(n_dropped)}."] if n_dropped else []
    notes += [] if settings.X_train is None else seen_notes(sample.X, settings.X_train)
    sample, sets = sample[known].with_copies_grouped(), sets[known]
    checks = sets.check(sample, settings.share_of_misses(sets.level))
    judgement = judge(checks, settings.confidence, sample.dated)
    evidence = Evidence.of(sample, checks, {"set size": checks.score}, settings.random_state)
    places = find_places(evidence, settings.confidence)
    labels = distinct_labels(sample.y)
    truth = class_positions(labels, sample.y)
    by_class = {label: checks[truth == column] for column, label in enumerate(labels)}
    failed = judgement.verdict == "overconfident" or places.fails
    return SetAudit(
        n=len(sample),
        n_dropped=n_dropped,
        judgement=judgement,
        mean_size=checks.mean_score,
        findings=places.findings,
        causes=ranked([_one_class(checks, by_class)] if failed else []),
        predictable=places.predictable,
        has_inputs=sample.X is not None,
        by_class=pd.DataFrame(
            [(label, len(own), 1 - own.observed, own.mean_score) for label, own in by_class.items()],
            columns=["class", "n", "coverage", "mean_size"],
        ),
        by=breakdown_tables(breakdown_columns(sample, settings.by), checks, mean_size=checks.score),
        notes=tuple(notes),
    )


def _one_class(checks: Checks, by_class: dict[object, Checks]) -> Cause | None:
    """The class with the most excess misses, if it is clearly missed more often than the others."""
    excess = {label: max(own.observed - own.promised, 0.0) * len(own) for label, own in by_class.items()}
    label = max(excess, key=excess.__getitem__)
    own = by_class[label]
    if own.dependence.exceeds(own.event, max(checks.observed, checks.promised)) * len(by_class) > EXPLANATION:
        return None
    return Cause(
        "one_class",
        f"The class {quoted(label)} is left out too often",
        f"When it is the outcome, {percent(1 - own.observed)} of the sets hold it.",
        "Make the sets for each class: predict_set(X, per_class=True).",
        share=excess[label] / sum(excess.values()),
    )
