"""The commands that change a network's tables: `tune` and `learn`."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from calibrant.cli import output
from calibrant.cli.bayesnet.options import (
    CommonOptions,
    NetworkFile,
    Report,
    Texts,
    check_files,
    note_written,
    read_case_table,
)
from calibrant.cli.options import Flag
from calibrant.cli.reading import DEFAULT_READING, ReadOptions
from calibrant.core.errors import InputError
from calibrant.core.wording import listing

if TYPE_CHECKING:
    from calibrant.bayesnet.tuning.result import ChangedNetwork

DEMANDS_UNMET = 4
"""The exit status when a hard demand is not met."""
_DEMANDS = "Demands such as 'P(Flu=yes | Fever=yes) >= 0.9', or a .toml file of demands and options."
Demand = Annotated[str, Parameter(help=_DEMANDS)]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class DemandOptions(CommonOptions):
    """What may change, and where the result goes."""

    demand: Texts = None
    """The same as DEMANDS."""
    parameters: Texts = None
    """What may change: entries such as 'P(B=b | A=a)', rows such as 'P(B | A=a)', or nodes. Default: any."""
    bounds: Texts = None
    """The range that a parameter or node must keep to, as 'P(A=a)=0.1:0.6'."""
    locked: Texts = None
    """Entries, rows or nodes that must not change."""
    free_zeros: Flag = False
    """Let entries of zero change too."""
    seed: int | None = None
    """The seed of the random choices."""
    out: Annotated[Path | None, Parameter(alias="--save")] = None
    """Write the new network here, if it meets the demands."""
    partial: Flag = False
    """If the demands conflict, write the network that meets the largest set of them."""
    report: Report = None

    def arguments(self, demands: Sequence[str], inputs: list[Path | None]) -> dict[str, Any]:
        """Those of `tune` or `learn`: a .toml file's, with these on top. Also guards the `inputs`."""
        from calibrant.bayesnet import read_demands

        texts = [*demands, *(self.demand or ())]
        files = [Path(text) for text in texts if text.lower().endswith(".toml")]
        if len(files) > 1:
            raise InputError("Give one .toml file of demands at most.")
        check_files([*inputs, *files], self.out, self.report)
        options: dict[str, Any] = read_demands(files[0]) if files else {"demands": []}
        options["demands"] += [text for text in texts if not text.lower().endswith(".toml")]
        options["bounds"] = options.get("bounds", {}) | _settings("--bounds", self.bounds, "0.1:0.6")
        options["locked"] = [*options.get("locked", ()), *(self.locked or ())]
        options |= _given(parameters=self.parameters, free_zeros=self.free_zeros or None)
        return options | _given(random_state=self.seed)

    def finish(self, result: "ChangedNetwork") -> int:
        """Save and show the result, and give the exit status."""
        saved = self.out if result.satisfied or self.partial else None
        if saved:
            result.network.write(saved)
        self.show(replace(result, saved_as=str(saved or "")), self.report)
        note_written(saved)
        if self.out and not saved:
            output.note(f"{self.out} was not written, because the demands are not met. --partial writes it.")
        return 0 if result.satisfied else DEMANDS_UNMET


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """How `tune` searches."""

    fewest: Annotated[bool | None, Parameter(negative=())] = None
    """Change as few parameters as possible."""
    method: Literal["least-change", "gradient"] | None = None
    """least-change by default; gradient is the textbook descent."""
    distance: Literal["quadratic", "logarithmic"] | None = None
    """What the descent minimises; quadratic by default."""
    step_size: float | None = None
    """The descent's step; 0.2 by default."""
    max_steps: int | None = None
    """The most steps of the descent; 2000 by default."""
    n_starts: int | None = None
    """How many starting points to search from. Chosen by the problem's size by default."""


DEFAULT_DEMANDS, DEFAULT_SEARCH = DemandOptions(), SearchOptions()


