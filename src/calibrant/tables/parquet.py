"""Reading Parquet, a block of rows at a time."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa

from calibrant.core.errors import InputError
from calibrant.core.files import PathLike
from calibrant.core.textfiles import check_size
from calibrant.tables import limits
from calibrant.tables.cells import Cells
from calibrant.tables.layout import Layout
from calibrant.tables.options import ReadingOptions

_CELLS_PER_BLOCK = 2_000_000


def open_parquet(path: PathLike, options: ReadingOptions, whole: bool) -> Cells:
    """A Parquet file. If it is to be held `whole`, it must be within the limits."""
    with _opened(path) as file:
        names = [name for name in file.schema_arrow.names if name != "__index_level_0__"]
        about = file.metadata
    limits.check_shape(path, about.num_rows if whole else 0, len(names))
    if whole:
        groups = map(about.row_group, range(about.num_row_groups))
        check_size(path, limits.MAX_BYTES, sum(group.total_byte_size for group in groups))

    def read_blocks(*_: object) -> Iterator[pa.Table]:
        size = about.num_rows if whole else _CELLS_PER_BLOCK // max(1, len(names))
        with _opened(path) as file:
            for batch in file.iter_batches(max(1, size), columns=list(dict.fromkeys(names))):
                # Without pandas' own metadata, a stored index is a column like any other.
                yield pa.Table.from_batches([batch.replace_schema_metadata()])

    return Cells(path, options, Layout(names, 0, len(names), []), read_blocks, n_rows=about.num_rows)


@contextmanager
def _opened(path: PathLike) -> Iterator["pa.parquet.ParquetFile"]:
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path, pre_buffer=False, buffer_size=2**16) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is damaged or not a Parquet file ({error}). Export it again.") from error
