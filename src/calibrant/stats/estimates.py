"""Confidence limits and tests for shares, and corrections for testing many."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from calibrant.core.arrays import Floats


def exact_interval(hits: ArrayLike, n: ArrayLike, confidence: float) -> tuple[Floats, Floats]:
    """The Clopper–Pearson confidence interval of a share."""
    hits, tail = np.asarray(hits, dtype=float), (1 - confidence) / 2
    misses = np.asarray(n) - hits
    return (
        np.where(hits > 0, special.betaincinv(hits, misses + 1, tail), 0.0),
        np.where(misses > 0, special.betaincinv(hits + 1, misses, 1 - tail), 1.0),
    )


def holm(p_values: ArrayLike) -> Floats:
    """Holm's adjusted p-values, which bound the chance of any false flag under any dependence."""
    p = np.asarray(p_values, dtype=float)
    order = np.argsort(p)
    adjusted = np.empty_like(p)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)), 1)
    return adjusted
