"""What the reports of all kinds of audit share."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol, TypeVar

import pandas as pd

from calibrant.auditing.result import Audit, Judged, Place, RowAudit
from calibrant.auditing.verdict import Judgement
from calibrant.core.wording import (
    column_name,
    counted,
    listing,
    nominal,
    p_value,
    percent,
    span,
)
from calibrant.forecasts.comparison import SIGNIFICANCE
from calibrant.report.page import Block, Bullets, Fact, Page, Section, Table, Tone
from calibrant.report.tables import cut_short, frame_table

if TYPE_CHECKING:
    from calibrant.auditing.quantiles.result import ForecastAudit

MOST_LISTED = 40
COVERAGE = {"coverage": "Coverage", "limits": "95% limits"}
Result = TypeVar("Result", bound=Audit, contravariant=True)


class Wording(Protocol[Result]):
    """A module with the sentences of the first screen."""

    def headline(self, result: Result) -> str: ...
    def explanation(self, result: Result) -> str: ...
    def where(self, result: Result) -> str: ...
    def why(self, result: Result) -> str: ...
    def next_step(self, result: Result) -> tuple[str, str]: ...


def audit_summary(
    result: Result,
    wording: Wording[Result],
    tone: Tone,
    facts: Sequence[Fact],
    *sections: Section,
    of: str = "",
) -> Page:
    """The first screen, the sections, and last the notes. `of` stands before the target in the title."""
    next_step, command = wording.next_step(result)
    return Page(
        title=title(result, of),
        headline=wording.headline(result),
        summary=wording.explanation(result),
        tone=tone,
        where=wording.where(result),
        why=wording.why(result),
        next_step=next_step,
        command=command,
        facts=facts,
        sections=sections,
        notes=result.notes,
    )


def full_page(summary: Page, glance: Iterable[Block], rules: Iterable[str], *details: Section) -> Page:
    """The pictures, the summary's sections, the details, and the notes with the rules of the method."""
    method = Section("How this was measured", Bullets([*summary.notes, *rules]))
    return replace(summary, notes=()).extended(*details, method, first=Section("At a glance", *glance))


def title(result: Audit, of: str = "") -> str:
    """The target, and what was audited."""
    return ", ".join(filter(None, [f"Audit of {of}{column_name(result.target)}", result.source]))


def tone_of(result: "RowAudit[Judged, Place] | ForecastAudit") -> Tone:
    """The colour of the verdict."""
    if result.fails:
        return "bad"
    return "good" if result.verdict == "holds" and not (result.fails_in_places or result.causes) else "unsure"


def where_line(
    result: RowAudit[Judged, Place], rates: Callable[[Place], str], failure: str, searched: bool, few: bool
) -> str:
    """The worst finding with its `rates`, or what it means that there is none.

    `failure` is such as "coverage fails". `searched` is whether there was any column to search, and `few`
    whether the search had too little to find much.
    """
    if result.findings:
        worst, *others = result.findings
        more = f" The details below name {counted(len(others), 'more place')}." if others else ""
        return f"For {worst.where} ({percent(worst.share, 0)} of the rows), {rates(worst)}.{more}"
    if result.predictable:
        return f"In no single place: several inputs together tell where {failure}."
    if not searched:
        return f"Nothing to search: give the inputs too, to learn where {failure}."
    weak = " With so few outcomes, only a gross failure could be." if few else ""
    return f"No range, category or pair of them was confirmed to be worse than the rest.{weak}"


def ranking_line(scores: pd.DataFrame, rivals: str) -> str:
    """Which of the "models" or "forecasters" scores best, and whether clearly."""
    best, others = scores["model"][0], scores[1:]
    close = list(others["model"][others["p_value"] > SIGNIFICANCE])
    lead = f"though not clearly better than {listing(close, joint='or')}" if close else "and clearly so"
    return f"Of {len(scores)} {rivals}, {best} scores best, {lead}."


def coverage_facts(judgement: Judgement) -> list[Fact]:
    """The coverage with its limits, and the promise."""
    limits = f"{span(judgement.low, judgement.high)}, with {nominal(judgement.confidence)} confidence"
    return [
        Fact("Coverage", percent(judgement.coverage), limits),
        Fact("Promised", nominal(judgement.level), f"binomial test: {p_value(judgement.p_value)}"),
    ]


def ranking_table(scores: pd.DataFrame, headings: Mapping[str, str], gaps: Iterable[str], how: str) -> Table:
    """Several models, with the test of each one's gap from the best. `how` says how they were ranked."""
    tests = [f"{gap} ({p_value(p)})" for gap, p in zip(gaps, scores["p_value"], strict=True)]
    caption = f"{how} The rest of this audit is about {scores['model'][0]}."
    gaps_shown = scores.assign(gap=["best", *tests[1:]])
    return frame_table(gaps_shown, {**headings, "gap": "Against the best"}, caption, 2)


def breakdown(name: str, table: pd.DataFrame, headings: Mapping[str, str]) -> Section:
    """The rows, and the figures in `headings`, for each value of a column."""
    if "coverage" in table:
        shown, which = table.nsmallest(MOST_LISTED, "high"), "least covered"
    else:
        shown, which = table.nlargest(MOST_LISTED, "n"), "commonest"
    caption = cut_short(len(shown), len(table), which)
    headings = {"value": column_name(name), "n": "Rows", **headings}
    listed = frame_table(shown.sort_index(), headings, caption and f"{caption} The JSON output holds all.")
    return Section(f"By {column_name(name)}", listed)


def class_table(by_class: pd.DataFrame, headings: Mapping[str, str]) -> Table:
    """The rows, and the figures in `headings`, for the commonest classes."""
    shown = by_class.nlargest(MOST_LISTED, "n").sort_index()
    return frame_table(shown, {"class": "True class", "n": "Rows", **headings})


def saving_command(result: Audit) -> str:
    """The command or call that saves the repair."""
    if result.command:
        return f"{result.command} --save repair.calibrant"
    model = "audit_table(..., keep_model=True).model" if result.model is None else "result.model"
    return f'save_model({model}, "repair.calibrant")'


def use_saved(path: str) -> tuple[str, str]:
    """The next step once a model of rows is saved."""
    command = f"calibrant predict {shlex.quote(path)} NEW_ROWS.csv --out predictions.csv"
    return "Use the saved model on new rows.", command