def tune(
    network: NetworkFile,
    /,
    *demands: Demand,
    resistance: Texts = None,
    cases: Path | None = None,
    shared: DemandOptions = DEFAULT_DEMANDS,
    measure: Literal["log-odds", "squared"] | None = None,
    single: Flag = False,
    search: SearchOptions = DEFAULT_SEARCH,
    reading: ReadOptions = DEFAULT_READING,
) -> int:
    """Find the least change that makes a network meet demands. The status is 4 if they are not all met.

    Parameters
    ----------
    resistance
        How sure you are of a parameter or node, as 'P(A=a)=5'. The default is 1.
    cases
        A table of cases on which to measure what the demands cost.
    measure
        How change is measured; log-odds by default.
    single
        Only list the parameters that can meet the demands alone.
    """
    from calibrant import bayesnet
    from calibrant.report.bayesnet.tuning import single_changes_page

    options = shared.arguments(demands, [network, cases])
    options["resistance"] = options.get("resistance", {}) | _settings("--resistance", resistance, "5")
    if "" in options["resistance"]:
        raise InputError("In tuning a resistance is relative, so name what has it: --resistance 'P(A=a)=5'.")
    options |= _given(**vars(search), measure=measure)
    net = shared.load(network, reading.encoding)

    if single:
        if _given(**vars(search), out=shared.out, report=shared.report, seed=shared.seed, cases=cases):
            raise InputError(
                "--single only lists parameters. Leave out --out, --report, --cases and the search options."
            )
        for name in (*vars(search), "random_state"):  # a file of demands may hold these
            options.pop(name, None)
        table = bayesnet.single_changes(net, **options)
        shared.print({"single_changes": table}, single_changes_page(table))
        return 0
    with output.progress() as progress:
        observed = read_case_table(cases, net, reading) if cases else None
        result = bayesnet.tune(net, **options, cases=observed, progress=progress)
    return shared.finish(result)


def learn(
    network: NetworkFile,
    cases: Path,
    /,
    *demands: Demand,
    resistance: Texts = None,
    shared: DemandOptions = DEFAULT_DEMANDS,
    group: str | None = None,
    time: str | None = None,
    max_iterations: int | None = None,
    reading: ReadOptions = DEFAULT_READING,
) -> int:
    """Update a network's tables from cases, keeping to any demands. The status is 4 if those are not met.

    Parameters
    ----------
    cases
        A table with a column for each observed node and gaps anywhere, or a .cas, .dat or .hcs case file.
    resistance
        How many cases the present numbers are worth: 20 for every row, or 'Flu=200' for one node or row.
        Estimated from the cases by default. 0 ignores the present numbers.
    group
        A column that marks cases that belong together. Whole groups are held out.
    time
        A column that orders the cases. The latest are held out.
    max_iterations
        The most iterations of EM; 500 by default.
    """
    from calibrant import bayesnet

    options = shared.arguments(demands, [network, cases])
    options |= _given(group=group, time=time, max_iterations=max_iterations)
    if unused := sorted(options.keys() - inspect.signature(bayesnet.learn).parameters):
        raise InputError(f"Learning has no use for {listing(unused)}. Remove it from the file of demands.")
    net = shared.load(network, reading.encoding)
    weights = options.get("resistance", {}) | _settings("--resistance", resistance, "20")
    if (for_all := weights.pop("", None)) is not None:
        weights = dict.fromkeys(net.nodes, for_all) | weights if weights else for_all
    options["resistance"] = weights
    with output.progress() as progress:
        result = bayesnet.learn(net, read_case_table(cases, net, reading), **options, progress=progress)
    return shared.finish(result)


def _given(**options: object) -> dict[str, Any]:
    """The options that were set."""
    return {name: value for name, value in options.items() if value is not None}


def _settings(option: str, texts: list[str] | None, example: str) -> dict[str, Any]:
    """Read NAME=NUMBER or NAME=LOW:HIGH. A bare number has the empty name."""
    found = {}
    for text in texts or ():
        name, _, value = text.rpartition("=")
        try:
            numbers = [float(word) for word in value.split(":")]
        except ValueError:
            raise InputError(f"Cannot read {option} {text!r}. Write it like 'P(A=a)={example}'.") from None
        found[name.strip()] = numbers[0] if len(numbers) == 1 else numbers
    return found
