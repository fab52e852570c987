"""From the estimator's settings and plain arrays to one fitted process per target."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Kernel

from calibrant.core.arrays import Floats
from calibrant.core.budget import BUDGET
from calibrant.core.errors import InputError
from calibrant.gp.composite import Composite
from calibrant.gp.default import default_design
from calibrant.gp.design import Design
from calibrant.gp.family import Family, default_family
from calibrant.gp.inputs import Inputs
from calibrant.gp.kernels import is_periodic, recognise
from calibrant.gp.plan import Plan
from calibrant.gp.predictor import GPPredictor
from calibrant.gp.process import Process
from calibrant.gp.search.default import default_search
from calibrant.gp.search.general import general_search
from calibrant.gp.search.local import exact_search, sparse_search
from calibrant.gp.search.neighbours import neighbour_search
from calibrant.gp.sites import JITTER, Sites, collapse, count_copies_once, distinct_rows, standard_units
from calibrant.gp.solvers.base import Solver


def fit_predictor(
    X: Floats,
    Y: Floats,
    kernel: Kernel | None,
    alpha: Floats | float,
    standardize: bool | str,
    optimize: bool,
    plan: Plan,
) -> GPPredictor:
    """Fit each row of Y. `alpha` is in the targets' units."""
    scales_inputs = standardize not in (False, "target")
    input_offset, input_scale = standard_units(X.T, scales_inputs and not is_periodic(kernel))
    scaled = (X - input_offset) / input_scale
    family = recognise(kernel, X.shape[1])
    alike = family is not None and np.ndim(alpha) == 0
    distinct, position = distinct_rows(scaled) if alike else (scaled, np.arange(len(X)))
    offsets, scales = standard_units(Y, bool(standardize))
    Y = (Y - offsets[:, None]) / scales[:, None]
    targets = [
        collapse(distinct, position, y, np.maximum(alpha / scale**2, JITTER))
        for y, scale in zip(Y, scales.tolist(), strict=True)
    ]
    if kernel is None:
        targets = [count_copies_once(sites) for sites in targets]
    plan = replace(plan, n_sites=len(distinct))
    if kernel is not None and family is None:  # the general search also holds the kernel's derivatives
        plan = replace(plan, matrices=6 + 2 * kernel.n_dims)
    may_have_structure = family is not None and X.shape[1] <= (3 if family.order == 0 else 1)
    if not plan.dense and not may_have_structure:
        plan.refuse_if_exact()

    # The default model's prior is in standard units, so in others its kernel is fitted plainly.
    if kernel is None and optimize and scales_inputs:
        inputs = Inputs.of(X)
        solvers = [_default_solver(sites, inputs, plan) for sites in targets]
    elif family is None:
        solvers = [_general_solver(sites, kernel, plan, optimize) for sites in targets]
    else:
        solvers = _family_solvers(targets, family, plan, optimize)
    processes = [
        Process(solver, sites, position, y, float(offset), float(scale))
        for solver, sites, y, offset, scale in zip(solvers, targets, Y, offsets, scales, strict=True)
    ]
    return GPPredictor(processes, input_offset, input_scale)


def _general_solver(sites: Sites, kernel: Kernel, plan: Plan, optimize: bool) -> Solver:
    if plan.solver == "neighbours":
        raise InputError(
            f'solver="neighbours" takes amplitude × (RBF or Matérn) + noise; got {kernel}. Use solver="auto".'
        )
    sample = sites if plan.dense else sites.sample(BUDGET.kernel_searched, plan.seed)
    fitted = general_search(sample, kernel) if optimize else clone(kernel)
    return Design(Composite(fitted)).condition(sites, plan)


def _default_solver(sites: Sites, inputs: Inputs, plan: Plan) -> Solver:
    family = replace(default_family(len(inputs.starts), inputs.widths > 1), inputs=inputs)
    if sites.X.shape[1] == 1 and (values := _scan([sites], family, plan)[0]) is not None:
        # On a line the scan is global and exact at any size. It stands unless a sample is rougher.
        pilot = sites.sample(BUDGET.process_pilot, plan.seed)
        family = replace(family, start=values)
        if len(pilot) < len(sites) and default_search(pilot, family, plan.seed)[0].order == family.order:
            return Design(family.covariance(values)).condition(sites, plan)
    design, solver = default_design(sites, family, plan)
    return solver or design.condition(sites, plan)


def _family_solvers(targets: list[Sites], family: Family, plan: Plan, optimize: bool) -> list[Solver]:
    found = _scan(targets, family, plan) if optimize and family.free.any() else [family.start] * len(targets)
    solvers = []
    for sites, values in zip(targets, found, strict=True):
        covariance = family.covariance(_climb(sites, family, plan) if values is None else values)
        design = Design(None, covariance) if plan.solver == "neighbours" else Design(covariance)
        solvers.append(design.condition(sites, plan))
    return solvers


def _scan(targets: list[Sites], family: Family, plan: Plan) -> Sequence[Floats | None]:
    """Each target's parameters by the global scan, where it applies and is affordable."""
    if family.n_scales > 1 or np.ndim(targets[0].known_noise) or plan.solver not in ("auto", "exact"):
        return [None] * len(targets)
    from calibrant.gp.search.scan import scan  # imports Numba

    return scan(targets, family, plan)


def _climb(sites: Sites, family: Family, plan: Plan) -> Floats:
    if plan.solver == "neighbours":
        return neighbour_search(sites, family, plan).start
    if plan.dense:
        return family.values(exact_search(sites, family, plan.seed).theta)
    start = exact_search(sites.sample(BUDGET.process_pilot, plan.seed), family, plan.seed)
    return family.values(sparse_search(sites, family, plan, start))
