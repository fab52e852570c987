"""The sentences about an audit of probabilities."""

from calibrant.auditing.probabilities.claim import rates_clause, subject
from calibrant.auditing.probabilities.places import Gap
from calibrant.auditing.probabilities.result import Costs, ProbabilityAudit
from calibrant.core.wording import amount, chance, counted, nominal, percent, quoted, row_count, span
from calibrant.repair.classes.repairs import DESCRIPTIONS
from calibrant.report.audits import ranking_line, saving_command, tone_of, use_saved, where_line
from calibrant.report.causes import why_line
from calibrant.report.page import Tone

HARM = "avoidable log loss"
_FEW_EVENTS = 100
_LITTLE_SKILL = 0.01  # of the uncertainty


def headline(result: ProbabilityAudit) -> str:
    """The verdict."""
    whose = "The fitted model's probabilities" if result.effects else "The probabilities"
    whose += "" if result.scores is None else f" of {result.scores['model'][0]}"
    if result.causes and result.causes[0].kind == "reversed":
        return f"{whose} run the wrong way: the higher they are, the less often it happens"
    if result.verdict == "biased":
        worst = result.judgement.failures[0]
        rates = f"{chance(worst.rate.stated)} expected, {chance(worst.rate.observed)} happened"
        about = "" if result.event is not None else f" for {quoted(result.claim.label(worst.column))}"
        return f"{whose} are too {'low' if worst.shift.size > 0 else 'high'}{about}: {rates}"
    if result.verdict in ("overconfident", "underconfident"):
        fault = "extreme" if result.verdict == "overconfident" else "timid"
        return f"{whose} are {result.verdict}: too {fault}"
    if result.verdict == "miscalibrated":
        return f"{whose} are wrong in part of their range"
    if result.judgement.alarming:
        unit = "dates" if result.claim.sample.groups is None else "groups"
        return f"{whose} look far off, but it takes more {unit} to be sure"
    if result.fails_in_places or result.causes:
        if result.verdict == "holds":
            return f"{whose} hold on average, but fail in places"
        return f"{whose} fail in places; overall the result is inconclusive"
    if result.verdict == "holds":
        return f"{whose} hold"
    sample = result.claim.sample
    lacking = "groups" if sample.groups is not None and not sample.copies else "outcomes"
    return f"Inconclusive: too few {lacking} to judge t{whose[1:]}"


def tone(result: ProbabilityAudit) -> Tone:
    """The colour of the verdict. Unlike wide intervals, timid probabilities are wrong."""
    return "bad" if result.judgement.fails else tone_of(result)


def explanation(result: ProbabilityAudit) -> str:
    """A few sentences to follow the headline."""
    about = subject(result.event)
    happened, expected = result.observed * result.n, result.expected * result.n
    weighted = "" if result.claim.sample.weight is None else ", by weight"
    sentences = [
        f"In {row_count(result.n)}, {about} happened {counted(round(happened), 'time')}{weighted}, where the "
        f"probabilities add up to {expected:,.{0 if expected >= 10 else 1}f}."
    ]
    ranges = [test for test in result.judgement.failures if test.pattern == "range"]
    if ranges and result.verdict != "biased":
        rate, label = ranges[0].rate, result.claim.label(ranges[0].column)
        sentences.append(
            f"Where {'it' if label == result.event else subject(label)} was given about "
            f"{chance(rate.stated)} ({row_count(rate.n)}), it happened in {chance(rate.observed)}."
        )
    if result.verdict == "inconclusive":
        sentences.append(_lacking(result))
    quality = result.quality
    if result.verdict == "holds" and quality.brier > (1 - _LITTLE_SKILL) * quality.uncertainty > 0:
        sentences.append("They say hardly more than the base rate does.")
    if result.scores is not None:
        sentences.append(ranking_line(result.scores, "forecasters"))
    return " ".join(sentences)


def _lacking(result: ProbabilityAudit) -> str:
    rate, dependence = result.judgement.overall, result.claim.sample.dependence
    limits = f"The true rate may lie from {span(rate.low, rate.high, chance)}"
    if result.rows_needed is None:
        return f"{limits}."
    fresh = " from more dates" if dependence.groups is None else " from new groups"
    return (
        f"{limits}; about {row_count(result.rows_needed)}{fresh if dependence.clusterings else ''} would "
        "settle it."
    )


