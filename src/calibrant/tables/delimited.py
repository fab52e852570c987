"""Reading delimited text, a block of lines at a time."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from calibrant.core.errors import InputError
from calibrant.core.files import PathLike
from calibrant.core.textfiles import GZIP_SIGNATURE, decode, read_text, reading
from calibrant.tables import limits
from calibrant.tables.cells import Cells, RowGatherer
from calibrant.tables.inference import WHOLE_NUMBERS, plain_mark
from calibrant.tables.layout import HEAD_ROWS, Layout, Row, find_layout, is_value
from calibrant.tables.options import ReadingOptions
from calibrant.tables.separators import FORMULA, SPACES, Dialect, find_separator, split_lines
from calibrant.tables.words import is_text

_HEAD_BYTES = 2**20
_BLOCK_BYTES = 2**23
_BYTES_PER_THREAD = 2**21  # numbers are parsed soonest in pieces that stay in the processor's cache
_BYTES_PER_COLUMN = 4096  # the least that is worth parsing at once
_SPARE_ROWS = 1.1  # later lines may be shorter than the first; room that stays unused takes no memory
_MANY_COMMENTS = 10
_ROWS_JUDGED = 30
_LINE_END = re.compile(rb"\r\n?|\n")
_SEP_LINE = re.compile(r'"?sep=(.)"?\W*', re.I)
_END = "\ue000"  # a last line of our own, which an open quote would swallow


def open_delimited(path: PathLike, options: ReadingOptions) -> Cells:
    """Find the table in a text file. Its rows are read when they are asked for."""
    open_bytes = _opener(path, options.encoding)
    with reading(path), open_bytes() as file:
        start = _whole_lines(file, _HEAD_BYTES)
        size = file.seek(0, io.SEEK_END)
    text, encoding = decode(start, path)
    sep, layout, above, first_rows = _read_head(text[: 2 * _HEAD_BYTES], path, options)
    has_mark = start.startswith(codecs.BOM_UTF8)
    offset = len(codecs.BOM_UTF8) * has_mark + len(above.encode(encoding))
    columns = zip(*[row for row in first_rows if len(row) == layout.width][:_ROWS_JUDGED], strict=True)
    samples = ["\n".join([*cells, ""]) for cells in columns]
    marks = list(map(plain_mark, samples))
    dialect = Dialect(
        sep,
        decimal="," if "," in marks else ".",
        line_end="\r\n" if "\r\n" in text else "\n",
        marked=has_mark or encoding == "cp1252",
    )

    def read_blocks(notes: list[str], parse: set[int]) -> Iterator[pa.Table]:
        floats = parse & {position for position, mark in enumerate(marks) if mark == dialect.decimal}
        integers = parse & _integer_columns(samples, layout)
        gatherer = RowGatherer(path, layout.width, layout.start)
        with reading(path), open_bytes() as file:
            file.seek(offset)
            yield from _blocks(file, dialect, floats, integers, gatherer)
        notes += gatherer.notes()

    n_lines = min(size * start.count(b"\n") // len(start), size // layout.width)
    return Cells(path, options, layout, read_blocks, dialect, expected_rows=int(_SPARE_ROWS * n_lines))


def _opener(path: PathLike, encoding: str | None) -> Callable[[], BinaryIO]:
    """A plain file stays on the disk. Any other is unpacked into memory, as UTF-8."""
    with reading(path):
        if Path(path).is_file() and encoding is None:
            with Path(path).open("rb") as file:
                if file.read(2) not in (GZIP_SIGNATURE, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
                    return lambda: Path(path).open("rb")
    return partial(io.BytesIO, read_text(path, limit_bytes=limits.MAX_BYTES, encoding=encoding).encode())


def _whole_lines(file: BinaryIO, size: int) -> bytes:
    """About `size` bytes, up to the end of a line."""
    start = file.tell()
    file.seek(start + size)
    while piece := file.read(io.DEFAULT_BUFFER_SIZE):
        end = _LINE_END.search(piece)
        size += end.end() if end else len(piece)
        if end:
            break
    file.seek(start)
    return file.read(size)


def _read_head(text: str, path: PathLike, options: ReadingOptions) -> tuple[str, Layout, str, list[Row]]:
    """The separator, the layout, the text before the data, and the first rows of data."""
    if text.count("\0") > 0.02 * len(text) + 2 or text.startswith(("PK\x03\x04", "PAR1")):
        raise InputError(
            f"{path} is not a text table. Give a workbook or a Parquet file its usual ending, "
            "unpack an archive, or name the text's encoding with --encoding."
        )
    if text.lstrip().startswith(('{"', "[{", "{\n", "[\n", "<?xml", "<!DOCTYPE", "<html")):
        raise InputError(f"{path} holds JSON or markup, not a table. Save it as CSV, Parquet or xlsx.")
    n_skipped, sep = options.skip_rows or 0, options.sep
    lines = list(islice(io.StringIO(text, newline=""), n_skipped + 20 * HEAD_ROWS))
    if lines and (announced := _SEP_LINE.fullmatch(lines[0])):
        n_skipped, sep = max(n_skipped, 1), sep or announced.group(1)
    n_comments = sum(1 for _ in takewhile(lambda line: line.startswith("#"), lines[n_skipped:]))
    # So many would crowd out the table. The last one stays, as it may hold the names.
    n_comments = n_comments - 1 if _MANY_COMMENTS < n_comments < len(lines) - n_skipped else 0
    n_skipped += n_comments
    sep = sep or find_separator(lines[n_skipped:])
    rows, ends = [], [0]
    for row, end in islice(_closed_rows(lines[n_skipped:], sep), HEAD_ROWS):
        limits.check_shape(path, 1, len(row))
        rows.append(row)
        ends.append(end)
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError(f"{path} is empty, or holds no table in its first lines. Check the export.")
    layout = find_layout(rows, options.header, starts_at_once=options.skip_rows is not None)
    if n_comments:
        layout.notes.insert(0, f"Skipped {n_comments:,} lines of comments.")
    n_cells = max(map(len, rows[layout.start :]), default=0)
    if sep == SPACES and 0 < n_cells < layout.width:
        raise InputError(
            f"{path} has {layout.width} names above {n_cells} columns. Put quotes around names that hold "
            "spaces, or skip that line with --skip-rows."
        )
    if layout.names:
        layout.names[:] = _unguarded(pa.chunked_array([layout.names])).to_pylist()
    return sep, layout, "".join(lines[: n_skipped + ends[layout.start]]), rows[layout.start :]


def _integer_columns(samples: list[str], layout: Layout) -> set[int]:
    """The columns that start as whole numbers, if they are enough to repay a search for leading zeros."""
    if any(is_value(name.strip()) for name in layout.names or ()):
        return set()  # a repeated header would pass for data
    found = {position for position, sample in enumerate(samples) if WHOLE_NUMBERS.fullmatch(sample)}
    return found if 2 * len(found) >= layout.width else set()


def _blocks(
    file: BinaryIO, dialect: Dialect, floats: set[int], integers: set[int], gatherer: RowGatherer
) -> Iterator[pa.Table]:
    unfinished = b""  # the start of a row whose quoted cell runs on into the next block
    size = min(_BLOCK_BYTES, _BYTES_PER_THREAD * pa.cpu_count()) if floats or integers else _BLOCK_BYTES
    while data := _whole_lines(file, max(size, _BYTES_PER_COLUMN * gatherer.width)):
        data = unfinished + (data if data.isascii() else decode(data, gatherer.path)[0].encode())
        data += b"" if data.endswith((b"\n", b"\r")) else b"\n"
        block = None if gatherer.remarks else _split_evenly(data, dialect, floats, integers, gatherer.width)
        if block is None:
            block, unfinished = _split_unevenly(data, dialect.sep, gatherer)
        else:
            gatherer.number += len(block)
            unfinished = b""
        if block is not None and b"'" in data:
            block = pa.table(list(map(_unguarded, block.columns)), block.column_names)
        if block is not None:
            yield block
        if len(unfinished) > 4 * csv.field_size_limit():  # a character has at most four bytes
            break
    if unfinished:
        raise InputError(
            f"Row {gatherer.number + 1:,} of {gatherer.path} opens a quote that is never closed, or has a "
            f"cell of more than {csv.field_size_limit():,} characters. Close the quote, or shorten the cell."
        )


def _split_evenly(
    data: bytes, dialect: Dialect, floats: set[int], integers: set[int], width: int
) -> pa.Table | None:
    """Split lines with Arrow, if they are whole rows of `width` cells.

    `integers` is emptied at the first doubt, so that later blocks are not tried in vain.
    """
    if not dialect.sep.isascii():
        return None
    if integers and _has_leading_zero(data, dialect.sep):
        integers.clear()
    has_quotes = b'"' in data
    parsed = dict.fromkeys(floats, pa.float64()) | dict.fromkeys(integers, pa.int64())
    types = {str(position): parsed.get(position, pa.string()) for position in range(width)}
    each_thread = max(2**20, _BYTES_PER_COLUMN * width, len(data) // pa.cpu_count() + 1)
    try:
        block = arrow_csv.read_csv(
            pa.BufferReader(_single_spaced(data) if dialect.sep == SPACES else data),
            arrow_csv.ReadOptions(column_names=list(types), block_size=each_thread),
            arrow_csv.ParseOptions(delimiter=dialect.sep, newlines_in_values=has_quotes),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                null_values=[""],
                strings_can_be_null=True,
                decimal_point=dialect.decimal,
            ),
        )
    except pa.ArrowInvalid:
        integers.clear()
        return _split_evenly(data, dialect, set(), set(), width) if parsed else None
    texts = filter(is_text, block.columns) if has_quotes and len(block) else ()
    return None if any(map(_has_doubtful_quote, texts)) else block


def _has_leading_zero(data: bytes, sep: str) -> bool:
    """Whether some cell might be a code such as 007, which parsing would turn into a number."""
    letters = np.frombuffer(data, np.uint8)
    is_border = letters <= ord(",")  # line ends, spaces and quotes too
    if sep > ",":
        is_border |= letters == ord(sep)
    starts_with_zero = letters == ord("0")
    starts_with_zero[1:] &= is_border[:-1]
    following = letters[np.flatnonzero(starts_with_zero) + 1]
    return bool(((following >= ord("0")) & (following != ord(sep))).any())


def _has_doubtful_quote(column: pa.ChunkedArray) -> bool:
    # Arrow does not see a quote after a space, and lets the end of its input close one.
    is_open = (column[-1].as_py() or "").endswith(("\n", "\r"))
    return is_open or bool(pc.any(pc.starts_with(column, ' "')).as_py())


def _split_unevenly(data: bytes, sep: str, gatherer: RowGatherer) -> tuple[pa.Table | None, bytes]:
    """Split lines one by one; also gives those of a last row that is not whole."""
    lines = list(io.StringIO(data.decode(), newline=""))
    n_used = 0

    def rows() -> Iterator[Row]:
        nonlocal n_used
        for row, end in _closed_rows(lines, sep):
            n_used = end
            yield row

    blocks = list(gatherer.blocks(rows()))
    return pa.concat_tables(blocks) if blocks else None, "".join(lines[n_used:]).encode()


def _closed_rows(lines: list[str], sep: str) -> Iterator[tuple[Row, int]]:
    """Each row with the number of its last line, up to one that leaves a quote open."""
    reader = split_lines([*lines, _END], sep)
    with suppress(csv.Error):
        for row in reader:
            if reader.line_num <= len(lines):
                yield row, reader.line_num


def _single_spaced(data: bytes) -> bytes:
    data = data.translate(bytes.maketrans(b"\t\r", b" \n")).lstrip()
    while (shorter := data.replace(b"  ", b" ")) != data:
        data = shorter
    return data.replace(b"\n ", b"\n").replace(b" \n", b"\n")


def _unguarded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text without the apostrophe that keeps a spreadsheet from taking it for a formula."""
    if not is_text(column) or not pc.any(pc.starts_with(column, "'")).as_py():
        return column
    return pc.replace_substring_regex(column, f"^'({FORMULA})", r"\1")
