"""Writing tables: atomically, and so that no text becomes a formula in a spreadsheet."""

import codecs
import gzip
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from calibrant.core.errors import InputError, LimitError
from calibrant.core.files import PathLike, atomic_path
from calibrant.core.rows import Inputs
from calibrant.tables.frames import as_frame, distinct_names
from calibrant.tables.numerals import ANY_NUMBER
from calibrant.tables.separators import FORMULA, Dialect
from calibrant.tables.series import as_text
from calibrant.tables.words import is_text
from calibrant.tables.xlsx import write_xlsx

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".txt": "\t"}
_ENDINGS = (*_SEPARATORS, *(f"{ending}.gz" for ending in _SEPARATORS), ".parquet", ".pq", ".xlsx")
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_575, 16_384
_CELLS_PER_BATCH = 1_000_000
_HARMLESS = rf"(?i)^ *(?:(?:{ANY_NUMBER})%?|-+|\+) *$"


def check_table_path(path: PathLike, shape: tuple[int, int] = (0, 0)) -> str:
    """The ending that decides the format; an error if there is none, or `shape` would not fit."""
    ending = next((ending for ending in _ENDINGS if Path(path).name.lower().endswith(ending)), None)
    if ending is None:
        raise InputError(f"Unknown format of {path}. End it in .csv, .tsv, .csv.gz, .parquet or .xlsx.")
    if ending == ".xlsx" and (shape[0] > _SHEET_ROWS or shape[1] > _SHEET_COLUMNS):
        raise LimitError(
            f"A sheet ends at {_SHEET_ROWS:,} rows and {_SHEET_COLUMNS:,} columns. Write CSV or Parquet."
        )
    return ending


def separator_for(path: PathLike) -> str | None:
    """The separator that a path's ending stands for; None for Parquet and workbooks."""
    return _SEPARATORS.get(check_table_path(path).removesuffix(".gz"))


def write_table(frame: Inputs, path: PathLike) -> None:
    """Write a frame, without its index, as CSV, TSV (either gzipped), Parquet or xlsx, by the ending.

    Parameters
    ----------
    frame
        The table.
    path
        The file to write.

    Examples
    --------
    >>> from calibrant import read_table
    >>> write_table(pd.DataFrame({"area": [54.5, 71.0]}), "flats.parquet")
    >>> read_table("flats.parquet")["area"].tolist()
    [54.5, 71.0]
    """
    frame = frame if isinstance(frame, pd.DataFrame) else as_frame(frame)
    check_table_path(path, frame.shape)
    columns = [as_arrow(column) for _, column in frame.items()]
    write_blocks([pa.table(columns, names=list(map(str, frame.columns)))], path)


def as_arrow(column: pd.Series) -> pa.Array | pa.ChunkedArray:
    """A column with its gaps as nulls; as text if it mixes types."""
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return as_text(column)


def write_blocks(blocks: Iterable[pa.Table], path: PathLike, dialect: Dialect | None = None) -> None:
    """Write one or more blocks of rows with the same columns. `dialect` is for delimited text."""
    ending, sep = check_table_path(path), separator_for(path)
    blocks = iter(blocks)
    first = next(blocks)
    blocks = chain([first], blocks)
    with atomic_path(path) as draft:
        if ending == ".xlsx":
            write_xlsx(first.column_names, map(_simple_columns, blocks), draft)
        elif sep is None:
            from pyarrow import parquet

            schema = first.rename_columns(distinct_names(first.column_names)).schema
            with parquet.ParquetWriter(draft, schema) as writer:
                for block in blocks:
                    writer.write_table(block.rename_columns(schema.names).cast(schema))
        else:
            with gzip.open(draft, "wb", compresslevel=3) if ".gz" in ending else draft.open("wb") as file:
                file.writelines(_delimited(first.column_names, blocks, dialect or Dialect(sep)))


