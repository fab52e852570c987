"""The expert's numbers as a Dirichlet prior, whose weight in each row is counted in cases."""

from collections.abc import Mapping

import numpy as np
from scipy.special import gammaln

from calibrant.bayesnet.cases.table import Cases
from calibrant.bayesnet.inference.batches import CaseEngine
from calibrant.bayesnet.layout import Layout
from calibrant.bayesnet.tuning.freedom import read_resistance
from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError
from calibrant.core.rows import thin

Resistance = float | Mapping[str, float] | None

# From a mere guess to a number that thousands of cases would hardly move.
CANDIDATES = 4.0 ** np.arange(-1, 7)
_MIXTURE_STEPS = 20
# Weights and tables can chase each other for ever, so after these iterations the weights move ever less.
_FREE_ITERATIONS = 10
# A node's share of information needs to be known only roughly.
_CASES_FOR_SHARES, _MOST_POSTERIORS, _LEAST_SHARE = 500, 2_000_000, 0.01


def given_weights(layout: Layout, resistance: Resistance) -> Floats:
    """The weight of each row, with NaN where it is to be estimated."""
    if resistance is None or isinstance(resistance, Mapping):
        return np.fmax.reduceat(read_resistance(layout, resistance, least=0), layout.row_starts[:-1])
    if not (isinstance(resistance, int | float | np.number) and 0 <= resistance < np.inf):
        raise InputError(f"The resistance counts cases, so it must be 0 or more; got {resistance!r}.")
    return np.full(len(layout.row_starts) - 1, float(resistance))


def observed_shares(engine: CaseEngine, values: Floats, cases: Cases) -> Floats:
    """For each node, the information that the cases hold about its table, as a share of that without gaps."""
    layout = engine.network.layout
    most = min(_CASES_FOR_SHARES, _MOST_POSTERIORS // layout.size + 1)
    cases = cases.take(thin(np.arange(len(cases)), most))
    posteriors = engine.run(values, cases, groups=np.arange(layout.size)).per_case
    scaled = posteriors / np.maximum(values, 1e-300)[:, None]
    reach = np.add.reduceat(posteriors, layout.row_starts[:-1])
    firsts = layout.offsets[:-1]
    first_rows = layout.row_of_entry[firsts]
    # Each case's squared score, and what that would be on average if its gaps were filled in.
    held = np.add.reduceat(posteriors * scaled, firsts) - np.add.reduceat(reach**2, first_rows)
    whole = np.add.reduceat(scaled, firsts) - np.add.reduceat(reach, first_rows)
    held, whole = held @ cases.counts, whole @ cases.counts
    return np.divide(held, whole, out=np.ones(len(held)), where=whole > 1e-9).clip(_LEAST_SHARE, 1)


class Prior:
    """Rows without a given weight get one by empirical Bayes.

    Each such row is taken to have one of the candidate weights, in proportions that are learned from all
    rows together. So an expert who is mostly right is trusted where cases are few, and is still overruled
    in a row that the cases plainly contradict.
    """

    def __init__(
        self, layout: Layout, centre: Floats, given: Floats, shares: Floats, design_effect: float
    ) -> None:
        self.layout, self.given, self.design_effect = layout, given, design_effect
        self._missing = 1 - shares[layout.node_of_entry]
        self._iteration, self._estimate = 0, np.ones(len(given))
        self.proportions = np.full(len(CANDIDATES), 1 / len(CANDIDATES))
        self._possible = np.flatnonzero(centre > 0)
        self._starts = np.searchsorted(self._possible, layout.row_starts[:-1])
        self._imagined = np.maximum(np.outer(CANDIDATES, centre[self._possible]), 1e-300)
        self._baseline = np.add.reduceat(gammaln(self._imagined), self._starts, axis=1)

    def weights(self, counts: Floats, values: Floats) -> Floats:
        """Each row's weight, given the counts that are expected under `values`. Refines the proportions."""
        estimated = np.isnan(self.given)
        if not estimated.any():
            return self.given
        # Gaps were filled in from the tables themselves. That part of the counts would only flatter them.
        rows = self.layout.row_of_entry
        filled_in = self._missing * np.bincount(rows, counts)[rows] * values
        counts = np.maximum(counts - filled_in, 0) / self.design_effect
        totals, candidates = np.bincount(rows, counts), CANDIDATES[:, None]
        evidence = np.add.reduceat(gammaln(self._imagined + counts[self._possible]), self._starts, axis=1)
        evidence += gammaln(candidates) - gammaln(candidates + totals) - self._baseline
        likelihood = np.exp(evidence - evidence.max(axis=0))
        telling = likelihood[:, estimated & (totals > 1)]
        for _ in range(_MIXTURE_STEPS):
            # One imagined row, spread over the candidates, keeps each of them possible.
            votes = self.proportions * (telling @ (1 / (self.proportions @ telling))) + 1 / len(CANDIDATES)
            self.proportions = votes / votes.sum()
        # The one weight that moves a row as far as the candidates do on average.
        pull = self.proportions[:, None] * likelihood / (candidates + totals)
        self._iteration += 1
        step = min(_FREE_ITERATIONS / self._iteration, 1)
        self._estimate = self._estimate ** (1 - step) * (CANDIDATES @ pull / pull.sum(axis=0)) ** step
        return np.where(estimated, self.design_effect * self._estimate, self.given)
