"""A table as it was written: blocks of rows, not yet typed."""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice, pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from calibrant.core.errors import InputError, LimitError
from calibrant.core.files import PathLike
from calibrant.core.wording import counted, quoted
from calibrant.tables.conversion import Column, Kinds, Spelling, type_columns
from calibrant.tables.frames import distinct_names, find_columns
from calibrant.tables.layout import Layout, Row, is_value
from calibrant.tables.limits import MAX_LACKING_CELLS
from calibrant.tables.options import ReadingOptions
from calibrant.tables.separators import Dialect
from calibrant.tables.series import retype_frame, stored_frame
from calibrant.tables.words import Kind, as_mask, is_text

_CELLS_PER_BATCH = 200_000
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe:?|gesamt:?", re.I)


@dataclass(frozen=True)
class Cells:
    """An open table, whose rows can be gone through more than once."""

    path: PathLike
    options: ReadingOptions
    layout: Layout
    read_blocks: Callable[[list[str], set[int]], Iterable[pa.Table]]  # as `blocks`, but with nothing left out
    dialect: Dialect | None = None  # of delimited text
    n_rows: int | None = None  # of a file that stores types, and knows its length
    expected_rows: int = 0  # a rough count, to reserve memory by
    with_points: frozenset[int] = frozenset()  # the positions of columns known to have decimal points
    keeps_empty_rows: bool = False  # a line of separators alone is then a row of gaps

    @property
    def has_types(self) -> bool:
        """Whether the file stores each column's type. Otherwise every cell is text."""
        return self.n_rows is not None

    @cached_property
    def written(self) -> list[str]:
        """The column names as the file spells them."""
        return self.layout.names or [str(number) for number in range(1, self.layout.width + 1)]

    @cached_property
    def names(self) -> list[str]:
        """The column names, tidy and distinct."""
        return distinct_names(self.written)

    @cached_property
    def spelling(self) -> Spelling:
        """How numbers and dates are written. It learns from each column that is typed."""
        with_points = frozenset(self.names[position] for position in self.with_points)
        sep = self.dialect.sep if self.dialect else None
        return Spelling(self.options.decimal, self.options.dayfirst, sep, with_points)

    @cached_property
    def stated_kinds(self) -> dict[str, Kind]:
        """The columns that the user asked to keep as text."""
        return dict.fromkeys(find_columns(self.names, self.options.text), "text")

    def typed(self, columns: dict[str, Column], kinds: Kinds, notes: list[str]) -> pd.DataFrame:
        """Some of the columns as a frame, those in `kinds` as that kind."""
        if self.has_types:
            return retype_frame(stored_frame(pa.table(columns)), self.spelling, kinds, notes)
        return pd.DataFrame(type_columns(columns, self.spelling, kinds, notes), copy=False)

    def blocks(self, notes: list[str], parse: Container[str] = ()) -> Iterator[pa.Table]:
        """The rows of data. What was left out is in `notes` once the last has come.

        A column named in `parse` may come as integers, or as floats with the dialect's decimal mark.
        """
        positions = {position for position, name in enumerate(self.names) if name in parse}
        notes += self.layout.notes
        skipped: Counter[str] = Counter()
        named = (block.rename_columns(self.names) for block in self.read_blocks(notes, positions))
        blocks = (data for block in named if len(data := self._data(block, skipped)))
        n_rows = 0
        for block, following in pairwise(chain(blocks, [None])):
            assert block is not None
            if following is None and n_rows + len(block) > 1 and (label := self._totals_label(block)):
                notes.append(f"Skipped the last row, which holds totals ({quoted(label)}).")
                block = block.slice(0, len(block) - 1)
            n_rows += len(block)
            if len(block):
                yield block
        notes += [f"Skipped {counted(count, what)}." for what, count in skipped.items()]
        if not n_rows:
            remedy = "Check the export." if self.has_types else "If that line is data, add --no-header."
            raise InputError(f"{self.path} has column names but no rows. {remedy}")

    def real_names(self, is_empty: Callable[[str], bool]) -> list[str]:
        """The names, but for last columns that come only from a separator at the end of each line."""
        names = list(self.names)
        while len(names) > 1 and not self.has_types:
            if (self.layout.names and self.written[len(names) - 1].strip()) or not is_empty(names[-1]):
                break
            names.pop()
        return names

    def _data(self, block: pa.Table, skipped: Counter[str]) -> pa.Table:
        if self.has_types:
            return block
        unwanted = {"repeated header": self.layout.names}
        if self.layout.width > 1 and not self.keeps_empty_rows:
            unwanted = {"empty row": [""] * self.layout.width, **unwanted}
        for what, row in unwanted.items():
            if row and (found := _rows_equal_to(block, row)).any():
                skipped[what] += int(found.sum())
                block = block.filter(~found)
        return block

    def _totals_label(self, block: pa.Table) -> str | None:
        if self.has_types or self.layout.width == 1:
            return None
        for column in filter(is_text, block.columns[:3]):
            label = column[-1].as_py() or ""
            if _TOTAL.fullmatch(label.strip()) and pc.sum(pc.equal(column, label)).as_py() == 1:
                return label
        return None


