"""Plans, made once for each pattern of targets and observed nodes, and propagations that run them."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from calibrant.bayesnet.evidence import Evidence, ImpossibleEvidenceError
from calibrant.bayesnet.inference import passes
from calibrant.bayesnet.inference.ordering import best_order
from calibrant.bayesnet.inference.products import RELEVANT, SCOPE, SIZE, SMALL, START, WIDTH, plan_products
from calibrant.bayesnet.layout import Layout
from calibrant.bayesnet.limits import check_memory
from calibrant.bayesnet.model import Model
from calibrant.core.errors import LimitError

Nodes = Sequence[int]

# No factor or derivative exceeds 1, so whatever underflows is negligible beside a result this large.
SMALLEST_SAFE = 1e-200
_CACHED_FACTORS = 400_000
# No machine has the memory for a plan this costly, and its sizes could overflow.
_HOPELESS_COST = 1e15
# The passes index their workspace with 32 bits.
_LARGEST_WORKSPACE = 2**32


class Plan:
    """How to sum the tables of `targets`, `also`, the evidence and their ancestors down to the targets.

    All other tables sum to one and are left out.
    """

    def __init__(self, layout: Layout, targets: Nodes, evidence: Evidence, also: Nodes) -> None:
        hard, soft = list(evidence.states), list(evidence.likelihoods)
        self.nodes = np.array(layout.ancestors([*targets, *hard, *soft, *also]), dtype=np.int64)
        self.families = layout.families[self.nodes]
        self.starts = layout.offsets[self.nodes]
        if soft:  # likelihoods are further tables, stored after the parameters
            alone = np.full((len(soft), self.families.shape[1]), -1)
            alone[:, -1] = soft
            lengths = layout.cards[soft]
            self.families = np.concatenate([self.families, alone])
            self.starts = np.concatenate([self.starts, layout.size + np.cumsum(lengths) - lengths])

        is_variable = np.zeros(len(layout.names) + 1, dtype=bool)  # the extra place answers for padding
        is_variable[self.nodes] = True
        is_variable[hard] = False
        number = np.where(is_variable, is_variable.cumsum() - 1, -1)
        scopes, kept = number[self.families], number[list(targets)]
        self.cards = layout.cards[is_variable[:-1]]
        self.unit = len(scopes)
        self.no_states = np.full(len(layout.names), -1)

        order, cost = best_order(scopes, self.cards, kept)
        self.cost = cost + math.prod(float(layout.cards[target]) for target in targets)
        self.n_bytes = math.inf
        if self.cost > _HOPELESS_COST:
            return
        factors = plan_products(scopes, self.cards, order, kept)
        self.factors = np.ascontiguousarray(factors[:, : SCOPE + factors[:, WIDTH].max()])
        self.n_parameters = int(factors[len(self.nodes), START])
        self.n_inputs = int(factors[self.unit, START])
        self.result_start = int(factors[-1, START])
        self.size = self.result_start + int(factors[-1, SIZE])
        self.n_steps = int(factors[:, SIZE].max() + factors[factors[:, SMALL], SIZE].max())
        if self.size < _LARGEST_WORKSPACE:
            self.n_bytes = 16 * self.size + 8 * self.n_steps

    @property
    def relevant_nodes(self) -> np.ndarray:
        """The nodes whose tables can affect the posterior of the targets."""
        return self.nodes[self.factors[: len(self.nodes), RELEVANT] > 0]

    @property
    def cut_off_nodes(self) -> np.ndarray:
        """The nodes whose tables affect only the probability of the evidence."""
        return self.nodes[self.factors[: len(self.nodes), RELEVANT] == 0]


def find_plan(layout: Layout, targets: tuple[int, ...], evidence: Evidence, also: Nodes = ()) -> Plan:
    """The plan for this pattern, from the layout's cache if it is there."""
    plans = layout.cache.setdefault("plans", {})
    key = (targets, frozenset(evidence.states), tuple(evidence.likelihoods), also)
    plan = plans.get(key)
    if plan is None:
        plan = Plan(layout, targets, evidence, also)
        if len(plans) * 2 * len(layout.names) > _CACHED_FACTORS:
            plans.pop(next(iter(plans)), None)
        plans[key] = plan
    return plan


