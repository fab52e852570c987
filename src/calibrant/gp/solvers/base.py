"""What every solver offers. K is the covariance of the sites' means, noise included."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from typing import ClassVar, Protocol

import numpy as np

from calibrant.core.arrays import Floats, Positions, Rows

ALL = slice(None)


class Covariance(Protocol):
    """A kernel with fixed parameters."""

    def cross(self, A: Floats, B: Floats) -> Floats:
        """Latent covariances, (len(A), len(B)), in Fortran order."""

    def lower(self, X: Floats) -> Floats:
        """The lower triangle of `cross(X, X)`; zeros above."""

    def variance(self, X: Floats) -> Floats:
        """The latent prior variance of each row."""

    def noise_variance(self, X: Floats) -> Floats | float:
        """The white noise of each row."""

    def factorise(self, X: Floats, tolerance: float, most: int) -> tuple[Positions, Floats, bool]:
        """Pivoted Cholesky: pivots, features (rank, rows), and whether the relative tolerance was reached."""


@dataclass(frozen=True, eq=False)
class Cells:
    """The rows of one group at one site, in the order of the groups.

    `share` is the cell's part of the site's observations, and `offset` its mean target less the site's.
    """

    site: Positions
    group: Positions
    share: Floats
    offset: Floats


@dataclass(frozen=True, eq=False)
class Uncached:
    """Pickles its fields alone. Large factors are cached properties, which are rebuilt on use."""

    def __getstate__(self) -> dict[str, object]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@dataclass(frozen=True, eq=False)
class Solver(Uncached, ABC):
    """A zero-mean process conditioned on targets y at distinct inputs `X`, each with its `noise` variance."""

    name: ClassVar[str]
    exact: ClassVar[bool] = True

    covariance: Covariance
    X: Floats
    noise: Floats

    def __post_init__(self) -> None:
        if self.X.ndim != 2 or self.noise.shape != self.X.shape[:1] or not len(self.X):
            raise ValueError("a solver needs a noise variance for each site")

    @abstractmethod
    def log_likelihood(self) -> float:
        """The log density of the targets."""

    @abstractmethod
    def predict(self, X: Floats, with_variance: bool) -> tuple[Floats, Floats]:
        """The latent mean and variance of each row. Unless asked for, the variance means nothing."""

    @abstractmethod
    def joint_covariance(self, X: Floats) -> Floats:
        """The latent posterior covariance between rows."""

    @abstractmethod
    def influence(self, X: Floats) -> Floats:
        """(sites, rows): how each site's target moves each row's predicted mean."""

    @abstractmethod
    def leave_one_out(self, sites: Rows = ALL) -> tuple[Floats, Floats]:
        """The error and the variance of some sites' targets, or all, each predicted from the other sites."""

    @abstractmethod
    def leave_groups_out(self, cells: Cells) -> tuple[Floats, Floats]:
        """The error and the variance of each cell's mean when it is predicted from the other groups."""

    def unexplained(self) -> Floats | float:
        """Each site's latent variance that an approximate K leaves out."""
        return 0.0


@dataclass(frozen=True, eq=False)
class GlobalSolver(Solver):
    """One K for all sites, whose inverse leaves rows out in closed form (Rasmussen and Williams, 5.4.2)."""

    weights: Floats  # K⁻¹ y
    likelihood: float

    def log_likelihood(self) -> float:
        return self.likelihood

    @abstractmethod
    def precision_diagonal(self, sites: Rows = ALL) -> Floats:
        """The diagonal of K⁻¹ at some sites."""

    @abstractmethod
    def precision_block(self, sites: Positions) -> Floats:
        """K⁻¹ among some sites."""

    def leave_one_out(self, sites: Rows = ALL) -> tuple[Floats, Floats]:
        precision = self.precision_diagonal(sites)
        return self.weights[sites] / precision, 1 / precision

    def leave_groups_out(self, cells: Cells) -> tuple[Floats, Floats]:
        site, share, sizes = cells.site, cells.share, np.bincount(cells.group)
        residuals = self.weights[site] * self.noise[site] + cells.offset
        errors, variances = np.empty((2, len(site)))
        if (alone := sizes[cells.group] == 1).any():
            own, noise = share[alone], self.noise[site[alone]]
            variances[alone] = 1 / (self.precision_diagonal(site[alone]) * own**2 + own * (1 - own) / noise)
            errors[alone] = variances[alone] * own * residuals[alone] / noise
        for stop, size in zip(np.cumsum(sizes)[sizes > 1], sizes[sizes > 1], strict=True):
            group = slice(stop - size, stop)
            errors[group], variances[group] = self._without(site[group], share[group], residuals[group])
        return errors, variances

    def _without(self, sites: Positions, share: Floats, residuals: Floats) -> tuple[Floats, Floats]:
        """One group's cells. Their precision is K⁻¹, shared out, plus that of the noise within each site."""
        weight = share / self.noise[sites]
        precision = self.precision_block(sites) * np.outer(share, share) + np.diag(weight * (1 - share))
        covariance = np.asarray(np.linalg.inv(precision), dtype=float)
        return covariance @ (weight * residuals), covariance.diagonal()