def is_blank(column: Column) -> bool:
    """Whether a column is text that holds nothing but spaces."""
    if not isinstance(column, pa.ChunkedArray):
        return False
    return bool(pc.all(pc.equal(pc.utf8_trim_whitespace(column), ""), min_count=0).as_py())


def _rows_equal_to(block: pa.Table, row: Row) -> np.ndarray:
    same = np.ones(len(block), dtype=bool)
    if any(not is_text(column) and not column.null_count for column in block.itercolumns()):
        return ~same  # every row holds a number
    for position, cell in enumerate(map(str.strip, row)):
        column = block.column(position)
        if is_text(column):
            same &= as_mask(pc.fill_null(pc.equal(pc.utf8_trim_whitespace(column), cell), not cell))
        else:
            same &= as_mask(column.is_null()) & (not cell)
        if not same.any():
            break
    return same


@dataclass
class RowGatherer:
    """Makes blocks from the rows below a header, which may be of uneven length."""

    path: PathLike
    width: int
    number: int  # of the last row seen
    remarks: list[tuple[int, Row]] = field(default_factory=list)  # lone words: a footer, unless data follows
    _padded: list[int] = field(default_factory=list)
    _n_lacking: int = 0

    def blocks(self, rows: Iterable[Row]) -> Iterator[pa.Table]:
        """The next rows, with empty cells as nulls."""
        even = self._even_rows(rows)
        while batch := list(islice(even, max(100, _CELLS_PER_BATCH // self.width))):
            columns = [pa.array(cells, pa.string()) for cells in zip(*batch, strict=True)]
            yield pa.table([pc.if_else(pc.equal(c, ""), None, c) for c in columns], [""] * self.width)

    def notes(self) -> Iterator[str]:
        """What was filled in or left out, once all rows have been seen."""
        if self._padded:
            yield (
                f"Too few cells in {counted(len(self._padded), 'row')}, first in row {self._padded[0]:,}; "
                "the last columns are read as missing there."
            )
        if self.remarks:
            first = quoted(self.remarks[0][1][0])
            yield f"Skipped {counted(len(self.remarks), 'line')} below the table: {first}."

    def _even_rows(self, rows: Iterable[Row]) -> Iterator[Row]:
        for row in rows:
            self.number += 1
            if len(row) != self.width and not self._is_data(row):
                continue
            for number, remark in self.remarks:
                yield self._fitted(number, remark)
            self.remarks.clear()
            yield row if len(row) == self.width else self._fitted(self.number, row)

    def _fitted(self, number: int, row: Row) -> Row:
        if len(row) < self.width:
            self._padded.append(number)
        return (row + [""] * self.width)[: self.width]

    def _is_data(self, row: Row) -> bool:
        if not "".join(row).strip() or (len(row) == 1 and row[0].startswith("#")):
            return False
        if "".join(row[self.width :]).strip():
            raise InputError(
                f"Row {self.number:,} of {self.path} has {len(row)} cells where the table has {self.width}: "
                f"{quoted(','.join(row), 60)}. Put quotes around cells that hold the separator, "
                "or name the right one with --sep."
            )
        self._n_lacking += max(0, self.width - len(row))
        if self._n_lacking > MAX_LACKING_CELLS:
            raise LimitError(
                f"By row {self.number:,}, the rows of {self.path} lack more than {MAX_LACKING_CELLS:,} "
                f"cells. Give every row all {self.width:,}, or name the right separator with --sep."
            )
        if len(row) == 1 and not is_value(row[0].strip()):
            self.remarks.append((self.number, row))
            return False
        return True
