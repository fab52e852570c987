"""A study's conclusion and main tables in words, for the terminal and the report alike."""

from dataclasses import replace

import numpy as np

from calibrant.core.wording import counted, listing, nominal, percent
from calibrant.models.registry import DEFAULT, MODELS
from calibrant.report.page import Bullets, Fact, Page, Section, Table, Tone
from calibrant.report.study import ranking as ranked
from calibrant.report.tables import frame_table
from calibrant.study import StudyResult
from calibrant.study.coverage import SIGNIFICANCE, well_below
from calibrant.study.spec import ALL

_HEADINGS = {"model": "Method", "table": "Table", "input_set": "Inputs", "train_size": "Training rows"}
_CAUSES = {"heteroscedastic_noise": "changing noise", "noise_left_out": "underestimated noise"}
MOST_ROWS = 200
_MOST_TERMINAL_ROWS = 20
_FLAGS_BEYOND_CHANCE = 0.05  # a share of the models; fewer are no sign of a fault


def summary_page(result: StudyResult) -> Page:
    """The first screen and the main tables, as the terminal shows them."""
    page = first_screen(result)
    sections = [Section("Where and why", Bullets([reason for reason in (page.where, page.why) if reason]))]
    if len(result.methods) == 1:
        sections.append(Section("Coverage", figures_table(result, "table", "input_set", brief=True)))
        sections.append(Section("Raw beside repaired", repair_table(result) if result.repaired else None))
        sections.append(probability_section(result))
    failures = [
        f"{counted(own.models, 'task')} of {own.model}: {own.error}"
        for own in result.failures().head(5).itertuples()
    ]
    return page.extended(*sections, Section("Failures", Bullets(failures)))


def first_screen(result: StudyResult) -> Page:
    """The verdict, where, why and what to do next. With several methods, the ranking follows."""
    if not result.models:
        page = Page("", "No model has been fitted", tone="unsure")
    elif len(result.methods) > 1:
        page = _comparison(result)
    else:
        page = _coverage(result) if len(result.intervals) else _probabilities(result)
    state = [page.summary] if page.summary else []
    if result.failed:
        state.append(f"{counted(result.failed, 'task')} failed and took no part in these figures.")
    if result.pending:
        state.append(f"Unfinished: {result.pending:,} of {counted(result.planned, 'task')} still to run.")
        resume = f"calibrant study run SPEC --out {result.path.parent}"
        page = replace(page, next_step="Resume the study, with the same models.", command=resume)
    tone = "unsure" if page.tone == "good" and (result.failed or result.pending) else page.tone
    return replace(page, title=f"Study of {listing(result.methods)}", summary=" ".join(state), tone=tone)


def _comparison(result: StudyResult) -> Page:
    ranking = result.ranking()
    if ranking.empty:
        summary = "No two methods have finished enough of the same tasks."
        return Page("", "The methods cannot be ranked", summary, tone="unsure", facts=ranked.facts(result))
    best, by_table = ranking["model"].iloc[0], result.ranking(by_table=True)
    several = by_table["table"].nunique() > 1
    return Page(
        "",
        *ranked.verdict(result, ranking),
        tone="good" if ranking["worse"].iloc[1:].all() else "unsure",
        facts=ranked.facts(result),
        sections=[
            Section("Ranking", ranked.ranking_table(result, ranking), ranked.borrowed_intervals(result)),
            Section("Table by table", ranked.table_scores(ranking, by_table) if several else None),
        ],
        where=ranked.where(best, by_table),
        why=ranked.why(result, ranking),
        next_step=f"Audit {ranked.named(best)} on the table that you will use it for, and save it.",
        command=_audit_command(result, best),
    )


def _coverage(result: StudyResult) -> Page:
    """The finding, set against what chance alone would give."""
    level, mean, chance = result.level, result.mean_coverage, result.chance()
    by_chance = float(np.average(chance["chance_overconfident"], weights=chance["models"]))
    summary = (
        f"{percent(result.share_overconfident)} of the models are significantly overconfident and "
        f"{percent(result.share_underconfident)} underconfident. At these sizes, {percent(by_chance)} of "
        "well-specified models would be called overconfident by chance."
    )
    if result.repaired:
        summary += f" After repair, mean coverage is {percent(result.repaired['mean_coverage'])}."

    # Good only if the mean is within the audit's tolerance and flags are not far above chance.
    tolerance = level - well_below(level)
    tone: Tone = "good"
    if mean < level - tolerance:
        tone = "bad"
    elif mean > level + tolerance or result.share_overconfident > by_chance + _FLAGS_BEYOND_CHANCE:
        tone = "unsure"
    parts = result.by("table", "input_set")
    worst = parts.sort_values("mean_coverage", ascending=mean < level).iloc[0]
    causes = result.causes().query("cause != 'none found' and overconfident > 0").nlargest(3, "overconfident")
    named = [f"{cause_name(own.cause)} ({own.overconfident:,})" for own in causes.itertuples()]
    test, count = f"by a test at {SIGNIFICANCE}", counted(len(result.intervals), "model")
    return Page(
        "",
        f"{nominal(level)} intervals cover {percent(mean)} on average over {count}",
        summary,
        tone=tone,
        facts=[
            Fact("Models", f"{result.models:,}", f"of {result.planned:,} planned"),
            Fact("Mean coverage", percent(mean), f"worst {percent(result.raw['worst_coverage'])}"),
            Fact(f"Below {nominal(level)}", percent(result.share_below_level), "of the models"),
            Fact("Overconfident", percent(result.share_overconfident), test),
            Fact("Underconfident", percent(result.share_underconfident), test),
        ],
        sections=[Section("The intervals", ranked.borrowed_intervals(result))],
        where=f"Coverage is {'lowest' if mean < level else 'highest'} on {worst['table']} with "
        f"{group_label('input_set', worst['input_set'])}: {percent(worst['mean_coverage'])} on average.",
        why=f"The overconfident models most often show {listing(named)}." if named else "",
        next_step="Audit the model on one table, to see which rows it fails and to save a repair.",
        command=_audit_command(result, result.methods[0]),
    )


