"""The tie rule: classes that score the same are separated by a lot that the row's own inputs decide."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.core.rows import Inputs, count_rows, take

# Scores this close differ only by the order of a sum.
_ROUNDING = 1e-13


def leaders(scores: Floats) -> Mask:
    """Which classes share the highest score of their row."""
    return scores >= scores.max(axis=1, keepdims=True) - _ROUNDING


def tied_rows(scores: Floats) -> Positions:
    """The rows with more than one leader."""
    return np.flatnonzero(leaders(scores).sum(axis=1) > 1)


def settle_ties(scores: Floats, X: Inputs = None) -> Floats:
    """Raise one leader of each tied row by 1e-12, in place, so that `argmax` favours no label.

    The lot is a hash of the row of `X`, so a row gets the same answer alone and in any batch. With
    no `X` it is a hash of the row's position.
    """
    tied = tied_rows(scores)
    if len(tied):
        level = leaders(scores[tied])
        lots = pd.util.hash_array(tied) if X is None else _lots(take(X, tied))
        turn = (lots >> 11).astype(np.int64) % level.sum(axis=1)
        scores[tied, np.argmax(level.cumsum(axis=1) > turn[:, None], axis=1)] += 10 * _ROUNDING
    return scores


def _lots(X: Inputs) -> NDArray[np.uint64]:
    # Saved models decide by these very numbers, and a row of whole numbers must draw the lot of its floats.
    if hasattr(X, "tocsr"):
        X = X @ np.sqrt(np.arange(2, X.shape[1] + 2))
    values = np.asarray(X).reshape(count_rows(X), -1)
    values = values.astype(float) if values.dtype.kind in "biuf" else values.astype(str).astype(object)
    cells = pd.util.hash_array(values.ravel()).reshape(values.shape)
    odd_factors = np.arange(1, 2 * values.shape[1], 2, dtype=np.uint64)  # so that column order counts
    return pd.util.hash_array((cells * odd_factors).sum(axis=1))
