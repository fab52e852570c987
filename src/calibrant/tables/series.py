"""Typing columns that arrive in a frame, by the same rules as those read from a file."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from calibrant.core.errors import InputError
from calibrant.tables.conversion import Kinds, Spelling, type_columns
from calibrant.tables.numerals import exceeds_floats
from calibrant.tables.words import Kind, matches

_MOST_CODES = 50
_KINDS: dict[str, Kind] = {"b": "boolean", "M": "date", **dict.fromkeys("iufm", "number")}


def kind_of(column: pd.Series) -> Kind:
    """The kind that a column's dtype stands for."""
    return _KINDS.get(column.dtype.kind, "text")


def stored_frame(block: pa.Table) -> pd.DataFrame:
    """A block as a frame. Long whole numbers beside gaps become text, since floats would merge them."""
    for position, column in enumerate(block.columns):
        if (
            pa.types.is_integer(column.type)
            and 0 < column.null_count < len(column)
            and exceeds_floats(column)
        ):
            codes = column.cast(pa.string()).dictionary_encode()
            block = block.set_column(position, block.column_names[position], codes)
    return block.to_pandas(date_as_object=False)


def retype_frame(frame: pd.DataFrame, spelling: Spelling, kinds: Kinds, notes: list[str]) -> pd.DataFrame:
    """Find the numbers, dates and booleans that a frame holds as text or objects."""
    frame = frame.copy(deep=False)
    for name, dtype in frame.dtypes.items():
        if kinds.get(name) or not (isinstance(dtype, np.dtype) and dtype.kind in "biuf"):
            column = frame[name]
            if (typed := retype(column, spelling, notes, kinds.get(name))) is not column:
                frame[name] = typed.array
    return frame


def retype(column: pd.Series, spelling: Spelling, notes: list[str], kind: Kind | None = None) -> pd.Series:
    """One column as the given kind, or else as the kind that it holds."""
    held, name = kind_of(column), str(column.name)
    if column.dtype.kind == "c":
        raise InputError(f"Complex data not supported: split column {name!r} into two real ones.")
    if kind in (held, "text") or (held, kind) == ("boolean", "number"):
        return column
    if kind is None and (held != "text" or isinstance(column.dtype, pd.CategoricalDtype)):
        return column
    if column.dtype == object and types.infer_dtype(column) in ("floating", "mixed-integer-float", "decimal"):
        return retype(pd.to_numeric(column).astype(float), spelling, notes, kind)
    text = as_text(column)
    if kind is None and types.infer_dtype(column) == "string" and _are_few_digits(text):
        return column
    typed = pd.Series(type_columns({name: text}, spelling, {name: kind}, notes)[name], name=column.name)
    return typed.set_axis(column.index)


def as_text(column: pd.Series) -> pa.ChunkedArray:
    """Any column as strings, with whole numbers spelled alike whether they are stored as floats or not."""
    if isinstance(column.dtype, pd.StringDtype):
        text = pa.array(column.array)
        return text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])
    try:
        rows, values = pd.factorize(column)
    except TypeError:  # lists and other things that cannot be hashed
        rows, values = pd.factorize(column.map(str, na_action="ignore"))
    words = list(map(as_word, values))
    return pa.chunked_array([pa.array(words, pa.large_string()).take(pa.array(rows, mask=rows < 0))])


def as_word(cell: object) -> str:
    """One cell as `as_text` spells it; empty for a gap."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float | np.floating) and cell.is_integer():
        return str(int(cell))
    return "" if pd.isna(cell) is True else str(cell)


def as_floats(column: pd.Series) -> np.ndarray:
    """A typed column as floats with NaN for gaps: dates in days since 1970, durations in seconds."""
    if column.dtype.kind == "M":
        return (as_datetime_array(column) - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))


def as_datetime_array(column: pd.Series) -> np.ndarray:
    """A column of dates as NumPy datetimes, in UTC if it has a time zone."""
    if isinstance(column.dtype, np.dtype):
        return np.asarray(column)
    return np.asarray(pd.to_datetime(column, utc=True).dt.tz_localize(None))


def _are_few_digits(text: pa.ChunkedArray) -> bool:
    """Digits that someone chose to store as text, and that are few enough to be categories."""
    if not matches(text.slice(0, _MOST_CODES).drop_null(), r"^\d+$").all():
        return False
    words = pc.unique(text).drop_null()
    return 0 < len(words) <= _MOST_CODES and bool(matches(words, r"^\d+$").all())
