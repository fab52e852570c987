"""The search for the neighbour solver: predict sampled sites from their neighbours among all others.

A length scale decides who the neighbours are, so they are found afresh after each climb.
"""

from dataclasses import replace

import numpy as np

from calibrant.core.arrays import Floats, Positions
from calibrant.core.budget import BUDGET
from calibrant.core.rows import random_stream
from calibrant.gp.family import MATERN_ORDERS, Family, to_theta
from calibrant.gp.linalg import LOG_2PI
from calibrant.gp.plan import Plan
from calibrant.gp.search.newton import Derivatives, Maximum, Objective, ascend
from calibrant.gp.search.prior import with_prior
from calibrant.gp.search.screening import screened
from calibrant.gp.sites import Sites
from calibrant.gp.solvers.neighbours import Neighbours, in_chunks, own

_ROUNDS = ((0.25, 16), (0.5, 20), (1.0, 24))
"""For each climb, the share of the sampled sites and the number of neighbours."""
_ACCURACY = 5e-4  # nats for each sampled site, far below the sample's own error
_FEW_INPUTS = 4
_FEWEST = 1000
_CHUNK = 512


def neighbour_search(sites: Sites, family: Family, plan: Plan, groups: Positions | None = None) -> Family:
    """The family, with the best parameters as its start. Each sampled site is predicted without its group.

    The default family also picks its smoothness and drops inputs that do not matter.
    """
    rows = plan.searched or BUDGET.process_searched
    sample = random_stream(plan.seed, "neighbour search").permutation(len(sites))[:rows]
    choosing = family.inputs is not None
    if choosing:
        family = replace(family, order=3)
    for turn, (share, count) in enumerate(_ROUNDS):
        tested = sample[: max(int(share * rows), _FEWEST)]
        neighbours = _neighbours(sites, family, tested, count, groups)
        rivals = [family.with_order(order) for order in MATERN_ORDERS] if choosing and turn == 1 else [family]
        maxima = [_climb(sites, rival, tested, neighbours) for rival in rivals]
        family, best = max(zip(rivals, maxima, strict=True), key=lambda pair: pair[1].value)
        family = family.starting_at(best.theta)
        if choosing and turn > 0:
            family = screened(left_out_objective(sites, family, tested, neighbours), family, _FEW_INPUTS)
    return family


def _neighbours(
    sites: Sites, family: Family, tested: Positions, count: int, groups: Positions | None
) -> Positions:
    covariance = family.fitted
    index = Neighbours(covariance, sites.X, sites.counts, sites.means, count).index
    index, barred = (index, own(tested)) if groups is None else (index.labelled(groups), own(groups[tested]))
    points = covariance.points(sites.X[tested])
    found = in_chunks(lambda rows: index.nearest(points[rows], count, barred[rows]), len(tested), _CHUNK)
    return np.vstack(found)


def _climb(sites: Sites, family: Family, tested: Positions, neighbours: Positions) -> Maximum:
    objective = with_prior(left_out_objective(sites, family, tested, neighbours), family)
    return ascend(objective, to_theta(family.start), *family.log_bounds, _ACCURACY * len(tested))


def left_out_objective(sites: Sites, family: Family, tested: Positions, neighbours: Positions) -> Objective:
    """The log density of some sites, each given its neighbours; the curvature is Fisher's information."""
    used, positions = np.unique(np.column_stack([neighbours, tested]), return_inverse=True)
    positions = positions.reshape(len(tested), -1)
    near = family.read(sites.take(used))  # a step must not cost a pass over all sites
    given = np.where(neighbours < 0, -1, positions[:, :-1])
    own_sites = family.read(sites.take(tested))

    def evaluate(theta: Floats) -> tuple[float, Derivatives]:
        covariance = family.covariance(np.exp(theta))
        noise, white = near.noise(covariance.noise), covariance.noise / near.counts
        solver = Neighbours(covariance, near.X, noise, near.means, given.shape[1])

        def terms(rows: slice) -> Floats:
            """Rows of: error, variance, the mean's derivatives, the variance's derivatives."""
            mean, variance, (b, alpha), slopes = solver.krige(own_sites.X[rows], given[rows], slopes=True)
            others, itself = given[rows], positions[rows, -1]
            if family.n_scales == 1:
                slopes = slopes.sum(axis=2, keepdims=True)
            # Scaling amplitude and noise together scales the variance and leaves the mean.
            on_mean, on_variance = b * alpha, b * b
            errors, variances = own_sites.means[rows] - mean, variance + noise[itself]
            mean_by_amplitude = (on_mean * noise[others]).sum(axis=1)
            mean_by_noise = -(on_mean * white[others]).sum(axis=1)
            variance_by_amplitude = variance - (on_variance * noise[others]).sum(axis=1)
            variance_by_noise = (on_variance * white[others]).sum(axis=1) + white[itself]
            of_mean = mean_by_amplitude, slopes[0], mean_by_noise
            of_variance = variance_by_amplitude, slopes[1], variance_by_noise
            return np.column_stack([errors, variances, *of_mean, *of_variance])

        table = np.vstack(in_chunks(terms, len(tested), _CHUNK))
        deviation = np.sqrt(table[:, 1:2])
        z = table[:, 0] / deviation[:, 0]
        of_mean, of_variance = np.hsplit(table[:, 2:] / deviation, 2)
        of_variance = of_variance / deviation
        value = own_sites.within(covariance.noise) - 0.5 * float((z**2 + np.log(table[:, 1]) + LOG_2PI).sum())

        def derivatives() -> tuple[Floats, Floats]:
            gradient = z @ of_mean + 0.5 * (z**2 - 1) @ of_variance
            information = of_mean.T @ of_mean + 0.5 * of_variance.T @ of_variance
            slope, curvature = own_sites.within_slope(covariance.noise)
            gradient[-1] += slope
            information[-1, -1] += curvature
            return gradient, information

        return value, derivatives

    return evaluate
