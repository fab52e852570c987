"""What a model gets wrong on average, overall or for some inputs."""

from dataclasses import replace

import numpy as np

from calibrant.core.arrays import Floats
from calibrant.repair.spread.rows import FEWEST_ROWS, HeldOutRows
from calibrant.trees import Growth, Loss, Trees

PAYS = 0.98
"""A bias is removed only if that leaves at most this share of the held-out errors' mean size."""

TAMED = 0.005
"""The share of errors in each tail that is drawn in, so that outliers do not pass for a bias."""

GROWTH = Growth(
    rounds=300, rate=0.15, min_rows=10, l2=5, row_share=0.8, random_cuts=True, patience=1, tolerance=0.01
)


def find_bias(rows: HeldOutRows) -> tuple[Trees | None, Floats]:
    """Trees for the mean error if they pay, and each row's bias by trees that did not see it."""
    errors, n = rows.errors, len(rows)
    growth = replace(GROWTH, leaves=int(np.clip(np.sqrt(n) / 4, 4, 32)))
    if n < FEWEST_ROWS:  # the constant alone
        growth = replace(growth, rounds=0)
    # The features are left out: they describe the model's doubt, and it has used them already.
    tamed = np.clip(errors, *np.quantile(errors, [TAMED, 1 - TAMED]))
    boosted = rows.boost(tamed, Loss.SQUARED, growth, width=rows.n_inputs + 1)
    bias = boosted.held_out[:, 0]
    if rows.weight @ np.abs(errors - bias) < PAYS * (rows.weight @ np.abs(errors)):
        return boosted.trees, bias
    return None, np.zeros(n)
