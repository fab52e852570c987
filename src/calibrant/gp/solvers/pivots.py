"""Inducing points in a form that is small to save: the mean needs one weight per pivot and no factor."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from calibrant.core.arrays import Floats, Rows
from calibrant.gp import linalg
from calibrant.gp.solvers.base import ALL, Cells, Solver
from calibrant.gp.solvers.basis import choose_basis, project
from calibrant.gp.solvers.lowrank import Inducing


@dataclass(frozen=True, eq=False)
class Pivots(Solver):
    """Answers as an `Inducing` solver, whose two m × m factors are built again when a variance is asked."""

    name = "inducing"
    exact = False

    y: Floats
    pivots: Floats
    on_pivots: Floats

    @classmethod
    def of(cls, whole: Inducing, y: Floats) -> Self:
        """The small form of a solver that was conditioned on `y`."""
        on_pivots = linalg.unwhiten(whole.basis.factor, whole.coefficients[:, None])[:, 0]
        solver = cls(whole.covariance, whole.X, whole.noise, y, whole.basis.pivots, on_pivots)
        vars(solver)["_whole"] = whole
        return solver

    @cached_property
    def _whole(self) -> Inducing:
        basis = choose_basis(self.covariance, self.pivots, 0.0, len(self.pivots))
        return Inducing.fit(project(basis, self.X, 1 / self.noise, [self.y]), self.X, self.noise, self.y)

    def predict(self, X: Floats, with_variance: bool) -> tuple[Floats, Floats]:
        mean = np.empty(len(X))
        for rows in linalg.blocks(len(X), len(self.pivots)):
            mean[rows] = linalg.product(self.covariance.cross(self.pivots, X[rows]).T, self.on_pivots)
        return mean, self._whole.predict(X, True)[1] if with_variance and len(X) else np.zeros(len(X))

    def log_likelihood(self) -> float:
        return self._whole.log_likelihood()

    def joint_covariance(self, X: Floats) -> Floats:
        return self._whole.joint_covariance(X)

    def influence(self, X: Floats) -> Floats:
        return self._whole.influence(X)

    def leave_one_out(self, sites: Rows = ALL) -> tuple[Floats, Floats]:
        return self._whole.leave_one_out(sites)

    def leave_groups_out(self, cells: Cells) -> tuple[Floats, Floats]:
        return self._whole.leave_groups_out(cells)

    def unexplained(self) -> Floats:
        return self._whole.unexplained()
