"""Parameters that can meet the demands alone, in closed form."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from calibrant.bayesnet.network import Network
from calibrant.bayesnet.sensitivity import Lines, lines
from calibrant.bayesnet.tuning.demands import Condition, parse_demands
from calibrant.bayesnet.tuning.freedom import Bounds, Freedom, Selectors, read_freedom
from calibrant.bayesnet.tuning.problem import Queries
from calibrant.bayesnet.tuning.space import changes_in


def single_changes(
    network: Network,
    demands: str | Iterable[str],
    parameters: Selectors | None = None,
    *,
    resistance: Mapping[str, float] | None = None,
    bounds: Bounds = None,
    locked: Selectors = (),
    free_zeros: bool | Selectors = False,
    measure: str = "log-odds",
) -> pd.DataFrame:
    """Every parameter that can meet the demands alone, with the nearest value that does; least change first.

    The table is empty when there is none, and when the demands are met already.

    Parameters
    ----------
    network, demands, parameters, resistance, bounds, locked, free_zeros, measure
        As for `tune`.

    Examples
    --------
    >>> from calibrant.bayesnet import Node
    >>> coin = Network([Node("Coin", ["heads", "tails"], [0.5, 0.5])])
    >>> single_changes(coin, "P(Coin=heads) >= 0.6")["after"].round(3).tolist()
    [0.6, 0.4]
    """
    conditions = parse_demands(network, demands)
    freedom = read_freedom(network, parameters, resistance, bounds, locked, free_zeros, measure)
    entries, after, distance = solve_alone(Queries(network, conditions), conditions, freedom)
    before = network.values[entries]
    names = [network.layout.label(entry) for entry in entries.tolist()]
    return pd.DataFrame(
        {"parameter": names, "before": before, "after": after, "change": after - before, "distance": distance}
    )


def solve_alone(
    queries: Queries, conditions: Sequence[Condition], freedom: Freedom
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Entries, their new values and the weighted changes, in ascending order of change."""
    values = freedom.network.values
    # Freed zeros share equally when nothing else can.
    shares = np.where(freedom.movable, values + 1e-150, 0.0)
    now = queries.values(conditions)
    unmet = [c for c, value in zip(conditions, now, strict=True) if not c.shortfall(value) <= c.tolerance]

    def functions(condition: Condition) -> list[Lines]:
        return [lines(queries[term], queries[term].run(), term.event, shares) for term in condition.terms]

    # The nearest value that meets everything lies where some unmet condition just starts to hold.
    entries, moves = np.zeros(0, dtype=int), np.zeros(0)
    free = np.flatnonzero(freedom.free)
    for condition in unmet:
        for roots in _roots(condition, functions(condition), free):
            within = np.abs(values[free] + roots - 0.5) <= 0.5 + 1e-12
            entries, moves = np.append(entries, free[within]), np.append(moves, roots[within])
    for condition in conditions:
        if len(entries):
            reached = condition.value([line.at(entries, moves) for line in functions(condition)])
            meets = condition.shortfall(reached) <= condition.tolerance
            entries, moves = entries[meets], moves[meets]

    after = np.clip(values[entries] + moves, 0, 1)
    allowed = _allowed(freedom, shares, entries, after)
    entries, after = entries[allowed], after[allowed]
    distance = np.sqrt(freedom.resistance[entries]) * abs(changes_in(freedom.measure, after, values[entries]))
    order = np.lexsort((entries, distance.round(12)))
    order = order[np.sort(np.unique(entries[order], return_index=True)[1])]
    return entries[order], after[order], distance[order]


def _roots(condition: Condition, terms: list[Lines], entries: np.ndarray) -> list[np.ndarray]:
    """The moves that make the condition an equality. Cleared of fractions it is at most quadratic."""
    p, dp, e = terms[0].posterior, terms[0].joint[entries], terms[0].evidence[entries]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if condition.kind == "probability":
            return [(condition.wanted - p) / (dp - condition.wanted * e)]
        q, dq, f = terms[1].posterior, terms[1].joint[entries], terms[1].evidence[entries]
        factor, gap = (condition.wanted, 0.0) if condition.kind == "ratio" else (1.0, condition.wanted)
        a = dp * f - factor * dq * e - gap * e * f
        b = dp + p * f - factor * (dq + q * e) - gap * (e + f)
        c = p - factor * q - gap
        half = -(b + np.copysign(np.sqrt(b * b - 4 * a * c), b)) / 2
        return [c / half, half / a]


def _allowed(freedom: Freedom, shares: np.ndarray, entries: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Whether each new value leaves all entries within their bounds."""
    layout, values = freedom.network.layout, freedom.network.values
    rows = layout.row_of_entry[entries]
    mass = np.bincount(layout.row_of_entry, values * freedom.movable)[rows]
    allowed = after <= mass + 1e-12
    for row in np.unique(layout.row_of_entry[freedom.forced]):
        allowed &= rows == row
    bounded = np.bincount(layout.row_of_entry, (freedom.low > 0) | (freedom.high < 1))[rows] > 0
    for k in np.flatnonzero(allowed & bounded):
        span = layout.row_span(entries[k])
        own = np.arange(span.start, span.stop) == entries[k]
        others = np.where(own, 0, shares[span])
        row = np.where(own, after[k], others / others.sum() * (mass[k] - after[k]))
        inside = (row >= freedom.low[span] - 1e-12) & (row <= freedom.high[span] + 1e-12)
        allowed[k] = (inside | ~freedom.movable[span]).all()
    return allowed
