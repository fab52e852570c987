"""The search for segments in which an event is commoner than promised. It sees one half of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from calibrant.auditing.columns import Column
from calibrant.auditing.evidence import Evidence
from calibrant.core.arrays import Floats, Mask, Positions, Rows

MOST_FINDINGS = 4
_FEWEST_ROWS = 8
_MOST_CATEGORIES_JOINED = 4
_PRIOR_ROWS = 10  # a category is ranked as if it had this many more rows that keep the promise
_SURE = 1e-9  # no rate is taken to be nearer than this to 0 or 1
_SHARPEST = 10.0  # past this a few surprises among near certainties would outweigh any real segment
_STARTS = 10  # columns tried as the first of a pair

# The search maximises a log likelihood ratio. These are its prices, which favour plain descriptions.
_WORTH_TESTING = 3.0
_SECOND_CONDITION = 6.0
_SECOND_END = 1.0
_NOT_AN_INPUT = 2.0
_SHARE_KEPT = 0.93  # in a large table, a less plain description must also gain this much in proportion


@dataclass(frozen=True, eq=False)
class Segment:
    """The rows that lie in some `bins` of each of a few columns. Like a `Column`, it divides the rows."""

    bins: dict[Column, Sequence[int]]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.bins)

    @property
    def is_input(self) -> bool:
        return all(column.is_input for column in self.bins)

    def holds(self, rows: Rows = slice(None)) -> Mask:
        """Which of `rows` lie inside."""
        return np.logical_and.reduce([column.holds(bins, rows) for column, bins in self.bins.items()])

    def parts(self, rows: Rows = slice(None)) -> Positions:
        """1 for each row inside, and 0 for the others."""
        return self.holds(rows).astype(np.intp)

    def describe_part(self, part: int = 1) -> str:
        """Such as "hr 7 to 8 and workingday = 1"."""
        conditions = (column.describe(bins) for column, bins in self.bins.items())
        return " and ".join(conditions) if part else "other rows"


Partition = Column | Segment


def search_segments(evidence: Evidence) -> list[Segment]:
    """The most suspect ranges, categories and pairs of them, each found among the rows the others leave."""
    if not evidence.columns:
        return []
    search = _Search(evidence)
    remaining = np.arange(len(search.rows))
    found: list[Segment] = []
    while len(found) < MOST_FINDINGS and len(remaining) >= 2 * _FEWEST_ROWS:
        choices = search.best(remaining)
        if not choices:
            break
        found.append(Segment(dict(map(search.condition, sorted(choices)))))
        remaining = remaining[~found[-1].holds(search.rows[remaining])]
    return found


class _Search:
    """The bins of all columns laid end to end, so that one histogram scores every condition.

    A condition ("choice") is a run of neighbouring bins. Categories are laid out worst first, which
    makes the worst few a run too.
    """

    def __init__(self, evidence: Evidence) -> None:
        self.columns = evidence.columns
        self.rows = evidence.halves[0]
        checks = evidence.checks[self.rows]
        self.event, self.rate = checks.event, np.clip(checks.rate, _SURE, 1 - _SURE)
        self.one_rate = len(checks) == 0 or np.ptp(self.rate) == 0
        # Scaled to the effective number of rows, so that the prices mean the same with weights.
        weight = checks.dependence.weight
        self.weight = None if weight is None or not len(weight) else weight * weight.sum() / (weight @ weight)
        self.layouts = [self._layout(column) for column in self.columns]
        self.offsets = np.cumsum([0, *(len(layout) for layout in self.layouts)])
        self.by_column = np.empty((len(self.columns), len(self.rows)), dtype=np.int32)
        runs = []
        for index, (column, layout) in enumerate(zip(self.columns, self.layouts, strict=True)):
            self.by_column[index] = (np.argsort(layout) + self.offsets[index])[column.codes[self.rows]]
            start, stop, price = _runs(column)
            runs.append((start + self.offsets[index], stop + self.offsets[index], price))
        self.by_row = np.ascontiguousarray(self.by_column.T)
        self.start, self.stop, self.price = (np.concatenate(part) for part in zip(*runs, strict=True))
        self.first_choice = np.cumsum([0, *(len(run[0]) for run in runs)])
        self.owner = np.repeat(np.arange(len(runs)), np.diff(self.first_choice))
        self.discount = np.where([column.is_input for column in self.columns], 1.0, _SHARE_KEPT)[self.owner]

    def _layout(self, column: Column) -> Positions:
        if column.ordered:
            return np.arange(column.n_bins + 1)
        excess = column.count(self.rows, self.event - self.rate)[:-1]
        rates = excess / (column.count(self.rows)[:-1] + _PRIOR_ROWS)
        return np.append(np.argsort(-rates, kind="stable"), column.n_bins)

    def condition(self, choice: int) -> tuple[Column, list[int]]:
        index = self.owner[choice]
        run = slice(self.start[choice] - self.offsets[index], self.stop[choice] - self.offsets[index])
        return self.columns[index], sorted(self.layouts[index][run].tolist())

    def best(self, rows: Positions) -> tuple[int, ...]:
        """The best condition or pair among some rows; empty if none is worth a test."""
        baseline = self._baseline(rows)
        scores = self._scores(rows, baseline)
        best: tuple[int, ...] = (int(scores.argmax()),)
        best_score = scores.max()
        leaders = [
            start + int(scores[start:stop].argmax())
            for start, stop in zip(self.first_choice[:-1], self.first_choice[1:], strict=True)
        ]
        for first in sorted(leaders, key=lambda choice: -scores[choice])[:_STARTS]:
            second, score = self._partner(first, rows, baseline)
            if score > max(best_score / 2, _SECOND_CONDITION):  # promising: adjust each end in turn
                first, _ = self._partner(second, rows, baseline)
                second, score = self._partner(first, rows, baseline)
            score = _SHARE_KEPT * score - _SECOND_CONDITION
            if score > best_score:
                best, best_score = (first, second), score
        return best if best_score >= _WORTH_TESTING else ()

    def _baseline(self, rows: Positions) -> Floats:
        """The promised rates, raised to match the events in `rows`: an excess everywhere is no place."""
        weight = None if self.weight is None else self.weight[rows]
        observed = min(float(np.average(self.event[rows], weights=weight)), 1 - _SURE)
        baseline = self.rate
        for _ in range(1 if self.one_rate else 5):
            expected = float(np.average(baseline[rows], weights=weight))
            if expected >= observed:
                break
            odds = baseline / (1 - baseline) * (observed / (1 - observed)) * ((1 - expected) / expected)
            baseline = np.minimum(odds / (1 + odds), 1 - _SURE)
        return baseline

    def _partner(self, choice: int, rows: Positions, baseline: Floats) -> tuple[int, float]:
        """The best second condition, on another column, and the score of the pair."""
        places = self.by_column[self.owner[choice]].take(rows)
        inside = (places >= self.start[choice]) & (places < self.stop[choice])
        scores = self._scores(rows.compress(inside), baseline)
        scores[self.owner == self.owner[choice]] = -np.inf
        return int(scores.argmax()), float(scores.max() * self.discount[choice] - self.price[choice])

    def _scores(self, rows: Positions, baseline: Floats) -> Floats:
        """For every choice, the log likelihood ratio of its own rate against the baseline."""
        n, events = self._totals(rows), self._totals(rows.compress(self.event.take(rows)))
        expected = n * baseline[0] if self.one_rate else self._totals(rows, baseline)
        suspect = np.flatnonzero((n >= _FEWEST_ROWS) & (events > expected) & (expected > 0))
        n, events, expected = n[suspect], events[suspect], expected[suspect]
        scores = np.zeros(len(self.start))
        scores[suspect] = special.rel_entr(events, expected)
        scores[suspect] += special.rel_entr(np.maximum(n - events, 0), np.maximum(n - expected, _SURE))
        if not self.one_rate:  # rates near 0 and 1 vary less than a binomial count at their mean
            variance = self._totals(rows, baseline * (1 - baseline))
            sharpness = expected * (1 - expected / n) / np.maximum(variance[suspect], _SURE)
            scores[suspect] *= np.minimum(sharpness, _SHARPEST)
        return scores * self.discount - self.price

    def _totals(self, rows: Positions, values: Floats | None = None) -> Floats:
        """For every choice, the weighted sum of `values` over its rows, or their weight."""
        if self.weight is not None:
            values = self.weight if values is None else values * self.weight
        repeated = None if values is None else np.repeat(values[rows], len(self.columns))
        histogram = np.bincount(self.by_row.take(rows, axis=0).ravel(), repeated, minlength=self.offsets[-1])
        running = np.append(0, np.cumsum(histogram))
        return running[self.stop] - running[self.start]


def _runs(column: Column) -> tuple[Positions, Positions, Floats]:
    """The start, stop and price of each run of bins that makes a readable condition."""
    bins = column.n_bins
    if column.ordered:
        start, stop = np.triu_indices(bins + 1, k=1)
        price = _SECOND_END * ((start > 0) & (stop < bins))
    else:
        joined = np.arange(2, min(_MOST_CATEGORIES_JOINED, bins - 1) + 1)
        start = np.append(np.arange(bins), np.zeros_like(joined))
        stop = np.append(np.arange(bins) + 1, joined)
        price = (stop - start - 1) * np.log(bins)
    price = np.append(price, 0.0) + _NOT_AN_INPUT * (not column.is_input)
    return np.append(start, bins), np.append(stop, bins + 1), price
