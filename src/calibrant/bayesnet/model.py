"""A graph with its tables: what inference, the file formats and tuning all work on."""

import copy
import math
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from calibrant.bayesnet.layout import Layout, NodeError
from calibrant.bayesnet.limits import MEMORY_LIMIT_GB
from calibrant.bayesnet.notation import as_names
from calibrant.core.errors import CalibrantWarning, InputError

# A row this near to one is left alone, so that saving and loading changes no bit.
_EXACT = 1e-14
# Programs that work in single precision leave entries this far below zero.
NEGLIGIBLE = 1e-6
# Smaller entries can be summed without overflow.
HUGE = 1e100
# Rounding to two decimals moves each entry by up to 0.005, and a row's sum seldom by more than 0.01.
ROUNDING, USUAL_ROUNDING, _MOST_ROUNDING = 0.005, 0.0101, 0.03
_DETAILS = ("label", "comment", "position", "levels", "aliases")


@dataclass(frozen=True, eq=False)
class Node:
    """A variable and its table.

    Parameters
    ----------
    name, states, parents
        Text. The number 1 means the state named "1", never a position.
    table
        An axis for each parent and the node's states last, or a row for each combination of the parents'
        states with the last parent varying fastest.
    label, comment, position
        What network editors show.
    levels
        For a quantity that is cut into intervals, their ends: one more than there are states. Cases may
        then give numbers.
    aliases
        Other words by which cases may name the states, such as their titles or numbers, each with its state.

    Examples
    --------
    >>> fever = Node("Fever", ["no", "mild", "high"], [0.9, 0.07, 0.03], levels=[34, 37.5, 39, 43])
    """

    name: str
    states: Sequence[str]
    table: Any
    parents: Sequence[str] = ()
    _: KW_ONLY
    label: str = ""
    comment: str = ""
    position: tuple[float, float] | None = None
    levels: Sequence[float] = ()
    aliases: Mapping[str, str] = field(default_factory=dict)


class Model:
    """The immutable nodes and numbers of a network. Rows that miss 1 only by rounding are normalised."""

    def __init__(
        self, nodes: Iterable[Node], name: str = "unnamed", *, memory_limit_gb: float = MEMORY_LIMIT_GB
    ) -> None:
        if not memory_limit_gb > 0:
            raise InputError(f"memory_limit_gb must be above zero; got {memory_limit_gb!r}.")
        given = list(nodes)
        self.name = name
        self.memory_limit_gb = memory_limit_gb
        self.layout = Layout(
            [str(node.name) for node in given],
            [tuple(map(str, node.states)) for node in given],
            [tuple(map(str, as_names(n.parents))) for n in given],
        )
        self._details = [(n.label, n.comment, n.position, _checked_levels(n), dict(n.aliases)) for n in given]
        tables = [self._flat(k, node.table) for k, node in enumerate(given)]
        self.values = _checked(self.layout, np.concatenate(tables))

    @cached_property
    def nodes(self) -> Mapping[str, Node]:
        """The nodes by name, with read-only tables."""
        layout, nodes = self.layout, {}
        for k, name in enumerate(layout.names):
            table = self.values[layout.span(k)].reshape(layout.shapes[k])
            parents = tuple(layout.names[parent] for parent in layout.parents[k])
            details: dict[str, Any] = dict(zip(_DETAILS, self._details[k], strict=True))
            nodes[name] = Node(name, layout.states[k], table, parents, **details)
        return MappingProxyType(nodes)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in self.__dict__.items() if key != "nodes"}

    def __repr__(self) -> str:
        return f"<Network {self.name!r}: {len(self.layout.names):,} nodes, {self.layout.size:,} parameters>"

    def parameter(self, name: str) -> float:
        """The value of one table entry, such as "P(B=b | A=a)"."""
        entries = self.layout.select(name)
        if len(entries) > 1:
            example = self.layout.label(entries[0])
            raise InputError(f"{name} stands for {len(entries)} entries. Name one, such as {example}.")
        return float(self.values[entries[0]])

    def with_tables(self, tables: Mapping[str, ArrayLike]) -> Self:
        """A copy with some tables replaced.

        Parameters
        ----------
        tables
            A new table for each named node, with the node's own states on the last axis.
        """
        values = self.values.copy()
        for name, table in tables.items():
            node = self.layout.node(name)
            values[self.layout.span(node)] = self._flat(node, table)
        return self.with_values(values)

    def with_values(self, values: ArrayLike) -> Self:
        """A copy with all entries replaced, given in the order of `values`."""
        values = np.array(values, dtype=float)
        if values.shape != self.values.shape:
            raise InputError(f"Give a vector of {self.layout.size:,} entries; got the shape {values.shape}.")
        changed = copy.copy(self)
        changed.values = _checked(self.layout, values)
        return changed

    def _flat(self, node: int, table: ArrayLike) -> np.ndarray:
        name, shape = self.layout.names[node], self.layout.shapes[node]
        n_rows, length = math.prod(shape[:-1]), shape[-1]
        try:
            numbers = np.asarray(table, dtype=float)
        except (TypeError, ValueError):
            message = f"The table of node {name!r} must hold numbers, in rows of one length."
            raise NodeError(message, name) from None
        if numbers.shape not in ((n_rows * length,), shape, (n_rows, length)):
            raise NodeError(
                f"The table of node {name!r} needs {n_rows:,} rows of {length} numbers, "
                f"a row for each combination of its parents' states; got the shape {numbers.shape}.",
                name,
            )
        return numbers.ravel()


def _checked_levels(node: Node) -> tuple[float, ...]:
    levels = tuple(map(float, node.levels))
    if not levels:
        return ()
    if len(levels) != len(node.states) + 1 or list(levels) not in (sorted(levels), sorted(levels)[::-1]):
        raise NodeError(
            f"Node {node.name!r} needs {len(node.states) + 1} levels in order, the ends of its states' "
            f"intervals; got {levels[:20]}.",
            node.name,
        )
    return levels


def _checked(layout: Layout, values: np.ndarray) -> np.ndarray:
    """Refuse rows that are not distributions, and normalise those that were rounded."""
    starts, lengths = layout.row_starts[:-1], np.diff(layout.row_starts)

    def fault(row: int, problem: str) -> NodeError:
        node = int(layout.node_of_entry[starts[row]])
        within = int(starts[row] - layout.offsets[node]) // len(layout.states[node])
        name, given = layout.names[node], layout.given(starts[row])
        place = f"node {name!r} given {given}" if given else f"node {name!r}"
        return NodeError(f"The row of {place} {problem}", name, within)

    values[(values < 0) & (values > -NEGLIGIBLE)] = 0
    wrong = np.flatnonzero(~((values >= 0) & (values < HUGE)))
    if len(wrong):
        raise fault(layout.row_of_entry[wrong[0]], f"holds {values[wrong[0]]:g}. Use numbers from 0 to 1.")
    sums = np.add.reduceat(values, starts)
    miss = np.abs(sums - 1)
    wrong = np.flatnonzero(miss > np.minimum(ROUNDING * lengths, _MOST_ROUNDING) + 1e-9)
    if len(wrong):
        raise fault(wrong[0], f"sums to {sums[wrong[0]]:g}. Make it sum to 1.")
    if miss.max() > USUAL_ROUNDING:
        worst = int(miss.argmax())
        scaled = fault(worst, f"summed to {sums[worst]:g} and was scaled to sum to 1.")
        warnings.warn(str(scaled), CalibrantWarning, stacklevel=3)
    values /= np.repeat(np.where(miss > _EXACT, sums, 1.0), lengths)
    values.flags.writeable = False
    return values
