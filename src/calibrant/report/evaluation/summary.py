"""The part of the report that the terminal shows too: no pictures, and no matplotlib."""

import shlex
from collections.abc import Iterator

from calibrant.core.wording import (
    amount,
    column_name,
    counted,
    fraction,
    listing,
    nominal,
    percent,
    row_count,
)
from calibrant.evaluation.recommendation.result import Evaluation
from calibrant.report.audits import use_saved
from calibrant.report.evaluation.tables import error_table, written
from calibrant.report.page import Block, Bullets, Callout, Fact, Page, Section, Table, Text, Tone
from calibrant.report.tables import frame_table

AUDIT = "Audit of the winner"
FEATURES = "Which features"
MODELS = "Which model"
TEST = "Error on the test rows"


def summary_page(result: Evaluation) -> Page:
    """The recommendation and its evidence, and last the audit of the winner."""
    next_step, command = _next_step(result)
    leaks = [Callout(leak.describe(result.target), tone="bad") for leak in result.leaks]
    tone: Tone = "good" if result.beats_baseline else "unsure"
    return Page(
        title=f"Evaluation of {column_name(result.target)}",
        headline=_headline(result),
        summary=_expectation(result),
        tone="bad" if leaks else tone,
        where=_where(result),
        why=_why(result),
        next_step=next_step,
        command=command,
        facts=_facts(result),
        notes=result.notes,
        sections=[
            Section("Inputs that give the target away", *leaks),
            Section(TEST, *_test(result)),
            Section(MODELS, _model_table(result)),
            Section(FEATURES, Bullets(_feature_lines(result))),
            Section(AUDIT, _audit(result)),
        ],
    )


def _headline(result: Evaluation) -> str:
    target = column_name(result.target)
    if result.leaks:
        columns = listing([column for leak in result.leaks for column in leak.columns])
        return f"Check {columns} before you use any model: these inputs give {target} away"
    if not result.beats_baseline:
        return f"No model clearly predicts {target} better than a trivial guess"
    return f"Use {result.winner} to predict {target}"


def _expectation(result: Evaluation) -> str:
    measure, metric, sample = result.measure, result.metric, result.choice.trials.sample
    rows = f"{result.n_test:,} later rows" if sample.time is not None else row_count(result.n_test)
    if sample.groups is not None and not sample.copies:
        rows += " of other groups"
    sentences = []
    if result.leaks or not result.beats_baseline:
        sentences.append(f"The best bet so far is {result.winner}.")
    value, limits = written(measure.model, metric.is_share)
    baseline, _ = written(measure.baseline, metric.is_share)
    sentences.append(
        f"On {rows} that had no part in choosing it, its {metric.words} is {value} "
        f"({nominal(result.level)} confidence: {limits}), against {baseline} for {metric.baseline}."
    )
    if result.beats_baseline and not measure.beats_baseline:
        sentences.append("Those rows alone are too few to show a gain; the other rows show it too.")
    if result.computed:
        sentences.append(f"Left out as computed from {result.target}: {listing(result.computed)}.")
    return " ".join(sentences)


def _why(result: Evaluation) -> str:
    if (comparison := result.comparison) is None:
        return "It is the only model that was tried."
    best, words = result.leaderboard["model"][0], result.words
    if best != result.name:
        lowest, own = result.leaderboard.set_index("model")["development"][[best, result.name]]
        return (
            f"It is simpler than the best, {words[best]}, and its {result.measure_name} in the search "
            f"is only {percent(abs(own / lowest - 1) if lowest else 0)} higher, which chance can explain."
        )
    lead = f"It has the lowest {result.measure_name} of the {len(words)} models that were tried"
    if rivals := [words[name] for name in comparison.contenders[1:]]:
        return f"{lead}, but is not clearly better than {listing(rivals, joint='or')}."
    return f"{lead}, and is clearly better than each of the others."


def _where(result: Evaluation) -> str:
    """Where the winner's confidence fails, or else where its skill comes from."""
    if result.audit is not None and result.audit.findings:
        return str(result.audit.summary().where)
    relevant = _features(result, "relevant")
    return f"Most of what can be predicted comes from {listing(relevant[:3])}." if relevant else ""


