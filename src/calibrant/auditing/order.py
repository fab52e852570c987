"""Patterns in time, or else in the order of the rows: drift, and events that come in runs."""

from dataclasses import dataclass, replace

import numpy as np

from calibrant.auditing.error_budget import ERROR_BUDGET, EXPLANATION
from calibrant.auditing.evidence import Evidence
from calibrant.core.arrays import Floats, Positions, Rows
from calibrant.core.budget import BUDGET
from calibrant.core.dependence import Dependence, Values, stretches_of
from calibrant.core.rows import thin
from calibrant.forecasts import Checks

PARTS = 5
_FEWEST_ROWS = 50
_ROWS_NEARBY = 500  # runs are measured against this many neighbours, so that slow drift is not one
_SORTED = 0.9  # the share of steps that go one way in a file sorted by its outcome, even within groups
_LEAST_SHIFT = 0.4  # in standard deviations; less costs 95% intervals under two points
_LEAST_CORRELATION = 0.2


@dataclass(frozen=True)
class Drift:
    """The event's rate in five successive parts of the rows."""

    observed: tuple[float, ...]
    shift: float
    """How far the errors move from the first part to the last; 0 unless they clearly do."""


@dataclass(frozen=True)
class Runs:
    """How often an event follows another, or else how alike successive errors are."""

    n: int
    repeated: float
    expected: float
    correlation: float | None = None
    """Given only where the errors show the runs and the events do not."""


def _in_order(evidence: Evidence, kept: Positions | slice) -> Rows | None:
    """The `kept` places in the rows' order. None if that says nothing, as when sorted by outcome."""
    sample = evidence.sample
    if len(sample) < _FEWEST_ROWS:
        return None
    if sample.moments is not None:
        return np.argsort(sample.moments, kind="stable")[kept]
    return None if _is_sorted(sample.y[: BUDGET.in_order]) else kept


def _is_sorted(y: np.ndarray) -> bool:
    if y.dtype.kind not in "fiub":  # labels: each comes in one block
        return int(np.count_nonzero(y[1:] != y[:-1])) < len(set(y.tolist()))
    rises, falls = np.count_nonzero(y[1:] > y[:-1]), np.count_nonzero(y[1:] < y[:-1])
    return bool(max(rises, falls) > _SORTED * (rises + falls))


def find_runs(evidence: Evidence, errors: Floats | None = None) -> Runs | None:
    """Events that follow one another. `errors` are standardised ones that are claimed to be independent."""
    if (order := _in_order(evidence, slice(-BUDGET.in_order, None))) is None:
        return None
    checks = evidence.checks[order]
    groups, later = checks.dependence.groups, np.arange(1, len(checks))
    if groups is not None:  # rows of one group are known to be alike
        later = later[groups[1:] != groups[:-1]]
    if (moments := _shared_moments(evidence, order)) is not None:  # and so may those of one date be
        later = later[moments[later] != moments[later - 1]]
    part = _parts(len(checks), int(np.clip(len(checks) // _ROWS_NEARBY, 1, 10)))
    dependence = Dependence(None if groups is None else groups[later])
    budget = ERROR_BUDGET["dependence"] / (1 if errors is None else 2)

    follows = checks.event[later - 1]
    again = checks[later[follows]]
    repeated = expected = np.nan
    if len(again):
        nearby = _part_means(part, checks.event - checks.rate)[part[later[follows]]]
        repeated = float(again.event.mean())
        expected = float(again.rate.mean() + max(nearby.mean(), 0))
        clear = repeated > expected + 0.5 * min(expected, 1 - expected, 0.1)
        if clear and dependence[follows].exceeds(again.event, expected) <= budget:
            return Runs(len(again), repeated, expected)
    if errors is None:
        return None
    centred = errors[order] - _part_means(part, errors[order])[part]
    if dependence.association(centred[later - 1], centred[later]) > budget:
        return None
    correlation = float(np.corrcoef(centred[later - 1], centred[later])[0, 1])
    return Runs(len(again), repeated, expected, correlation) if correlation >= _LEAST_CORRELATION else None


def find_drift(
    evidence: Evidence,
    failed: bool,
    errors: Floats | None = None,
    both_directions: bool = False,
    in_runs: bool = False,
) -> Drift | None:
    """A part of the rows that breaks the promise or, once something has `failed`, `errors` that slide."""
    n = len(evidence.checks)
    kept = slice(None) if n <= BUDGET.in_order else thin(np.arange(n), BUDGET.in_order)
    if (order := _in_order(evidence, kept)) is None:
        return None
    checks = evidence.checks[order]
    part = _parts(len(checks), PARTS)
    by_group = replace(checks.dependence, stretches=_shared_moments(evidence, order))
    directions = [checks, checks.opposite()] if both_directions else [checks]

    def lasts(pattern: Values, values: Values) -> float:
        """Runs make any stretch uneven, so a trend must also show between whole stretches."""
        moments = np.arange(len(checks)) if by_group.stretches is None else by_group.stretches
        return replace(by_group, stretches=stretches_of(moments)).association(pattern, values)

    def uneven(own: Checks) -> bool:
        excess = own.event - own.rate
        worst = part == _part_means(part, excess).argmax()
        there = own[worst]
        tolerated = there.promised * (1 + own.tolerance)
        if both_directions:  # the tolerance then applies to the odds, and so to both directions alike
            tolerated /= 1 + own.tolerance * there.promised
        if there.observed <= tolerated:
            return False
        p_value = max(by_group[worst].exceeds(there.event, there.rate), by_group.association(worst, excess))
        lasting = not in_runs or lasts(worst, excess) <= 2 * EXPLANATION
        return lasting and p_value <= ERROR_BUDGET["drift"] / PARTS / len(directions)

    broken, shift = any(map(uneven, directions)), 0.0
    if errors is not None and (broken or failed or in_runs):
        means = _part_means(part, errors[order])
        moved = float(means[-1] - means[0])
        steady = lasts(np.sign(moved) * part, errors[order]) <= EXPLANATION / 2
        shift = moved if abs(moved) >= _LEAST_SHIFT and steady else 0.0
    if not (broken or shift):
        return None
    return Drift(tuple(checks[part == index].observed for index in range(PARTS)), shift)


def _shared_moments(evidence: Evidence, order: Rows) -> Positions | None:
    """The moment of each row, if many rows share theirs."""
    moments = evidence.sample.moments
    return None if moments is None or 2 * (moments.max() + 1) > len(moments) else moments[order]


def _parts(n: int, count: int) -> Positions:
    return np.arange(n) * count // n


def _part_means(part: Positions, values: Values) -> Floats:
    return np.bincount(part, values) / np.bincount(part)
