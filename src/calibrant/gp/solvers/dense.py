"""The textbook solver: one Cholesky factor (Rasmussen and Williams, algorithm 2.1)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import blas

from calibrant.core.arrays import Floats, Positions, Rows
from calibrant.gp import linalg
from calibrant.gp.linalg import LOG_2PI
from calibrant.gp.solvers.base import ALL, Covariance, GlobalSolver


@dataclass(frozen=True, eq=False)
class Dense(GlobalSolver):
    """O(n³) time and one n × n matrix; a second for leave-one-out and long predictions."""

    name = "dense"

    @classmethod
    def fit(cls, covariance: Covariance, X: Floats, noise: Floats, y: Floats) -> Self:
        """Condition on the targets."""
        factor = noisy_factor(covariance.lower(X), noise)
        solver = cls(covariance, X, noise, *weigh(factor, y))
        vars(solver)["_factor"] = factor
        return solver

    @cached_property
    def _factor(self) -> Floats:
        return noisy_factor(self.covariance.lower(self.X), self.noise)

    @cached_property
    def _inverse_factor(self) -> Floats:
        return linalg.invert_factor(self._factor)

    def predict(self, X: Floats, with_variance: bool) -> tuple[Floats, Floats]:
        mean, variance = np.empty(len(X)), self.covariance.variance(X)
        for rows in linalg.blocks(len(X), len(self.X)):
            if len(X) > len(self.X):  # the long side goes innermost, and the factor is worth inverting
                cross = self.covariance.cross(X[rows], self.X)
                mean[rows] = linalg.product(cross, self.weights)
                if with_variance:
                    inverse = self._inverse_factor
                    white = blas.dtrmm(1.0, inverse, cross, side=1, lower=1, trans_a=1, overwrite_b=1)
                    variance[rows] -= linalg.squared_norms(white.T)
            else:
                cross = self.covariance.cross(self.X, X[rows])
                mean[rows] = linalg.product(cross.T, self.weights)
                if with_variance:
                    variance[rows] -= linalg.squared_norms(linalg.whiten(self._factor, cross))
        return mean, variance

    def joint_covariance(self, X: Floats) -> Floats:
        white = linalg.whiten(self._factor, self.covariance.cross(self.X, X))
        return linalg.mirrored(self.covariance.lower(X) - linalg.lower_gram(white.T))

    def influence(self, X: Floats) -> Floats:
        return linalg.solve(self._factor, self.covariance.cross(self.X, X))

    def precision_diagonal(self, sites: Rows = ALL) -> Floats:
        return linalg.squared_norms(self._inverse_factor)[sites]

    def precision_block(self, sites: Positions) -> Floats:
        columns = self._inverse_factor[:, sites]
        return linalg.product(columns.T, columns)


def noisy_factor(matrix: Floats, noise: Floats | float) -> Floats:
    """The Cholesky factor of matrix + diag(noise), in place."""
    np.einsum("ii->i", matrix)[:] += noise
    return linalg.cholesky(matrix)


def weigh(factor: Floats, y: Floats) -> tuple[Floats, float]:
    """K⁻¹ y and the log likelihood of y, from K's factor."""
    weights = linalg.solve(factor, y)
    return weights, -0.5 * (blas.ddot(y, weights) + linalg.log_determinant(factor) + len(y) * LOG_2PI)
