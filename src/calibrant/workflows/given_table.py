"""A table as a user gives it: a file or any library's frame, and the names of its columns."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from calibrant.core.files import PathLike
from calibrant.core.rows import Inputs
from calibrant.tables import as_frame, read_table


def frame_of(table: PathLike | Inputs, *keys: str | int | None) -> pd.DataFrame:
    """The whole table. In a file, the columns that are `keys` are read as text."""
    if not isinstance(table, str | os.PathLike):
        return as_frame(table)
    return read_table(table, text=[key for key in keys if key is not None])


def source_of(table: PathLike | Inputs) -> str:
    """The file's name, for a report's title."""
    return Path(table).name if isinstance(table, str | os.PathLike) else ""


def name_list(names: str | int | Iterable[str | int] | None) -> list[str | int] | None:
    """One column's name or several, as a list."""
    if names is None:
        return None
    return [names] if isinstance(names, str | int) else list(names)
