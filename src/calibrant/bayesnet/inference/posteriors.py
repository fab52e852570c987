"""Posteriors of one node, of several jointly, and of every node."""

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import numpy as np
import pandas as pd

from calibrant.bayesnet.evidence import Evidence
from calibrant.bayesnet.inference.engine import Query, find_plan
from calibrant.bayesnet.layout import Layout
from calibrant.bayesnet.model import Model
from calibrant.core.errors import InputError
from calibrant.core.results import Reportable

_COSTLY = 1e8


class Marginals(Mapping[str, pd.Series], Reportable):
    """The posterior of every node. `probabilities` holds them end to end, in the order of the nodes."""

    report_page: ClassVar[str] = "bayesnet.questions:posteriors_page"

    def __init__(self, layout: Layout, probabilities: np.ndarray) -> None:
        self._layout = layout
        self.probabilities = probabilities

    def __getitem__(self, name: str) -> pd.Series:
        node = self._layout.index[name]
        start, end = self._layout.state_starts[node : node + 2].tolist()
        return _by_state(self._layout, node, self.probabilities[start:end].copy())

    def __iter__(self) -> Iterator[str]:
        return iter(self._layout.names)

    def __len__(self) -> int:
        return len(self._layout.names)

    def to_dict(self) -> dict[str, dict[str, float]]:
        """Node, then state, then probability."""
        numbers = iter(self.probabilities.tolist())
        pairs = zip(self._layout.names, self._layout.states, strict=True)
        return {name: {state: next(numbers) for state in states} for name, states in pairs}

    def __repr__(self) -> str:
        return f"Marginals({self.to_dict()})"


def posterior(network: Model, target: str | Sequence[str], evidence: Evidence) -> pd.Series:
    """P(target | evidence), by state, or by combination of states for several nodes."""
    layout = network.layout
    if not isinstance(target, list | tuple):
        node = layout.node(str(target))
        return _by_state(layout, node, Query(network, (node,), evidence).run().posterior)
    nodes = tuple(layout.node(name) for name in target)
    if not nodes or len(set(nodes)) < len(nodes):
        raise InputError(f"Name one or more different nodes to query; got {target!r}.")
    if len(nodes) == 1:
        return posterior(network, target[0], evidence)
    joint = Query(network, nodes, evidence).run().posterior
    return pd.Series(joint, pd.MultiIndex.from_product([layout.states[n] for n in nodes], names=target))


def marginals(network: Model, evidence: Evidence) -> Marginals:
    """Every node's posterior: a table entry times its derivative is the posterior of its family."""
    layout = network.layout
    probabilities = np.zeros(layout.state_starts[-1])
    for group in _groups(network, evidence):
        query = Query(network, (), evidence, group)
        mass = query.run().gradient(np.ones(1)) * network.values[query.entries]
        found = np.bincount(layout.state_of_entry[query.entries], mass, len(probabilities))
        np.maximum(probabilities, found, out=probabilities)
    probabilities /= np.repeat(np.add.reduceat(probabilities, layout.state_starts[:-1]), layout.cards)
    return Marginals(layout, probabilities)


def _groups(network: Model, evidence: Evidence) -> Sequence[Sequence[int]]:
    """All nodes at once, unless a pass for each leaf and its ancestors is cheaper or alone fits."""
    layout = network.layout
    everything = range(len(layout.names))
    whole = find_plan(layout, (), evidence, everything)
    fits = whole.n_bytes <= network.memory_limit_gb * 1e9
    if fits and whole.cost < _COSTLY:
        return [everything]
    covered = {parent for parents in layout.parents for parent in parents} | set(evidence.nodes)
    leaves = [(node,) for node in everything if node not in covered]
    cost = 0.0
    for leaf in leaves if fits else ():
        cost += find_plan(layout, (), evidence, leaf).cost
        if cost > whole.cost:
            return [everything]
    return leaves or [everything]


def _by_state(layout: Layout, node: int, probabilities: np.ndarray) -> pd.Series:
    states = layout.cache.get(("states", node))
    if states is None:
        states = layout.cache["states", node] = pd.Index(layout.states[node], dtype=object)
    return pd.Series(probabilities, states.view(), name=layout.names[node], copy=False)
