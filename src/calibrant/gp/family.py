"""Amplitude × (RBF or Matérn) + noise, with parameters that are still to be fitted."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.gp.inputs import Inputs
from calibrant.gp.sites import Sites
from calibrant.gp.stationary import Stationary

MATERN_ORDERS = (1, 3, 5)
LONGEST_SCALE = 1e4  # also stands for an input that is not used
_STRETCH = {1: 5.0, 3: 1.5, 5: 1.0, 0: 0.6}
"""Length scales at which the orders fit about alike."""


@dataclass(frozen=True)
class Family:
    """The parameters as one vector: amplitude, length scales, noise. A fixed one has equal bounds.

    Searches work on its logarithm, which they call theta, as scikit-learn does.
    """

    order: int
    start: Floats
    low: Floats
    high: Floats
    categorical: Mask | None = None
    inputs: Inputs | None = None  # only of the default model, which chooses them, under a prior

    @property
    def n_scales(self) -> int:
        """The number of length scales: one for each input, or one that all share."""
        return len(self.start) - 2

    @cached_property
    def free(self) -> Mask:
        """Which parameters are to be fitted."""
        return self.low < self.high

    @cached_property
    def log_bounds(self) -> tuple[Floats, Floats]:
        """The bounds of theta."""
        return to_theta(self.low), to_theta(self.high)

    def values(self, theta: Floats) -> Floats:
        """The parameters themselves."""
        return np.clip(np.exp(theta), self.low, self.high)

    def covariance(self, values: Floats) -> Stationary:
        """The covariance with these parameters."""
        return Stationary(self.order, float(values[0]), values[1:-1], float(values[-1]), self.categorical)

    @property
    def fitted(self) -> Stationary:
        """The covariance at the start, which after a search is the best, on the whole table's columns."""
        return replace(self.covariance(self.start), inputs=self.inputs)

    def read(self, sites: Sites) -> Sites:
        """Sites with a column for each of the family's inputs."""
        return sites if self.inputs is None else replace(sites, X=self.inputs.read(sites.X))

    def starting_at(self, theta: Floats) -> "Family":
        """The family with another start."""
        return replace(self, start=self.values(theta))

    def with_order(self, order: int) -> "Family":
        """Another smoothness, with a start that suits it."""
        start = self.start.copy()
        start[1:-1] *= _STRETCH[order] / _STRETCH[self.order]
        return replace(self, order=order, start=start)

    def on_inputs(self, kept: Positions) -> "Family":
        """The family on some of the inputs."""
        chosen = np.r_[0, kept + 1, -1]
        categorical = None if self.categorical is None else _if_any(self.categorical[kept])
        inputs = None if self.inputs is None else self.inputs.take(kept)
        return Family(
            self.order, self.start[chosen], self.low[chosen], self.high[chosen], categorical, inputs
        )


def default_family(n_inputs: int, categorical: Mask | None = None) -> Family:
    """Amplitude × Matérn with a length scale per input, plus noise; for standardised data."""
    amplitude, scale, noise = [1.0, 1e-4, 1e4], [n_inputs**0.5, 1e-5, LONGEST_SCALE], [0.1, 1e-8, 10.0]
    start, low, high = np.array([amplitude, *[scale] * n_inputs, noise]).T
    return Family(5, start, low, high, _if_any(categorical), Inputs.each(n_inputs))


def to_theta(values: Floats) -> Floats:
    """The logarithm of parameters, of which the noise may be zero."""
    return np.log(np.maximum(values, 1e-300))


def _if_any(categorical: Mask | None) -> Mask | None:
    return categorical if categorical is not None and categorical.any() else None
