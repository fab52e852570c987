"""The solver for many rows and a rough surface: each row is predicted from its nearest sites.

Nearness is measured in length scales (scaled Vecchia: Katzfuss, Guinness and Lawrence 2022).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from calibrant.core.arrays import Floats, Positions, Rows
from calibrant.core.parallel import parallel_map
from calibrant.core.rows import random_stream
from calibrant.gp import linalg
from calibrant.gp.solvers.base import ALL, Cells, Solver
from calibrant.gp.stationary import Stationary

if TYPE_CHECKING:
    from calibrant.gp.neighbours.index import Index

Result = TypeVar("Result")
_CHUNK = 2048  # rows in one thread's turn


class Kriged(NamedTuple):
    """Latent moments, and on request the other results of `kriging.krige`."""

    mean: Floats
    variance: Floats
    weights: Floats
    slopes: Floats


@dataclass(frozen=True, eq=False)
class Neighbours(Solver):
    """O(count³) time for each predicted row, and no fit at all. Exact once `count` covers every site."""

    name = "neighbours"
    exact = False

    covariance: Stationary
    y: Floats
    count: int

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.y.shape != self.noise.shape or not 1 <= self.count <= 1000:
            raise ValueError("a neighbour solver needs a target for each site and 1 to 1,000 neighbours")

    @cached_property
    def _known(self) -> tuple[Floats, Floats, Floats]:
        return self.covariance.points(self.X), np.array(self.y), np.array(self.noise)

    @cached_property
    def _caps(self) -> Floats:
        return self.covariance.caps(self._known[0].shape[1])

    @cached_property
    def index(self) -> "Index":
        """The sites' tree."""
        from calibrant.gp.neighbours.index import Index  # imports Numba

        return Index.build(self._known[0], self._caps)

    def krige(self, X: Floats, neighbours: Positions, weights: bool = False, slopes: bool = False) -> Kriged:
        """Predict each row from the sites given for it."""
        from calibrant.gp.neighbours.kriging import krige  # imports Numba

        points = self.covariance.points(X)
        shape = self._caps, self.covariance.order, self.covariance.amplitude
        if points.shape[1] != len(self._caps):
            raise ValueError(f"expected {len(self._caps)} inputs; got {points.shape[1]}")
        moments = np.empty((2, len(X)))
        solved = np.empty((2, len(X) if weights or slopes else 0, neighbours.shape[1]))
        changes = np.empty((2, len(X) if slopes else 0, points.shape[1]))
        if len(X):
            krige(self._known, points, neighbours, shape, moments, solved, changes)
        return Kriged(moments[0], moments[1], solved, changes)

    def local(
        self, X: Floats, labels: Positions | None = None, barred: Positions | None = None, keep: bool = False
    ) -> tuple[Floats, Floats, Positions]:
        """Each row's latent mean and variance, and with `keep` its neighbours.

        Row i may not use a site whose label, by default its position, is from barred[i, 0] to barred[i, 1].
        """
        index = self.index if labels is None else self.index.labelled(labels)
        mean, variance = np.empty((2, len(X)))
        kept = np.empty((len(X), self.count if keep else 0), dtype=np.intp)

        def work(rows: slice) -> None:
            points = self.covariance.points(X[rows])
            neighbours = index.nearest(points, self.count, None if barred is None else barred[rows])
            mean[rows], variance[rows], _, _ = self.krige(X[rows], neighbours)
            if keep:
                kept[rows] = neighbours

        in_chunks(work, len(X))
        return mean, variance, kept

    def predict(self, X: Floats, with_variance: bool) -> tuple[Floats, Floats]:
        return self.local(X)[:2]

    def _errors(self, labels: Positions, barred: Positions) -> tuple[Floats, Floats]:
        mean, variance, _ = self.local(self.X, labels, barred)
        return self.y - mean, variance + self.noise

    def log_likelihood(self) -> float:
        """Vecchia's: each site given its neighbours among those before it, in a random order."""
        turn = random_stream(0, "Vecchia order").permutation(len(self.X))
        from_own_on = np.column_stack([turn, np.full(len(turn), turn.max())])
        errors, variances = self._errors(turn, from_own_on)
        return -0.5 * float((errors**2 / variances + np.log(variances) + linalg.LOG_2PI).sum())

    def leave_one_out(self, sites: Rows = ALL) -> tuple[Floats, Floats]:
        sites = np.arange(len(self.X))[sites]
        mean, variance, _ = self.local(self.X[sites], barred=own(sites))
        return self.y[sites] - mean, variance + self.noise[sites]

    def leave_groups_out(self, cells: Cells) -> tuple[Floats, Floats]:
        noise, y = self.noise[cells.site] / cells.share, self.y[cells.site] + cells.offset
        split = replace(self, X=self.X[cells.site], noise=noise, y=y)
        return split._errors(cells.group, own(cells.group))

    def _weights(self, X: Floats) -> tuple[Positions, Floats]:
        neighbours = self.index.nearest(self.covariance.points(X), min(self.count, len(self.X)))
        return neighbours, self.krige(X, neighbours, weights=True).weights[0]

    def influence(self, X: Floats) -> Floats:
        neighbours, weights = self._weights(X)
        out = np.zeros((len(X), len(self.X)))
        np.put_along_axis(out, neighbours, weights, axis=1)
        return out.T

    def joint_covariance(self, X: Floats) -> Floats:
        """The covariance of the rows' errors, each predicted from its own neighbours."""
        from scipy.sparse import csr_array

        neighbours, weights = self._weights(X)
        sites, columns = np.unique(neighbours.ravel(), return_inverse=True)
        rows = np.arange(len(X))
        values = np.r_[weights.ravel(), np.full(len(X), -1.0)]
        places = np.r_[rows.repeat(weights.shape[1]), rows], np.r_[columns, len(sites) + rows]
        errors = csr_array((values, places))  # each error as a sum over the sites used and the rows
        every, noise = np.vstack([self.X[sites], X]), np.r_[self.noise[sites], np.zeros(len(X))]
        matrix = (errors.multiply(noise) @ errors.T).toarray()
        for block in linalg.blocks(len(every), len(every)):
            matrix += errors[:, block] @ (errors @ self.covariance.cross(every[block], every).T).T
        return linalg.mirrored(matrix)


def own(labels: Positions) -> Positions:
    """Bar each row from its own label."""
    return np.column_stack([labels, labels])


def in_chunks(work: Callable[[slice], Result], count: int, size: int = _CHUNK) -> list[Result]:
    """Work through `count` rows on all threads. The result does not depend on how many there are."""
    return parallel_map(work, [slice(start, start + size) for start in range(0, count, size)])
