"""Scores for stated confidence, as pure functions of arrays."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from calibrant.core.arrays import Floats, Mask
from calibrant.core.errors import check_level

_CACHED_VALUES = 32_768  # blocks of this many stay in the processor's cache


def normal_interval(mean: ArrayLike, std: ArrayLike, level: float) -> Floats:
    """The central interval of a normal distribution; lower and upper are the last axis."""
    half = special.ndtri(0.5 + check_level(level) / 2) * np.asarray(std, dtype=float)
    return np.stack([mean - half, mean + half], axis=-1)


def covered(y: ArrayLike, lower: ArrayLike, upper: ArrayLike) -> Mask:
    """Whether each value lies in its closed interval."""
    y = np.asarray(y)
    return (y >= lower) & (y <= upper)


def interval_score(y: ArrayLike, lower: ArrayLike, upper: ArrayLike, level: float) -> Floats:
    """Per row, the width plus 2 / (1 − level) times the distance of a miss. Lower is better."""
    y = np.asarray(y, dtype=float)
    miss = np.maximum(np.subtract(lower, y), 0) + np.maximum(np.subtract(y, upper), 0)
    return np.subtract(upper, lower) + 2 / (1 - level) * miss


def weighted_interval_score(y: ArrayLike, quantiles: ArrayLike, levels: ArrayLike) -> Floats:
    """Per row, twice the mean pinball loss of `quantiles` (n, k), over the `levels` (k,) that are not NaN.

    For a median and central intervals this is the WIS of Bracher, Ray, Gneiting and Reich (2021).

    >>> weighted_interval_score([10.0], [[4.0, 6.0, 8.0]], [0.25, 0.5, 0.75]).round(2).tolist()
    [3.33]
    """
    quantiles, levels = np.asarray(quantiles, dtype=float), np.asarray(levels, dtype=float)
    y = np.broadcast_to(np.asarray(y, dtype=float), len(quantiles))
    scores = np.empty(len(quantiles))
    size = _CACHED_VALUES // max(len(levels), 1) + 1
    for start in range(0, len(scores), size):
        rows = slice(start, start + size)
        errors, unstated, count = y[rows, None] - quantiles[rows], np.isnan(quantiles[rows]), len(levels)
        if unstated.any():
            errors[unstated], count = 0.0, count - unstated.sum(axis=1)
        total = errors @ levels - np.minimum(errors, 0.0, out=errors) @ np.ones(len(levels))
        with np.errstate(invalid="ignore"):
            scores[rows] = 2 * total / count
    return scores


def ensemble_crps(y: ArrayLike, members: ArrayLike) -> Floats:
    """Per row, the continuous ranked probability score of the `members` (n, m) that are not NaN.

    It is E|X − y| − E|X − X′| / 2 over the members, found from their order without forming pairs.

    >>> ensemble_crps([2.0], [[1.0, 3.0]]).tolist()
    [0.5]
    """
    errors = np.sort(np.asarray(members, dtype=float), axis=1) - np.asarray(y, dtype=float)[:, None]
    size = np.count_nonzero(~np.isnan(errors), axis=1)[:, None]
    with np.errstate(invalid="ignore", divide="ignore"):
        levels = (np.arange(errors.shape[1]) + 0.5) / size
        return 2 * np.nansum(errors * ((errors > 0) - levels), axis=1) / size[:, 0]
