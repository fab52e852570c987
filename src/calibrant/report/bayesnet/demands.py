"""What the reports of tuning and learning share: demands, their conflicts, and changed rows."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from calibrant.bayesnet import Network
from calibrant.core.wording import amount, fraction, listing
from calibrant.report.page import Block, Callout, Fact, Table
from calibrant.report.tables import cut_short

if TYPE_CHECKING:  # a plain query must not load the solvers
    from calibrant.bayesnet.tuning.conflicts import Obstacle
    from calibrant.bayesnet.tuning.result import ChangedNetwork

Cell = Callable[[pd.Series], str]

_SIGNS = {"=": "=", ">=": "≥", "<=": "≤"}
_OBSTACLES = {
    "held": "No entry that affects it may change. Unlock some, or name more parameters.",
    "zeros": "Zeros in the tables that matter were kept.",
    "limit": "Weaken it, or let more of the tables change.",
}


def network_name(network: Network) -> str:
    """The file's name if there is one."""
    return Path(network.source.path).name if network.source else network.name


def network_path(network: Network) -> str:
    """The network, as a command would name it."""
    return network.source.path if network.source else "NETWORK"


def numbering(result: ChangedNetwork) -> dict[str, str]:
    """Each demand's number, by which the tables refer to it."""
    return {demand: str(k) for k, demand in enumerate(dict.fromkeys(result.demands["demand"]), 1)}


def demands_met(result: ChangedNetwork) -> Fact:
    """How many demands hold in full."""
    met = result.demands.groupby("demand")["met"].all()
    return Fact("Demands met", f"{met.sum()} of {len(met)}")


def demand_blocks(result: ChangedNetwork) -> Iterator[Block]:
    """Each stated number before and after, then the conflicts."""
    if result.demands.empty:
        return
    number, rows = numbering(result), []
    for row in result.demands.itertuples():
        met = "yes" if row.met else f"{'soft, ' if row.soft else ''}off by {amount(row.shortfall)}"
        wanted = f"{_SIGNS[row.relation]} {fraction(row.wanted)}"
        # A difference that is zero but for rounding is shown as zero.
        before, after = (fraction(value if abs(value) > 1e-15 else 0) for value in (row.before, row.after))
        rows.append((number[row.demand], row.quantity, wanted, before, after, met))
    strict = result.demands[result.demands["margin"] > 0].drop_duplicates("demand")
    margins = [f"{fraction(row.margin)} in demand {number[row.demand]}" for row in strict.itertuples()]
    caption = f"A tie does not meet > or <. The margin is {listing(margins)}; set it with [margin 0.05]."
    yield Table(("No.", "Quantity", "Wanted", "Before", "After", "Met"), rows, caption if margins else "", 2)
    for obstacle in result.obstacles:
        yield Callout("Out of reach even alone", [obstacle.demand, why_out_of_reach(obstacle)], "bad")
    for conflict in (conflict for conflict in result.conflicts if len(conflict) > 1):
        lines = [f"{demand} ({'given up' if demand in result.unmet else 'kept'})" for demand in conflict]
        yield Callout("In conflict: drop or weaken one of these", lines, "bad")


def why_out_of_reach(obstacle: Obstacle) -> str:
    """The cause, and the remedy."""
    if obstacle.kind == "independent":
        return (
            f"In this graph the event is independent of {listing(obstacle.nodes)}, whatever the numbers. "
            "Add an arc that connects them, or drop the demand."
        )
    return f"Allowed changes come no nearer than {fraction(obstacle.nearest)}. {_OBSTACLES[obstacle.kind]}"


def why_unmet(result: ChangedNetwork) -> str:
    """The first conflict, in a sentence."""
    number = numbering(result)
    if result.obstacles:
        first = result.obstacles[0]
        return f"Demand {number[first.demand]} is out of reach. {why_out_of_reach(first)}"
    if result.conflicts:
        return f"Demands {listing([number[demand] for demand in result.conflicts[0]])} cannot hold together."
    return ""


def changed_rows(changes: pd.DataFrame, most: int, extra: dict[str, Cell]) -> Table:
    """A line for each changed entry. The first of a row names it, and gives the `extra` columns."""
    names = changes["row"].unique()
    lines = []
    for name, own in changes[changes["row"].isin(names[:most])].groupby("row", sort=False):
        moves = [(one.state, fraction(one.before), fraction(one.after)) for one in own.itertuples()]
        first, *rest = [move for move in moves if move[1] != move[2]] or moves[:1]
        lines.append((name, *first, *(cell(own.iloc[0]) for cell in extra.values())))
        lines += [("", *move, *[""] * len(extra)) for move in rest]
    caption = cut_short(most, len(names), "most changed")
    return Table(("Row", "State", "Before", "After", *extra), lines, caption, 2)


def audit_command(result: ChangedNetwork) -> str:
    """The command that checks the new network on cases, for the node of the first demand if there is one."""
    names = result.network.layout.names
    target = names[result.conditions[0].terms[0].targets[0]] if result.conditions else "NODE"
    return command("audit", "CASES", "--target", target, "--model", result.saved_as or "NETWORK")


def learn_command(network: Network, cases: str, *demands: str) -> str:
    """The command that lets a network learn from cases."""
    return command("bayesnet", "learn", network_path(network), cases, *demands, "--out", "learned.net")


def command(*words: str) -> str:
    """As it would be typed in a shell."""
    return shlex.join(["calibrant", *words])
