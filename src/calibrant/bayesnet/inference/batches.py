"""Inference for a whole table of cases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from calibrant.bayesnet.cases.table import Cases, checked_cases
from calibrant.bayesnet.evidence import NO_EVIDENCE, ImpossibleEvidenceError
from calibrant.bayesnet.inference import circuit
from calibrant.bayesnet.inference.engine import SMALLEST_SAFE, Plan, Propagation, Query, why_impossible
from calibrant.bayesnet.model import Model
from calibrant.bayesnet.notation import as_names
from calibrant.core.arrays import Floats, Positions
from calibrant.core.errors import InputError
from calibrant.core.rows import Inputs
from calibrant.core.wording import listing
from calibrant.tables import as_frame

# Planning for one case's own gaps takes about as long as this many steps of a circuit, for each node.
_PLANNING_COST = 700
_BYTES_PER_ENTRY = 2 * 8 * circuit.LANES


@dataclass(frozen=True)
class Batch:
    """What one pass over the cases found. An impossible case has -inf, and adds nothing to the rest."""

    network: Model
    cases: Cases
    log_probabilities: Floats
    expected_counts: Floats
    """For each table entry, how many cases are expected to have its state and its parents' states."""
    per_case: Floats
    """The same for each case alone, summed into the groups that were asked for: (groups, cases)."""

    def describe_impossible(self) -> str:
        """The rows that the network rules out and why, or nothing."""
        ruled_out = np.flatnonzero(np.isneginf(self.log_probabilities))
        if not len(ruled_out):
            return ""
        first, *others = map(str, self.cases.positions[ruled_out] + 1)
        cause = why_impossible(self.network, self.cases.evidence(ruled_out[0]))
        more = f" So {'are rows' if len(others) > 1 else 'is row'} {listing(others)}." if others else ""
        return f"Row {first} of the cases is impossible: {cause}.{more}"

    def checked(self) -> Self:
        """The batch, unless the network gives probability zero to a case."""
        if found := self.describe_impossible():
            raise ImpossibleEvidenceError(
                f"{found} Correct the cases or, if they are right, let the network learn from them: "
                "calibrant bayesnet learn --free-zeros."
            )
        return self


class CaseEngine:
    """Runs cases on any tables that keep the zeros of `network`.

    All cases share one circuit if that is cheap. Otherwise each gets a plan for its own gaps, in which its
    observations cut the network into small pieces.
    """

    def __init__(self, network: Model, cases: Cases, wanted: Sequence[int] = ()) -> None:
        layout = network.layout
        self.network, self.wanted = network, tuple(wanted)
        self.terms: np.ndarray | None = None
        plan = Plan(layout, (), NO_EVIDENCE, [*cases.nodes.tolist(), *wanted])
        own_plan = Plan(layout, (), cases.evidence(0), self.wanted)
        fits = plan.n_bytes / 16 * _BYTES_PER_ENTRY + 16 * plan.cost <= network.memory_limit_gb * 1e9
        if not fits or plan.cost > _PLANNING_COST * len(plan.nodes) + 2 * own_plan.cost:
            return
        self.size = plan.size
        self.entries = np.flatnonzero(np.isin(layout.node_of_entry, plan.nodes))
        live = np.zeros(plan.size, dtype=bool)
        live[: plan.n_inputs + 1] = np.append(network.values[self.entries] > 0, True)
        steps = np.empty((plan.n_steps, 2), np.uint32)
        self.terms = circuit.unroll(plan.factors, plan.cards, plan.unit, steps, live)
        row_of_node = np.full(len(layout.names), -1)
        row_of_node[cases.nodes] = np.arange(len(cases.nodes))
        nodes = layout.node_of_entry[self.entries]
        own_states = layout.state_of_entry[self.entries] - layout.state_starts[nodes]
        self.switches = np.column_stack([row_of_node[nodes], own_states]).astype(np.int32)

    def run(
        self, values: Floats, cases: Cases, *, count: bool = False, groups: Positions | None = None
    ) -> Batch:
        """One pass. `groups` gives each table entry its row of `per_case`, or -1."""
        groups = np.full(len(values), -1) if groups is None else groups
        chances, counts = np.zeros(len(cases)), np.zeros(len(values))
        per_case = np.zeros((groups.max() + 1, len(cases)))
        if self.terms is not None:
            totals = np.zeros(len(self.entries) if count else 0)
            observations = self.switches, cases.states, cases.counts
            results = chances, totals, groups[self.entries], per_case
            circuit.propagate(
                self.terms, self.size, values[self.entries], *observations, SMALLEST_SAFE, *results
            )
            counts[self.entries[: len(totals)]] = totals

        left = np.flatnonzero(chances < SMALLEST_SAFE)
        logs = np.log(np.maximum(chances, SMALLEST_SAFE, out=chances), out=chances)
        for case in left.tolist():
            query = Query(self.network, (), cases.evidence(case), self.wanted)
            run = Propagation(query, values)
            logs[case] = run.log_probability
            if run.possible and (count or len(per_case)):
                mass = run.gradient(np.ones(1)) * values[query.entries]
                counts[query.entries] += cases.counts[case] * mass
                per_case[:, case] = np.bincount(groups[query.entries] + 1, mass, len(per_case) + 1)[1:]
        return Batch(self.network, cases, logs, counts, per_case)


def run_cases(network: Model, cases: Cases, targets: Sequence[int] = ()) -> Batch:
    """One pass with the network's own tables. `per_case` holds the targets' posteriors, state after state."""
    layout = network.layout
    row_of_state = np.full(layout.state_starts[-1], -1)
    states = [state for node in targets for state in range(*layout.state_starts[node : node + 2])]
    row_of_state[states] = np.arange(len(states))
    engine = CaseEngine(network, cases, targets)
    batch = engine.run(network.values, cases, groups=row_of_state[layout.state_of_entry])
    np.minimum(batch.per_case, 1, out=batch.per_case)  # rounding can pass certainty
    return batch


def posteriors(network: Model, table: Inputs, targets: str | Sequence[str] | None) -> pd.DataFrame:
    """See `Network.posteriors`."""
    layout, frame = network.layout, as_frame(table)
    cases = checked_cases(network, frame)
    names = layout.names if targets is None else as_names(targets)
    nodes = list(dict.fromkeys(layout.node(name) for name in names))
    if not nodes:
        raise InputError("Name one or more nodes as targets, or leave them out to get every node.")
    if targets is not None:
        cases = cases.without(nodes)
    batch = run_cases(network, cases, nodes).checked()
    pairs = [(layout.names[node], state) for node in nodes for state in layout.states[node]]
    columns = pd.MultiIndex.from_tuples(pairs, names=["node", "state"])
    if isinstance(targets, str):
        columns = columns.droplevel("node").rename(None)
    return pd.DataFrame(batch.per_case.T, frame.index, columns, copy=False)


def log_likelihoods(network: Model, table: Inputs) -> pd.Series:
    """See `Network.log_likelihoods`."""
    frame = as_frame(table)
    batch = run_cases(network, checked_cases(network, frame))
    return pd.Series(batch.log_probabilities, frame.index, name="log_likelihood")
