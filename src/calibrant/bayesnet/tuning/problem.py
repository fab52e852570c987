"""Demands as functions of the search's variables: their residuals and derivatives."""

import copy
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from calibrant.bayesnet.inference.engine import Propagation, Query
from calibrant.bayesnet.limits import check_memory
from calibrant.bayesnet.model import Model
from calibrant.bayesnet.tuning.demands import Condition, Probability
from calibrant.bayesnet.tuning.freedom import Freedom
from calibrant.bayesnet.tuning.space import Cost, Space
from calibrant.core.errors import InputError

Scale = Literal["odds", "plain", "log"]

# Work is counted in table entries, not seconds, so that results do not depend on the machine.
CHEAP, COSTLY = 1.2e5, 3e7
# How nearly the least change is found in a cheap problem, a middling one and a costly one. Any nearer,
# and the search spends most of its steps on rounding.
_PRECISIONS = (1e-9, 1e-6, 1e-3)
# The fixed work of an evaluation, and of each pass in it.
_OVERHEAD, _PASS_OVERHEAD = 50_000, 5000

_TINY = 1e-18
# Certainty lies infinitely far away in log-odds; this is well within the tolerance of it.
_NEARLY_CERTAIN = 1e-8
# Aiming just inside an inequality lets it survive rounding.
_MARGIN = 1e-10
# A difference has no log-odds. Its miss counts as it would between probabilities near one half.
_ODDS_PER_DIFFERENCE = 4


class Queries:
    """One query for each distinct pair of targets and evidence among the demands."""

    def __init__(self, network: Model, conditions: Sequence[Condition]) -> None:
        self._of_term: dict[Probability, Query] = {}
        distinct: dict[object, Query] = {}
        for term in (term for condition in conditions for term in condition.terms):
            likelihoods = tuple((node, own.tobytes()) for node, own in term.evidence.likelihoods.items())
            key = term.targets, frozenset(term.evidence.states.items()), likelihoods
            if key not in distinct:
                distinct[key] = Query(network, term.targets, term.evidence)
            self._of_term[term] = distinct[key]

    def __getitem__(self, term: Probability) -> Query:
        return self._of_term[term]

    def values(self, conditions: Sequence[Condition]) -> np.ndarray:
        """Each condition's quantity in the network as it is. Refuses impossible evidence."""
        posteriors = {query: query.run().posterior for query in dict.fromkeys(self._of_term.values())}
        return np.array(
            [c.value([posteriors[self[term]] @ term.event for term in c.terms]) for c in conditions]
        )


@dataclass(frozen=True)
class Point:
    """A `problem` at `x`. A `violation` is a hard condition's residual, less what an inequality allows."""

    problem: "Problem"
    x: np.ndarray
    quantities: np.ndarray
    residual: np.ndarray
    jacobian: np.ndarray
    violation: np.ndarray
    error: float

    @property
    def values(self) -> np.ndarray:
        """All entries of the network."""
        return self.problem.space.values(self.x)

    @property
    def is_met(self) -> bool:
        """Whether every hard condition holds, with room to spare."""
        pairs = zip(self.problem.conditions, self.quantities, strict=True)
        return all(c.shortfall(value) <= 0.9 * c.tolerance for c, value in pairs if c.weight is None)

    def with_cost(self, cost: Cost) -> "Point":
        """The same point, with something else to minimise than the change."""
        problem = copy.copy(self.problem)
        problem.cost = cost
        return replace(self, problem=problem)

    def total(self) -> float:
        """The cost together with that of missing the soft demands."""
        return self.problem.cost(self.x)[0] + self.problem.penalty(self.residual)


