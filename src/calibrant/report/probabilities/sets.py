"""The report on prediction sets."""

from calibrant.auditing.findings import Finding
from calibrant.auditing.probabilities.sets import SetAudit
from calibrant.core.wording import amount, nominal, percent, row_count
from calibrant.report import audits
from calibrant.report.causes import why_blocks, why_line
from calibrant.report.page import Callout, Fact, Page, Section

_STATES = {"holds": "hold", "inconclusive": "cannot be judged yet"}
_SIZE = {"mean_size": "Mean size"}


def sets_page(result: SetAudit) -> Page:
    """The verdict, where and why, and the coverage of each class."""
    judgement, sound = result.judgement, result.verdict in ("holds", "inconclusive")
    state = _STATES.get(result.verdict, f"are {result.verdict}")
    if sound and result.fails_in_places:
        state += ", but fail in places"
    summary = f"In {row_count(result.n)}, the mean set has {amount(result.mean_size)} classes."
    if short := judgement.lacking:
        summary += f" About {short.need:,} {short.unit} would settle it."
    next_step, command = "Audit again with new outcomes.", result.command
    if not sound or result.fails_in_places:
        next_step, command = "Make the sets anew from the model's probabilities.", _remaking(result)
    size = Fact("Mean size", amount(result.mean_size), "classes in a set; smaller is better")
    return Page(
        title=audits.title(result),
        headline=f"The {nominal(result.level)} sets {state}: they cover {percent(result.coverage)}",
        summary=summary,
        tone=audits.tone_of(result),
        where=audits.where_line(result, _coverage, "coverage fails", result.has_inputs, few=False),
        why=why_line(result.causes),
        next_step=next_step,
        command=command,
        facts=[*audits.coverage_facts(judgement), size],
        notes=result.notes,
        sections=[
            Section("Where", *map(_place, result.findings)),
            Section("Why", *why_blocks(result.causes)),
            Section("Each class", audits.class_table(result.by_class, {"coverage": "Coverage"} | _SIZE)),
            *(audits.breakdown(name, table, audits.COVERAGE | _SIZE) for name, table in result.by.items()),
        ],
    )


def _place(finding: Finding) -> Callout:
    return Callout(f"For {finding.where}, {_coverage(finding)} of {row_count(finding.n)}", tone="bad")


def _coverage(finding: Finding) -> str:
    return f"the sets cover {percent(1 - finding.observed)}"


def _remaking(result: SetAudit) -> str:
    per_class = ", per_class=True" if any(cause.kind == "one_class" for cause in result.causes) else ""
    return f"CalibratedClassifier(model).fit(X_new, y_new).predict_set(X, {result.level:g}{per_class})"
