"""Which columns of an encoded table form one input: a number, or the indicator columns of a category."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from calibrant.core.arrays import Floats, Positions


@dataclass(frozen=True, eq=False)
class Inputs:
    """Input i takes `widths[i]` standardised columns from `starts[i]` on. Other columns are not used."""

    starts: Positions
    widths: Positions

    @classmethod
    def of(cls, X: Floats) -> Self:
        """The inputs of a table before standardising. A category is a run of 0/1 columns, never two at 1."""
        candidates = np.flatnonzero((X[0] == 0) | (X[0] == 1))
        ones = np.ascontiguousarray((X == 1).T[candidates])
        binary = ones.sum(axis=1) + (X == 0).sum(axis=0)[candidates] == len(X)
        flags = dict(zip(candidates[binary].tolist(), ones[binary], strict=True))
        starts, taken = [], None
        for column in range(X.shape[1]):
            flag = flags.get(column)
            if flag is None or taken is None or (taken & flag).any():
                starts.append(column)
                taken = flag
            else:
                taken = taken | flag
        # Two flags that exclude each other are too common to be taken for a category.
        pairs = np.array(starts)[np.diff([*starts, X.shape[1]]) == 2]
        firsts = np.union1d(starts, pairs + 1)
        return cls(firsts, np.diff([*firsts, X.shape[1]]))

    @classmethod
    def each(cls, n_columns: int) -> Self:
        """Each column as an input of its own."""
        return cls(np.arange(n_columns), np.ones(n_columns, dtype=np.intp))

    def take(self, chosen: Positions) -> "Inputs":
        """Some of the inputs."""
        return Inputs(self.starts[chosen], self.widths[chosen])

    def read(self, X: Floats) -> Floats:
        """A column for each input. A category is the position of its indicator, from 1; 0 if none is on."""
        values = X.take(self.starts, axis=1)
        for index in np.flatnonzero(self.widths > 1):
            start = self.starts[index]
            on = X[:, start : start + self.widths[index]] > 0
            values[:, index] = (on.argmax(axis=1) + 1) * on.any(axis=1)
        return values
