"""What every estimate of the spread learns from."""

from dataclasses import dataclass

import numpy as np

from calibrant.core.arrays import Floats, Positions
from calibrant.core.rows import random_stream
from calibrant.models.splits import FoldPairs
from calibrant.trees import Binned, Boosted, Growth, Loss, boost

FEWEST_ROWS = 30
"""Fewer say nothing of how errors differ, so all rows then get one distribution."""

DITHER, MOST_DITHER = 20.0, 0.2
"""Noise of so many errors over the number of rows, and at most this share of one error."""


@dataclass(frozen=True, eq=False)
class HeldOutRows:
    """Rows with predictions that were made without them."""

    columns: Floats
    """The inputs, the prediction, then the features: all that trees may split on."""
    binned: Binned
    exact: Floats
    """`columns` as new rows will have them, with no dither."""
    dither: float
    n_inputs: int
    y: Floats
    centre: Floats
    """The prediction, less any bias."""
    weight: Floats
    units: Positions
    """Rows of one unit, such as a group, are held out together."""
    splits: FoldPairs
    seed: int

    def __len__(self) -> int:
        return len(self.y)

    @property
    def errors(self) -> Floats:
        """The targets less the centres."""
        return self.y - self.centre

    def boost(
        self,
        target: Floats,
        loss: Loss,
        growth: Growth,
        start: Floats | None = None,
        width: int | None = None,
    ) -> Boosted:
        """Boosted trees on these folds, which may split on the first `width` columns or else on all."""
        binned = self.binned if width is None else self.binned.take(np.arange(len(self)), width)
        return boost(
            binned, target, loss, growth, splits=self.splits, weight=self.weight, start=start, seed=self.seed
        )


def side_by_side(inputs: Floats, mean: Floats, features: Floats) -> Floats:
    """The `columns` of `HeldOutRows`, for any rows."""
    return np.column_stack([inputs, mean, features])


def dither_size(errors: Floats, units: Positions) -> float:
    """The deviation of noise that is just enough to hide each row's own error in its held-out prediction.

    Leaving one of n rows out moves its prediction by about 1/n of its error. Where a model is otherwise
    flat, trees would read the error off that trace, which new rows do not have.
    """
    return float(min(DITHER / (units.max() + 1), MOST_DITHER) * np.abs(errors).mean())


def dithered(claims: Floats, size: float, units: Positions, seed: int) -> Floats:
    """Held-out predictions and features with noise, the same for all rows of a unit."""
    noise = random_stream(seed, "dither").normal(size=(units.max() + 1, claims.shape[1]))[units]
    blurred = claims + size * noise
    return np.where(claims.min(axis=0) >= 0, np.abs(blurred), blurred)
