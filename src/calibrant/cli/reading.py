"""The options of every command that reads a table.

A command takes them as `*, reading: ReadOptions = DEFAULT_READING` and calls `reading.read(path, keys)`.
"""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from calibrant.cli.output import note

if TYPE_CHECKING:
    import pandas as pd


@Parameter(name="*", group=Group("Reading the table (worked out from the file unless given)", sort_key=99))
@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a table."""

    sep: str | None = None
    """What separates the columns: one character, "tab" or "space"."""
    decimal: str | None = None
    """The decimal mark, "." or ",". Settles whether 1,234 is about one or about a thousand."""
    header: bool | None = None
    """Whether the first row holds the column names. Without one they are 1, 2, ..."""
    skip_rows: int | None = None
    """The number of lines above the table."""
    sheet: str | None = None
    """The sheet of a workbook, by name or counted from one."""
    dayfirst: Annotated[bool | None, Parameter(negative=["--no-dayfirst", "--monthfirst"])] = None
    """Whether 01/02/2020 is in February (day first) or in January."""
    encoding: str | None = None
    """The text encoding, if not UTF-8, UTF-16 or Windows-1252."""
    text: Annotated[tuple[str, ...], Parameter(consume_multiple=True, negative=(), show_default=False)] = ()
    """Columns to keep as text, such as codes that look like numbers."""

    def arguments(self) -> dict[str, Any]:
        """The options as keyword arguments of `read_table`."""
        return asdict(self)

    def read(self, path: Path | str, keys: Iterable[str | None] = ()) -> "pd.DataFrame":
        """Read a table and print the reader's remarks. `keys` name groups, series and such: they are text."""
        from calibrant.tables import read_table

        frame = read_table(path, **replace(self, text=(*self.text, *filter(None, keys))).arguments())
        for remark in frame.attrs["notes"]:
            note(f"Note: {remark}")
        return frame


DEFAULT_READING = ReadOptions()
