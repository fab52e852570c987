"""The exact search of the default model: smoothness from the data, weak priors, and idle inputs dropped."""

from dataclasses import replace

import numpy as np

from calibrant.gp.family import MATERN_ORDERS, Family, to_theta
from calibrant.gp.search.local import RESTARTS_UP_TO, WEAK_SIGNAL, climb, sample_sizes
from calibrant.gp.search.newton import Maximum
from calibrant.gp.search.objectives import exact_objective
from calibrant.gp.search.prior import log_prior
from calibrant.gp.search.screening import screened
from calibrant.gp.sites import Sites

_EVIDENCE = 1.0  # nats by which another smoothness must be better
_ACCURACY = 0.2  # nats; a change of one standard error in a parameter is worth 0.5
_SHORT = 0.2  # a length scale, as a share of the typical distance between rows
_ROWS_PER_INPUT = 2  # a smaller sample would screen the inputs by chance
_FEW_INPUTS = 12  # so few cost little, and the doubt about each belongs in the intervals
_KEPT_BY_A_SAMPLE = 48  # all rows may show the worth of an input that a sample does not


def default_search(
    sites: Sites, family: Family, seed: int, orders: tuple[int, ...] = MATERN_ORDERS
) -> tuple[Family, Maximum]:
    """The family with the best order, inputs and start, and the maximum."""
    fewest = min(_ROWS_PER_INPUT * family.n_scales, len(sites))
    for size in [size for size in sample_sizes(len(sites), family) if size >= fewest]:
        sample = sites.sample(size, seed)
        family, best = _climb(sample, family)
        if family.start[-1] > WEAK_SIGNAL and size <= RESTARTS_UP_TO:  # what passes for noise may be detail
            finer, found = _climb(sample, _finer(family))
            family, best = (finer, found) if found.value > best.value else (family, best)
        least = _FEW_INPUTS if size == len(sites) else _KEPT_BY_A_SAMPLE
        fewer = screened(exact_objective(sample, family), family, least)
        if fewer is not family:
            family, best = _climb(sample, fewer)
        family, best = _best_order(sample, family, best, orders)
    return family, best


def _finer(family: Family) -> Family:
    """The family, starting at short length scales and little noise."""
    return replace(family, start=np.r_[1.0, np.full(family.n_scales, _SHORT * family.n_scales**0.5), 0.1])


def _best_order(
    sites: Sites, family: Family, best: Maximum, orders: tuple[int, ...]
) -> tuple[Family, Maximum]:
    """Step to a rougher kernel for as long as that is better, or else to a smoother one."""
    first = position = orders.index(family.order)
    for step in (-1, 1):
        while 0 <= position + step < len(orders) and (position - first) * step >= 0:
            rival, found = _climb(sites, family.with_order(orders[position + step]), best.value + _EVIDENCE)
            if not found.value > best.value + _EVIDENCE:
                break
            family, best, position = rival, found, position + step
    return family, best


def _climb(sites: Sites, family: Family, rival: float = -np.inf) -> tuple[Family, Maximum]:
    best = climb(sites, family, to_theta(family.start), _ACCURACY, rival)
    return family.starting_at(best.theta), best


def widened(family: Family, best: Maximum, rows: float, candidates: int) -> Family:
    """Allow for uncertain hyperparameters: scale amplitude and noise together, which leaves the means.

    The factor is Akaike's final prediction error, (n + p) / (n − p). In p, a hyperparameter counts as far as
    the data and not the prior decided it; the target's mean and Student's heavier tails each add one.
    Inputs that survived among more `candidates` are partly the lucky ones, and count for more.
    """
    undecided = float(np.linalg.solve(best.curvature, log_prior(best.theta)[2]).trace())
    kept = family.n_scales
    decided = min(len(best.theta) - undecided + 2 + kept * np.log(candidates / kept), 0.6 * rows)
    start = family.start.copy()
    start[[0, -1]] *= (rows + decided) / (rows - decided)
    return replace(family, start=start)
