"""`Checks`: a forecast held against outcomes. Verdicts, segments and drift read nothing else."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

from calibrant.core.arrays import Floats, Mask
from calibrant.core.dependence import Dependence
from calibrant.forecasts.base import RowWise

# A rate that is off by a fifth, such as 6% of misses for 5%, seldom changes a decision.
TOLERANCE = 0.2


@dataclass(frozen=True, eq=False)
class Checks(RowWise):
    """For each row, whether an `event` happened, the `rate` that was promised for it, and a `score`.

    For an interval the event is a miss; for a probability, the outcome that it is about. Lower scores are
    better. Weights, groups and time are in `dependence`.
    """

    per_row: ClassVar = ("event", "rate", "score", "dependence")

    event: Mask
    rate: Floats
    score: Floats
    dependence: Dependence
    tolerance: float = TOLERANCE
    """The share of the promised rate by which the observed one may be off."""

    @property
    def observed(self) -> float:
        """How often the event happened."""
        return self.dependence.mean(self.event)

    @property
    def promised(self) -> float:
        """How often it should have."""
        return self.dependence.mean(self.rate)

    @property
    def mean_score(self) -> float:
        """The weighted mean of the scores."""
        return self.dependence.mean(self.score)

    def opposite(self) -> Self:
        """The same checks for the event not happening."""
        return replace(self, event=~self.event, rate=1 - self.rate)

    def fails_in(self, inside: Mask) -> float:
        """The p-value for the event being commoner `inside` than promised, and more so than elsewhere.

        It is 1 unless the excess there is beyond the tolerance.
        """
        here = self[inside]
        if not len(here) or here.observed <= here.promised * (1 + self.tolerance):
            return 1.0
        broken = here.dependence.exceeds(here.event, here.rate)
        return max(broken, self.dependence.association(inside, self.event - self.rate))
