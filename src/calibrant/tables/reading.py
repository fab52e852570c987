"""The one reader of tables."""

import sys
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from calibrant.core.errors import InputError
from calibrant.core.files import PathLike
from calibrant.core.textfiles import check_size
from calibrant.tables import limits, workbooks
from calibrant.tables.cells import Cells, is_blank
from calibrant.tables.conversion import Column
from calibrant.tables.delimited import open_delimited
from calibrant.tables.numerals import exceeds_floats
from calibrant.tables.options import ReadingOptions
from calibrant.tables.parquet import open_parquet
from calibrant.tables.series import as_text
from calibrant.tables.words import is_text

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
    kinds = cells.stated_kinds
    notes: list[str] = []
    columns = _whole_columns(cells, notes)
    names = cells.real_names(lambda name: is_blank(columns[name]))
    frame = cells.typed({name: columns.pop(name) for name in names}, kinds, notes)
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
    is_parquet = ending in (".parquet", ".pq")
    return open_parquet(path, options, whole) if is_parquet else open_delimited(path, options)


def _whole_columns(cells: Cells, notes: list[str]) -> dict[str, Column]:
    """All rows of each column. Plain ones are converted block by block, so that their text is never held."""
    if cells.has_types:
        return dict(zip(cells.names, pa.concat_tables(cells.blocks(notes)).columns, strict=True))
    plain = {name: np.empty(0) for name in cells.names if name not in cells.stated_kinds}
    proofs = cells.spelling.by_column
    chunks: dict[str, list[pa.Array]] = defaultdict(list)
    n_rows = 0
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        for block in cells.blocks(notes, parse=set(plain)):
            limits.check_shape(cells.path, n_rows + len(block), block.num_columns)
            for name, values in _plain_values(cells, block, list(plain), pool).items():
                grown = _appended(plain.pop(name), n_rows, values, cells.expected_rows)
                if grown is None or len(proofs[name]) > 1:
                    proofs[name].clear()  # its words will show what it proves
                else:
                    plain[name] = grown
            for name, column in zip(cells.names, block.columns, strict=True):
                if name not in plain and is_text(column):
                    chunks[name] += column.chunks
            n_rows += len(block)
    whole: dict[str, Column] = {name: values[:n_rows] for name, values in plain.items()}
    whole |= {name: pa.chunked_array(own) for name, own in chunks.items() if sum(map(len, own)) == n_rows}
    if only_began_plain := [name for name in cells.names if name not in whole]:
        again = pa.concat_tables(block.select(only_began_plain) for block in cells.blocks([]))
        whole |= zip(only_began_plain, again.columns, strict=True)
    return whole


def _plain_values(
    cells: Cells, block: pa.Table, names: list[str], pool: Executor
) -> dict[str, np.ndarray | None]:
    """The values of some columns of a block; None for one that is not plain."""
    parsed, texts = {}, {}
    for name in names:
        if is_text(column := block[name]) or cells.dialect is None:
            texts[name] = column
        elif pa.types.is_integer(column.type):
            parsed[name] = None if exceeds_floats(column) else column.to_numpy()
        else:
            parsed[name] = column.to_numpy()
            cells.spelling.by_column[name].add(cells.dialect.decimal)
    spread = pool.map if len(block) >= _ROWS_WORTH_THREADS else map
    return parsed | dict(zip(texts, spread(cells.spelling.cast, texts, texts.values()), strict=True))


def _appended(held: np.ndarray, n_held: int, new: np.ndarray | None, room: int) -> np.ndarray | None:
    """`held` with `new` after its first `n_held` rows; None unless both are numbers or both dates.

    It has room to spare, since joining blocks in the end would take twice the memory.
    """
    if new is None or (n_held and (held.dtype.kind == "M") != (new.dtype.kind == "M")):
        return None
    n_rows = n_held + len(new)
    dtype = np.result_type(held, new) if n_held else new.dtype
    if n_rows > len(held) or dtype != held.dtype:
        earlier = held[:n_held]
        # Arrow's pool has the memory of earlier blocks at hand, which is cheaper than fresh pages.
        held = np.frombuffer(pa.allocate_buffer(max(room, n_held + n_rows) * dtype.itemsize), dtype)
        held[:n_held] = earlier
    held[n_held:n_rows] = new
    return held
