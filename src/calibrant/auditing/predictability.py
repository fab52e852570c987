"""One overall test: can the inputs tell where an event is commoner than promised?"""

from dataclasses import dataclass

import numpy as np

from calibrant.auditing.error_budget import ERROR_BUDGET
from calibrant.auditing.evidence import Evidence
from calibrant.auditing.segments import Partition, Segment
from calibrant.core.arrays import Floats, Positions
from calibrant.core.budget import BUDGET
from calibrant.core.rows import thin

_RISKY_SHARE = 0.2
_FEWEST_ROWS = 10
_LEAST_SIGNAL = 0.05  # of the variance: bins that differ by chance alone still rank the rows


@dataclass(frozen=True)
class Predictability:
    """How the rows that a model of the errors marks as risky fare, on rows that it did not learn from."""

    predictable: bool
    p_value: float
    n: int
    n_risky: int
    observed_risky: float
    promised_risky: float
    observed_elsewhere: float


def predict_events(evidence: Evidence, segments: list[Segment], share: float) -> Predictability | None:
    """Learn a risk score on one half and test its riskiest fifth on the other. None if there is no score.

    Fewer events than promised are no failure, as with intervals for a count, so the risky rows must break
    the promise and not only differ from the rest. The p-value is for a `share` of the budget.
    """
    learn, test = thin(evidence.halves[0], BUDGET.searched), thin(evidence.halves[1], 2 * BUDGET.searched)
    if min(len(learn), len(test)) < _FEWEST_ROWS:
        return None

    learned = evidence.checks[learn]
    residual = learned.event - learned.rate
    residual = residual - residual.mean()
    risk = np.zeros(len(test))
    partitions: list[Partition] = [*segments, *evidence.columns]
    for partition in partitions:  # an additive model, fitted in one pass
        parts = partition.parts(learn)
        effects = shrunk_means(parts, residual)[0]
        residual = residual - effects[parts]
        risk += effects[partition.parts(test)]

    threshold = np.quantile(risk, 1 - _RISKY_SHARE)
    risky = risk > threshold if risk.max() > threshold else risk >= threshold
    if risky.all():
        return None
    tested = evidence.checks[test]
    p_value = min(tested.fails_in(risky) / share, 1.0)
    marked = tested[np.flatnonzero(risky)]
    return Predictability(
        predictable=p_value <= ERROR_BUDGET["predictability"],
        p_value=p_value,
        n=len(test),
        n_risky=len(marked),
        observed_risky=marked.observed,
        promised_risky=marked.promised,
        observed_elsewhere=tested.dependence[~risky].mean(tested.event[~risky]),
    )


def shrunk_means(codes: Positions, values: Floats) -> tuple[Floats, float]:
    """Each bin's mean of centred values, shrunk as far as chance explains the differences between bins.

    Also gives the sum of squares that the bins explain beyond chance. Any one-byte code may be looked up.
    """
    codes = codes.astype(np.intp, copy=False)  # once, and not for each count
    counts, sums = np.bincount(codes, minlength=256), np.bincount(codes, values, minlength=256)
    variance = float(np.einsum("i,i", values, values)) / len(values)  # BLAS would wake its threads for this
    beyond_chance = float(np.sum(sums**2 / np.maximum(counts, 1))) - (np.count_nonzero(counts) - 1) * variance
    if variance == 0:
        return np.zeros(len(counts)), 0.0
    between = max(beyond_chance, _LEAST_SIGNAL * variance) / len(values)
    return sums / (counts + variance / between), beyond_chance
