"""`calibrant evaluate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from calibrant.cli import output
from calibrant.cli.models import model_files, resolve_models, without_training_logs
from calibrant.cli.options import DEFAULT_OUTPUT, METHOD, NO_COLUMNS, ColumnOptions, Columns, OutputOptions
from calibrant.cli.reading import DEFAULT_READING, ReadOptions
from calibrant.core.errors import InputError


@Parameter(name="*", group=METHOD)
@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """What is compared, and how. The fields are arguments of `evaluate_table`."""

    task: Literal["auto", "numbers", "classes", "regression", "classification"] = "auto"
    """How to take the target. By default text and any two values are classes."""
    models: Annotated[Columns, Parameter(alias="--model")] = None
    """What to try: names, saved models, or package.module:name for your own. "default" is the usual set:
    linear, polynomial, tree, neighbours, random-forest, gradient-boosting and the default model.
    "all" adds forest, boosting, gp and stack, which take longer."""
    metric: str | None = None
    """What to choose by. For numbers rmse or mae; for classes log-loss, brier, error, auc or cost. By
    default the first, or cost if there are costs."""
    costs: Path | None = None
    """A table of costs, with true classes down the first column and decisions across the header."""
    cv: float = 5
    """The number of folds, or a share such as 0.25 for one development set."""
    test_share: float = 0.2
    """The share of rows that is set aside first and used once, for the winner."""
    max_rows: int | None = None
    """The most rows on which models are compared. By default 6,000; fewer for wide tables."""
    level: float = 0.95
    """The level of the confidence intervals, and of a saved model's prediction intervals."""
    random_state: Annotated[int, Parameter(name="--seed")] = 0
    """Fixes the splits and the fits."""


DEFAULT_SEARCH = SearchOptions()


def evaluate(
    table: Annotated[Path, Parameter(help="A CSV, TSV, text, Parquet or xlsx file.")],
    /,
    *,
    columns: ColumnOptions = NO_COLUMNS,
    search: SearchOptions = DEFAULT_SEARCH,
    outputs: OutputOptions = DEFAULT_OUTPUT,
    reading: ReadOptions = DEFAULT_READING,
) -> int:
    """Find which model to use, how complex, and with which features, with scores that can be believed."""
    if columns.target is None:
        raise InputError("Name the column to predict: calibrant evaluate TABLE --target COLUMN")
    outputs.check(table, search.costs, *model_files(search.models))

    from calibrant.workflows.evaluate import evaluate_table

    to_save = outputs.save is not None
    options = columns.roles() | vars(search)
    options["models"] = resolve_models(search.models, to_save=to_save)
    if float(search.cv).is_integer():
        options["cv"] = int(search.cv)
    frame = reading.read(table, keys=[columns.group])
    with output.progress() as progress, without_training_logs():
        result = evaluate_table(frame, columns.target, **options, refit=to_save, progress=progress)
    if outputs.json:
        for remark in result.notes:
            output.note(f"Note: {remark}")
    outputs.deliver(result, "Winner", f"{table.name.split('.')[0]}-evaluation")
    return 0
