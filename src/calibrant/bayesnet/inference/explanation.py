"""The most probable state of every node at once: a plan run in logarithms, with maxima in place of sums."""

import numpy as np

from calibrant.bayesnet.evidence import Evidence
from calibrant.bayesnet.inference.engine import Query
from calibrant.bayesnet.inference.passes import align
from calibrant.bayesnet.model import Model
from calibrant.core.jit import compiled


def most_probable_entries(network: Model, evidence: Evidence) -> tuple[np.ndarray, float]:
    """The entry of each node's table in the likeliest joint state, and log P(that state, evidence)."""
    query = Query(network, (), evidence, range(len(network.layout.names)))
    plan, work = query.plan, np.full(query.plan.size, -np.inf)
    inputs = np.concatenate([network.values, *query.likelihoods])[query.inputs]
    with np.errstate(divide="ignore"):
        work[: plan.n_inputs + 1] = np.log(np.append(inputs, 1))
    steps, pairs = np.empty((plan.n_steps, 2), np.uint32), np.empty((plan.size, 2), np.uint32)
    _maximise(plan.factors, plan.cards, plan.unit, steps, work, pairs)
    places = [plan.result_start]
    for place in places:
        if place > plan.n_inputs:
            places += pairs[place].tolist()
    chosen = sorted(place for place in places if place < plan.n_parameters)
    return query.entries[chosen], float(work[-1] + query.log_scale)


@compiled()
def _maximise(
    factors: np.ndarray, cards: np.ndarray, unit: int, steps: np.ndarray, work: np.ndarray, pairs: np.ndarray
) -> None:
    """Fill in every product with its largest term, and `pairs` with the two places that gave it."""
    strides = np.zeros((len(cards), 2), np.int64)
    for product in range(unit + 1, len(factors)):
        outer, end, small = align(factors, product, cards, strides, steps)
        for i in range(outer):
            for j in range(outer, end):
                large, out = steps[i, 0] + steps[j, 0], steps[i, 1] + steps[j, 1]
                if work[small + i] + work[large] > work[out]:
                    work[out] = work[small + i] + work[large]
                    pairs[out, 0], pairs[out, 1] = small + i, large
