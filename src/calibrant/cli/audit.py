"""`calibrant audit`: read the table, hand it to the workflow for its kind, and deliver the result."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from calibrant.cli import output
from calibrant.cli.audit_forecasts import NO_FORECASTS, ForecastOptions
from calibrant.cli.audit_options import (
    DEFAULT_METHOD,
    NO_CLAIMS,
    NO_CLASSES,
    ClaimOptions,
    ClassOptions,
    MethodOptions,
)
from calibrant.cli.bayesnet.options import NetworkOptions, as_network_file, read_case_table
from calibrant.cli.models import model_file, resolve_model, text_inputs, without_training_logs
from calibrant.cli.options import DEFAULT_OUTPUT, NO_COLUMNS, ColumnOptions, OutputFlag, OutputOptions
from calibrant.cli.reading import DEFAULT_READING, ReadOptions
from calibrant.core.errors import InputError
from calibrant.core.wording import listing

if TYPE_CHECKING:
    import pandas as pd

    from calibrant.auditing.result import Audit
    from calibrant.workflows.demos import Demo

_NEEDED_LATER = ("workflows.audit", "trees.growing", "report.style")  # scikit-learn, Numba and matplotlib
_USAGE = (
    "Name a table and the column to predict: calibrant audit TABLE --target COLUMN. "
    "To see an example first: calibrant audit --demo"
)


def audit(
    table: Path | None = None,
    /,
    *,
    columns: ColumnOptions = NO_COLUMNS,
    claims: ClaimOptions = NO_CLAIMS,
    classes: ClassOptions = NO_CLASSES,
    forecasts: ForecastOptions = NO_FORECASTS,
    method: MethodOptions = DEFAULT_METHOD,
    outputs: OutputOptions = DEFAULT_OUTPUT,
    strict: OutputFlag = False,
    demo: Annotated[bool, Parameter(group=Group("Try it", sort_key=0), negative=())] = False,
    reading: ReadOptions = DEFAULT_READING,
) -> int:
    """Check whether intervals, probabilities or forecasts hold, find why they fail, and repair them.

    Parameters
    ----------
    table
        A CSV, TSV, text, Parquet or xlsx file.
    strict
        Exit with status 1 if the verdict is overconfident, biased or miscalibrated, or if a gross gap
        shows on too few dates or groups for a verdict.
    demo
        Audit a built-in, simulated table: of intervals, or `--demo probabilities` or `--demo forecasts`.
    """
    if table is None and not demo:
        raise InputError(_USAGE)
    network_file = as_network_file(method.model)
    outputs.check(table, classes.costs, forecasts.truth, network_file or model_file(method.model))

    network = network_file and NetworkOptions(encoding=reading.encoding).read(network_file)
    to_save = outputs.save is not None
    model = None if network or method.model is None else resolve_model(method.model, to_save)
    # The keyword arguments of `audit_table`. A table of forecasts takes some, and refuses the rest.
    options = {**columns.roles(), **vars(claims), **vars(classes), **method.arguments()}
    options |= {"model": network or model, "keep_model": to_save}

    if demo or table is None:
        example = _demo_named(str(table or "intervals"))  # with --demo, the argument is its name
        options |= {name: value for name, value in example.options.items() if options[name] is None}
        result = _audit_frame(example.table(), columns.target or example.target, options, forecasts, reading)
        result, stem = replace(result, source=example.title, notes=(example.note, *result.notes)), "demo"
    else:
        if network:
            read = partial(read_case_table, table, network, reading)
        else:
            keys = [columns.group, claims.compare, *(forecasts.series or ()), *text_inputs(model)]
            read = partial(reading.read, table, keys)
        frame = read() if columns.target is None else _while_the_workflow_loads(read)
        result = _audit_frame(frame, columns.target, options, forecasts, reading)
        result, stem = replace(result, source=table.name), table.name.split(".")[0]

    outputs.deliver(result, "Repaired model", f"{stem}-audit")
    return int(strict and result.fails)


def _audit_frame(
    frame: "pd.DataFrame",
    target: str | None,
    options: dict[str, Any],
    forecasts: ForecastOptions,
    reading: ReadOptions,
) -> "Audit":
    """Published forecasts have series and horizons, and so a workflow of their own."""
    with output.progress() as progress, without_training_logs():
        if forecasts.is_forecast_table(frame.columns, options):
            return forecasts.audit(frame, target, options, reading, progress)
        if target is None:
            raise InputError(_USAGE)
        from calibrant.workflows.audit import audit_table

        return audit_table(frame, target, **options, progress=progress)


def _demo_named(name: str) -> "Demo":
    from calibrant.workflows.demos import DEMOS

    if name not in DEMOS:
        raise InputError(
            f"--demo brings its own table. Leave yours out, or name {listing(list(DEMOS), joint='or')}."
        )
    return DEMOS[name]


def _while_the_workflow_loads(read: Callable[[], "pd.DataFrame"]) -> "pd.DataFrame":
    """Importing the workflow takes as long as reading a large file, so do both at once."""
    import_module("calibrant.tables.reading")  # first, so that two threads never load it together
    with ThreadPoolExecutor(1) as pool:
        frame = pool.submit(read)
        for module in _NEEDED_LATER:
            if not frame.done():
                import_module(f"calibrant.{module}")
    return frame.result()
