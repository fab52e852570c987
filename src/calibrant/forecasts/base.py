"""`Forecast`: what every kind of claim can do."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from calibrant.core.arrays import Rows


@dataclass(frozen=True, eq=False)
class RowWise:
    """A dataclass whose rows can be counted and picked. `per_row` names the fields with an entry for each."""

    per_row: ClassVar[tuple[str, ...]]

    def __len__(self) -> int:
        return len(getattr(self, self.per_row[0]))

    def __getitem__(self, rows: Rows | tuple[slice, int]) -> Self:
        return self._with({name: values[rows] for name, values in self._arrays().items()})

    def _arrays(self) -> dict[str, NDArray[Any]]:
        return {name: values for name in self.per_row if (values := getattr(self, name)) is not None}

    def _with(self, arrays: dict[str, Any]) -> Self:
        return replace(self, **arrays)


@dataclass(frozen=True, eq=False)
class Forecast(RowWise):
    """What a model claims about each of some rows."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The rows of several forecasts of one kind, one after another."""
        shared = [name for name in parts[0].per_row if all(name in part._arrays() for part in parts)]
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in shared}
        return parts[0]._with(dict.fromkeys(parts[0].per_row) | arrays)
