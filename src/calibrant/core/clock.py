"""A column of times as numbers."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError
from calibrant.core.rows import time_codes

# Dates without separators. As numbers they would leap at the end of each month or year.
_DIGIT_FORMATS = {"%Y%m%d": (19000101, 21001231), "%Y%m": (190001, 210012)}


def as_clock(time: ArrayLike) -> tuple[Floats, bool]:
    """Times as numbers, and whether they were dates. Anything else that can be sorted gets its rank."""
    values = pd.Series(time).infer_objects()
    if missing := int(values.isna().sum()):
        raise InputError(f"The time is missing in {missing:,} rows. Fill it in or remove those rows.")
    if pd.api.types.is_numeric_dtype(values):
        return values.to_numpy(dtype=float), False
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    try:
        dates = pd.to_datetime(values, utc=True, format="ISO8601")
    except (TypeError, ValueError):
        return time_codes(values).astype(float), False
    return (dates.dt.tz_localize(None).to_numpy("datetime64[us]").astype(np.int64) / 86_400e6), True


def row_clock(time: ArrayLike) -> tuple[Floats, bool]:
    """As `as_clock`, but numbers that all read as dates, such as 20240131 or 202401, are dates."""
    clock, dated = as_clock(time)
    if dated or not len(clock):
        return clock, dated
    least, most = clock.min(), clock.max()
    for spelling, (first, last) in _DIGIT_FORMATS.items():
        if first <= least and most <= last and (clock % 1 == 0).all():
            dates = pd.to_datetime(clock.astype(int).astype(str), format=spelling, errors="coerce")
            return (clock, False) if dates.hasnans else as_clock(dates)
    return clock, False
