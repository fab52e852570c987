"""How much rows are worth when they are weighted, grouped or in time, and tests that allow for it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from calibrant.core.arrays import Floats, Mask, Positions, Rows

Values = NDArray[np.floating] | NDArray[np.integer] | Mask


@dataclass(frozen=True, eq=False)
class Dependence:
    """Each row's group, stretch of time (both numbered from 0) and weight. None where there is none."""

    groups: Positions | None = None
    stretches: Positions | None = None
    weight: Floats | None = None

    @property
    def clusterings(self) -> list[Positions]:
        """The ways in which rows belong together."""
        return [codes for codes in (self.groups, self.stretches) if codes is not None]

    def __getitem__(self, rows: Rows) -> "Dependence":
        groups, stretches = (None if own is None else own[rows] for own in (self.groups, self.stretches))
        return Dependence(groups, stretches, None if self.weight is None else self.weight[rows])

    def mean(self, values: Values) -> float:
        """The weighted mean; NaN of no rows."""
        return float(np.average(values, weights=self.weight)) if len(values) else math.nan

    def weighted(self, values: Values) -> Values:
        """Each value times its row's weight, the weights scaled to a mean of one."""
        return values if self.weight is None else values * (self.weight / self.weight.mean())

    @property
    def weight_effect(self) -> float:
        """How many rows count as one because their weights differ (Kish, 1965)."""
        if self.weight is None or not len(self.weight):
            return 1.0
        return float(np.mean(np.square(self.weight / self.weight.mean())))

    def design_effect(self, values: Values) -> float:
        """How many times noisier the mean of `values` is than that of as many independent, equal rows."""
        centred = values - self.mean(values)
        independent = float(centred @ centred)
        if independent == 0:
            return self.weight_effect
        return max(self.weight_effect, self._between_clusters(self.weighted(centred)) / independent)

    def design_effects(self, event: Mask, confidence: float) -> tuple[float, float]:
        """How many rows count as one, for the upper and for the lower confidence limit of a rare event."""
        effects = [(self.weight_effect, self.weight_effect)]
        # A sample may by luck hold none of the groups that fail as a whole, and would then look independent.
        for codes, unseen_failures in ((self.groups, 0.5), (self.stretches, 0.0)):
            if codes is not None:
                effects.append(self._korn_graubard(event, codes, confidence, unseen_failures))
        rarer_than, commoner_than = np.max(effects, axis=0)
        return float(rarer_than), float(commoner_than)

    def standard_error(self, values: Values) -> tuple[float, float]:
        """The standard error of the weighted mean, and its degrees of freedom."""
        terms = self.weighted(values - self.mean(values))
        units = min((np.count_nonzero(np.bincount(codes)) for codes in self.clusterings), default=len(terms))
        if units < 2:
            return math.inf, 1.0
        variance = max(float(terms @ terms), self._between_clusters(terms)) * units / (units - 1)
        return math.sqrt(variance) / len(terms), units - 1.0

    def positive_sum(self, terms: Values, variance: float = 0.0) -> float:
        """One-sided p-value for the weighted sum of terms that would each have mean zero.

        `variance` is that of the plain sum for independent rows. Weights and clusters only raise it.
        """
        if not len(terms):
            return 1.0
        terms = self.weighted(terms)
        variance = max(variance * self.weight_effect, self._between_clusters(terms))
        return float(special.ndtr(-terms.sum() / math.sqrt(variance))) if variance > 0 else 1.0

    def association(self, first: Values, second: Values) -> float:
        """One-sided p-value for two quantities rising together."""
        if len(first) < 3:
            return 1.0
        first, second = first - self.mean(first), second - self.mean(second)
        return self.positive_sum(first * second, len(first) * float(first.var() * second.var()))

    def exceeds(self, event: Mask, rate: Floats | float) -> float:
        """One-sided p-value for an event being more frequent than `rate`; exact for independent rows.

        Rates that differ by row give a count with thinner tails than the binomial (Hoeffding, 1956).
        """
        if not event.any():
            return 1.0
        n = len(event) / self.weight_effect
        promised = self.mean(rate) if isinstance(rate, np.ndarray) else rate
        exact = at_least(self.mean(event) * n, n, promised)
        return max(exact, self.positive_sum(event - rate)) if self.clusterings else exact

    def _between_clusters(self, terms: Values) -> float:
        totals = (np.bincount(codes, terms) for codes in self.clusterings)
        return max((float(total @ total) for total in totals), default=0.0)

    def _korn_graubard(
        self, event: Mask, codes: Positions, confidence: float, unseen_failures: float
    ) -> tuple[float, float]:
        """Korn and Graubard's (1998) effective sample size, as divisors of the number of rows."""
        n, sizes = len(event), np.bincount(codes, self.weighted(np.ones(len(event))))
        clusters = np.count_nonzero(sizes)
        typical = float(sizes @ sizes) / n
        if typical == 1 or clusters == 1:
            return typical, typical
        rate = self.mean(event)
        totals = np.bincount(codes, self.weighted(event - rate))
        observed = float(totals @ totals) * clusters / (clusters - 1)
        binomial = n * rate * (1 - rate)
        if binomial == 0:
            seen = cautious = typical if unseen_failures or rate == 1 else 1.0
        else:
            seen = observed / binomial
            cautious = (observed + unseen_failures * typical**2) / (binomial + unseen_failures * typical)
        tail = (1 + confidence) / 2
        few_clusters = float(special.stdtrit(clusters - 1, tail) / special.ndtri(tail)) ** 2
        return min(max(cautious, seen, 1.0) * few_clusters, n), min(max(seen, 1.0) * few_clusters, n)


def stretches_of(moments: Positions, count: int | None = None) -> Positions:
    """Consecutive stretches of time with about equally many rows: `count`, or √n. No moment is split."""
    sizes = np.bincount(moments)
    before = np.cumsum(sizes) - sizes
    return (before // math.isqrt(len(moments)) if count is None else before * count // len(moments))[moments]


def at_least(count: float, n: float, rate: float) -> float:
    """The binomial chance of `count` or more events in `n` trials. Counts may be fractional."""
    return float(special.betainc(count, n - count + 1, min(rate, 1.0))) if count > 0 else 1.0
