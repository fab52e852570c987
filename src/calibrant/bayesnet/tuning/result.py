"""What tuning found."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from calibrant.bayesnet.evidence import NO_EVIDENCE
from calibrant.bayesnet.inference.posteriors import marginals
from calibrant.bayesnet.network import Network
from calibrant.bayesnet.tuning.conflicts import Obstacle
from calibrant.bayesnet.tuning.demands import Condition
from calibrant.core.errors import LimitError
from calibrant.core.results import Reportable, plain

_MOST_CASES = 20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ChangedNetwork(Reportable):
    """What tuning and learning both give: the new `network`, the `original`, and how the demands fare.

    `demands` has a row for each stated number, with `after` from a fresh query. `conflicts` are sets of
    demands that cannot be met together, and `obstacles` explain those that cannot be met even alone.
    """

    network: Network
    original: Network
    demands: pd.DataFrame
    conflicts: tuple[tuple[str, ...], ...] = ()
    obstacles: tuple[Obstacle, ...] = ()
    conditions: tuple[Condition, ...]
    notes: tuple[str, ...] = ()
    saved_as: str = ""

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

    def _figures(self, *names: str) -> dict[str, Any]:
        shared = ("satisfied", "demands", "unmet", "conflicts", "obstacles", "notes")
        return {name: plain(getattr(self, name)) for name in (*shared, *names)}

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
                before, after = (
                    marginals(net, evidence).probabilities for net in (self.original, self.network)
                )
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

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON."""
        return self._figures("method", "measure", "distance", "changes", "side_effects", "on_cases", "trace")
