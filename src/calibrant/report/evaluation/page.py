"""The full report of `calibrant evaluate`: the summary, with pictures and details."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from calibrant.auditing.intervals.result import AuditResult
from calibrant.core.wording import amount, row_count
from calibrant.evaluation import ClassificationErrors
from calibrant.evaluation.recommendation.result import Evaluation
from calibrant.models.families import FAMILIES
from calibrant.models.registry import MODELS
from calibrant.report.evaluation import figures, summary
from calibrant.report.evaluation.tables import class_grid, class_tables, pairs_table
from calibrant.report.intervals.page import at_a_glance
from calibrant.report.page import Block, Bullets, Chart, Charts, Fold, Page, Section, Table, Text
from calibrant.report.probabilities.figures import plot_reliability
from calibrant.report.style import SMALL


def evaluation_page(result: Evaluation) -> Page:
    """The whole report."""
    page = summary.summary_page(result)
    details = {
        summary.TEST: _decisions,
        summary.MODELS: _models,
        summary.FEATURES: _features,
        summary.AUDIT: _audit,
    }
    *sections, _ = (
        replace(own, blocks=[*own.blocks, *details[own.title](result)]) if own.title in details else own
        for own in page.sections
    )
    notes = [*result.notes, *result.insight.notes]
    sections += [
        Section("Notes", [Bullets(notes)] if notes else []),
        Section("Description length", list(_description(result)), folded=True),
        Section("What more dimensions do", list(_dimensions(result)), folded=True),
    ]
    return replace(page, sections=sections)


def _decisions(result: Evaluation) -> Iterator[Block]:
    if not isinstance(errors := result.errors, ClassificationErrors):
        return
    if result.thresholds:
        yield Charts(list(figures.threshold_charts(result.thresholds, bool(result.costs))), "small")
    yield from class_tables(errors)
    if costs := result.costs:
        caption = "Each decision has the least expected cost."
        yield class_grid("Your costs", costs.classes, costs.values, caption)


def _models(result: Evaluation) -> Iterator[Block]:
    metric, insight, panels = result.metric, result.insight, []
    if result.comparison:
        caption = f"The winner's lead in {metric.words}, from a paired test on the rows of the search."
        yield Fold("The winner against each other model", [pairs_table(result.comparison, caption)])
    for model, rows in result.choice.table.dropna(subset="parameter").groupby("model", sort=False):
        chosen = next(iter(rows["value"][rows["chosen"]]), None)
        labels = FAMILIES[model].setting, metric.words, model
        figure = figures.error_curve(rows, *labels, chosen, metric.power, metric.is_share, SMALL)
        panels.append(Chart(figure))
    if panels:
        yield Text(
            "Where the training error goes on falling and the development error turns up, a model overfits."
        )
        yield Charts(panels, "small")

    classes, panels, refitted = result.task == "classes", [], MODELS[insight.decomposed].words
    if insight.learning_curve:
        curve = insight.learning_curve.table
        curve[["training", "development"]] = classes - curve[["training", "development"]]  # scores as errors
        figure = figures.error_curve(
            curve, "training rows", _plain_measure(result), "Learning curve", percent=classes
        )
        caption = f"The error of {refitted} on fewer rows. If the blue line still falls, more rows will help."
        panels.append(Chart(figure, caption))
    if split := insight.bias_variance:
        caption = f"Bias and variance of {refitted}, from {split.n_rounds} resamples."
        if classes:
            caption += " Variance counts as negative in rows where it helps."
        figure = figures.bias_variance_figure(split, FAMILIES[insight.decomposed].setting)
        panels.append(Chart(figure, caption))
    yield Charts(panels)


def _features(result: Evaluation) -> Iterator[Block]:
    insight = result.insight
    orders = (insight.selection or {}).items()
    yield Bullets([f"By {way} selection, best first: {', '.join(names)}." for way, names in orders])
    caption = "Green features beat every shuffled copy in most rounds; grey ones rarely do."
    panels = [Chart(figures.relevance_figure(result.relevance), caption)]
    lines = {} if insight.reduction is None else _lines(result, insight.reduction, "method", "dimensions")
    if len(lines) > 1:
        level = ("all", lines.pop("all columns").iloc[0])
        lines = {name.removesuffix(" selection"): line for name, line in lines.items()}
        labels = "dimensions kept", _plain_measure(result)
        figure = figures.lines_figure(lines, *labels, result.task == "classes", level=level)
        caption = "Nearest neighbours on fewer dimensions, chosen inside the folds. A linear model selects."
        panels.append(Chart(figure, caption))
    yield Charts(panels)
    if insight.n < result.n_search:
        yield Text(
            f"Features, dimensions, bias and variance were studied on {row_count(insight.n)}.", quiet=True
        )


def _audit(result: Evaluation) -> Iterator[Block]:
    if isinstance(result.audit, AuditResult):
        yield from at_a_glance(result.audit)
    elif result.probabilities and result.repaired:
        repaired = {} if result.probabilities is result.repaired else {"repaired": result.repaired.audit}
        figure = plot_reliability({"model's own": result.probabilities.audit} | repaired)
        yield Charts([Chart(figure, "Probabilities that hold follow the diagonal, within the grey band.")])


def _description(result: Evaluation) -> Iterator[Block]:
    if not (lengths := result.insight.description_length):
        return
    yield Text(
        "A model earns its place if describing it, and then the targets with its help, takes fewer bits."
    )
    yield Charts(
        [Chart(figures.description_figure(own, SMALL)) for own in lengths if len(own.table) > 1], "small"
    )
    rows = [
        [own.family, f"{own.size_name}: {own.best}", amount(own.table["total_bits"].min())] for own in lengths
    ]
    yield Table(["Family", "Shortest at", "Bits"], rows, text_columns=2)
    yield Bullets([f"{own.family.capitalize()}. {own.code}" for own in lengths])


def _dimensions(result: Evaluation) -> Iterator[Block]:
    insight, classes, panels = result.insight, result.task == "classes", []
    if insight.noise is not None:
        lines = _lines(result, insight.noise, "model", "added")
        figure = figures.lines_figure(lines, "noise columns added", _plain_measure(result), classes, SMALL)
        panels.append(Chart(figure, "Columns of pure noise hurt a model that measures distances most."))
    if insight.distances is not None:
        lines = {"ratio": insight.distances.set_index("added")["ratio"]}
        figure = figures.lines_figure(lines, "noise columns added", "nearest ÷ farthest", True, SMALL)
        caption = "In many dimensions a row's nearest neighbour is almost as far as its farthest."
        panels.append(Chart(figure, caption))
    if insight.cubes is not None:
        cubes = insight.cubes.set_index("dimensions")
        lines = dict(cubes.set_axis(["empty cubes", "rows in them", "error rate"], axis=1).items())
        figure = figures.lines_figure(lines, "columns used", "share", True, SMALL)
        cut = "" if classes else " The target is cut at its median."
        panels.append(Chart(figure, f"Each column is cut in four, and each cube predicts its majority.{cut}"))
    if panels:
        yield Charts(panels, "small")


def _lines(result: Evaluation, table: pd.DataFrame, by: str, along: str) -> dict[str, pd.Series]:
    power = 1 if result.task == "classes" else 0.5
    return {name: rows.set_index(along)["loss"] ** power for name, rows in table.groupby(by, sort=False)}


def _plain_measure(result: Evaluation) -> str:
    return "error rate" if result.task == "classes" else "RMSE"
