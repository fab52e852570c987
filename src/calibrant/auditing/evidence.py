"""`Evidence`: the checks under audit, beside the binned columns that may say where they fail."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from calibrant.auditing.columns import Column, bin_columns
from calibrant.core.arrays import Floats, Positions
from calibrant.core.budget import BUDGET
from calibrant.core.rows import random_stream
from calibrant.core.sample import Sample
from calibrant.forecasts import Checks
from calibrant.tables import as_frame


@dataclass(frozen=True, eq=False)
class Evidence:
    """What every test of an audit reads. Make it with `Evidence.of`."""

    sample: Sample
    checks: Checks
    columns: list[Column]
    halves: tuple[Positions, Positions]

    @classmethod
    def of(
        cls, sample: Sample, checks: Checks, derived: Mapping[str, Floats] | None = None, seed: int = 0
    ) -> Self:
        """Bin the inputs, and the `derived` columns such as the prediction, and draw the halves."""
        columns = bin_columns(None if sample.X is None else as_frame(sample.X), derived or {})
        return cls(sample, checks, columns, draw_halves(checks, seed))


def draw_halves(checks: Checks, seed: int) -> tuple[Positions, Positions]:
    """Rows to search and rows to confirm on. A group or a stretch of time is never divided."""
    rng = random_stream(seed, "halves")
    share = min(0.5, BUDGET.searched / len(checks))
    if clusterings := checks.dependence.clusterings:
        count = clusterings[0].max() + 1
        searched = (rng.permutation(count) < share * count)[clusterings[0]]
    else:
        searched = rng.random(len(checks), dtype=np.float32) < share
    return np.flatnonzero(searched), np.flatnonzero(~searched)
