"""How one column becomes numbers. These objects are part of every saved model."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from calibrant.core.errors import LimitError
from calibrant.tables.conversion import Spelling
from calibrant.tables.limits import MAX_CATEGORIES
from calibrant.tables.series import as_floats, as_text, as_word, kind_of, retype
from calibrant.tables.words import MISSING, Kind, category_key, distinct_words, tidy

_GAP = ""  # the category of an empty cell
FEW_ROWS = 50  # up to here, looking each cell up is quicker than finding the distinct ones


@dataclass(frozen=True)
class NumberCoding:
    """Numbers and booleans as they are. `mean` fills gaps, and is None if training had only gaps."""

    name: str
    kind: Kind
    mean: float | None
    flags_gaps: bool = False
    decimal: str | None = None

    def outputs(self) -> list[str]:
        """What each output column adds to the input's name."""
        return ["", " is missing"] if self.flags_gaps else [""]

    def write(self, column: pd.Series, out: np.ndarray, notes: list[str]) -> None:
        """Encode `column` into `out`, which holds zeros."""
        if self.mean is None:
            return
        if kind_of(column) != self.kind:
            column = retype(column.rename(self.name), Spelling(decimal=self.decimal), notes, self.kind)
        _fill(as_floats(column)[:, None], [self.mean], self.flags_gaps, out)


@dataclass(frozen=True)
class DateCoding:
    """Dates as days since `origin` and as their place in the cycles that training covered."""

    name: str
    origin: float
    means: dict[str, float]
    flags_gaps: bool
    dayfirst: bool | None

    kind: ClassVar[Kind] = "date"

    def outputs(self) -> list[str]:
        """What each output column adds to the input's name."""
        return [f" ({part})" for part in self.means] + [" is missing"] * self.flags_gaps

    def write(self, column: pd.Series, out: np.ndarray, notes: list[str]) -> None:
        """Encode `column` into `out`, which holds zeros."""
        if kind_of(column) != "date":
            column = retype(column.rename(self.name), Spelling(dayfirst=self.dayfirst), notes, "date")
        parts = _date_parts(as_floats(column), self.origin)
        values = np.column_stack([parts[part] for part in self.means])
        _fill(values, list(self.means.values()), self.flags_gaps, out)


@dataclass(frozen=True)
class TextCoding:
    """A column for each of `frequent`, and one for the rank among `rare`. Unseen categories are neither."""

    name: str
    frequent: list[str]
    rare: list[str] = field(default_factory=list)

    kind: ClassVar[Kind] = "text"

    def outputs(self) -> list[str]:
        """What each output column adds to the input's name."""
        shown = self.frequent[1:] if self._is_pair() else self.frequent
        endings = [" is missing" if category == _GAP else f" = {category}" for category in shown]
        return [*endings, " (other)"] if self.rare or not endings else endings

    def _is_pair(self) -> bool:
        return len(self.frequent) == 2 and not self.rare

    def write(self, column: pd.Series, out: np.ndarray, notes: list[str]) -> None:
        """Encode `column` into `out`, which holds zeros."""
        codes = self.codes(column)
        if self._is_pair():
            out[:, 0] = np.where(codes < 0, 0.5, codes)
            return
        rows = np.flatnonzero((codes >= 0) & (codes < len(self.frequent)))
        out[rows, codes[rows]] = 1
        if self.rare:
            out[:, -1] = np.maximum(codes - len(self.frequent) + 1, 0) / len(self.rare)

    def codes(self, column: pd.Series) -> np.ndarray:
        """Each row's position among the known categories; -1 for an unseen one."""
        if len(column) <= FEW_ROWS:
            return self.codes_of_cells(column.tolist())
        words, rows = distinct_words(as_text(column))
        return self._look_up(words.to_pylist())[rows]

    def codes_of_cells(self, cells: list[object]) -> np.ndarray:
        """`codes` for a few plain values."""
        return self._look_up([tidy(as_word(cell)) for cell in cells])

    def _look_up(self, words: list[str]) -> np.ndarray:
        exact = self._exact
        codes = [exact[word] if word in exact else self._loose.get(_loose_key(word), -1) for word in words]
        return np.array(codes, dtype=np.intp)

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {category: code for code, category in enumerate(self.frequent + self.rare)}

    @cached_property
    def _loose(self) -> dict[str, int]:
        return {_loose_key(category): code for category, code in reversed(self._exact.items())}


Coding = NumberCoding | DateCoding | TextCoding


def learn_coding(name: str, column: pd.Series, max_categories: int, notes: list[str]) -> Coding:
    """The coding that suits a training column."""
    spelling = Spelling()
    remarks: list[str] = []
    typed = retype(column.rename(name), spelling, remarks)
    kind = kind_of(typed)
    if kind == "text":
        return _learn_text(name, column, max_categories)
    notes += remarks
    values = as_floats(typed)
    if np.isinf(values).any():
        notes.append(f"Column {name!r} has infinite values, which are treated as missing.")
    known = values[np.isfinite(values)]
    if not len(known):
        return NumberCoding(name, "text", None)
    has_gaps = len(known) < len(values)
    proven = spelling.proven.pop() if len(spelling.proven) == 1 else None
    if kind == "date":
        origin = float(known.min())
        parts = _date_parts(known, origin)
        span = known.max() - origin
        means = {
            part: float(parts[part].mean())
            for part, days_needed in _DAYS_NEEDED.items()
            if part == "days" or (span >= days_needed and np.ptp(parts[part]) > 0)
        }
        return DateCoding(name, origin, means, has_gaps, proven if isinstance(proven, bool) else None)
    decimal = proven if isinstance(proven, str) else None
    return NumberCoding(name, kind, float(known.mean()), has_gaps, decimal)


def _learn_text(name: str, column: pd.Series, max_categories: int) -> TextCoding:
    words, rows = distinct_words(as_text(column))
    counts = pd.Series(np.bincount(rows), index=words.to_pandas()).groupby(level=0).sum()
    if len(counts) <= max_categories:
        return TextCoding(name, counts.index.tolist())
    # Among so many, a category seen once says no more about a new row than an unseen one.
    ranked = counts[counts > 1].sort_values(ascending=False, kind="stable").index.tolist()
    if len(ranked) > MAX_CATEGORIES:
        raise LimitError(
            f"Column {name!r} has {len(counts):,} categories; the limit is {MAX_CATEGORIES:,}. "
            "Merge its rare categories, or leave it out."
        )
    return TextCoding(name, sorted(ranked[:max_categories]), ranked[max_categories:])


def _loose_key(label: str) -> str:
    """Forgives letter case and spacing, other words for a gap, and "007" that became the number 7."""
    if label.lower() in MISSING:
        return _GAP
    key = category_key(label)
    return (key.lstrip("0") or "0") if key.isdigit() else key


# A cycle is of use only once the training dates have gone round it more than once.
_DAYS_NEEDED = {"days": 0, "hour": 2, "weekday": 14, "day of year": 450}


def _date_parts(days: np.ndarray, origin: float) -> dict[str, np.ndarray]:
    return {
        "days": days - origin,
        "hour": np.round(days % 1 * 24, 6),
        "weekday": (np.floor(days) + 3) % 7,  # 1970 began on a Thursday
        "day of year": np.floor(days) % 365.2425,
    }


def _fill(values: np.ndarray, means: list[float], flags_gaps: bool, out: np.ndarray) -> None:
    gaps = ~np.isfinite(values)
    out[:, : len(means)] = np.where(gaps, means, values)
    if flags_gaps:
        out[:, -1] = gaps[:, 0]
