"""The answers to everyday questions about a network."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import pandas as pd

from calibrant.core.wording import counted, fraction, listing, log_fraction, percent, signed
from calibrant.report.bayesnet.demands import changed_rows
from calibrant.report.page import Callout, Fact, Page, Section, Table
from calibrant.report.tables import frame_table

if TYPE_CHECKING:
    from calibrant.bayesnet import Differences, Explanation, FindingsResult

_MOST_ROWS = 50


def posteriors_page(posteriors: Mapping[str, Mapping[str, float]], summary: str = "") -> Page:
    """A line for each state of each node."""
    rows = [
        ("" if position else node, state, fraction(probability))
        for node, posterior in posteriors.items()
        for position, (state, probability) in enumerate(posterior.items())
    ]
    section = Section("Posteriors", Table(("Node", "State", "Probability"), rows, text_columns=2))
    return Page("Query", f"The posteriors of {counted(len(posteriors), 'node')}", summary, [section])


def explanation_page(result: Explanation) -> Page:
    """The states that are most probable together."""
    return Page(
        f"Given {result.evidence or 'no findings'}",
        f"The most probable explanation has probability {log_fraction(result.log_probability)}",
        "These states are the likeliest together, which need not make each the likeliest on its own.",
        [Section("Explanation", Table(("Node", "State"), list(result.states.items()), text_columns=2))],
    )


def information_page(table: pd.DataFrame, target: str, top: int) -> Page:
    """The observations that would tell most about a target."""
    useful = table[table["bits"] > 0][:top]
    headings = {"node": "Node", "bits": "Bits", "share": "Uncertainty removed"}
    headings |= {"changes_answer": "Changes the answer", "chance_right": "Answer then right"}
    nothing = f"No further observation tells anything about {target}"
    return Page(
        f"What to observe for {target}",
        f"Observe {useful['node'].iloc[0]} next" if len(useful) else nothing,
        "The figures are averages over what the observation may show.",
        [Section("Value of information", frame_table(useful, headings, changes_answer=percent))],
    )


def findings_page(result: FindingsResult) -> Page:
    """What each finding does to a posterior, and the findings that do not fit the rest."""
    findings = result.findings
    headings = {"finding": "Finding", "without": "Without it", "change": "Change", "weight": "In log-odds"}
    caption = "The probability without each finding, what adding it does, and the probability given it alone."
    table = frame_table(findings, headings | {"alone": "Alone"}, caption, show=fraction, weight=signed)
    odd = findings[findings["conflicts"]]
    lines = [
        f"{row.finding} has probability {fraction(row.expected)} in general, "
        f"but {fraction(row.expected_from_others)} given the other findings."
        for row in odd.itertuples()
    ]
    conflicts = Callout("In conflict with the other findings", lines, "unsure") if lines else None
    return Page(
        f"Findings for {result.event}",
        f"Findings take P({result.event}) from {fraction(result.prior)} to {fraction(result.probability)}",
        f"{findings['finding'][0]} weighs most." if findings["weight"].any() else "No single one matters.",
        [Section("What each finding does", table, conflicts)],
        "unsure" if lines else "neutral",
        [Fact("Conflict", signed(result.conflict), "above zero, the findings fit together badly")],
        next_step=f"Check {listing(odd['finding'].tolist())}: an error, or a rare case." if lines else "",
    )


def differences_page(result: Differences) -> Page:
    """Changes to the graph, and then to the numbers."""
    structure, parameters = result.structure, result.parameters
    rows = [(row.node, f"{row.part} {row.change}", row.name) for row in structure.itertuples()]
    nodes = list(dict.fromkeys([*structure["node"], *parameters["node"]]))
    parts = [f"{counted(len(rows), 'part')} of the graph"] if rows else []
    parts += [counted(parameters["row"].nunique(), "table row")] if len(parameters) else []
    graph = Section("Graph", Table(("Node", "Change", "Name"), rows, text_columns=3))
    return Page(
        "The second network against the first",
        f"The networks differ in {listing(parts)}" if parts else "The networks are the same",
        "Tables are compared where they have the same parents and states, in any order.",
        [graph, Section("Numbers", changed_rows(parameters, _MOST_ROWS, {}))],
        where=f"The differences are in {listing(nodes)}." if nodes else "",
    )
