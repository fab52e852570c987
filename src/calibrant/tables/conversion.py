"""Turning columns of text into values. What one column proves about the spelling settles the others."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from calibrant.core.errors import InputError
from calibrant.core.wording import counted, quoted
from calibrant.tables.dates import as_datetimes, century_note
from calibrant.tables.inference import CLOCK, Proof, WordColumn, cast_plain, infer_words
from calibrant.tables.labels import gaps_among_labels, merge_slips
from calibrant.tables.numerals import whole_if_possible
from calibrant.tables.words import Kind, as_mask

Column: TypeAlias = pa.ChunkedArray | np.ndarray  # text, or plain values that are already converted
Kinds: TypeAlias = Mapping[str, Kind | None]
Values: TypeAlias = np.ndarray | pd.Series | pd.arrays.BooleanArray


@dataclass
class Spelling:
    """How a table writes numbers and dates: what the user stated, and what each column has proven."""

    decimal: str | None = None
    dayfirst: bool | None = None
    sep: str | None = None
    with_points: frozenset[str] = frozenset()  # columns known to have decimal points
    by_column: dict[str, set[Proof]] = field(default_factory=lambda: defaultdict(set))

    @property
    def proven(self) -> set[Proof]:
        """The decimal marks and the orders of dates that some cell can only be read with."""
        return set().union(*self.by_column.values())

    def cast(self, name: str, column: Column, kind: Kind | None = None) -> np.ndarray | None:
        """A column of plain numbers or ISO dates, with NaN or NaT for gaps; None for any other."""
        if isinstance(column, np.ndarray):
            return column
        has_points = name in self.with_points or (self.sep == "," and self.decimal is None)
        values, proven = cast_plain(column, kind, "." if has_points else self.decimal) or (None, set())
        self.by_column[name] |= proven
        return values

    def infer(self, name: str, column: Column, kind: Kind | None) -> np.ndarray | WordColumn:
        """Infer a column, and remember what it proves."""
        if (plain := self.cast(name, column, kind)) is not None:
            return whole_if_possible(plain) if plain.dtype.kind == "f" else plain
        inferred = infer_words(column, kind)
        if (
            kind is None
            and name.lower().endswith("_id")
            and inferred.kind == "number"
            and inferred.strays.any()
        ):
            inferred = infer_words(column, "text")  # words among identifiers are identifiers too
        self.by_column[name] |= inferred.proven
        return inferred

    def settle(self, name: str, column: WordColumn) -> np.ndarray:
        """The one value of each word, or an error that names the option which would decide it."""
        ambiguous = column.ambiguous
        if not ambiguous.any():
            return np.fmax.reduce(list(column.readings.values()))
        decimal = "." if name in self.with_points else self.decimal
        stated = decimal if column.kind == "number" else self.dayfirst
        if stated is not None:
            return column.readings[stated]
        example = column.words[int(ambiguous.argmax())].as_py()
        evidence = self.by_column[name] & set(column.readings)
        if column.kind == "number" and not evidence and "," not in example:
            # A point is a decimal point, unless the file looks like one from a country of decimal commas.
            continental = self.sep == ";" or (self.sep != "," and "," in self.proven)
            evidence = set() if continental else {"."}
        evidence = evidence or self.proven & set(column.readings)
        if len(evidence) == 1:
            return column.readings[evidence.pop()]
        if column.kind == "date":
            raise InputError(
                f"Column {name!r} has dates such as {quoted(example)}, which could start with the day or the "
                "month. Add --dayfirst or --no-dayfirst (in Python, read_table's dayfirst)."
            )
        point, comma = (column.readings[mark][ambiguous][0] for mark in ".,")
        raise InputError(
            f"Column {name!r} has numbers such as {quoted(example)}, which could be {point:g} or {comma:g}. "
            'Add --decimal "." for the first or --decimal "," for the second '
            "(in Python, read_table's decimal)."
        )


def type_columns(
    columns: dict[str, Column], spelling: Spelling, kinds: Kinds, notes: list[str]
) -> dict[str, Values]:
    """Typed arrays from columns of text. A column with a kind in `kinds` gets it, whatever it looks like.

    `columns` is emptied, so that each column's memory can serve the next.
    """
    typed = {}
    inferred = {name: spelling.infer(name, columns.pop(name), kinds.get(name)) for name in list(columns)}
    for name in list(inferred):
        column = inferred.pop(name)
        if isinstance(column, np.ndarray):
            typed[name] = np.require(column, requirements="W")
        elif column.kind == "text":
            typed[name] = _labels(name, column, notes, as_written=kinds.get(name) == "text")
        else:
            typed[name] = _values(name, column, spelling, notes)
    return typed


def _values(name: str, column: WordColumn, spelling: Spelling, notes: list[str]) -> Values:
    values = spelling.settle(name, column)
    if (strays := column.strays).any():
        if np.isnan(values).all():
            raise InputError(
                f"Column {name!r} should hold {column.kind}s, but holds {_examples(column, strays)}. "
                "Check that it is the right column, written as it was for training."
            )
        first = int(strays[column.rows].argmax()) + 1
        notes.append(
            f"Column {name!r} holds {column.kind}s, except in {counted(column.count(strays), 'row')}, read "
            f"as missing: {_examples(column, strays)} (first in data row {first:,})."
        )
    if CLOCK in column.readings:
        notes.append(f"Read column {name!r} as seconds: 12:34 is 754, and 1:00:00 is 3,600.")
    if column.kind == "date":
        notes += century_note(name, column.words, values)
        return as_datetimes(values)[column.rows]
    values = values[column.rows]
    if column.kind == "boolean":
        return pd.array(values, dtype="boolean") if np.isnan(values).any() else values.astype(bool)
    return whole_if_possible(values)


def _labels(name: str, column: WordColumn, notes: list[str], as_written: bool) -> pd.Series:
    words = column.words
    if as_written:
        gaps = as_mask(pc.equal(words, ""))
    else:
        counts = np.bincount(column.rows, minlength=len(words))
        words = merge_slips(name, words, counts, notes)
        gaps = gaps_among_labels(words, counts)
    if column.readings and None not in column.readings and not column.are_codes:
        kind, strays = "date" if True in column.readings else "number", column.strays
        notes.append(
            f"Column {name!r} is read as categories, not {kind}s, because of "
            f"{counted(column.count(strays), 'row')} with text such as {_examples(column, strays)}. "
            f"Empty those cells to have it read as {kind}s."
        )
    labels = pc.if_else(pa.array(gaps), None, words).take(column.rows).to_pandas()
    # Text that could pass for values becomes categories, so that no later step decides on it again.
    return labels.astype("category") if column.readings else labels


def _examples(column: WordColumn, mask: np.ndarray) -> str:
    shown = ", ".join(map(quoted, column.words.filter(mask)[:3].to_pylist()))
    return shown + (" and more" if mask.sum() > 3 else "")
