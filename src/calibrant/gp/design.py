"""Fitted hyperparameters with their way of solving, and how they are conditioned on sites."""

import math
from dataclasses import dataclass, replace

import numpy as np

from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError
from calibrant.gp.plan import BAND_ENTRIES, Plan, threads_for
from calibrant.gp.sites import Sites
from calibrant.gp.solvers.banded import NEGLIGIBLE, Banded, Line, band_width
from calibrant.gp.solvers.base import Covariance, Solver
from calibrant.gp.solvers.basis import PIVOT_TOLERANCE, choose_basis, project, project_exactly
from calibrant.gp.solvers.combined import Combined
from calibrant.gp.solvers.dense import Dense
from calibrant.gp.solvers.lowrank import Inducing, LowRank
from calibrant.gp.solvers.neighbours import Neighbours
from calibrant.gp.stationary import Stationary

NEIGHBOURS = 64
_JITTERS = (0.0, *np.logspace(-14, -8, 7))  # shares of the variance
_ROUNDING = 2e-14
_STRUCTURE_PAYS_FROM = 250


@dataclass(frozen=True)
class Design:
    """`covariance` is solved over all sites, `local` by neighbours; given both, `local` takes the residuals.

    `rank` asks for so many inducing points. Without it they are used only where the plan allows no exact fit.
    """

    covariance: Covariance | None
    local: Stationary | None = None
    rank: int | None = None

    def condition(self, sites: Sites, plan: Plan) -> Solver:
        """The solver for these sites."""
        if self.covariance is None:
            assert self.local is not None
            return Neighbours(self.local, sites.X, sites.noise(self.local.noise), sites.means, NEIGHBOURS)
        if self.rank is not None:
            plan = replace(plan, solver="inducing", n_inducing=self.rank)
        with threads_for(len(sites)):
            solver = _with_jitter(self.covariance, sites, plan)
        if self.local is None:
            return solver
        assert isinstance(solver, Inducing)
        return on_residuals(solver, self.local, sites)


def on_residuals(trend: Inducing, local: Stationary, sites: Sites) -> Combined:
    """The trend with neighbours for its residuals. Averaging is the trend's work, so fewer suffice."""
    near = Neighbours(local, sites.X, sites.noise(local.noise), trend.residuals, NEIGHBOURS // 2)
    assert isinstance(trend.covariance, Stationary)
    return Combined(replace(trend.covariance, noise=local.noise), near.X, near.noise, trend, near)


def _with_jitter(covariance: Covariance, sites: Sites, plan: Plan) -> Solver:
    """Without noise, rounding can leave a valid covariance indefinite; add the least that mends it."""
    noise = sites.noise(covariance.noise_variance(sites.X))
    for extra in _JITTERS:
        try:
            mended = noise + extra * covariance.variance(sites.X) if extra else noise
            return _cheapest(covariance, sites.X, mended, sites.means, plan)
        except np.linalg.LinAlgError:
            continue
    raise InputError(
        "The kernel does not give a valid covariance on these inputs (a periodic kernel on several inputs "
        "is a common cause). Add a WhiteKernel, raise alpha or choose another kernel."
    )


def _cheapest(covariance: Covariance, X: Floats, noise: Floats, y: Floats, plan: Plan) -> Solver:
    """The cheapest exact solver that the plan allows, or else inducing points."""
    if plan.solver != "inducing":
        if len(X) > _STRUCTURE_PAYS_FROM and (solver := _structured(covariance, X, noise, y, plan)):
            return solver
        if plan.dense:
            return Dense.fit(covariance, X, noise, y)
        plan.refuse_if_exact()
    # Greedy pivots favour outliers; drawing the candidates at random keeps most of them among the data.
    candidates = np.random.default_rng(plan.seed).permutation(len(X))[: 2 * plan.n_inducing]
    basis = choose_basis(covariance, X[candidates], PIVOT_TOLERANCE, plan.n_inducing)
    return Inducing.fit(project(basis, X, 1 / noise, [y]), X, noise, y)


def _structured(covariance: Covariance, X: Floats, noise: Floats, y: Floats, plan: Plan) -> Solver | None:
    if not isinstance(covariance, Stationary) or covariance.categorical is not None:
        return None
    line = Line.through(covariance.points(X))
    width = band_width(line.ends(covariance.reach(NEGLIGIBLE)))
    banded = 3 * width < len(X) and (plan.dense or width * len(X) <= BAND_ENTRIES)
    # Matérn kernels are too rough for a low rank unless the inputs lie along a line.
    smooth = covariance.order == 0 or (covariance.order == 5 and X.shape[1] == 1)
    if smooth and noise.min() > 1e-10 * covariance.amplitude:
        most = min(width if banded else len(X) // 2, 1500, int(math.sqrt(4e11 / len(X))))
        if (projection := project_exactly(covariance, X, 1 / noise, [y], _ROUNDING, most)) is not None:
            return LowRank.of(Inducing.fit(projection, X, noise, y), y, _ROUNDING)
    return Banded.fit(covariance, X, noise, y, line) if banded else None
