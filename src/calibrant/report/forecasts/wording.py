"""The sentences about an audit of forecasts."""

import shlex

from calibrant.auditing.quantiles.coverage import FAILURES
from calibrant.auditing.quantiles.result import ForecastAudit, ModelAudit
from calibrant.core.wording import counted, listing, nominal, percent
from calibrant.forecasts.claims import Claim
from calibrant.report.audits import saving_command
from calibrant.report.causes import why_line

HARM = "loss (WIS)"


def claim_name(claim: Claim) -> str:
    """Such as "90% intervals" or "95% upper bounds"."""
    level = nominal(round(claim.level, 3))
    return f"{level} intervals" if claim.side == "both" else f"{level} {claim.side} bounds"


def headline(result: ForecastAudit) -> str:
    """The verdict in plain words, with the leading cause."""
    model, several = result.models[0], len(result.models) > 1
    if (level := model.telling) is None:
        return "These are point forecasts: they state no uncertainty to check"
    subject = f"The forecasts of {model.name}" if several else "The forecasts"
    covers = f"{claim_name(level.claim)} cover {percent(level.coverage, 0)}"
    causes = [cause for cause in result.causes if cause.model == model.name]
    if result.verdict in FAILURES:
        if causes:
            clause = causes[0].clause.replace("the forecasts are", "they are")
            return f"{subject} are {result.verdict}: {clause}"
        if result.verdict == "biased" and model.lean:
            return f"{subject} are biased: they are too {'low' if model.lean.excess > 0 else 'high'}"
        return f"{subject} are {result.verdict}: their {covers}"
    if level.alarming:
        return f"{subject} look overconfident (their {covers}), but there are too few dates to be sure"
    if causes and (result.findings or causes[0].kind == "horizon"):
        return f"{subject} fail in places: {causes[0].clause}"
    if result.findings:
        return f"{subject} fail in places; overall their {covers}"
    if result.verdict == "holds":
        return f"{'The forecasts of every model' if several else subject} hold at every level"
    return f"Inconclusive: for {model.name}, the {covers}" if several else f"Inconclusive: the {covers}"


def explanation(result: ForecastAudit) -> str:
    """A few sentences to follow the headline."""
    model, sentences = result.models[0], []
    if level := model.telling:
        judged = level.judgement
        sentences.append(
            f"The {claim_name(level.claim)} held {percent(level.coverage)} of "
            f"{counted(judged.n, 'outcome')}; "
            f"{percent(level.below)} fell below and {percent(level.above)} above."
        )
        if level.coverage - judged.coverage > judged.tolerance / 2:
            sentences.append(f"Many equal a bound; with those shared out, it is {percent(judged.coverage)}.")
        if model.verdict == "inconclusive":
            sentences.append(_lacking(model))
    if failing := [own.name for own in result.models[1:] if own.verdict in FAILURES]:
        sentences.append(f"{listing(failing)} {'fails' if len(failing) == 1 else 'fail'} too.")
    if result.ranking and (comparison := result.ranking.comparison):
        lead = "clearly" if comparison.standings[1].differs else "but not clearly"
        best, second = (own.name for own in comparison.standings[:2])
        sentences.append(f"{best} scores best, {lead} ahead of {second}.")
        skill = result.ranking.relative_skill
        if (plain := min((own.name for own in comparison.standings), key=skill.__getitem__)) != best:
            sentences.append(f"That lets small series count; in the outcome's own units, {plain} is best.")
    return " ".join(sentences)


def _lacking(model: ModelAudit) -> str:
    lacking = [own for level in (model.main, *model.levels) if level and (own := level.judgement.lacking)]
    if not lacking:
        by_chance = "With so many levels and models, a gap of this size could be chance."
        return f"{by_chance} More dates would settle it."
    if lacking[0].unit == "dates":
        return (
            f"Forecasts of one date tend to err together, and there are {counted(lacking[0].have, 'date')}. "
            "More dates are needed to settle it."
        )
    return f"About {counted(lacking[0].need, 'forecast')} would settle it."


def about(result: ForecastAudit, model: str, text: str) -> str:
    """`text` as a sentence that names its model, where there are several."""
    return f"{model}: {text[0].lower()}{text[1:]}" if len(result.models) > 1 else text[0].upper() + text[1:]


def where(result: ForecastAudit) -> str:
    """The place that fails worst."""
    if result.findings:
        return about(result, result.findings[0].model, result.findings[0].description)
    if result.verdict in FAILURES:
        return "Throughout: no horizon or series was shown to be worse than the rest."
    return "No horizon or series was shown to be worse than the rest." if result.models[0].main else ""


def why(result: ForecastAudit) -> str:
    """The leading cause and its share."""
    if result.causes:
        return about(result, result.causes[0].model, why_line(result.causes, HARM))
    return why_line([]) if result.verdict in FAILURES or result.findings else ""


def repair_outcome(result: ForecastAudit) -> str:
    """What the repair achieved on later origins, said plainly also when that is nothing."""
    check, after = result.repair, result.repaired
    assert check is not None and after is not None
    before, outcomes = {model.name: model for model in check.before.models}, []
    order = [model.name for model in result.models]
    for model in sorted(after.models, key=lambda model: order.index(model.name)):
        given = before[model.name]
        if model.main is None or (given.main and not check.changed[model.name]):
            continue
        outcome = f"the repaired {claim_name(model.main.claim)} cover {percent(model.main.coverage)}"
        if given.main and given.wis > 0:
            change = model.wis / given.wis - 1
            outcome += f", and WIS is {percent(abs(change), 0)} {'worse' if change > 0 else 'better'}"
        outcomes.append(about(result, model.name, outcome) + ".")
    if outcomes:
        return " ".join(outcomes[:3])
    return "The repair keeps the forecasts as given: the outcomes known at each origin justified no change."


def next_step(result: ForecastAudit) -> tuple[str, str]:
    """What to do now, and the command or call that does it."""
    if result.saved_as:
        command = f"calibrant predict {shlex.quote(result.saved_as)} NEW_FORECASTS.csv --out repaired.csv"
        return "Repair new forecasts, and pass on their outcomes with calibrant update.", command
    check, after, points = result.repair, result.repaired, not result.models[-1].levels
    saving = saving_command(result)
    if check and after and points:
        return "Save the repair, which gives the point forecasts intervals.", saving
    if check and after and after.wis < check.before.wis and any(check.changed.values()):
        return f"Save the repair. {repair_outcome(result)}", saving
    if result.verdict == "holds" and not result.findings:
        return "Keep using these forecasts, and audit again when new outcomes arrive.", result.command
    if "--no-repair" in result.command:
        return "Try the repair.", result.command.replace(" --no-repair", "")
    if result.verdict in FAILURES and check and not any(check.changed.values()):
        return "Save the repair. It changes nothing yet, and will once the outcomes justify it.", saving
    if result.causes:
        return about(result, result.causes[0].model, result.causes[0].remedy.partition(" The repair")[0]), ""
    return "Audit again when there are more dates.", result.command
