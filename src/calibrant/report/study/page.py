"""The report of a study."""

import json
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
from matplotlib.figure import Figure

from calibrant.core.wording import counted, listing, nominal, percent
from calibrant.report.page import Block, Chart, Charts, Page, Section, Table, Text
from calibrant.report.study import figures, summary
from calibrant.report.study.primer import primer
from calibrant.report.study.summary import cause_name
from calibrant.study import StudyResult, coverage
from calibrant.study.coverage import CLASSES, SIGNIFICANCE
from calibrant.study.spec import ALL

_MOST_PANELS = 9
_MOST_BARS = 12
_MOST_ROWS = 200
_CLASS_HEADER = [figures.CLASS_LABELS[kind] for kind in CLASSES]


def study_page(result: StudyResult) -> Page:
    """Every analysis of the results so far."""
    page = summary.first_screen(result)
    sections = list(page.sections)
    if len(result.methods) > 1:
        sections[1:1] = [_standings(result)]
        sections += _each_method(result)
    elif len(result.intervals):
        parts = (_overall, _repair, _breakdowns, _chance, _ranges, _farthest, _near_certain, _causes)
        sections += [part(result) for part in parts]
    sections += [summary.probability_section(result), _failures(result), _settings(result)]
    if len(result.methods) == 1 and result.fitted["log_likelihood"].notna().any():
        sections.append(primer(result.level))
    return replace(page, sections=sections)


def _standings(result: StudyResult) -> Section:
    ranking, charts = result.ranking(), []
    if len(ranking):
        caption = "Each line spans the 95% limits. Grey marks a gap that the test leaves unclear."
        charts.append(Chart(figures.standings(ranking), caption))
    order = [model for model in ranking["model"] if model in set(result.intervals["model"])]
    if order:
        by_model = result.intervals.groupby("model")["coverage"]
        dots = figures.coverage_dots({model: by_model.get_group(model) for model in order}, result.level)
        charts.append(Chart(dots, "A dot for each fit, and a bar at their mean. The level is dashed."))
    return Section("Score and coverage", [Charts(charts)] if charts else [])


def _each_method(result: StudyResult) -> list[Section]:
    methods = [own for own in map(result.of, result.methods) if len(own.intervals)]
    if not methods:
        return []
    blocks: list[Block] = [_table(*summary.figures_table(result, "model"))]
    rows = []
    for own in methods:
        causes = own.causes().query("cause != 'none found'").head(3)
        named = [f"{cause_name(row.cause)} ({row.models:,})" for row in causes.itertuples()]
        rows.append([own.methods[0], ", ".join(named) or "none found"])
    blocks.append(Table(["Method", "Commonest causes, with their number of fits"], rows, text_columns=2))
    rows = [
        [own.methods[0], percent(own.mean_coverage), percent(own.repaired["mean_coverage"])]
        + [f"{own.repaired[f'{name}_ratio']:.2f}" for name in ("mean_width", "interval_score")]
        for own in methods
        if own.repaired
    ]
    header = ["Method", "Coverage, raw", "Repaired", "Width against raw", "Score against raw"]
    details = [
        _table(*summary.figures_table(result, "model", column), text_columns=2)
        for column in ("table", "input_set", "train_size")
        if result.intervals[column].nunique() > 1
    ]
    return [
        Section("Do the intervals hold?", blocks),
        Section("Raw beside repaired", [Table(header, rows)] if rows else []),
        Section("Coverage by table, inputs and training size", details, folded=True),
    ]


def _overall(result: StudyResult) -> Section:
    counts = result.significance()
    histogram = _histogram(result, {"Raw": result.intervals["coverage"]})
    charts = [
        Chart(histogram, "The dashed line is the stated level. The first bar gathers every lower coverage."),
        Chart(figures.class_bars(counts), f"Each model's exact binomial test at {SIGNIFICANCE}."),
    ]
    table = Table(
        ["Correction for multiple testing", *_CLASS_HEADER],
        [[row["correction"], *(f"{row[kind]:,}" for kind in CLASSES)] for row in counts.to_dict("records")],
        "Benjamini–Hochberg keeps the expected share of false flags to 1%. Holm keeps the chance of any "
        "false flag to 1%, however the models depend on each other.",
    )
    verdicts = [f"“{verdict}” for {count:,}" for verdict, count in result.raw["verdicts"].items() if count]
    audit = Text(
        f"An audit forgives a gap of up to a fifth of the miss rate. It would say {listing(verdicts)}."
    )
    return Section("Coverage of every model", [Charts(charts), table, audit])


