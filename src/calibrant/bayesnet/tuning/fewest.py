"""Meeting the demands with as few parameters as can be found."""

import math

import numpy as np

from calibrant.bayesnet.tuning.problem import Point, Problem
from calibrant.bayesnet.tuning.single import solve_alone
from calibrant.bayesnet.tuning.solver import lessen, reach
from calibrant.core.arrays import Mask

_WORK_PER_SIZE = 2e7


def fewest_parameters(problem: Problem) -> Point | None:
    """The solution over a small set of parameters; None if the search finds no set.

    One parameter is found in closed form. Larger sets grow by beam search, and are then pruned.
    """
    alone, after, _ = solve_alone(problem.queries, problem.conditions, problem.freedom)
    for entry, value in zip(alone[:5].tolist(), after.tolist(), strict=False):
        part = _restricted(problem, frozenset([entry]))
        x = np.where(part.space.entry_of_variable == entry, value, part.space.start)
        x[part.space.is_rest] -= x.sum() - part.space.start.sum()
        point = reach(part.at(part.space.clip(x)))
        if point.is_met:
            return point

    forced = _entries(problem.freedom.forced)
    beam = [_try(problem, forced)]
    n_trials = int(np.clip(_WORK_PER_SIZE / problem.work / len(problem.conditions), 2, 120))
    width = math.isqrt(n_trials)
    for _ in range(3 * len(problem.conditions) + 20):
        if not beam or beam[0].is_met:
            break
        larger = {
            _entries(trial.problem.freedom.free) | {entry}: None
            for trial in beam
            for entry in _most_promising(problem, trial)[: n_trials // len(beam)]
        }
        beam = sorted((_try(problem, entries) for entries in larger), key=_rank)[:width]
    if not beam or not beam[0].is_met:
        return None

    best = beam[0]
    for entry in sorted(_entries(best.problem.freedom.free) - forced):
        smaller = _try(problem, _entries(best.problem.freedom.free) - {entry})
        best = smaller if smaller.is_met else best
    return lessen(best, 1e-9)


def _entries(marks: Mask) -> frozenset[int]:
    return frozenset(np.flatnonzero(marks).tolist())


def _restricted(problem: Problem, entries: frozenset[int]) -> Problem:
    free = np.zeros_like(problem.freedom.free)
    free[list(entries)] = True
    return problem.with_free(free)


def _try(problem: Problem, entries: frozenset[int]) -> Point:
    point = reach(_restricted(problem, entries).start(), steps=40, stall=0.05)
    return lessen(point, 1e-3, 10) if point.is_met else point


def _rank(trial: Point) -> tuple[int, float]:
    """First those that meet the demands, by their change, and then the nearest misses."""
    return (0, trial.total() * trial.problem.space.least_resistance) if trial.is_met else (1, trial.error)


def _most_promising(problem: Problem, trial: Point) -> list[int]:
    """Further entries, ordered by how much of the violation each could remove beside the chosen ones."""
    space = problem.space
    point = problem.at(space.variables(trial.values))
    x, binding = point.x, point.residual > -1e-6
    binding[: problem.n_equal] = True
    jacobian, violation = point.jacobian[binding], point.violation[binding]
    # Each variable's column when the rest of its row varies in proportion.
    shares = x + 1e-12
    totals = np.add.reduceat(jacobian * shares, space.row_starts[:-1], axis=1)[:, space.row]
    columns = jacobian - (totals - jacobian * shares) / (space.row_sums(shares) - shares)

    chosen = trial.problem.freedom.free[space.entry_of_variable]
    highest = np.minimum(space.high, space.row_sums(x))
    able = chosen & (x > space.low + 1e-6) & (x < highest - 1e-6)
    if able.any():
        basis = np.linalg.qr(columns[:, able])[0][:, : len(violation) - 1]
        columns -= basis @ (basis.T @ columns)
    pull, strength = violation @ columns, (columns**2).sum(axis=0) + 1e-300
    move = np.clip(-pull / strength, space.low - x, highest - x)
    gain = -2 * move * pull - move**2 * strength

    # Leave one variable of each row to take up the slack; of a pair, either stands for both.
    left = space.row_sums(1.0 * ~chosen)
    candidates = ~chosen & ~space.is_rest & (left > 1) & (gain > 0)
    candidates[1:] &= ~((left[1:] == 2) & (space.row[1:] == space.row[:-1]) & candidates[:-1])
    cost = move**2 / space.change(x)[2]
    order = np.lexsort((cost, -(gain / (point.error + 1e-300)).round(6)))
    return space.entry_of_variable[order[candidates[order]]].tolist()
