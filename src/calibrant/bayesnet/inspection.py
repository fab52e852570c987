"""The differences between two networks."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from calibrant.bayesnet.model import Model, Node
from calibrant.core.results import Record, Reportable


@dataclass(frozen=True, eq=False)
class Differences(Record, Reportable):
    """How a second network differs from a first. The order of nodes, parents and states does not count.

    `structure` has a row for each node, arc or state that was added or removed. `parameters` has each
    changed entry of the tables that can be compared, largest change first, and of a pair only the first.
    """

    report_page: ClassVar[str] = "bayesnet.questions:differences_page"
    _derived = ("identical",)

    structure: pd.DataFrame
    parameters: pd.DataFrame

    @property
    def identical(self) -> bool:
        return self.structure.empty and self.parameters.empty


def differences(first: Model, second: Model, tolerance: float) -> Differences:
    """See `Network.differences`."""
    structure = [(name, "node", "removed", name) for name in first.nodes if name not in second.nodes]
    structure += [(name, "node", "added", name) for name in second.nodes if name not in first.nodes]
    values = first.values.copy()
    for number, (name, old) in enumerate(first.nodes.items()):
        if (new := second.nodes.get(name)) is None:
            continue
        for part, were, are in (("parent", old.parents, new.parents), ("state", old.states, new.states)):
            structure += [(name, part, "removed", member) for member in were if member not in are]
            structure += [(name, part, "added", member) for member in are if member not in were]
        if (aligned := _aligned(first, second, old, new)) is not None:
            values[first.layout.span(number)] = aligned.ravel()
    values = np.where(np.abs(values - first.values) > tolerance, values, first.values)
    parameters = change_table(first, values).sort_values("change", key=np.abs, ascending=False, kind="stable")
    columns = ["node", "part", "change", "name"]
    return Differences(pd.DataFrame(structure, columns=columns), parameters.reset_index(drop=True))


def change_table(original: Model, values: np.ndarray, free: np.ndarray | None = None) -> pd.DataFrame:
    """The entries, or the `free` ones, that differ in `values`, indexed by their number.

    Where two entries of a row only traded with each other, that is one change, and the first stands for it.
    """
    layout = original.layout
    moved = values != original.values
    listed = moved if free is None else free & moved
    in_pair = np.bincount(layout.row_of_entry, moved)[layout.row_of_entry] == 2
    pairs = np.flatnonzero(moved & in_pair).reshape(-1, 2)
    entries = np.setdiff1d(np.flatnonzero(listed), pairs[listed[pairs[:, 0]], 1])
    rows = layout.row_of_entry[entries]
    names = {row: layout.row_name(layout.row_starts[row]) for row in set(rows.tolist())}
    columns = {
        "parameter": [layout.label(entry) for entry in entries.tolist()],
        "node": [layout.names[node] for node in layout.node_of_entry[entries]],
        "row": [names[row] for row in rows.tolist()],
        "state": [layout.own_state(entry)[1] for entry in entries.tolist()],
        "before": original.values[entries],
        "after": values[entries],
        "change": values[entries] - original.values[entries],
    }
    return pd.DataFrame(columns, entries)


def _aligned(first: Model, second: Model, old: Node, new: Node) -> np.ndarray | None:
    """The new table in the old one's order of parents and states, if it has the same ones."""
    if set(old.parents) != set(new.parents):
        return None
    places = []
    for member in (*old.parents, old.name):
        were, are = first.nodes[member].states, second.nodes[member].states
        if set(were) != set(are):
            return None
        places.append([are.index(state) for state in were])
    return new.table.transpose([*map(new.parents.index, old.parents), len(old.parents)])[np.ix_(*places)]
