"""`Sample`: rows with their outcomes and weights, and what ties them together."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from calibrant.core.arrays import Floats, Positions, Rows
from calibrant.core.clock import row_clock
from calibrant.core.copies import copies_as_groups
from calibrant.core.dependence import Dependence, stretches_of
from calibrant.core.errors import InputError
from calibrant.core.rows import Inputs, group_codes, numbers, one_per_row, take, time_codes


@dataclass(frozen=True, eq=False)
class Sample:
    """The one container of rows. Make it with `Sample.of`, which checks what the user gave."""

    X: Inputs
    """The inputs as they were given, or None."""
    y: NDArray[Any]
    """Numbers, (n,) or (n, targets), or class labels."""
    positions: Positions
    """Each row's place in what the user gave."""
    weight: Floats | None = None
    """Positive. Only their ratios matter."""
    groups: Positions | None = None
    """Numbered from 0."""
    time: Floats | None = None
    """Days since 1970 if `dated`, and otherwise the user's own numbers."""
    dated: bool = False
    copies: bool = False
    """Whether the groups were not given but are rows that copy one another."""

    @classmethod
    def of(
        cls,
        X: Inputs,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Check that everything has one entry per row. Rows of no weight are left out."""
        y = np.asarray(y)
        n = len(y)
        weight = None if sample_weight is None else _checked_weights(sample_weight, n)
        clock, dated = (None, False) if time is None else row_clock(time)
        sample = cls(
            None if X is None else one_per_row(X, n, "X"),
            y,
            np.arange(n),
            None if weight is None or (weight == weight[0]).all() else weight,
            None if groups is None else one_per_row(group_codes(groups), n, "groups"),
            None if clock is None else one_per_row(clock, n, "time"),
            dated,
        )
        return sample if weight is None or weight.all() else sample[weight > 0]

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Rows) -> Self:
        return replace(
            self,
            X=take(self.X, rows),
            y=self.y[rows],
            positions=self.positions[rows],
            weight=take(self.weight, rows),
            groups=None if self.groups is None else group_codes(self.groups[rows]),
            time=take(self.time, rows),
        )

    @cached_property
    def moments(self) -> Positions | None:
        """The rank of each row's time among the distinct times."""
        return None if self.time is None else time_codes(self.time)

    @cached_property
    def dependence(self) -> Dependence:
        """What tests and confidence limits must allow for."""
        stretches = None if self.moments is None else stretches_of(self.moments)
        return Dependence(self.groups, stretches, self.weight)

    @property
    def relative_weight(self) -> Floats:
        """Each row's weight, with a mean of one."""
        return np.ones(len(self)) if self.weight is None else self.weight / self.weight.mean()

    @property
    def units(self) -> Positions:
        """What is held out whole: each row's group, or else the row itself."""
        return np.arange(len(self)) if self.groups is None else self.groups

    @property
    def n_independent(self) -> int:
        """The number of groups, or else of rows."""
        return len(self) if self.groups is None else int(self.groups.max()) + 1

    @property
    def n_copies(self) -> int:
        """Rows that repeat an earlier one, where no groups were given to say so."""
        return len(self) - self.n_independent if self.copies else 0

    @property
    def per_row(self) -> dict[str, Any]:
        """The weights, groups and time, under the names that `fit` takes them by."""
        return {"sample_weight": self.weight, "groups": self.groups, "time": self.time}

    def with_copies_grouped(self, inputs: Inputs = None) -> Self:
        """Tie copied rows into groups, unless there are groups. `inputs` stands in for X if given."""
        inputs = self.X if inputs is None else inputs
        if self.groups is not None or inputs is None:
            return self
        groups = copies_as_groups(inputs, self.y)
        return self if groups is None else replace(self, groups=groups, copies=True)

    def for_splitting(self, inputs: Inputs = None) -> Self:
        """As `with_copies_grouped`, unless the rows have a time, which then decides how they are split."""
        return self if self.time is not None else self.with_copies_grouped(inputs)


def _checked_weights(sample_weight: ArrayLike, n: int) -> Floats:
    weight = numbers(sample_weight, "sample_weight", n)
    if wrong := int(np.count_nonzero(~(np.isfinite(weight) & (weight >= 0)))):
        raise InputError(
            f"The weight is missing, negative or infinite in {wrong:,} rows. Correct those rows."
        )
    if not weight.any():
        raise InputError("Every weight is zero, so no row is left. Give at least one a positive weight.")
    return weight
