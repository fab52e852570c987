"""What learning found."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from calibrant.bayesnet.inspection import change_table
from calibrant.bayesnet.tuning.result import ChangedNetwork
from calibrant.core.arrays import Floats


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LearningResult(ChangedNetwork):
    """The `network` learned from `n` cases, in which the `hidden` nodes were never observed.

    `held_out` compares it with the `original` on cases that it did not learn from: their number `n`, the
    log loss `before` and `after`, and the `gain` with its 95% interval from `low` to `high`.
    `log_likelihoods` has the total for the cases at the start and after each iteration.
    """

    report_page: ClassVar[str] = "bayesnet.pages:learning_page"
    summary_page: ClassVar[str] = "bayesnet.learning:learning_summary"
    _derived = ("satisfied", "unmet", "n_iterations", "changes")

    n: float
    hidden: tuple[str, ...]
    held_out: dict[str, float] | None
    log_likelihoods: tuple[float, ...]
    converged: bool
    row_counts: Floats = field(repr=False)
    row_weights: Floats = field(repr=False)

    @property
    def n_iterations(self) -> int:
        return len(self.log_likelihoods) - 1

    @cached_property
    def changes(self) -> pd.DataFrame:
        """Each change once, with the `cases` that reach its row and the `resistance` of the old numbers.

        Those that move the most cases come first.
        """
        layout = self.network.layout
        table = change_table(self.original, self.network.values)
        rows = layout.row_of_entry[table.index]
        table = table.assign(cases=self.row_counts[rows], resistance=self.row_weights[rows])
        order = np.argsort(-(table["cases"] * table["change"].abs()).to_numpy(), kind="stable")
        return table.iloc[order].reset_index(drop=True)
