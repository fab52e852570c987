"""Sums over the outcomes that were known at a moment. Everything that the repair learns is such a sum."""

import numpy as np
from scipy import sparse

from calibrant.core.arrays import Floats, Positions

# With this many sums in a cell, one loop over the cells costs less than the passes of a scan.
_WIDE = 64


class KnownSums:
    """Fading sums within groups of forecasts, in the order in which their outcomes became known.

    Outcomes of one group that became known together form a cell. A cell's sum holds that cell and earlier
    ones alone, so no later outcome reaches a forecast, not even by rounding.
    """

    def __init__(self, group: Positions, known: Floats, origin: Floats, pace: float) -> None:
        """`known` is infinite for a forecast that has no outcome. Half-lives are in units of `pace`."""
        self._pace = pace
        self._rows = np.flatnonzero(np.isfinite(known))
        moments, rank = np.unique(known[self._rows], return_inverse=True)
        span = len(moments) + 1
        cells, self._cell = np.unique(group[self._rows] * span + rank + 1, return_inverse=True)
        # Cell 0 is empty: it is where a forecast looks when nothing was known yet.
        self._cell += 1
        self._group = np.append(-1, cells // span)
        self.moment = np.append(-np.inf, moments[cells % span - 1])
        latest = np.searchsorted(cells, group * span + np.searchsorted(moments, origin, "right"), "right")
        self.at_origin = np.where(self._group[latest] == group, latest, 0)
        """For each forecast, the last cell that was known when it was made."""
        self.at_outcome = np.zeros(len(known), dtype=np.intp)
        """For each forecast, the cell that holds its own outcome."""
        self.at_outcome[self._rows] = self._cell

    def totals(self, terms: Floats, column: Positions | None = None, columns: int = 1) -> Floats:
        """Each cell's own sum of `terms`, (n,) or (n, p), without NaN. `column` spreads (n,) over columns."""
        terms, cells = terms[self._rows], len(self.moment)
        terms = np.where(np.isfinite(terms), terms, 0.0)
        if column is not None:
            place = self._cell * columns + column[self._rows]
            return np.bincount(place, terms, cells * columns).astype(float).reshape(cells, columns)
        entries = np.ones(len(terms)), self._cell, np.arange(len(terms) + 1)
        return np.asarray(sparse.csc_array(entries, shape=(cells, len(terms))) @ terms)

    def running(self, totals: Floats, half_life: float) -> Floats:
        """Each cell's totals plus those before it in its group, faded by age."""
        same = self._group[1:] == self._group[:-1]
        carry = np.append(
            0.0, same * np.exp2(-np.where(same, np.diff(self.moment), 0.0) / (half_life * self._pace))
        )
        sums = totals.copy()
        if sums[0].size > _WIDE:
            for cell in range(1, len(sums)):
                sums[cell] += carry[cell] * sums[cell - 1]
            return sums
        carry, reach = carry.reshape(-1, *[1] * (totals.ndim - 1)), 1
        while carry.any():  # a prefix scan: each pass doubles how far back the sums reach
            sums[reach:] += carry[reach:] * sums[:-reach]
            carry[reach:] *= carry[:-reach].copy()
            reach *= 2
        return sums

    def mean(
        self, values: Floats, weight: Floats, half_life: float, prior: tuple[float, float] = (0, 0)
    ) -> Floats:
        """The weighted mean known at each origin, pulled towards `prior`: a value and its weight."""
        terms = np.column_stack([values * weight, weight * np.isfinite(values)])
        total, count = self.running(self.totals(terms), half_life).T
        with np.errstate(invalid="ignore"):
            return ((total + prior[0] * prior[1]) / (count + prior[1]))[self.at_origin]
