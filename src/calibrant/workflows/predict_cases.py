"""A Bayesian network's posteriors for the cases in a file, added to them a block at a time."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from calibrant.bayesnet import read_cases, read_network
from calibrant.bayesnet.cases.files import case_frame, case_stream, is_case_file
from calibrant.bayesnet.cases.table import encode_cases, node_columns, warn_of_misspelt_columns
from calibrant.bayesnet.inference.batches import run_cases
from calibrant.bayesnet.notation import assignment
from calibrant.core.files import PathLike
from calibrant.core.wording import row_count
from calibrant.tables.frames import match_name
from calibrant.tables.options import ReadingOptions
from calibrant.tables.streaming import TableStream
from calibrant.tables.writing import as_arrow, check_table_path, write_blocks
from calibrant.workflows.predict_columns import Columns, free_names

_POSTERIORS_PER_BLOCK = 5_000_000


class CasePredictions:
    """With one target the columns are a classifier's. Otherwise there is a P(node=state) for each state.

    An impossible case gets empty cells and a note, so that it does not cost the others their answer.
    """

    def __init__(self, network: PathLike, targets: Sequence[str]) -> None:
        self.network = read_network(network)
        layout = self.network.layout
        named = (layout.node(match_name(name, layout.names) or name) for name in targets)
        self.targets = list(dict.fromkeys(named))
        self.nodes = self.targets or list(range(len(layout.names)))
        self.n_rows = self.n_impossible = 0
        self.added: list[str] = []
        self.notes: list[str] = []

    def write(self, table: PathLike, out: PathLike, reading: ReadingOptions) -> None:
        """Write the cases of `table` to `out`, as they are, with the posteriors after their columns."""
        if is_case_file(table):
            frame = read_cases(table, self.network, encoding=reading.encoding)
            names, written, dialect = list(frame.columns), list(frame.columns), None
            blocks = iter([(pa.Table.from_pandas(frame).columns, frame)])
        else:
            rows = case_stream(table, self.network, reading)
            check_table_path(out, (rows.n_rows, len(rows.names)))
            self.notes += rows.notes
            names, written, dialect = rows.names, rows.written, rows.dialect_for(out)
            blocks = self._blocks(rows, out)
        warn_of_misspelt_columns(self.network, names)
        write_blocks((self._extended(own, frame, names, written) for own, frame in blocks), out, dialect)
        if self.n_impossible:
            self.notes.append(f"Impossible, and so left without posteriors: {row_count(self.n_impossible)}.")

    def _blocks(
        self, rows: TableStream, out: PathLike
    ) -> Iterator[tuple[list[pa.ChunkedArray], pd.DataFrame]]:
        """Each block's columns for the output, and its cases."""
        columns = list(node_columns(self.network, rows.names).values())
        size = max(_POSTERIORS_PER_BLOCK // self.network.layout.cards[self.nodes].sum(), 1)
        for block in rows.blocks():
            for start in range(0, len(block), size):
                part, remarks = block.slice(start, size), self.notes if not self.n_rows else []
                frame = case_frame(self.network, rows, part.select(columns), remarks)
                yield rows.for_output(part, out), frame

    def _extended(
        self, own: list[pa.ChunkedArray], frame: pd.DataFrame, names: list[str], written: list[str]
    ) -> pa.Table:
        columns = self._posteriors(frame)
        self.added = self.added or free_names(list(columns), names, self.notes)
        self.n_rows += len(frame)
        new = [as_arrow(pd.Series(values, copy=False)) for values in columns.values()]
        return pa.table([*own, *new], [*written, *self.added])

    def _posteriors(self, frame: pd.DataFrame) -> Columns:
        network, layout = self.network, self.network.layout
        cases = encode_cases(network, frame, self.n_rows).without(self.targets)
        batch = run_cases(network, cases, self.nodes)
        impossible = np.isneginf(batch.log_probabilities)
        if impossible.any() and not self.n_impossible:
            self.notes.append(batch.describe_impossible())
        self.n_impossible += int(impossible.sum())
        batch.per_case[:, impossible] = np.nan
        if len(self.targets) != 1:
            names = [
                f"P({assignment(layout.names[n], state)})" for n in self.nodes for state in layout.states[n]
            ]
            return dict(zip(names, batch.per_case, strict=True))
        states = np.array(layout.states[self.targets[0]], dtype=object)
        likeliest = np.where(impossible, np.array(None), states[batch.per_case.argmax(axis=0)])
        return {"prediction": likeliest, **dict(zip("probability_" + states, batch.per_case, strict=True))}
