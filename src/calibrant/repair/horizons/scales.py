"""How large each forecast's error will be, from the errors that were known at its origin."""

import numpy as np

from calibrant.core.arrays import Floats
from calibrant.repair.horizons.record import Record

# Errors grow with the level of a series: between the square root, as for counts, and in proportion.
_LEVEL_POWER = 0.75
# A forecast of zero still errs. Its level counts as these shares of the usual error and the usual level.
_CUSHIONS = 0.3, 0.05
# A stated width counts as at least this share of the usual error, since some models state almost none.
_LEAST_WIDTH = 0.02
# One error of a hundred widths, such as a correction in the data, counts as no more than that.
_LARGEST_ROOT = 10.0
# How many origins' worth of belief that a horizon is like the one before, and a series like the others.
_HORIZON_PRIOR, _SERIES_PRIOR = 2.0, 3.0


def first_scales(record: Record) -> tuple[Floats, Floats]:
    """Two prior scales, each up to a factor: the stated width, and the series' usual error at its level."""
    size, miss = np.abs(record.given.centre), np.abs(record.error)
    sizes_seen = np.where(np.isnan(miss), np.nan, size)
    own_miss = record.own_mean(miss, record.season)
    new = ~(own_miss > 0)
    usual_miss = np.where(new, record.pooled_mean(miss, record.season), own_miss)
    usual_size = np.where(
        new, record.pooled_mean(sizes_seen, record.season), record.own_mean(sizes_seen, record.season)
    )
    cushion = _CUSHIONS[0] * usual_miss + _CUSHIONS[1] * usual_size
    by_level = usual_miss * ((size + cushion) / (usual_size + cushion)) ** _LEVEL_POWER
    spread = record.given.spread
    stated = np.where(spread > 0, np.fmax(spread, _LEAST_WIDTH * own_miss), np.where(new, by_level, own_miss))
    return stated, by_level


def learned_scale(
    record: Record, error: Floats, prior: Floats, by_series: bool = False
) -> tuple[Floats, Floats]:
    """The `prior` scale times a factor for the horizon, and perhaps one for the series.

    The first result is as known at the origin. The second has the horizon's factor as known once the outcome
    was, so that early forecasts, made in ignorance, do not pass for heavy tails ever after.
    Factors are means of square roots, which one wild error moves little.
    """
    roots = np.minimum(np.sqrt(np.abs(error) / prior), _LARGEST_ROOT)
    factors = _horizon_factors(record, roots)
    then, since = (factors[cell, record.band] for cell in (record.pooled.at_origin, record.pooled.at_outcome))
    if by_series:
        own = record.own_mean(roots / since, record.season, (1.0, _SERIES_PRIOR))
        prior = prior * own**2
    return prior * then**2, prior * since**2


def _horizon_factors(record: Record, roots: Floats) -> Floats:
    """For each pooled cell and band, the mean of `roots`, pulled towards that of the band before."""
    seen = np.isfinite(roots)
    count = np.maximum(record.per_band(seen * 1.0), 1)
    # Series share shocks, so those of one date count as the square root of their number.
    worth = record.per_band(seen / record.overlap) / np.sqrt(count)
    totals = record.pooled.running(record.per_band(roots) / count * worth, record.long_run)
    worth = record.pooled.running(worth, record.long_run)
    factors, before = np.empty_like(totals), totals.sum(axis=1) / worth.sum(axis=1)
    started = np.zeros(len(totals), dtype=bool)
    for band in range(record.n_bands):
        pull = _HORIZON_PRIOR * (started | (worth[:, band] == 0))
        before = factors[:, band] = (totals[:, band] + pull * before) / (worth[:, band] + pull)
        started |= worth[:, band] > 0
    return factors
