"""A few pivot rows whose covariances span those of all rows, exactly or nearly."""

from dataclasses import dataclass

import numpy as np

from calibrant.core.arrays import Floats, Positions
from calibrant.gp import linalg
from calibrant.gp.solvers.base import Covariance

PIVOT_TOLERANCE = 1e-12  # the share of the variance below which a row adds nothing as an inducing point
_CANDIDATES = 3000


@dataclass(frozen=True)
class Basis:
    """Pivot rows and the Cholesky factor of their covariance. Features φ(x) = L⁻¹ k(pivots, x)."""

    covariance: Covariance
    pivots: Floats
    factor: Floats

    def __len__(self) -> int:
        return len(self.pivots)

    def features(self, X: Floats) -> tuple[Floats, Floats]:
        """Features (rank, rows), and each row's variance that they leave out."""
        features = linalg.whiten(self.factor, self.covariance.cross(self.pivots, X))
        return features, np.maximum(self.covariance.variance(X) - linalg.squared_norms(features), 0.0)

    def expand(self, coefficients: Floats, X: Floats) -> Floats:
        """Φ(X)ᵀ times a vector or columns, without forming the features."""
        on_pivots = linalg.unwhiten(self.factor, coefficients.reshape(len(self), -1))
        out = np.empty((len(X), on_pivots.shape[1]))
        for rows in linalg.blocks(len(X), len(self)):
            out[rows] = linalg.product(self.covariance.cross(self.pivots, X[rows]).T, on_pivots)
        return out.reshape(len(X), *coefficients.shape[1:])


@dataclass(frozen=True)
class Projection:
    """For features Φ of all rows and row weights W: Φ W Φᵀ (lower triangle) and Φ W y for each target."""

    basis: Basis
    gram: Floats
    moments: list[Floats]
    left_out: Floats


def choose_basis(covariance: Covariance, X: Floats, tolerance: float, most: int) -> Basis:
    """Up to `most` pivots among the rows of X, each the one that those before it explain least."""
    return _basis(covariance, X, *covariance.factorise(X, tolerance, most)[:2])


def project(basis: Basis, X: Floats, weights: Floats, targets: list[Floats]) -> Projection:
    """One pass over the rows, in bounded memory."""
    gram, left_out = np.zeros((len(basis), len(basis)), order="F"), np.empty(len(X))
    moments = [np.zeros(len(basis)) for _ in targets]
    for rows in linalg.blocks(len(X), len(basis)):
        features, left_out[rows] = basis.features(X[rows])
        block_gram, block_moments = _sums(features, weights[rows], [y[rows] for y in targets])
        gram += block_gram
        for total, part in zip(moments, block_moments, strict=True):
            total += part
    return Projection(basis, gram, moments, left_out)


def project_exactly(
    covariance: Covariance, X: Floats, weights: Floats, targets: list[Floats], tolerance: float, most: int
) -> Projection | None:
    """A projection that leaves out only about `tolerance` of any row's variance; None past `most` pivots."""
    candidates = spread_rows(X, _CANDIDATES)
    for _ in range(4):
        pivots, features, reached = covariance.factorise(X[candidates], tolerance, most)
        if not reached:
            return None
        basis = _basis(covariance, X[candidates], pivots, features)
        if len(candidates) == len(X):
            return Projection(basis, *_sums(features, weights, targets), np.zeros(len(X)))
        projection = project(basis, X, weights, targets)
        excess = projection.left_out / (30 * tolerance * covariance.variance(basis.pivots).max())
        missed = np.flatnonzero(excess > 1)
        if len(missed) == 0:
            return projection
        worst = missed[np.argsort(-excess[missed])[:200]]
        candidates = np.unique(np.concatenate([candidates, worst, missed[:: 1 + len(missed) // 800]]))
    return None


def spread_rows(X: Floats, count: int) -> Positions:
    """About `count` rows: evenly spaced ones, and those on the rim, which are the hardest to explain."""
    if len(X) <= count:
        return np.arange(len(X))
    chosen = [np.linspace(0, len(X) - 1, count // 2).astype(np.intp)]
    if X.shape[1] <= 3:
        # Any run of rows has its own extremes; together they trace the rim of the whole cloud.
        runs = max(count // (4 * X.shape[1] ** 2), 1)
        length = len(X) // runs
        scaled = X[: runs * length] / np.maximum(X.std(axis=0), 1e-300)
        for i, j in np.ndindex(X.shape[1], X.shape[1]):
            along = (scaled[:, i] + np.sign(j - i) * scaled[:, j]).reshape(runs, length)
            chosen += [np.arange(runs) * length + pick(along, axis=1) for pick in (np.argmin, np.argmax)]
    return np.unique(np.concatenate(chosen))


def _basis(covariance: Covariance, X: Floats, pivots: Positions, features: Floats) -> Basis:
    return Basis(covariance, X[pivots], np.asfortranarray(features[:, pivots].T))


def _sums(features: Floats, weights: Floats, targets: list[Floats]) -> tuple[Floats, list[Floats]]:
    # One product per target, so that a target's result does not depend on its companions to the last bit.
    moments = [linalg.product(features, weights * y) for y in targets]
    features *= np.sqrt(weights)
    return linalg.lower_gram(features), moments
