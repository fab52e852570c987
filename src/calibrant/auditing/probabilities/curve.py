"""The reliability curve, which needs no bins, and the band in which chance alone would keep it."""

import numpy as np
import pandas as pd
from scipy import optimize

from calibrant.auditing.probabilities.cells import Cells
from calibrant.core.arrays import Floats
from calibrant.core.rows import random_stream

BAND = 0.9
_DRAWS = 200


def reliability_curve(cells: Cells) -> pd.DataFrame:
    """The isotonic regression of outcomes on probabilities (Dimitriadis, Gneiting and Jordan, 2021).

    A row per cell: `n`, `stated`, `observed`, and from `low` to `high` the consistency band, in which
    the curve of right probabilities lies nine times in ten at each point.
    """

    def increasing(events: Floats, n: Floats) -> Floats:
        return optimize.isotonic_regression(events / n, weights=n).x

    rng = random_stream(0, "consistency band")
    effective = cells.n / cells.design_effect
    # Rounded at random, so that cells worth a fraction of a row still add up.
    trials = (effective + rng.random((_DRAWS, len(effective))) * (effective % 1 > 0)).astype(np.int64)
    trials[trials.sum(axis=1) == 0, effective.argmax()] = 1
    curves = [
        np.interp(cells.rate, cells.rate[n > 0], increasing(events[n > 0], n[n > 0]))
        for n, events in zip(trials, rng.binomial(trials, cells.rate), strict=True)
    ]
    low, high = np.quantile(curves, [0.5 - BAND / 2, 0.5 + BAND / 2], axis=0)
    curve = {"n": cells.rows, "stated": cells.rate, "observed": increasing(cells.events, cells.n)}
    return pd.DataFrame(curve).assign(low=low, high=high)
