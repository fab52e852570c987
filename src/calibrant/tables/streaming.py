"""A table that is read, added to and written out again in blocks, with its own cells kept as they are."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from calibrant.core.files import PathLike
from calibrant.tables.cells import is_blank
from calibrant.tables.conversion import Kinds, type_columns
from calibrant.tables.inference import CLOCK, WordColumn
from calibrant.tables.numerals import FLOAT_EXACT
from calibrant.tables.options import ReadingOptions
from calibrant.tables.reading import open_table
from calibrant.tables.separators import Dialect
from calibrant.tables.words import Kind
from calibrant.tables.writing import separator_for

_ROWS_PER_BLOCK = 100_000
_LABELS = pa.null()  # marks text that is no number at all, as against numbers that must stay text
_KINDS: dict[pa.DataType, Kind] = {
    pa.int64(): "number",
    pa.float64(): "number",
    pa.bool_(): "boolean",
    pa.timestamp("us"): "date",
}


class TableStream:
    """The rows of a file of any length.

    A first pass counts the rows, and finds the spelling and each column's type. Every block is then read as
    it would be if the whole table were in memory.
    """

    def __init__(self, path: PathLike, options: ReadingOptions, *, keep_empty_rows: bool = False) -> None:
        cells = replace(open_table(path, options, whole=False), keeps_empty_rows=keep_empty_rows)
        self._cells, self._spelling = cells, cells.spelling
        self._types: dict[str, set[pa.DataType]] = defaultdict(set)
        self._filled: set[str] = set()
        self.notes: list[str] = []
        self.n_rows = cells.n_rows or sum(map(self._survey, cells.blocks(self.notes)))
        self.names = cells.real_names(lambda name: name not in self._filled)
        self.written = cells.written[: len(self.names)]
        self._has_commas = "," in {options.decimal, *self._spelling.proven}
        self.has_header = cells.layout.names is not None

    def blocks(self, whole: bool = False) -> Iterator[pa.Table]:
        """The rows as the file holds them; in one block if `whole`."""
        if whole:
            yield pa.concat_tables(self._cells.blocks([])).select(self.names)
            return
        for block in self._cells.blocks([]):
            for start in range(0, len(block), _ROWS_PER_BLOCK):
                yield block.select(self.names).slice(start, _ROWS_PER_BLOCK)

    def typed(self, block: pa.Table, kinds: Kinds, notes: list[str]) -> pd.DataFrame:
        """The columns in `kinds`, each as that kind; None stands for the kind that it has in the file."""
        labels = {name for name in kinds if name in self._cells.stated_kinds or _LABELS in self._types[name]}
        kinds = {name: kind or ("text" if name in labels else None) for name, kind in kinds.items()}
        return self._cells.typed({name: block[name] for name in kinds}, kinds, notes)

    def dialect_for(self, out: PathLike) -> Dialect | None:
        """The table's own dialect, if `out` is delimited text that can be written in it."""
        own, sep = self._cells.dialect, separator_for(out)
        if own is None or sep is None:
            return None
        # Files named .csv also come with semicolons and bars, and some with tabs.
        is_same_format = Path(out).suffix.lower() == Path(self._cells.path).suffix.lower()
        fits = own.sep == sep or (sep == "," and own.sep in ";|") or (is_same_format and own.sep in ",;|\t")
        if not fits:
            return None
        marks = self._spelling.proven & set(".,")
        usual = "," if marks == {","} or (own.sep == ";" and not marks) else "."
        return replace(own, decimal=self._spelling.decimal or usual)

    def for_output(self, block: pa.Table, out: PathLike) -> list[pa.ChunkedArray]:
        """A block's columns in a form that reads back from `out` to the same values."""
        if self._cells.has_types or self.dialect_for(out) or (separator_for(out) and not self._has_commas):
            return block.columns
        return [self._converted(name, block[name]) for name in self.names]

    def _survey(self, block: pa.Table) -> int:
        for name, written in zip(block.column_names, block.columns, strict=True):
            column = self._spelling.infer(name, written, self._cells.stated_kinds.get(name))
            self._types[name] |= self._lossless_type(column, written)
            if name not in self._filled and not is_blank(written):
                self._filled.add(name)
        return len(block)

    def _lossless_type(self, column: np.ndarray | WordColumn, written: pa.ChunkedArray) -> set[pa.DataType]:
        """The type that loses nothing of a block's column. There is none for gaps, which fit every type."""
        if isinstance(column, np.ndarray):
            if column.dtype.kind == "M":
                return {pa.timestamp("us")}
            readings = [column]
        elif column.kind == "text":
            return {_LABELS}
        elif column.missing.all():
            return set()
        elif column.strays.any() or CLOCK in column.readings:
            return {pa.string()}
        elif column.kind == "date":  # written another way, it reads back unless an option settled it
            return {pa.string() if self._spelling.dayfirst is None else pa.timestamp("us")}
        elif column.kind == "boolean":
            return {pa.bool_()}
        else:
            readings = list(column.readings.values())
        values = np.concatenate(readings)
        if not ((values == np.rint(values)) & (np.abs(values) < FLOAT_EXACT) | np.isnan(values)).all():
            return {pa.float64()}
        return {pa.string() if pc.any(pc.starts_with(written, "+")).as_py() else pa.int64()}  # telephones

    def _converted(self, name: str, written: pa.ChunkedArray) -> pa.ChunkedArray:
        types = self._types[name] - ({pa.int64()} if pa.float64() in self._types[name] else set())
        if len(types) == 1 and (wanted := next(iter(types))) in _KINDS:
            values = type_columns({name: written}, self._spelling, {name: _KINDS[wanted]}, [])[name]
            return pa.chunked_array([pa.array(values, from_pandas=True).cast(wanted)])
        if _LABELS in types or not self._has_commas:
            return written
        return self._respelled(name, written)

    def _respelled(self, name: str, written: pa.ChunkedArray) -> pa.ChunkedArray:
        """Numbers among stray words stay text, but lose the marks that only their own file explains."""
        values = self._spelling.infer(name, written, "number")
        if isinstance(values, WordColumn):
            if "." not in values.readings:
                return written
            values = self._spelling.settle(name, values)[values.rows]
        plain = pa.chunked_array([pa.array(values, from_pandas=True).cast(pa.string())])
        return pc.if_else(pc.match_substring_regex(written, "[.,]"), pc.coalesce(plain, written), written)
