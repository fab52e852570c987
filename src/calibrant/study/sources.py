"""A study's tables in memory, checked against its spec."""

import hashlib
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd
from msgspec import structs

from calibrant.core.arrays import Floats, Positions
from calibrant.core.dependence import stretches_of
from calibrant.core.errors import CalibrantWarning, InputError
from calibrant.core.rows import Inputs
from calibrant.core.sample import Sample
from calibrant.study.spec import ALL, Grid, Spec, TableSpec
from calibrant.study.tasks import seed_of
from calibrant.tables import as_frame, find_column, learn_encoding, numeric_column, read_table, select_columns

_BLOCKS = 20  # enough for a paired test, and few enough to store with every result
MOST_CLASSES = 100  # text with more values is likelier an identifier, or numbers with a stray word


@dataclass
class Source:
    """One table. `numbers` holds its numeric inputs without gaps, and `targets` each one's usable rows."""

    frame: pd.DataFrame
    numbers: dict[str, Floats]
    group: str | None
    time: str | None
    targets: dict[str, Sample] = field(default_factory=dict)
    class_targets: set[str] = field(default_factory=set)

    @cached_property
    def rows(self) -> Sample:
        """The rows that have their group and time, without inputs or outcomes."""
        roles = [name for name in (self.group, self.time) if name is not None]
        if not roles:
            return Sample.of(None, np.zeros(len(self.frame)))
        outcome = "".join(roles) + "'s outcome"  # a name that neither has
        table = self.frame[list(dict.fromkeys(roles))].assign(**{outcome: 0.0})
        kept = select_columns(table, outcome, group=self.group, time=self.time)
        return replace(Sample.of(None, kept.y, groups=kept.groups, time=kept.time), positions=kept.rows)

    @cached_property
    def blocks(self) -> Positions:
        """Each row's block, for paired tests. Groups stay whole, and else stretches of time do."""
        rows, blocks = self.rows, np.zeros(len(self.frame), dtype=np.intp)
        if rows.groups is None and rows.moments is not None:
            blocks[rows.positions] = stretches_of(rows.moments, _BLOCKS)
        else:
            units = rows.units
            blocks[rows.positions] = np.random.default_rng(0).permutation(units.max() + 1)[units] % _BLOCKS
        return blocks

    def digest(self) -> str:
        """A fingerprint of the names and values, whatever the file's format."""
        digest = hashlib.sha256(repr(list(self.frame.columns)).encode())
        digest.update(pd.util.hash_pandas_object(self.frame, index=False).to_numpy().tobytes())
        return digest.hexdigest()

    def split_seed(self, seed: int, inputs: Sequence[str], train_size: int, repeat: int) -> int:
        """The seed of a split. The table enters by its length, so renaming a file changes no result."""
        return seed_of(seed, len(self.frame), sorted(name.casefold() for name in inputs), train_size, repeat)

    def inputs(
        self, names: Sequence[str], train: Positions, test: Positions, as_table: bool
    ) -> tuple[Inputs, Inputs]:
        """The inputs of both sides: as they are, or as numbers by an encoding of the training rows."""
        if not as_table and all(name in self.numbers for name in names):
            columns = [self.numbers[name] for name in names]
            X_train, X_test = (np.column_stack([own[rows] for own in columns]) for rows in (train, test))
            return X_train, X_test
        known, new = (self.frame[list(names)].iloc[rows] for rows in (train, test))
        if as_table:
            return known, new
        encoding = learn_encoding(known)
        return encoding.transform(known), encoding.transform(new)

    def add_target(self, name: str, classes: bool | None, most_values: int) -> None:
        """Unless `classes` says, text is classes, and so are numbers with up to `most_values` values."""
        codes, labels = pd.factorize(self.frame[name], sort=True)
        y = np.where(codes < 0, np.nan, codes)
        if not classes:
            try:
                numbers = numeric_column(self.frame, name)
                classes = classes is None and len(labels) <= most_values
                y = y if classes else numbers
            except InputError:
                if classes is False or len(labels) > MOST_CLASSES:
                    raise
                classes = True
        if classes and len(labels) > MOST_CLASSES:
            raise InputError(
                f"The target {name!r} has {len(labels):,} classes; the limit is {MOST_CLASSES}. "
                "Merge the rare ones, or predict it as a number."
            )
        y = y[self.rows.positions]
        sample = replace(self.rows, y=y)[np.isfinite(y)]
        self.targets[name] = replace(sample, y=sample.y.astype(np.intp)) if classes else sample
        if classes:
            self.class_targets.add(name)


