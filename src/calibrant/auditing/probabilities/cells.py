"""Rows pooled by their stated odds, so that a test or a fit on a million rows takes a few hundred steps."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import optimize, special

from calibrant.core.arrays import Floats, Positions
from calibrant.core.rows import random_stream
from calibrant.forecasts import Checks

_PER_UNIT = 16  # cells in a unit of log odds: within one, the odds differ by 6% at most
_SUREST = 1e-10  # sums of probabilities closer than this to 0 or 1 are lost to rounding
_LARGEST_SHIFT = 40.0  # of log odds: enough to turn the surest claim into its opposite
_COARSEST_ROUNDING = 0.01
_FEWEST_EVENTS = 5  # below this, the outcomes cannot show whether a group's rows share their fate
_BAND, _DRAWS = 0.9, 200  # of the curves that right probabilities give, and how many are drawn


def log_odds(rate: Floats) -> Floats:
    """Finite even for 0 and 1."""
    rate = np.clip(rate, _SUREST, 1 - _SUREST)
    return np.log(rate / (1 - rate))


def allow_for_rounding(checks: Checks) -> Checks:
    """A stated 0 among whole percentages means "under 0.5%", and gets the benefit of the doubt, as does 1."""
    never, always = checks.rate == 0, checks.rate == 1
    if not checks.event[never].any() and checks.event[always].all():
        return checks
    doubts = np.minimum(checks.rate, 1 - checks.rate)
    room = np.min(doubts, where=doubts > 0, initial=_COARSEST_ROUNDING) / 2
    rate = checks.rate.copy()
    rate[never] = np.fmin(checks[never].observed, room)
    rate[always] = np.fmax(checks[always].observed, 1 - room)
    return replace(checks, rate=rate)


@dataclass(frozen=True)
class Shift:
    """By how much the log odds are off along some pattern, and the evidence for it."""

    size: float
    standard_error: float
    p_value: float
    """Two-sided."""
    gain: float
    """The log likelihood that correcting it would add."""


@dataclass(frozen=True, eq=False)
class Cells:
    """For each cell, by rising probability: its `rows`, their weight `n`, mean `rate` and `events`."""

    checks: Checks
    cell_of_row: Positions
    rows: Positions
    n: Floats
    rate: Floats
    events: Floats
    squared_weight: Floats

    @classmethod
    def of(cls, checks: Checks) -> "Cells":
        """Pool the rows. All sums are weighted, with weights that have a mean of one."""
        codes = ((log_odds(checks.rate) + _LARGEST_SHIFT) * _PER_UNIT).astype(np.intp)
        counts = np.bincount(codes)
        codes, rows = (np.cumsum(counts > 0) - 1)[codes], counts[counts > 0]
        weight = None if checks.dependence.weight is None else checks.dependence.weighted(np.ones(len(codes)))
        n = (rows if weight is None else np.bincount(codes, weight)).astype(float)
        rate = np.bincount(codes, checks.dependence.weighted(checks.rate)) / n
        events = np.bincount(codes, checks.dependence.weighted(checks.event)).astype(float)
        squared = n if weight is None else np.bincount(codes, np.square(weight)).astype(float)
        return cls(checks, codes, rows, n, np.clip(rate, _SUREST, 1 - _SUREST), events, squared)

    @cached_property
    def log_odds(self) -> Floats:
        return log_odds(self.rate)

    @cached_property
    def variance(self) -> Floats:
        """Of each cell's events, if the probabilities hold."""
        return self.n * self.rate * (1 - self.rate)

    @cached_property
    def design_effect(self) -> float:
        """How many rows count as one because they share a group, a time or a weight."""
        dependence = self.checks.dependence
        if not dependence.clusterings:
            return dependence.weight_effect
        effect = dependence.design_effect(self.checks.event - self.checks.rate)
        if dependence.groups is not None:
            event = self.checks.event
            struck = min(len(np.unique(dependence.groups[side])) for side in (event, ~event))
            if struck < _FEWEST_EVENTS:
                sizes = np.bincount(dependence.groups)
                return max(effect, float(sizes @ sizes / sizes.sum()))
        return effect

    def standardised(self, pattern: Floats) -> Floats:
        """A pattern scaled so that a shift along it moves the typical row's log odds by as much."""
        typical = math.sqrt(np.average(np.square(pattern), weights=self.variance))
        return pattern / typical if typical > 1e-6 else np.zeros(len(pattern))

    def beyond_line(self, pattern: Floats) -> Floats:
        """What is left of a pattern when a straight line in the log odds is taken out."""
        design = np.column_stack([np.ones(len(self.n)), self.log_odds])
        root = np.sqrt(self.variance)
        return pattern - design @ np.linalg.lstsq(design * root[:, None], pattern * root)[0]

    def shift(self, pattern: Floats) -> Shift:
        """Fit log odds = stated + size × pattern, and test it by the signed root of the likelihood ratio.

        Unlike the usual z-score, the signed root stays near normal when only a few events are expected.
        """
        used = pattern != 0
        w, n, start = pattern[used], self.n[used], self.log_odds[used]
        information = float(np.square(w) @ self.variance[used])
        if information == 0:
            return Shift(0.0, math.inf, 1.0, 0.0)

        def most_likely(score: float) -> tuple[float, float]:
            def excess(size: float) -> float:
                return score - float(w @ (n * special.expit(start + size * w)))

            far = math.copysign(_LARGEST_SHIFT, excess(0.0))
            size = far if excess(far) * far >= 0 else optimize.brentq(excess, 0.0, far, xtol=1e-5)
            cost = n @ (np.logaddexp(0, start + size * w) - np.logaddexp(0, start))
            return size, max(size * score - float(cost), 0.0)

        score, expected = float(w @ self.events[used]), float(w @ (n * self.rate[used]))
        size, gain = most_likely(score)
        effect = float(np.square(w) @ (self.variance * self.squared_weight / self.n)[used]) / information
        clustered = 0.0
        if (dependence := self.checks.dependence).clusterings:
            terms = pattern[self.cell_of_row] * (self.checks.event - self.checks.rate)
            effect = max(effect, self.design_effect, dependence.design_effect(terms))
            clustered = dependence.positive_sum(math.copysign(1, size) * terms)
        # Half an event is given back, since counts are whole.
        doubted = math.copysign(max(abs(score - expected) - effect / 2, 0.0), size)
        root = math.sqrt(2 * most_likely(expected + doubted)[1] / effect)
        p_value = min(2 * max(float(special.ndtr(-root)), clustered), 1.0)
        return Shift(size, math.sqrt(effect / information), p_value, gain)

    @property
    def level(self) -> Shift:
        """The shift that all rows share."""
        return self.shift(np.ones(len(self.n)))

    @cached_property
    def line(self) -> tuple[float, float, float]:
        """Cox's (1958) regression of outcomes on stated log odds: intercept, slope and the slope's error."""
        design = np.array([np.ones(len(self.n)), self.log_odds])
        prior = np.array([0.0, 1.0])
        pull = 1e-3  # towards no change: keeps the fit finite when the classes are separated

        def loss_and_gradient(line: Floats) -> tuple[float, Floats]:
            fitted, away = line @ design, line - prior
            loss = self.n @ np.logaddexp(0, fitted) - self.events @ fitted + pull * away @ away / 2
            return loss, design @ (self.n * special.expit(fitted) - self.events) + pull * away

        def curvature(line: Floats) -> Floats:
            rate = special.expit(line @ design)
            return (design * (self.n * rate * (1 - rate))) @ design.T + pull * np.eye(2)

        line = optimize.minimize(loss_and_gradient, prior, jac=True, hess=curvature, method="trust-exact").x
        error = math.sqrt(np.linalg.pinv(curvature(line), rcond=0)[1, 1] * self.design_effect)
        return float(line[0]), float(line[1]), error

    def reliability_curve(self) -> pd.DataFrame:
        """The isotonic regression of outcomes on probabilities (Dimitriadis, Gneiting and Jordan, 2021).

        A row per cell: `n`, `stated`, `observed`, and from `low` to `high` the consistency band, in which
        the curve of right probabilities lies nine times in ten at each point.
        """

        def increasing(events: Floats, n: Floats) -> Floats:
            return optimize.isotonic_regression(events / n, weights=n).x

        rng = random_stream(0, "consistency band")
        effective = self.n / self.design_effect
        # Rounded at random, so that cells worth a fraction of a row still add up.
        trials = (effective + rng.random((_DRAWS, len(effective))) * (effective % 1 > 0)).astype(np.int64)
        trials[trials.sum(axis=1) == 0, effective.argmax()] = 1
        curves = [
            np.interp(self.rate, self.rate[n > 0], increasing(events[n > 0], n[n > 0]))
            for n, events in zip(trials, rng.binomial(trials, self.rate), strict=True)
        ]
        low, high = np.quantile(curves, [0.5 - _BAND / 2, 0.5 + _BAND / 2], axis=0)
        curve = {"n": self.rows, "stated": self.rate, "observed": increasing(self.events, self.n)}
        return pd.DataFrame(curve).assign(low=low, high=high)