def _probabilities(result: StudyResult) -> Page:
    targets, verdicts = result.probabilities(), result.fitted["verdict"].value_counts()
    failing = verdicts.drop(["holds", "inconclusive"], errors="ignore")
    share, worst = failing.sum() / result.models, targets.loc[targets["share_failing"].idxmax()]
    counts = [f"“{verdict}” for {count:,}" for verdict, count in verdicts.items()]
    tone: Tone = "good" if verdicts.index[0] == "holds" else "unsure"
    return Page(
        "",
        f"The probabilities fail for {failing.sum():,} of {counted(result.models, 'model')}",
        f"An audit of each would say {listing(counts, 6)}.",
        tone="bad" if share > _FLAGS_BEYOND_CHANCE else tone,
        facts=[
            Fact("Models", f"{result.models:,}", f"of {result.planned:,} planned"),
            Fact("Accuracy", percent(result.fitted["accuracy"].mean()), "on average"),
        ],
        where=f"Most often for {worst['target']} in {worst['table']}." if share else "",
        why=f"The commonest fault is that they are {failing.index[0]}." if share else "",
        next_step="Audit the model on one table, to see which rows it fails and to save a repair.",
        command=_audit_command(result, result.methods[0]),
    )


def _audit_command(result: StudyResult, label: str) -> str:
    name = (result.settings.get("relabelled models") or {}).get(label, label)
    option = "" if name == DEFAULT else f" --model {name if name in MODELS else 'package.module:name'}"
    return f"calibrant audit TABLE --target COLUMN{option} --save FILE"


def probability_section(result: StudyResult) -> Section:
    """The scores on targets of classes."""
    headings = {"table": "Table", "target": "Target", "model": "Method"}
    headings |= {"log_loss": "Log loss", "accuracy": "Accuracy", "share_failing": "Failing"}
    if result.settings["repair"]:
        headings |= {"repaired_log_loss": "Log loss, repaired", "repaired_share_failing": "Failing, repaired"}
    caption = "“Failing” is the share of fits whose probabilities an audit would reject."
    return Section("Probabilities", frame_table(result.probabilities(), headings, caption, 3))


def cause_name(kind: str) -> str:
    """A kind of cause as words."""
    return _CAUSES.get(kind, kind.replace("_", " "))


def group_label(column: str, value: str | int) -> str:
    """A table, input set or training size, named so that it can stand alone."""
    if column == "input_set":
        return "all inputs" if value == ALL else counted(int(value), "input")
    return counted(int(value), "training row") if column == "train_size" else str(value)


def figures_table(result: StudyResult, *columns: str, brief: bool = False) -> Table:
    """The headline figures by some columns; if `brief`, few enough for a terminal."""
    figures = {
        "mean_coverage": "Mean coverage",
        "share_below_level": f"Below {nominal(result.level)}",
        "share_overconfident": "Overconfident",
        "share_underconfident": "Underconfident",
        "worst_coverage": "Worst",
    }
    if brief:
        del figures["share_below_level"], figures["worst_coverage"]
    headings = {column: _HEADINGS[column] for column in columns}
    headings["models"] = "Fits" if "model" in columns else "Models"
    most = _MOST_TERMINAL_ROWS if brief else MOST_ROWS
    return frame_table(result.by(*columns), headings | figures, text_columns=len(columns), most=most)


def repair_table(result: StudyResult) -> Table:
    """Raw beside repaired."""
    raw, repaired = result.raw, result.repaired or {}
    labels = {
        "mean_coverage": "Mean coverage",
        "worst_coverage": "Worst coverage",
        "share_below_level": f"Models below {nominal(result.level)}",
        "share_well_below": f"Models below {nominal(well_below(result.level))}",
        "share_overconfident": "Overconfident",
        "share_underconfident": "Underconfident",
    }
    rows = [[label, percent(raw[name]), percent(repaired[name])] for name, label in labels.items()]
    rows += [
        [f"{label} against raw, median", "1.00", f"{repaired[f'{name}_ratio']:.2f}"]
        for name, label in (("mean_width", "Width"), ("interval_score", "Interval score"))
    ]
    return Table(["", "Raw", "Repaired"], rows, "A lower interval score is better.")
