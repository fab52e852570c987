"""Solvers that work with features of a few pivot rows: K = ΦᵀΦ + N and B = I + Φ N⁻¹ Φᵀ."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from calibrant.core.arrays import Floats, Positions, Rows
from calibrant.gp import linalg
from calibrant.gp.linalg import LOG_2PI
from calibrant.gp.solvers.base import ALL, GlobalSolver
from calibrant.gp.solvers.basis import Basis, Projection, project
from calibrant.gp.solvers.dense import noisy_factor


@dataclass(frozen=True, eq=False)
class Inducing(GlobalSolver):
    """The variational sparse process (Titsias 2009): O(n m²) time, streamed over the rows.

    `log_likelihood` is the variational lower bound.
    """

    name = "inducing"
    exact = False

    basis: Basis
    left_out: Floats
    inner: Floats  # the factor of B
    coefficients: Floats

    @staticmethod
    def fit(projection: Projection, X: Floats, noise: Floats, y: Floats) -> "Inducing":
        """Condition on the targets."""
        basis, left_out = projection.basis, projection.left_out
        inner = noisy_factor(projection.gram.copy(order="F"), 1.0)
        coefficients = linalg.solve(inner, projection.moments[0])
        residuals = y - basis.expand(coefficients, X)
        weights = residuals / noise
        misfit = (residuals * weights).sum() + (coefficients**2).sum() + (left_out / noise).sum()
        log_determinant = linalg.log_determinant(inner) + np.log(noise).sum()
        bound = -0.5 * float(misfit + log_determinant + len(y) * LOG_2PI)
        return Inducing(basis.covariance, X, noise, weights, bound, basis, left_out, inner, coefficients)

    def predict(self, X: Floats, with_variance: bool) -> tuple[Floats, Floats]:
        if not with_variance:
            return self.basis.expand(self.coefficients, X), np.zeros(len(X))
        mean, variance, _ = self.moments(X)
        return mean, variance

    def moments(self, X: Floats) -> Floats:
        """Mean, variance, and the part of the variance that the features leave out."""
        moments = np.empty((3, len(X)))
        for rows in linalg.blocks(len(X), len(self.basis)):
            features, left_out = self.basis.features(X[rows])
            mean = linalg.product(features.T, self.coefficients)
            variance = left_out + linalg.squared_norms(linalg.whiten(self.inner, features))
            moments[:, rows] = mean, variance, left_out
        return moments

    def joint_covariance(self, X: Floats, kept: Floats | None = None) -> Floats:
        """`kept` scales each row's part that the features leave out."""
        features, _ = self.basis.features(X)
        matrix = self.covariance.lower(X) - linalg.lower_gram(features.T)
        if kept is not None:
            matrix *= np.outer(kept, kept)
        features = self._corrected(X, features, matrix)
        return linalg.mirrored(matrix + linalg.lower_gram(linalg.whiten(self.inner, features).T))

    def _corrected(self, X: Floats, features: Floats, left_out: Floats) -> Floats:
        return features

    def influence(self, X: Floats) -> Floats:
        features, _ = self.basis.features(X)
        return self.basis.expand(linalg.solve(self.inner, features), self.X) / self.noise[:, None]

    @property
    def residuals(self) -> Floats:
        """The targets less the fitted means."""
        return self.weights * self.noise

    def smooth(self, weights: Floats) -> Floats:
        """For columns of weights on the sites' fitted means, the same sums as weights on their targets."""
        summed = np.zeros((len(self.basis), weights.shape[1]))
        for sites in linalg.blocks(len(self.X), len(self.basis)):
            summed += linalg.product(self.basis.features(self.X[sites])[0], weights[sites])
        return self.basis.expand(linalg.solve(self.inner, summed), self.X) / self.noise[:, None]

    def precision_diagonal(self, sites: Rows = ALL) -> Floats:
        _, variance, left_out = self.moments(self.X[sites])
        return (1 - (variance - left_out) / self.noise[sites]) / self.noise[sites]

    def precision_block(self, sites: Positions) -> Floats:
        white = linalg.whiten(self.inner, self.basis.features(self.X[sites])[0]) / self.noise[sites]
        return np.diag(1 / self.noise[sites]) - linalg.product(white.T, white)

    def _without(self, sites: Positions, share: Floats, residuals: Floats) -> tuple[Floats, Floats]:
        """A group with more cells than there are features is cheaper to take out of B."""
        if len(sites) <= len(self.basis):
            return super()._without(sites, share, residuals)
        X, weight = self.X[sites], share / self.noise[sites]
        own = project(self.basis, X, weight, [residuals])
        inner = linalg.cholesky(linalg.lower_gram(self.inner) - own.gram)
        without = replace(self, inner=inner, coefficients=linalg.solve(inner, own.moments[0]))
        moved, variance, left_out = without.moments(X)
        return residuals + moved, variance - left_out + 1 / weight

    def unexplained(self) -> Floats:
        return self.left_out


