"""Each tail lengthened or shortened on its own, where a large table shows that the band is lopsided."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from calibrant.conformal.quantile_band import QuantileBand
from calibrant.core.arrays import Floats
from calibrant.repair.spread.rows import HeldOutRows
from calibrant.trees import Boosted, Growth, Loss, Trees, bin_inputs, boost

TAIL = 1.5
"""The normal score at which a tail is judged. Further out there are too few rows to learn from."""

LEAST_ROWS = 500

PAYS = 0.997
"""The tails move only if that leaves at most this share of their held-out loss."""

GROWTH = Growth(
    rounds=135, rate=0.05, leaves=10, min_rows=60, l2=20, row_share=0.6, random_cuts=True,
    stride=15, patience=1, tolerance=0.02,
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Tails:
    """Trees for how far the normal scores of each tail lie from where the band has them."""

    lower: Trees
    upper: Trees
    n_inputs: int

    def quantiles(self, band: QuantileBand, columns: Floats, scores: Floats) -> Floats:
        """The band's quantiles at these normal scores, with the tails moved."""
        wider = np.hstack([columns, _against_width(band, columns, self.n_inputs)])
        return _moved(band, scores, self.lower.predict(wider), self.upper.predict(wider))

    @classmethod
    def fit(cls, rows: HeldOutRows, band: QuantileBand, scores: Floats) -> tuple[Self, Floats] | None:
        """The tails if they are worth moving, and `quantiles` for each row by trees that did not see it."""
        if len(rows) < LEAST_ROWS:
            return None
        relative = _against_width(band, rows.columns, rows.n_inputs)
        binned = rows.binned.beside(bin_inputs(relative, bins=32))
        z = np.clip(band.scores(rows.y)[:, 1], -4, 4)
        weight = rows.weight * np.sqrt(relative[:, 0])  # a wide row has more to gain

        def fit_tail(score: float) -> Boosted:
            start, share = np.full(len(z), score), float(ndtr(score))
            return boost(
                binned,
                z,
                Loss.QUANTILE,
                GROWTH,
                splits=rows.splits,
                weight=weight,
                start=start,
                quantile=share,
                seed=rows.seed,
            )

        lower, upper = fit_tail(-TAIL), fit_tail(TAIL)
        if lower.losses[-1] + upper.losses[-1] > PAYS * (lower.losses[0] + upper.losses[0]):
            return None
        held_out = _moved(band, scores, lower.held_out + TAIL, upper.held_out - TAIL)
        return cls(lower.trees, upper.trees, rows.n_inputs), held_out


def _against_width(band: QuantileBand, columns: Floats, n_inputs: int) -> Floats:
    """The band's width, then each feature as a share of it."""
    width = np.diff(band.at([-2.0, 2.0]))
    return np.hstack([width, columns[:, n_inputs + 1 :] / width])


def _moved(band: QuantileBand, scores: Floats, lower: Floats, upper: Floats) -> Floats:
    """The median stays. The moves are bounded so that the scores keep their order."""
    moves = np.clip(np.where(scores < 0, lower, upper), -0.8 * TAIL, 0.8 * TAIL)
    return band.at(scores + moves * np.minimum(np.abs(scores) / TAIL, 1))
