"""Gathering a table's stated values into one row for each forecast, and putting new values back."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.core.errors import InputError, LimitError
from calibrant.core.rows import numbers
from calibrant.core.wording import listing, quoted, row_count
from calibrant.forecasts.layouts.keys import changes, codes_of, first_rows, labels_of
from calibrant.forecasts.layouts.layout import ONLY_MODEL, Layout

# Forecasts times distinct levels: 3 GB of numbers.
MAX_CELLS = 400_000_000
_MOST_LEVELS = 1_000  # how far to look for the end of the first forecast
_POINT_KINDS = ("median", "point", "mean")
_HORIZON_IN_TARGET = re.compile(r"^-?\d+ (?:wk|day)s? ahead ")


@dataclass(frozen=True, eq=False)
class Source:
    """Where the values of `rows` in one of the table's columns stand among the gathered values."""

    column: str
    rows: Positions | slice
    forecasts: Positions
    slots: Positions | int


@dataclass(frozen=True, eq=False)
class Cells:
    """One row for each forecast. The columns of `values` are its quantiles, members and points, in turn."""

    keys: pd.DataFrame
    models: pd.Categorical
    values: Floats
    levels: Floats
    n_members: int
    y: Floats
    sources: list[Source]
    notes: list[str] = field(default_factory=list)

    def scatter(self, frame: pd.DataFrame, values: Floats) -> dict[str, Floats]:
        """The table's columns of stated values, with `values` in place of the gathered ones."""
        names = dict.fromkeys(source.column for source in self.sources)
        columns = {name: numbers(frame[name], name).copy() for name in names}
        for source in self.sources:
            column, new = columns[source.column], values[source.forecasts, source.slots]
            column[source.rows] = np.where(np.isfinite(column[source.rows]), new, column[source.rows])
        return columns


def gather_wide(frame: pd.DataFrame, layout: Layout, carried: list[str]) -> Cells:
    """Each row holds one forecast of each model that has columns. `carried` are the columns to keep."""
    names = list(dict.fromkeys(own.model for own in layout.stated))
    levels = sorted({own.level for own in layout.stated if own.level is not None})
    members = [own.column for own in layout.stated if own.member]
    n, sources = len(frame), []
    values = _empty(n * len(names), len(levels) + len(members) + 1)
    taken: dict[tuple[str, int], str] = {}
    for own in layout.stated:
        if own.level is not None:
            slot = levels.index(own.level)
        else:
            slot = len(levels) + (members.index(own.column) if own.member else len(members))
        if (twin := taken.setdefault((own.model, slot), own.column)) != own.column:
            raise InputError(f"Columns {twin!r} and {own.column!r} state the same quantile. Remove one.")
        forecasts = names.index(own.model) * n + np.arange(n)
        values[forecasts, slot] = _finite(frame[own.column])
        sources.append(Source(own.column, slice(None), forecasts, slot))
    rows = np.tile(np.arange(n), len(names))
    keys = frame[carried].iloc[rows].reset_index(drop=True)
    models = _models(keys, layout, pd.Categorical.from_codes(np.repeat(np.arange(len(names)), n), names))
    y = _finite(frame[layout.target])[rows] if layout.target else np.full(len(rows), np.nan)
    return Cells(keys, models, values, np.array(levels, dtype=float), len(members), y, sources)


def gather_long(frame: pd.DataFrame, layout: Layout, carried: list[str]) -> Cells:
    """Each row holds one value. Rows that agree in the columns `carried` are one forecast."""
    assert layout.value is not None
    notes: list[str] = []
    stated = _finite(frame[layout.value])
    if cells := _gather_grid(frame, layout, carried, stated):
        return cells
    forecast, heads = _forecast_of_rows(frame, carried)
    keys, models = _keys(frame, layout, carried, heads)

    quantile_rows, member_rows, point_rows = _rows_by_kind(frame, layout, ~np.isnan(stated), notes)
    level_slots, levels = _level_slots(frame, layout, quantile_rows)
    member_slots = _member_slots(frame, layout, member_rows, forecast)
    n_members = int(member_slots.max(initial=-1)) + 1
    sources = [
        Source(layout.value, quantile_rows, forecast[quantile_rows], level_slots),
        Source(layout.value, member_rows, forecast[member_rows], len(levels) + member_slots),
    ]
    for place, rows in enumerate(point_rows):
        sources.append(Source(layout.value, rows, forecast[rows], len(levels) + n_members + place))
    values = _empty(len(heads), len(levels) + n_members + len(point_rows))
    for source in sources:
        values[source.forecasts, source.slots] = stated[source.rows]
    if repeats := sum(len(source.forecasts) for source in sources) - np.count_nonzero(~np.isnan(values)):
        for source in sources:
            differing = values[source.forecasts, source.slots] != stated[source.rows]
            _refuse_conflict(keys, source.forecasts[differing], "values for the same quantile or point")
        notes.append(f"Counted {row_count(int(repeats))} that repeat another only once.")

    y = np.full(len(heads), np.nan)
    if layout.target:
        y = _outcomes(_finite(frame[layout.target]), forecast, heads, keys)
    return Cells(keys, models, values, levels, n_members, y, sources, notes)


