"""One target's fitted process: a solver, and the way back to rows and to the target's own units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.core.errors import LimitError
from calibrant.gp import linalg
from calibrant.gp.plan import fits_in_memory
from calibrant.gp.sites import JITTER, Sites
from calibrant.gp.solvers.base import Cells, Solver, Uncached

Known = Floats | float | None
"""The known noise variance of new rows, in the target's units; None for that of the training rows."""


@dataclass(frozen=True, eq=False)
class Process(Uncached):
    """Row i has the standardised target y[i] and lies at site position[i]."""

    solver: Solver
    sites: Sites
    position: Positions
    y: Floats
    offset: float
    scale: float

    @cached_property
    def log_likelihood(self) -> float:
        """The log density of the standardised targets."""
        white = self.solver.covariance.noise_variance(self.sites.X)
        return self.solver.log_likelihood() + self.sites.within(white)

    @cached_property
    def known_noise(self) -> float:
        """The standardised known noise that a new row is taken to have."""
        return max(float(np.mean(self.sites.known_noise)) - JITTER, 0.0)

    def noise_variance(self, X: Floats, known: Known = None, latent: bool = False) -> Floats | float:
        """The standardised noise of new observations; none if `latent`."""
        if latent:
            return 0.0
        known = self.known_noise if known is None else known / self.scale**2
        return self.solver.covariance.noise_variance(X) + known

    def predict(self, X: Floats, noise: Floats | float | None) -> tuple[Floats, Floats]:
        """Mean and standard deviation with this noise added. With None, only the mean has a meaning."""
        mean, variance = self.solver.predict(X, noise is not None)
        std = variance if noise is None else self.scale * np.sqrt(np.maximum(variance, 0.0) + noise)
        return self.offset + self.scale * mean, std

    def joint(
        self, X: Floats, latent: bool, known: Known = None, prior: bool = False
    ) -> tuple[Floats, Floats]:
        """The mean of some rows, and the covariance between them."""
        if not fits_in_memory(5 * len(X) ** 2):
            raise LimitError(
                f"The covariance between {len(X):,} rows does not fit in memory. Use fewer rows, or "
                "return_std."
            )
        matrix = (
            linalg.mirrored(self.solver.covariance.lower(X)) if prior else self.solver.joint_covariance(X)
        )
        np.fill_diagonal(matrix, np.maximum(matrix.diagonal(), 0.0) + self.noise_variance(X, known, latent))
        matrix *= self.scale**2
        return np.full(len(X), self.offset) if prior else self.predict(X, None)[0], matrix

    @cached_property
    def _copied(self) -> Mask:
        """Rows whose site was counted once. Without one of them, the model stays as it is."""
        return (np.bincount(self.position) > self.sites.counts)[self.position]

    @cached_property
    def _sites_left_out(self) -> tuple[Floats, Floats]:
        return self.solver.leave_one_out()

    def _rows_left_out(self) -> tuple[Floats, Floats]:
        """Each row's error and variance, given the other sites and the other rows at its own."""
        error, variance = (values[self.position] for values in self._sites_left_out)
        counts, site_noise = self.sites.counts[self.position], self.solver.noise[self.position]
        mean, noise = self.sites.means[self.position], site_noise * counts
        latent, others = variance - site_noise, np.where(self._copied, counts, counts - 1)
        gain = latent / (noise + others * latent)
        # The other rows' errors sum to this, and each moves the prediction by the gain.
        pull = others * error - (self.y - mean) * ~self._copied
        return self.y - mean + error - gain * pull, noise * (1 + gain)

    def leave_one_out(self, groups: Positions | None) -> tuple[Floats, Floats]:
        """Mean and standard deviation of each training row, without it or without its group."""
        errors, variances = self._rows_left_out() if groups is None else self._groups_left_out(groups)
        variances += np.broadcast_to(self.solver.unexplained(), len(self.sites))[self.position] - JITTER
        return self.offset + self.scale * (self.y - errors), self.scale * np.sqrt(np.maximum(variances, 0.0))

    def _groups_left_out(self, groups: Positions) -> tuple[Floats, Floats]:
        # A copy leaves the model only if all rows at its site are in one group.
        one_group = np.empty(len(self.sites), dtype=np.intp)
        one_group[self.position] = groups
        shared = np.bincount(self.position, groups != one_group[self.position]) > 0
        stays = self._copied & shared[self.position]
        # The solver must still see such a site, so it joins a group of its own.
        groups = np.where(stays, groups.max() + 1 + self.position, groups)
        keys, cell, present = np.unique(
            groups * len(self.sites) + self.position, return_inverse=True, return_counts=True
        )
        group, site = np.divmod(keys, len(self.sites))
        counts, means = self.sites.counts[site], np.bincount(cell, self.y) / present
        taken = np.minimum(present, counts)
        cells = Cells(site, group, taken / counts, (means - self.sites.means[site]) * (taken < counts))
        error, variance = self.solver.leave_groups_out(cells)
        errors = self.y - (means - error)[cell]
        variances = (variance + self.solver.noise[site] * counts * (1 - 1 / taken))[cell]
        if stays.any():
            errors[stays], variances[stays] = (values[stays] for values in self._rows_left_out())
        return errors, variances

    def predict_left_out(self, X: Floats) -> Floats:
        """(rows of X, training rows): the prediction without each training row."""
        shift = self.scale * self._rows_left_out()[0] / self.sites.counts[self.position] * ~self._copied
        out = self.solver.influence(X).T
        if not np.array_equal(self.position, np.arange(len(self.sites))):
            out = out[:, self.position]
        out *= -shift
        out += self.predict(X, None)[0][:, None]
        return out
