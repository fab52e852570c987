"""`Forecast`: what every kind of claim can do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from calibrant.core.arrays import Rows


@dataclass(frozen=True, eq=False)
class RowWise:
    """A dataclass whose rows can be counted and picked. `per_row` names the fields with an entry for each."""

    per_row: ClassVar[tuple[str, ...]]

    def __len__(self) -> int:
        return len(getattr(self, self.per_row[0]))

    def __getitem__(self, rows: Rows | tuple[slice, int]) -> Self:
        picked = {name: own[rows] for name in self.per_row if (own := getattr(self, name)) is not None}
        return replace(self, **picked)


@dataclass(frozen=True, eq=False)
class Forecast(RowWise):
    """What a model claims about each of some rows."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of several forecasts of one kind, one after another."""
        arrays: dict[str, Any] = {}
        for name in parts[0].per_row:
            pieces = [getattr(part, name) for part in parts]
            arrays[name] = None if any(piece is None for piece in pieces) else np.concatenate(pieces)
        return replace(parts[0], **arrays)
