"""A saved model's predictions for the rows of a file, added to those rows a block at a time."""

import os
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import pyarrow as pa

from calibrant.core.errors import InputError, check_level
from calibrant.core.files import PathLike, check_outputs
from calibrant.core.results import Progress, silent
from calibrant.core.rows import Inputs
from calibrant.core.wording import counted, listing, percent, row_count
from calibrant.forecasts.adapters import Model
from calibrant.forecasts.adapters.base import USUAL_LEVEL
from calibrant.learners import Predictor, part_of
from calibrant.store import load_predictor
from calibrant.tables.frames import check_not_repeated, match_columns, match_name
from calibrant.tables.options import ReadingOptions
from calibrant.tables.streaming import TableStream
from calibrant.tables.writing import as_arrow, check_table_path, write_blocks
from calibrant.workflows.predict_columns import (
    UNUSUAL,
    GivesSets,
    WholeTablePredictor,
    added_columns,
    free_names,
)

_MOST_BLOCK_NOTES = 20


@dataclass(frozen=True)
class PredictResult:
    """What was written. `level` is None without intervals or sets; `unusual` counts rows by their reason."""

    out: str
    n: int
    columns: list[str]
    level: float | None
    unusual: dict[str, int]
    notes: list[str]


def predict_table(
    model: Model | PathLike,
    table: PathLike,
    out: PathLike,
    *,
    level: float | None = None,
    targets: Sequence[str] = (),
    progress: Progress = silent,
    **reading: Any,
) -> PredictResult:
    """Write the rows of `table` to `out`, as they are, with the model's predictions after their columns.

    Parameters
    ----------
    model
        A fitted estimator, or the path of a saved one or of a Bayesian network.
    table
        The new rows. Parquet and plain text are streamed, so they may be of any length.
    out
        The file to write: CSV, TSV, Parquet or xlsx.
    level
        The level of the intervals or sets. By default the model's own.
    targets
        For a network, the nodes to predict from the others. By default every node's posterior is added.
    progress
        Called with a few words at each stage.
    reading
        The options of `read_table`.
    """
    is_path = isinstance(model, str | os.PathLike)
    check_table_path(out)
    check_outputs([out], [table, model if is_path else None])
    progress("Reading")
    if is_path and _is_network(model):
        from calibrant.workflows.predict_cases import CasePredictions  # this one loads Numba

        if level is not None:
            raise InputError("A network gives no intervals or sets, so leave out --level.")
        cases = CasePredictions(model, targets)
        cases.write(table, out, ReadingOptions(**reading))
        return PredictResult(str(out), cases.n_rows, cases.added, None, {}, cases.notes)
    if targets:
        raise InputError(
            "--target chooses among a network's nodes. A saved model knows its own, so leave it out."
        )
    part = load_predictor(model) if is_path else part_of(model, convert=False)
    level = _choose_level(part, level)
    rows = TableStream(table, ReadingOptions(**reading))
    check_table_path(out, (rows.n_rows, len(rows.names)))
    progress(f"Predicting {row_count(rows.n_rows)}")
    run = _Run(part, rows, level, list(rows.notes))
    write_blocks(run.blocks(out), out, rows.dialect_for(out))
    unusual = dict(run.unusual.most_common())
    return PredictResult(str(out), rows.n_rows, run.added, level, unusual, run.notes + run.summary())


def _is_network(path: PathLike) -> bool:
    if zipfile.is_zipfile(path):  # a saved model, whatever its ending
        return False
    from calibrant.bayesnet.formats.files import is_network_file

    return is_network_file(path)


def _choose_level(part: Predictor, level: float | None) -> float | None:
    own = part.level or (USUAL_LEVEL if isinstance(part, GivesSets) else None)
    if level is None:
        return own
    level = check_level(level, "--level")
    if own is None and not isinstance(part, WholeTablePredictor):
        raise InputError("This model gives no intervals or sets, so leave out --level.")
    return level


@dataclass
class _Run:
    """One pass through the rows, and what it finds on the way."""

    part: Predictor
    rows: TableStream
    level: float | None
    notes: list[str]
    added: list[str] = field(default_factory=list)
    unusual: Counter[str] = field(default_factory=Counter)

    def blocks(self, out: PathLike) -> Iterator[pa.Table]:
        """The table's own columns and the model's."""
        is_whole = isinstance(self.part, WholeTablePredictor)
        sources = _every_column(self.part, self.rows) if is_whole else self._find_inputs()
        check_not_repeated(self.rows.written, sources.values())
        start = 0
        for block in self.rows.blocks(whole=is_whole):
            columns = added_columns(self.part, self._inputs(block, sources, start), self.level)
            self.added = self.added or free_names(list(columns), self.rows.names, self.notes)
            if UNUSUAL in columns:
                reasons = columns[UNUSUAL]
                self.unusual.update(reasons[reasons != ""].tolist())
            new = [as_arrow(pd.Series(values, copy=False)) for values in columns.values()]
            yield pa.table([*self.rows.for_output(block, out), *new], [*self.rows.written, *self.added])
            start += len(block)

    def summary(self) -> list[str]:
        """How the new rows differ from the training rows."""
        if not (count := self.unusual.total()):
            return []
        reasons = listing([f"{reason} ({n:,})" for reason, n in self.unusual.most_common()])
        return [
            f"Unlike the training rows: {row_count(count)} ({percent(count / self.rows.n_rows)}). Trust them "
            f"less; column {self.added[-1]!r} marks them. By reason: {reasons}."
        ]

    def _inputs(self, block: pa.Table, sources: dict[str, str], start: int) -> Inputs:
        """The model's columns, under their training names and of their training kinds."""
        remarks: list[str] = []
        known = self.part.inputs
        X = self.rows.typed(block, {source: known.get(name) for name, source in sources.items()}, remarks)
        where = f"In rows {start + 1:,} to {start + len(block):,}: " if len(block) < self.rows.n_rows else ""
        if not start or len(self.notes) < _MOST_BLOCK_NOTES:
            self.notes += [where + remark for remark in remarks]
        X = X.set_axis(list(sources), axis="columns")
        return X if self.part.named else X.to_numpy()

    def _find_inputs(self) -> dict[str, str]:
        """The file's column for each input: by name, or by position where one side has no names."""
        names, named = self.rows.names, self.part.named
        wanted = list(self.part.inputs) or ([] if named else names)
        numbered = all(name.isdigit() for name in wanted)
        if named and (set(wanted) <= set(names) or (self.rows.has_header and not numbered)):
            found = match_columns(wanted, names)
        elif len(names) == len(wanted):
            found = names
            self.notes.append(f"Took the table's {counted(len(names), 'column')} as the inputs, in order.")
        elif named and numbered and all(1 <= int(name) <= len(names) for name in wanted):
            found = [names[int(name) - 1] for name in wanted]
            self.notes.append("The training table had no header, so its columns were found by position.")
        else:
            raise InputError(
                f"The model needs {counted(len(wanted), 'input')} ({listing(wanted, 20)}) and the table has "
                f"{counted(len(names), 'column')}, with no names to match them by. "
                "Give exactly those columns, in that order."
            )
        return dict(zip(wanted, found, strict=True))


def _every_column(part: Predictor, rows: TableStream) -> dict[str, str]:
    """The file's columns, under their training names where they have one."""
    trained = {match_name(name, rows.names): name for name in part.inputs}
    return {trained.get(name, name): name for name in rows.names}
