"""Splitting a table into inputs, target, groups and time."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from calibrant.core.errors import InputError, LimitError
from calibrant.core.rows import Inputs
from calibrant.core.wording import counted
from calibrant.tables.conversion import Spelling
from calibrant.tables.frames import as_frame, find_column, find_columns, numeric_column
from calibrant.tables.limits import MAX_CATEGORIES, check_magnitude
from calibrant.tables.series import as_datetime_array, as_floats, as_text, kind_of, retype, retype_frame

_IDENTIFIER_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|idx|nr|no\.?)$|^id[\W_]|^unnamed|^#$"
    r"|^(index|instant|serial|(row|record|case|obs|line)[\W_]?(id|num|number|index)?)$)|[a-z](Id|ID)$"
)
_ROWS_TO_JUDGE = 8
_ROWS_THAT_RULE_OUT_CHANCE = 200

_Values: TypeAlias = np.ndarray | pd.Series


@dataclass(frozen=True)
class Selection:
    """The rows that have a target. `notes` says in sentences what `left_out` and `n_dropped` hold."""

    X: pd.DataFrame
    y: np.ndarray
    groups: np.ndarray | None
    time: np.ndarray | None
    target: str
    left_out: dict[str, str]
    n_dropped: int
    notes: list[str]
    rows: np.ndarray  # the position in the table of each row that was kept
    weights: np.ndarray | None = None


def select_columns(
    frame: Inputs,
    target: str | int,
    *,
    features: Iterable[str | int] | None = None,
    group: str | int | None = None,
    time: str | int | None = None,
    weight: str | int | None = None,
    exclude: Iterable[str | int] = (),
    numeric_target: bool = True,
) -> Selection:
    """Choose the inputs for `target`, and drop the rows that lack a target, group, time or weight.

    Unless `features` names them, the group, time, weight, row numbers, identifiers and empty columns
    are not inputs. `X` may be left with no column.

    Parameters
    ----------
    frame
        The table.
    target
        The column to predict.
    features
        The inputs; by default every other useful column.
    group
        The column that says which rows belong together.
    time
        The column that says when each row happened.
    weight
        The column that says how much each row counts.
    exclude
        Columns that must not be inputs.
    numeric_target
        Whether the target must hold numbers.

    Examples
    --------
    >>> frame = pd.DataFrame({"area": [54.5, 71.0, 38.0], "price": [412, 530, 298]})
    >>> list(select_columns(frame, "price").X.columns)
    ['area']
    """
    frame = as_frame(frame)
    target = find_column(frame, target)
    roles = [None if name is None else find_column(frame, name) for name in (group, time, weight)]
    group, time, weight = roles
    if target in roles:
        raise InputError(f"{target!r} is the target, so it cannot also be the group, the time or the weight.")
    excluded = {target, *find_columns(frame, exclude)}
    if features is None:
        inputs = [name for name in frame.columns if name not in excluded and name not in roles]
    else:
        inputs = find_columns(frame, features)
        if target in inputs:
            raise InputError(
                f"{target!r} is the target, so it cannot also be an input. Take it off --features."
            )
        inputs = [name for name in inputs if name not in excluded]

    notes: list[str] = []
    X = retype_frame(frame[inputs], Spelling(), {}, notes)
    notes = [note for note in notes if note not in frame.attrs.get("notes", ())]
    left_out = _unusable_columns(X, named=features is not None)
    if left_out:
        listed = ", ".join(f"{name} ({reason})" for name, reason in left_out.items())
        notes.append(f"Left out of the inputs: {listed}. Name a column in --features to use it.")

    y = numeric_column(frame, target) if numeric_target else frame[target]
    needed: dict[str | None, _Values] = {target: y}
    if group is not None:
        needed[group] = frame[group]
    if time is not None:
        needed[time] = _times(frame, time)
    if weight is not None:
        needed[weight] = _weights(frame, weight)
    keep = _complete_rows(needed, notes)
    X = X.drop(columns=list(left_out))
    X = (X if keep.all() else X[keep]).reset_index(drop=True)
    X.attrs = {}
    for name, column in X.select_dtypes("float64").items():
        check_magnitude(name, column.to_numpy())
    kept = {name: _kept(values, keep) for name, values in needed.items()}
    return Selection(
        X=X,
        y=kept[target],
        groups=kept.get(group),
        time=kept.get(time),
        target=target,
        left_out=left_out,
        n_dropped=int((~keep).sum()),
        notes=notes,
        rows=np.flatnonzero(keep),
        weights=kept.get(weight),
    )


def _kept(values: _Values, keep: np.ndarray) -> np.ndarray:
    is_nullable = isinstance(values.dtype, pd.BooleanDtype)
    return np.asarray(values[keep].tolist() if is_nullable else values[keep])


def _times(frame: pd.DataFrame, name: str) -> np.ndarray:
    column = retype(frame[name], Spelling(), [])
    if kind_of(column) == "date":
        return as_datetime_array(column)
    try:
        return numeric_column(frame, name)
    except InputError:
        raise InputError(
            f"Column {name!r} cannot order the rows in time: it holds text such as "
            f"{column.dropna().iloc[0]!r}. Give a column of numbers, or of dates such as 2024-01-31."
        ) from None


def _weights(frame: pd.DataFrame, name: str) -> np.ndarray:
    weights = numeric_column(frame, name)
    if (weights < 0).any():
        raise InputError(f"Weights cannot be negative, and column {name!r} holds {np.nanmin(weights):g}.")
    return np.where(weights > 0, weights, np.nan)  # a row that counts for nothing is left out


def _complete_rows(needed: dict[str | None, _Values], notes: list[str]) -> np.ndarray:
    keep = np.ones(len(next(iter(needed.values()))), dtype=bool)
    for name, values in needed.items():
        present = np.asarray(np.isfinite(values) if values.dtype == float else pd.notna(values))
        if n_lost := int((keep & ~present).sum()):
            notes.append(f"Left out {counted(n_lost, 'row')} with no usable value of {name}.")
        keep &= present
        if not keep.any():
            raise InputError(f"No row has a usable value of {name!r}. Check that column, or choose another.")
    return keep


def _unusable_columns(X: pd.DataFrame, named: bool) -> dict[str, str]:
    reasons = {}
    for name, column in X.items():
        if named:
            if kind_of(column) == "text" and (n := _n_distinct(column)) > MAX_CATEGORIES:
                raise LimitError(
                    f"Column {name!r} has {n:,} categories; the limit is {MAX_CATEGORIES:,}. "
                    "Merge its rare categories, or take it off --features."
                )
        elif reason := _why_unusable(name, column):
            reasons[name] = reason
    if len(reasons) == X.shape[1]:
        # With nothing else to go on, 1, 2, 3, ... under a name such as "day" is the input.
        for name, reason in reasons.items():
            if reason == "row number" and not _IDENTIFIER_NAME.search(name):
                return {other: why for other, why in reasons.items() if other != name}
    return reasons


def _n_distinct(column: pd.Series) -> int:
    return len(as_text(column).drop_null().unique())


def _why_unusable(name: str, column: pd.Series) -> str | None:
    if column.dtype == float and (column.to_numpy()[:100] > np.floor(column.to_numpy()[:100])).any():
        return None  # measurements: the usual case, settled without a pass over the column
    n_filled = int(column.count())
    if n_filled == 0:
        return "empty"
    kind = kind_of(column)
    named_so = _IDENTIFIER_NAME.search(name) is not None
    if kind == "text":
        n_distinct = _n_distinct(column)
        if n_distinct > 0.9 * n_filled and (named_so or n_filled >= _ROWS_TO_JUDGE):
            return "identifier"
        return f"more than {MAX_CATEGORIES:,} categories" if n_distinct > MAX_CATEGORIES else None
    if kind != "number" or not (named_so or n_filled >= _ROWS_TO_JUDGE):
        return None
    values = as_floats(column)
    first = values[:1000][np.isfinite(values[:1000])]
    if (first != np.rint(first)).any() or len(np.unique(first)) < 0.9 * len(first):
        return None
    if _counts_rows(values, named_so):
        return "row number"
    return "identifier" if named_so and column.nunique() > 0.9 * n_filled else None


def _counts_rows(values: np.ndarray, named_so: bool) -> bool:
    """Whether the values are consecutive whole numbers, and not a short run of years, ages or doses."""
    ordered = np.sort(values)
    if not (ordered[1:] == ordered[:-1] + 1).all():
        return False
    in_order = bool((ordered == values).all())
    are_years = ordered[0] >= 1500 and ordered[-1] <= 2200
    long_run = len(values) >= _ROWS_THAT_RULE_OUT_CHANCE and not are_years
    counts_from_start = ordered[0] in (0, 1)
    return named_so or (in_order and counts_from_start) or (long_run and (in_order or counts_from_start))
