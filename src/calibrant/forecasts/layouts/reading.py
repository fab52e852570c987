"""Reading a frame in any layout into a `ForecastTable`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from calibrant.core.arrays import Floats, Positions
from calibrant.core.errors import InputError
from calibrant.core.rows import group_codes
from calibrant.core.wording import counted, quoted_listing
from calibrant.forecasts.layouts.calendar import Calendar, clock_of
from calibrant.forecasts.layouts.cells import Cells, describe_row, gather_long, gather_wide
from calibrant.forecasts.layouts.keys import codes_of, combined, first_rows, labels_of
from calibrant.forecasts.layouts.layout import Layout
from calibrant.forecasts.layouts.outcomes import join_outcomes, outcome_times
from calibrant.forecasts.layouts.published import OUTCOMES, first_of
from calibrant.forecasts.layouts.table import ForecastTable
from calibrant.forecasts.members import Members
from calibrant.forecasts.numbers import Quantiles
from calibrant.tables import find_column
from calibrant.tables.frames import match_columns, match_name

# A hub's file may hold one value of these, while its outcomes or its next file hold several.
_ALWAYS_SERIES = ("target", "target_type", "target_variable", "location", "age_group")
# A little less than a step, so that the outcome of a short month counts as known.
_BEFORE_FIRST_TIME = 0.85


@dataclass(frozen=True, eq=False)
class Reading:
    """The forecasts of a frame, the way back to its cells, and notes for the user."""

    table: ForecastTable
    cells: Cells
    places: Positions
    """For each row of `cells`, its row in `table`; −1 if it states nothing."""
    notes: list[str]


def read_forecasts(
    frame: pd.DataFrame,
    layout: Layout,
    *,
    truth: pd.DataFrame | None = None,
    by: Sequence[str] = (),
    calendar: Calendar | None = None,
) -> Reading:
    """Read `frame` as `layout` says, with outcomes from `truth` or from its own rows, if it has any.

    The columns `by` are kept. A saved repair passes the `calendar` that it learned on.
    """
    in_rows = _outcome_column(frame, layout) if truth is None else None
    by = [find_column(frame, name) for name in by]
    carried = list(dict.fromkeys([*layout.keys, *by, *_possible_series(frame, layout)]))
    gather = gather_long if layout.value else gather_wide
    cells = gather(frame, replace(layout, target=in_rows), carried)
    gaps = np.isnan(cells.values)
    rows = np.flatnonzero(~gaps.all(axis=1)) if gaps.any() else np.arange(len(gaps))
    if not len(rows):
        columns = quoted_listing(layout.value_columns)
        problem = f"The table holds no quantile, sample or point forecast in {columns}."
        raise InputError(" ".join([problem, *cells.notes, "Check the export."]))

    keys, models, values, notes = cells.keys, cells.models, cells.values, list(cells.notes)
    if len(rows) < len(values):
        keys, values = keys.iloc[rows].reset_index(drop=True), values[rows]
        models = models[rows].remove_unused_categories()
    clocks = [name for name in (layout.origin, layout.time, layout.horizon) if name]
    slot = combined([models.codes.astype(np.intp), codes_of(keys, clocks)], len(keys))
    if layout.series is None:
        layout = replace(layout, series=_series_columns(keys, layout, slot))
    series, series_keys = _series(keys, layout, slot)
    calendar = calendar or Calendar.of(keys, layout, None if truth is None else outcome_times(layout, truth))
    y = cells.y[rows]
    if truth is not None:
        y, in_rows, joined = join_outcomes(keys, layout, truth, calendar)
        notes += joined

    origin, time, horizon = calendar.place(keys, layout)
    quantiles, members = _claims(values, cells.levels, cells.n_members)
    table = ForecastTable(
        quantiles=quantiles,
        members=members,
        y=y,
        model=models.codes.astype(np.intp),
        series=series,
        origin=origin,
        time=time,
        horizon=horizon,
        keys=keys,
        model_names=np.asarray(models.categories, dtype=object),
        series_keys=series_keys,
        layout=replace(layout, target=in_rows or layout.target),
        calendar=calendar,
    )
    places = np.full(len(cells.values), -1)
    places[rows] = combined([slot, series], len(rows)) if layout.origin or layout.time else range(len(rows))
    return Reading(_without_repeats(table, places[rows], values, notes), cells, places, notes)


def as_learned(
    frame: pd.DataFrame, layout: Layout, calendar: Calendar, since: float
) -> tuple[pd.DataFrame, Layout]:
    """A later frame under the names of a saved repair's layout, and that without the models it lacks.

    `since` is the first origin that the repair has seen.
    """
    present = {own.model for own in layout.stated if match_name(own.column, frame.columns)}
    if present:
        layout = replace(layout, stated=tuple(own for own in layout.stated if own.model in present))
    # statsforecast, mlforecast and Prophet write the origin in a backtest, and not in a forecast.
    one_origin = layout.time and layout.origin == "cutoff" and not match_name("cutoff", frame.columns)
    needed = [name for name in layout.needed if not (one_origin and name == layout.origin)]
    frame = frame.rename(columns=dict(zip(match_columns(needed, list(frame.columns)), needed, strict=True)))
    if one_origin:
        first = pd.Series(clock_of(frame[layout.time])[0]).groupby(codes_of(frame, layout.series or ()))
        if first.min().max() < since:
            raise InputError(
                f"These rows start on {calendar.label(first.min().max())}, before the backtest did, so they "
                "seem to include fitted values. Keep only the future (in Prophet, include_history=False), "
                "or add the column 'cutoff' to say when each forecast was made."
            )
        origin = first.transform("min").to_numpy() - _BEFORE_FIRST_TIME * calendar.step
        frame = frame.assign(cutoff=calendar.column(origin).to_numpy())
    return frame, layout


def holds_only_outcomes(frame: pd.DataFrame, layout: Layout) -> bool:
    """Whether a table states no forecast. A hub's outcomes may share the names of its values and kinds."""
    if layout.value and (within := layout.quantile or layout.sample):
        return not all(match_name(name, frame.columns) for name in (layout.value, within))
    return not any(match_name(name, frame.columns) for name in layout.value_columns)


