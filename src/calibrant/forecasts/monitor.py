"""`Monitor`: a model's record in use, and an alarm that stays valid however often one looks.

The alarm is a test martingale. At each period a little stake is placed on the event being likelier than
promised from then on. If the promise holds, the winnings ever reach 1/α with a chance of at most α
(Ville, 1939). After an alarm the model adapts, and the betting starts afresh.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from calibrant.core.arrays import Floats
from calibrant.core.fingerprints import fingerprints
from calibrant.forecasts.checks import Checks
from calibrant.stats.estimates import exact_interval

FALSE_ALARMS = 0.05

# The odds of the event as multiples of those promised. The least loses money on a rate that is off only by
# the tolerance, as any calibrated model's may be.
_BETS = np.array([1.75, 3.0, 6.0])
_PATIENCE = 60  # periods over which half of the stake is placed: five years of months


@dataclass(frozen=True)
class Period:
    """How often the event happened in one period, with 95% limits, and how often it should have."""

    label: str
    n: int
    observed: float
    """The event's rate. For intervals the event is a miss, so the coverage is 1 minus this."""
    low: float
    high: float
    promised: float
    """The rate that the model promised."""
    score: float
    alarm: bool


@dataclass(frozen=True)
class Monitor:
    """The periods so far, and the fingerprints of all rows that the model has learned from."""

    periods: tuple[Period, ...] = ()
    seen: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    winnings: Floats | None = None
    """The logarithm of what the stakes since the last alarm have grown to, (checks, bets)."""
    looks: int = 0

    @classmethod
    def knowing(cls, inputs: pd.DataFrame, y: NDArray[np.generic]) -> Self:
        """A record that knows the training rows, should they come back among the outcomes of an update."""
        return cls(seen=fingerprints(inputs, y))

    def after(self, label: str, checks: Sequence[Checks], redundancy: float = 1.0) -> Self:
        """The record with one more period. The first of `checks` is charted, and each can raise the alarm.

        `redundancy` is how many rows count as one, for reasons that this period's rows cannot show.
        """
        effects = [max(redundancy, own.dependence.design_effect(own.event - own.rate)) for own in checks]
        gains = np.array(
            [_log_likelihood_ratios(own) / effect for own, effect in zip(checks, effects, strict=True)]
        )
        stake = np.log(_PATIENCE / ((self.looks + _PATIENCE) * (self.looks + _PATIENCE + 1)) / gains.size)
        winnings = stake + gains
        if self.winnings is not None and self.winnings.shape == gains.shape:
            winnings = np.logaddexp(self.winnings, stake) + gains
        alarm = bool(special.logsumexp(winnings) >= -np.log(FALSE_ALARMS))

        shown, n = checks[0], len(checks[0]) / effects[0]
        low, high = map(float, exact_interval(shown.observed * n, n, 0.95))
        period = Period(label, len(shown), shown.observed, low, high, shown.promised, shown.mean_score, alarm)
        later = replace(self, periods=(*self.periods, period), winnings=winnings, looks=self.looks + 1)
        return replace(later, winnings=None, looks=0) if alarm else later


def _log_likelihood_ratios(checks: Checks) -> Floats:
    """Those of each bet against the promise."""
    gains = (np.log(bet) * checks.event - np.log1p(checks.rate * (bet - 1)) for bet in _BETS)
    return np.array([checks.dependence.mean(own) * len(checks) for own in gains])
