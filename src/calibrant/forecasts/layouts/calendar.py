"""When forecasts were made, how far ahead they look, and when their outcomes became known."""

import re
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from calibrant.core.arrays import Floats
from calibrant.core.clock import as_clock
from calibrant.core.errors import InputError
from calibrant.core.rows import numbers
from calibrant.core.wording import quoted, row_count
from calibrant.forecasts.layouts.layout import Layout

_MONTH = 365.25 / 12
_ONE_MONTH = np.timedelta64(1, "M")
# Two weeks with no Saturday or Sunday are no accident.
_DAYS_TO_SHOW_WEEKENDS = 10
_PERIOD_START = re.compile(r"(19|20)\d\d([ -]?[QqWw]|\d{4}$)")
# How a period looks, what makes it a day, and how that is spelled.
_PERIODS = ((r"\d{4}W\d\d", "1", "%GW%V%u"), (r"\d{8}", "", "%Y%m%d"))


@dataclass(frozen=True)
class Calendar:
    """How a table counts time. Lengths are in days if it is `dated`, and otherwise in its own numbers."""

    dated: bool
    step: float
    """The length of one horizon."""
    pace: float
    """The usual time between two origins."""
    weekdays: bool = False
    """Whether weekends do not count."""
    delay: float | None = None
    """How long after a moment it is still forecast, and so evidently not known. None if it never is."""

    @classmethod
    def of(cls, keys: pd.DataFrame, layout: Layout, outcome_times: pd.Series | None = None) -> Self:
        """The calendar that the forecasts' dates follow. Where they state no time, a horizon is as long as
        from one of the `outcome_times` to the next, or else from one origin to the next.
        """
        origin, origin_dated = _clock(keys, layout.origin)
        time, time_dated = _clock(keys, layout.time)
        if origin is not None and time is not None and origin_dated != time_dated:
            raise InputError(
                f"Of {layout.origin!r} and {layout.time!r}, one holds dates and the other numbers. --origin "
                "is when a forecast was made, and --time the moment that it is about: give both alike."
            )
        dated, moments = origin_dated or time_dated, origin if time is None else time
        if moments is None:
            return cls(dated=False, step=1.0, pace=1.0)
        if time is None and outcome_times is not None:
            moments = clock_of(outcome_times.dropna())[0]
        distinct = np.unique(moments)
        step = _usual_gap(distinct, dated) or 1.0
        weekdays = dated and step == 1 and len(distinct) >= _DAYS_TO_SHOW_WEEKENDS
        pace = step if origin is None else _usual_gap(np.unique(origin), dated) or step
        calendar = cls(dated, step, pace, bool(weekdays and np.is_busday(_days(distinct)).all()))
        if origin is None or time is None:
            origin, time, _ = calendar.place(keys, layout)
        late = float(np.max(origin - time))
        return replace(calendar, delay=late if late >= 0 else None)

    def place(self, keys: pd.DataFrame, layout: Layout) -> tuple[Floats, Floats, Floats]:
        """Each forecast's origin, time and horizon. What the table lacks follows from the others."""
        origin, time = _clock(keys, layout.origin)[0], _clock(keys, layout.time)[0]
        horizon = self._stated_horizon(keys, layout.horizon)
        if origin is not None and time is not None:
            return origin, time, self._steps(origin, time) if horizon is None else horizon
        horizon = np.ones(len(keys)) if horizon is None else horizon
        if origin is not None:
            return origin, self._after(origin, horizon), horizon
        if time is None:  # the order of the rows stands in for time
            order = keys.groupby(layout.model, observed=True).cumcount() if layout.model else range(len(keys))
            time = np.asarray(order, dtype=float)
        # Months differ in length, so the origin is put a little late. It stays before the next outcome.
        return time - (horizon - 0.25 * (horizon > 0)) * self.step, time, horizon

    def known(self, origin: Floats, time: Floats) -> Floats:
        """From when each outcome may be used: from its time on, and never by its own forecast."""
        if self.delay is not None:
            time = np.nextafter(time + self.delay, np.inf)
        return np.maximum(time, np.nextafter(origin, np.inf))

    def column(self, moments: Floats) -> pd.Series:
        """Moments as the dates or numbers that a table holds."""
        return pd.Series(pd.to_datetime(np.round(moments * 86_400), unit="s") if self.dated else moments)

    def label(self, moment: float) -> str:
        """A moment as the user would write it."""
        if not self.dated:
            return f"{moment:.10g}"
        stamp = pd.Timestamp(round(moment * 86_400), unit="s")
        return str(stamp.date()) if self.step >= 1 else stamp.strftime("%Y-%m-%d %H:%M")

    def _after(self, origin: Floats, steps: Floats) -> Floats:
        if self.weekdays:
            return np.busday_offset(_days(origin), steps.astype(int), roll="backward").astype(float)
        months = self.step / _MONTH
        if self.dated and months.is_integer():  # to the day, so that one month's outcome has one time
            month = _days(origin).astype("datetime64[M]")
            later = month + (steps * months).astype(int) * _ONE_MONTH
            day, last = origin - _first_day(month), _first_day(later + _ONE_MONTH) - 1
            at_end = origin + 1 >= _first_day(month + _ONE_MONTH)
            return np.where(at_end, last, np.minimum(_first_day(later) + day, last))
        return origin + steps * self.step

    def _steps(self, origin: Floats, time: Floats) -> Floats:
        if self.weekdays:
            return np.busday_count(_days(origin + 1), _days(time + 1)).astype(float)
        # From Monday to Saturday is one week ahead, and a long month is still one month.
        steps = np.ceil((time - origin) / self.step - 0.25) + 0.0
        return np.where(time > origin, np.maximum(steps, 1.0), steps)

    def _stated_horizon(self, keys: pd.DataFrame, name: str | None) -> Floats | None:
        if name is None or keys[name].dtype.kind not in "iufm" or keys[name].isna().any():
            return None
        if keys[name].dtype.kind == "m":
            return np.round(keys[name].dt.total_seconds().to_numpy() / 86_400 / self.step)
        return numbers(keys[name], name)


