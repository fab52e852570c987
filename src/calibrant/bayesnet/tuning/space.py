"""The variables of the search, and the measure of how much they have changed."""

from collections.abc import Callable

import numpy as np

from calibrant.bayesnet.tuning.freedom import Freedom
from calibrant.core.errors import InputError
from calibrant.core.jit import compiled

Cost = Callable[[np.ndarray], tuple[float, np.ndarray, np.ndarray]]
"""Gives a point's cost, its gradient, and each variable's ease: the inverse of the curvature."""

# Tuning never makes an event impossible that was possible.
FLOOR = 1e-12
# An entry that starts at 0 or 1 has infinite log-odds, so its odds are taken with this added to both sides.
_CERTAIN_OFFSET = 1e-3


def log_odds(values: np.ndarray, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log-odds and their derivative."""
    offset = np.where((origin <= 0) | (origin >= 1), _CERTAIN_OFFSET, 1e-30)
    inside, outside = values + offset, np.maximum(1 - values, 0) + offset
    return np.log(inside / outside), 1 / inside + 1 / outside


def changes_in(measure: str, values: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Each entry's change on the scale of the measure."""
    if measure == "squared":
        return values - origin
    return log_odds(values, origin)[0] - log_odds(origin, origin)[0]


class Space:
    """A variable for each free entry, and one that costs nothing for the rest of each row.

    Only rows with an entry marked in `matter`, or one that is out of bounds, take part.
    """

    def __init__(self, freedom: Freedom, matter: np.ndarray) -> None:
        layout, values, forced = freedom.network.layout, freedom.network.values, freedom.forced
        self.base, self.measure = values, freedom.measure
        rows = np.intersect1d(layout.row_of_entry[freedom.free], layout.row_of_entry[matter | forced])
        taking_part = np.isin(layout.row_of_entry, rows, kind="table")
        self.rows = rows
        self.entries = entries = np.flatnonzero(taking_part & freedom.movable)

        # Each entry stands for itself if it is free, and else for the place just behind its row.
        row_ends = layout.row_starts[layout.row_of_entry[entries] + 1]
        keys = np.where(freedom.free[entries], 2 * entries, 2 * row_ends - 1)
        _, first, self.variable_of_entry = np.unique(keys, return_index=True, return_inverse=True)
        self.entry_of_variable = entries[first]
        self.size = len(first)
        self.is_rest = ~freedom.free[self.entry_of_variable]
        self.row = np.searchsorted(rows, layout.row_of_entry[self.entry_of_variable])
        self.row_starts = np.searchsorted(self.row, np.arange(len(rows) + 1))

        self.origin = self.variables(values)
        total = self.origin[self.variable_of_entry]
        equal = 1 / np.bincount(self.variable_of_entry)[self.variable_of_entry]
        self.share = np.divide(values[entries], total, out=equal, where=total > 0)
        resistance = freedom.resistance[self.entry_of_variable]
        self.resistance = np.where(self.is_rest, 0.0, resistance)
        self.least_resistance = resistance[~self.is_rest].min() if self.size else 1.0
        self._weight = self.resistance / self.least_resistance
        self._origin_odds = log_odds(self.origin, self.origin)[0]

        self.low, self.high = np.minimum(self.origin, FLOOR), np.ones(self.size)
        moves = self.share > 0
        variables, shares = self.variable_of_entry[moves], self.share[moves]
        np.maximum.at(self.low, variables, freedom.low[entries][moves] / shares)
        np.minimum.at(self.high, variables, freedom.high[entries][moves] / shares)
        self.low = np.where(self.low <= FLOOR, np.minimum(self.low, self.high), self.low)
        self.start = self.origin
        if forced.any():
            self.start = self.within_bounds(self.origin, self.origin + FLOOR)
            self._check_bounds(freedom)

    def _check_bounds(self, freedom: Freedom) -> None:
        values, layout = self.values(self.start), freedom.network.layout
        wrong = freedom.movable & ((values < freedom.low - 1e-12) | (values > freedom.high + 1e-12))
        wrong |= (np.abs(np.bincount(layout.row_of_entry, values) - 1) > 1e-9)[layout.row_of_entry]
        if wrong.any():
            raise InputError(
                f"The row of {layout.label(int(wrong.argmax()))} cannot keep its bounds and sum to 1. "
                "Widen the bounds, or add its entries to the parameters."
            )

    def values(self, x: np.ndarray) -> np.ndarray:
        """All entries of the network at a point."""
        values = self.base.copy()
        values[self.entries] = x[self.variable_of_entry] * self.share
        return values

    def variables(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `values`."""
        return np.bincount(self.variable_of_entry, values[self.entries], self.size).astype(float)

    def row_sums(self, x: np.ndarray) -> np.ndarray:
        """For each variable, the sum over its row."""
        return np.bincount(self.row, x)[self.row]

    def row_changes(self, x: np.ndarray) -> np.ndarray:
        """Each row's part of the weighted change."""
        return np.bincount(self.row, self._weight * changes_in(self.measure, x, self.origin) ** 2)

    def within_bounds(self, x: np.ndarray, ease: np.ndarray) -> np.ndarray:
        """A nearby point inside the bounds, with the same row sums. Variables give way by their `ease`."""
        step, _ = move_rows(self.row_starts, ease, np.zeros(self.size), self.low - x, self.high - x)
        return self.clip(x + step)

    def clip(self, x: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(x, self.low), self.high)

    def room(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The least and greatest step. A variable may shrink only so fast, as slopes steepen near 0."""
        shrink = 0.99 if self.measure == "squared" else 0.9
        return np.maximum(self.low - x, -shrink * x), self.high - x

    def change(self, x: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The `Cost` of tuning: the weighted change, in units of the least resistance."""
        if self.measure == "squared":
            moved, slope = x - self.origin, np.ones(self.size)
        else:
            odds, slope = log_odds(x, self.origin)
            moved, slope = odds - self._origin_odds, np.minimum(slope, 1e30)
        curvature = 2 * self._weight * slope**2
        return float(self._weight @ moved**2), 2 * self._weight * moved * slope, self.ease(curvature)

    def ease(self, curvature: np.ndarray) -> np.ndarray:
        """The inverse of a curvature; the rest of a row gives way all but freely."""
        ease = np.divide(1, curvature, out=np.zeros(self.size), where=~self.is_rest)
        return np.where(self.is_rest, 1e12 * self.row_sums(ease), ease)

    def random_point(self, random: np.random.Generator, attempt: int) -> np.ndarray:
        """A start elsewhere: in turn near the origin, with a few large moves, and anywhere."""
        noise = random.normal(size=self.size)
        if attempt % 3 == 0:
            x = (self.origin + 1e-4) * np.exp(1.5 * noise)
        elif attempt % 3 == 1:
            x = (self.origin + 1e-4) * np.exp(4 * noise * (random.random(self.size) < 0.3))
        else:
            x = random.exponential(size=self.size)
        x = x * self.row_sums(self.origin) / self.row_sums(x)
        return self.within_bounds(x, x + FLOOR)


@compiled()
def move_rows(
    row_starts: np.ndarray, ease: np.ndarray, gradient: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise Σ gradient·d + d²/(2·ease) within bounds, with d summing to zero in each row.

    Also returns `ease` with zeros where a bound holds. Each round pins the variables on the side that
    is overstepped more (Bitran and Hax, 1981).
    """
    step, loose = np.zeros(len(ease), np.float64), np.zeros(len(ease), np.float64)
    for row in range(len(row_starts) - 1):
        first, end = row_starts[row], row_starts[row + 1]
        for k in range(first, end):
            loose[k] = ease[k]
        pinned_sum = 0.0
        for _ in range(end - first):
            pivot = first  # measuring from the easiest variable keeps its large ease from magnifying rounding
            for k in range(first, end):
                if loose[k] > loose[pivot]:
                    pivot = k
            total, pull = 0.0, pinned_sum
            for k in range(first, end):
                total += loose[k]
                pull -= loose[k] * (gradient[k] - gradient[pivot])
            under = over = 0.0
            for k in range(first, end):
                if loose[k] > 0:
                    step[k] = -loose[k] * (gradient[k] - gradient[pivot] + pull / total)
                    if step[k] < low[k]:
                        under += low[k] - step[k]
                    elif step[k] > high[k]:
                        over += step[k] - high[k]
            if under == 0 and over == 0:
                break
            for k in range(first, end):
                if loose[k] > 0 and (step[k] < low[k] if under >= over else step[k] > high[k]):
                    step[k], loose[k] = low[k] if under >= over else high[k], 0.0
                    pinned_sum += step[k]
    return step, loose