def _outcome_column(frame: pd.DataFrame, layout: Layout) -> str | None:
    """The outcomes may have come from a second table, under a name that means something else in this one."""
    spare = [name for name in frame.columns if name not in layout.needed]
    return (match_name(layout.target, spare) if layout.target else None) or first_of(OUTCOMES, spare)


def _possible_series(frame: pd.DataFrame, layout: Layout) -> list[str]:
    """Where the series are not named, any column of labels may tell forecasts apart."""
    if layout.series is not None:
        return []
    taken = {*layout.needed, _outcome_column(frame, layout)}
    spare = [name for name in frame.columns if name not in taken]
    if not layout.value:
        return [name for name in spare if frame[name].dtype.kind != "f"]
    within_forecast = layout.quantile or layout.sample
    labels = [name for name in spare if frame[name].dtype.kind != "f" or not (frame[name] % 1).any()]
    return [name for name in labels if not (within_forecast and _numbers_rows(frame[name]))]


def _numbers_rows(column: pd.Series) -> bool:
    return bool(column.iloc[:1000].is_unique and column.is_unique)


def _series_columns(keys: pd.DataFrame, layout: Layout, slot: Positions) -> tuple[str, ...]:
    """The fewest columns that tell apart the forecasts of one model, origin and time."""
    codes = {name: group_codes(keys[name]) for name in keys.columns if name not in layout.keys}

    def distinct(names: Sequence[str]) -> int:
        return int(combined([slot, *(codes[name] for name in names)], len(slot)).max()) + 1

    kept, most = list(codes), distinct(list(codes))
    if not layout.value and (not (layout.origin or layout.time) or most < len(slot) / 2):
        return ()
    for name in sorted(kept, key=lambda name: codes[name].max())[::-1]:
        others = [other for other in kept if other != name]
        if name not in _ALWAYS_SERIES and distinct(others) == most:
            kept = others
    return tuple(kept)


def _series(keys: pd.DataFrame, layout: Layout, slot: Positions) -> tuple[Positions, NDArray[np.object_]]:
    if not layout.series:  # forecasts that share their dates are of different things, unnamed as they are
        timed = layout.origin or layout.time
        codes = pd.Series(slot).groupby(slot).cumcount().to_numpy() if timed else np.zeros_like(slot)
        return codes, np.arange(1, codes.max() + 2).astype(str).astype(object)[:, None]
    codes = codes_of(keys, layout.series)
    columns = (labels_of(keys[name].iloc[first_rows(codes)]) for name in layout.series)
    return codes, np.column_stack([labels[own] for own, labels in columns])


def _claims(values: Floats, levels: Floats, n_members: int) -> tuple[Quantiles, Members | None]:
    stated, drawn, points = np.split(values, [len(levels), len(levels) + n_members], axis=1)
    point = np.full(len(values), np.nan)
    for other in points.T:
        point = np.where(np.isnan(point), other, point)
    members = Members(drawn) if n_members and not np.isnan(drawn).all() else None
    if members is not None:
        if not len(levels):
            levels, stated = members.levels, members.quantiles(members.levels).values
        elif (lacking := np.asarray(np.isnan(stated).all(axis=1))).any():
            stated = np.where(lacking[:, None], members.quantiles(levels).values, stated)
    return Quantiles(stated, levels, None if np.isnan(point).all() else point), members


def _without_repeats(
    table: ForecastTable, codes: Positions, values: Floats, notes: list[str]
) -> ForecastTable:
    firsts = first_rows(codes)
    if len(firsts) == len(table):
        return table
    whole = np.column_stack([values, table.y])
    differs = ~np.isclose(whole, whole[firsts][codes], rtol=0, atol=0, equal_nan=True).all(axis=1)
    if differs.any():
        example = describe_row(table.keys[table.layout.keys], int(differs.argmax()))
        raise InputError(
            f"Two different forecasts have {example}. "
            "Name every column that tells forecasts apart, with --series, --origin, --time and --compare."
        )
    notes.append(f"Counted {counted(len(table) - len(firsts), 'forecast')} that repeat another only once.")
    return table[firsts]