def _simple_columns(block: pa.Table) -> list[pa.Array]:
    """Each column as numbers, booleans, times or text. A duration is a number of seconds."""
    columns = []
    for column in block.columns:
        stored = column.type
        if pa.types.is_duration(stored):
            column = pa.chunked_array([pa.array(column.to_pandas().dt.total_seconds(), from_pandas=True)])
        elif pa.types.is_date(stored):
            column = column.cast(pa.timestamp("ms"))
        elif pa.types.is_time(stored) or not (pa.types.is_primitive(stored) or is_text(column)):
            column = as_text(column.to_pandas())
        columns.append(column.combine_chunks())
    return columns


def _delimited(names: list[str], blocks: Iterable[pa.Table], dialect: Dialect) -> Iterator[bytes]:
    # Arrow's own writer would put quotes round all text, digits kept as text included.
    header = _quoted(_guarded(pa.array(names, pa.large_string())), dialect).to_pylist()
    yield codecs.BOM_UTF8 * dialect.marked + (dialect.sep.join(header) + dialect.line_end).encode()
    sep, end, nothing = (pa.scalar(text, pa.large_string()) for text in (dialect.sep, dialect.line_end, ""))
    step = max(1, _CELLS_PER_BATCH // max(1, len(names)))
    for part in (block.slice(start, step) for block in blocks for start in range(0, len(block), step)):
        cells = [_cell_text(column, dialect) for column in _simple_columns(part)]
        lines = pc.binary_join_element_wise(*cells, sep, null_handling="replace")
        if len(cells) == 1:  # an empty cell must not become an empty line
            lines = pc.replace_substring_regex(pc.fill_null(cells[0], ""), "^$", '""')
        yield _joined(pc.binary_join_element_wise(lines, nothing, end))


def _cell_text(column: pa.Array, dialect: Dialect) -> pa.Array:
    if pa.types.is_timestamp(column.type):
        times = column.to_pandas()
        return pa.array(times.astype(str).where(times.notna()), from_pandas=True).cast(pa.large_string())
    text = column.cast(pa.large_string())
    if is_text(column):
        return _quoted(_guarded(text), dialect)
    if pa.types.is_floating(column.type) and (dialect.sep, dialect.decimal) != (",", "."):
        # Here 1.234 could be taken for a thousand, which 1.2340 cannot.
        text = pc.replace_substring_regex(text, r"^(-?[1-9]\d{0,2}\.\d{3})$", r"\10")
        if dialect.decimal == ",":
            return _quoted(pc.replace_substring(text, ".", ","), dialect)
    return text


def _guarded(text: pa.Array) -> pa.Array:
    """Text with an apostrophe before whatever a spreadsheet would take for a formula."""
    if _is_plain_numbers(text):
        return text
    like_formula = pc.match_substring_regex(text, f"^{FORMULA}")
    if not pc.any(like_formula).as_py():
        return text
    risky = pc.and_not(like_formula, pc.match_substring_regex(text, _HARMLESS))
    return pc.if_else(risky, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def _is_plain_numbers(text: pa.Array) -> bool:
    """Most columns are, and this tells it far more quickly than a pattern."""
    if _joined(text.drop_null()).translate(None, b"0123456789.eE+-"):
        return False
    try:
        text[:10].cast(pa.float64())  # fails quickly on dates
        text.cast(pa.float64())
    except pa.ArrowInvalid:
        return False
    return True


def _quoted(text: pa.Array, dialect: Dialect) -> pa.Array:
    # A spreadsheet may split at any of these, whichever separator we chose. A decimal comma needs no quotes.
    special = ';\t"\r\n' + dialect.sep
    letters = _joined(text.drop_null())
    if not any(letter in letters for letter in f"{special},".encode()):
        return text
    quote, nothing = pa.scalar('"', text.type), pa.scalar("", text.type)
    enclosed = pc.binary_join_element_wise(quote, pc.replace_substring(text, '"', '""'), quote, nothing)
    return pc.if_else(pc.match_substring_regex(text, rf"[{special}]|,\D"), enclosed, text)


def _joined(text: pa.Array) -> bytes:
    """All cells of an array of large strings, end to end."""
    _, offsets, letters = text.buffers()
    if not letters:
        return b""
    starts = np.frombuffer(offsets, np.int64)
    return bytes(letters[starts[text.offset] : starts[text.offset + len(text)]])
