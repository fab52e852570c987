"""The part of the report that the terminal shows too: no pictures, and no matplotlib."""

from calibrant.auditing.intervals.coverage import Shortfall
from calibrant.auditing.intervals.result import AuditResult, Figures
from calibrant.core.wording import amount, p_value, percent, row_count
from calibrant.report.audits import audit_summary, coverage_by, coverage_facts
from calibrant.report.causes import why_blocks
from calibrant.report.intervals import wording
from calibrant.report.page import Block, Callout, Fact, Page, Section, Table, Text


def summary_page(result: AuditResult) -> Page:
    """The verdict, then where, why, the repair and the notes."""
    means = {"mean_width": "Width"} if result.side == "both" else {}
    return audit_summary(
        result,
        wording,
        _facts(result),
        Section("Models", _models(result)),
        Section("Where", _where(result)),
        Section("Why", why_blocks(result.causes) if result.causes else [Text(wording.why(result))]),
        Section("Repair", _repair(result)),
        *(coverage_by(name, table, means | {"interval_score": "Score"}) for name, table in result.by.items()),
    )


def _facts(result: AuditResult) -> list[Fact]:
    width = Fact("Mean width", amount(result.mean_width), "in the target's units")
    score = "width" if result.side == "both" else "slack"
    return [
        *coverage_facts(result.judgement),
        Fact("Rows tested", f"{result.n:,}", f"{result.n_below:,} fell below, {result.n_above:,} above"),
        *[width] * (result.side == "both"),
        Fact(
            wording.score_name(result).capitalize(),
            amount(result.interval_score),
            f"{score} plus misses; lower is better",
        ),
    ]


def _models(result: AuditResult) -> list[Block]:
    if result.scores is None:
        return []
    rows = [
        [
            row.model,
            row.verdict,
            percent(row.coverage),
            amount(row.interval_score),
            f"+{percent(row.relative - 1)} ({p_value(row.p_value)})" if place else "best",
        ]
        for place, row in enumerate(result.scores.itertuples())
    ]
    header = ["Model", "Verdict", "Coverage", wording.score_name(result).capitalize(), "Against the best"]
    caption = (
        f"Ranked on the {result.scores['n'][0]:,} cases that every model predicted, with paired tests. "
        f"The rest of this audit is about {result.scores['model'][0]}."
    )
    return [Table(header, rows, caption, 2)]


def _where(result: AuditResult) -> list[Block]:
    blocks: list[Block] = [_finding(finding, result) for finding in result.findings]
    test = result.predictability
    if not result.findings:
        blocks.append(Text(wording.where(result)))
    if test is not None and (test.predictable or not result.findings):
        blocks.append(Text(wording.predictability(test)))
    if result.extrapolation is not None and result.extrapolation.trees:
        lines = wording.outside_training(result.extrapolation)
        blocks.append(Callout("Rows outside the training range", lines, "unsure"))
    return blocks


def _finding(finding: Shortfall, result: AuditResult) -> Callout:
    lines = [
        f"These are {percent(finding.share, 0)} of all rows, and have {finding.n_below + finding.n_above:,} "
        f"of the {result.n_below + result.n_above:,} misses: {finding.n_below:,} below their interval and "
        f"{finding.n_above:,} above.",
        f"Confirmed on the {finding.n_confirming:,} of them that the search did not see: "
        f"{percent(finding.low)} to {percent(finding.high)} covered, {p_value(finding.p_value)}.",
    ]
    return Callout(finding.description, lines, "bad")


def _repair(result: AuditResult) -> list[Block]:
    after, repair = result.repaired, result.repair
    if after is None or repair is None:
        return []
    sets: list[AuditResult | Figures] = (
        [after] if repair.with_updates is None else [after, repair.with_updates]
    )
    rows = [["Coverage", percent(repair.coverage_before), *(percent(own.coverage) for own in sets)]]
    rows += [
        [
            f"Coverage for {finding.where} ({row_count(c.n)})",
            percent(c.coverage_before),
            percent(c.coverage_after),
            *[""] * len(sets[1:]),
        ]
        for finding, c in zip(result.findings, repair.findings, strict=True)
        if c.n
    ]
    if result.side == "both":
        rows.append(
            ["Mean width", amount(repair.mean_width_before), *(amount(own.mean_width) for own in sets)]
        )
    scores = [repair.interval_score_before, *(own.interval_score for own in sets)]
    rows.append([wording.score_name(result).capitalize(), *map(amount, scores)])
    header = ["", "Before", "After", "With updates"][: len(sets) + 2]
    caption = "All columns come from the same rows, none of which was used to fit or choose the repair."
    return [Callout(*wording.repair_outcome(result), wording.tone(after)), Table(header, rows, caption)]