class Problem:
    """Conditions, with the equalities first, over the entries that can affect them."""

    def __init__(self, queries: Queries, conditions: Sequence[Condition], freedom: Freedom) -> None:
        self.queries, self.freedom, self.network = queries, freedom, freedom.network
        self.conditions = sorted(conditions, key=lambda condition: _aim(condition)[0] != "=")
        relations, wanted = zip(*map(_aim, self.conditions), strict=True)
        self.n_equal = relations.count("=")
        self._sign = np.where(np.array(relations) == ">=", -1.0, 1.0)
        self._wanted = np.array(wanted)
        self._is_probability = np.array([condition.kind == "probability" for condition in self.conditions])
        self._is_ratio = np.array([condition.kind == "ratio" for condition in self.conditions])

        self._uses: dict[Query, list[tuple[int, int, np.ndarray]]] = {}
        for number, condition in enumerate(self.conditions):
            for place, term in enumerate(condition.terms):
                self._uses.setdefault(queries[term], []).append((number, place, term.event))
        layout = self.network.layout
        matter = np.zeros(layout.size, dtype=bool)
        for query in self._uses:
            relevant = np.zeros(len(layout.names), dtype=bool)
            relevant[query.plan.relevant_nodes] = True
            matter[query.entries[relevant[layout.node_of_entry[query.entries]]]] = True
        self.space = space = Space(freedom, matter)
        self.cost: Cost = space.change
        task = f"Tuning {space.size:,} parameters to {len(conditions):,} demands"
        check_memory(task, 8 * 7 * space.size * len(conditions), self.network.memory_limit_gb)

        self.is_hard = np.array([condition.weight is None for condition in self.conditions])
        stretch = np.where(self._is_probability | self._is_ratio, 1, _ODDS_PER_DIFFERENCE**2)
        weights = np.array([condition.weight or 0.0 for condition in self.conditions])
        self._weights = stretch * weights / space.least_resistance
        # A residual r that remains costs r² / (2 · give).
        self.give = np.divide(0.5, self._weights, out=np.zeros(len(conditions)), where=~self.is_hard)

        variable, share = np.full(layout.size, space.size), np.zeros(layout.size)
        variable[space.entries], share[space.entries] = space.variable_of_entry, space.share
        self._chain = {query: (variable[query.entries], share[query.entries]) for query in self._uses}
        self._at_zeros = bool((space.origin == 0).any())
        # Roughly the table entries that one evaluation is worth, which sets how long searches go on.
        passes = sum((query.plan.cost + _PASS_OVERHEAD) * len(uses) for query, uses in self._uses.items())
        self.work = _OVERHEAD + passes + 3 * space.size * len(conditions)
        self.precision = _PRECISIONS[bisect((CHEAP, COSTLY), self.work)]

    def with_conditions(self, conditions: Sequence[Condition]) -> "Problem":
        return Problem(self.queries, conditions, self.freedom)

    def with_free(self, free: np.ndarray) -> "Problem":
        """The problem with only the marked entries as parameters."""
        return Problem(self.queries, self.conditions, replace(self.freedom, free=free))

    def penalty(self, residual: np.ndarray) -> float:
        return 0.0 if self.is_hard.all() else float(self._weights @ self._excess(residual) ** 2)

    def start(self) -> Point:
        """The network as it is, moved within the bounds."""
        return self.at(self.space.start)

    def at(self, x: np.ndarray, scale: Scale = "odds") -> Point:
        """Evaluate. On the "odds" scale, posteriors are nearly linear in the parameters' log-odds."""
        values, size = self.space.values(x), self.space.size
        terms = np.zeros((2, len(self.conditions)))
        complement = np.ones(len(self.conditions))
        jacobian = np.zeros((len(self.conditions), size))
        second_terms = {}
        for query, uses in self._uses.items():
            run = Propagation(query, values)
            if not run.possible:
                return Point(self, x, terms[0] + np.nan, complement, jacobian, complement + np.inf, np.inf)
            variable, share = self._chain[query]
            for number, place, event in uses:
                terms[place, number] = chance = run.posterior @ event
                complement[number] = run.posterior @ (1 - event)  # 1 - chance would cancel near certainty
                weights = np.where(event, complement[number], -chance)
                row = np.bincount(variable, run.gradient(weights, self._at_zeros) * share, size + 1)[:size]
                if place:
                    second_terms[number] = row
                else:
                    jacobian[number] = row

        quantities = terms[0] - terms[1]
        for number, row in second_terms.items():
            if self._is_ratio[number]:
                above, below = terms[:, number] + _TINY
                quantities[number] = above / below
                jacobian[number] = (jacobian[number] - quantities[number] * row) / below
            else:
                jacobian[number] -= row
        residual, slope = self._residuals(quantities, complement, scale)
        jacobian *= (self._sign * slope)[:, None]
        residual *= self._sign
        residual[self.n_equal :] += _MARGIN
        violation = self.violation(residual)
        return Point(self, x, quantities, residual, jacobian, violation, float(violation @ violation))

    def _residuals(
        self, value: np.ndarray, complement: np.ndarray, scale: Scale
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each quantity's distance from its aim on a scale, and the scale's slope there."""
        residual, slope = value - self._wanted, np.ones(len(value))
        logged = self._is_ratio if scale == "plain" else self._is_ratio | self._is_probability
        residual[logged] = np.log((value[logged] + _TINY) / (self._wanted[logged] + _TINY))
        slope[logged] = 1 / (value[logged] + _TINY)
        if scale == "odds":
            odds = self._is_probability
            residual[odds] -= np.log((complement[odds] + _TINY) / (1 - self._wanted[odds] + _TINY))
            slope[odds] += 1 / (complement[odds] + _TINY)
        return residual, slope

    def violation(self, residual: np.ndarray) -> np.ndarray:
        return self._excess(residual) * self.is_hard

    def _excess(self, residual: np.ndarray) -> np.ndarray:
        return np.concatenate([residual[: self.n_equal], np.maximum(residual[self.n_equal :], 0)])


def checked_problem(conditions: Sequence[Condition], freedom: Freedom) -> Problem:
    """The problem, unless a demand rests on evidence that is impossible."""
    queries = Queries(freedom.network, conditions)
    queries.values(conditions)
    problem = Problem(queries, conditions, freedom)
    if freedom.forced.any() and not np.isfinite(problem.start().error):
        raise InputError("Within the bounds, the evidence of a demand is impossible. Widen the bounds.")
    return problem


def _aim(condition: Condition) -> tuple[str, float]:
    """The relation and the number that the search aims at."""
    relation, wanted = condition.relation, condition.wanted
    if condition.kind == "probability":
        if wanted <= 1e-12:
            return ("<=", 1.0) if relation == ">=" else ("<=", _NEARLY_CERTAIN)
        if wanted >= 1 - 1e-9 and relation != "<=":
            return ">=", 1 - _NEARLY_CERTAIN
    return relation, wanted
