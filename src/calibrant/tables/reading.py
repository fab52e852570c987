"""The one reader of tables."""

import sys
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from calibrant.core.errors import InputError
from calibrant.core.files import PathLike
from calibrant.core.textfiles import check_size
from calibrant.tables import limits, workbooks
from calibrant.tables.cells import Cells, is_blank
from calibrant.tables.conversion import Column, Spelling, type_columns
from calibrant.tables.delimited import open_delimited
from calibrant.tables.frames import find_columns
from calibrant.tables.inference import PlainColumn, Proof
from calibrant.tables.options import ReadingOptions
from calibrant.tables.parquet import open_parquet, stored_frame
from calibrant.tables.series import as_text, retype_frame
from calibrant.tables.words import Kind, is_text

_ROWS_WORTH_THREADS = 10_000


def read_table(
    path: PathLike,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    sheet: str | int | None = None,
    dayfirst: bool | None = None,
    encoding: str | None = None,
    text: Iterable[str | int] = (),
) -> pd.DataFrame:
    """Read delimited text (gzipped or not), Parquet or a workbook into a typed frame.

    Whatever is not given is worked out from the file; where the file could mean two things, the
    error names the option that decides. Remarks for the user are in `frame.attrs["notes"]`.

    Parameters
    ----------
    path
        The file. Its ending tells Parquet and workbooks from text.
    sep
        What separates the columns: one character, "tab" or "space".
    decimal
        The decimal mark, "." or ",".
    header
        Whether the table's first row holds names. Without them the columns are "1", "2", ...
    skip_rows
        The number of lines above the table.
    sheet
        A sheet's name, or its place among the visible sheets, counted from one.
    dayfirst
        Whether 01/02/2020 is in February.
    encoding
        The text encoding, if not UTF-8, UTF-16 or Windows-1252.
    text
        Columns to keep as they are written. They come back as categories.

    Examples
    --------
    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = Path(folder, "flats.csv").write_text("Area;Price\\n68,5;326.400\\n")
    ...     read_table(Path(folder, "flats.csv")).to_dict("list")
    {'Area': [68.5], 'Price': [326400]}
    """
    options = ReadingOptions(sep, decimal, header, skip_rows, sheet, dayfirst, encoding, text)
    cells = open_table(path, options, whole=True)
    kinds: dict[str, Kind] = dict.fromkeys(find_columns(cells.names, text), "text")
    notes: list[str] = []
    spelling = spelling_of(cells, options)
    if cells.has_types:
        columns = dict(zip(cells.names, pa.concat_tables(cells.blocks(notes)).columns, strict=True))
    else:
        columns = _whole_columns(cells, spelling, kinds, notes)
    names = cells.real_names(
        lambda name: isinstance(columns[name], pa.ChunkedArray) and is_blank(columns[name])
    )
    frame = typed_frame(cells, {name: columns.pop(name) for name in names}, spelling, kinds, notes)
    for name in kinds.keys() & names:
        frame[name] = as_text(frame[name]).to_pandas().astype("category")
    pa.default_memory_pool().release_unused()
    frame.attrs["notes"] = notes
    return frame


def open_table(path: PathLike, options: ReadingOptions, whole: bool) -> Cells:
    """Open a file by its ending. If it is to be held `whole`, it must be within the limits."""
    check_size(path, limits.MAX_BYTES if whole else sys.maxsize)
    ending = Path(path).suffix.lower()
    if ending in workbooks.ENDINGS:
        return workbooks.open_workbook(path, options)
    if options.sheet is not None:
        raise InputError(f"--sheet is for workbooks, and {path} is not one. Leave the option out.")
    return open_parquet(path, whole) if ending in (".parquet", ".pq") else open_delimited(path, options)


class _GrowingColumn:
    """Plain values in one array with room to spare. Joining blocks in the end would take twice the memory."""

    def __init__(self, room: int) -> None:
        self.room = room
        self.values = self._reserved = np.empty(0, np.int64)
        self.proven: set[Proof] = set()

    def extend(self, part: PlainColumn) -> bool:
        """Add rows, unless they differ from the others in kind or in their decimal mark."""
        held, new = self.values if len(self.values) else part.parsed[:0], part.parsed
        self.proven |= part.proven
        if len(self.proven) > 1 or (held.dtype.kind == "M") != (new.dtype.kind == "M"):
            return False
        n_rows, dtype = len(held) + len(new), np.result_type(held, new)
        if n_rows > len(self._reserved) or dtype != held.dtype:
            self.room = self.room if n_rows <= self.room else len(held) + n_rows
            self._reserved = np.empty(self.room, dtype)
            self._reserved[: len(held)] = held
        self.values = self._reserved[:n_rows]
        self.values[len(held) :] = new
        return True


def _whole_columns(
    cells: Cells, spelling: Spelling, kept: Container[str], notes: list[str]
) -> dict[str, Column]:
    """All rows of each column. Plain ones are converted block by block, so that their text is never held."""
    plain = {name: _GrowingColumn(cells.expected_rows) for name in cells.names if name not in kept}
    chunks: dict[str, list[pa.Array]] = defaultdict(list)
    n_rows, mark = 0, cells.dialect.decimal if cells.dialect else "."
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        for block in cells.blocks(notes, parse=set(plain)):
            n_rows += len(block)
            limits.check_shape(cells.path, n_rows, block.num_columns)
            columns = dict(zip(cells.names, block.columns, strict=True))
            texts = {name: column for name, column in columns.items() if is_text(column)}
            spread = pool.map if len(block) >= _ROWS_WORTH_THREADS else map
            names = [name for name in plain if name in texts]
            cast = dict(zip(names, spread(spelling.cast, names, map(texts.get, names)), strict=True))
            for name in list(plain):
                part = cast[name] if name in cast else PlainColumn(columns[name].to_numpy(), {mark})
                if part is None or not plain[name].extend(part):
                    del plain[name]
            for name in texts.keys() - plain:
                chunks[name] += texts[name].chunks
    whole: dict[str, Column] = {name: PlainColumn(own.values, own.proven) for name, own in plain.items()}
    whole |= {name: pa.chunked_array(own) for name, own in chunks.items() if sum(map(len, own)) == n_rows}
    if only_began_plain := [name for name in cells.names if name not in whole]:
        again = pa.concat_tables(block.select(only_began_plain) for block in cells.blocks([]))
        whole |= zip(only_began_plain, again.columns, strict=True)
    return whole


def spelling_of(cells: Cells, options: ReadingOptions) -> Spelling:
    """What is known of a table's spelling before its cells are read."""
    with_points = frozenset(cells.names[position] for position in cells.with_points)
    sep = cells.dialect.sep if cells.dialect else None
    return Spelling(options.decimal, options.dayfirst, sep, with_points)


def typed_frame(
    cells: Cells,
    columns: dict[str, Column],
    spelling: Spelling,
    kinds: Mapping[str, Kind | None],
    notes: list[str],
) -> pd.DataFrame:
    """Some of a table's columns as a frame, those in `kinds` as that kind."""
    if cells.has_types:
        return retype_frame(stored_frame(pa.table(columns)), spelling, kinds, notes)
    return pd.DataFrame(type_columns(columns, spelling, kinds, notes), copy=False)
