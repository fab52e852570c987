"""A study's spec, from TOML or a dictionary, checked as far as can be done without its tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct

from calibrant.core.errors import InputError, check_level
from calibrant.core.files import PathLike
from calibrant.core.rows import Inputs
from calibrant.core.specs import check_section, read_toml
from calibrant.forecasts.adapters import Model
from calibrant.tables.options import ReadingOptions

Models: TypeAlias = str | Model | Sequence[str | Model] | Mapping[str, str | Model]
"""A name or an estimator, a list of them, or a dictionary of them by label."""

SpecLike: TypeAlias = PathLike | Mapping[str, object]
"""A TOML file, or a dictionary with the same keys."""

ALL = "all"
"""Stands for every input, or every model."""

_LARGEST = 2**63 - 1  # that SQLite holds
_Positive = Annotated[int, Meta(ge=1, le=_LARGEST)]
_Size = Annotated[int, Meta(ge=2, le=_LARGEST)]
_Count = _Positive | Literal["all"]
_Section = dict[str, Any]
_Filled = Meta(min_length=1)

_Whole = Annotated[_Positive, Meta(description="a whole number of at least 1")]
# A single value counts as a list of one.
_Names = Annotated[str | int | list[str | int] | None, Meta(description="a list of column names")]
_Sizes = Annotated[_Size | list[_Size], Meta(description="numbers of rows, each at least 2")]
_Counts = Annotated[
    _Count | Annotated[list[_Count], _Filled], Meta(description='whole numbers of at least 1, or "all"')
]
_Sections = Annotated[_Section | list[_Section] | None, Meta(description="sections of keys and values")]


class _Settings(Struct, kw_only=True):
    seed: Annotated[int, Meta(ge=0, le=_LARGEST, description="a whole number of at least 0")] = 0
    level: float = 0.95
    model: Model = "classic-gp"
    repair: bool | str = False
    max_tasks: _Whole | None = None
    max_test_rows: _Whole = 20_000
    time_limit: Annotated[float | None, Meta(description="a number of seconds")] = None


class _StudyKeys(_Settings):
    tables: _Sections


class _GridKeys(Struct, kw_only=True):
    targets: _Names
    train_sizes: _Sizes
    inputs: _Names = None
    exclude: _Names = None
    input_counts: _Counts = "all"
    repeats: _Whole = 1
    max_tasks: _Whole | None = None


class _TableKeys(_GridKeys, kw_only=True):
    """A table's grid keys are the defaults of its parts, so none is required yet."""

    targets: _Names = None
    train_sizes: _Sizes = []
    parts: _Sections = None
    path: str | None = None
    frame: Inputs = None
    name: str | None = None
    columns: _Names = None
    group: str | int | None = None
    time: str | int | None = None
    classes: bool | None = None
    sep: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | int | None = None
    dayfirst: bool | None = None
    encoding: str | None = None
    text: _Names = None


@dataclass(frozen=True)
class Grid:
    """Targets × input sets × training sizes × repeats on one table."""

    targets: tuple[str, ...]
    inputs: tuple[str, ...] | None
    exclude: tuple[str, ...]
    input_counts: tuple[int | str, ...]
    train_sizes: tuple[int, ...]
    repeats: int
    max_tasks: int | None


@dataclass(frozen=True)
class TableSpec:
    """One `[[tables]]` entry: where the rows are, and the grids to run on them."""

    name: str
    path: Path | None
    frame: Inputs
    reading: Mapping[str, Any]
    columns: tuple[str, ...] | None
    grids: tuple[Grid, ...]
    max_tasks: int | None
    group: str | None
    time: str | None
    classes: bool | None


class Spec(_Settings):
    """A whole study."""

    tables: tuple[TableSpec, ...]


def read_spec(spec: SpecLike, data: PathLike | None = None) -> Spec:
    """Check a spec. Its relative paths start from `data`, or else from the spec file's folder."""
    values, folder = (spec, Path()) if isinstance(spec, Mapping) else (read_toml(spec), Path(spec).parent)
    study = check_section(values, _StudyKeys, "the spec")
    tables = [
        _table(entry, f"[[tables]] entry {number}", folder if data is None else Path(data))
        for number, entry in enumerate(_listed(study.tables), 1)
    ]
    check_level(study.level)
    settings = {key: getattr(study, key) for key in _Settings.__struct_fields__}
    return Spec(tuple(tables), **settings)


def _table(values: _Section, place: str, folder: Path) -> TableSpec:
    if misplaced := set(values) & set(_StudyKeys.__struct_fields__) - set(_TableKeys.__struct_fields__):
        raise InputError(f"Found the key {min(misplaced)!r} in {place}. It belongs above [[tables]].")
    entry = check_section(values, _TableKeys, place)
    if (entry.path is None) == (entry.frame is None):
        raise InputError(f"Give {place} a 'path' (or, from Python, a 'frame'), and only one of them.")
    path = None if entry.path is None else folder / Path(entry.path).expanduser()
    inherited = {key: values.get(key) for key in _GridKeys.__struct_fields__ if key != "max_tasks"}
    parts = enumerate(_listed(entry.parts), 1)
    grids = [_grid(inherited | part, f"part {number} of {place}") for number, part in parts]
    group, time = (None if name is None else str(name) for name in (entry.group, entry.time))
    # Groups such as 1.1 and 1.10 must not be read as one number. `columns` renames only after reading.
    text = _names(entry.text) + _names(None if entry.columns else group)
    return TableSpec(
        name=entry.name or (path.stem if path else "table"),
        path=path,
        frame=entry.frame,
        reading={own.name: getattr(entry, own.name) for own in fields(ReadingOptions)} | {"text": text},
        columns=None if entry.columns is None else _names(entry.columns),
        grids=tuple(grids or [_grid(inherited, place)]),
        max_tasks=entry.max_tasks,
        group=group,
        time=time,
        classes=entry.classes,
    )


def _grid(values: _Section, place: str) -> Grid:
    keys = check_section(values, _GridKeys, place)
    return Grid(
        targets=_names(keys.targets),
        inputs=None if keys.inputs is None else _names(keys.inputs),
        exclude=_names(keys.exclude),
        input_counts=tuple(sorted(set(_listed(keys.input_counts)), key=str)),
        train_sizes=tuple(sorted(set(_listed(keys.train_sizes)))),
        repeats=keys.repeats,
        max_tasks=keys.max_tasks,
    )


def _listed(value: object) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _names(value: object) -> tuple[str, ...]:
    return tuple(map(str, _listed(value)))
