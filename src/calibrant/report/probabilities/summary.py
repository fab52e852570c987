"""The part of the report that the terminal shows too: no pictures, and no matplotlib."""

import math

from calibrant.auditing.probabilities.claim import subject
from calibrant.auditing.probabilities.places import Gap
from calibrant.auditing.probabilities.result import ProbabilityAudit
from calibrant.core.wording import amount, chance, nominal, p_value, percent, row_count, span
from calibrant.report.audits import audit_summary, breakdown, ranking_table
from calibrant.report.causes import why_blocks
from calibrant.report.page import Block, Callout, Fact, Page, Section, Table
from calibrant.report.probabilities import wording

RATES = {"expected": "Expected", "observed": "Happened"}


def summary_page(result: ProbabilityAudit) -> Page:
    """The verdict, then where, why, the repair and the notes."""
    headings = RATES | {"limits": "95% limits", "log_loss": "Log loss"}
    return audit_summary(
        result,
        wording,
        wording.tone(result),
        _facts(result),
        Section("Forecasters", _forecasters(result)),
        Section("Where", *map(_finding, result.findings)),
        Section("Why", *why_blocks(result.causes, wording.HARM)),
        Section("Repair", *_repair(result)),
        Section("Costs", Callout(*wording.costs(result.costs)) if result.costs else None),
        *(breakdown(name, table, headings) for name, table in result.by.items()),
    )


def _facts(result: ProbabilityAudit) -> list[Fact]:
    rate, quality = result.judgement.overall, result.quality
    limits = f"{span(rate.low, rate.high, chance)}, with {nominal(result.confidence)} confidence"
    base_rate = f"the base rate alone scores {amount(quality.uncertainty)}"
    facts = [
        Fact("Expected", chance(result.expected), f"for {subject(result.event)}"),
        Fact("Happened", chance(result.observed), limits),
        Fact("Slope", f"{result.slope:.2f}", "1 is right; less is too extreme"),
        Fact("Log loss", amount(quality.log_loss), "lower is better"),
        Fact("Brier score", amount(quality.brier), base_rate),
        Fact("AUC", f"{quality.auc:.3f}", "0.5 is a guess, 1 a perfect ranking"),
    ]
    unknown = {"Slope": result.slope, "AUC": quality.auc}
    return [fact for fact in facts if not math.isnan(unknown.get(fact.label, 0.0))]


def _forecasters(result: ProbabilityAudit) -> Table | None:
    if (scores := result.scores) is None:
        return None
    gaps = [f"{'+' if gap > 0 else ''}{amount(gap)}" for gap in scores["difference"]]
    headings = {"model": "Forecaster", "verdict": "Verdict", "n": "Rows"}
    how = "Ranked by Brier score. Each pair is compared on the rows that both forecast, with a paired test."
    return ranking_table(scores, headings | {"brier": "Brier", "log_loss": "Log loss"}, gaps, how)


def _finding(gap: Gap) -> Callout:
    lines = [
        f"These are {percent(gap.share, 0)} of all rows, with {abs(gap.excess):,.0f} "
        f"{'more' if gap.excess > 0 else 'fewer'} such outcomes than expected.",
        f"Confirmed on the {gap.n_confirming:,} of them that the search did not see: it happened in "
        f"{span(gap.observed_low, gap.observed_high, chance)}, {p_value(gap.p_value)}.",
    ]
    return Callout(gap.description, lines, "bad")


def _repair(result: ProbabilityAudit) -> list[Block]:
    after, repair = result.repaired, result.repair
    if after is None or repair is None:
        return []
    if repair.kept_given:
        return [Callout(*wording.repair_outcome(result))]
    names = {"log_loss": "Log loss", "brier": "Brier score", "miscalibration": "Miscalibration", "auc": "AUC"}
    rows = [
        [name, *(amount(getattr(own, key)) for own in (repair.before, after.quality))]
        for key, name in names.items()
    ]
    for gap, change in zip(result.findings, repair.findings, strict=True):
        if change.n:
            label = f"Given for {gap.where} ({row_count(change.n)}; happened in {chance(change.observed)})"
            rows.append([label, chance(change.before), chance(change.after)])
    earlier = "only earlier rows" if result.claim.sample.time is not None else "other rows"
    learned = f"Each row's repaired probability was learned from {earlier}."
    table = Table(["", "Before", "After"], rows, f"Both columns come from the same rows. {learned}")
    return [Callout(*wording.repair_outcome(result), wording.tone(after)), table]
