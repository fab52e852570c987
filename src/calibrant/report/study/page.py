"""The report of a study."""

import json
from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from calibrant.core.wording import counted, listing, nominal, percent
from calibrant.report.page import Block, Chart, Page, Section, Table, Text
from calibrant.report.study import figures, summary
from calibrant.report.study.figures import CLASS_LABELS
from calibrant.report.study.primer import primer
from calibrant.report.study.summary import MOST_ROWS, cause_name
from calibrant.report.tables import cut_short, frame_table
from calibrant.study import StudyResult, coverage
from calibrant.study.coverage import SIGNIFICANCE
from calibrant.study.spec import ALL

_MOST_PANELS = 9
_MOST_BARS = 12


def study_page(result: StudyResult) -> Page:
    """Every analysis of the results so far."""
    sections = []
    if len(result.methods) > 1:
        sections += [Section("Ranking", *_standings(result)), *_each_method(result)]
    elif len(result.intervals):
        sections += [
            Section("Coverage of every model", *_overall(result)),
            Section("Raw beside repaired", *_repair(result)),
            Section("By table, inputs and training size", *_breakdowns(result)),
            Section("What chance alone would flag", *_chance(result)),
            Section("Coverage along the input", *_ranges(result)),
            Section("The significant results farthest from the level", _farthest(result)),
            _near_certain(result),
            Section("Causes", *_causes(result)),
        ]
    sections += [summary.probability_section(result), _failures(result), _settings(result)]
    if len(result.methods) == 1 and result.fitted["log_likelihood"].notna().any():
        sections.append(primer(result.level))
    return summary.first_screen(result).extended(*sections)


def _standings(result: StudyResult) -> Iterator[Chart]:
    ranking = result.ranking()
    if len(ranking):
        caption = "Each line spans the 95% limits. Grey marks a gap that the test leaves unclear."
        yield Chart(figures.standings(ranking), caption)
    if order := [model for model in ranking["model"] if model in set(result.intervals["model"])]:
        by_model = result.intervals.groupby("model")["coverage"]
        dots = figures.coverage_dots({model: by_model.get_group(model) for model in order}, result.level)
        yield Chart(dots, "A dot for each fit, and a bar at their mean. The level is dashed.")


def _each_method(result: StudyResult) -> Iterator[Section]:
    methods = [own for own in map(result.of, result.methods) if len(own.intervals)]
    rows = []
    for own in methods:
        causes = own.causes().query("cause != 'none found'").head(3)
        named = [f"{cause_name(row.cause)} ({row.models:,})" for row in causes.itertuples()]
        rows.append([own.methods[0], ", ".join(named) or "none found"])
    commonest = Table(["Method", "Commonest causes, with their number of fits"], rows, text_columns=2)
    yield Section("Do the intervals hold?", summary.figures_table(result, "model"), commonest)
    rows = [
        [own.methods[0], percent(own.mean_coverage), percent(own.repaired["mean_coverage"])]
        + [f"{own.repaired[f'{name}_ratio']:.2f}" for name in ("mean_width", "interval_score")]
        for own in methods
        if own.repaired
    ]
    header = ["Method", "Coverage, raw", "Repaired", "Width against raw", "Score against raw"]
    yield Section("Raw beside repaired", Table(header, rows))
    varied = [name for name in ("table", "input_set", "train_size") if result.intervals[name].nunique() > 1]
    details = [summary.figures_table(result, "model", column) for column in varied]
    yield Section("Coverage by table, inputs and training size", *details, folded=True)


def _overall(result: StudyResult) -> Iterator[Block]:
    counts = result.significance()
    histogram = _histogram(result, {"": result.intervals["coverage"]})
    yield Chart(histogram, "The dashed line is the stated level. The first bar gathers every lower coverage.")
    yield Chart(figures.class_bars(counts), f"Each model's exact binomial test at {SIGNIFICANCE}.")
    caption = (
        "Benjamini–Hochberg keeps the expected share of false flags to 1%. Holm keeps the chance of any "
        "false flag to 1%, however the models depend on each other."
    )
    yield frame_table(counts, {"correction": "Correction for multiple testing", **CLASS_LABELS}, caption)
    verdicts = [f"“{verdict}” for {count:,}" for verdict, count in result.raw["verdicts"].items() if count]
    yield Text(f"An audit forgives up to a fifth of the miss rate. It would say {listing(verdicts)}.")


def _repair(result: StudyResult) -> Iterator[Block]:
    if not result.repaired:
        return
    yield Text(f'The method "{result.repaired["method"]}", on the same training and test rows.')
    both = {"Raw": result.intervals["coverage"], "Repaired": result.intervals["repaired_coverage"]}
    yield Chart(_histogram(result, both))
    yield summary.repair_table(result)
    table = result.by("table").join(result.by("table", repaired=True).add_prefix("repaired_"))
    below = f"Below {nominal(coverage.well_below(result.level))}"
    headings = {"table": "Table", "mean_coverage": "Mean, raw", "repaired_mean_coverage": "Mean, repaired"}
    headings |= {"share_well_below": f"{below}, raw", "repaired_share_well_below": f"{below}, repaired"}
    yield frame_table(table, headings, most=MOST_ROWS)