def load_sources(spec: Spec, most_values: int) -> tuple[Spec, dict[str, Source]]:
    """Read every table and check the spec against it. The spec returned holds the real column names.

    A target of numbers with up to `most_values` values is taken as classes.
    """
    sources: dict[str, Source] = {}
    entries = []
    for entry in spec.tables:
        try:
            loaded = _load(entry)
            source = sources.setdefault(entry.name, loaded)
            if source is not loaded and _contents(source) != _contents(loaded):
                raise InputError(
                    "Two entries with this name differ in their rows, group or time. "
                    "Give each its own 'name'."
                )
            grids = tuple(_resolve(grid, entry, source, most_values) for grid in entry.grids)
            entries.append(replace(entry, grids=grids))
        except InputError as error:
            raise type(error)(f"Table {entry.name!r}: {error}") from error
    return structs.replace(spec, tables=tuple(entries)), sources


def _contents(source: Source) -> tuple[str | None, ...]:
    return source.digest(), source.group, source.time


def _load(entry: TableSpec) -> Source:
    if entry.path is None:
        frame = as_frame(entry.frame)
    elif entry.path.exists():
        frame = read_table(entry.path, **entry.reading)
        for remark in frame.attrs.get("notes", []):
            if (entry.columns is None and entry.reading["header"] is None) or "no header" not in remark:
                _note(entry.name, remark)
    else:
        raise InputError(
            f"There is no file {entry.path}. A path starts from the spec's folder, or from --data."
        )
    if entry.columns is not None:
        if not len(entry.columns) == len(set(entry.columns)) == frame.shape[1]:
            raise InputError(
                f"'columns' needs {frame.shape[1]} different names, one for each column; "
                f"got {len(set(entry.columns))} among {len(entry.columns)}."
            )
        frame = frame.set_axis(entry.columns, axis=1)
    numbers = {
        name: column.to_numpy(float, na_value=np.nan)
        for name, column in frame.items()
        if column.dtype.kind in "iuf"
    }
    complete = {name: values for name, values in numbers.items() if np.isfinite(values).all()}
    group, time = (None if name is None else find_column(frame, name) for name in (entry.group, entry.time))
    return Source(frame, complete, group, time)


def _note(table: str, remark: str) -> None:
    warnings.warn(f"Table {table!r}: {remark}", CalibrantWarning, stacklevel=2)


def _resolve(grid: Grid, entry: TableSpec, source: Source, most_values: int) -> Grid:
    def real_names(names: Sequence[str]) -> set[str]:
        return {find_column(source.frame, name) for name in names}

    allowed = set(source.frame.columns) - {source.group} if grid.inputs is None else real_names(grid.inputs)
    allowed -= real_names(grid.exclude)
    targets = sorted(real_names(grid.targets))
    most_inputs = max(1 if count == ALL else int(count) for count in grid.input_counts)
    for target in targets:
        if target in (source.group, source.time):
            raise InputError(f"{target!r} is a target, so it cannot also be the group or the time.")
        if target not in source.targets:
            source.add_target(target, entry.classes, most_values)
            if gaps := len(source.frame) - len(source.targets[target]):
                needed = " or ".join(repr(name) for name in (target, source.group, source.time) if name)
                _note(entry.name, f"{gaps:,} rows have no value of {needed}, and its tasks leave them out.")
        rows = len(source.targets[target])
        if not rows:
            raise InputError(f"The target {target!r} is empty. Choose another, or check the file.")
        if max(grid.train_sizes) >= rows:
            raise InputError(
                f"Training on {max(grid.train_sizes):,} rows leaves none to test on: {rows:,} rows have a "
                f"value of {target!r}. Lower 'train_sizes'."
            )
        if most_inputs > len(allowed - {target}):
            raise InputError(
                f"'input_counts' asks for {most_inputs} inputs, but {target!r} has only "
                f"{len(allowed - {target})}. Lower it, or exclude fewer columns."
            )
    inputs = tuple(name for name in source.frame.columns if name in allowed)
    return replace(grid, targets=tuple(targets), inputs=inputs, exclude=())
