"""What the reports of all kinds of audit share."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import pandas as pd

from calibrant.auditing.result import Audit, Judged, Place, RowAudit
from calibrant.auditing.verdict import Judgement
from calibrant.core.wording import amount, chance, column_name, counted, listing, nominal, p_value, percent
from calibrant.forecasts.comparison import SIGNIFICANCE
from calibrant.report.page import Block, Bullets, Fact, Page, Section, Table, Tone

if TYPE_CHECKING:
    from calibrant.auditing.quantiles.result import ForecastAudit

MOST_LISTED = 40
_NOTES = "Notes"  # a full page lists them with the rules of the method
COVERAGE = {"coverage": "Coverage", "limits": "95% limits"}
_FORMATS: dict[str, Callable[..., str]] = {"n": "{:,}".format, "expected": chance, "observed": chance}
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
        sections=[*sections, notes(result)],
    )


def full_page(summary: Page, glance: Sequence[Block], rules: Sequence[str], *details: Section) -> Page:
    """The pictures, the summary's sections, the details, the method, and what is folded."""
    leading = [section for section in summary.sections if section.title != _NOTES]
    method = Section("How this was measured", [Bullets(rules)])
    sections = [Section("At a glance", glance), *leading, *details, method]
    return replace(summary, sections=sorted(sections, key=lambda section: section.folded))


def title(result: Audit, of: str = "") -> str:
    """The target, and what was audited."""
    return ", ".join(filter(None, [f"Audit of {of}{column_name(result.target)}", result.source]))


def notes(result: Audit) -> Section:
    """Empty, and so not shown, if there are none."""
    return Section(_NOTES, [Bullets(result.notes)] if result.notes else [])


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


def span(low: float, high: float, show: Callable[[float], str] = percent) -> str:
    """Two confidence limits."""
    return f"{show(low)} to {show(high)}"


def coverage_facts(judgement: Judgement) -> list[Fact]:
    """The coverage with its limits, and the promise."""
    limits = f"{span(judgement.low, judgement.high)}, with {nominal(judgement.confidence)} confidence"
    return [
        Fact("Coverage", percent(judgement.coverage), limits),
        Fact("Promised", nominal(judgement.level), f"binomial test: {p_value(judgement.p_value)}"),
    ]


def frame_table(
    frame: pd.DataFrame, headings: Mapping[str, str], caption: str = "", text_columns: int = 1
) -> Table:
    """Some columns of a result's table, under their headings. "limits" stands for `low` and `high`."""
    labels = list(headings)[:text_columns]

    def cell(row: Mapping[str, Any], name: str) -> str:
        if name == "limits":
            return span(row["low"], row["high"], percent if "coverage" in row else chance)
        if name in labels or isinstance(row[name], str):
            return str(row[name]).removesuffix(" 00:00:00")
        show = percent if name.startswith("coverage") else _FORMATS.get(name, amount)
        return show(row[name])

    rows = [[cell(row, name) for name in headings] for row in frame.to_dict("records")]
    return Table(list(headings.values()), rows, caption, text_columns)


def breakdown(name: str, table: pd.DataFrame, headings: Mapping[str, str]) -> Section:
    """The rows, and the figures in `headings`, for each value of a column."""
    if "coverage" in table:
        shown, which = table.nsmallest(MOST_LISTED, "high"), "least covered"
    else:
        shown, which = table.nlargest(MOST_LISTED, "n"), "commonest"
    caption = f"The {MOST_LISTED} {which} of {len(table):,} values. The JSON output holds all of them."
    headings = {"value": column_name(name), "n": "Rows", **headings}
    listed = frame_table(shown.sort_index(), headings, caption if len(shown) < len(table) else "")
    return Section(f"By {column_name(name)}", [listed])


def saving_command(result: Audit) -> str:
    """The command or call that saves the repair."""
    if result.command:
        return f"{result.command} --save repair.calibrant"
    model = "audit_table(..., keep_model=True).model" if result.model is None else "result.model"
    return f'save_model({model}, "repair.calibrant")'


def use_saved(result: Audit) -> tuple[str, str]:
    """The next step once a model of rows is saved."""
    command = f"calibrant predict {shlex.quote(result.saved_as)} NEW_ROWS.csv --out predictions.csv"
    return "Use the saved model on new rows.", command