def _next_step(result: Evaluation) -> tuple[str, str]:
    if result.leaks:
        columns = shlex.join(column for leak in result.leaks for column in leak.columns)
        advice = "If these inputs are not known when you predict, leave them out and run again."
        return advice, result.command and f"{result.command} --exclude {columns}"
    if not result.beats_baseline:
        return "Collect more rows or better inputs, and run again.", result.command
    if result.saved_as:
        return use_saved(result.saved_as)
    command = "save_model(evaluate_table(..., refit=True).model, 'winner.model')"
    if result.command:
        command = f"{result.command} --save winner.model"
    return "Fit the winner on all rows, and save it.", command


def _facts(result: Evaluation) -> list[Fact]:
    measure, share = result.measure, result.metric.is_share
    estimates = {
        f"Test {result.measure_name}": measure.model,
        "Trivial guess": measure.baseline,
        "In the search": result.corrected,
    }
    facts = [Fact(label, *written(own, share)) for label, own in estimates.items()]
    if len(result.thresholds) == 1:
        facts.append(Fact("AUC", f"{result.thresholds[0].auc:.3f}", "0.5 is a guess, 1 a perfect ranking"))
    return [*facts, Fact("Rows", f"{result.n:,}", f"{result.n_test:,} set aside for the test")]


def _test(result: Evaluation) -> Iterator[Block]:
    brier = {"Brier score": result.repaired.brier} if result.repaired else {}
    yield error_table(result.errors, {result.measure_name: result.measure} | brier)
    if result.threshold is not None:
        curve = result.thresholds[0]
        at = curve.table.set_index("threshold").loc[result.threshold]
        reason = "by your costs" if result.costs else "since no --costs say that one mistake is worse"
        yield Text(
            f"The model decides for {curve.event} when its chance is above a threshold of "
            f"{fraction(result.threshold)}, {reason}. That finds {percent(at['recall'], 0)} of such rows, "
            f"and wrongly flags {percent(at['false_alarms'])} of the others."
        )
    elif result.task == "classes":
        yield Text(f"The model decides for the {'cheapest' if result.costs else 'likeliest'} class.")


def _model_table(result: Evaluation) -> Table:
    share, folds = result.metric.is_share, len(result.choice.trials.folds)
    verdicts = {result.name: "chosen"}
    for pair in result.comparison.pairs.itertuples() if result.comparison else ():
        verdicts[pair.second] = "clearly worse" if pair.clear and pair.difference > 0 else "not clearly worse"
    table = result.leaderboard.assign(verdict=result.leaderboard["model"].map(verdicts).fillna("failed"))
    headings = {name.lower(): name for name in ("Model", "Setting", "Verdict", "Training", "Development")}
    caption = (
        f"The {result.measure_name} in a search of {counted(len(result.choice.table), 'setting')} on "
        f"{row_count(result.n_search)}, {f'in {folds} folds' if folds > 1 else 'with one development set'}. "
        "These figures chose the winner, so they flatter it."
    )
    return frame_table(table, headings, caption, 3, show=percent if share else amount)


def _features(result: Evaluation, verdict: str) -> list[str]:
    table = result.relevance
    return [column_name(str(name)) for name in table["feature"][table["verdict"] == verdict]]


def _feature_lines(result: Evaluation) -> list[str]:
    leads = {"relevant": "Relevant", "unclear": "Unclear", "irrelevant": "No better than shuffled copies"}
    found = {lead: _features(result, verdict) for verdict, lead in leads.items()}
    return [f"{lead}: {listing(names, most=15)}." for lead, names in found.items() if names]


def _audit(result: Evaluation) -> Block:
    if result.audit is None:
        return Text("No test row got an interval, since all lie far from the training rows.")
    page = result.audit.summary()
    lines = [page.summary, *([page.where, page.why] if page.tone == "bad" or result.audit.findings else [])]
    if result.probabilities is not result.repaired:
        lines.append("The model's own probabilities were repaired. This is the audit of what is saved.")
    return Callout(page.headline, [line for line in lines if line], page.tone)
