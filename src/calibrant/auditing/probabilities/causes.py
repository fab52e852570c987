"""Why probabilities fail: each cause, with the share of the avoidable log loss that mending it removes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from calibrant.auditing.cause import Cause, ranked
from calibrant.auditing.columns import Column
from calibrant.auditing.evidence import Evidence
from calibrant.auditing.probabilities.claim import Claim, rates_clause, subject
from calibrant.auditing.probabilities.mends import Gain, Mend, Trial, needed_mends
from calibrant.auditing.probabilities.places import Gap
from calibrant.auditing.probabilities.suspects import by_shape, suspects
from calibrant.auditing.probabilities.verdict import range_of
from calibrant.auditing.segments import Partition, Segment
from calibrant.core.arrays import Positions
from calibrant.core.wording import chance, column_name, listing, percent, quoted
from calibrant.forecasts import Checks

_RECALIBRATE = "One curve for all rows mends this; the model need not be trained again."
_SURE = 0.25  # the share of the rows at each end that shows how extreme the probabilities are


def find_causes(
    claim: Claim, evidence: Evidence, gaps: Sequence[Gap], clock: Column | None, seed: int = 0
) -> tuple[list[Cause], float]:
    """The causes of an established failure, the largest first, and their joint share of the log loss."""
    trial = Trial.of(claim, seed)
    mends = suspects(claim, trial, evidence, gaps, clock)
    gains, together = needed_mends(trial, mends, by_shape(claim, trial))
    causes = []
    for gain in sorted(gains, key=lambda gain: -gain.nats):
        cause = _cause(claim, trial, gain)
        cost = f" Without this, the log loss would be {percent(gain.removed / trial.loss)} lower."
        causes.append(replace(cause, evidence=cause.evidence + cost, share=min(gain.removed / together, 1.0)))
    return ranked(causes), together / trial.loss if causes else 0.0


def _cause(claim: Claim, trial: Trial, gain: Gain) -> Cause:
    mend = gain.mend
    if mend.kind == "slope":
        return _slope(claim, stretch=float(np.std(gain.mended.scores) / (np.std(trial.scores) or 1.0)))
    if mend.kind == "base_rate":
        return _base_rate(claim, mend.column)
    return _shape(claim) if mend.place is None else _local(claim, mend, mend.place)


def _given(claim: Claim, column: int | None, checks: Checks) -> str:
    return f"{subject(claim.label(column))} was {rates_clause(checks)}"


def _slope(claim: Claim, stretch: float) -> Cause:
    cells = claim.questions[0].cells
    _, slope, error = cells.line
    low, high = np.quantile(cells.checks.rate, [_SURE, 1 - _SURE])
    bottom, top = cells.checks[cells.checks.rate <= low], cells.checks[cells.checks.rate >= high]
    evidence = (
        f"In the highest quarter of the forecasts {_given(claim, claim.event, top)}; in the lowest, it was "
        f"{rates_clause(bottom)}."
    )
    if slope + 3 * error < 0:
        remedy = "Check which class each column is about. Name the class of a single column as the event."
        return Cause("reversed", "The probabilities run the wrong way", evidence, remedy)
    if stretch < 1:
        remedy = f"Overfitting does this, and so does counting the same evidence twice. {_RECALIBRATE}"
        return Cause("too_extreme", "The probabilities are too extreme", evidence, remedy)
    remedy = f"Averaging models does this, and so does a strong penalty. {_RECALIBRATE}"
    return Cause("too_timid", "The probabilities are too timid", evidence, remedy)


def _base_rate(claim: Claim, column: int | None) -> Cause:
    remedy = f"Class weights, resampling or a different population do this. {_RECALIBRATE}"
    if column is not None:
        checks = claim.checks(column)
        side = "too little" if checks.observed > checks.promised else "too much"
        title = f"The class {quoted(claim.label(column))} is given {side}"
        return Cause("one_class", title, f"On average {_given(claim, column, checks)} of the rows.", remedy)
    classes = [(own.column, own.cells.checks) for own in claim.questions if own.column is not None]
    classes.sort(key=lambda own: -abs(own[1].observed - own[1].promised))
    evidence = f"On average {'; '.join(_given(claim, *own) for own in classes[:2])}."
    return Cause("base_rate", "The base rate is not the one that the model assumes", evidence, remedy)


def _shape(claim: Claim) -> Cause:
    ranges = [
        (question, range_of(question.cells.rate) == part)
        for question in claim.questions
        for part in np.unique(range_of(question.cells.rate))
    ]
    question, inside = max(ranges, key=lambda own: own[0].cells.shift(1.0 * own[1]).gain)
    worst = question.cells.checks[inside[question.cells.cell_of_row]]
    evidence = (
        f"Among forecasts from {chance(worst.rate.min())} to {chance(worst.rate.max())}, "
        f"{_given(claim, question.column, worst)}."
    )
    title = "The probabilities are off in some ranges and not in others"
    return Cause("shape", title, evidence, _RECALIBRATE)


def _local(claim: Claim, mend: Mend, place: Partition) -> Cause:
    checks, parts = claim.checks(mend.column), place.parts()
    order = _by_gap(checks, parts)
    first, last = (1, 0) if isinstance(place, Segment) and len(order) == 2 else (order[0], order[-1])
    evidence = (
        f"For {place.describe_part(first)}, {_given(claim, mend.column, checks[parts == first])}. "
        f"For {place.describe_part(last)}, it was {rates_clause(checks[parts == last])}."
    )
    if mend.kind == "drift":
        remedy = "Update the repair with recent outcomes at regular times, or train the model on later rows."
        title = "The risk changes along the rows" if mend.columns == ("row",) else "The risk drifts over time"
        return Cause("drift", title, evidence, remedy, mend.columns)
    names = listing([column_name(name) for name in mend.columns])
    remedy = f"Train the model with {names}, or more flexibly; or use the repair that depends on the inputs."
    return Cause("ignored_input", f"The model misses an effect of {names}", evidence, remedy, mend.columns)


def _by_gap(checks: Checks, parts: Positions) -> Positions:
    """The parts that have rows, by how clearly their events exceed those expected."""
    weighted = checks.dependence.weighted
    variance = np.bincount(parts, weighted(checks.rate * (1 - checks.rate)))
    gaps = np.bincount(parts, weighted(checks.event - checks.rate)) / np.sqrt(variance + 1)
    filled = np.flatnonzero(np.bincount(parts))
    return filled[np.argsort(-gaps[filled])]
