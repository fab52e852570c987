"""The fitted default model, as plain data."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from calibrant.core.arrays import Floats
from calibrant.core.parallel import parallel_map
from calibrant.core.rows import Inputs
from calibrant.forecasts import Intervals, Points
from calibrant.gp.neighbour_process import Local
from calibrant.models.default.members import Members
from calibrant.models.default.pilot import Trend
from calibrant.models.default.plain import PlainProcess
from calibrant.models.default.warp import Warp
from calibrant.models.tree_encoding import TreeEncoding

NEAREST, NEAR = 8, 24
"""The neighbours whose targets' mean and spread, and whose extremes, describe a row's surroundings."""
BLOCK = 16_384


@dataclass(frozen=True, eq=False)
class Location(Points):
    """Predictions, with `features` (rows, k) that hint at their errors, and the plain process's own claim."""

    per_row: ClassVar = ("mean", "features", "process_mean", "process_std", "isolation", "encoded")

    features: Floats
    process_mean: Floats | None = None
    process_std: Floats | None = None
    isolation: Floats | None = None
    """How unsure the nearest training rows leave each row, on the warped scale."""
    encoded: Floats | None = None
    """The rows as trees take them, so that later steps need not encode them again."""

    def process(self, level: float) -> Intervals:
        """The plain process's intervals."""
        assert self.process_mean is not None and self.process_std is not None
        return Intervals.normal(self.process_mean, self.process_std, level)


@dataclass(frozen=True, eq=False)
class DefaultModel:
    """A trend plus a weighted mean of `members`, on a warped scale. Made by `fit_default`."""

    encoding: TreeEncoding
    warp: Warp
    trend: Trend
    members: Members
    weights: Floats
    process: PlainProcess
    """The Gaussian process alone, on the target as it is."""
    importance: Floats
    """Each input column's share of what the trend and the trees explain."""

    def predict(self, X: Inputs) -> Floats:
        """The prediction for each row."""
        return self.locate(self.encoding.transform(X)).mean

    def locate(self, encoded: Floats, with_process: bool = False) -> Location:
        """The predictions with their features. The plain process's deviation costs more than all the rest."""

        def locate_block(first: int) -> Location:
            block = encoded[first : first + BLOCK]
            found = self.combine(self.trend.predict(block), *self.members.predict(block))
            if not with_process:
                return found
            mean, std = self.process.moments(block)
            return replace(found, process_mean=mean, process_std=std)

        return Location.joined(parallel_map(locate_block, range(0, max(len(encoded), 1), BLOCK)))

    def combine(self, trend: Floats, predictions: Floats, one_fold: Floats, local: Local) -> Location:
        """The location of rows from their trend and what `Members.predict` gives for them."""
        mixed = predictions @ self.weights
        mean = self.warp.back(trend + mixed)
        # A row that lacks neighbours takes its own prediction in their place.
        near = local.neighbours[:, :NEAR]
        targets = np.where(near < 0, mixed[:, None], self.members.local.y[near])
        others = np.column_stack([
            mixed + local.std,
            predictions[:, 0],
            one_fold,  # as for a held-out row: the mean of the folds would disagree less
            mixed + targets[:, : 2 * NEAREST].std(axis=1),
            targets[:, :NEAREST].mean(axis=1),
            targets.min(axis=1),
            targets.max(axis=1),
        ])  # fmt: skip
        distances = self.warp.back(trend[:, None] + others) - mean[:, None]
        disagreement = np.abs(distances[:, 1] - distances[:, 2])
        return Location(mean, np.column_stack([disagreement, distances]), isolation=local.std)
