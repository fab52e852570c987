"""Likelihoods of amplitude × (RBF or Matérn) + noise, with derivatives by the log parameters."""

import numpy as np
from scipy.linalg import blas

from calibrant.core.arrays import Floats
from calibrant.gp import linalg
from calibrant.gp.family import Family
from calibrant.gp.search.newton import Derivatives, Objective
from calibrant.gp.sites import Sites
from calibrant.gp.solvers.basis import PIVOT_TOLERANCE, choose_basis, project
from calibrant.gp.solvers.dense import noisy_factor, weigh
from calibrant.gp.solvers.lowrank import Inducing
from calibrant.gp.stationary import Stationary, loops


def exact_objective(sites: Sites, family: Family, rough: bool = False) -> Objective:
    """The log likelihood. A step costs one Cholesky factor and one inverse, in a single n × n array.

    A `rough` gradient is only good enough to get near a maximum.
    """
    sites = family.read(sites)
    workspace = np.zeros((len(sites), len(sites)), order="F")
    repeats = sites.counts.max() > 1

    def evaluate(theta: Floats) -> tuple[float, Derivatives]:
        covariance = family.covariance(np.exp(theta))
        try:
            factor = noisy_factor(covariance.lower(sites.X, workspace), sites.noise(covariance.noise))
        except np.linalg.LinAlgError:
            return -np.inf, _no_derivatives
        weights, value = weigh(factor, sites.means)
        if repeats:
            value += sites.within(covariance.noise)
        return value, lambda: _exact_derivatives(sites, covariance, factor, weights, rough)

    return evaluate


def _exact_derivatives(
    sites: Sites, covariance: Stationary, factor: Floats, weights: Floats, rough: bool
) -> tuple[Floats, Floats]:
    """The gradient, and the average information ½ (Dᵢα)ᵀ K⁻¹ (Dⱼα) for Dᵢ = ∂K/∂θᵢ (Gilmour et al. 1995)."""
    X, noise, white = sites.X, sites.noise(covariance.noise), covariance.noise / sites.counts
    # With enough noise, a rough inverse still gives a gradient that is exact enough to steer by.
    benign = len(X) > 250 and noise.min() > (3e-5 if rough else 1e-3) * covariance.amplitude
    precision = linalg.invert_in_place(factor, roughly=benign)
    slopes, moved = np.zeros(X.shape[1]), np.zeros(X.shape[::-1])
    loops().square_gradient(covariance.pairs(X, X), covariance.amplitude, weights, precision.T, slopes, moved)
    if len(covariance.length_scales) == 1:
        slopes, moved = slopes.sum(keepdims=True), moved.sum(axis=0)
    # The amplitude's D is K less the noise, so its terms need no pass over the matrix.
    moved = np.vstack([sites.means - noise * weights, moved, white * weights]).T
    diagonal = precision.diagonal()
    within_slope, within_curvature = sites.within_slope(covariance.noise)
    amplitude_slope = 0.5 * ((weights * moved[:, 0] + noise * diagonal).sum() - len(X))
    noise_slope = 0.5 * (white * (weights**2 - diagonal)).sum() + within_slope
    information = 0.5 * linalg.product(moved.T, blas.dsymm(1.0, precision, moved, lower=True))
    information[-1, -1] += within_curvature
    return np.concatenate([[amplitude_slope], slopes, [noise_slope]]), information


def bound_objective(sites: Sites, family: Family, inducing: Floats, curvature: Floats) -> Objective:
    """The variational bound for fixed inducing points; the likelihood itself if they explain every site."""

    def evaluate(theta: Floats) -> tuple[float, Derivatives]:
        covariance = family.covariance(np.exp(theta))
        noise = sites.noise(covariance.noise)
        basis = choose_basis(covariance, inducing, PIVOT_TOLERANCE, len(inducing))
        projection = project(basis, sites.X, 1 / noise, [sites.means])
        try:
            solver = Inducing.fit(projection, sites.X, noise, sites.means)
        except np.linalg.LinAlgError:
            return -np.inf, _no_derivatives
        value = solver.likelihood + sites.within(covariance.noise)
        return value, lambda: (_bound_gradient(sites, covariance, solver, projection.gram), curvature)

    return evaluate


def _bound_gradient(sites: Sites, covariance: Stationary, solver: Inducing, gram: Floats) -> Floats:
    basis, coefficients, noise = solver.basis, solver.coefficients, solver.noise
    gram = linalg.mirrored(gram)
    learned = linalg.solve(solver.inner, gram)  # I − B⁻¹
    on_pivots = linalg.unwhiten(basis.factor, coefficients[:, None])
    pull = linalg.unwhiten(basis.factor, learned)
    slopes = np.zeros(sites.X.shape[1])

    def accumulate(X: Floats, adjoint: Floats) -> None:
        adjoint = np.ascontiguousarray(adjoint.T)
        loops().cross_gradient(covariance.pairs(X, basis.pivots), covariance.amplitude, adjoint, slopes)

    inside = np.outer(coefficients, coefficients) + gram - learned
    accumulate(basis.pivots, -0.5 * linalg.unwhiten(basis.factor, linalg.unwhiten(basis.factor, inside).T))
    equal_noise = np.ndim(sites.known_noise) == 0
    share = covariance.noise / sites.counts / noise  # of each site's noise that is fitted
    leverage = share[0] * learned.trace() if equal_noise else 0.0
    for rows in linalg.blocks(len(sites), len(basis)):
        features, _ = basis.features(sites.X[rows])
        adjoint = linalg.product(pull, features)
        adjoint /= noise[rows]
        adjoint += (solver.weights[rows, None] * on_pivots.T).T
        accumulate(sites.X[rows], adjoint)
        if not equal_noise:
            explained = linalg.squared_norms(linalg.whiten(solver.inner, features))
            leverage += (explained * (share / noise)[rows]).sum()
    lost = solver.left_out / noise
    amplitude_slope = 0.5 * ((coefficients**2).sum() - learned.trace() - lost.sum())
    noise_slope = 0.5 * ((share * (noise * solver.weights**2 - 1 + lost)).sum() + leverage)
    noise_slope += sites.within_slope(covariance.noise)[0]
    if len(covariance.length_scales) == 1:
        slopes = slopes.sum(keepdims=True)
    return np.concatenate([[amplitude_slope], slopes, [noise_slope]])


def _no_derivatives() -> tuple[Floats, Floats]:
    raise np.linalg.LinAlgError("the covariance is not positive definite")
