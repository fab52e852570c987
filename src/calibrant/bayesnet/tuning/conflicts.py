"""Demands that cannot all be met: which conflict, the largest set that can be met, and why."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import LinearConstraint, milp

from calibrant.bayesnet.layout import Layout
from calibrant.bayesnet.tuning.demands import TOLERANCE, Condition
from calibrant.bayesnet.tuning.problem import Point, Problem
from calibrant.bayesnet.tuning.search import any_solution, least_change
from calibrant.bayesnet.tuning.solver import lessen, reach

# After this many conflicts, what has been given up stays given up, so that the search ends soon.
_EXACT_ROUNDS = 30
# The last of the way to a limit takes probabilities to 0 or 1 and buys next to nothing.
_NOT_WORTH_IT = 0.01


@dataclass(frozen=True)
class Obstacle:
    """Why a demand is out of reach even alone, and the `nearest` that its `quantity` can come.

    The `kind` is "independent" (of the `nodes`, whatever the numbers), "held" (no entry that matters may
    change), "zeros" (which were kept) or "limit".
    """

    demand: str
    kind: str
    quantity: str
    nearest: float
    nodes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Solution:
    """A `point` that meets the conditions of its problem, which leaves out the demands that were given up."""

    point: Point
    conflicts: tuple[tuple[str, ...], ...] = ()
    obstacles: tuple[Obstacle, ...] = ()


def solve(problem: Problem, n_starts: int | None, random: np.random.Generator) -> Solution:
    """The least change that meets all demands, or else the largest set, highest priority first.

    If no demand at all can be met, it is the least change that comes nearly as close as any.
    """
    point = least_change(problem, n_starts, random)
    if point.is_met:
        return Solution(point)
    search = _ConflictSearch(point, random)
    kept = search.largest_set()
    conditions = [c for c in problem.conditions if c.demand in kept or c.weight is not None]
    if conditions:
        part = problem.with_conditions(conditions)
        point = least_change(part, n_starts, random)
        if not point.is_met:  # this time the random starts were less lucky
            point = lessen(part.at(part.space.variables(search.attempt(kept).values)), 1e-6)
    else:
        point = _nearest_miss(point)
    obstacles = (_obstacle(search.attempt(conflict)) for conflict in search.conflicts if len(conflict) == 1)
    return Solution(point, tuple(search.conflicts), tuple(obstacles))


class _ConflictSearch:
    """Alternates between giving up as little as resolves the known conflicts and finding one more."""

    def __init__(self, nearest: Point, random: np.random.Generator) -> None:
        self.problem, self.random = nearest.problem, random
        self.missed_by = _by_demand(nearest)
        # At the nearest miss the demands that pull against each other are the ones missed by most.
        self.demands = sorted(self.missed_by, key=lambda demand: -self.missed_by[demand])
        self.conflicts: list[tuple[str, ...]] = []
        self._attempts = {frozenset(self.demands): nearest}

    def attempt(self, demands: Collection[str]) -> Point:
        key = frozenset(demands)
        if key not in self._attempts:
            part = self.problem.with_conditions([c for c in self.problem.conditions if c.demand in key])
            point = any_solution(part, self.random)
            self._attempts[key] = replace(point, jacobian=point.jacobian[:0].copy())
        return self._attempts[key]

    def possible(self, demands: Collection[str]) -> bool:
        return not demands or self.attempt(demands).is_met

    def largest_set(self) -> list[str]:
        suspects = [demand for demand in self.demands if self.missed_by[demand] > TOLERANCE]
        self.conflicts = [(demand,) for demand in suspects if not self.possible([demand])]
        given_up: set[str] = set()
        while True:
            if len(self.conflicts) <= _EXACT_ROUNDS:
                given_up = set()
            given_up |= self._cheapest_to_give_up([c for c in self.conflicts if given_up.isdisjoint(c)])
            kept = [demand for demand in self.demands if demand not in given_up]
            if self.possible(kept):
                return kept
            self.conflicts.append(self._minimal_conflict(kept))

    def _minimal_conflict(self, demands: list[str]) -> tuple[str, ...]:
        size = 1
        while self.possible(demands[:size]):
            size *= 2
        members = demands[:size]
        for demand in reversed(demands[:size]):
            others = [member for member in members if member != demand]
            if not self.possible(others):
                members = others
        return tuple(members)

    def _cheapest_to_give_up(self, conflicts: list[tuple[str, ...]]) -> set[str]:
        """A member of each conflict: as few as can be at each priority, from the highest down.

        Among equal choices, those go that the network is furthest from.
        """
        members = list(dict.fromkeys(demand for conflict in conflicts for demand in conflict))
        if not members:
            return set()
        priority_of = {condition.demand: condition.priority for condition in self.problem.conditions}
        priorities = np.array([priority_of[demand] for demand in members])
        distances = _by_demand(self.problem.start())
        rules = [LinearConstraint([[demand in conflict for demand in members] for conflict in conflicts], 1)]
        costs = [1.0 * (priorities == level) for level in np.unique(priorities)[::-1]]
        for cost in [*costs, np.array([1 / (1 + distances[demand]) for demand in members])]:
            best = milp(cost, constraints=rules, integrality=1, bounds=(0, 1))
            rules.append(LinearConstraint(cost, ub=best.fun + 0.5))
        return {demand for demand, chosen in zip(members, best.x, strict=True) if chosen > 0.5}


def _by_demand(point: Point) -> dict[str, float]:
    """The largest violation of each hard demand."""
    missed_by: dict[str, float] = {}
    for condition, violation in zip(point.problem.conditions, np.abs(point.violation), strict=True):
        if condition.weight is None:
            missed_by[condition.demand] = max(missed_by.get(condition.demand, 0.0), violation)
    return missed_by


def _nearest_miss(nearest: Point) -> Point:
    """The least change that goes nearly all the way to `nearest`."""
    problem, relaxed = nearest.problem, []
    starts = problem.start().quantities
    for condition, start, end in zip(problem.conditions, starts, nearest.quantities, strict=True):
        if condition.shortfall(end) > condition.tolerance:
            gained = condition.shortfall(end) < (1 - _NOT_WORTH_IT) * condition.shortfall(start)
            wanted = end + _NOT_WORTH_IT * (start - end) if gained else start
            relation = "<=" if wanted > condition.wanted else ">="
            condition = replace(condition, relation=relation, wanted=wanted)
        relaxed.append(condition)
    part = problem.with_conditions(relaxed)
    point = part.start()
    if point.is_met:
        return point
    point = reach(point, steps=40)
    return lessen(point if point.is_met else part.at(nearest.x), 1e-5, 30)


def _obstacle(nearest: Point) -> Obstacle:
    problem, worst = nearest.problem, int(np.abs(nearest.violation).argmax())
    layout, condition = problem.network.layout, problem.conditions[worst]
    idle = tuple(layout.names[node] for node in _idle_evidence(layout, condition))
    nodes = [node for term in condition.terms for node in problem.queries[term].plan.relevant_nodes]
    held = np.isin(layout.node_of_entry, nodes) & ~problem.freedom.movable
    has_zeros = (held & (problem.network.values == 0)).any()
    causes = {"independent": idle, "zeros": has_zeros, "limit": problem.space.size, "held": True}
    kind = next(kind for kind, applies in causes.items() if applies)
    return Obstacle(condition.demand, kind, condition.quantity, float(nearest.quantities[worst]), idle)


def _idle_evidence(layout: Layout, condition: Condition) -> list[int]:
    """The nodes in which two compared probabilities of one event differ, if the graph cuts them off."""
    one, other = condition.terms[0], condition.terms[-1]
    if one.targets != other.targets or not np.array_equal(one.event, other.event):
        return []
    nodes = sorted({*one.evidence.nodes, *other.evidence.nodes})
    differing = [
        n for n in nodes if len({term.evidence.only([n]).describe(layout) for term in (one, other)}) > 1
    ]
    fixed = set(one.evidence.states) - set(differing)
    return [] if _connected(layout, one.targets, nodes, fixed) & set(differing) else differing


def _connected(layout: Layout, targets: Sequence[int], observed: Sequence[int], fixed: set[int]) -> set[int]:
    """The nodes that are not d-separated from the targets: paths in the moral graph of the ancestors."""
    families = [{node, *layout.parents[node]} - fixed for node in layout.ancestors([*targets, *observed])]
    reached = set(targets)
    while touching := [family for family in families if family & reached]:
        families = [family for family in families if not family & reached]
        reached = reached.union(*touching)
    return reached
