"""CV+ and jackknife+ bounds (Barber, Candès, Ramdas and Tibshirani, 2021) in bounded memory.

For a new row, calibration row i proposes the prediction of the model that did not see i, plus or
minus i's residual. The bounds are conformal quantiles of those proposals.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from calibrant.conformal.quantile import conformal_rank, warn_if_too_few
from calibrant.core.arrays import Floats
from calibrant.core.parallel import parallel_map

_BLOCK_CELLS = 2**19  # 4 MB of float64
_MIN_BLOCK_ROWS = 16


def jackknife_plus_bounds(
    predict_block: Callable[[slice], ArrayLike], residuals: ArrayLike, n_test: int, level: float
) -> Floats:
    """Jackknife+ bounds, shape (n_test, 2).

    `predict_block(rows)` gives a (rows, n) array whose column i comes from the model without
    calibration row i; it may be called from several threads. The sign of `residuals` is ignored.
    """
    sizes = np.abs(np.asarray(residuals, dtype=float))
    bounds = np.tile([-np.inf, np.inf], (n_test, 1))
    if warn_if_too_few(len(sizes), level):
        return bounds
    place = conformal_rank(len(sizes), level) - 1
    step = max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // len(sizes))

    def fill(start: int) -> None:
        rows = slice(start, min(start + step, n_test))
        predictions = np.asarray(predict_block(rows), dtype=float)
        proposals = np.add(sizes, predictions, order="C")
        proposals.partition(place, axis=1)
        bounds[rows, 1] = proposals[:, place]
        np.subtract(sizes, predictions, out=proposals)
        proposals.partition(place, axis=1)
        bounds[rows, 0] = -proposals[:, place]

    parallel_map(fill, range(0, n_test, step))
    return _with_ties_covered(bounds, sizes)


def cv_plus_bounds(
    fold_predictions: ArrayLike, fold_index: ArrayLike, residuals: ArrayLike, level: float
) -> Floats:
    """CV+ bounds, shape (n_test, 2).

    `fold_predictions` is (n_test, K); `fold_index` names the fold that held out each calibration
    row. The sign of `residuals` is ignored.
    """
    predictions = np.asarray(fold_predictions, dtype=float)
    fold_of = np.asarray(fold_index)
    sizes = np.abs(np.asarray(residuals, dtype=float))
    n_test, n_folds = predictions.shape
    depth = len(sizes) + 1 - conformal_rank(len(sizes), level)
    if depth < 1 or 10 * n_folds**2 > len(sizes):  # with small folds, listing every proposal is quicker
        return jackknife_plus_bounds(lambda rows: predictions[rows][:, fold_of], sizes, n_test, level)

    ladders = np.full((n_folds, depth), -np.inf)
    for fold, ladder in enumerate(ladders):
        largest = np.sort(sizes[fold_of == fold])[::-1][:depth]
        ladder[: len(largest)] = largest
    bounds = np.empty((n_test, 2))
    step = _BLOCK_CELLS // (8 * n_folds) + 1
    for start in range(0, n_test, step):
        block = predictions[start : start + step]
        bounds[start : start + step, 0] = -_descend(-block, ladders)
        bounds[start : start + step, 1] = _descend(block, ladders)
    return _with_ties_covered(bounds, sizes)


def _descend(shifts: Floats, ladders: Floats) -> Floats:
    """Per row of `shifts`, the depth-th largest of all `shifts[k] + ladders[k, j]`; ladders fall.

    Look `stride` rungs down every ladder. With K × stride at most the number still to pass, the
    highest of those rungs and all above it are among them, so they can be passed at once.
    """
    n_folds, remaining = ladders.shape
    rows = np.arange(len(shifts))
    next_rung = np.tile(np.arange(n_folds) * remaining, (len(shifts), 1))
    while True:
        stride = max(1, remaining // n_folds)
        heights = shifts + ladders.take(next_rung + (stride - 1))
        highest = heights.argmax(axis=1)
        remaining -= stride
        if remaining == 0:
            return heights[rows, highest]
        next_rung[rows, highest] += stride


def _with_ties_covered(bounds: Floats, sizes: Floats) -> Floats:
    """Widen by the rounding error, so that a target which ties with a bound stays inside it."""
    slack = 4 * np.finfo(float).eps * (np.abs(bounds).max(axis=1, keepdims=True) + np.median(sizes))
    return bounds + slack * [-1, 1]