def _gather_grid(frame: pd.DataFrame, layout: Layout, carried: list[str], stated: Floats) -> Cells | None:
    """Most tables list the same rising levels for one forecast after another, and need only be reshaped."""
    if not (layout.value and layout.quantile) or frame[layout.quantile].dtype != float:
        return None
    written = frame[layout.quantile].to_numpy()
    size = int(np.argmin(np.append(np.diff(written[:_MOST_LEVELS]) > 0, False))) + 1
    if size == 1 or len(frame) % size or not np.array_equal(written[size:], written[:-size]):
        return None
    if layout.kind and not (frame[layout.kind] == "quantile").all():
        return None
    for name in filter(None, [*carried, layout.target]):
        changed = changes(frame[name])
        if np.count_nonzero(changed) > np.count_nonzero(changed[::size]):
            return None
    levels = _level_slots(frame.head(size), layout, slice(None))[1]
    if len(levels) < size:
        return None
    heads, forecasts = slice(0, None, size), np.arange(len(frame) // size)
    y = _finite(frame[layout.target].iloc[heads]) if layout.target else np.full(len(forecasts), np.nan)
    sources = [Source(layout.value, slice(slot, None, size), forecasts, slot) for slot in range(size)]
    keys, models = _keys(frame, layout, carried, heads)
    return Cells(keys, models, stated.reshape(-1, size), levels, 0, np.array(y), sources)


def _keys(
    frame: pd.DataFrame, layout: Layout, carried: list[str], heads: Positions | slice
) -> tuple[pd.DataFrame, pd.Categorical]:
    """The identifying columns and the model of each forecast of a long table."""
    keys = frame[carried].iloc[heads].reset_index(drop=True).copy()
    if layout.name == "forecast hub" and "target" in keys:
        keys["target"] = keys["target"].astype(str).str.replace(_HORIZON_IN_TARGET, "", regex=True)
    return keys, _models(keys, layout, pd.Categorical.from_codes(np.zeros(len(keys), int), [ONLY_MODEL]))


def _refuse_conflict(keys: pd.DataFrame, forecasts: Positions, what: str) -> None:
    if len(forecasts):
        raise InputError(
            f"One forecast has two different {what} ({describe_row(keys, forecasts[0])}). Name every "
            "column that tells forecasts apart, with --series, --origin, --time and --compare."
        )


def describe_row(keys: pd.DataFrame, row: int) -> str:
    """A row's identifying values, for a message."""
    values = (f"{name} {quoted(labels_of(keys[name].iloc[[row]])[1][0])}" for name in keys.columns)
    return listing(list(values), 6) or "no column identifies it"


def _empty(rows: int, columns: int) -> Floats:
    if rows * columns > MAX_CELLS:
        raise LimitError(
            f"{rows:,} forecasts with {columns:,} distinct levels or members are more than {MAX_CELLS:,} "
            "values. Check that --quantile names the column of levels, or audit fewer models at a time."
        )
    return np.full((rows, columns), np.nan)


def _finite(column: pd.Series) -> Floats:
    """An infinite quantile states nothing, and an infinite outcome is none."""
    values = numbers(column, f"Column {column.name!r}")
    infinite = np.isinf(values)
    return np.where(infinite, np.nan, values) if infinite.any() else values


def _models(keys: pd.DataFrame, layout: Layout, by_column: pd.Categorical) -> pd.Categorical:
    if layout.model is None:
        return by_column
    codes, names = labels_of(keys[layout.model])
    if len(by_column.categories) == 1:
        distinct = pd.Categorical(names)
        return pd.Categorical.from_codes(distinct.codes[codes], distinct.categories)
    return pd.Categorical(names[codes] + " " + np.asarray(by_column, dtype=object))


def _forecast_of_rows(frame: pd.DataFrame, names: list[str]) -> tuple[Positions, Positions]:
    """Each row's forecast, and each forecast's first row. A run of alike rows is looked up only once."""
    changed = np.arange(len(frame)) == 0
    for name in names:
        changed |= changes(frame[name])
        if np.count_nonzero(changed) > len(frame) / 2:
            codes = codes_of(frame, names)
            return codes, first_rows(codes)
    starts = np.flatnonzero(changed)
    codes = codes_of(frame[names].iloc[starts], names)
    return np.repeat(codes, np.diff(starts, append=len(frame))), starts[first_rows(codes)]


def _rows_by_kind(
    frame: pd.DataFrame, layout: Layout, stated: Mask, notes: list[str]
) -> tuple[Positions | slice, Positions | slice, list[Positions | slice]]:
    """The rows of quantiles, of samples, and of each kind of point."""

    def where(mask: Mask) -> Positions | slice:
        mask = mask & stated
        return slice(None) if mask.all() else np.flatnonzero(mask)

    nowhere = slice(0)
    if layout.kind is None:
        if layout.quantile:
            levelled = frame[layout.quantile].notna().to_numpy()
            return where(levelled), nowhere, [where(~levelled)]
        return (nowhere, where(stated), [nowhere]) if layout.sample else (nowhere, nowhere, [where(stated)])
    starts = np.flatnonzero(changes(frame[layout.kind]))
    codes, kinds = labels_of(frame[layout.kind].iloc[starts])
    codes = np.repeat(codes, np.diff(starts, append=len(frame)))
    kinds = np.char.lower(kinds.astype(str))
    read = ("quantile", *(["sample"] if layout.sample else []), *_POINT_KINDS)
    if others := sorted(set(kinds.tolist()) - set(read)):
        left = int(np.isin(kinds, others)[codes].sum())
        notes.append(f"Left out {row_count(left)} of type {listing(others)}, which state no quantity.")
    rows = {kind: where((kinds == kind)[codes]) for kind in read if kind in kinds}
    points = [rows[kind] for kind in _POINT_KINDS if kind in rows]
    return rows.get("quantile", nowhere), rows.get("sample", nowhere), points or [nowhere]


def _level_slots(frame: pd.DataFrame, layout: Layout, rows: Positions | slice) -> tuple[Positions, Floats]:
    if layout.quantile is None:
        return np.empty(0, dtype=np.intp), np.empty(0)
    codes, written = pd.factorize(frame[layout.quantile].iloc[rows])
    text = pd.Series(np.asarray(written, dtype=str), dtype=object).str.replace(",", ".")
    given = pd.to_numeric(text.str.strip("qQpP%_ "), errors="coerce").to_numpy(float)
    if len(given) and given.max() > 1:
        given = given / 100
    if (wrong := ~((given >= 0) & (given <= 1))).any() or (codes < 0).any():
        example = quoted(written[wrong.argmax()]) if wrong.any() else "an empty cell"
        raise InputError(
            f"Column {layout.quantile!r} must hold the quantiles' levels, such as 0.9 or 90, and holds "
            f"{example}. Correct it, or name another column with --quantile."
        )
    # Levels that were stored in single precision, or reached by adding, are the same levels.
    levels, slots = np.unique(given.round(7), return_inverse=True)
    return codes if (slots == np.arange(len(slots))).all() else slots[codes], levels


def _member_slots(
    frame: pd.DataFrame, layout: Layout, rows: Positions | slice, forecast: Positions
) -> Positions:
    own = forecast[rows]
    if layout.sample is None or not len(own):
        return np.empty(0, dtype=np.intp)
    codes = pd.factorize(frame[layout.sample].iloc[rows])[0]
    ids = pd.DataFrame({"forecast": own, "sample": np.where(codes < 0, ~np.arange(len(codes)), codes)})
    distinct = codes_of(ids, ["forecast", "sample"])
    return ids.iloc[first_rows(distinct)].groupby("forecast").cumcount().to_numpy()[distinct]


def _outcomes(in_rows: Floats, forecast: Positions, heads: Positions, keys: pd.DataFrame) -> Floats:
    y = in_rows[heads]
    odd = np.flatnonzero(in_rows != y[forecast])
    odd = odd[~np.isnan(in_rows[odd])]
    _refuse_conflict(keys, forecast[odd[~np.isnan(y[forecast[odd]])]], "outcomes")
    y[forecast[odd]] = in_rows[odd]
    return y
