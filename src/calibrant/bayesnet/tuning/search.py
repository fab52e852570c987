"""The least change from several starts, or else the point nearest to the demands."""

from collections.abc import Iterator

import numpy as np

from calibrant.bayesnet.tuning.problem import CHEAP, COSTLY, Point, Problem
from calibrant.bayesnet.tuning.solver import lessen, reach
from calibrant.bayesnet.tuning.space import changes_in

ROUGH = 1e-4
"""How nearly the least change is found from each start. Only the final solution is polished."""
_RESTART_WORK = 2.5e6
_MOST_STARTS = 24
_FEW_VARIABLES, _FEW_DEMANDS = 100, 8
# Posteriors are close to linear over log-odds this small, which leaves no room for a second optimum.
_SMALL_MOVE = 0.6


def least_change(problem: Problem, n_starts: int | None, random: np.random.Generator) -> Point:
    """Roughly the point of least change that meets the demands or, if none is found, the nearest one."""
    affordable = int(np.clip(_RESTART_WORK / problem.work, 1, _MOST_STARTS))
    to_reach = max(affordable, 4 if problem.work < COSTLY else 1)
    met: list[Point] = []
    missed: list[Point] = []
    for count, point in enumerate(_attempts(problem, n_starts or to_reach, random), 1):
        if not point.is_met:
            missed.append(point)
            continue
        met.append(lessen(point, max(problem.precision, ROUGH), 40))
        if n_starts is None and (count >= affordable or _searched_enough(problem, met)):
            break
    if not met:
        # Among misses that are equally near, the first is the one that started from the network itself.
        least = min(point.error for point in missed)
        return next(point for point in missed if point.error <= least * (1 + 1e-4))
    return min(met, key=Point.total)


def any_solution(problem: Problem, random: np.random.Generator) -> Point:
    """The first point found that meets the demands, or else the nearest of a few."""
    missed = []
    for point in _attempts(problem, 4 if problem.work < CHEAP else 1, random):
        if point.is_met:
            return point
        missed.append(point)
    return min(missed, key=lambda point: point.error)


def _searched_enough(problem: Problem, met: list[Point]) -> bool:
    """Whether more starts are unlikely to find a smaller change."""
    space = problem.space
    if len(met) == 1:
        move = np.abs(changes_in("log-odds", met[0].x, space.origin)).max(initial=0)
        is_large = space.size > _FEW_VARIABLES and len(problem.conditions) > _FEW_DEMANDS
        return is_large or bool(move < _SMALL_MOVE)
    changes = [point.total() for point in met]
    return len(met) >= (3 if space.size > _FEW_VARIABLES else 12) and max(changes) < 1.002 * min(changes)


def _attempts(problem: Problem, n_starts: int, random: np.random.Generator) -> Iterator[Point]:
    """Try to meet the demands from the network itself and then from random starts."""
    space = problem.space
    for attempt in range(n_starts if space.size else 1):
        start = space.random_point(random, attempt) if attempt else space.start
        point = reach(problem.at(start))
        if not point.is_met:
            point = reach(problem.at(start, "plain"), "plain", steps=200, stall=1e-5)
            if point.error < 1e-6:
                polished = reach(problem.at(point.x))
                point = polished if polished.is_met else point
            point = problem.at(point.x) if point.is_met else point
        yield point
