"""Moving the centre of a forecast by the part of its error that could be foreseen at its origin."""

import numpy as np

from calibrant.core.arrays import Floats, Positions
from calibrant.forecasts.layouts.calendar import Calendar
from calibrant.forecasts.layouts.keys import combined
from calibrant.repair.horizons.known import KnownSums
from calibrant.repair.horizons.record import LATEST, SPELL, News, Record
from calibrant.repair.time.calendar import DATED_CYCLES

# In units of the error's scale: what lies further out counts as lying here.
_FURTHEST = 6.0
# How many forecasts' worth of belief that nothing can be foreseen.
_RIDGE = 3.0
# The hours of a week. A cycle of more steps repeats too seldom in a backtest to be learned step by step.
_LONGEST_CYCLE = 168
# Numbered moments may be quarters, days, months or hours. A cycle that is not there gets no weight.
_USUAL_CYCLES = (4, 7, 12, 24)
# Until a phase has been seen a few times, its mean error counts as nearer to none.
_PHASE_PRIOR = (0.0, 1.0)


def unbiased_centre(record: Record, scale: Floats) -> Floats:
    """The centre, moved by the long-run mean error at its horizon."""
    return _regressed(record, [scale], scale, record.long_run)


def corrected_centre(record: Record, scale: Floats, news: News) -> Floats:
    """The centre, moved for a missed season, and for lag or overreaction to how the series has lately moved.

    Every signal is a difference from the centre or an error, so the level of a series is never learned.
    """
    centre, earlier = record.given.centre, record.earlier
    signals = [scale * own for own in _seasonal_errors(record, _scaled(record.error, scale))]
    if news is not News.NONE:
        weight = record.weight(SPELL)
        signals += [earlier.mean(centre, weight, own) - centre for own in (LATEST, SPELL)]
    if news is News.OUTCOMES:
        signals += [record.own_mean(record.y, memory) - centre for memory in (LATEST, SPELL)]
        signals += [record.own_mean(record.error, memory) for memory in (LATEST, SPELL)]
        signals.append(scale * record.pooled_mean(_scaled(record.error, scale), SPELL / 2))
    return _regressed(record, signals, scale, record.season) if signals else centre


def _cycles(calendar: Calendar) -> tuple[int, ...]:
    """The numbers of steps after which errors may repeat."""
    if not calendar.dated:
        return _USUAL_CYCLES
    lengths = (round(days / calendar.step) for days in DATED_CYCLES.values())
    return tuple(length for length in lengths if 2 <= length <= _LONGEST_CYCLE)


def _seasonal_errors(record: Record, error: Floats) -> list[Floats]:
    """For each cycle, how the mean `error` at a forecast's phase differed from that at all phases.

    Both are of its own series and horizon, as known at its origin.
    """

    def mean_within(*groups: Positions) -> Floats:
        group = combined([record.series, record.band, *groups], len(record))
        sums = KnownSums(group, record.known, record.origin, record.calendar.pace)
        return sums.mean(error, np.ones(len(record)), 2 * record.season, _PHASE_PRIOR)

    steps = np.round((record.time - record.time.min()) / record.calendar.step).astype(np.intp)
    usual = mean_within()
    return [mean_within(steps % cycle) - usual for cycle in _cycles(record.calendar)]


def _regressed(record: Record, signals: list[Floats], scale: Floats, half_life: float) -> Floats:
    """Ridge regression of the error on `signals` for each band, refitted at each origin."""
    inputs = [np.nan_to_num(_scaled(signal, scale)) for signal in signals]
    error, size = _scaled(record.error, scale), len(signals)
    weight = 1 / (record.overlap * np.sqrt(1 + error**2 / 4))  # large errors count less, as in Huber's loss
    moments = np.empty((len(record.pooled.moment), record.n_bands, size, size + 1))
    for row, first in enumerate(inputs):
        weighted = first * weight
        moments[..., row, size] = record.per_band(weighted * error)
        for column in range(row + 1):
            moments[..., row, column] = moments[..., column, row] = record.per_band(weighted * inputs[column])
    moments = record.pooled.running(moments, half_life)
    slopes = np.linalg.solve(moments[..., :size] + _RIDGE * np.eye(size), moments[..., size:])[..., 0]
    foreseen = np.einsum("pn,np->n", inputs, slopes[record.pooled.at_origin, record.band])
    return record.given.centre + np.nan_to_num(scale * foreseen)


def _scaled(values: Floats, scale: Floats) -> Floats:
    return np.clip(values / scale, -_FURTHEST, _FURTHEST)
