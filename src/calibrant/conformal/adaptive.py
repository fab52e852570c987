"""Adaptive conformal inference (Gibbs and Candès, 2021) over a sliding window of scores."""

import math
from bisect import bisect_left, insort
from collections import deque

import numpy as np

from calibrant.conformal.quantile import rows_needed
from calibrant.core.arrays import Floats, Positions

_RATE = 0.005  # how far one miss raises the level
_WINDOW = 500
_MOMENTS_IN_WINDOW = 5
_ROWS_PER_STEP = 20  # rows of one moment tend to miss together, so the largest counts as this many


def adaptive_thresholds(history: Floats, scores: Floats, moments: Positions, level: float) -> Floats:
    """A threshold for each of `scores` from `history` and from earlier moments alone.

    Both arrays of scores are in time order, and `moments` does not fall. A missing score teaches
    nothing. The level rises after each miss and sinks after each hit, so that for bounded scores the
    long-run share within their thresholds is `level`, whatever the drift.
    """
    starts = np.flatnonzero(np.diff(moments, prepend=-1)).tolist()
    needed = rows_needed(level)
    size = max(_WINDOW, 10 * needed)
    recent = deque(history[-size:].tolist())
    ordered = sorted(recent)
    values, thresholds, adapted, largest = scores.tolist(), [], level, _ROWS_PER_STEP
    for start, stop in zip(starts, [*starts[1:], len(values)], strict=False):
        threshold = _reach(ordered, adapted, 1 - level) if len(ordered) >= needed else math.inf
        thresholds += [threshold] * (stop - start)
        seen = [value for value in values[start:stop] if not math.isnan(value)]
        if seen and threshold < math.inf:
            # Every row moves the level equally, or the misses of large moments would never be made up for.
            largest = max(largest, len(seen))
            excess = sum(value > threshold for value in seen) - (1 - level) * len(seen)
            adapted += _RATE * _ROWS_PER_STEP / largest * excess
            # The floor keeps a long calm spell, or scores that tie, from storing up misses for later.
            adapted = max(adapted, level - 2 * (1 - level), level / 2)
        size = max(size, _MOMENTS_IN_WINDOW * len(seen))
        for value in seen:
            recent.append(value)
            insort(ordered, value)
        while len(recent) > size:
            del ordered[bisect_left(ordered, recent.popleft())]
    return np.array(thresholds)


def _reach(ordered: list[float], level: float, miss_rate: float) -> float:
    """The conformal quantile of sorted scores, continued past the largest instead of becoming infinite."""
    n = len(ordered)
    beyond = level * (n + 1) - n
    if beyond <= 0:
        return ordered[math.ceil(level * (n + 1)) - 1]
    return ordered[-1] + (ordered[-1] - ordered[n // 2]) * beyond / ((n + 1) * miss_rate)
