"""A table of cases, checked against a network and turned into state numbers."""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from calibrant.bayesnet.cases.states import (
    GAP,
    UNKNOWN,
    intervals_of,
    loose,
    states_of_cells,
    states_of_numbers,
)
from calibrant.bayesnet.evidence import Evidence
from calibrant.bayesnet.model import Model, Node
from calibrant.core.arrays import Floats, Positions, Rows
from calibrant.core.errors import CalibrantWarning, InputError, suggestion
from calibrant.core.rows import Inputs, numbers, take
from calibrant.core.wording import listing, quoted, row_count
from calibrant.tables import as_frame

# Netica's column for how many cases a row stands for. The reader of Hugin's files gives theirs this name.
COUNT_COLUMN = "NumCases"
# A column whose name is this similar to that of a node without a column was probably meant for it.
_MISSPELT = 0.85


@dataclass(frozen=True)
class Cases:
    """`states` has a row for each of `nodes` and a column for each case, with GAP where nothing was seen.

    A case stands for `counts` identical ones, and was in row `positions` of the user's table. Cases that
    belong together have the same number in `groups`.
    """

    nodes: Positions
    states: np.ndarray
    counts: Floats
    positions: Positions
    groups: Positions | None = None

    def __len__(self) -> int:
        return len(self.counts)

    def take(self, rows: Rows) -> "Cases":
        states = np.ascontiguousarray(self.states[:, rows])
        return Cases(self.nodes, states, self.counts[rows], self.positions[rows], take(self.groups, rows))

    def counted(self, counts: Floats) -> "Cases":
        """The cases with other counts, less those that count for nothing."""
        recounted = replace(self, counts=counts)
        return recounted if counts.all() else recounted.take(counts > 0)

    def without(self, nodes: Iterable[int]) -> "Cases":
        """The same cases with these nodes unobserved."""
        kept = ~np.isin(self.nodes, list(nodes))
        return replace(self, nodes=self.nodes[kept], states=self.states[kept])

    def evidence(self, case: int) -> Evidence:
        pairs = zip(self.nodes.tolist(), self.states[:, case].tolist(), strict=True)
        return Evidence({node: state for node, state in pairs if state != GAP}, {})


def encode_cases(network: Model, table: Inputs, first_row: int = 0) -> Cases:
    """Check a table of state names. `first_row` is its place in a longer table, for messages."""
    frame = as_frame(table)
    columns = node_columns(network, frame.columns)
    if not len(frame):
        raise InputError("The table of cases has no rows. Give at least one case.")
    narrow = network.layout.cards.max() <= np.iinfo(np.int8).max
    states = np.empty((len(columns), len(frame)), np.int8 if narrow else np.int32)
    for row, (name, column) in zip(states, columns.items(), strict=True):
        row[:] = _column_states(network.nodes[name], frame[column], first_row)
    nodes = np.array([network.layout.index[name] for name in columns])
    positions = np.arange(first_row, first_row + len(frame))
    return Cases(nodes, states, _counts(frame, columns.values(), first_row), positions)


def node_columns(network: Model, names: Iterable[str]) -> dict[str, str]:
    """The column of each node that has one: by its name, then in any letter case, then by its label."""
    names = list(names)
    nodes = network.nodes
    columns = {name: name for name in names if name in nodes}
    meanings, labels = defaultdict(list), defaultdict(list)
    for name, node in nodes.items():
        meanings[loose(name)].append(name)
        if node.label and name not in columns:
            labels[loose(node.label)].append(name)
    for column in (name for name in names if name not in nodes):
        meant = meanings[loose(column)] or labels[loose(column)]
        if len(meant) > 1:
            raise InputError(
                f"Column {column!r} could be node {meant[0]!r} or {meant[1]!r}. Spell it exactly."
            )
        if meant and columns.setdefault(meant[0], column) != column:
            raise InputError(
                f"Columns {columns[meant[0]]!r} and {column!r} both name node {meant[0]!r}. Remove one."
            )
    if not columns:
        raise InputError(
            f"No column of the cases is named after a node. The columns are {listing(names)}; "
            f"the nodes are {listing(list(nodes))}. Put the nodes' names in the first row."
        )
    return columns


def warn_of_misspelt_columns(network: Model, names: Iterable[str]) -> None:
    """Other columns are ignored in silence, but one that nearly names a node would be a lost finding."""
    names = list(names)
    columns = node_columns(network, names)
    unseen = {loose(name): name for name in network.nodes if name not in columns}
    for column in sorted(set(names) - set(columns.values())):
        for near in get_close_matches(loose(column), unseen, 1, _MISSPELT):
            message = f"Column {column!r} names no node and was not used. Did you mean {unseen[near]!r}?"
            warnings.warn(message, CalibrantWarning, stacklevel=4)


def checked_cases(network: Model, table: Inputs) -> Cases:
    """`encode_cases` for a whole table as the user gave it."""
    frame = as_frame(table)
    warn_of_misspelt_columns(network, frame.columns)
    return encode_cases(network, frame)


def state_names(network: Model, cases: Cases) -> pd.DataFrame:
    """The inverse of `encode_cases`, with a column of categories for each node."""
    layout = network.layout
    return pd.DataFrame(
        {
            layout.names[node]: pd.Categorical.from_codes(states, layout.states[node], validate=False)
            for node, states in zip(cases.nodes, cases.states, strict=True)
        }
    )


def _column_states(node: Node, column: pd.Series, first_row: int) -> np.ndarray:
    codes, cells = column.factorize()
    if cells.dtype.kind in "fiu":
        known = states_of_numbers(node, cells.to_numpy(dtype=float))
    else:
        known = states_of_cells(node, cells.tolist())
    states = np.append(known, GAP)[codes]
    if (known == UNKNOWN).any():
        rows = np.flatnonzero(states == UNKNOWN)
        cell = column.iloc[rows[0]]
        others = f" ({row_count(len(rows))} of this column cannot be read.)" if len(rows) > 1 else ""
        advice = suggestion(cell, node.states)
        if intervals := intervals_of(node):
            ends = [end for interval in intervals for end in (interval.low, interval.high)]
            advice += f" Its intervals run from {min(ends):g} to {max(ends):g}."
        raise InputError(
            f"Row {first_row + rows[0] + 1} of the cases: node {node.name!r} has no state {quoted(cell)}. "
            f"{advice} Correct the cell, or empty it if nothing was observed.{others}"
        )
    return states


def count_column(frame: pd.DataFrame, taken: Iterable[str]) -> str | None:
    """The column, other than those `taken` by nodes, that says how many cases a row stands for."""
    others = sorted(set(frame.columns) - set(taken))
    return next((name for name in others if loose(name) == loose(COUNT_COLUMN)), None)


def _counts(frame: pd.DataFrame, taken: Iterable[str], first_row: int) -> Floats:
    if (name := count_column(frame, taken)) is None:
        return np.ones(len(frame))
    counts = numbers(frame[name], f"Column {name!r}")
    wrong = np.flatnonzero(~(np.isfinite(counts) & (counts >= 0)))
    if len(wrong):
        raise InputError(
            f"Row {first_row + wrong[0] + 1} of the cases: {name} must say how many cases the row "
            f"stands for; got {counts[wrong[0]]:g}. Write a number of 0 or more."
        )
    return counts.copy()  # a read-only view would be compiled for afresh