def _breakdowns(result: StudyResult) -> Iterator[Block]:
    for columns in (["table"], ["input_set"], ["train_size"], ["table", "input_set"]):
        varied = all(result.intervals[column].nunique() > 1 for column in columns)
        if varied or len(columns) == 1:
            yield summary.figures_table(result, *columns)
        if varied:
            groups = coverage.groups(result.intervals[[*columns, "coverage"]], columns)
            for values, part in groups[:_MOST_PANELS]:
                title = ", ".join(map(summary.group_label, columns, values))
                yield Chart(_histogram(result, {"": part["coverage"]}, title))
            yield Text(cut_short(_MOST_PANELS, len(groups), "first"), quiet=True)


def _chance(result: StudyResult) -> Iterator[Block]:
    yield Text(
        "The test judges one fitted model, not the method. Even a right model's true coverage moves a little "
        "with its training sample, and many test rows detect that. “By chance” is how often that flags a "
        "normal distribution fitted to as many normal rows. No correction for multiple testing removes it."
    )
    headings = {"table": "Table", "train_size": "Training rows", "n_test": "Test rows", "models": "Models"}
    for kind in ("overconfident", "underconfident"):
        headings |= {f"share_{kind}": CLASS_LABELS[kind], f"chance_{kind}": "By chance"}
    yield frame_table(result.chance(), headings, most=MOST_ROWS)


def _ranges(result: StudyResult) -> Iterator[Block]:
    if (ranges := result.ranges()).empty:
        return
    most = sorted(ranges.nlargest(3, "mean_distance")["range"])
    yield Text(
        f"For {counted(ranges['models'].iloc[0], 'model')} of one real-valued input, the test rows fall "
        f"into ten ranges of about equal count. Ranges {listing(list(map(str, most)))} stray most."
    )
    lines = figures.range_lines(coverage.range_coverages(result.intervals), result.level)
    yield Chart(lines, "A line for each model.")
    means = ["Mean coverage", *map(percent, ranges["mean_coverage"])]
    distances = ["Mean distance, points", *(f"{100 * distance:.1f}" for distance in ranges["mean_distance"])]
    yield Table(["Range", *map(str, ranges["range"])], [means, distances])


def _farthest(result: StudyResult) -> Block:
    if (table := result.farthest()).empty:
        return Text("No result is significant.")
    causes = [", ".join(map(cause_name, json.loads(kinds))) or "none found" for kinds in table["causes"]]
    headings = {"table": "Table", "target": "Target", "inputs": "Inputs", "causes": "Causes"}
    headings |= {"train_size": "Training rows", "repeat": "Repeat", "coverage": "Coverage"}
    return frame_table(table.assign(inputs=_inputs(table), causes=causes), headings, text_columns=4)


def _near_certain(result: StudyResult) -> Section:
    title = f"Models that cover more than {nominal(coverage.near_certain_above(result.level))}"
    if (targets := result.near_certain()).empty:
        return Section(title, Text("There is none."))
    text = Text(
        f"{counted(targets['models'].sum(), 'model')}, by target. An error near zero means that the inputs "
        "determine the target, so the interval is wide only next to an error that is tiny."
    )
    bars = {f"{row.table}: {row.target}": row.models for row in targets.head(_MOST_BARS).itertuples()}
    headings = {"table": "Table", "target": "Target", "models": "Models", "of": "Out of"}
    headings["relative_error"] = "Median error, of the target's spread"
    table = frame_table(targets, headings, text_columns=2, most=MOST_ROWS, show=percent)
    return Section(title, text, Chart(figures.count_bars(bars)), table)


def _causes(result: StudyResult) -> Iterator[Block]:
    tally = result.causes()
    tally["cause"] = tally["cause"].map(cause_name)
    yield Text("A model may show several causes, and may show one although its overall coverage is right.")
    yield Chart(figures.count_bars(dict(zip(tally["cause"], tally["models"], strict=True))))
    yield frame_table(tally, {"cause": "Cause", "models": "Models", **CLASS_LABELS})


def _failures(result: StudyResult) -> Section:
    table = result.failures()
    table["task"] = list(map("{}: {} from {}".format, table["table"], table["target"], _inputs(table)))
    headings = {"error": "Reason", "model": "Method", "task": "First task", "models": "Tasks"}
    return Section("Failures", frame_table(table, headings, text_columns=3, most=MOST_ROWS))


def _settings(result: StudyResult) -> Section:
    names = ("model", "repair", "level", "seed", "max_tasks", "max_test_rows", "Calibrant version")
    rows = [[name, "none" if result.settings[name] is None else str(result.settings[name])] for name in names]
    ties = [(name, own) for name, own in result.settings.items() if name.startswith(("group of", "time of"))]
    rows += [[name, column] for name, column in ties if column]
    return Section("Settings", Table(["Setting", "Value"], rows, text_columns=2), folded=True)


def _histogram(result: StudyResult, series: dict[str, pd.Series], title: str = "") -> Figure:
    edges = figures.coverage_bins(result.intervals["coverage"], result.level)  # the same in every figure
    return figures.coverage_histogram(series, edges, result.level, title)


def _inputs(tasks: pd.DataFrame) -> list[str]:
    pairs = zip(tasks["input_set"], tasks["inputs"], strict=True)
    return ["all inputs" if input_set == ALL else listing(json.loads(names)) for input_set, names in pairs]
