"""The part of the report that the terminal shows too: no pictures, and no matplotlib."""

from collections.abc import Iterator

from calibrant.auditing.intervals.coverage import Shortfall
from calibrant.auditing.intervals.result import AuditResult
from calibrant.core.wording import amount, p_value, percent, row_count, span
from calibrant.report.audits import COVERAGE, audit_summary, breakdown, coverage_facts, ranking_table, tone_of
from calibrant.report.causes import why_blocks
from calibrant.report.intervals import wording
from calibrant.report.page import Block, Callout, Fact, Page, Section, Table, Text


def summary_page(result: AuditResult) -> Page:
    """The verdict, then where, why, the repair and the notes."""
    width = {"mean_width": "Width"} if result.side == "both" else {}
    headings = COVERAGE | width | {"interval_score": "Score"}
    return audit_summary(
        result,
        wording,
        tone_of(result),
        _facts(result),
        Section("Models", _models(result)),
        Section("Where", *_where(result)),
        Section("Why", *why_blocks(result.causes) or [Text(wording.why(result))]),
        Section("Repair", *_repair(result)),
        *(breakdown(name, table, headings) for name, table in result.by.items()),
    )


def _facts(result: AuditResult) -> list[Fact]:
    misses = f"{result.n_below:,} fell below, {result.n_above:,} above"
    facts = [*coverage_facts(result.judgement), Fact("Rows tested", f"{result.n:,}", misses)]
    if result.side == "both":
        facts.append(Fact("Mean width", amount(result.mean_width), "in the target's units"))
    meaning = f"{'width' if result.side == 'both' else 'slack'} plus misses; lower is better"
    return [*facts, Fact(wording.score_name(result).capitalize(), amount(result.interval_score), meaning)]


def _models(result: AuditResult) -> Table | None:
    if (scores := result.scores) is None:
        return None
    headings = {"model": "Model", "verdict": "Verdict", "coverage": "Coverage"}
    headings["interval_score"] = wording.score_name(result).capitalize()
    how = f"Ranked on the {scores['n'][0]:,} cases that every model predicted, with paired tests."
    return ranking_table(scores, headings, [f"+{percent(own - 1)}" for own in scores["relative"]], how)


def _where(result: AuditResult) -> Iterator[Block]:
    yield from (_finding(finding, result) for finding in result.findings)
    if not result.findings:
        yield Text(wording.where(result))
    test = result.predictability
    if test is not None and (test.predictable or not result.findings):
        yield Text(wording.predictability(test))
    if result.extrapolation is not None and result.extrapolation.trees:
        lines = wording.outside_training(result.extrapolation)
        yield Callout("Rows outside the training range", lines, "unsure")


def _finding(finding: Shortfall, result: AuditResult) -> Callout:
    lines = [
        f"These are {percent(finding.share, 0)} of all rows, and have {finding.n_below + finding.n_above:,} "
        f"of the {result.n_below + result.n_above:,} misses: {finding.n_below:,} below their interval and "
        f"{finding.n_above:,} above.",
        f"Confirmed on the {finding.n_confirming:,} of them that the search did not see: "
        f"{span(finding.low, finding.high)} covered, {p_value(finding.p_value)}.",
    ]
    return Callout(finding.description, lines, "bad")


def _repair(result: AuditResult) -> list[Block]:
    after, repair = result.repaired, result.repair
    if after is None or repair is None:
        return []
    stages = [stage for stage in (after, repair.with_updates) if stage is not None]
    header = ["", "Before", "After", "With updates"][: len(stages) + 2]
    rows = [["Coverage", percent(repair.coverage_before), *(percent(own.coverage) for own in stages)]]
    for finding, change in zip(result.findings, repair.findings, strict=True):
        if change.n:
            label = f"Coverage for {finding.where} ({row_count(change.n)})"
            row = [label, percent(change.coverage_before), percent(change.coverage_after), ""]
            rows.append(row[: len(header)])
    if result.side == "both":
        widths = [repair.mean_width_before, *(own.mean_width for own in stages)]
        rows.append(["Mean width", *map(amount, widths)])
    scores = [repair.interval_score_before, *(own.interval_score for own in stages)]
    rows.append([wording.score_name(result).capitalize(), *map(amount, scores)])
    caption = "All columns come from the same rows, none of which was used to fit or choose the repair."
    return [Callout(*wording.repair_outcome(result), tone_of(after)), Table(header, rows, caption)]
