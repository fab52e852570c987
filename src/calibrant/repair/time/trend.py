"""Taking the slow movement out of a target, so that a model of the other inputs is not blinded by it."""

import numpy as np

from calibrant.core.arrays import Floats, Positions
from calibrant.core.budget import BUDGET
from calibrant.core.dependence import stretches_of
from calibrant.core.rows import thin, time_codes

_STRETCHES = 40
_ROWS_PER_STRETCH = 12  # with fewer, a stretch's mean would take up much of its rows' own noise
_RIDGE = 0.01  # of the rows: enough to settle inputs that hardly vary within a stretch
_SIZE_CORRELATION = 0.2  # errors that grow this plainly with the prediction are relative errors
_LOG_OFFSET = 0.1  # of the mean, added before a logarithm, so that zeros do not dominate


def acts_in_proportion(prediction: Floats, y: Floats) -> bool:
    """Whether a change of level would multiply the target, as with counts and sales, or be added to it."""
    errors = y - prediction
    if y.min() < 0 or prediction.mean() <= 0 or not (np.ptp(prediction) and np.ptp(np.abs(errors))):
        return False
    return bool(np.corrcoef(prediction, np.abs(errors - np.median(errors)))[0, 1] > _SIZE_CORRELATION)


def at_latest_level(inputs: Floats, y: Floats, time: Floats) -> Floats:
    """The target as if every row had the level of the last stretch of time.

    The inputs' effects are estimated within stretches, where time cannot stand in for them (Robinson, 1988).
    """
    count = min(_STRETCHES, len(y) // _ROWS_PER_STRETCH)
    stretch = np.unique(stretches_of(time_codes(time), max(count, 1)), return_inverse=True)[1]
    if stretch.max() < 1:
        return y
    trend, explained = _trend(inputs, y, time, stretch)
    fitted = explained + trend
    if not acts_in_proportion(fitted + np.mean(y - fitted), y):
        return y - trend
    return y * np.exp(-_trend(inputs, np.log(y + _LOG_OFFSET * y.mean()), time, stretch)[0])


def _trend(inputs: Floats, y: Floats, time: Floats, stretch: Positions) -> tuple[Floats, Floats]:
    """The level at each row less the last, and what a linear model of the inputs explains."""
    rows = thin(np.arange(len(y)), BUDGET.shaped)
    scale = inputs[rows].std(axis=0)
    scale[scale == 0] = 1
    centred = [column - _means(column, stretch[rows])[stretch[rows]] for column in inputs[rows].T]
    within = np.column_stack(centred) / scale
    gram = within.T @ within + _RIDGE * len(rows) * np.eye(len(scale))
    explained = inputs @ (np.linalg.solve(gram, within.T @ (y - _means(y, stretch)[stretch])[rows]) / scale)

    left = y - explained
    levels = _means(left, stretch)
    noise = float(np.var(left - levels[stretch]) * np.mean(1 / np.bincount(stretch)))
    # Differences between stretches that chance explains are no trend.
    kept = max(1 - noise / levels.var(), 0.0) if levels.var() else 0.0
    return kept * (np.interp(time, _means(time, stretch), levels) - levels[-1]), explained


def _means(values: Floats, stretch: Positions) -> Floats:
    return np.bincount(stretch, values) / np.maximum(np.bincount(stretch), 1)
