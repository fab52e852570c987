"""Inducing points for the smooth trend, and neighbours for what the trend leaves over."""

from dataclasses import dataclass

import numpy as np

from calibrant.core.arrays import Floats, Rows
from calibrant.gp import linalg
from calibrant.gp.solvers.base import ALL, Cells, Solver
from calibrant.gp.solvers.lowrank import Inducing
from calibrant.gp.solvers.neighbours import Neighbours


@dataclass(frozen=True, eq=False)
class Combined(Solver):
    """`local` is conditioned on the trend's residuals, and its noise is that of the whole.

    A row that is left out still bends the trend under its neighbours' residuals. That works against it, so
    left-out errors are slightly too large, never too small.
    """

    name = "combined"
    exact = False

    trend: Inducing
    local: Neighbours

    def log_likelihood(self) -> float:
        """That of the residuals, less the price of the trend's coefficients."""
        price = (self.trend.coefficients**2).sum() + linalg.log_determinant(self.trend.inner)
        return self.local.log_likelihood() - 0.5 * float(price)

    def _modelled(self, left_out: Floats) -> Floats:
        """The part of the variance missed by the inducing points that the neighbours account for."""
        return np.minimum(left_out, self.local.covariance.amplitude)

    def predict(self, X: Floats, with_variance: bool) -> tuple[Floats, Floats]:
        mean, variance = self.local.predict(X, with_variance)
        if not with_variance:
            return mean + self.trend.predict(X, False)[0], variance
        trend, trend_variance, left_out = self.trend.moments(X)
        return mean + trend, variance + trend_variance - self._modelled(left_out)

    def joint_covariance(self, X: Floats) -> Floats:
        left_out = self.trend.basis.features(X)[1]
        kept = np.sqrt(1 - self._modelled(left_out) / np.maximum(left_out, 1e-300))
        return self.local.joint_covariance(X) + self.trend.joint_covariance(X, kept)

    def influence(self, X: Floats) -> Floats:
        direct = self.local.influence(X)
        return direct + self.trend.influence(X) - self.trend.smooth(direct)

    def leave_one_out(self, sites: Rows = ALL) -> tuple[Floats, Floats]:
        trend, local = self.trend.leave_one_out(sites), self.local.leave_one_out(sites)
        return self._joined(trend, local, self.local.y[sites], self.trend.noise[sites])

    def leave_groups_out(self, cells: Cells) -> tuple[Floats, Floats]:
        trend, local = self.trend.leave_groups_out(cells), self.local.leave_groups_out(cells)
        residuals = self.local.y[cells.site] + cells.offset
        return self._joined(trend, local, residuals, self.trend.noise[cells.site] / cells.share)

    @staticmethod
    def _joined(
        trend: tuple[Floats, Floats], local: tuple[Floats, Floats], residuals: Floats, trend_noise: Floats
    ) -> tuple[Floats, Floats]:
        return trend[0] - (residuals - local[0]), trend[1] - trend_noise + local[1]

    def unexplained(self) -> Floats:
        return self.trend.left_out - self._modelled(self.trend.left_out)
