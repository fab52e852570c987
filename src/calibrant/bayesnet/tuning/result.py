"""What tuning found, and the part of it that learning shares."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from calibrant.bayesnet.evidence import NO_EVIDENCE
from calibrant.bayesnet.inference.posteriors import marginals
from calibrant.bayesnet.model import Model
from calibrant.bayesnet.network import Network
from calibrant.bayesnet.tuning.conflicts import Obstacle, Solution
from calibrant.bayesnet.tuning.demands import Condition
from calibrant.bayesnet.tuning.problem import Queries
from calibrant.core.errors import LimitError
from calibrant.core.results import Record, Reportable

_MOST_CASES = 20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChangedNetwork(Record, Reportable):
    """What tuning and learning both give: the new `network`, the `original`, and how the demands fare.

    `demands` has a row for each stated number, with `after` from a fresh query. `conflicts` are sets of
    demands that cannot be met together, and `obstacles` explain those that cannot be met even alone.
    """

    network: Network = field(repr=False)
    original: Network = field(repr=False)
    demands: pd.DataFrame
    conflicts: tuple[tuple[str, ...], ...] = ()
    obstacles: tuple[Obstacle, ...] = ()
    conditions: tuple[Condition, ...] = field(repr=False)
    notes: tuple[str, ...] = ()
    saved_as: str = field(default="", repr=False)

    @property
    def unmet(self) -> tuple[str, ...]:
        """The hard demands that were given up."""
        return tuple(dict.fromkeys(self.demands["demand"][~(self.demands["met"] | self.demands["soft"])]))

    @property
    def satisfied(self) -> bool:
        """Whether all but the soft demands are met."""
        return not self.unmet

    def describe(self) -> str:
        """The outcome in one sentence."""
        return f"{self.summary().headline}."

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.describe()}>"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TuningResult(ChangedNetwork):
    """The tuned `network`. If the demands conflict, it meets the largest set that was found.

    `changes` lists each change once, largest first, with the demands that it `serves`, and marks a
    `large_prior`. `distance` is the root of Σ resistance · change² in the `measure`. Given cases, `on_cases`
    has their log loss `before` and `after`, and the `gain` with its 95% interval.
    """

    report_page: ClassVar[str] = "bayesnet.pages:tuning_page"
    summary_page: ClassVar[str] = "bayesnet.tuning:tuning_summary"
    _derived = ("satisfied", "unmet", "side_effects")

    changes: pd.DataFrame
    distance: float
    measure: str
    method: str
    trace: pd.DataFrame | None
    on_cases: pd.DataFrame | None

    @cached_property
    def side_effects(self) -> pd.DataFrame:
        """For each node that no demand is about, its largest shift with no evidence or that of a demand."""
        layout = self.network.layout
        terms = [term for condition in self.conditions for term in condition.terms]
        cases = {"": NO_EVIDENCE} | {term.given: term.evidence for term in terms}
        rows = {}
        largest = np.full(len(layout.names), 1e-9)
        largest[[target for term in terms for target in term.targets]] = np.inf
        for given, evidence in list(cases.items())[: _MOST_CASES + 1] if len(self.changes) else ():
            try:
                before = marginals(self.original, evidence).probabilities
                after = marginals(self.network, evidence).probabilities
            except LimitError:  # the demands' own queries can fit where all marginals do not
                continue
            shift = np.abs(after - before)
            by_node = np.maximum.reduceat(shift, layout.state_starts[:-1])
            for node in np.flatnonzero(by_node > largest):
                first = layout.state_starts[node]
                k = first + shift[first : layout.state_starts[node + 1]].round(12).argmax()
                state = layout.states[node][k - first]
                rows[node] = layout.names[node], state, given, before[k], after[k], after[k] - before[k]
            largest = np.maximum(largest, by_node)
        ordered = sorted(rows.values(), key=lambda row: -abs(row[-1]))
        return pd.DataFrame(ordered, columns=["node", "state", "evidence", "before", "after", "change"])


def outcome(
    network: Model, values: np.ndarray, conditions: Sequence[Condition], solution: Solution | None
) -> dict[str, Any]:
    """The fields of a `ChangedNetwork` that has these `values`."""
    changed = network.with_values(_without_dust(network, values))
    demands = _demand_table(conditions, network, changed)
    fields = {"network": changed, "original": network, "demands": demands, "conditions": tuple(conditions)}
    if solution is None or (demands["met"] | demands["soft"]).all():
        return fields
    as_given = demands["demand"].tolist().index
    conflicts = tuple(tuple(sorted(conflict, key=as_given)) for conflict in solution.conflicts)
    return fields | {"conflicts": conflicts, "obstacles": solution.obstacles}


def _without_dust(network: Model, values: np.ndarray) -> np.ndarray:
    """Put back the rows that only rounding has touched."""
    moved = np.abs(values - network.values) > 1e-12 * network.values
    rows = network.layout.row_of_entry
    values = np.where(np.bincount(rows, moved)[rows] > 0, values, network.values)
    # Any drift in a row's sum goes to its largest changed entry: rescaling would move locked ones.
    drift = np.bincount(rows, values) - 1
    for row in np.flatnonzero((np.abs(drift) > 5e-15) & (np.bincount(rows, moved) > 0)):
        span = network.layout.row_span(network.layout.row_starts[row])
        values[span.start + (values[span] * moved[span]).argmax()] -= drift[row]
    return values


def _demand_table(conditions: Sequence[Condition], original: Model, changed: Model) -> pd.DataFrame:
    """A row for each stated number, from fresh queries of both networks."""
    before, after = (Queries(network, conditions).values(conditions) for network in (original, changed))
    shortfall = np.array([c.shortfall(value) for c, value in zip(conditions, after, strict=True)])
    return pd.DataFrame(
        {
            "demand": [condition.demand for condition in conditions],
            "quantity": [condition.quantity for condition in conditions],
            "relation": [condition.relation for condition in conditions],
            "wanted": [condition.wanted for condition in conditions],
            "before": before,
            "after": after,
            "shortfall": shortfall,
            "met": shortfall <= [condition.tolerance for condition in conditions],
            "margin": [condition.margin for condition in conditions],
            "priority": [condition.priority for condition in conditions],
            "soft": np.array([condition.weight is not None for condition in conditions], dtype=bool),
        }
    )
