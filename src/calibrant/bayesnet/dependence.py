"""Cases that belong together, such as the visits of one patient or the copies of one record."""

from dataclasses import replace

import numpy as np
import pandas as pd

from calibrant.bayesnet.cases.states import GAP
from calibrant.bayesnet.cases.table import Cases, node_columns
from calibrant.bayesnet.inference.batches import CaseEngine
from calibrant.bayesnet.model import Model
from calibrant.core.arrays import Positions
from calibrant.core.rows import group_codes
from calibrant.core.wording import counted
from calibrant.tables import find_column

# An identifier makes many small groups, whose cases are far more alike than chance would have them.
_FEWEST_GROUPS, _LARGEST_MEAN_SIZE, _ALIKE = 30, 20, 1.6
# A repeat is a copy if chance would give a twin to so few such cases. A few copies do no harm.
_CHANCE_OF_TWIN, _HARMLESS_SHARE = 0.01, 0.05


def with_groups(
    network: Model, frame: pd.DataFrame, cases: Cases, group: str | None = None
) -> tuple[Cases, list[str]]:
    """The cases with the groups that a column gives, or else with any that are noticed, and a note."""
    if group is not None:
        return replace(cases, groups=group_codes(frame[find_column(frame, group)])), []
    if (cases.counts != 1).any():  # whoever counted the cases has said what is a repeat
        return cases, []
    for name in frame.columns.difference(list(node_columns(network, frame.columns).values())):
        codes = group_codes(frame[name].astype(str))
        if max(_FEWEST_GROUPS, len(cases) / _LARGEST_MEAN_SIZE) <= codes.max() + 1 < len(cases):
            grouped = replace(cases, groups=codes)
            if frame[name].notna().all() and design_effect(grouped) > _ALIKE:
                return grouped, [f"Cases with the same {name} are alike, so they were taken as a group."]
    if (copies := _copies(network, cases)) is None:
        return cases, []
    repeats = counted(len(cases) - copies.max() - 1, "case")
    note = f"Repeats that chance cannot explain were taken as copies, not as further evidence: {repeats}."
    return replace(cases, groups=copies), [note]


def design_effect(cases: Cases) -> float:
    """How many cases count as one because their groups are alike, for the median node."""
    if cases.groups is None:
        return 1.0
    effects = []
    for states in cases.states:
        counts, within, between = cases.counts * (states != GAP), 0.0, 0.0
        for state in np.unique(states[counts > 0]):
            centred = (states == state) - np.average(states == state, weights=counts)
            within += counts @ centred**2
            between += np.square(np.bincount(cases.groups, counts * centred)).sum()
        effects += [between / within] if within else []
    return max(float(np.median(effects or [1])), 1.0)


def _copies(network: Model, cases: Cases) -> Positions | None:
    """Groups of equal cases that are too improbable to be equal by chance, if they are many."""
    patterns = np.zeros(len(cases), np.intp)
    for node, states in zip(cases.nodes, cases.states, strict=True):
        patterns = pd.factorize(patterns * (network.layout.cards[node] + 1) + states)[0]
        if patterns.max() + 1 > (1 - _HARMLESS_SHARE) * len(cases):
            return None
    # The network may be wrong about what is rare, so one step of learning has a say too.
    engine, rows = CaseEngine(network, cases), network.layout.row_of_entry
    given = engine.run(network.values, cases, count=True)
    counts = given.expected_counts + network.values
    fitted = engine.run(counts / np.bincount(rows, counts)[rows], cases)
    chances = np.exp(np.maximum(given.log_probabilities, fitted.log_probabilities))
    is_rare = (chances > 0) & (chances * len(cases) < _CHANCE_OF_TWIN)
    groups = pd.factorize(np.where(is_rare, patterns, -1 - np.arange(len(cases))))[0]
    return None if groups.max() + 1 > (1 - _HARMLESS_SHARE) * len(cases) else groups
