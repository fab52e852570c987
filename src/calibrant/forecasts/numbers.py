"""Claims about a number: a point, an interval, or quantiles."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from calibrant.core.arrays import Floats, Mask
from calibrant.core.errors import InputError, check_level
from calibrant.core.sample import Sample
from calibrant.core.wording import listing, nominal
from calibrant.forecasts.base import Forecast
from calibrant.forecasts.checks import TOLERANCE, Checks
from calibrant.stats.scores import covered, interval_score, weighted_interval_score

Side = Literal["both", "lower", "upper"]


@dataclass(frozen=True, eq=False)
class Points(Forecast):
    """Predictions that state no uncertainty, (n,) or (n, targets)."""

    per_row: ClassVar[tuple[str, ...]] = ("mean",)

    mean: Floats

    @property
    def prediction(self) -> Floats:
        """The predictions."""
        return self.mean


@dataclass(frozen=True, eq=False)
class Intervals(Forecast):
    """Bounds that should hold the outcome with the chance `level`, each (n,) or (n, targets).

    With `std` the claim is a whole normal distribution, and the bounds are its central interval.
    """

    per_row: ClassVar = ("lower", "upper", "mean", "std")

    lower: Floats
    upper: Floats
    level: float
    mean: Floats | None = None
    std: Floats | None = None

    @classmethod
    def normal(cls, mean: ArrayLike, std: ArrayLike, level: float) -> Self:
        """The central intervals of normal distributions."""
        std = np.asarray(std, dtype=float)
        mean = np.asarray(mean, dtype=float).reshape(std.shape)
        half = special.ndtri(0.5 + check_level(level) / 2) * std
        with np.errstate(invalid="ignore"):
            return cls(mean - half, mean + half, level, mean, std)

    @classmethod
    def between(cls, bounds: ArrayLike, level: float, mean: ArrayLike | None = None) -> Self:
        """Intervals from an array whose last axis holds the lower and the upper bound."""
        bounds = np.asarray(bounds, dtype=float)
        if bounds.ndim < 2 or bounds.shape[-1] != 2:
            raise InputError(
                f"Each row needs a lower and an upper bound; the model gave shape {bounds.shape}."
            )
        lower, upper = bounds[..., 0], bounds[..., 1]
        mean = None if mean is None else np.asarray(mean, float).reshape(lower.shape)
        return cls(lower, upper, level, mean)

    @property
    def bounds(self) -> Floats:
        """Lower and upper along the last axis."""
        return np.stack([self.lower, self.upper], axis=-1)

    @cached_property
    def width(self) -> Floats:
        """Zero for crossed bounds, which enclose nothing."""
        with np.errstate(invalid="ignore"):
            return np.fmax(self.upper - self.lower, 0.0)

    @cached_property
    def middle(self) -> Floats:
        """Halfway between the bounds."""
        with np.errstate(invalid="ignore"):
            return (self.lower + self.upper) / 2

    @property
    def prediction(self) -> Floats:
        """The stated prediction, or else the middle."""
        return self.middle if self.mean is None else self.mean

    @cached_property
    def side(self) -> Side:
        """Which bounds are stated. The other one of a one-sided claim is infinite in every row."""
        no_lower = not (self.lower > -np.inf).any()
        no_upper = not (self.upper < np.inf).any()
        if no_lower == no_upper:
            return "both"
        return "upper" if no_lower else "lower"

    def check(self, sample: Sample, tolerance: float = TOLERANCE) -> Checks:
        """Each row's miss and interval score. A lone bound scores its slack, or its miss times the odds."""
        if self.side == "both":
            with np.errstate(invalid="ignore"):  # both bounds infinite on the same side
                score = interval_score(sample.y, self.lower, self.upper, self.level)
        else:
            slack = self.upper - sample.y if self.side == "upper" else sample.y - self.lower
            score = np.where(slack < 0, -slack * self.level / (1 - self.level), slack)
        rate = np.broadcast_to(1 - self.level, len(sample))
        return Checks(~covered(sample.y, self.lower, self.upper), rate, score, sample.dependence, tolerance)


@dataclass(frozen=True, eq=False)
class Quantiles(Forecast):
    """`values` (n, k) that the outcome should stay under with the rising chances `levels` (k,).

    A row that does not state one of the levels holds NaN there.
    """

    per_row: ClassVar = ("values", "mean")

    values: Floats
    levels: Floats
    mean: Floats | None = None

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The columns of each central interval, the innermost first."""
        lower, upper = np.nonzero(np.triu(np.isclose(self.levels[:, None], 1 - self.levels), 1))
        return list(zip(lower.tolist()[::-1], upper.tolist()[::-1], strict=True))

    @cached_property
    def centre(self) -> Floats:
        """The median, or else the mean, the middle of the innermost interval, or the innermost quantile."""
        inwards = np.argsort(np.abs(self.levels - 0.5), kind="stable")
        choices = chain(
            (self.values[:, column] for column in np.flatnonzero(np.isclose(self.levels, 0.5))),
            () if self.mean is None else (self.mean,),
            ((self.values[:, low] + self.values[:, high]) / 2 for low, high in self.pairs),
            (self.values[:, column] for column in inwards),
        )
        centre = np.full(len(self), np.nan)
        for choice in choices:
            centre = np.where(np.isnan(centre), choice, centre)
            if not np.isnan(centre).any():
                break
        return centre

    @cached_property
    def spread(self) -> Floats:
        """The standard deviation of a normal distribution that is as wide; NaN where no width is stated."""
        scores = np.abs(special.ndtri(self.levels))
        distances = np.abs(self.values - self.centre[:, None])
        stated = ~np.isnan(distances)
        with np.errstate(invalid="ignore"):
            return (np.where(stated, distances, 0.0) @ (scores > 0)) / (stated @ scores)

    @property
    def crossed(self) -> Mask:
        """The rows in which a quantile lies below that of a lower level."""
        return np.asarray((self.values < np.fmax.accumulate(self.values, axis=1)).any(axis=1))

    def score(self, y: Floats) -> Floats:
        """Each row's weighted interval score."""
        return weighted_interval_score(y, self.values, self.levels)

    def rescaled(self, factor: Floats | float, shift: Floats | float = 0.0) -> Self:
        """Stretched about the centre by `factor`, and moved by `shift`."""
        moved = self.centre + shift
        values = (self.values - self.centre[:, None]) * np.reshape(factor, (-1, 1)) + moved[:, None]
        return replace(self, values=values, mean=None if self.mean is None else self.mean + shift)


class UnstatedLevelError(InputError):
    """A model was asked for a level that it does not state."""


def unstated_level(subject: str, level: float, stated: list[float]) -> UnstatedLevelError:
    """The error for asking `subject` for `level` when it states only the levels `stated`."""
    levels = listing([nominal(own) for own in stated], 10)
    return UnstatedLevelError(
        f"{subject}: built for {levels} intervals, not {nominal(level)}. "
        f"Pass level={stated[-1]:.6g}, or build it for {level:.6g}."
    )