class Query:
    """A plan with the observed states filled in. It runs on any parameters of the same layout."""

    def __init__(
        self, network: Model, targets: tuple[int, ...], evidence: Evidence, also: Nodes = ()
    ) -> None:
        layout = network.layout
        self.network, self.evidence = network, evidence
        for target in targets:
            if target in evidence.states:  # a target must stay a variable
                certain = {target: evidence.weights(target, layout)}
                evidence = Evidence(evidence.without(target).states, evidence.likelihoods | certain)
        self.plan = plan = find_plan(layout, targets, evidence, also)
        check_memory("Exact inference for this query", plan.n_bytes, network.memory_limit_gb)
        states = plan.no_states.copy()
        for node, state in evidence.states.items():
            states[node] = state
        self.inputs = passes.locate(plan.families, plan.starts, layout.cards, states, plan.n_inputs)
        self.entries = self.inputs[: plan.n_parameters]
        self.likelihoods, self.log_scale = [], 0.0
        for weights in evidence.likelihoods.values():
            self.likelihoods.append(weights / weights.max())
            self.log_scale += math.log(weights.max())

    def run(self) -> "Propagation":
        """Propagate the network's own parameters, and refuse impossible evidence."""
        propagation = Propagation(self, self.network.values)
        if not propagation.possible:
            raise ImpossibleEvidenceError(
                f"The evidence is impossible: {why_impossible(self.network, self.evidence)}. "
                "Correct or remove one of these observations."
            )
        return propagation


class Propagation:
    """One forward pass: the posterior of the targets, flattened, and the probability of the evidence."""

    def __init__(self, query: Query, values: np.ndarray) -> None:
        self.plan = plan = query.plan
        if query.likelihoods:
            values = np.concatenate([values, *query.likelihoods])
        self.steps = np.empty((plan.n_steps, 2), np.uint32)
        self.work = work = np.empty(plan.size)
        work[: plan.n_inputs] = values[query.inputs]
        work[plan.n_inputs] = 1.0
        passes.forward(plan.factors, plan.cards, plan.unit, self.steps, work, False)
        result = work[plan.result_start :]
        self.total = total = sum(result.tolist())  # quicker than NumPy on a few numbers
        self.logs = total < SMALLEST_SAFE
        if self.logs:
            with np.errstate(divide="ignore"):
                np.log(work[: plan.n_inputs + 1], out=work[: plan.n_inputs + 1])
            passes.forward(plan.factors, plan.cards, plan.unit, self.steps, work, True)
            self.log_total = float(np.logaddexp.reduce(result))
            self.possible = self.log_total > -math.inf
            self.posterior = np.exp(result - (self.log_total if self.possible else np.nan))
        else:
            self.log_total, self.possible, self.posterior = math.log(total), True, result / total
        self.log_probability = self.log_total + query.log_scale

    def gradient(self, weights: np.ndarray, at_zeros: bool = False) -> np.ndarray:
        """Derivatives of Σ weights · P(targets, e), divided by P(e), for the entries of the query."""
        if not self.logs:
            return self._backward(np.zeros(self.plan.size), weights / self.total, at_zeros)
        gradient = np.zeros(self.plan.n_parameters)
        for sign in (1, -1):
            if (sign * weights > 0).any():
                with np.errstate(divide="ignore"):
                    seed = np.log(np.maximum(sign * weights, 0)) - self.log_total
                slopes = self._backward(np.full(self.plan.size, -np.inf), seed, at_zeros)
                gradient += sign * np.exp(np.minimum(slopes, 300))
        return gradient

    def _backward(self, slopes: np.ndarray, seed: np.ndarray, at_zeros: bool) -> np.ndarray:
        plan = self.plan
        slopes[plan.result_start :] = seed
        passes.backward(
            plan.factors, plan.cards, plan.unit, self.steps, self.work, slopes, self.logs, at_zeros
        )
        return slopes[: plan.n_parameters]


def why_impossible(network: Model, evidence: Evidence) -> str:
    """Names a set of observations that is impossible, and possible without any one of them."""

    def impossible(nodes: list[int]) -> bool:
        return not Propagation(Query(network, (), evidence.only(nodes)), network.values).possible

    culprits: list[int] = []
    suspects = evidence.nodes
    with suppress(LimitError):  # with fewer observations the network can be harder to sum
        while suspects and not impossible(culprits):
            last = bisect_left(
                range(len(suspects)), True, key=lambda k: impossible(culprits + suspects[: k + 1])
            )
            culprits.append(suspects[last])
            del suspects[last:]
        evidence = evidence.only(culprits[::-1])
    return f"the network gives probability zero to {evidence.describe(network.layout)}"