def _repair(result: StudyResult) -> Section:
    title = "Raw beside repaired"
    if not result.repaired:
        return Section(title, [])
    both = {"Raw": result.intervals["coverage"], "Repaired": result.intervals["repaired_coverage"]}
    raw, repaired = result.by("table"), result.by("table", repaired=True)
    shares = [
        side[name].map(percent) for name in ("mean_coverage", "share_well_below") for side in (raw, repaired)
    ]
    low = nominal(coverage.well_below(result.level))
    header = ["Table", "Mean, raw", "Mean, repaired", f"Below {low}, raw", f"Below {low}, repaired"]
    blocks: list[Block] = [
        Text(f'The method "{result.repaired["method"]}", on the same training and test rows.'),
        Charts([Chart(_histogram(result, both))]),
        Table(*summary.repair_table(result), "A lower interval score is better."),
        _table(header, list(zip(raw["table"], *shares, strict=True))),
    ]
    return Section(title, blocks)


def _breakdowns(result: StudyResult) -> Section:
    blocks: list[Block] = []
    for columns in (["table"], ["input_set"], ["train_size"], ["table", "input_set"]):
        varied = all(result.intervals[column].nunique() > 1 for column in columns)
        if varied or len(columns) == 1:
            blocks.append(_table(*summary.figures_table(result, *columns), text_columns=len(columns)))
        if varied:
            blocks.append(_panels(result, columns))
    return Section("By table, inputs and training size", blocks)


def _panels(result: StudyResult, columns: list[str]) -> Charts:
    groups = coverage.groups(result.intervals[[*columns, "coverage"]], columns)
    charts: list[Chart] = []
    for values, part in groups[:_MOST_PANELS]:
        title = ", ".join(map(summary.group_label, columns, values))
        figure = _histogram(result, {"Raw": part["coverage"]}, title)
        last = len(charts) + 1 == _MOST_PANELS < len(groups)
        caption = f"The first {_MOST_PANELS} of {len(groups):,} are drawn." if last else ""
        charts.append(Chart(figure, caption))
    return Charts(charts, "small")


def _chance(result: StudyResult) -> Section:
    counts = {"train_size": "Training rows", "n_test": "Test rows", "models": "Models"}
    shares = {
        "share_overconfident": "Overconfident",
        "chance_overconfident": "By chance",
        "share_underconfident": "Underconfident",
        "chance_underconfident": "By chance",
    }
    header = ["Table", *counts.values(), *shares.values()]
    rows = [
        [row["table"], *(f"{row[name]:,}" for name in counts), *(percent(row[name]) for name in shares)]
        for row in result.chance().to_dict("records")
    ]
    text = Text(
        "The test judges one fitted model, not the method. Even a right model's true coverage moves a little "
        "with its training sample, and many test rows detect that. “By chance” is how often that flags a "
        "normal distribution fitted to as many normal rows. No correction for multiple testing removes it."
    )
    return Section("What chance alone would flag", [text, _table(header, rows)])


def _ranges(result: StudyResult) -> Section:
    title, ranges = "Coverage along the input", result.ranges()
    if ranges.empty:
        return Section(title, [])
    most = sorted(ranges.nlargest(3, "mean_distance")["range"])
    text = Text(
        f"For {counted(ranges['models'].iloc[0], 'model')} of one real-valued input, the test rows fall "
        f"into ten ranges of about equal count. Ranges {listing(list(map(str, most)))} stray most."
    )
    lines = figures.range_lines(coverage.range_coverages(result.intervals), result.level)
    table = Table(
        ["Range", *map(str, ranges["range"])],
        [
            ["Mean coverage", *map(percent, ranges["mean_coverage"])],
            ["Mean distance, points", *(f"{100 * distance:.1f}" for distance in ranges["mean_distance"])],
        ],
    )
    return Section(title, [text, Charts([Chart(lines, "A line for each model.")]), table])


