"""The sentences about an audit of intervals."""

import math

from calibrant.auditing.intervals.coverage import Shortfall
from calibrant.auditing.intervals.result import AuditResult
from calibrant.auditing.intervals.training import Extrapolation
from calibrant.auditing.predictability import Predictability
from calibrant.core.wording import amount, nominal, percent, row_count, span
from calibrant.forecasts.comparison import SIGNIFICANCE
from calibrant.report.audits import ranking_line, saving_command, use_saved, where_line
from calibrant.report.causes import why_line

_FEW_ROWS = 500
_ROWS_POINTED_TO = 10
_NO_REPAIR = "No repair was made"  # how a note begins when the rows allowed none


def noun(result: AuditResult) -> str:
    """What was stated: intervals, or bounds on one side."""
    return "intervals" if result.side == "both" else f"{result.side} bounds"


def score_name(result: AuditResult) -> str:
    """What the score is called."""
    return "interval score" if result.side == "both" else "quantile score"


def headline(result: AuditResult) -> str:
    """The verdict."""
    owner = "" if result.scores is None else f" of {result.scores['model'][0]}"
    subject, coverage = f"The {nominal(result.level)} {noun(result)}{owner}", percent(result.coverage)
    if result.verdict == "overconfident":
        return f"{subject} are overconfident: they cover only {coverage}"
    if result.verdict == "underconfident":
        return f"{subject} are underconfident: they cover {coverage}"
    if result.verdict == "biased" and (totals := result.totals) is not None:
        predicted, observed = amount(totals.predicted), amount(totals.observed)
        return f"{subject} are biased: the mean prediction is {predicted}, and the mean count {observed}"
    if result.verdict == "holds":
        if result.fails_in_places:
            return f"{subject} hold on average ({coverage}), but fail in places"
        return f"{subject} hold: they cover {coverage}"
    if result.judgement.alarming and (short := result.judgement.lacking):
        return f"{subject} look overconfident: they cover only {coverage}, but more {short.unit} are needed"
    if result.fails_in_places:
        return f"{subject} fail in places; overall the result is inconclusive ({coverage})"
    return f"Inconclusive: the{subject[3:]} cover {coverage}"


def explanation(result: AuditResult) -> str:
    """A few sentences to follow the headline."""
    misses, expected = result.n_below + result.n_above, (1 - result.level) * result.n
    if math.isclose(misses / result.n, 1 - result.coverage, abs_tol=1e-9):
        promise = f"where they should miss about {expected:,.{0 if expected >= 10 else 1}f}"
    else:
        promise = f"which carry {percent(1 - result.coverage)} of the weight"
    sentences = [f"The {noun(result)} miss {misses:,} of {result.n:,} outcomes, {promise}."]
    if result.verdict == "underconfident":
        sentences.append(f"They are {'wider' if result.side == 'both' else 'looser'} than the level needs.")
    elif result.ties is not None and result.coverage - result.deciding.coverage > result.judgement.tolerance:
        sentences.append(
            f"Fewer misses are no fault here: {result.ties.n:,} outcomes lie on a bound, as counts do, and "
            f"with those partly counted the coverage is {percent(result.ties.judgement.coverage)}."
        )
    if result.verdict == "inconclusive":
        sentences.append(f"The {_unsettled(result)}")
    if result.scores is not None:
        sentences.append(ranking_line(result.scores, "models"))
    sentences += [f"Beware: {cause.clause}." for cause in result.causes if cause.misleading]
    return " ".join(sentences)


def _unsettled(result: AuditResult) -> str:
    """How much is known of the coverage, and what would settle it."""
    judgement, short = result.deciding, result.deciding.lacking
    assert short is not None
    known = f"true coverage may lie from {span(judgement.low, judgement.high)}"
    if short.unit == "rows":
        return f"{known}; about {row_count(short.need)} would settle it."
    return (
        f"{known}; the rows come from only {short.have:,} {short.unit}, so settling it takes more "
        f"{short.unit} (about {short.need:,}), not more rows of the same ones."
    )


def where(result: AuditResult) -> str:
    """The finding that does the most harm, or what it means that there is none."""
    if result.verdict == "overconfident" and result.ranges and not result.fails_in_places:
        return "No one place stands out: no range or category was confirmed to be worse than the rest."
    few = result.judgement.effective_n < _FEW_ROWS
    return where_line(result, _coverages, "coverage fails", bool(result.ranges), few)


def _coverages(finding: Shortfall) -> str:
    return f"coverage is {percent(finding.coverage)}; elsewhere it is {percent(finding.coverage_elsewhere)}"


