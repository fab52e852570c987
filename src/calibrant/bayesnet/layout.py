"""A network's graph, and where each table entry sits in one flat vector of parameters."""

import itertools
import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from calibrant.bayesnet import limits
from calibrant.bayesnet.notation import StateSet, assignment, node_text, parse_expression, probability_text
from calibrant.core.errors import InputError, suggestion


class NodeError(InputError):
    """A fault in one node. A file reader adds the line on which the node or its row stands."""

    def __init__(self, message: str, node: str = "", row: int | None = None) -> None:
        super().__init__(message)
        self.node = node
        self.row = row


class Layout:
    """Nodes are numbered as given. In a table the node's state varies fastest, then the last parent.

    Networks that differ only in their numbers share one layout, and with it their inference plans.
    """

    def __init__(
        self, names: Sequence[str], states: Sequence[tuple[str, ...]], parents: Sequence[tuple[str, ...]]
    ) -> None:
        if not names:
            raise InputError("The network has no nodes. Give at least one.")
        limits.check_nodes(len(names))
        self.names = tuple(names)
        self.states = tuple(states)
        self.index = {name: node for node, name in enumerate(names)}
        self.state_index = [{state: k for k, state in enumerate(own)} for own in states]
        for node, own in enumerate(parents):
            self._check_node(node, own)
        self.parents = [tuple([self.index[parent] for parent in own]) for own in parents]
        cards = [len(own) for own in states]
        self.shapes = [tuple([cards[member] for member in (*own, k)]) for k, own in enumerate(self.parents)]
        offsets = [0, *itertools.accumulate(map(math.prod, self.shapes))]
        for name, own, end in zip(names, parents, offsets[1:], strict=True):
            limits.check_table(name, len(own), end)
        self.offsets = np.array(offsets)
        self.size = offsets[-1]
        self.cards = np.array(cards)
        self.order = self._parents_first()
        self.cache: dict[Any, Any] = {}

    def _check_node(self, node: int, parents: tuple[str, ...]) -> None:
        name, states = self.names[node], self.states[node]
        if not name or self.index[name] != node:
            raise NodeError(f"The node name {name!r} is empty or used twice. Give each node its own.", name)
        if not states or "" in states or len(self.state_index[node]) < len(states):
            raise NodeError(f"Node {name!r} needs states with distinct names; it has {states[:20]}.", name)
        if len(set(parents)) < len(parents):
            raise NodeError(f"Node {name!r} lists a parent twice. Remove the repeat.", name)
        for parent in parents:
            if parent not in self.index:
                advice = suggestion(parent, self.names)
                raise NodeError(f"Node {name!r} has the unknown parent {parent!r}. {advice}", name)

    def _parents_first(self) -> list[int]:
        if all(max(own) < node for node, own in enumerate(self.parents) if own):
            return list(range(len(self.names)))
        try:
            return list(TopologicalSorter(dict(enumerate(self.parents))).static_order())
        except CycleError as error:
            cycle = [self.names[node] for node in error.args[1]]
            message = f"The arcs form a cycle through node {cycle[0]!r}: {' -> '.join(cycle)}. Remove one."
            raise NodeError(message, cycle[0]) from None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "cache": {}}

    def node(self, name: str) -> int:
        """The number of a node."""
        try:
            return self.index[str(name)]
        except KeyError:
            raise InputError(f"Unknown node {name!r}. {suggestion(name, self.names)}") from None

    def state(self, node: int, name: object) -> int:
        """The number of a state. The number 1 means the state named "1", never a position."""
        try:
            return self.state_index[node][str(name)]
        except KeyError:
            advice = suggestion(name, self.states[node])
            raise InputError(f"Node {self.names[node]!r} has no state {name!r}. {advice}") from None

    def states_in(self, node: int, chosen: object) -> list[int]:
        """The numbers of one state, or of a `StateSet`, in ascending order."""
        if not isinstance(chosen, StateSet):
            return [self.state(node, chosen)]
        named = {self.state(node, name) for name in chosen.names}
        states = [state for state in range(self.cards[node]) if (state in named) != chosen.excluded]
        if not states:
            raise InputError(f"No state of {self.names[node]!r} is left. Allow at least one.")
        return states

    def ancestors(self, nodes: Iterable[int]) -> list[int]:
        """The nodes and all their ancestors, in ascending order."""
        found = set(nodes)
        waiting = list(found)
        for node in waiting:
            for parent in self.parents[node]:
                if parent not in found:
                    found.add(parent)
                    waiting.append(parent)
        return sorted(found)

    def span(self, node: int) -> slice:
        """Where a node's table lies among the parameters."""
        return slice(int(self.offsets[node]), int(self.offsets[node + 1]))

    def row_span(self, entry: int) -> slice:
        """Where the row of an entry lies among the parameters."""
        row = self.row_of_entry[entry]
        return slice(int(self.row_starts[row]), int(self.row_starts[row + 1]))

    @cached_property
    def row_starts(self) -> np.ndarray:
        """The first entry of each row, and the number of entries last."""
        lengths = np.repeat(self.cards, np.diff(self.offsets) // self.cards)
        return np.concatenate([[0], np.cumsum(lengths)])

    @cached_property
    def row_of_entry(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.row_starts) - 1), np.diff(self.row_starts))

    @cached_property
    def node_of_entry(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.names)), np.diff(self.offsets))

    @cached_property
    def state_starts(self) -> np.ndarray:
        """Where each node begins in a vector of all states of all nodes."""
        return np.concatenate([[0], np.cumsum(self.cards)])

    @cached_property
    def state_of_entry(self) -> np.ndarray:
        """Each entry's own state, as a place in the vector of all states."""
        within_row = np.arange(self.size) - self.row_starts[self.row_of_entry]
        return self.state_starts[self.node_of_entry] + within_row

    @cached_property
    def families(self) -> np.ndarray:
        """A row per node: its parents, then itself, padded on the left with -1."""
        width = max(map(len, self.shapes))
        return np.array([(-1,) * (width - 1 - len(own)) + (*own, n) for n, own in enumerate(self.parents)])

    def select(self, selector: str) -> np.ndarray:
        """The entries that a node's name or a P(...) stands for. What it leaves out ranges freely."""
        if selector in self.index or "(" not in str(selector):
            span = self.span(self.node(selector))
            return np.arange(span.start, span.stop)
        expression = parse_expression(selector)
        if len(expression.event) > 1:
            raise InputError(f"{selector} is not in any table. A parameter has one node before the bar.")
        [(name, own_state)] = expression.event.items()
        node = self.node(name)
        wanted = {} if own_state is None else {node: self.states_in(node, own_state)}
        for given, state in expression.given.items():
            parent = self.node(given)
            if parent not in self.parents[node]:
                raise InputError(
                    f"{selector} is not in any table: {given!r} is not a parent of {name!r}. "
                    f"Its entries look like {self.label(int(self.offsets[node]))}."
                )
            wanted[parent] = self.states_in(parent, state)
        table = self.select(name).reshape(self.shapes[node])
        family = (*self.parents[node], node)
        return table[np.ix_(*(wanted.get(member, range(self.cards[member])) for member in family))].ravel()

    def own_state(self, entry: int) -> tuple[str, str]:
        """The node and the state that an entry is the probability of."""
        node = self.node_of_entry[entry]
        return self.names[node], self.states[node][(entry - self.offsets[node]) % self.cards[node]]

    def label(self, entry: int) -> str:
        """The name of a parameter, such as P(B=b | A=a)."""
        return probability_text(assignment(*self.own_state(entry)), self.given(entry))

    def row_name(self, entry: int) -> str:
        """The name of an entry's row, such as P(B | A=a)."""
        return probability_text(node_text(self.names[self.node_of_entry[entry]]), self.given(entry))

    def given(self, entry: int) -> str:
        """The parents' states in an entry's row."""
        node = self.node_of_entry[entry]
        states = np.unravel_index(entry - self.offsets[node], self.shapes[node])
        pairs = zip(self.parents[node], states[:-1], strict=True)
        return ", ".join(assignment(self.names[parent], self.states[parent][k]) for parent, k in pairs)

    def labels(self) -> list[str]:
        """`label` of every entry."""
        words = [
            [assignment(name, s) for s in own] for name, own in zip(self.names, self.states, strict=True)
        ]
        labels = []
        for node, parents in enumerate(self.parents):
            for row in itertools.product(*(words[parent] for parent in parents)):
                ending = f" | {', '.join(row)})" if row else ")"
                labels += [f"P({own}{ending}" for own in words[node]]
        return labels
