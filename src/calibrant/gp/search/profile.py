"""The likelihood as a function of one length scale, each value by the cheapest structure that holds there."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from calibrant.core.arrays import Floats
from calibrant.gp.family import Family
from calibrant.gp.plan import BAND_ENTRIES, Plan
from calibrant.gp.search.ratio import OUTSIDE, REDUCED, narrow_search, wide_search
from calibrant.gp.sites import Sites
from calibrant.gp.solvers.banded import Line, band_width, scaled_band
from calibrant.gp.solvers.basis import project_exactly
from calibrant.gp.stationary import Stationary

_SMALL = 40  # sites up to which the whole matrix is reduced, which makes every ratio cheap to try
_LARGE_FLOPS = 2e10  # the most that one evaluation may cost when the plan allows no dense matrix

Reduced = tuple[Floats, Floats] | None
"""The Gram matrix of features and their products with a target; None if too many would be needed."""


class Point(NamedTuple):
    """The best that a length scale can do. `ratio` is noise over amplitude."""

    value: float
    ratio: float
    amplitude: float
    log_scale: float
    diagonal: bool = False


class Geometry:
    """Sites in order along a line, and the factorisations that all their targets share."""

    def __init__(self, targets: list[Sites], order: int, plan: Plan) -> None:
        self.order, self.dense = order, plan.dense
        self.line = Line.through(targets[0].X)
        self.targets = [sites.take(self.line.order) for sites in targets]
        self.X, self.counts = self.targets[0].X, self.targets[0].counts
        self.roots = np.sqrt(self.counts)
        self.diameter = math.sqrt((np.ptp(self.X, axis=0) ** 2).sum())
        self._shared: dict[tuple[float, float], list[Reduced]] = {}

    def correlation(self, log_scale: float) -> Stationary:
        """The covariance of amplitude one at a length scale."""
        return Stationary(self.order, 1.0, np.array([math.exp(log_scale)]), 0.0)

    def reduce(self, log_scale: float, tolerance: float, most: int, target: int, share: bool) -> Reduced:
        """One target's problem on at most `most` features. With `share`, that of all targets is kept."""
        if not share or len(self.targets) == 1:
            return self._reduce(log_scale, tolerance, most, [self.targets[target]])[0]
        if (log_scale, tolerance) not in self._shared:
            self._shared[log_scale, tolerance] = self._reduce(log_scale, tolerance, most, self.targets)
        return self._shared[log_scale, tolerance][target]

    def _reduce(self, log_scale: float, tolerance: float, most: int, targets: list[Sites]) -> list[Reduced]:
        means = [sites.means for sites in targets]
        found = project_exactly(self.correlation(log_scale), self.X, self.counts, means, tolerance, most)
        return [(found.gram, moments) for moments in found.moments] if found else [None] * len(targets)


class Profile:
    """One target's likelihood, with amplitude and noise at their best for each length scale."""

    def __init__(self, geometry: Geometry, target: int, family: Family) -> None:
        self.geometry, self.target = geometry, target
        sites = geometry.targets[target]
        self.y = geometry.roots * sites.means
        self.rows = float(sites.counts.sum())
        noise = [family.low[-1] + sites.known_noise, family.high[-1] + sites.known_noise]
        self.problem = np.array([self.rows, sites.scatter.sum(), 0.0, family.low[0], family.high[0], *noise])
        self.reduced_problem = self.problem.copy()
        self.reduced_problem[[OUTSIDE, REDUCED]] += (self.y**2).sum(), 1.0
        self.full_rank_below = -math.inf

    def at(self, log_scale: float, ratio: float, accuracy: float, rival: float = -math.inf) -> Point | None:
        """The best at a length scale, to about `accuracy`; None if no structure makes that affordable.

        `ratio` is a guess. A point that cannot reach `rival` is only estimated.
        """
        tolerance = self._tolerance(ratio, accuracy)
        while True:
            point = self._truncated(log_scale, tolerance, ratio, accuracy, rival)
            if point is None or (needed := self._tolerance(point.ratio, accuracy)) > tolerance / 50:
                return point
            tolerance, ratio = needed, point.ratio

    def _tolerance(self, ratio: float, accuracy: float) -> float:
        # Correlations left out matter in proportion to the noise. Powers of ten let targets share work.
        wanted = min(ratio, 1.0) * accuracy * 10 / max(self.rows, 1000)
        return 10.0 ** max(math.floor(math.log10(wanted)), -15)

    def _truncated(
        self, log_scale: float, tolerance: float, ratio: float, accuracy: float, rival: float
    ) -> Point | None:
        geometry, size = self.geometry, len(self.y)
        correlation = geometry.correlation(log_scale)
        ends = geometry.line.ends(correlation.reach(tolerance) * math.exp(log_scale))
        width = band_width(ends)
        flops = size * width**2 * (1 - 2 * width / (3 * size))
        affordable = geometry.dense or (flops < _LARGE_FLOPS / 4 and 2 * size * width < BAND_ENTRIES)
        # The rank at which pivoting costs as much as the few factorisations that a band would need.
        spare_flops = 0.5 * flops + 100 * size * width if affordable else _LARGE_FLOPS
        most = int(math.sqrt(spare_flops / size))
        if size > _SMALL and most >= 8 and log_scale > self.full_rank_below:
            share = rival > -math.inf  # only the scan's fixed grid is common to all targets
            reduced = geometry.reduce(log_scale, tolerance, min(most, size // 2, 1500), self.target, share)
            if reduced:
                best = narrow_search(*_tridiagonal(*reduced), self.reduced_problem, accuracy / 10)
                return Point(*best, log_scale)
            self.full_rank_below = log_scale
        if not affordable:
            return None
        square = size <= _SMALL or width > 0.7 * size
        band = scaled_band(correlation, geometry.X, ends, geometry.roots, size + 1 if square else width)
        if not band[:, 1:].max(initial=0.0) > tolerance:
            best = narrow_search(band[:, :1].copy(), self.y, self.problem, 1e-5)
            return Point(*best, log_scale, diagonal=True)
        if size <= _SMALL:
            matrix = band.ravel()[: size * size].reshape(size, size).T
            best = narrow_search(*_tridiagonal(matrix, self.y), self.problem, accuracy / 10)
        else:
            # Where noise drowns the signal the likelihood is flat, and a search from there finds no slope.
            best = wide_search(band, self.y, self.problem, min(ratio, 2.0), rival, accuracy / 10)
        return Point(*best, log_scale)


def _tridiagonal(gram: Floats, moments: Floats) -> tuple[Floats, Floats]:
    """Rotate a symmetric matrix to a tridiagonal band, and a vector onto the first axis."""
    rank = len(moments)
    bordered = np.zeros((rank + 1, rank + 1), order="F")
    bordered[1:, 0], bordered[1:, 1:] = moments, gram
    _, diagonal, beside, _, _ = lapack.dsytrd(bordered, lower=True, lwork=32 * (rank + 1), overwrite_a=True)
    band, y = np.zeros((rank, 2)), np.zeros(rank)
    band[:, 0], band[:-1, 1], y[0] = diagonal[1:], beside[1:], beside[0]
    return band, y
