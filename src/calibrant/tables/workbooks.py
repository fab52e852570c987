"""Reading one sheet of a workbook."""

import datetime
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from calibrant.core.errors import InputError, LimitError, suggestion
from calibrant.core.files import PathLike
from calibrant.core.textfiles import check_size
from calibrant.tables import limits
from calibrant.tables.cells import Cells, RowGatherer
from calibrant.tables.layout import HEAD_ROWS, find_layout, is_value
from calibrant.tables.numerals import FLOAT_EXACT
from calibrant.tables.options import ReadingOptions
from calibrant.tables.words import name_key

ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_FILLED_CELL = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,7})"[^>/]*>')


def open_workbook(path: PathLike, options: ReadingOptions) -> Cells:
    """The cells of the named sheet, or else of the first visible one that holds a table."""
    try:
        _check_unpacked(path)
        with Path(path).open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            values, notes = _read_sheet(book, path, options)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise InputError(
            f"{path} is damaged, locked with a password or not a workbook ({error}). "
            "Save it again as xlsx or CSV."
        ) from error
    limits.check_shape(path, len(values), len(values[0]), limits.MAX_WORKBOOK_CELLS)
    head = [list(map(_as_text, row)) for row in values[:HEAD_ROWS]]
    layout = find_layout(head, options.header, starts_at_once=options.skip_rows is not None)
    layout.notes.extend(notes)

    def read_blocks(remarks: list[str], _: object) -> Iterator[pa.Table]:
        gatherer = RowGatherer(path, layout.width, layout.start)
        yield from gatherer.blocks(list(map(_as_text, row)) for row in values[layout.start :])
        remarks += gatherer.notes()

    # A stored 1.234 must never be mistaken for a number with a thousands point.
    with_points = frozenset(
        position
        for position in range(layout.width)
        if any(isinstance(row[position], float) and not row[position].is_integer() for row in values)
    )
    return Cells(path, options, layout, read_blocks, with_points=with_points)


def _read_sheet(book: CalamineWorkbook, path: PathLike, options: ReadingOptions) -> tuple[list, list[str]]:
    names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    if options.sheet is not None:
        known = {str(position): name for position, name in enumerate(names, 1)}
        known |= {name_key(name): name for name in book.sheet_names}
        if name_key(options.sheet) not in known:
            raise InputError(f"{path} has no sheet {options.sheet!r}. {suggestion(options.sheet, names)}")
        names = [known[name_key(options.sheet)]]
    chosen = None
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        empty_above = sheet.start[0] if sheet.start else 0
        values = sheet.to_python()[max(0, (options.skip_rows or 0) - empty_above) :]
        head = [row for cells in values[:HEAD_ROWS] if any(row := [str(cell).strip() for cell in cells])]
        # A cover or a page of notes is a column or two of words. It is read only for want of a table.
        is_prose = sheet.width <= 2 and 2 * sum(any(map(is_value, row)) for row in head) < len(head)
        if head and (chosen is None or not is_prose):
            chosen = name, values
            if not is_prose:
                break
    if chosen is None:
        raise InputError(f"Found no table in {path}: the sheet is empty. Choose another with --sheet.")
    note = f"Read sheet {chosen[0]!r}, one of {len(names)}. Choose another with --sheet."
    return chosen[1], [note] if len(names) > 1 else []


def _as_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < FLOAT_EXACT:
        return str(int(value))
    if isinstance(value, datetime.timedelta):
        return _as_text(value.total_seconds())
    return str(value)


def _check_unpacked(path: PathLike) -> None:
    check_size(path, limits.MAX_WORKBOOK_BYTES)
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_size(path, limits.MAX_WORKBOOK_BYTES, sum(part.file_size for part in archive.infolist()))
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                _check_extent(archive, name, path)


def _check_extent(archive: zipfile.ZipFile, name: str, path: PathLike) -> None:
    # A sheet is loaded as a full rectangle, so one far-off cell could take all the memory there is.
    last_row, last_column = 0, b"A"
    with archive.open(name) as sheet:
        while piece := sheet.read(2**20):
            if found := _FILLED_CELL.findall(piece):
                columns, rows = map(set, zip(*found, strict=True))
                last_row = max(last_row, *map(int, rows))
                last_column = max(last_column, *columns, key=_column_number)
            if last_row * _column_number(last_column) > limits.MAX_WORKBOOK_CELLS:
                raise LimitError(
                    f"A sheet of {path} reaches column {last_column.decode()} and row {last_row:,}; the "
                    f"limit is {limits.MAX_WORKBOOK_CELLS:,} cells. Delete stray cells, or save it as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
