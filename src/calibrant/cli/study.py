"""`calibrant study`: many fits, with results that survive interruption."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from calibrant.cli import output
from calibrant.cli.models import model_files, resolve_models
from calibrant.cli.options import Flag, Json
from calibrant.cli.summary import show
from calibrant.core.errors import InputError
from calibrant.core.wording import counted, listing

app = App(name="study", help="Test and rank methods over many tables, inputs and splits.")

SpecFile = Annotated[Path, Parameter(help="The study's TOML file.")]
Folder = Annotated[Path, Parameter(help="The study's folder.")]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class SpecOptions:
    """What changes the reading of a spec."""

    model: Annotated[list[str] | None, Parameter(negative=())] = None
    """Replaces the spec's models: names, a saved model to fit anew, or package.module:name for your own.
    For several, repeat the option or use commas."""
    data: Path | None = None
    """The folder from which the spec's paths start. Default: the spec's own."""


AS_WRITTEN = SpecOptions()


@app.command(sort_key=0)
def plan(spec: SpecFile, /, *, options: SpecOptions = AS_WRITTEN, json: Json = False) -> None:
    """Check a spec against its tables and count its tasks, without fitting anything."""
    from calibrant.study import plan_study
    from calibrant.study.coverage import groups

    tasks = plan_study(spec, model=resolve_models(options.model), data=options.data)
    keys = ["table", "input_set", "train_size"]
    counts = [(*values, len(part)) for values, part in groups(tasks[keys], keys)]
    if json:
        parts = [dict(zip([*keys, "tasks"], row, strict=True)) for row in counts]
        output.print_json({"planned": len(tasks), "parts": parts})
        return
    models = listing(tasks["model"].unique().tolist())
    output.headline(f"The spec is valid: {counted(len(tasks), 'task')} for {models}")
    rows = [[str(table), str(inputs), f"{size:,}", f"{count:,}"] for table, inputs, size, count in counts]
    output.table(["Table", "Inputs", "Training rows", "Tasks"], rows)


@app.command(sort_key=1)
def run(
    spec: SpecFile,
    /,
    *,
    out: Path,
    options: SpecOptions = AS_WRITTEN,
    jobs: int | None = None,
    scheduler: str | None = None,
    time_limit: float | None = None,
    retry_failed: Flag = False,
    json: Json = False,
) -> None:
    """Run a study, or resume the one in the output folder.

    Parameters
    ----------
    out
        The folder for the results.
    jobs
        Worker processes on this machine. Default: one per core.
    scheduler
        Run on the Dask scheduler at this address instead.
    time_limit
        Seconds after which a fit is stopped and recorded as failed.
    retry_failed
        Run the tasks that failed earlier again.
    """
    if jobs is not None and scheduler is not None:
        raise InputError("--jobs is for this machine and --scheduler for a cluster. Give only one of them.")

    from calibrant.study import run_study

    try:
        with output.progress() as progress:
            result = run_study(
                spec,
                out,
                model=resolve_models(options.model),
                data=options.data,
                time_limit=time_limit,
                n_jobs=-1 if jobs is None else jobs,
                scheduler=scheduler,
                retry_failed=retry_failed,
                progress=progress,
                input_files=model_files(options.model),
            )
    except KeyboardInterrupt:
        output.note("Finished models are kept. Run the same command again to resume.")
        raise
    show(result, json)
    output.note(f"Results are in {result.path}. For the report, run: calibrant study report {out}")
    if not result.models:
        raise InputError(f"Every task failed. The commonest reason: {result.failures()['error'][0]}")


@app.command(sort_key=2)
def report(folder: Folder, /, *, report: Path | None = None, json: Json = False) -> None:
    """Summarise a study, finished or still running, and write its HTML report.

    Parameters
    ----------
    report
        Where to write the report. Default: report.html in that folder.
    """
    from calibrant.study import read_study

    result = read_study(folder)
    report = report or result.path.with_name("report.html")
    result.to_html(report)
    show(result, json)
    output.note(f"Report: {report}")


@app.command(sort_key=3)
def export(folder: Folder, /, *, out: Path, seconds: Flag = False) -> None:
    """Write a row for each finished task.

    Parameters
    ----------
    out
        A .csv or .parquet file.
    seconds
        Include the time that each task took.
    """
    from calibrant.study import read_study

    result = read_study(folder)
    result.export(out, seconds)
    output.note(f"Wrote {counted(len(result.finished), 'row')} to {out}")
