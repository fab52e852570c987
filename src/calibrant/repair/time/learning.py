"""Learning a `Timeline` from held-out errors, by forecasting them from many past origins."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from calibrant.conformal import MovedBand
from calibrant.core.arrays import Floats, Positions
from calibrant.core.dependence import Dependence
from calibrant.core.rows import thin
from calibrant.repair.time.level import Cells, LevelFilter
from calibrant.repair.time.series import SeriesLevels
from calibrant.repair.time.timeline import Expected, Places, Timeline, loadings, summed_sizes
from calibrant.repair.time.trend import acts_in_proportion
from calibrant.repair.time.volatility import Volatility

_MOST_PERIODS = 1000  # finer times are pooled: the search runs the filter some hundred times
_HORIZON = 1 / 8  # of the span: long enough to show drift, short enough to fit into it several times
_ORIGINS = np.linspace(0.25, 0.97, 30)  # as shares of the periods; before these too little is known
_ROWS_PER_ORIGIN = 500
_GROWTHS = np.append(0, np.geomspace(0.05, 50, 31))


class Rehearsed(NamedTuple):
    """What forecasts from past origins showed, and their `rows` with their `bounds`."""

    growth: float
    miss_correlation: float
    rows: Positions
    bounds: Floats


def periods(time: Floats) -> Floats:
    """Each row's time; if there are very many, the last time of its period."""
    distinct, codes = np.unique(time, return_inverse=True)
    if len(distinct) <= _MOST_PERIODS:
        return time
    bins = ((distinct - distinct[0]) / np.ptp(distinct) * (_MOST_PERIODS - 1)).astype(int)
    return distinct[np.searchsorted(bins, bins, side="right") - 1][codes]


def opening_timeline(X: pd.DataFrame, time: Floats, prediction: Floats, y: Floats, season: float) -> Timeline:
    """The timeline before the first row, with only its levels learned. Columns of `X` may name series."""
    typical = float(prediction.mean()) if acts_in_proportion(prediction, y) else 0.0
    errors, loading = y - prediction, loadings(prediction, typical)
    cells, cell = Cells.of(np.zeros(len(y), np.intp), time, errors, loading)
    level = LevelFilter.learn(cells, season)
    left = errors - loading * level.follow(cells)[1].settled[cell]
    series = SeriesLevels.find(X, time, left, loading, season)
    step = float(np.median(np.diff(cells.times))) if len(cells.times) > 1 else 1.0
    horizon = max(_HORIZON * float(np.ptp(time)), step)
    return Timeline(level, typical, step, horizon, np.empty((0, 3)), series=series)


def with_volatility(opening: Timeline, time: Floats, errors: Floats, spread: Floats) -> Timeline:
    """The opening timeline, now also following the size of the `errors` that are left after its level."""
    moments, codes = np.unique(time, return_inverse=True)
    volatility = Volatility.learn(
        moments, summed_sizes(codes, errors, spread), np.bincount(codes).astype(float)
    )
    return replace(opening, volatility=volatility)


def rehearse(
    opening: Timeline, places: Places, expected: Expected, y: Floats, thresholds: Floats, level: float
) -> Rehearsed:
    """Forecast from past origins, with the least growth that covers `level`."""
    time, moments = places.time, np.unique(places.time)
    timeline, rows, leads, bands, nearest = opening, [], [], [], []
    for origin in np.unique(moments[(_ORIGINS * (len(moments) - 1)).astype(int)]):
        news = np.flatnonzero((time > timeline.level.time) & (time <= origin))
        timeline = timeline.follow(places[news], expected[news], y[news])[0]
        reach = max(origin + opening.horizon, moments[moments > origin].min(initial=moments[-1]))
        rows.append(thin(np.flatnonzero((time > origin) & (time <= reach)), _ROWS_PER_ORIGIN))
        leads.append(np.maximum(time[rows[-1]] - origin - opening.step, 0) / opening.horizon)
        bands.append(timeline.follow(places[rows[-1]], expected[rows[-1]])[1])
        nearest.append(np.full(len(rows[-1]), bands[-1].factor.min(initial=np.inf)))
    tested, lead = np.concatenate(rows), np.concatenate(leads)
    factor = np.concatenate([band.factor for band in bands])
    shift = np.concatenate([band.shift for band in bands])
    ahead = expected[tested]
    for growth in _GROWTHS:
        grown = MovedBand(ahead.band, ahead.centre, factor * np.sqrt(1 + growth * lead), shift)
        bounds = grown.bounds(thresholds)
        # Rows one step ahead are the calibration's business, and no growth could mend them.
        missed = (y[tested] < bounds[:, 0]) | (y[tested] > bounds[:, 1])
        if not lead.any() or missed[lead > 0].mean() <= 1 - level:
            break
    origins = np.repeat(np.arange(len(rows)), [len(own) for own in rows])
    shared = (Dependence(origins).design_effect(missed) - 1) / max(len(tested) / len(rows) - 1, 1)
    # Few origins may by luck show no run of misses. The level's share of the variance says what to expect.
    share = np.mean(1 - np.concatenate(nearest) ** 2 / factor**2)
    series = 1 if opening.series is None else len(opening.series.labels)
    return Rehearsed(float(growth), min(max(shared, share**2 / series), 1.0), tested, bounds)


def for_refitted_model(
    last: Timeline, opening: Timeline, places: Places, prediction: Floats, y: Floats
) -> Timeline:
    """The timeline for a model that was fitted again on all rows, and makes these predictions of them.

    It has learned some of the level that its held-out errors showed. Its own errors understate what is
    left, so the gap between the two levels counts as doubt.
    """
    own = opening.follow_level(places, prediction, y)[0]
    past, series = np.column_stack([own.past[:, :2], last.past[:, 2]]), last.series
    if series is not None and own.series is not None:
        series = replace(series, level=series.level.moved_to(own.series.level))
    return replace(last, level=last.level.moved_to(own.level), past=past, series=series)