def _farthest(result: StudyResult) -> Section:
    rows = [
        [
            row.table,
            row.target,
            _inputs(row.input_set, row.inputs),
            ", ".join(map(cause_name, json.loads(row.causes))) or "none found",
            f"{row.train_size:,}",
            str(row.repeat),
            percent(row.coverage),
        ]
        for row in result.farthest().itertuples()
    ]
    header = ["Table", "Target", "Inputs", "Causes", "Training rows", "Repeat", "Coverage"]
    block = Table(header, rows, text_columns=4) if rows else Text("No result is significant.")
    return Section("The significant results farthest from the level", [block])


def _near_certain(result: StudyResult) -> Section:
    title = f"Models that cover more than {nominal(coverage.near_certain_above(result.level))}"
    targets = result.near_certain()
    if targets.empty:
        return Section(title, [Text("There is none.")])
    text = Text(
        f"{counted(targets['models'].sum(), 'model')}, by target. An error near zero means that the inputs "
        "determine the target, so the interval is wide only next to an error that is tiny."
    )
    bars = {f"{row.table}: {row.target}": row.models for row in targets.head(_MOST_BARS).itertuples()}
    rows = [
        [row.table, row.target, f"{row.models:,}", f"{row.of:,}", percent(row.relative_error)]
        for row in targets.itertuples()
    ]
    header = ["Table", "Target", "Models", "Out of", "Median error, of the target's spread"]
    return Section(title, [text, Charts([Chart(figures.count_bars(bars))]), _table(header, rows, 2)])


def _causes(result: StudyResult) -> Section:
    tally = result.causes().to_dict("records")
    bars = figures.count_bars({cause_name(row["cause"]): row["models"] for row in tally})
    rows = [[cause_name(row["cause"]), *(f"{row[name]:,}" for name in ("models", *CLASSES))] for row in tally]
    text = Text("A model may show several causes, and may show one although its overall coverage is right.")
    return Section("Causes", [text, Charts([Chart(bars)]), Table(["Cause", "Models", *_CLASS_HEADER], rows)])


def _failures(result: StudyResult) -> Section:
    rows = [
        [
            row.error,
            row.model,
            f"{row.table}: {row.target} from {_inputs(row.input_set, row.inputs)}",
            f"{row.models:,}",
        ]
        for row in result.failures().itertuples()
    ]
    return Section("Failures", [_table(["Reason", "Method", "First task", "Tasks"], rows, 3)] if rows else [])


def _settings(result: StudyResult) -> Section:
    names = ("model", "repair", "level", "seed", "max_tasks", "max_test_rows", "Calibrant version")
    rows = [[name, "none" if result.settings[name] is None else str(result.settings[name])] for name in names]
    ties = [(name, own) for name, own in result.settings.items() if name.startswith(("group of", "time of"))]
    rows += [[name, column] for name, column in ties if column]
    return Section("Settings", [Table(["Setting", "Value"], rows, text_columns=2)], folded=True)


def _histogram(result: StudyResult, series: dict[str, pd.Series], title: str = "") -> Figure:
    edges = figures.coverage_bins(result.intervals["coverage"], result.level)  # the same in every figure
    return figures.coverage_histogram(series, edges, result.level, title)


def _table(header: list[str], rows: Sequence[Sequence[str]], text_columns: int = 1) -> Table:
    caption = f"The first {_MOST_ROWS} of {len(rows):,} rows." if len(rows) > _MOST_ROWS else ""
    return Table(header, rows[:_MOST_ROWS], caption, text_columns)


def _inputs(input_set: str, inputs: str) -> str:
    return "all inputs" if input_set == ALL else listing(json.loads(inputs))
