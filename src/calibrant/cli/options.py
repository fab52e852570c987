"""Options that several commands share, and the files that they ask for."""

import shlex
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Group, Parameter

from calibrant.cli import output
from calibrant.cli.summary import show
from calibrant.core.errors import InputError, OutputError
from calibrant.core.files import check_outputs

if TYPE_CHECKING:
    from calibrant.auditing.result import Audit
    from calibrant.evaluation.recommendation.result import Evaluation

_COLUMNS = Group("Columns", sort_key=1)
METHOD = Group("Method", sort_key=3)
_OUTPUT = Group("Output", sort_key=4)
_NOT_REPEATED = ("--json", "--no-report", "--no-repair")  # left out of the command that a report suggests

ARGUMENTS: ContextVar[Sequence[str]] = ContextVar("arguments", default=())
"""Those of the running command."""

Columns = Annotated[list[str] | None, Parameter(consume_multiple=True, negative=())]
Flag = Annotated[bool, Parameter(negative=())]
Json = Annotated[Flag, Parameter(help="Print one JSON object.")]
OutputFlag = Annotated[bool, Parameter(group=_OUTPUT, negative=())]


@Parameter(name="*", group=_COLUMNS)
@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """The roles of a table's columns."""

    target: str | None = None
    """The column to predict, by name or counted from one."""
    features: Columns = None
    """The inputs. By default every other column, except row numbers and identifiers."""
    exclude: Columns = None
    """Columns that are not inputs."""
    group: str | None = None
    """A column that marks rows that belong together. Whole groups are held out."""
    time: str | None = None
    """A column that orders the rows. Only the past is used for the future."""
    weight: str | None = None
    """A column that says how much each row counts."""
    independent: Flag = False
    """New rows will be a random mix of these, so do not look for time or groups."""

    def roles(self) -> dict[str, Any]:
        """Everything but the target, as a workflow's arguments."""
        roles = {name: value for name, value in vars(self).items() if name != "target"}
        return roles | {"exclude": self.exclude or ()}


@Parameter(name="*", group=_OUTPUT)
@dataclass(frozen=True, kw_only=True)
class OutputOptions:
    """What a command writes."""

    report: Path | None = None
    """Where to write the HTML report. By default a new file in this folder, unless --json is given."""
    no_report: Flag = False
    """Write no report."""
    save: Path | None = None
    """Where to write the resulting model, for `calibrant predict`."""
    json: Flag = False
    """Print the result as one JSON object."""

    def check(self, *inputs: Path | None) -> None:
        """Refuse bad paths before the long work starts."""
        if self.report is not None and self.no_report:
            raise InputError("--report and --no-report contradict each other. Give one of them.")
        check_outputs([self.save, self.report], inputs)

    def deliver(self, result: "Audit | Evaluation", model_name: str, stem: str) -> None:
        """Write the model and the report, print the result, and say what was written."""
        result = replace(result, command=_typed_command(), saved_as=str(self.save or ""))
        written = self._write(result, model_name, stem)
        show(result, self.json)
        if written:
            (output.note if self.json else output.say)("\n" + "\n".join(written))

    def _write(self, result: "Audit | Evaluation", model_name: str, stem: str) -> list[str]:
        written, report = [], self.report
        if self.save is not None:
            from calibrant.store import save_model

            save_model(result.model, self.save, parts_only=True)
            written.append(
                f"{model_name}: {self.save} (use it with: calibrant predict {self.save} NEW_TABLE --out FILE)"
            )
        if report is None and not (self.no_report or self.json):
            report = _unused_report(stem)
        if report is not None:
            result.to_html(report)
            written.append(f"Report: {report}")
        return written


NO_COLUMNS = ColumnOptions()
DEFAULT_OUTPUT = OutputOptions()


def _typed_command() -> str:
    """The running command as it was typed, without the options that name its output."""
    words, typed = ["calibrant"], iter(ARGUMENTS.get())
    for word in typed:
        if word in ("--save", "--report"):
            next(typed, None)
        elif not word.startswith(("--save=", "--report=")) and word not in _NOT_REPEATED:
            words.append(word)
    return shlex.join(words)


def _unused_report(stem: str) -> Path | None:
    """A report name in this folder that overwrites nothing; None, with a note, if it cannot be written."""
    names = (Path(f"{stem}{'' if number == 1 else f'-{number}'}.html") for number in count(1))
    path = next(name for name in names if not (name.exists() or name.is_symlink()))
    try:
        check_outputs([path])
    except OutputError:
        output.note("Note: this folder is not writable, so there is no report. Name a file with --report.")
        return None
    return path
