"""What the network commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from calibrant.cli import output
from calibrant.cli.options import Json
from calibrant.cli.reading import ReadOptions
from calibrant.cli.summary import print_page, show
from calibrant.core.files import check_outputs

if TYPE_CHECKING:
    import pandas as pd

    from calibrant.bayesnet import Network
    from calibrant.core.results import Reportable
    from calibrant.report.page import Page

Texts = Annotated[list[str] | None, Parameter(negative=(), consume_multiple=True, json_list=False)]
NetworkFile = Annotated[Path, Parameter(help="A .bif, .net, .xdsl, .xmlbif or .dne file, gzipped or not.")]
Report = Annotated[Path | None, Parameter(help="Write an HTML report here.")]
Nodes = Annotated[str, Parameter(help="The nodes to show. All of them by default.")]
_FINDINGS = "Observations such as Smoker=yes, 'Age!=young', 'Pain in {rest, exertion}' or 'Xray=[0.8, 0.2]'."
Findings = Annotated[Texts, Parameter(help=_FINDINGS)]


@dataclass(frozen=True, kw_only=True)
class CommonOptions:
    """What every network command takes."""

    json: Json = False
    memory_limit_gb: Annotated[float, Parameter(help="Refuse inference that would need more memory.")] = 2.0

    def load(self, path: Path, encoding: str | None) -> "Network":
        from calibrant.bayesnet import read_network

        return read_network(path, encoding=encoding, memory_limit_gb=self.memory_limit_gb)

    def print(self, data: object, text: "Page | str") -> None:
        """The `data` as JSON, or else the `text`."""
        if self.json:
            output.print_json(data)
        elif isinstance(text, str):
            output.say(text)
        else:
            print_page(text)

    def show(self, result: "Reportable", report: Path | None) -> None:
        """Write the report, and print the result."""
        if report:
            result.to_html(report)
        show(result, self.json)
        note_written(report)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class NetworkOptions(CommonOptions):
    """The options of a command that reads networks and no table."""

    encoding: str | None = None
    """The file's text encoding, if not UTF-8, UTF-16 or Windows-1252."""

    def read(self, path: Path, out: Path | None = None) -> "Network":
        """The network, unless the output would overwrite it."""
        check_outputs([out], [path])
        return self.load(path, self.encoding)


USUAL = NetworkOptions()


def as_network_file(model: str | None) -> Path | None:
    """The path that `--model` gives, if it names a network."""
    if model is None:
        return None
    from calibrant.bayesnet.formats.files import is_network_file

    return Path(model) if is_network_file(model) else None


def joined(findings: list[str] | None) -> str:
    """Findings as one text."""
    return ", ".join(findings or ())


def read_case_table(path: Path, network: "Network", reading: ReadOptions) -> "pd.DataFrame":
    """Read cases, and print the reader's remarks."""
    from calibrant.bayesnet import read_cases

    frame = read_cases(path, network, **reading.arguments())
    for remark in frame.attrs.get("notes", ()):
        output.note(f"Note: {remark}")
    return frame


def check_files(inputs: list[Path | None], network: Path | None, *others: Path | None) -> None:
    """Refuse a `network` that cannot be saved, and any output that is an input, before the work starts."""
    from calibrant.bayesnet.formats.files import writer_for

    check_outputs([network, *others], inputs)
    if network:
        writer_for(network)


def note_written(*paths: Path | None) -> None:
    for path in filter(None, paths):
        output.note(f"Wrote {path}")
