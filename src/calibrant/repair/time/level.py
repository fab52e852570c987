"""The level that a model's errors share at each moment, as a structural time series (Harvey, 1989)."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from calibrant.core.arrays import Floats, Positions

# The logarithms of the variances of: a row's noise, the level's random walk and the slope's, passing
# spells; then the spells' length; then the variances of the first slope, the season and a steady bend.
# The whole span of time is one, and so is the spread of the values.
_NOISE, _WALK, _TURN, _SPELL, _SPELL_LENGTH, _SLOPE, _SEASON, _BEND = range(8)
_LEAST_VARIANCE, _MOST_VARIANCE = 1e-10, 1e5
_STARTS = np.log(
    [
        [0.5, 0.5, 0.5, _LEAST_VARIANCE, 0.01, 0.5, _LEAST_VARIANCE, _LEAST_VARIANCE],
        [0.01, 0.01, 0.01, _LEAST_VARIANCE, 0.01, 5.0, _LEAST_VARIANCE, _LEAST_VARIANCE],
    ]
)
# A season, a bend or spells would take the place of a walk on little evidence, and narrow the far intervals.
# So each of their parameters must earn this much log likelihood.
_PRICE = 2.5
_EXTRAS = [[_SEASON], [_BEND], [_SPELL, _SPELL_LENGTH]]
_EXTRA_STARTS = {_SEASON: 0.1, _BEND: 50.0, _SPELL: 0.1}
# A longer spell is hard to tell from a random walk, and would promise a return that may not come.
_LONGEST_SPELL = 0.05
# Maximum likelihood often puts a variance at zero, and then claims that the level can never move. A
# gamma prior keeps the walk and the slope about one standard error away (Chung and others, 2013).
_AWAY_FROM_ZERO = np.array([0.0, 0.5, 0.0, 0.0, 0.0, 0.5, 0.0, 0.0])
_OPENING_SHARE = 0.02  # of the moments, whose mean is the level before the first


class Cells(NamedTuple):
    """The mean error of each series at each moment, in order of time. A count of 0 has no news."""

    series: Positions
    times: Floats
    values: Floats
    counts: Floats

    @classmethod
    def of(
        cls, series: Positions, time: Floats, errors: Floats, loading: Floats
    ) -> tuple["Cells", Positions]:
        """The cells, and each row's. A row bears `loading` times the level. Missing errors do not count."""
        moments, codes = np.unique(time, return_inverse=True)
        width = series.max(initial=0) + 1
        keys, cell = np.unique(codes * width + series, return_inverse=True)
        known = np.isfinite(errors)
        counts, sums = (np.bincount(cell, np.where(known, own, 0)).astype(float) for own in (loading, errors))
        return cls(keys % width, moments[keys // width], sums / np.where(counts > 0, counts, 1), counts), cell


class Foreseen(NamedTuple):
    """The level at each cell, from earlier cells alone."""

    mean: Floats
    extra_variance: Floats
    """Beyond that of a usual step ahead, which the band already allows for."""
    settled: Floats
    """The mean once the cell's own value is known too."""


@dataclass(frozen=True)
class LevelFilter:
    """For each series, a level that walks, has a slope, a bend and a season, and is off for spells."""

    rates: Floats
    """The variances of noise, walk, turn and spell, and the length of a spell. All series share them."""
    period: float
    """That of the season; 0 for none."""
    clocks: Floats
    """The time of each series' last outcome."""
    states: Floats
    covariances: Floats
    usual_variance: float = 0.0

    @property
    def time(self) -> float:
        """That of the last outcome of any series."""
        return float(self.clocks.max())

    @classmethod
    def learn(cls, cells: Cells, period: float) -> "LevelFilter":
        """The likeliest filter for these cells, as it stands before the first."""
        from scipy.optimize import minimize

        from calibrant.repair.time.kalman import STATES

        series, times, values, counts = cells
        span = float(np.ptp(times)) or 1.0
        spread = float(values.var()) or np.finfo(float).eps
        step = span / max(len(np.unique(times)) - 1, 1)
        units = spread * np.array(
            [counts.mean(), 1 / span, span**-3, 1, span / spread, span**-2, 1, span**-4]
        )
        n = series.max() + 1
        clocks, states = np.full(n, times[0] - step), np.zeros((n, STATES))
        states[:, 0] = values[: max(int(_OPENING_SHARE * len(values)) + 1, n)].mean()

        def built(logarithms: Floats) -> LevelFilter:
            *rates, slope, season, bend = np.exp(logarithms) * units
            unsure = np.diag([spread, slope, rates[3], *[season] * 4, bend])
            return cls(np.array(rates), period, clocks, states, unsure[None].repeat(n, axis=0))

        def loss(logarithms: Floats) -> float:
            return -built(logarithms)._run(cells)[0] - _AWAY_FROM_ZERO @ logarithms

        bounds = np.log([[_LEAST_VARIANCE, _MOST_VARIANCE]] * len(units))
        bounds[_SPELL_LENGTH] = np.log(_LONGEST_SPELL * np.array([step / span, 1]))

        def climbed(start: Floats, free: list[int]) -> tuple[float, Floats]:
            def partial_loss(chosen: Floats) -> float:
                start[free] = chosen
                return loss(start)

            fit = minimize(partial_loss, start[free], method="L-BFGS-B", bounds=bounds[free], tol=1e-6)
            return partial_loss(fit.x), start

        free = [_NOISE, _WALK, _TURN, _SLOPE]
        least, best = min((climbed(start.copy(), free) for start in _STARTS), key=lambda fit: fit[0])
        for added in _EXTRAS if period > 0 else _EXTRAS[1:]:
            start = best.copy()
            start[[_WALK, _TURN]] = _STARTS[1, [_WALK, _TURN]]  # they had to do the new part's work
            start[added[0]] = np.log(_EXTRA_STARTS[added[0]])
            tried, found = climbed(start, free + added)
            if tried < least - _PRICE * len(added):
                least, best, free = tried, found, free + added
        opening = built(best)
        return replace(opening, usual_variance=float(np.median(opening.follow(cells)[1].extra_variance)))

    def follow(self, cells: Cells) -> tuple[Self, Foreseen]:
        """The filter after these cells, and what it foresaw of each."""
        _, (mean, variance, settled), (clocks, states, covariances) = self._run(cells)
        later = replace(self, clocks=clocks, states=states, covariances=covariances)
        return later, Foreseen(mean, np.maximum(variance - self.usual_variance, 0), settled)

    def among(self, series: Positions) -> Self:
        """The filter of these series, each as often as it is named."""
        return replace(
            self, clocks=self.clocks[series], states=self.states[series], covariances=self.covariances[series]
        )

    def moved_to(self, other: Self) -> Self:
        """The filter with the other's states. The gap between the two levels and slopes counts as doubt."""
        covariances = self.covariances.copy()
        covariances[:, [0, 1], [0, 1]] += (other.states - self.states)[:, :2] ** 2
        return replace(other, covariances=covariances)

    def _run(self, cells: Cells) -> tuple[float, Floats, list[Floats]]:
        from calibrant.repair.time.kalman import run

        known = [self.clocks.copy(), self.states.copy(), self.covariances.copy()]
        likelihood, found = run(*cells, self.rates, self.period, *known)
        return likelihood, found, known
