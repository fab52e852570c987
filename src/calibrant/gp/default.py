"""The default model: exact where affordable, else the approximation that best predicts left-out rows."""

import math
from dataclasses import replace

import numpy as np

from calibrant.core.arrays import Positions
from calibrant.core.budget import BUDGET
from calibrant.core.rows import random_stream
from calibrant.gp.design import Design, on_residuals
from calibrant.gp.family import MATERN_ORDERS, Family
from calibrant.gp.plan import Plan
from calibrant.gp.search.default import default_search, widened
from calibrant.gp.search.local import sparse_search
from calibrant.gp.search.neighbours import neighbour_search
from calibrant.gp.sites import Sites
from calibrant.gp.solvers.base import Solver
from calibrant.gp.solvers.lowrank import Inducing

_WORTHWHILE = 0.01  # nats a row, about 1% of the error: what a dearer approximation must gain
_PILOT_FLOPS, _FINAL_FLOPS = 4e9, 1.6e11  # rows × inducing points²
_LEAST_RANK = 120

Candidate = tuple[Design, Solver]


def default_design(
    sites: Sites, family: Family, plan: Plan, groups: Positions | None = None
) -> tuple[Design, Solver | None]:
    """The design for the default family, and its solver if the choice took one. `groups` are the sites'."""
    if plan.solver == "neighbours":
        return Design(None, neighbour_search(sites, family, plan, groups).fitted), None
    if plan.dense:
        most = BUDGET.process_exactly_searched if plan.solver == "auto" else len(sites)
        sample = sites.sample(plan.searched or most, plan.seed)
        found, best = default_search(sample, family, plan.seed)
        return Design(widened(found, best, sample.counts.sum(), family.n_scales).fitted), None
    plan.refuse_if_exact()
    return _approximation(sites, family, plan, groups)


def _approximation(sites: Sites, family: Family, plan: Plan, groups: Positions | None) -> Candidate:
    """Neighbours, inducing points or both. A cheap pilot shows whether inducing points deserve a full fit."""
    tested = random_stream(plan.seed, "choice of solver").permutation(len(sites))[: BUDGET.process_tested]
    sample = sites.sample(BUDGET.process_pilot, plan.seed)
    smooth, start = default_search(sample, family, plan.seed, orders=(*MATERN_ORDERS, 0))

    def trend(found: Family, flops: float) -> Candidate:
        rank = min(plan.n_inducing, max(int(math.sqrt(flops / len(sites))), _LEAST_RANK))
        design = Design(found.fitted, rank=rank)
        return design, design.condition(sites, plan)

    def full_trend() -> Candidate:
        return trend(smooth.starting_at(sparse_search(sites, smooth, plan, start, quick=True)), _FINAL_FLOPS)

    def combined(design: Design, solver: Solver) -> Candidate:
        assert isinstance(solver, Inducing)
        local = neighbour_search(replace(sites, means=solver.residuals), family, plan, groups).fitted
        return replace(design, local=local), on_residuals(solver, local, sites)

    def score(candidate: Candidate) -> float:
        return _left_out_score(candidate[1], sites, tested)

    if plan.solver == "inducing":
        return full_trend()
    design = Design(None, neighbour_search(sites, family, plan, groups).fitted)
    neighbours = design, design.condition(sites, plan)
    candidates = [(score(neighbours), neighbours)]
    to_beat, pilot = candidates[0][0], trend(smooth, _PILOT_FLOPS)
    promising = score(pilot) > to_beat - _WORTHWHILE
    if not promising:
        both = combined(*pilot)
        candidates.append((score(both) - _WORTHWHILE, both))
        promising = candidates[-1][0] > to_beat + 2 * _WORTHWHILE
    if promising:
        alone = full_trend()
        both = combined(*alone)
        candidates += [(score(alone), alone), (score(both) - _WORTHWHILE, both)]
    return max(candidates, key=lambda scored: scored[0])[1]


def _left_out_score(solver: Solver, sites: Sites, tested: Positions) -> float:
    """The mean log density of some sites' rows, each site predicted from all others, up to a constant."""
    errors, variances = solver.leave_one_out(tested)
    variances = variances + np.broadcast_to(solver.unexplained(), len(sites))[tested]
    some = sites.take(tested)
    between = -0.5 * (errors**2 / variances + np.log(variances)).sum()
    return float((some.within(solver.covariance.noise_variance(some.X)) + between) / some.counts.sum())
