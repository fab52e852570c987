"""Writing a workbook. A value that a sheet's cell would change is written as text."""

import io
import math
from collections.abc import Iterable
from datetime import datetime, time
from pathlib import Path
from tempfile import TemporaryDirectory
from traceback import clear_frames
from typing import Any

import pyarrow as pa

from calibrant.core.errors import LimitError

_CELL_LETTERS = 32_767
_CELL_DIGITS = 15
_FIRST_TRUE_DAY = datetime(1900, 3, 1)  # spreadsheets start in 1900, and count a 29 February in it


class _AllDigits(float):
    """XlsxWriter formats a number to 16 digits, and some floats need 17."""

    def __format__(self, _: str) -> str:
        return float.__repr__(self)


def write_xlsx(names: list[str], blocks: Iterable[list[pa.Array]], path: Path) -> None:
    """Write blocks, each a list of columns, as one sheet."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    packed = io.BytesIO()
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        try:
            with Workbook(packed, {"constant_memory": True, "use_zip64": True, "tmpdir": scratch}) as book:
                _fill(book, names, blocks)
        except FileCreateError as error:
            cause: OSError = error.args[0]
            clear_frames(cause.__traceback__)  # closes the unfinished archive while its buffer is still open
            raise cause from None
    path.write_bytes(packed.getbuffer())


def _fill(book: Any, names: list[str], blocks: Iterable[list[pa.Array]]) -> None:
    sheet, bold = book.add_worksheet(), book.add_format({"bold": True})
    day, moment = (book.add_format({"num_format": f"yyyy-mm-dd{clock}"}) for clock in ("", " hh:mm:ss"))
    sheet.freeze_panes(1, 0)
    for position, name in enumerate(names):
        sheet.set_column(position, position, min(40, max(19, len(name) + 2)))
        sheet.write_string(0, position, name, bold)
    rows = (row for columns in blocks for row in zip(*map(_values, columns), strict=True))
    for number, row in enumerate(rows, 1):
        for position, value in enumerate(row):
            # Never the sheet's plain `write`, which takes text for formulas and links.
            if isinstance(value, bool):
                sheet.write_boolean(number, position, value)
            elif isinstance(value, int | float) and math.isfinite(value):
                sheet.write_number(number, position, _AllDigits(value) if isinstance(value, float) else value)
            elif isinstance(value, datetime) and value >= _FIRST_TRUE_DAY and not value.microsecond:
                sheet.write_datetime(number, position, value, day if value.time() == time() else moment)
            elif value is not None and value != "":
                sheet.write_string(number, position, _checked(str(value)))


def _values(column: pa.Array) -> list[object]:
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us"), safe=False)  # in UTC, as a zone is read
    values = column.to_pylist()
    if pa.types.is_integer(column.type) and any(abs(value or 0) >= 10**_CELL_DIGITS for value in values):
        values = column.cast(pa.string()).to_pylist()
    return list(values)


def _checked(text: str) -> str:
    if len(text) > _CELL_LETTERS:
        raise LimitError(f"A workbook's cell holds at most {_CELL_LETTERS:,} characters. Write CSV.")
    return text
