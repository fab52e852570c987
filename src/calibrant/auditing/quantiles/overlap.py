"""`Overlap`: how much forecasts are worth when they share dates, outcomes and shocks."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from calibrant.core.arrays import Mask, Positions, Rows
from calibrant.core.dependence import Dependence, Values
from calibrant.forecasts.layouts.table import ForecastTable


@dataclass(frozen=True, eq=False, kw_only=True)
class Overlap(Dependence):
    """Forecasts of one series are dependent while they overlap, and series through the shocks of a date.

    Whole stretches of time are nearly independent, but a backtest holds few of them. So the variance is
    estimated as that within a series and stretch, times a factor for what series share, which every date
    helps to measure. It is never less than the stretches alone would give.
    """

    series: Positions
    date: Positions
    """The rank of each forecast's origin."""
    span: Positions
    """How many origins pass before its outcome is known."""

    @classmethod
    def of(cls, table: ForecastTable) -> Self:
        """The overlap among a table's forecasts."""
        origins, date = np.unique(table.origin, return_inverse=True)
        span = np.searchsorted(origins, table.known) - date
        if table.layout.time and not (table.layout.origin or table.layout.horizon):
            span = np.full_like(span, math.isqrt(len(origins)) // 2)  # nothing says how far ahead they look
        return cls(series=table.series, date=date, span=np.maximum(span, 1))

    def __getitem__(self, rows: Rows) -> "Overlap":
        return Overlap(series=self.series[rows], date=self.date[rows], span=self.span[rows])

    @cached_property
    def n_dates(self) -> int:
        """The number of distinct origins."""
        return int(np.count_nonzero(np.bincount(self.date)))

    def standard_error(self, values: Values) -> tuple[float, float]:
        """The standard error of the mean, and its degrees of freedom."""
        cell, date, follows, block, stretch, seen = self._cells
        centred = values - values.mean()
        totals = np.bincount(cell, centred)
        blocks = np.bincount(block, totals)
        n_stretches, within = int(stretch.max()) + 1, float(blocks @ blocks)
        # Differences between dates still show what series share when centring has taken most of it away.
        steps = np.diff(totals)[follows]
        shared = max(1.0, _sharing(totals, date), _sharing(steps, date[1:][follows]))
        if n_stretches > 1:
            shared = max(shared, _sharing(blocks, stretch) * n_stretches / (n_stretches - 1))
        units = min(max(len(blocks) / shared, n_stretches), self.n_dates)
        if units < 2:
            return math.inf, 1.0
        variance = max(within * shared / seen, float(centred @ centred)) * units / (units - 1)
        return math.sqrt(variance) / len(values), units - 1.0

    def effect(self, values: Values, confidence: float) -> float:
        """How many forecasts count as one, with an allowance for how few dates that was measured on."""
        error, freedom = self.standard_error(values)
        n, variance, tail = len(values), float(np.var(values)), (1 + confidence) / 2
        most = n / self._n_stretches  # were all forecasts of a stretch alike, each stretch would count as one
        if not variance:
            return most
        few = float(special.stdtrit(freedom, tail) / special.ndtri(tail)) ** 2
        return min(max(error**2 * n / variance, 1.0) * few, most)

    def effect_within_series(self, values: Values) -> float:
        """How many forecasts of one series count as one."""
        cell, _, _, block, _, seen = self._cells
        centred = values - values.mean()
        blocks, independent = np.bincount(block[cell], centred), float(centred @ centred)
        return max(float(blocks @ blocks) / seen / independent, 1.0) if independent else 1.0

    def above_zero(self, terms: Values) -> float:
        """The one-sided p-value for the mean of `terms` being positive."""
        if len(terms) < 2 or terms.mean() <= 0:
            return 1.0
        error, freedom = self.standard_error(terms)
        # Terms that are all alike say no more than their signs do.
        return float(special.stdtr(freedom, -terms.mean() / error)) if error else 0.5 ** (freedom + 1)

    def rise_together(self, first: Values, second: Values) -> float:
        """The one-sided p-value for two quantities rising together."""
        first, second = first - first.mean(), second - second.mean()
        if len(first) < 3 or (product := float(first @ second)) <= 0:
            return 1.0
        # The noise is that around the fitted line, or a strong relation would pass for a noisy one.
        residual = second - first * (product / float(first @ first))
        return self.above_zero(first * residual + product / len(first))

    @cached_property
    def _n_stretches(self) -> int:
        span, dates = int(self.span.max()), self.n_dates
        length = max(2 * span - 1, math.isqrt(dates) // 2)
        return max(dates // length, min(dates // span, 3), 1)

    @cached_property
    def _cells(self) -> tuple[Positions, Positions, Mask, Positions, Positions, float]:
        """A cell is one series at one date, and a block one series in one stretch of time.

        Gives each forecast's cell; each cell's date, whether the next is of the same series, and its block;
        each block's stretch; and the share of the dependence that the ends of the stretches do not cut.
        """
        dates, count, span = self.n_dates, self._n_stretches, int(self.span.max())
        rank = np.cumsum(np.bincount(self.date) > 0)[self.date] - 1
        cells, cell = np.unique(self.series * dates + rank, return_inverse=True)
        series, date = np.divmod(cells, dates)
        blocks, block = np.unique(series * count + date * count // dates, return_inverse=True)
        cut = (span**2 - 1) / (3 * span) * (count - 1) / dates
        return cell, date, np.diff(series) == 0, block, blocks % count, 1 - cut


def _sharing(totals: Values, group: Positions) -> float:
    """How many times the variance of sums over `group` is what independent `totals` would give."""
    sums, alone = np.bincount(group, totals), float(totals @ totals)
    return float(sums @ sums) / alone if alone else 1.0
