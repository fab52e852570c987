"""The solver for short length scales: sorted along a line, distant sites do not correlate."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import lapack

from calibrant.core.arrays import Floats, Positions, Rows
from calibrant.gp import linalg
from calibrant.gp.linalg import LOG_2PI
from calibrant.gp.solvers.base import ALL, GlobalSolver
from calibrant.gp.stationary import Stationary, loops

NEGLIGIBLE = 1e-17
"""A correlation that rounding would lose anyway."""


@dataclass(frozen=True)
class Line:
    """Points in order along their direction of widest spread. Points far apart on it are far apart."""

    direction: Floats
    order: Positions
    places: Floats

    @classmethod
    def through(cls, points: Floats) -> "Line":
        """The line through these points."""
        some = points[:: 1 + len(points) // 2000]
        centred = some - some.mean(axis=0)
        direction = np.linalg.eigh(np.einsum("ij,ik->jk", centred, centred))[1][:, -1]
        places = np.einsum("ij,j->i", points, direction)
        order = np.argsort(places, kind="stable")
        return cls(direction, order, places[order])

    def ends(self, reach: float) -> Positions:
        """For each point in order, the first later point that is out of reach."""
        return self.places.searchsorted(self.places + reach, side="right")


def band_width(ends: Positions) -> int:
    """The number of diagonals, the main one included."""
    return int((ends - np.arange(len(ends))).max())


def scaled_band(covariance: Stationary, X: Floats, ends: Positions, scale: Floats, width: int) -> Floats:
    """Correlations of sorted rows, scaled on both sides; band[j, i] is entry (j + i, j)."""
    band = np.zeros((len(X), width))
    loops().fill_band(covariance.pairs(X, X), ends, scale, band)
    return band


@dataclass(frozen=True, eq=False)
class Banded(GlobalSolver):
    """O(n b²) time and O(n b) memory for b sites within reach of each other."""

    name = "banded"

    covariance: Stationary
    line: Line

    @classmethod
    def fit(cls, covariance: Stationary, X: Floats, noise: Floats, y: Floats, line: Line) -> Self:
        """Condition on the targets."""
        factor = _band_factor(covariance, X, noise, line)
        weights = _band_solve(factor, line, y[:, None])[:, 0]
        misfit = (y * weights).sum() + 2 * np.log(factor[0]).sum() + len(y) * LOG_2PI
        solver = cls(covariance, X, noise, weights, -0.5 * float(misfit), line)
        vars(solver)["_forward"] = factor
        return solver

    @cached_property
    def _forward(self) -> Floats:
        return _band_factor(self.covariance, self.X, self.noise, self.line)

    @cached_property
    def _backward(self) -> Floats:
        line = Line(-self.line.direction, self.line.order[::-1], -self.line.places[::-1])
        return _band_factor(self.covariance, self.X, self.noise, line)

    def _windows(self, places: Floats) -> Iterator[tuple[slice, int, int]]:
        """Runs of sorted places, each with the range of sorted sites within reach of it."""
        reach = self.covariance.reach(NEGLIGIBLE)
        firsts = self.line.places.searchsorted(places - reach)
        lasts = self.line.places.searchsorted(places + reach, side="right")
        start = 0
        while start < len(places):
            first, needed = firsts[start], lasts[start] - firsts[start]
            stop = int(lasts.searchsorted(first + needed + max(needed // 2, 48), side="right"))
            if lasts[stop - 1] > first:
                yield slice(start, stop), first, lasts[stop - 1]
            start = stop

    def _window_factor(self, first: int, last: int) -> Floats:
        """The factor of the inverse of K⁻¹[window, window].

        That is K[window, window] less what the sites on each side explain. The two sides are out of each
        other's reach, so the factors from the two directions each supply one of these corrections.
        """
        sites, count = self.line.order[first:last], len(self.X)
        matrix = linalg.lower_gram(_unpacked(self._forward, first, last))
        matrix += linalg.lower_gram(_unpacked(self._backward, count - last, count - first))[::-1, ::-1].T
        matrix -= self.covariance.lower(self.X[sites])
        np.einsum("ii->i", matrix)[:] -= self.noise[sites]
        return linalg.cholesky(matrix)

    def predict(self, X: Floats, with_variance: bool) -> tuple[Floats, Floats]:
        mean, variance = np.zeros(len(X)), self.covariance.variance(X)
        places = np.einsum("ij,j->i", self.covariance.points(X), self.line.direction)
        order = np.argsort(places)
        for run, first, last in self._windows(places[order]):
            sites = self.line.order[first:last]
            factor = self._window_factor(first, last) if with_variance else None
            for block in linalg.blocks(run.stop - run.start, len(sites)):
                rows = order[run][block]
                cross = self.covariance.cross(self.X[sites], X[rows])
                mean[rows] = linalg.product(cross.T, self.weights[sites])
                if factor is not None:
                    variance[rows] -= linalg.squared_norms(linalg.whiten(factor, cross))
        return mean, variance

    def joint_covariance(self, X: Floats) -> Floats:
        matrix = self.covariance.lower(X)
        for rows in linalg.blocks(len(X), len(self.X)):
            influence = self.influence(X[rows])
            for sites in linalg.blocks(len(self.X), len(X)):
                matrix[:, rows] -= linalg.product(self.covariance.cross(X, self.X[sites]), influence[sites])
        return linalg.mirrored(matrix)

    def influence(self, X: Floats) -> Floats:
        return _band_solve(self._forward, self.line, self.covariance.cross(self.X, X))

    def precision_diagonal(self, sites: Rows = ALL) -> Floats:
        diagonal = np.empty(len(self.X))
        for run, first, last in self._windows(self.line.places):
            window = linalg.squared_norms(linalg.invert_factor(self._window_factor(first, last)))
            diagonal[self.line.order[run]] = window[run.start - first : run.stop - first]
        return diagonal[sites]

    def precision_block(self, sites: Positions) -> Floats:
        unit = np.zeros((len(self.X), len(sites)))
        unit[sites, np.arange(len(sites))] = 1.0
        return _band_solve(self._forward, self.line, unit)[sites]


def _band_factor(covariance: Stationary, X: Floats, noise: Floats, line: Line) -> Floats:
    ends = line.ends(covariance.reach(NEGLIGIBLE))
    scale = np.full(len(X), np.sqrt(covariance.amplitude))
    band = scaled_band(covariance, X[line.order], ends, scale, band_width(ends))
    band[:, 0] += noise[line.order]
    factor, failed = lapack.dpbtrf(band.T, lower=True, overwrite_ab=True)
    if failed:
        raise np.linalg.LinAlgError("the covariance is not positive definite")
    return factor


def _band_solve(factor: Floats, line: Line, columns: Floats) -> Floats:
    solved = np.empty_like(columns)
    solved[line.order] = lapack.dpbtrs(factor, columns[line.order], lower=True)[0]
    return solved


def _unpacked(band: Floats, first: int, last: int) -> Floats:
    """A diagonal block of a lower band (diagonals, sites) as a square matrix."""
    size = last - first
    width = min(len(band), size)
    # Rows that are read one entry shorter than they were written shift each into its place.
    sheared = np.zeros((size, 2 * size + 1))
    sheared[:, :width] = band[:width, first:last].T
    return np.asfortranarray(sheared.ravel()[: 2 * size * size].reshape(size, 2 * size)[:, :size].T)