def clock_of(column: pd.Series) -> tuple[Floats, bool]:
    """A column of dates or numbers as numbers, and whether they were dates. Gaps stay NaN."""
    codes, distinct = pd.factorize(column)
    values = pd.Series(np.asarray(distinct, dtype=object)).infer_objects()
    if pd.api.types.is_string_dtype(values) and pd.to_numeric(values, errors="coerce").notna().all():
        values = pd.to_numeric(values)
    if len(values) and values.dtype.kind != "M" and _PERIOD_START.match(str(values.iloc[0])):
        values = _periods_as_dates(values)
    clock, dated = as_clock(values)
    if not dated and values.dtype.kind not in "iuf" and len(values):
        raise InputError(
            f"Column {column.name!r} must hold dates or numbers, and holds {quoted(values.iloc[0])}. "
            "Write dates like 2024-01-31."
        )
    return np.append(clock, np.nan)[codes], dated


def _clock(keys: pd.DataFrame, name: str | None) -> tuple[Floats | None, bool]:
    if name is None:
        return None, False
    clock, dated = clock_of(keys[name])
    if missing := int(np.isnan(clock).sum()):
        raise InputError(f"Column {name!r} is empty in {row_count(missing)}. Fill it in or remove them.")
    return clock, dated


def _days(moments: Floats) -> np.ndarray:
    return np.floor(moments).astype(np.int64).astype("datetime64[D]")


def _first_day(months: np.ndarray) -> Floats:
    return months.astype("datetime64[D]").astype(float)


def _periods_as_dates(values: pd.Series) -> pd.Series:
    """Quarters, ISO weeks, and dates written as one number, as their first days. Others stay as they are."""
    text = values.astype(str).str.upper().str.replace(r"[ -]", "", regex=True)
    if text.str.fullmatch(r"\d{4}Q[1-4]").all():
        return pd.Series(pd.PeriodIndex(text, freq="Q").to_timestamp())
    for pattern, rest, spelling in _PERIODS:
        if text.str.fullmatch(pattern).all():
            dates = pd.to_datetime(text + rest, format=spelling, errors="coerce")
            return values if dates.isna().any() else dates
    return values


def _usual_gap(distinct: Floats, dated: bool) -> float | None:
    """The lower quartile of the gaps, which holes in the calendar do not move."""
    if len(distinct) < 2:
        return None
    gap = float(np.quantile(np.diff(distinct), 0.25, method="lower"))
    months = round(gap / _MONTH)
    monthly = dated and months and abs(gap - months * _MONTH) < 3 and (np.diff(distinct) % 7).any()
    return months * _MONTH if monthly else gap
