"""The default process on plain arrays, for models built on it: tune once, then condition on any rows."""

from dataclasses import dataclass, replace

import numpy as np

from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.gp.default import default_design
from calibrant.gp.design import Design
from calibrant.gp.family import default_family
from calibrant.gp.neighbour_process import NeighbourProcess
from calibrant.gp.plan import Plan
from calibrant.gp.predictor import GPPredictor
from calibrant.gp.process import Process
from calibrant.gp.sites import JITTER, Sites, collapse, count_copies_once, distinct_rows, standard_units
from calibrant.gp.solvers.lowrank import Inducing
from calibrant.gp.solvers.neighbours import Neighbours
from calibrant.gp.solvers.pivots import Pivots
from calibrant.gp.stationary import Stationary


@dataclass(frozen=True, eq=False)
class Tuned:
    """Hyperparameters for standardised targets, with the units of the inputs that they were found in."""

    design: Design
    input_offset: Floats
    input_scale: Floats
    seed: int

    @property
    def covariance(self) -> Stationary:
        """The covariance of the whole target."""
        covariance = self.design.covariance or self.design.local
        assert isinstance(covariance, Stationary)
        return covariance

    def condition(self, X: Floats, y: Floats) -> GPPredictor:
        """The process on these rows, by the solver that was chosen."""
        targets, *units = _standardised(y)
        sites, position = _sites((X - self.input_offset) / self.input_scale, targets)
        solver = self.design.condition(sites, Plan(seed=self.seed, n_sites=len(sites)))
        if isinstance(solver, Inducing) and not solver.exact:
            solver = Pivots.of(solver, sites.means)
        process = Process(solver, sites, position, targets, *units)
        return GPPredictor([process], self.input_offset, self.input_scale)

    def by_neighbours(self, X: Floats, y: Floats, count: int = 24) -> NeighbourProcess:
        """The process on these rows, each prediction from the nearest `count` of them."""
        targets, *units = _standardised(y)
        assert self.covariance.inputs is not None
        covariance, columns = replace(self.covariance, inputs=None), self.covariance.inputs.starts
        offset, scale = self.input_offset[columns], self.input_scale[columns]
        noise = np.full(len(y), covariance.noise + JITTER)
        solver = Neighbours(covariance, (X[:, columns] - offset) / scale, noise, targets, count)
        return NeighbourProcess(solver, columns, offset, scale, *units)


def tune(
    X: Floats,
    y: Floats,
    *,
    categorical: Mask | None = None,
    solver: str = "auto",
    groups: Positions | None = None,
    rows: int | None = None,
    seed: int = 0,
) -> Tuned:
    """Find the smoothness, the inputs that matter, their length scales and the noise.

    X is finite, and its `categorical` columns hold whole numbers. `rows` caps the rows whose likelihood is
    maximised. Neighbours predict each of them without its group.
    """
    input_offset, input_scale = standard_units(X.T)
    if categorical is not None:
        input_offset[categorical], input_scale[categorical] = 0.0, 1.0
    sites, position = _sites((X - input_offset) / input_scale, _standardised(y)[0])
    site_groups = None
    if groups is not None:
        site_groups = np.empty(len(sites), dtype=np.intp)
        site_groups[position] = groups
    plan = Plan(solver, seed=seed, n_sites=len(sites), searched=rows)
    design, _ = default_design(sites, default_family(X.shape[1], categorical), plan, site_groups)
    return Tuned(design, input_offset, input_scale, seed)


def _standardised(y: Floats) -> tuple[Floats, float, float]:
    (offset,), (scale,) = standard_units(y[None])
    return (y - offset) / scale, float(offset), float(scale)


def _sites(X: Floats, y: Floats) -> tuple[Sites, Positions]:
    distinct, position = distinct_rows(X)
    return count_copies_once(collapse(distinct, position, y, JITTER)), position
