"""Faults in where the forecasts stand."""

import numpy as np
import pandas as pd

from calibrant.auditing.cause import Cause
from calibrant.auditing.quantiles.coverage import find_lean
from calibrant.auditing.quantiles.faults import Mended
from calibrant.auditing.quantiles.trial import Trial
from calibrant.core.arrays import Floats
from calibrant.core.wording import percent
from calibrant.forecasts.checks import TOLERANCE
from calibrant.forecasts.numbers import Quantiles
from calibrant.repair.horizons.known import KnownSums
from calibrant.repair.horizons.record import LATEST

_FURTHEST = 5.0  # typical errors; one wild outcome must not decide the test of lag


def bias(trial: Trial, significance: float) -> Mended | None:
    """The outcomes fall on one side. For counts, only a bound that is not zero can show it."""
    given, lean = trial.table.quantiles, find_lean(trial)
    claim = trial.claims[len(trial.claims) // 2]
    fell, tail = trial.outcomes(claim), claim.rate / (2 if claim.side == "both" else 1)
    tests = [1.0 if lean is None else lean.p_value]
    for side, other in ((fell.above, fell.below), (fell.below, fell.above)):
        if other.sum() < (1 - TOLERANCE) * tail * fell.stated.sum():
            tests.append(2 * trial.above_zero(side - tail * fell.stated))
    if claim.side != "both":
        tests.append(2 * trial.above_zero(tail * fell.stated - fell.not_inside))
    if min(tests) > significance:
        return None

    size = trial.scale * max(float(np.median(np.abs(trial.error))), 1.0)
    shift = trial.best(lambda own: given.rescaled(1.0, own * size))
    choices = [given.rescaled(1.0, shift * size)]
    if (given.centre >= 0).all():  # amounts are more often off by a share than by a constant
        ratio = np.exp(trial.best(lambda log: _multiplied(given, np.exp(log))))
        choices.append(_multiplied(given, ratio))
    above, below = (lean.above, lean.below) if lean else (fell.above.mean(), fell.below.mean())
    evidence = f"{percent(above, 0)} of the outcomes lie above, and {percent(below, 0)} below."
    direction = lean.excess if lean and lean.excess else shift
    if lean and lean.of_mean:
        evidence = f"The outcomes add up to {percent(1 + lean.excess, 0)} of what was forecast."
    return min(choices, key=trial.loss), Cause(
        "bias",
        f"The forecasts are too {'low' if direction > 0 else 'high'}",
        evidence,
        "Look for a trend or an effect that the model leaves out. The repair shifts them by past errors.",
    )


def lag(trial: Trial, significance: float) -> Mended | None:
    """What was known at an origin foretells the error, as when forecasts trail a turn.

    Two things can: the latest error, and how far the latest outcome lies from the forecast.
    """
    table, given = trial.table, trial.table.quantiles
    size = trial.scale * (float(np.median(np.abs(trial.error))) or 1.0)
    past = KnownSums(table.series, table.known, table.origin, table.calendar.pace)

    def latest(values: Floats) -> Floats:
        return past.mean(values, 1 / trial.overlap.span**2, LATEST)

    def centred(values: Floats) -> Floats:  # a lasting error is bias, not lag
        limited = pd.Series(np.clip(values / size, -_FURTHEST, _FURTHEST))
        return (limited - limited.groupby(table.series).transform("mean")).fillna(0.0).to_numpy()

    error = centred(table.y - given.centre)
    signals = [np.nan_to_num(latest(error)), centred(latest(table.y) - given.centre)]
    if 2 * min(trial.above_zero(np.tanh(own) * np.tanh(error)) for own in signals) > significance:
        return None

    def followed(signal: Floats) -> Quantiles:
        band = pd.factorize(table.horizon)[0]
        slope = np.maximum(np.bincount(band, signal * error), 0) / (np.bincount(band, signal**2) + 1)
        foreseen = slope[band] * signal * size
        return given.rescaled(1.0, foreseen * trial.best(lambda own: given.rescaled(1.0, foreseen * own)))

    choices = ((followed(own), own) for own in signals)
    quantiles, signal = min(choices, key=lambda own: trial.loss(own[0]))
    foretold = int(np.sum(signal * error > 0)) / max(int(np.count_nonzero(signal * error)), 1)
    return quantiles, Cause(
        "lag",
        "The forecasts lag at turning points",
        f"The latest known outcome foretold the side of {percent(foretold, 0)} of the errors, not half.",
        "Let the model react faster to recent outcomes. The repair moves each forecast by recent errors.",
    )


def series_bias(trial: Trial, significance: float) -> Mended | None:
    """Some series are forecast too high, and others too low."""
    if trial.persists(pd.Series(trial.error).rank(pct=True).to_numpy()) > significance:
        return None
    given = trial.table.quantiles

    def shifted(size: Floats) -> Quantiles:
        error = (trial.table.y - given.centre) / size
        error = np.clip(error, *np.quantile(error, [0.01, 0.99]))
        return given.rescaled(1.0, trial.other_half(error - error.mean()) * size)

    return min(map(shifted, (trial.scale, trial.unit)), key=trial.loss), Cause(
        "series_bias",
        "Some series are forecast too high and others too low",
        "A series that was under-forecast in the first half of the dates still is in the second.",
        "Give the model a level or a trend for each series. The repair follows each one's recent errors.",
        trial.table.layout.series or (),
    )


def _multiplied(given: Quantiles, ratio: float) -> Quantiles:
    return given.rescaled(ratio, (ratio - 1) * given.centre)
