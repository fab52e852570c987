"""Any table in memory as a pandas frame, and its columns by the names that people type."""

import re
import unicodedata
import warnings
from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import pandas as pd

from calibrant.core.errors import CalibrantWarning, InputError, suggestion
from calibrant.core.rows import Inputs
from calibrant.core.wording import quoted
from calibrant.tables.conversion import Spelling
from calibrant.tables.limits import check_magnitude
from calibrant.tables.series import as_floats, kind_of, retype
from calibrant.tables.words import name_key


def as_frame(X: Inputs) -> pd.DataFrame:
    """An array, a series or any library's frame as a pandas frame with distinct text column names.

    The columns of an array are named "1", "2", ... Data is shared where it can be.
    """
    if isinstance(X, pd.Series):
        X = X.to_frame("1" if X.name is None else X.name)
    elif isinstance(X, dict):
        X = pd.DataFrame(X)
    elif not isinstance(X, pd.DataFrame | np.ndarray | list | tuple):
        X = _from_other_library(X)
    if not isinstance(X, pd.DataFrame):
        return _from_array(X)
    names = X.columns.tolist()
    if all(isinstance(name, str) for name in names) and len(set(names)) == len(names):
        return X
    return X.set_axis(distinct_names(names), axis="columns")


def _from_other_library(X: Inputs) -> Inputs:
    import narwhals

    table = narwhals.from_native(X, pass_through=True, allow_series=True)
    if isinstance(table, narwhals.LazyFrame):
        table = table.collect()
    if isinstance(table, narwhals.Series):
        table = table.to_frame()
    return table.to_pandas() if isinstance(table, narwhals.DataFrame) else X


def _from_array(X: Inputs) -> pd.DataFrame:
    if hasattr(X, "toarray"):
        X = X.toarray()
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float if X.dtype.kind in "biuf" else object), np.nan)
    # Rows that mix numbers and text must not all become text.
    values = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if values.dtype.names:
        return pd.DataFrame(values)
    if values.ndim not in (1, 2):
        raise InputError(f"Expected a table of rows and columns; got an array of shape {values.shape}.")
    frame = pd.DataFrame(values, copy=False)
    frame.columns = [str(position) for position in range(1, frame.shape[1] + 1)]
    return frame.infer_objects() if values.dtype == object else frame


def distinct_names(written: Iterable[object]) -> list[str]:
    """Tidy column names. An empty one becomes "unnamed 3", and a second "x" becomes "x_2"."""
    names = [
        " ".join(unicodedata.normalize("NFC", str(name)).split()) or f"unnamed {position}"
        for position, name in enumerate(written, 1)
    ]
    taken, uses = set(names), dict.fromkeys(names, 0)
    for position, name in enumerate(list(names)):
        uses[name] += 1
        if uses[name] > 1:
            while f"{name}_{uses[name]}" in taken:
                uses[name] += 1
            names[position] = f"{name}_{uses[name]}"
            taken.add(names[position])
    return names


def match_name(name: object, names: Iterable[str]) -> str | None:
    """The one of `names` that is meant, forgiving letter case and spacing, then underscores and dots."""
    names = list(names)
    if name in names:
        return str(name)
    for key in (name_key, _bare_key):
        wanted = key(name)
        found = [candidate for candidate in names if key(candidate) == wanted]
        if len(found) > 1:
            raise InputError(f"{name!r} could be column {found[0]!r} or {found[1]!r}. Spell it exactly.")
        if found:
            return found[0]
    return None


def match_columns(wanted: list[str], names: list[str]) -> list[str]:
    """For each column that a model needs, its name among `names`."""
    exact = set(wanted) & set(names)
    spare = [name for name in names if name not in exact]
    found = [name if name in exact else match_name(name, spare) for name in wanted]
    lacking = [
        name
        for name, match in zip(wanted, found, strict=True)
        if match is None or (match != name and found.count(match) > 1)
    ]
    if lacking:
        listed = ", ".join(map(repr, lacking[:10])) + (" and more" if len(lacking) > 10 else "")
        nearest = suggestion(lacking[0], set(spare) - set(found))
        raise InputError(
            f"The table lacks columns that the model was trained on: {listed}. Add or rename them."
            + (f" {nearest}" if nearest.endswith("?") else "")
        )
    return [str(name) for name in found]


def check_not_repeated(written: Sequence[Hashable], used: Iterable[str]) -> None:
    """Refuse to use the first of several columns with one name, unless the others are used too."""
    if len(set(written)) == len(written):
        return
    used = set(used)
    first: dict[Hashable, str] = {}
    for raw, name in zip(written, distinct_names(written), strict=True):
        if str(raw).strip() and first.setdefault(raw, name) in used and name not in used:
            raise InputError(
                f"The table has more than one column named {raw!r}, which the model needs. "
                "Remove or rename the others."
            )


def _bare_key(name: object) -> str:
    # Between digits a mark carries meaning: x1.5 is not x15.
    return re.sub(r"^# |(?<!\d)[ _.]|[ _.](?!\d)|(?<=[^\W\d])-(?=\w)", "", name_key(name))


def find_column(frame: pd.DataFrame | list[str], name: str | int) -> str:
    """The real name of a column given by name, loosely spelled, or by position counted from one."""
    names = list(frame)
    if (found := match_name(str(name), names)) is not None:
        return found
    if re.fullmatch(r"\d{1,9}", str(name).strip()):
        if 1 <= int(name) <= len(names):
            return str(names[int(name) - 1])
        raise InputError(f"There is no column {name}: columns are counted from 1 to {len(names)}.")
    if names == [str(position) for position in range(1, len(names) + 1)]:
        raise InputError(
            f"There is no column {name!r}: the table has no header. Give a position, 1 to {len(names)}."
        )
    raise InputError(f"There is no column {name!r}. {suggestion(name, names)}")


def find_columns(frame: pd.DataFrame | list[str], names: Iterable[str | int]) -> list[str]:
    """As `find_column` for several names, which may also be joined by commas."""
    found = []
    for name in [names] if isinstance(names, str) else names:
        listed = "," in str(name) and match_name(name, frame) is None
        parts = [part for part in str(name).split(",") if part.strip()] if listed else [name]
        found += [find_column(frame, part) for part in parts]
    return list(dict.fromkeys(found))


def numeric_column(frame: pd.DataFrame, name: str | int) -> np.ndarray:
    """A column as floats, with NaN for gaps; an error if it holds anything but numbers."""
    name = find_column(frame, name)
    notes: list[str] = []
    column = retype(frame[name], Spelling(), notes)
    if kind_of(column) == "text":
        others = column[pd.to_numeric(column.astype(object), errors="coerce").isna()].dropna()
        if len(others):
            raise InputError(
                f"Column {name!r} must hold numbers, but holds text such as {quoted(others.iloc[0])}. "
                "Choose another column, or correct those cells."
            )
        column = pd.to_numeric(column.astype(object))
    if kind_of(column) == "date":
        raise InputError(f"Column {name!r} must hold numbers, but holds dates. Choose another column.")
    for note in notes:
        warnings.warn(note, CalibrantWarning, stacklevel=2)
    values = as_floats(column)
    check_magnitude(str(name), values)
    return values
