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
from calibrant.core.wording import amount, fraction, listing

if TYPE_CHECKING:
    import pandas as pd

    from calibrant.bayesnet.tuning.result import ChangedNetwork

DEMANDS_UNMET = 4
"""The exit status when a hard demand is not met."""
_SEARCH = ("fewest", "method", "distance", "step_size", "max_steps", "n_starts", "random_state")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class DemandOptions(CommonOptions):
    """What may change, and where the result goes.

    Parameters
    ----------
    demand
        The same as DEMANDS.
    parameters
        What may change: entries such as 'P(B=b | A=a)', rows such as 'P(B | A=a)', or nodes. Any by default.
    bounds
        The range that a parameter or node must keep to, as 'P(A=a)=0.1:0.6'.
    locked
        Entries, rows or nodes that must not change.
    free_zeros
        Let entries of zero change too.
    seed
        The seed of the random choices.
    out
        Write the new network here, if it meets the demands.
    partial
        If the demands conflict, write the network that meets the largest set of them.
    """

    demand: Texts = None
    parameters: Texts = None
    bounds: Texts = None
    locked: Texts = None
    free_zeros: Flag = False
    seed: int | None = None
    out: Annotated[Path | None, Parameter(alias="--save")] = None
    partial: Flag = False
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


DEFAULT_DEMANDS = DemandOptions()


def tune(
    network: NetworkFile,
    /,
    *demands: str,
    resistance: Texts = None,
    cases: Path | None = None,
    shared: DemandOptions = DEFAULT_DEMANDS,
    measure: Literal["log-odds", "squared"] | None = None,
    fewest: Flag = False,
    single: Flag = False,
    method: Literal["least-change", "gradient"] | None = None,
    distance: Literal["quadratic", "logarithmic"] | None = None,
    step_size: float | None = None,
    max_steps: int | None = None,
    n_starts: int | None = None,
    reading: ReadOptions = DEFAULT_READING,
) -> int:
    """Find the least change that makes a network meet demands. The status is 4 if they are not all met.

    Parameters
    ----------
    demands
        Demands such as 'P(Flu=yes | Fever=yes) >= 0.9', or a .toml file of demands and options.
    resistance
        How sure you are of a parameter or node, as 'P(A=a)=5'. The default is 1.
    cases
        A table of cases on which to measure what the demands cost.
    measure
        How change is measured; log-odds by default.
    fewest
        Change as few parameters as possible.
    single
        Only list the parameters that can meet the demands alone.
    method
        least-change by default; gradient is the textbook descent.
    distance
        What the descent minimises; quadratic by default.
    step_size
        The descent's step; 0.2 by default.
    max_steps
        The most steps of the descent; 2000 by default.
    n_starts
        How many starting points to search from. Chosen by the problem's size by default.
    """
    from calibrant import bayesnet

    options = shared.arguments(demands, [network, cases])
    options["resistance"] = options.get("resistance", {}) | _settings("--resistance", resistance, "5")
    if "" in options["resistance"]:
        raise InputError("In tuning a resistance is relative, so name what has it: --resistance 'P(A=a)=5'.")
    search = _given(fewest=fewest or None, method=method, n_starts=n_starts)
    search |= _given(distance=distance, step_size=step_size, max_steps=max_steps)
    options |= search | _given(measure=measure)
    net = shared.load(network, reading.encoding)

    if single:
        if search or _given(out=shared.out, report=shared.report, seed=shared.seed, cases=cases):
            raise InputError(
                "--single only lists parameters. Leave out --out, --report, --cases and the search options."
            )
        table = bayesnet.single_changes(net, **{name: options[name] for name in options.keys() - _SEARCH})
        output.print_json({"single_changes": table}) if shared.json else _print_single_changes(table)
        return 0
    with output.progress() as progress:
        observed = read_case_table(cases, net, reading) if cases else None
        result = bayesnet.tune(net, **options, cases=observed, progress=progress)
    return shared.finish(result)


def learn(
    network: NetworkFile,
    cases: Path,
    /,
    *demands: str,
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
    demands
        Demands such as 'P(Flu=yes | Fever=yes) >= 0.9', or a .toml file of demands and options.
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


def _print_single_changes(table: "pd.DataFrame") -> None:
    if table.empty:
        reason = "none is enough, or the demands are met already"
        return output.headline(f"No single parameter is listed: {reason}.", "unsure")
    output.headline("Each of these changes is enough alone.")
    # The new value has digits enough to be typed into a network editor.
    rows = [
        (row.parameter, fraction(row.before), f"{row.after:.9g}", amount(row.distance))
        for row in table.itertuples()
    ]
    output.table(("Parameter", "Now", "New value", "Size of change"), rows)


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
