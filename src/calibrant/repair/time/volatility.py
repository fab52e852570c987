"""How large errors have been lately, as a multiple of their usual size."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from calibrant.core.arrays import Floats

_MEMORIES = (10.0, 1 / 8, 1 / 20, 1 / 50)  # as shares of the span; the first forgets next to nothing
_PRICE_OF_FORGETTING = 3.0  # in log likelihood, so that steady noise is not chased
_PRIOR_ROWS = 10  # rows of the usual size that are always counted in


@dataclass(frozen=True)
class Volatility:
    """Fading sums of the errors' sizes and of the sizes that were expected of them, as known at `time`."""

    memory: float = np.inf
    time: float = -np.inf
    sums: tuple[float, float] = (0.0, 0.0)
    usual_ratio: float = 1.0
    prior: float = 1.0

    @classmethod
    def learn(cls, times: Floats, sizes: Floats, counts: Floats) -> Self:
        """The memory that best foresees `sizes`, each time's sum of seen and of expected sizes, (n, 2)."""
        seen, expected = sizes.sum(axis=0)
        usual_ratio = float(seen / expected) or 1.0
        ratios = sizes[:, 0] / sizes[:, 1] / usual_ratio
        span = float(np.ptp(times)) or 1.0
        prior = _PRIOR_ROWS * float(expected / counts.sum())
        options = [cls(share * span, times[0], (0.0, 0.0), usual_ratio, prior) for share in _MEMORIES]

        def laplace_loss(option: Self) -> float:
            before = option.follow(times, sizes)[1][:-1]
            price = 0.0 if option is options[0] else _PRICE_OF_FORGETTING
            return float(counts @ (np.log(before) + ratios / before)) + price

        return min(options, key=laplace_loss)

    def follow(self, times: Floats, sizes: Floats) -> tuple[Self, Floats]:
        """The state after these sizes, and the multiple before the first and after each."""
        from calibrant.repair.time.kalman import fading_sums

        clock = np.append(self.time, times)
        sums = fading_sums(clock, sizes / [self.usual_ratio, 1], np.array(self.sums), self.memory)
        last = replace(self, time=float(clock[-1]), sums=(float(sums[-1, 0]), float(sums[-1, 1])))
        return last, (sums[:, 0] + self.prior) / (sums[:, 1] + self.prior)
