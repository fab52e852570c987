"""Thresholds of their own for the categories of one column."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Self

import numpy as np
import pandas as pd

from calibrant.conformal import Calibration, rows_needed
from calibrant.core.arrays import Floats, Positions
from calibrant.core.errors import CalibrantWarning, InputError
from calibrant.core.rows import Inputs
from calibrant.tables import as_frame, find_column


@dataclass(frozen=True)
class Categories:
    """The `labels` met in calibration, and each calibration row's position among them."""

    column: str | int
    labels: list[str]
    codes: Positions

    @classmethod
    def learn(cls, column: str | int, X: Inputs, level: float) -> Self:
        """The categories of the calibration rows, with a warning about those that are too small."""
        codes, labels = labelled(X, column)
        small = int((np.bincount(codes) < rows_needed(level)).sum())
        if small:
            warnings.warn(
                f"{small:,} of the {len(labels):,} categories of column {column!r} have fewer than the "
                f"{rows_needed(level)} calibration rows that they need, so they get the overall interval.",
                CalibrantWarning,
                stacklevel=4,
            )
        return cls(column, labels, codes)

    @property
    def counts(self) -> Positions:
        """The calibration rows of each category."""
        return np.bincount(self.codes[self.codes >= 0])

    def codes_of(self, X: Inputs) -> Positions:
        """Each row's category; −1 for one that calibration never met."""
        codes, labels = labelled(X, self.column)
        return pd.Index(self.labels).get_indexer(labels)[codes]

    def thresholds(
        self,
        rule: Callable[[Calibration, float], Floats],
        calibration: Calibration,
        codes: Positions,
        level: float,
    ) -> Floats:
        """(rows, 2). A category that is new, or too small for the level, gets the overall thresholds."""
        table = np.tile(rule(calibration, level), (len(self.labels) + 1, 1))
        for code in np.flatnonzero(self.counts >= rows_needed(level)):
            table[code] = rule(calibration.among(self.codes == code), level)
        return table[codes]


def column_of(X: Inputs, column: str | int) -> pd.Series:
    """A column by name, or by position counted from zero."""
    frame = as_frame(X)
    if not isinstance(column, Integral):
        return frame[find_column(frame, column)]
    if not -frame.shape[1] <= column < frame.shape[1]:
        raise InputError(f"by={column} is not a column: positions run from 0 to {frame.shape[1] - 1}.")
    return frame.iloc[:, column]


def labelled(X: Inputs, column: str | int) -> tuple[Positions, list[str]]:
    """Each row's category in a column, and the categories' labels."""
    codes, values = pd.factorize(column_of(X, column), use_na_sentinel=False)
    merged, labels = pd.factorize(np.array([_label(value) for value in values], dtype=object))
    return merged[codes], list(labels)


def _label(value: object) -> str:
    """One spelling for 1 and 1.0, which differ only in whether the column has a gap."""
    if pd.isna(value):
        return ""
    if isinstance(value, float | np.floating | bool | np.bool_) and float(value).is_integer():
        return str(int(value))
    return str(value)
