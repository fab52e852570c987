"""The default model's weak prior on the log parameters, for standardised data.

It keeps a few rows from explaining their noise away, and settles what the likelihood leaves flat. The length
scales are expected to be alike, whatever their common size. Student's tails let clear evidence overrule it.
"""

import numpy as np

from calibrant.core.arrays import Floats
from calibrant.gp.family import Family
from calibrant.gp.linalg import product
from calibrant.gp.search.newton import Derivatives, Objective

_DEGREES = 3.0
_SPREAD = 1.5  # of the log amplitude, the log noise and the mean log length scale
_SPREAD_AMONG_SCALES = 0.7
_NOISE = 0.1


def log_prior(theta: Floats) -> tuple[float, Floats, Floats]:
    """The log density up to a constant, its gradient, and the precision of a normal that pulls as hard."""
    n_inputs, common = len(theta) - 2, theta[1:-1].mean()
    typical = np.log(2 * np.sqrt(n_inputs))  # distances grow with √inputs
    gaps = np.concatenate([[theta[0], theta[-1] - np.log(_NOISE), common - typical], theta[1:-1] - common])
    spread = np.repeat([_SPREAD, _SPREAD_AMONG_SCALES], [3, n_inputs])
    weights = (_DEGREES + 1) / (_DEGREES * spread**2 + gaps**2)
    slopes = np.zeros((len(gaps), len(theta)))  # of the gaps by theta
    slopes[0, 0] = slopes[1, -1] = 1.0
    slopes[2, 1:-1], slopes[3:, 1:-1] = 1 / n_inputs, np.eye(n_inputs) - 1 / n_inputs
    value = (_DEGREES + 1) / 2 * float(np.log(weights).sum())
    return value, -(weights * gaps) @ slopes, product(slopes.T * weights, slopes)


def with_prior(likelihood: Objective, family: Family) -> Objective:
    """The log posterior of the default family, and the likelihood itself of any other."""

    def evaluate(theta: Floats) -> tuple[float, Derivatives]:
        value, derivatives = likelihood(theta)
        density, pull, precision = log_prior(theta)

        def with_pull() -> tuple[Floats, Floats]:
            gradient, curvature = derivatives()
            return gradient + pull, curvature + precision

        return value + density, with_pull

    return likelihood if family.inputs is None else evaluate