@dataclass(frozen=True, eq=False)
class LowRank(Inducing):
    """The same with pivots that explain every site to rounding, which makes it exact.

    The pivots may still not explain a new row outside the training data. Its covariance with the sites is
    then Φᵀφ + e, and the terms in e are added.
    """

    name = "low-rank"
    exact = True

    harmless: float  # a left-out variance up to which e is ignored

    @classmethod
    def of(cls, sparse: Inducing, y: Floats, tolerance: float) -> Self:
        """From inducing points that leave out only `tolerance` of any site's variance."""
        # Ignoring e moves a mean by about √(left out × tolerance × Σα²); a variance likewise, with 1/N.
        largest = sparse.covariance.variance(sparse.X).max()
        exposure = tolerance * largest * (sparse.weights**2 + 1 / sparse.noise).sum()
        return cls(**vars(sparse), harmless=float(1e-17 * ((y**2).mean() + sparse.noise.mean()) / exposure))

    def predict(self, X: Floats, with_variance: bool) -> tuple[Floats, Floats]:
        mean, variance, left_out = self.moments(X)
        outside = np.flatnonzero(left_out > self.harmless)
        for block in linalg.blocks(len(outside), len(self.basis)):
            rows = outside[block]
            features, _ = self.basis.features(X[rows])
            corrected, variance[rows] = features.copy(order="F"), left_out[rows]
            for sites, site_features, excess in self._excess(X[rows], features):
                scaled = excess / self.noise[sites, None]
                mean[rows] += linalg.product(excess.T, self.weights[sites])
                variance[rows] -= np.einsum("ij,ij->j", excess, scaled)
                corrected -= linalg.product(site_features, scaled)
            variance[rows] += linalg.squared_norms(linalg.whiten(self.inner, corrected))
        return mean, variance

    def _excess(self, X: Floats, features: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        """For each block of sites: its features, and e."""
        for sites in linalg.blocks(len(self.X), max(len(X), len(self.basis))):
            site_features, _ = self.basis.features(self.X[sites])
            excess = self.covariance.cross(self.X[sites], X) - linalg.product(site_features.T, features)
            yield sites, site_features, excess

    def _corrected(self, X: Floats, features: Floats, left_out: Floats) -> Floats:
        """The features less Φ N⁻¹ e. Also takes eᵀ N⁻¹ e from the left-out covariance, in place."""
        corrected = features.copy(order="F")
        if left_out.diagonal().max() > self.harmless:
            for sites, site_features, excess in self._excess(X, features):
                scaled = excess / self.noise[sites, None]
                left_out -= linalg.product(excess.T, scaled)
                corrected -= linalg.product(site_features, scaled)
        return corrected

    def influence(self, X: Floats) -> Floats:
        features, _ = self.basis.features(X)
        corrected, out = features.copy(order="F"), np.empty((len(self.X), len(X)))
        for sites, site_features, excess in self._excess(X, features):
            out[sites] = excess / self.noise[sites, None]
            corrected -= linalg.product(site_features, out[sites])
        coefficients = linalg.solve(self.inner, corrected)
        for sites in linalg.blocks(len(self.X), len(self.basis)):  # `expand` would lose digits far outside
            site_features, _ = self.basis.features(self.X[sites])
            out[sites] += linalg.product(site_features.T, coefficients) / self.noise[sites, None]
        return out