def why(result: AuditResult) -> str:
    """The leading cause."""
    if not result.causes and result.verdict == "underconfident":
        return "The errors are smaller than the bounds allow for."
    return why_line(result.causes)


def next_step(result: AuditResult) -> tuple[str, str]:
    """What to do now, and the command or call that does it."""
    repair, after = result.repair, result.repaired
    if result.saved_as:
        return use_saved(result.saved_as)
    if result.causes and result.causes[0].misleading:
        return result.causes[0].remedy, ""
    sound = not (result.fails or result.fails_in_places or result.verdict == "underconfident")
    if repair is not None and after is not None and not repair.kept_given:
        gain = repair.comparison["after"]
        if not sound or (gain.differs and gain.difference < 0):
            advice = f"Save the repair, which covers {percent(after.coverage)} of rows that it has not seen."
            return advice, saving_command(result)
    if result.judgement.alarming:
        return f"Do not rely on these {noun(result)} until an audit of more outcomes says so.", result.command
    if sound:
        keep = f"Keep using these {noun(result)}, and audit" if result.verdict == "holds" else "Audit"
        return f"{keep} again when there are more outcomes.", result.command
    remedy = result.causes[0].remedy if result.causes else "Improve the model or add rows, and audit again."
    if repair is not None:
        return f"No repair scored better. {remedy}", ""
    if any(note.startswith(_NO_REPAIR) for note in result.notes):
        return remedy, ""
    if result.command:
        return f"Repair the {noun(result)}, and save the repair.", saving_command(result)
    bounds = "lower=..., upper=..." if result.side == "both" else f"{result.side}=..."
    advice = f"Repair the {noun(result)}, from a table of the inputs, outcomes and bounds."
    return advice, f"audit_table(table, target, {bounds})"


def predictability(test: Predictability) -> str:
    """What the overall test shows."""
    if not test.predictable:
        if test.p_value <= SIGNIFICANCE:
            return "Some rows may be riskier than others, but there are too few to be sure."
        return "The inputs taken together do not tell which rows will be missed."
    return (
        "We learned from half of the rows which ones tend to be missed. In the other half, the "
        f"{row_count(test.n_risky)} picked as riskiest are covered {percent(1 - test.observed_risky)}, and "
        f"the rest {percent(1 - test.observed_elsewhere)}."
    )


def outside_training(outside: Extrapolation) -> list[str]:
    """What lies outside the training range, and in which rows."""
    parts = [outside.description] if outside.n else []
    if outside.n_target:
        beyond = row_count(outside.n_target)
        parts.append(f"In {beyond} the outcome lies outside the range of the training targets.")
    parts.append("Trees level off there, and a forest never predicts beyond the targets that it has seen.")
    rows = sorted({*outside.rows, *outside.target_rows})
    shown = ", ".join(str(row + 1) for row in rows[:_ROWS_POINTED_TO])
    ending = ", ..." if len(rows) > _ROWS_POINTED_TO else "."
    return [" ".join(parts), f"Rows, counted from one: {shown}{ending}"]


def repair_outcome(result: AuditResult) -> tuple[str, list[str]]:
    """What the repair achieved in a sentence, said plainly also when that is nothing; and the rest."""
    after, repair = result.repaired, result.repair
    assert after is not None and repair is not None
    covering = f"{percent(after.coverage)} of {after.n:,} {'later' if repair.horizon else 'unseen'} rows"
    verdict = {"holds": " and hold", "inconclusive": ""}.get(after.verdict, f" and are {after.verdict}")
    if repair.kept_given:
        title = f"No repair scored better, so the given {noun(result)} are kept. They cover {covering}."
    else:
        title = f"The repaired {noun(result)} cover {covering}{verdict}."
    lines = []
    if repair.horizon:
        lines.append(f"That is with no updates, checked {repair.horizon} ahead.")
    if after.verdict == "inconclusive":
        lines.append(f"Their {_unsettled(after)}")
    change = repair.comparison["after"].relative - 1
    if not repair.kept_given and -1 < change < math.inf:
        size = f"{percent(abs(change), 0)} {'worse' if change > 0 else 'better'}"
        lines.append(f"Their {score_name(result)} is {'about the same' if abs(change) < 0.01 else size}.")
    if after.n_unbounded:
        lines.append(
            f"They are infinite in {row_count(after.n_unbounded)}: there was too little to calibrate on. "
            "Add rows or groups, or lower the level."
        )
    if after.findings:
        lines.append(f"They fall short for {after.findings[0].description}.")
    if repair.with_updates is not None:
        covered = percent(repair.with_updates.coverage)
        lines.append(f"If calibrant update gives them the outcomes as they arrive, they cover {covered}.")
    return title, [" ".join(lines), repair.description] if lines else [repair.description]
