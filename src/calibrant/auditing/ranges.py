"""An event's rate in ranges of a number, or by category."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from calibrant.auditing.columns import Column
from calibrant.auditing.evidence import Evidence
from calibrant.auditing.findings import Finding
from calibrant.core.arrays import Floats, Positions
from calibrant.forecasts import Checks
from calibrant.stats.estimates import exact_interval


def rate_columns(column: Column, checks: Checks, confidence: float = 0.95) -> dict[str, Any]:
    """For each range: its label `range`, `start`, `n`, `events`, and the rates `promised` and `observed`.

    `low` and `high` are the confidence limits of the observed rate.
    """
    range_of, weight = column.ranges, checks.dependence.weight
    n = np.bincount(range_of, column.counts).astype(int)
    filled = np.flatnonzero(n)
    total, happened, promised = _totals(column, checks)[:, filled]
    observed, promised = np.minimum(happened / total, 1), promised / total

    events, effective = happened, total
    if weight is not None:
        events = np.bincount(range_of, column.count(checks.event))[filled]
        effective = total**2 / np.bincount(range_of, column.count(slice(None), weight**2))[filled]
    for clusters in checks.dependence.clusterings:
        effects = _range_effects(column.parts(), clusters, checks)[filled]
        effective = np.minimum(effective, n[filled] / effects)
    low, high = exact_interval(observed * effective, effective, confidence)
    firsts, ends = np.searchsorted(range_of, [filled, filled + 1]).tolist()
    starts = [*column.starts, None]
    return {
        "range": [column.label(range(first, end)) for first, end in zip(firsts, ends, strict=True)],
        "start": [starts[first] for first in firsts],
        "n": n[filled],
        "events": events.astype(int),
        "promised": promised,
        "observed": observed,
        "low": low,
        "high": high,
    }


def by_unevenness(evidence: Evidence, findings: Sequence[Finding] = ()) -> list[Column]:
    """The columns of the findings, in their order, and then those whose ranges differ most."""
    named = [name for finding in findings for name in finding.columns]
    checks = evidence.checks
    observed = checks.observed
    gap = observed - checks.promised

    def interest(column: Column) -> tuple[int, float]:
        if column.name in named:
            return named.index(column.name), 0.0
        total, events, promised = _totals(column, checks)
        filled = total > 0
        squares = (events - promised - gap * total)[filled] ** 2 / total[filled]
        return len(named), -float(np.sum(squares * len(checks) / total.sum() - observed * (1 - observed)))

    return sorted(evidence.columns, key=interest)


def _totals(column: Column, checks: Checks) -> Floats:
    """Each range's weight, that of its events, and the weight of events that was promised."""
    weight, events = checks.dependence.weight, np.flatnonzero(checks.event)
    total = column.counts if weight is None else column.count(slice(None), weight)
    observed = column.count(events, None if weight is None else weight[events])
    if checks.rate.strides == (0,):  # one rate, broadcast to every row
        promised = total * checks.rate[0]
    else:
        promised = column.count(slice(None), checks.rate if weight is None else checks.rate * weight)
    return np.array([np.bincount(column.ranges, own) for own in (total, observed, promised)], dtype=float)


def _range_effects(ranges: Positions, clusters: Positions, checks: Checks) -> Floats:
    """Each range's design effect: the variance between its clusters over the binomial variance."""
    n_ranges = int(ranges.max()) + 1
    cell, keys = pd.factorize(clusters * n_ranges + ranges)
    sizes, owner = np.bincount(cell), keys % n_ranges
    excess = np.bincount(cell, checks.event - checks.rate)
    n = np.maximum(np.bincount(owner, sizes), 1)
    between = np.bincount(owner, (excess - (np.bincount(owner, excess) / n)[owner] * sizes) ** 2)
    rate = np.bincount(ranges, checks.event) / n
    binomial = n * rate * (1 - rate)
    # With no variation to learn from, count each cluster once.
    effects = np.bincount(owner, sizes**2) / n
    np.divide(between, binomial, out=effects, where=binomial > 0)
    return np.maximum(effects, 1.0)
