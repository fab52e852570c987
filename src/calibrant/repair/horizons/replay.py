"""Repairing one model's forecasts as if in time order, each from what was known at its origin.

Four candidates restate a forecast. They are averaged by their past scores, and the average takes the place
of the given forecast only as far as the evidence carries.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from calibrant.core.arrays import Floats, Mask
from calibrant.forecasts.numbers import Quantiles
from calibrant.repair.horizons.centres import corrected_centre, unbiased_centre
from calibrant.repair.horizons.evidence import trust
from calibrant.repair.horizons.record import News, Record
from calibrant.repair.horizons.scales import first_scales, learned_scale
from calibrant.repair.horizons.shapes import error_quantiles

# After 25 dates, a candidate that has scored 3% worse than the best weighs e times less.
_SHARPNESS = 7.0
# The weights before any outcome. Overlapping errors often lean one way by chance, so a bias starts low.
_FIRST_WEIGHTS = np.array([2.0, 0.3, 1.0, 1.0])
# Neither side of a skewed forecast counts as less than this share of its mean width.
_LEAST_SIDE = 0.2
_PATIENCE = 8  # how many times longer the memory is when no fresh outcomes come in


def replay(record: Record, wanted: Mask, levels: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """For the forecasts `wanted`: new quantiles, how far the centre moved, and the weight (0 is as given).

    Point forecasts get quantiles at `levels`.
    """
    given = record.given
    with np.errstate(all="ignore"):  # what cannot be known yet is NaN throughout
        scales = first_scales(record)
        if levels is not None:
            given = _restate(record, levels, given.centre, scales[0], by_series=True)
        values = given.values.copy()
        shift = np.zeros(len(record))
        weight = np.zeros(len(record))
        before = given.score(record.y)
        taught = wanted & (record.pooled.at_origin > 0)
        for news in map(News, np.unique(record.news[taught])):
            own = record if news is News.OUTCOMES else _patient(record)
            own_scales = scales if own is record else first_scales(own)
            new = _average(own, _candidates(own, given, own_scales, news), own_scales[1])
            rows = np.flatnonzero(taught & (record.news == news) & np.isfinite(new.centre))
            weight[rows] = trust(record, given, before - new.score(record.y), scales[1])[rows]
            rows = rows[weight[rows] > 0]
            values[rows] += weight[rows, None] * (new.values[rows] - values[rows])
            shift[rows] = weight[rows] * (new.centre - record.given.centre)[rows]
    return _uncrossed(values[wanted]), shift[wanted], weight[wanted]


def _patient(record: Record) -> Record:
    """With no fresh outcomes a repair must last, so it leans on a longer past than the latest season."""
    return replace(record, season=_PATIENCE * record.season, long_run=_PATIENCE * record.long_run)


def _candidates(
    record: Record, given: Quantiles, scales: tuple[Floats, Floats], news: News
) -> Iterator[Quantiles]:
    (stated, by_level), levels = scales, given.levels
    scale, _ = learned_scale(record, record.error, stated)
    corrected = corrected_centre(record, scale, news)
    for new in (
        _stretched(record, levels, stated),
        _restate(record, levels, unbiased_centre(record, scale), stated, by_series=True, symmetric=False),
        _restate(record, levels, corrected, stated, by_series=True),
        _restate(record, levels, corrected, by_level),
    ):
        new.values[np.isnan(given.values)] = np.nan
        yield new


def _restate(
    record: Record,
    levels: Floats,
    centre: Floats,
    prior: Floats,
    *,
    by_series: bool = False,
    symmetric: bool = True,
) -> Quantiles:
    error = record.y - centre
    scale, in_hindsight = learned_scale(record, error, prior, by_series)
    values = error_quantiles(record, error / in_hindsight, levels, symmetric)
    values *= scale[:, None]
    values += centre[:, None]
    return Quantiles(_not_negative(record, values), levels, np.where(np.isnan(scale), np.nan, centre))


def _stretched(record: Record, levels: Floats, stated: Floats) -> Quantiles:
    """The given forecast with its centre and its skew, and only its widths changed."""
    given = record.given
    sides = (given.levels < 0.5, given.levels > 0.5)
    halves = (Quantiles(given.values[:, side], given.levels[side], given.centre) for side in sides)
    below, above = (
        np.maximum(np.nan_to_num(half.spread / given.spread, nan=1), _LEAST_SIDE) for half in halves
    )
    error = record.error / np.where(record.error < 0, below, above)
    scale, in_hindsight = learned_scale(record, error, stated)
    values = error_quantiles(record, error / in_hindsight, levels, symmetric=True)
    values *= np.where(levels < 0.5, (scale * below)[:, None], (scale * above)[:, None])
    values += given.centre[:, None]
    return Quantiles(_not_negative(record, values), levels, np.where(np.isnan(scale), np.nan, given.centre))


def _not_negative(record: Record, values: Floats) -> Floats:
    """While no outcome has been negative, a quantile is not either, unless it was given so."""
    given = record.given
    stated = given.values if given.values.shape == values.shape else given.centre[:, None]
    return np.maximum(values, np.fmin(stated, 0.0), out=values, where=record.never_negative[:, None])


def _average(record: Record, candidates: Iterator[Quantiles], unit: Floats) -> Quantiles:
    """The candidates' quantiles, weighted by their scores on the forecasts that were already judged."""
    pooled, offered = record.pooled, list(candidates)
    scores = np.column_stack([new.score(record.y) for new in offered])
    scores /= (unit * record.overlap**2)[:, None]  # near horizons give the most independent evidence
    judged = np.isfinite(scores).all(axis=1)
    scores[~judged] = np.nan
    totals = pooled.running(pooled.totals(scores), record.season)
    dates = pooled.running(np.sign(pooled.totals(np.asarray(judged, dtype=float))), record.long_run)
    behind = np.nan_to_num(totals / totals.min(axis=1, keepdims=True) - 1)
    weights = _FIRST_WEIGHTS * np.exp(-_SHARPNESS * np.sqrt(dates)[:, None] * behind)[pooled.at_origin]
    weights /= weights.sum(axis=1, keepdims=True)
    values = sum(weight[:, None] * new.values for weight, new in zip(weights.T, offered, strict=True))
    centre = sum(weight * new.centre for weight, new in zip(weights.T, offered, strict=True))
    return replace(offered[0], values=np.asarray(values), mean=np.asarray(centre))


def _uncrossed(values: Floats) -> Floats:
    """Each row's stated values in rising order, which never worsens its score."""
    ordered = np.sort(values, axis=1)
    values[~np.isnan(values)] = ordered[~np.isnan(ordered)]
    return values
