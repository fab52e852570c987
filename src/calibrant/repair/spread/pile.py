"""A value that many targets share, such as the zeros of a solar panel at night."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from calibrant.core.arrays import Floats
from calibrant.repair.spread.rows import HeldOutRows
from calibrant.trees import Growth, Loss, Trees

LEAST_SHARE, LEAST_ROWS = 0.03, 20

NEARLY_CERTAIN = 0.95
"""Unless some rows are this likely to be at the pile, knowing of it would not move their bounds."""

CLAIMS_PAY = 0.01
"""The fall in log loss for which the trees may read the model's claims too. Those waver where night meets
day, and the inputs do not."""

GROWTH = Growth(rounds=150, rate=0.25, leaves=6, min_rows=15, l2=0.1, tolerance=0.003)


@dataclass(frozen=True, eq=False)
class Pile:
    """The value, and trees for the log odds that a row's target is exactly that."""

    value: float
    trees: Trees

    def chance(self, columns: Floats) -> Floats:
        """Each row's probability of the value."""
        return expit(self.trees.predict(columns)[:, 0])

    def gather(self, quantiles: Floats, levels: Floats, chance: Floats) -> Floats:
        """If the value has the chance p, then every quantile between 1 - p and p is that value."""
        at_pile = np.minimum(levels, 1 - levels) >= 1 - chance[:, None]
        sided = np.where(levels < 0.5, np.minimum(quantiles, self.value), np.maximum(quantiles, self.value))
        return np.where(at_pile, self.value, np.where(chance[:, None] >= 0.5, sided, quantiles))

    @classmethod
    def find(cls, rows: HeldOutRows) -> tuple[Self | None, Floats]:
        """The pile if there is one that matters, and each row's chance of it by trees that did not see it."""
        values, counts = np.unique(rows.y, return_counts=True)
        if counts.max() >= max(LEAST_SHARE * len(rows), LEAST_ROWS):
            value = float(values[counts.argmax()])
            at_pile = 1.0 * (rows.y == value)
            boosted = rows.boost(at_pile, Loss.LOGISTIC, GROWTH)
            if rows.n_inputs:
                plain = rows.boost(at_pile, Loss.LOGISTIC, GROWTH, width=rows.n_inputs)
                boosted = plain if plain.losses[-1] < boosted.losses[-1] + CLAIMS_PAY else boosted
            chance = expit(boosted.held_out[:, 0])
            if (chance > NEARLY_CERTAIN).sum() >= LEAST_ROWS:
                return cls(value, boosted.trees), chance
        return None, np.zeros(len(rows))
