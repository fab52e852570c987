"""Errors that change over time, or along the rows."""

import numpy as np

from calibrant.auditing.cause import Cause
from calibrant.auditing.intervals.causes.case import Case
from calibrant.auditing.intervals.causes.errors import Errors, bin_means
from calibrant.auditing.order import Drift, find_drift
from calibrant.auditing.predictability import shrunk_means
from calibrant.core.arrays import Floats, Positions
from calibrant.core.wording import amount, percent

_PERIODS = 10
_STILL_THERE = 0.3  # the share of a drift that must remain once the best column is allowed for
_CLOCK = 0.9  # a column that explains this much of the given time is the time


def find(case: Case) -> None:
    """Drift, unless the rows are merely in the order of a column that explains it."""
    if not case.ordered:
        return
    in_runs = case.runs is not None
    drift = find_drift(case.evidence, case.failed, case.tamed_errors, in_runs=in_runs)
    if drift is None:
        return
    errors, moments = case.errors, case.claim.sample.moments
    cause = _cause(drift, timed=moments is not None)
    if not errors.usable:
        case.add(cause)
        return
    when = errors.rows if moments is None else moments[errors.rows]
    period = np.searchsorted(np.sort(when), when) * _PERIODS // len(when)
    if not _survives(errors, period):
        case.failed = True
        return
    places = bin_means(period, errors.places(errors.residual))[period]
    # The first period is how things were, but an error that it already had is bias.
    start = places[period == 0].mean()
    shift = places - np.clip(0.0, min(start, places.mean()), max(start, places.mean()))
    sizes = bin_means(period, errors.sizes(errors.residual - shift))[period]
    case.add(cause, errors.take_out(shift, sizes))


def _survives(errors: Errors, period: Positions) -> bool:
    """Whether the periods still differ, in the centre or the spread, within the bins of the best column."""
    clocks = {column.name for column in errors.columns if column.dated}
    if errors.claim.sample.time is not None:
        closely = _CLOCK * period.var() * len(period)
        partitions = errors.partitions.items()
        clocks.update(own.names[0] for own, parts in partitions if _explained(parts, period) > closely)
    columns = [own for own in errors.partitions if not clocks.intersection(own.names)]
    before = after = 0.0
    for values in (errors.places(errors.residual), errors.sizes(errors.residual)):
        pattern = errors.pattern(values, columns)
        before += _explained(period, values)
        after += _explained(period, values if pattern is None else values - pattern.by_row)
    return after >= _STILL_THERE * before


def _explained(codes: Positions, values: Floats | Positions) -> float:
    return max(shrunk_means(codes, values - values.mean())[1], 0.0)


def _cause(drift: Drift, timed: bool) -> Cause:
    coverages = ", ".join(percent(1 - missed) for missed in drift.observed)
    evidence = f"Coverage in five successive parts is {coverages}."
    if drift.shift:
        evidence += (
            f" From the first fifth to the last, outcomes move {'up' if drift.shift > 0 else 'down'} within "
            f"their intervals by {amount(abs(drift.shift))} standard deviations."
        )
    if timed:
        remedy = "Refit on recent rows. Save the repair, and give it new outcomes with calibrant update."
        return Cause("drift", "Drift over time", evidence, remedy)
    remedy = (
        "If the rows are in time order, name the time column (--time), so that the repair learns from the "
        "past and can be updated. Refit on recent rows."
    )
    return Cause("drift", "Drift along the rows", evidence, remedy)
