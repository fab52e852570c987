"""Any table as finite numbers: what was learned from the training rows, without scikit-learn."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd

from calibrant.core.errors import CalibrantWarning, InputError
from calibrant.core.rows import Inputs
from calibrant.tables import limits
from calibrant.tables.codings import Coding, NumberCoding, TextCoding, learn_coding
from calibrant.tables.frames import as_frame, check_not_repeated, match_columns
from calibrant.tables.words import Kind

Table: TypeAlias = pd.DataFrame | np.ndarray


@dataclass(frozen=True)
class Encoding:
    """A coding for each input. Columns are found by name if training's were `named`, else by position."""

    codings: list[Coding]
    named: bool

    @cached_property
    def inputs(self) -> dict[str, Kind]:
        """The kind of each input column, in order. The columns of an array are "1", "2", ..."""
        return {coding.name: coding.kind for coding in self.codings}

    @cached_property
    def source_positions(self) -> np.ndarray:
        """For each output column, the position of the input that it comes from."""
        return np.repeat(np.arange(len(self.codings)), np.diff(self._starts))

    def output_names(self, names: list[str] | None = None) -> list[str]:
        """Such as "age", "age is missing" and "city = Oslo". `names` stand in for those of the inputs."""
        pairs = zip(names or self.inputs, self.codings, strict=True)
        return [f"{name}{ending}" for name, coding in pairs for ending in coding.outputs()]

    def transform(self, X: Inputs) -> np.ndarray:
        """Encode rows. Each column is read as the kind that it had in training."""
        table = self.select(X)
        numeric = _stored_as_numbers(table) & ~np.isnan(self._means)
        values = _floats(table, numeric)
        finite = np.isfinite(values)
        if not finite.all():
            values = np.where(finite, values, self._means[numeric])
        if numeric.all() and not self._flags_gaps.any():
            return values if values.flags.writeable or values is table else values.copy()

        limits.check_shape("The encoded table", len(table), self._starts[-1])
        encoded = np.zeros((len(table), self._starts[-1]), order="F")
        starts, flagged = self._starts[:-1][numeric], self._flags_gaps[numeric]
        encoded[:, starts] = values
        encoded[:, starts[flagged] + 1] = ~finite[:, flagged]
        notes: list[str] = []
        for position in np.flatnonzero(~numeric & ~self._is_blank).tolist():
            start, stop = self._starts[position : position + 2]
            self.codings[position].write(_column(table, position), encoded[:, start:stop], notes)
        _warn(notes)
        return encoded

    def unusual(self, X: Inputs) -> np.ndarray:
        """For each row, its first category or gap that training never had; empty if there is none."""
        table = self.select(X)
        reasons = np.full(len(table), "", dtype=object)
        gaps = np.asarray(pd.isna(table))
        for position, coding in reversed(list(enumerate(self.codings))):
            if isinstance(coding, TextCoding):
                unseen = coding.codes(_column(table, position)) < 0
                reasons[unseen] = f"{coding.name}: new category"
                reasons[unseen & gaps[:, position]] = f"{coding.name}: missing"
            elif coding.kind != "text" and not coding.flags_gaps:
                reasons[gaps[:, position]] = f"{coding.name}: missing"
        return reasons

    def select(self, X: Inputs) -> Table:
        """The columns of X that training had, in training's order."""
        table, named = _as_table(X)
        if named and self.named:
            assert isinstance(table, pd.DataFrame)
            wanted, names = list(self.inputs), table.columns.tolist()
            if names == wanted:
                return table
            found = match_columns(wanted, names)
            if isinstance(X, pd.DataFrame):
                check_not_repeated(X.columns.tolist(), found)
            return table[found]
        if table.shape[1] != len(self.codings):
            raise InputError(
                f"X has {table.shape[1]} features, but TableEncoder is expecting {len(self.codings)} "
                "features as input. Pass the columns that it was trained on."
            )
        return table

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *(len(coding.outputs()) for coding in self.codings)])

    @cached_property
    def _means(self) -> np.ndarray:
        """NaN for any input that did not hold numbers."""
        means = [
            coding.mean if isinstance(coding, NumberCoding) and coding.kind == "number" else None
            for coding in self.codings
        ]
        return np.array(means, dtype=float)

    @cached_property
    def _is_blank(self) -> np.ndarray:
        return np.array([isinstance(coding, NumberCoding) and coding.mean is None for coding in self.codings])

    @cached_property
    def _flags_gaps(self) -> np.ndarray:
        return np.array([isinstance(coding, NumberCoding) and coding.flags_gaps for coding in self.codings])


def learn_encoding(X: Inputs, max_categories: int = 30) -> Encoding:
    """Learn each column's kind, and its mean or its categories."""
    table, named = _as_table(X)
    if 0 in table.shape:
        raise InputError(f"Cannot learn from a table of shape {table.shape}: it needs rows and inputs.")
    limits.check_shape("The table", *table.shape)
    numeric = _stored_as_numbers(table)
    means = np.full(table.shape[1], np.nan)
    with np.errstate(invalid="ignore"):
        means[numeric] = _floats(table, numeric).mean(axis=0)
    notes: list[str] = []
    codings = [
        NumberCoding(name, "number", mean)
        if np.isfinite(mean)
        else learn_coding(name, _column(table, position), max_categories, notes)
        for position, (name, mean) in enumerate(zip(as_frame(table).columns, means.tolist(), strict=True))
    ]
    _warn(notes)
    return Encoding(codings, named)


def _as_table(X: Inputs) -> tuple[Table, bool]:
    """X as a pandas frame or a two-dimensional array of numbers, and whether its columns have real names."""
    if isinstance(X, pd.DataFrame):
        return as_frame(X), any(isinstance(name, str) for name in X.columns.tolist())
    if hasattr(X, "collect_schema") or hasattr(X, "columns"):
        return as_frame(X), True
    if hasattr(X, "toarray"):
        raise TypeError("Sparse data was passed, but dense data is required. Convert it with .toarray().")
    if not isinstance(X, np.ma.MaskedArray):
        X = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if X.ndim != 2:
        raise InputError(
            f"Expected a table of rows and columns; got an array of shape {X.shape}. Reshape your data: "
            "reshape(-1, 1) makes it one column, and reshape(1, -1) one row."
        )
    if X.shape[1] == 0:
        raise InputError(f"Found 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    return (X if type(X) is np.ndarray and X.dtype.kind in "biuf" else as_frame(X)), False


def _stored_as_numbers(table: Table) -> np.ndarray:
    if isinstance(table, np.ndarray):
        return np.ones(table.shape[1], dtype=bool)
    return np.array([isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in table.dtypes.tolist()])


def _floats(table: Table, chosen: np.ndarray) -> np.ndarray:
    if isinstance(table, np.ndarray):
        return np.asarray(table if chosen.all() else table[:, chosen], dtype=float)
    return np.asarray((table if chosen.all() else table.take(np.flatnonzero(chosen), axis=1)).to_numpy(float))


def _column(table: Table, position: int) -> pd.Series:
    return pd.Series(table[:, position]) if isinstance(table, np.ndarray) else table[table.columns[position]]


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, CalibrantWarning, stacklevel=4)
