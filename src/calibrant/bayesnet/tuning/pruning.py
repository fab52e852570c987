"""Which demand each changed row serves, and leaving alone the rows that buy next to nothing.

The least change moves every row that has any effect, most of them by a hair. An expert has to read and sign
each, so a row is changed only if it saves enough change elsewhere.
"""

import numpy as np

from calibrant.bayesnet.tuning.problem import Point
from calibrant.bayesnet.tuning.search import ROUGH
from calibrant.bayesnet.tuning.solver import lessen, reach
from calibrant.bayesnet.tuning.steps import LocalProblem

# What a row must save, as a share of the average demand's change. The second price is the fallback.
_PRICES = (0.01, 0.001)
# A demand with less of a row's change than this is not named as a reason for it.
_MINOR = 0.1


def pruned(point: Point, chosen: bool) -> Point:
    """From a rough solution, the exact one over the rows that earn their place. `chosen` ones need less."""
    problem, space, layout = point.problem, point.problem.space, point.problem.network.layout
    work = _work(point)[1]
    work = work[work.sum(axis=1) > 1e-12 * work.sum()]
    if not len(work):
        return _polished(point)
    forced = np.isin(space.rows, layout.row_of_entry[problem.freedom.forced])
    for price in np.array(_PRICES[1:] if chosen else _PRICES) * work.sum() / len(work):
        kept = forced.copy()
        for of_demand in work:
            kept[_worth_their_price(of_demand, price)] = True
        if kept.all():
            break
        part = problem.with_free(problem.freedom.free & np.isin(layout.row_of_entry, space.rows[kept]))
        found = reach(part.at(part.space.variables(point.values)), steps=40)
        if not found.is_met:
            continue
        found = lessen(found, part.precision)
        change = found.total() * part.space.least_resistance / space.least_resistance
        if change - point.total() <= price * np.count_nonzero(~kept):
            return found
    return _polished(point)


def reasons(point: Point) -> dict[int, tuple[str, ...]]:
    """For each row of the network that may have changed, the demands that it serves, foremost first."""
    demands, work = _work(point)
    return {
        row: tuple(demands[k] for k in np.argsort(-of_row) if of_row[k] > _MINOR * of_row.max())
        for row, of_row in zip(point.problem.space.rows.tolist(), work.T, strict=True)
    }


def _polished(point: Point) -> Point:
    precision = point.problem.precision
    return lessen(point, precision) if point.is_met and precision < ROUGH else point


def _worth_their_price(work: np.ndarray, price: float) -> np.ndarray:
    """Rows that did the share f of a demand's work can do all of it for about 1 / f times the change."""
    order = np.argsort(-work)
    totals = work.sum() ** 2 / np.cumsum(work[order]) + price * np.arange(len(work))
    return order[: totals.argmin() + 1]


def _work(point: Point) -> tuple[list[str], np.ndarray]:
    """The demands, and each row's change split among those that pull it that way: (demands, rows)."""
    problem, space = point.problem, point.problem.space
    demands = list(dict.fromkeys(condition.demand for condition in problem.conditions))
    work = np.zeros((len(demands), len(space.rows)))
    if np.array_equal(point.x, space.origin):
        return demands, work
    helped = -np.add.reduceat(point.jacobian * (point.x - space.origin), space.row_starts[:-1], axis=1)
    owners = [demands.index(condition.demand) for condition in problem.conditions]
    _, gradient, ease = problem.cost(point.x)
    # A condition's multiplier says how hard it pulls, and is zero if it holds anyway.
    _, pulls = LocalProblem(point, ease, gradient, point.residual - point.violation).solve(problem.give)
    np.add.at(work, owners, pulls[:, None] * helped)
    work = np.maximum(work, 0)
    return demands, work * space.row_changes(point.x) / (work.sum(axis=0) + 1e-300)
