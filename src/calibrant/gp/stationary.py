"""Amplitude × (RBF or Matérn): the covariance that runs on our own loops."""

import math
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.gp.inputs import Inputs


def loops() -> ModuleType:
    """The compiled loops, imported on first use because Numba is slow to load."""
    from calibrant.gp import loops

    return loops


@dataclass(frozen=True, eq=False)
class Stationary:
    """`order` is 2ν for a Matérn kernel and 0 for the RBF. There is one length scale, or one per input.

    A `categorical` input holds whole numbers, and any two that differ are one unit apart. With `inputs`,
    those are read from the columns of a wider table.
    """

    order: int
    amplitude: float
    length_scales: Floats
    noise: float
    categorical: Mask | None = None
    inputs: Inputs | None = None

    @property
    def values(self) -> Floats:
        """Amplitude, length scales and noise as one vector."""
        return np.r_[self.amplitude, self.length_scales, self.noise]

    def column_scales(self, input_scale: Floats) -> Floats:
        """The same covariance's length scales on the table's columns; infinite for unused ones."""
        if self.inputs is None:
            return self.length_scales
        scales = np.full(len(input_scale), np.inf)
        starts, widths = self.inputs.starts, self.inputs.widths
        for start, width, scale in zip(starts, widths, self.length_scales, strict=True):
            own = slice(start, start + width)
            # Two categories differ in two indicators, each by 1 before it was standardised.
            scales[own] = scale if width == 1 else math.sqrt(2) * scale / input_scale[own]
        return scales

    def points(self, X: Floats) -> Floats:
        """Rows in units of the length scales."""
        return np.divide(self._read(X), self.length_scales, order="C")

    def _read(self, X: Floats) -> Floats:
        return X if self.inputs is None else self.inputs.read(X)

    def caps(self, n_inputs: int) -> Floats:
        """Each input's largest squared gap between `points`."""
        if self.categorical is None:
            return np.full(n_inputs, np.inf)
        return np.where(self.categorical, self.length_scales**-2.0, np.inf)

    def pairs(self, A: Floats, B: Floats) -> tuple[Floats, Floats, Floats, int]:
        """What each compiled loop takes first: the points of A, the columns of B, the caps and the order."""
        columns = np.divide(self._read(B).T, self.length_scales[:, None], order="C")
        return self.points(A), columns, self.caps(len(columns)), self.order

    def cross(self, A: Floats, B: Floats) -> Floats:
        """Latent covariances, (len(A), len(B)), in Fortran order."""
        out = np.empty((len(B), len(A)))
        loops().fill(self.pairs(B, A), self.amplitude, False, out)
        return out.T

    def lower(self, X: Floats, out: Floats | None = None) -> Floats:
        """The lower triangle of `cross(X, X)`; zeros above."""
        out = np.zeros((len(X), len(X)), order="F") if out is None else out
        loops().fill(self.pairs(X, X), self.amplitude, True, out.T)
        return out

    def variance(self, X: Floats) -> Floats:
        """The latent prior variance of each row."""
        return np.full(len(X), self.amplitude)

    def noise_variance(self, X: Floats) -> Floats | float:
        """The white noise of each row."""
        return self.noise

    def factorise(self, X: Floats, tolerance: float, most: int) -> tuple[Positions, Floats, bool]:
        """Pivoted Cholesky: pivots, features (rank, rows), and whether the relative tolerance was reached."""
        most = min(most, len(X))
        features, pivots = np.empty((most, len(X))), np.empty(most, dtype=np.intp)
        rank = loops().pivoted_cholesky(self.pairs(X, X), tolerance, features, pivots)
        features = features[:rank]
        features *= math.sqrt(self.amplitude)
        return pivots[:rank], features, rank <= most

    def reach(self, tolerance: float) -> float:
        """The distance, in length scales, beyond which the correlation is below `tolerance`."""
        decay = -math.log(tolerance)
        if self.order == 0:
            return math.sqrt(2 * decay)
        r = decay
        for _ in range(4):  # the polynomial factor moves the answer little, so this settles at once
            r = decay + math.log(1 + r * (self.order > 1) + r * r / 3 * (self.order == 5))
        return r / math.sqrt(self.order)
