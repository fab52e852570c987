"""Reading, writing, selecting and encoding tables."""

from typing import TYPE_CHECKING

from calibrant.core.lazy import lazy_names
from calibrant.tables.encoding import Encoding, learn_encoding
from calibrant.tables.frames import as_frame, find_column, find_columns, numeric_column
from calibrant.tables.reading import read_table
from calibrant.tables.selection import Selection, select_columns
from calibrant.tables.writing import check_table_path, write_table

if TYPE_CHECKING:
    from calibrant.tables.transformer import TableEncoder

__all__ = [
    "Encoding",
    "Selection",
    "TableEncoder",
    "as_frame",
    "check_table_path",
    "find_column",
    "find_columns",
    "learn_encoding",
    "numeric_column",
    "read_table",
    "select_columns",
    "write_table",
]

__getattr__ = lazy_names(__name__)
