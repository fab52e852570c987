"""The part of the report that the terminal shows too: no pictures, and no matplotlib."""

import math

from calibrant.auditing.probabilities.claim import subject
from calibrant.auditing.probabilities.places import Gap
from calibrant.auditing.probabilities.result import ProbabilityAudit
from calibrant.core.wording import amount, chance, column_name, nominal, p_value, percent, row_count
from calibrant.report.audits import MOST_LISTED, audit_summary
from calibrant.report.causes import why_blocks
from calibrant.report.page import Block, Callout, Fact, Page, Section, Table
from calibrant.report.probabilities import wording


def summary_page(result: ProbabilityAudit) -> Page:
    """The verdict, then where, why, the repair and the notes."""
    return audit_summary(
        result,
        wording,
        _facts(result),
        Section("Forecasters", _forecasters(result)),
        Section("Where", [_finding(gap) for gap in result.findings]),
        Section("Why", why_blocks(result.causes, wording.HARM) if result.causes else []),
        Section("Repair", _repair(result)),
        Section("Costs", [Callout(*wording.costs(result.costs))] if result.costs else []),
        *(Section(f"By {column_name(name)}", [_breakdown(result, name)]) for name in result.by),
    )


def _facts(result: ProbabilityAudit) -> list[Fact]:
    rate, quality = result.judgement.overall, result.quality
    limits = f"{chance(rate.low)} to {chance(rate.high)}, with {nominal(result.confidence)} confidence"
    facts = [
        Fact("Expected", chance(result.expected), f"for {subject(result.event)}"),
        Fact("Happened", chance(result.observed), limits),
        Fact("Slope", f"{result.slope:.2f}", "1 is right; less is too extreme"),
        Fact("Log loss", amount(quality.log_loss), "lower is better"),
        Fact(
            "Brier score", amount(quality.brier), f"the base rate alone scores {amount(quality.uncertainty)}"
        ),
        Fact("AUC", f"{quality.auc:.3f}", "0.5 is a guess, 1 a perfect ranking"),
    ]
    unknown = {"Slope": result.slope, "AUC": quality.auc}
    return [fact for fact in facts if not math.isnan(unknown.get(fact.label, 0.0))]


def _forecasters(result: ProbabilityAudit) -> list[Block]:
    if result.scores is None:
        return []
    rows = [
        [
            row.model,
            row.verdict,
            f"{row.n:,}",
            amount(row.brier),
            amount(row.log_loss),
            f"{'+' * (row.difference > 0)}{amount(row.difference)} ({p_value(row.p_value)})"
            if place
            else "best",
        ]
        for place, row in enumerate(result.scores.itertuples())
    ]
    caption = (
        "Ranked by Brier score. Each pair is compared on the rows that both forecast, with a paired test. "
        f"The rest of this audit is about {result.scores['model'][0]}."
    )
    return [
        Table(["Forecaster", "Verdict", "Rows", "Brier", "Log loss", "Against the best"], rows, caption, 2)
    ]


def _finding(gap: Gap) -> Callout:
    lines = [
        f"These are {percent(gap.share, 0)} of all rows, with {abs(gap.excess):,.0f} "
        f"{'more' if gap.excess > 0 else 'fewer'} such outcomes than expected.",
        f"Confirmed on the {gap.n_confirming:,} of them that the search did not see: it happened in "
        f"{chance(gap.observed_low)} to {chance(gap.observed_high)}, {p_value(gap.p_value)}.",
    ]
    return Callout(gap.description, lines, "bad")


def _repair(result: ProbabilityAudit) -> list[Block]:
    after, repair = result.repaired, result.repair
    if after is None or repair is None:
        return []
    outcome = Callout(
        *wording.repair_outcome(result), "neutral" if repair.kept_given else wording.tone(after)
    )
    if repair.kept_given:
        return [outcome]
    names = {"log_loss": "Log loss", "brier": "Brier score", "miscalibration": "Miscalibration", "auc": "AUC"}
    rows = [
        [name, *(amount(getattr(own, key)) for own in (repair.before, after.quality))]
        for key, name in names.items()
    ]
    rows += [
        [
            f"Given for {gap.where} ({row_count(c.n)}; happened in {chance(c.observed)})",
            chance(c.before),
            chance(c.after),
        ]
        for gap, c in zip(result.findings, repair.findings, strict=True)
        if c.n
    ]
    earlier = "only earlier rows" if result.claim.sample.time is not None else "other rows"
    caption = (
        f"Both columns come from the same rows. Each row's repaired probability was learned from {earlier}."
    )
    return [outcome, Table(["", "Before", "After"], rows, caption)]


def _breakdown(result: ProbabilityAudit, name: str) -> Table:
    table = result.by[name]
    shown = table.nlargest(MOST_LISTED, "n").sort_index()
    rows = [
        [
            row.value,
            f"{row.n:,}",
            chance(row.expected),
            chance(row.observed),
            f"{chance(row.low)} to {chance(row.high)}",
            amount(row.log_loss),
        ]
        for row in shown.itertuples()
    ]
    caption = f"The {MOST_LISTED} commonest of {len(table):,} values. The JSON output holds all of them."
    header = [column_name(name), "Rows", "Expected", "Happened", "95% limits", "Log loss"]
    return Table(header, rows, caption if len(shown) < len(table) else "")
