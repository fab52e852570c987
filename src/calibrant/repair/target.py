"""The repair of one target: a shape, its calibration, and what moves and limits its bounds."""

from dataclasses import dataclass, replace
from typing import NotRequired, Self, TypedDict

import numpy as np
from scipy import special

from calibrant.conformal import Calibration, Nested, rows_needed
from calibrant.conformal.band import WidenedBand
from calibrant.core.arrays import Floats, Mask
from calibrant.core.budget import BUDGET
from calibrant.core.dependence import at_least
from calibrant.core.rows import Inputs
from calibrant.models.claims import Claim
from calibrant.models.default.model import Location
from calibrant.repair.limits import NO_LIMITS, Certainty, Limits, within_limits
from calibrant.repair.shapes import Shape
from calibrant.repair.time.timeline import Expected, Timeline
from calibrant.repair.training_range import Influence

_MIDDLE = 1e-9  # the level of an interval that has shrunk to the median
# The p-value at which recent scores count as unlike the older ones. It is about as strict as the monitor's
# alarm, so that a change is not mended before anyone is told of it.
_CHANGE = 1e-5
_SHORTEST_WINDOW = 5  # times the rows that a finite bound needs


class Candidate(TypedDict):
    """How one way to repair scored on the held-out rows."""

    model: str
    method: str
    interval_score: float
    coverage: float
    chosen: bool
    target: NotRequired[int]


@dataclass(frozen=True)
class TargetRepair:
    """Everything between a model's claim about one target and the bounds that the user gets."""

    shape: Shape
    calibration: Calibration
    limits: Limits = NO_LIMITS
    side: int | None = None
    """0 if only a lower bound is wanted, 1 if only an upper."""
    certainty: Certainty | None = None
    timeline: Timeline | None = None
    influence: Influence | None = None
    usual_process_variance: float = np.inf
    """What the default model's process gives its training rows at most. Any more is due to distance."""

    def expected(self, band: Nested, prediction: Floats, level: float) -> Expected:
        """The band with its centre and its spread."""
        level = min(level, len(self.calibration) / (len(self.calibration) + 1))
        lower, upper = band.bounds(self.calibration.thresholds(level)).T
        least = np.finfo(float).eps * np.abs(upper) + np.finfo(float).tiny ** 0.25
        spread = np.maximum((upper - lower) / (2 * special.ndtri((1 + level) / 2)), least)
        return Expected(prediction, band, self._median(band), spread)

    def band(
        self,
        X: Inputs,
        claim: Claim,
        level: float,
        distances: Floats | None,
        time: Floats | None,
        y: Floats | None = None,
    ) -> tuple[Self, Floats, Nested]:
        """The repair after any outcomes `y`, the predictions, and the band from earlier outcomes alone."""
        repair, prediction, band = self, claim.prediction, self.shape.band(X, claim)
        if self.timeline is not None:
            timeline = self.timeline if y is None else self.timeline.including(X)
            expected = self.expected(band, prediction, level)
            timeline, band = timeline.follow(timeline.places(X, time), expected, y)
            repair = replace(self, timeline=timeline)
            prediction = np.clip(prediction + band.shift, *self.limits)
        doubt = self._doubt(claim, distances, band)
        if doubt.any():
            expected = self.expected(band, prediction, level)
            band = WidenedBand(band, expected.centre, np.sqrt(doubt) / expected.spread)
        return repair, prediction, band

    def certain(self, band: Nested) -> Mask | np.bool_:
        """Which rows have an outcome that is all but sure; one False if there is no such outcome."""
        return np.False_ if self.certainty is None else self.certainty.holds(band)

    def thresholds(self, calibration: Calibration, level: float) -> Floats:
        """Those of the two sides, by this target's calibration or one that stands in for it."""
        if self.side is None:
            return calibration.thresholds(level)
        return np.where(np.arange(2) == self.side, calibration.threshold(self.side, level), np.inf)

    def bounds(self, band: Nested, thresholds: Floats) -> Floats:
        """Lower and upper bounds, (n, 2)."""
        bounds = band.bounds(thresholds)
        if self.calibration.separate and self.side is None:
            # Two tails that are calibrated apart can cross. Holding the median keeps all levels nested.
            bounds = _including(bounds, self._median(band))
        if self.certainty is not None:
            certain = self.certainty.holds(band)
            bounds[certain] = _including(bounds[certain], self.certainty.value)
        return bounds if self.limits == NO_LIMITS else within_limits(bounds, bounds, self.limits)

    def recalibrated(self, scores: Floats, y: Floats, weight: Floats | None, level: float) -> Self:
        """The repair with new scores added, and the older ones dropped if the latest differ from them."""
        pooled = self.calibration.extended(scores, weight).among(slice(-BUDGET.shaped, None))
        thresholds = self.thresholds(self.calibration, level)
        missed = (pooled.scores - thresholds).max(axis=1) > 0
        window, least_chance = len(pooled), _CHANGE
        shortest = _SHORTEST_WINDOW * rows_needed((1 + level) / 2)
        for size in sorted({max(len(scores), shortest), *(shortest * 2**k for k in range(10))}):
            if size < len(pooled):
                n, misses = size / pooled.redundancy, missed[-size:].sum() / pooled.redundancy
                chance = min(at_least(misses, n, 1 - level), at_least(n - misses, n, level))
                if chance < least_chance:
                    window, least_chance = size, chance
        if window < len(pooled):  # separate tails follow a bias too
            pooled = replace(pooled.among(slice(-window, None)), separate=True)
        low, high = self.limits
        limits = (low if y.min() >= low else -np.inf, high if y.max() <= high else np.inf)
        return replace(self, calibration=pooled, limits=limits)

    def _median(self, band: Nested) -> Floats:
        return band.bounds(self.calibration.thresholds(_MIDDLE)).mean(axis=1)

    def _doubt(self, claim: Claim, distances: Floats | None, band: Nested) -> Floats:
        """The variance that each row's distance from the training rows adds."""
        doubt = np.zeros(len(claim))
        if self.influence is not None and distances is not None:
            doubt += self.influence.variance(distances)
        if isinstance(claim, Location) and claim.process_std is not None and claim.process_mean is not None:
            # The further out a row is, the more it counts that the process goes on where trees level off.
            variance = claim.process_std**2
            # A lonely row of the night is still at night.
            far = (variance > self.usual_process_variance) & ~self.certain(band)
            due_to_distance = 1 - self.usual_process_variance / variance[far]
            doubt[far] += due_to_distance * (variance + (claim.process_mean - claim.mean) ** 2)[far]
        return doubt


def _including(bounds: Floats, values: Floats | float) -> Floats:
    return np.column_stack([np.minimum(bounds[:, 0], values), np.maximum(bounds[:, 1], values)])
