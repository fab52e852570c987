"""Gradient searches, for a length scale per input and for tables too large to scan."""

from functools import partial

import numpy as np

from calibrant.core.arrays import Floats
from calibrant.core.budget import BUDGET
from calibrant.core.parallel import parallel_map
from calibrant.gp.family import Family, to_theta
from calibrant.gp.plan import Plan, threads_for
from calibrant.gp.search.newton import Maximum, ascend
from calibrant.gp.search.objectives import bound_objective, exact_objective
from calibrant.gp.search.prior import with_prior
from calibrant.gp.sites import Sites, count_copies_once
from calibrant.gp.solvers.basis import PIVOT_TOLERANCE, choose_basis

_FIRST_SAMPLE = 300
_WORTH_THREADS = 150  # sites
RESTARTS_UP_TO = 1200
_FULL_SEARCH, _QUICK_SEARCH = (600, 1e10), (400, 1.5e9)  # inducing points, and rows × points²
_SAME_MAXIMUM = 0.4
WEAK_SIGNAL = 0.25  # with more of the variance as noise, a sample says little about which inputs matter


def exact_search(sites: Sites, family: Family, seed: int) -> Maximum:
    """Maximise the likelihood on growing samples, so that few steps are left for the whole matrix.

    The likelihood can have many maxima, each with its own set of inputs that matter. So the first sample is
    climbed from three starts. If they disagree, the signal is weak or more rows move the best far, the
    kernel's own values are tried again on the next sample.
    """
    sizes = sample_sizes(len(sites), family)
    own, spread = to_theta(family.start), _spread(sites, family)
    unused = np.log(10 * spread)

    # Copied rows would draw these climbs to a useless maximum with no noise at all.
    sample = count_copies_once(sites.sample(sizes[0], seed))
    climb_from = partial(climb, sample, family, accuracy=0.1, rough=True)
    first = climb_from(own)
    others = _other_starts(sample, spread, float(np.exp(first.theta[-1])))
    n_jobs = -1 if len(sample) > _WORTH_THREADS else None
    maxima = [first, *parallel_map(partial(climb_from, rival=first.value), others, n_jobs)]

    if len(sizes) == 1:  # steps are cheap enough to finish the climb, with copies counted again
        starts = [_best(maxima).theta, *([own] if sample.counts.sum() < sites.counts.sum() else [])]
        return _best([climb(sites, family, start, accuracy=2e-3) for start in starts])
    for size in sizes[1:]:
        climb_from = partial(climb, sites.sample(size, seed), family, accuracy=4e-5 * max(size, 1000))
        start, restart = _best(maxima).theta.copy(), size <= RESTARTS_UP_TO
        rugged = min(maximum.value for maximum in maxima) < _best(maxima).value - _SAME_MAXIMUM
        if rugged:  # an input that a sample left unused has no slope by which more rows could bring it back
            start[1:-1] = np.minimum(start[1:-1], unused)
        rugged = rugged or np.exp(start[-1]) > WEAK_SIGNAL * sites.means.var()
        maxima = parallel_map(climb_from, [start, own] if rugged and restart else [start])
        moved = np.minimum(maxima[0].theta[1:-1], unused) - np.minimum(start[1:-1], unused)
        if restart and not rugged and np.abs(moved).max() > 1.5:
            maxima.append(climb_from(own))
    return _best(maxima)


def sample_sizes(count: int, family: Family) -> list[int]:
    """Growing samples that end with all sites, each about three times the one before."""
    sizes, least = [count], _FIRST_SAMPLE // 2 if family.n_scales == 1 else _FIRST_SAMPLE
    while sizes[0] > 2 * least:
        sizes.insert(0, max(sizes[0] // 3, least))
    return sizes


def _best(maxima: list[Maximum]) -> Maximum:
    return max(maxima, key=lambda maximum: maximum.value)


def climb(
    sites: Sites, family: Family, start: Floats, accuracy: float, rival: float = -np.inf, rough: bool = False
) -> Maximum:
    """Ascend the exact likelihood, with the prior if the family has one."""
    objective = with_prior(exact_objective(sites, family, rough), family)
    with threads_for(len(sites)):
        return ascend(objective, start, *family.log_bounds, accuracy, rival=rival)


def _other_starts(sites: Sites, spread: Floats, noise: float) -> tuple[Floats, Floats]:
    """Starts at short and at long length scales, in the data's units and near the noise found so far."""
    power, variance = (sites.means**2).mean(), sites.means.var()
    noise = min(noise, 0.5 * variance)
    # A climb from much noise can settle for a smooth fit, so noise that is small is tried smaller still.
    less = noise if noise > 0.05 * variance else noise / 10
    return to_theta(np.r_[power, 0.25 * spread, noise]), to_theta(np.r_[10 * power, 0.75 * spread, less])


def sparse_search(sites: Sites, family: Family, plan: Plan, start: Maximum, quick: bool = False) -> Floats:
    """Maximise the variational bound, from the `start` that an exact fit on a sample gave.

    A `quick` search stops once predictions no longer gain, though the bound still does.
    """
    sites = family.read(sites)
    points, flops = _QUICK_SEARCH if quick else _FULL_SEARCH
    count = min(plan.n_inducing, points)
    # Points are chosen for half the sample's length scales, since more rows resolve finer detail.
    finer = np.exp(start.theta)
    finer[1:-1] /= 2
    candidates = sites.sample(3 * count, plan.seed).X
    inducing = choose_basis(family.covariance(finer), candidates, PIVOT_TOLERANCE, count).pivots
    rank = len(choose_basis(family.covariance(np.exp(start.theta)), inducing, PIVOT_TOLERANCE, count))
    sites = sites.sample(int(flops / max(rank, 200) ** 2), plan.seed)
    curvature = start.curvature.copy()
    # Only the noise is pinned down by every further row.
    curvature[-1, -1] *= max(len(sites) / BUDGET.process_pilot, 1)
    objective = bound_objective(sites, family, inducing, curvature)
    full_accuracy = 0.05 if rank < count else 1e-4 * len(sites)
    accuracy = 1e-3 * len(sites) if quick else full_accuracy
    return ascend(objective, start.theta, *family.log_bounds, accuracy, memory=20).theta


def _spread(sites: Sites, family: Family) -> Floats:
    """For each length scale, one at which typical rows are about one unit apart."""
    spread = sites.X.std(axis=0)
    varied = np.sqrt(np.count_nonzero(spread) or 1)
    if family.n_scales == 1:
        return np.array([np.linalg.norm(spread) or 1.0])
    return np.where(spread > 0, spread, 1.0) * varied
