"""The audit of probabilities: the verdict, then where, then why."""

import numpy as np
import pandas as pd

from calibrant.auditing.breakdown import breakdown_columns, by_value
from calibrant.auditing.cause import Cause
from calibrant.auditing.columns import Column
from calibrant.auditing.evidence import Evidence
from calibrant.auditing.order import find_drift, find_runs
from calibrant.auditing.probabilities.causes import find_causes
from calibrant.auditing.probabilities.claim import Claim
from calibrant.auditing.probabilities.places import beyond_overall, find_gaps
from calibrant.auditing.probabilities.result import ProbabilityAudit
from calibrant.auditing.probabilities.scores import score
from calibrant.auditing.probabilities.suspects import clock_of
from calibrant.auditing.probabilities.verdict import judge
from calibrant.auditing.ranges import by_unevenness, rate_columns
from calibrant.auditing.settings import ClassSettings
from calibrant.core.errors import InputError
from calibrant.core.sample import Sample
from calibrant.core.wording import listing, quoted, row_count
from calibrant.forecasts import Probabilities
from calibrant.forecasts.checks import TOLERANCE
from calibrant.forecasts.labels import class_position, class_positions

_DISTINCT = 0.99  # with more distinct probabilities than this share, hardly any rows can be copies
_RUNS = (
    "Neighbouring rows tend to share their outcome. If they belong together or follow one another in time, "
    "name the groups or the time: these tests took them to be independent."
)


def audit_classes(sample: Sample, stated: Probabilities, settings: ClassSettings) -> ProbabilityAudit:
    """Audit the rows of `sample` that have an outcome and a forecast."""
    confidence, random_state = settings.confidence, settings.random_state
    claim, notes = claim_of(sample, stated, settings)
    judgement = judge(claim.questions, confidence, claim.tolerance)
    searched = beyond_overall(claim.questions[0], judgement.fails)
    evidence = Evidence.of(claim.sample, searched, seed=random_state)
    gaps, predictable = find_gaps(claim, evidence, judgement.fails, confidence)

    failed = judgement.fails or bool(gaps) or predictable
    in_runs = find_runs(evidence) is not None
    drifts = find_drift(evidence, failed, both_directions=True, in_runs=in_runs) is not None
    causes: list[Cause] = []
    avoidable = 0.0
    if failed or drifts:
        causes, avoidable = find_causes(claim, evidence, gaps, clock_of(claim, drifts), random_state)
    if in_runs and failed and not claim.sample.dependence.clusterings:
        notes.append(_RUNS)
    return ProbabilityAudit(
        claim=claim,
        n=len(claim),
        n_dropped=len(sample) - len(claim),
        confidence=confidence,
        judgement=judgement,
        quality=score(claim.stated.proba, claim.truth, claim.sample.dependence),
        findings=gaps,
        causes=causes,
        avoidable=avoidable,
        predictable=predictable,
        columns=by_unevenness(evidence, gaps),
        by={own.name: _breakdown(own, claim) for own in breakdown_columns(claim.sample, settings.by)},
        notes=tuple(notes),
    )


def claim_of(sample: Sample, stated: Probabilities, settings: ClassSettings) -> tuple[Claim, list[str]]:
    """The complete rows, and notes on what was left out. An event of many classes meets the rest."""
    complete, notes = stated.stated & ~pd.isna(sample.y), []
    if not complete.any():
        raise InputError("No row has both an outcome and a probability. Check the columns that hold them.")
    if dropped := len(sample) - int(complete.sum()):
        sample, stated = sample[complete], stated[complete]
        notes.append(f"Left out for lack of an outcome or a probability: {row_count(dropped)}.")
    known, stated = len(stated.classes), stated.with_outcomes(sample.y)
    if strangers := [quoted(label) for label in stated.classes[known:]]:
        notes.append(f"No probability was given to {listing(strangers)}, so it counts as 0.")
    if sample.X is not None and len(np.unique(stated.proba[:, -1])) < _DISTINCT * len(sample):
        sample = sample.with_copies_grouped()
    if sample.n_copies:
        notes.append(f"Copies of an earlier row count as one with it: {row_count(sample.n_copies)}.")
    column = None if settings.event is None else class_position(stated.classes, settings.event)
    if len(stated.classes) == 2 and column is None:
        column = _usual_event(stated, sample)
    elif len(stated.classes) > 2 and column is not None:
        stated, column = stated.against_rest(column), 1
    return Claim(sample, stated, column, settings.tolerance or TOLERANCE), notes


def _usual_event(stated: Probabilities, sample: Sample) -> int:
    """1, True or "yes" beside its opposite; and else the class that is expected less often."""
    no, yes = class_positions(stated.classes, [0, 1])
    if stated.rest or min(no, yes) >= 0:
        return 1 if stated.rest else int(yes)
    return int(sample.dependence.mean(stated.proba[:, 1]) <= 0.5)


def _breakdown(column: Column, claim: Claim) -> pd.DataFrame:
    checks = claim.checks(claim.event)
    table = pd.DataFrame(rate_columns(column, checks)).rename(columns={"promised": "expected"})
    return by_value(table, column, checks, log_loss=claim.losses)
