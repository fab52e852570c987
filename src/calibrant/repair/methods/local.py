"""Intervals that follow the errors of similar rows."""

from dataclasses import replace

from calibrant.conformal import Calibration, Nested, rows_needed
from calibrant.core.arrays import Floats
from calibrant.core.dependence import stretches_of
from calibrant.core.rows import group_codes
from calibrant.core.sample import Sample
from calibrant.forecasts import Intervals
from calibrant.forecasts.adapters import Model
from calibrant.models.claims import Claim
from calibrant.models.table import has_conformal_bounds
from calibrant.repair.methods.method import Fit, Method, with_band
from calibrant.repair.shapes import Constant, Learned, Shape, Stretched
from calibrant.repair.sources import ModelSource

FEWEST_TO_LEARN = 40  # rows; fewer say nothing of how errors differ
_FEWEST_GROUPS_TO_LEARN = 3
_STRETCHES = 25


class Local(Method):
    """The learned shape, or a plain one where rows are too few to learn from."""

    separate_tails = True
    uses_own_bounds = True
    learns_from_inputs = True

    def source(self, model: Model) -> ModelSource:
        """Bounds that are conformal already have nearly one width, and are slow to get."""
        source = super().source(model)
        return replace(source, level=None) if has_conformal_bounds(model) else source

    def shapes(self, claim: Claim, sample: Sample, fit: Fit) -> list[tuple[Shape, Nested]]:
        return self.learned_shapes(claim, sample, fit) or self.plain_shapes(claim, sample)[:1]

    def learned_shapes(self, claim: Claim, sample: Sample, fit: Fit) -> list[tuple[Shape, Nested]]:
        """The learned shape, if it can be had."""
        level, sample = self.settings.level, in_stretches(sample)
        too_few = len(sample) < max(FEWEST_TO_LEARN, rows_needed(level))
        if too_few or sample.n_independent < _FEWEST_GROUPS_TO_LEARN:
            return []
        seed = self.settings.splitting.seed
        return [Learned.fit(self.encoding, claim, sample, level, seed, cross_fitted=not fit.is_given)]

    def plain_shapes(self, claim: Claim, sample: Sample) -> list[tuple[Shape, Nested]]:
        """Those that need no learning, the preferred one first."""
        shapes: list[Shape] = [Constant()]
        if isinstance(claim, Intervals) and self.settings.side is None:
            shapes.insert(0, Stretched.of(claim, sample.y))
        return [with_band(shape, claim) for shape in shapes]

    def calibration(self, scores: Floats, sample: Sample, fit: Fit) -> Calibration:
        return replace(super().calibration(scores, sample, fit), interpolated=True)


def in_stretches(sample: Sample) -> Sample:
    """The rows without their time. Unless they have groups, stretches of time are held out whole."""
    if sample.moments is None:
        return sample
    groups = group_codes(stretches_of(sample.moments, _STRETCHES)) if sample.groups is None else sample.groups
    return replace(sample, groups=groups, time=None)
