"""The table rows that cases contradict most.

A case's probability is linear in any one row. So its posterior for that row's entries is all that is needed
to fit the row afresh, gaps or not, and to test the fit against the network's numbers by likelihood ratio.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, xlogy

from calibrant.bayesnet.cases.table import Cases
from calibrant.bayesnet.inference.batches import CaseEngine
from calibrant.bayesnet.model import Model
from calibrant.core.arrays import Floats
from calibrant.core.budget import BUDGET
from calibrant.core.rows import thin

_SHORTLIST = 30
MOST_FOUND = 20
_FITTING_STEPS = 200


@dataclass(frozen=True)
class Contradiction:
    """A `row` that about `n` cases reach, with the probabilities that it `states` and those that are `found`.

    Mending it alone would raise the log-likelihood of the cases by `gain`. The `p_value` allows for the
    search through all rows.
    """

    row: str
    node: str
    n: float
    stated: dict[str, float]
    found: dict[str, float]
    gain: float
    p_value: float


def find_contradictions(
    network: Model, cases: Cases, error_rate: float, seed: int = 0
) -> list[Contradiction]:
    """The rows that are wrong beyond chance, worst first.

    Each is mended before the next is sought, so that a neighbour is not blamed for the same cases.
    """
    layout, values = network.layout, network.values.copy()
    cases = cases.take(thin(np.arange(len(cases)), BUDGET.searched, seed))
    engine = CaseEngine(network, cases)
    contradictions: list[Contradiction] = []
    while len(contradictions) < MOST_FOUND:
        counts = engine.run(values, cases, count=True).expected_counts
        totals = np.bincount(layout.row_of_entry, counts)
        # What one step of EM is sure to gain: too little where there are gaps, but enough to pick suspects.
        surprise = xlogy(counts, counts / (values * totals[layout.row_of_entry] + 1e-300))
        rows = np.argsort(-np.bincount(layout.row_of_entry, surprise))[:_SHORTLIST]
        spans = [layout.row_span(layout.row_starts[row]) for row in rows]
        entries = np.r_[*spans]
        groups = np.full(layout.size, -1)
        groups[entries] = np.arange(len(entries))
        posteriors = engine.run(values, cases, groups=groups).per_case
        fits = [_refit(values[span], posteriors[groups[span]], cases.counts) for span in spans]
        freedoms = [max(np.count_nonzero(values[span]) - 1, 1) for span in spans]
        chances = chdtrc(freedoms, [2 * gain for gain, _, _ in fits])
        worst = min(range(len(rows)), key=lambda k: (chances[k], -fits[k][0]))
        p_value = chances[worst] * max(np.count_nonzero(totals), 1)
        if p_value > error_rate:
            break
        span, (gain, found, n) = spans[worst], fits[worst]
        node = layout.node_of_entry[span.start]
        contradictions.append(
            Contradiction(
                row=layout.row_name(span.start),
                node=layout.names[node],
                n=n,
                stated=dict(zip(layout.states[node], network.values[span].tolist(), strict=True)),
                found=dict(zip(layout.states[node], found.tolist(), strict=True)),
                gain=gain,
                p_value=float(p_value),
            )
        )
        values[span] = found
    return contradictions


def _refit(row: Floats, posteriors: Floats, counts: Floats) -> tuple[float, Floats, float]:
    """The gain in log-likelihood from the best row, that row, and the cases that then reach it."""
    reached = posteriors.any(axis=0)
    posteriors, counts = posteriors[:, reached], counts[reached]
    elsewhere = np.maximum(1 - posteriors.sum(axis=0), 0)
    per_unit = np.divide(posteriors, row[:, None], out=np.zeros_like(posteriors), where=row[:, None] > 0)
    found, ratios, gain = row, np.ones(len(counts)), 0.0
    for _ in range(_FITTING_STEPS if len(counts) else 0):  # EM, with all other rows fixed
        expected = found * (per_unit @ (counts / ratios))
        found = expected / expected.sum()
        ratios = elsewhere + found @ per_unit
        gain, last = float(counts @ np.log(ratios)), gain
        if gain - last <= 1e-4 * max(gain, 1):
            break
    return max(gain, 0.0), found, float(counts @ (1 - elsewhere / ratios))
