"""The M step: the tables that fit given counts best, within locks, bounds and demands."""

from functools import partial

import numpy as np

from calibrant.bayesnet.tuning.problem import Point
from calibrant.bayesnet.tuning.solver import lessen, reach
from calibrant.bayesnet.tuning.space import Space
from calibrant.core.arrays import Floats

# So little of the present numbers that it only decides rows that no case reaches.
_TRACE = 1e-30
# The search among demands divides by counts, so it needs more.
_LEAST_COUNT = 1e-6
_PRECISION, _STEPS = 1e-7, 30


class Maximiser:
    """Each call starts the search among the demands where the last one ended."""

    def __init__(self, space: Space, least_change: Point | None) -> None:
        self.space = space
        self.first = self.point = least_change

    def __call__(self, counts: Floats) -> Floats:
        """All entries of the network."""
        values = self.space.values(most_likely(self.space, self.space.variables(counts)))
        if self.first is None or self.point is None:
            return values
        problem, space = self.first.problem, self.first.problem.space
        unhindered = problem.at(space.variables(values))
        if unhindered.is_met and not problem.penalty(unhindered.residual):
            self.point = unhindered
            return values
        own_counts = space.variables(counts) + _LEAST_COUNT * unhindered.x
        cost = partial(_deviance, space, own_counts, unhindered.x)
        start = self.point.with_cost(cost)
        if np.array_equal(start.x, self.first.x):
            # The first step is long, so come from the side of the cases if that is better.
            candidates = [start, reach(unhindered.with_cost(cost))]
            start = min((point for point in candidates if point.is_met), key=Point.total)
        self.point = lessen(start, _PRECISION, _STEPS)
        values[space.entries] = self.point.values[space.entries]
        return values


def most_likely(space: Space, counts: Floats) -> Floats:
    """The variables that maximise Σ count · log(variable): in proportion to the counts, cut at the bounds."""
    counts = counts + _TRACE * (space.origin + _TRACE)
    x = counts * space.row_sums(space.origin) / space.row_sums(counts)
    return space.within_bounds(x, ease=x)


def _deviance(space: Space, counts: Floats, best: Floats, x: Floats) -> tuple[float, Floats, Floats]:
    """The `Cost` of leaving `best`: twice the log-likelihood that is lost."""
    x, best = np.maximum(x, _TRACE), np.maximum(best, _TRACE)
    per_mass = space.row_sums(counts) / space.row_sums(x)
    # Steps sum to zero in each row, so taking the row's mean from the gradient only spares rounding.
    gradient = 2 * (per_mass - counts / x)
    return float(2 * counts @ np.log(best / x)), gradient, x**2 / (2 * np.maximum(counts, per_mass * x))
