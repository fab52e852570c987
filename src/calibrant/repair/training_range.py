"""How far new rows lie from the training rows, and how much doubt that adds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from calibrant.core.arrays import Floats, Mask
from calibrant.core.budget import BUDGET
from calibrant.core.rows import Inputs, take, thin
from calibrant.core.sample import Sample
from calibrant.models.tree_encoding import TreeEncoding
from calibrant.tables.codings import NumberCoding

# Distances are shares of an input's range in training.
_NEAR = 0.05  # one ordinary row in some hundred is a little outside some range
_FAR = 1.0
_BEYOND_ANY_BOUND = 10.0
# As shares of its variance: how much an input that moves with the clock varies within a moment, and by step.
_WITHIN_MOMENTS, _BETWEEN_MOMENTS = 0.05, 0.5
_BINS = 10
_STEEPEST = 2.0  # times the range of the predictions, as at the end of a parabola
_MOST_BENT = 5.0  # times the effect, as in an exponential that grows fifty-fold
_MATTERS = 0.1  # of the predictions' standard deviation


@dataclass(frozen=True)
class TrainingRange:
    """The least and greatest value of each encoded input, and whether it ever had a gap."""

    encoding: TreeEncoding
    low: Floats
    high: Floats
    had_gaps: Mask

    @classmethod
    def of(cls, encoding: TreeEncoding, X: Inputs) -> Self:
        """The range of the training rows."""
        values = encoding.transform(X)
        low, high = np.fmin.reduce(values, axis=0), np.fmax.reduce(values, axis=0)
        return cls(encoding, low, high, np.isnan(values).sum(axis=0) > 0)

    def distances(self, X: Inputs, values: Floats) -> Floats:
        """How far each of the encoded `values` lies above its range, or below if it is negative.

        NaN marks a category that training did not have, or a gap where it had none.
        """
        width = np.where(self.high > self.low, self.high - self.low, np.maximum(np.abs(self.high), 1))
        beyond = (values - np.clip(values, self.low, self.high)) / width
        if (values == self._stand_ins).any():
            gaps = np.asarray(pd.isna(self.encoding.encoding.select(X)))
            beyond[gaps[:, self.encoding.source_positions]] = np.nan
        return np.where(np.isnan(beyond) & self.had_gaps, 0.0, beyond)

    @cached_property
    def _stand_ins(self) -> Floats:
        """The mean that the encoding puts in a number's gap."""
        codings = self.encoding.encoding.codings
        means = np.array(
            [coding.mean if isinstance(coding, NumberCoding) else None for coding in codings], float
        )
        return means[self.encoding.source_positions]

    def reasons(self, X: Inputs) -> NDArray[np.object_]:
        """For each row, its most unusual input in words; empty for an ordinary row."""
        reasons = self.encoding.encoding.unusual(X)
        distances = np.nan_to_num(self.distances(X, self.encoding.transform(X)))
        worst = np.abs(distances).argmax(axis=1)
        distance = distances[np.arange(len(worst)), worst]
        names = np.array(list(self.encoding.encoding.inputs), dtype=object)[self.encoding.source_positions]
        side = np.where(distance > 0, "above", "below").astype(object)
        degree = np.where(np.abs(distance) > _FAR, ": far ", ": ").astype(object)
        outside = np.abs(distance) > _NEAR
        reasons[outside] = (names[worst] + degree + side)[outside] + " the training range"
        return reasons


@dataclass(frozen=True)
class Influence:
    """How much a model's predictions move with each encoded input, in the target's units."""

    effect: Floats
    """The standard deviation of the mean prediction along the input; 0 if it hardly matters."""
    slope: Floats
    """The change across the whole range, at the steepest of three rates: overall, and at either end."""
    bend: Floats
    """The same for the difference between the overall rate and an end's."""
    doubt: float
    """The share of the trend, were it to go on, that counts as a standard deviation."""
    reach: Floats
    """The most distance that counts. Inputs that move with the clock must leave their range, and the doubt
    about later times is the timeline's."""

    @classmethod
    def learn(cls, known: TrainingRange, sample: Sample, prediction: Floats, doubt: float) -> Self:
        """Read the influences off the held-out predictions of the sample's rows."""
        rows = thin(np.arange(len(prediction)), BUDGET.inspected)
        values, prediction = known.encoding.transform(take(sample.X, rows)), prediction[rows]
        pairs = zip(values.T, known.encoding.categorical, strict=True)
        profiles = [_profile(column, prediction, is_category) for column, is_category in pairs]
        effect, slope, bend = np.transpose(profiles)
        matters = effect > _MATTERS * prediction.std()
        across = np.nan_to_num(known.high - known.low) * matters
        # Most of a long-tailed input's range is nearly empty, and the rates among its crowded values do not
        # hold across it.
        slope = np.minimum(slope * across, _STEEPEST * np.ptp(prediction))
        reach = np.full(len(effect), np.inf)
        if sample.time is not None:
            reach[_move_with_the_clock(values, sample.time[rows])] = _FAR / 2
        return cls(effect * matters, slope, np.minimum(bend * across, _MOST_BENT * effect), doubt, reach)

    def variance(self, distances: Floats) -> Floats:
        """The variance that each row's distances add; NaN where the data say nothing at all.

        Inputs that move together share their influence, so only a row's worst one counts.
        """
        size = np.minimum(np.abs(distances), self.reach)
        trend = size * (self.doubt * self.slope + self.bend * (1 + size))  # a trend that bent may bend on
        worst = np.where(np.isnan(size), self.effect, trend).max(axis=1)
        unknowable = (np.abs(distances) > _BEYOND_ANY_BOUND) & (self.effect > 0)
        return np.where(unknowable.any(axis=1), np.nan, worst**2)


def _move_with_the_clock(values: Floats, time: Floats) -> Mask:
    """Which inputs are smooth functions of the time, such as a running number of the day."""
    table = pd.DataFrame(values)
    moments = table.groupby(time)
    within = (table - moments.transform("mean")).var()
    steps = (moments.mean().diff() ** 2).mean()
    return np.asarray((within < _WITHIN_MOMENTS * table.var()) & (steps < _BETWEEN_MOMENTS * table.var()))


def _profile(values: Floats, prediction: Floats, is_category: bool) -> tuple[float, float, float]:
    """The effect of one input beyond chance, its steepest slope, and how much its slope changes."""
    known = ~np.isnan(values)
    values, prediction = values[known], prediction[known]
    if not len(values) or not np.ptp(values):
        return 0.0, 0.0, 0.0
    cuts = np.unique(values if is_category else np.quantile(values, np.arange(_BINS) / _BINS, method="lower"))
    codes = np.unique(np.searchsorted(cuts, values), return_inverse=True)[1]
    counts = np.bincount(codes)
    centres, means = np.bincount(codes, values) / counts, np.bincount(codes, prediction) / counts
    by_chance = np.var(prediction - means[codes]) * len(counts) / len(values)
    effect = float(np.sqrt(max(np.var(means[codes]) - 2 * by_chance, 0)))
    if is_category or len(counts) < 2:
        return effect, 0.0, 0.0
    # The ends are a third of the bins long, since neighbouring bins differ mostly by noise.
    end = max(len(counts) // 3, 1)
    first, last = np.array([0, 0, -1 - end]), np.array([-1, end, -1])
    slopes = (means[last] - means[first]) / (centres[last] - centres[first])
    return effect, float(np.abs(slopes).max()), float(np.abs(slopes - slopes[0]).max())