def where(result: ProbabilityAudit) -> str:
    """The finding that does the most harm, or what it means that there is none."""
    few = result.n * min(result.observed, 1 - result.observed) < _FEW_EVENTS
    return where_line(result, _rates, "the probabilities fail", bool(result.columns), few)


def _rates(gap: Gap) -> str:
    return f"{subject(gap.label)} was {rates_clause(gap)}"


def why(result: ProbabilityAudit) -> str:
    """The leading cause."""
    return why_line(result.causes, HARM)


def next_step(result: ProbabilityAudit) -> tuple[str, str]:
    """What to do now, and the command or call that does it."""
    repair, failed = result.repair, result.judgement.fails or result.fails_in_places or bool(result.causes)
    if result.saved_as:
        return use_saved(result.saved_as)
    if result.causes and result.causes[0].kind == "reversed":
        return result.causes[0].remedy, ""
    saving = saving_command(result)
    if repair is not None and not repair.kept_given:
        gain = f"lowers the log loss by {_saving(result)} on rows that it has not seen"
        return f"Save the repair, which {gain}.", saving
    if result.effects and not failed:
        return "Save the classifier, to use it on new rows.", saving
    if not failed and result.verdict == "holds":
        return "Keep using these probabilities, and audit again when new outcomes arrive.", result.command
    if not failed:
        return "Audit again when there are more outcomes.", result.command
    if repair is not None:
        return "No repair was shown to be better. Add outcomes, or improve the model, and audit again.", ""
    repairing = "audit_probabilities(..., repair=True)"
    if result.source:
        repairing = "CalibratedClassifier(model).fit(X_new, y_new)"
    return "Repair the probabilities.", result.command.replace(" --no-repair", "") or repairing


def _saving(result: ProbabilityAudit) -> str:
    assert result.repair is not None
    return percent(1 - result.repair.comparison["after"].relative)


def repair_outcome(result: ProbabilityAudit) -> tuple[str, list[str]]:
    """What the repair achieved in a sentence, said plainly also when that is nothing; and the rest."""
    after, repair = result.repaired, result.repair
    assert after is not None and repair is not None
    timed = result.claim.sample.time is not None
    if repair.kept_given:
        title, lines = "No repair was shown to be better, so the probabilities are kept as they are.", []
    else:
        state = {
            "holds": "The repaired probabilities hold.",
            "inconclusive": "There are too few outcomes to confirm that it holds.",
        }
        still = f"The probabilities are still {after.verdict}."
        rows = f"{after.n:,} {'later' if timed else 'unseen'} rows"
        title = f"The repair lowers the log loss by {_saving(result)} on {rows}."
        lines = [f"{DESCRIPTIONS[repair.method]}. {state.get(after.verdict, still)}"]
        lines += [f"A gap remains for {gap.description}." for gap in after.findings[:1]]
    if repair.log_loss_with_updates is not None:
        lines.append(
            f"Checked {repair.horizon} ahead, the later rows have a log loss of {amount(after.log_loss)}; "
            f"with updates, as `calibrant update` makes, of {amount(repair.log_loss_with_updates)}."
        )
    lines.append(
        f"The {nominal(repair.level)} prediction sets hold {amount(repair.mean_set_size)} classes on average."
    )
    return title, lines


def costs(priced: Costs) -> tuple[str, list[str]]:
    """What the miscalibration costs."""
    saving = priced.stated - priced.repaired
    total = f"{amount(saving * priced.n)} over {row_count(priced.n)}"
    title = f"The miscalibration costs {amount(saving)} a row, or {total}."
    if priced.saving_low <= 0:
        title = "No cost of miscalibration was shown."
    return title, [
        f"Deciding on the stated probabilities cost {amount(priced.stated)} a row, where they lead one "
        f"to expect {amount(priced.expected)}. Repaired ones would have cost {amount(priced.repaired)}.",
        f"The repair changes {percent(priced.changed)} of the decisions. The saving lies between "
        f"{amount(priced.saving_low)} and {amount(priced.saving_high)} a row, with 95% confidence.",
    ]
