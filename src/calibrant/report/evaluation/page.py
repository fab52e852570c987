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
from calibrant.report.page import Block, Bullets, Chart, Page, Section, Table, Text
from calibrant.report.probabilities.figures import plot_reliability
from calibrant.report.style import SMALL


def evaluation_page(result: Evaluation) -> Page:
    """The whole report."""
    page = replace(summary.summary_page(result), notes=[*result.notes, *result.insight.notes])
    return page.extended(
        Section(summary.TEST, *_decisions(result)),
        Section(summary.MODELS, *_models(result)),
        Section(summary.FEATURES, *_features(result)),
        Section(summary.AUDIT, *_audit(result)),
        Section("Description length", *_description(result), folded=True),
        Section("What more dimensions do", *_dimensions(result), folded=True),
    )


def _decisions(result: Evaluation) -> Iterator[Block]:
    if not isinstance(errors := result.errors, ClassificationErrors):
        return
    if result.thresholds:
        yield from figures.threshold_charts(result.thresholds, bool(result.costs))
    yield from class_tables(errors)
    if costs := result.costs:
        caption = "Each decision has the least expected cost."
        yield class_grid("Your costs", costs.classes, costs.values, caption)


def _models(result: Evaluation) -> Iterator[Block]:
    metric, insight = result.metric, result.insight
    if result.comparison:
        caption = f"The winner's lead in {metric.words}, from a paired test on the rows of the search."
        yield Section("The winner against each other model", pairs_table(result.comparison, caption))
    sweeps = result.choice.table.dropna(subset="parameter")
    if len(sweeps):
        yield Text("A model overfits where the training error falls and the development error turns up.")
    for model, rows in sweeps.groupby("model", sort=False):
        chosen = next(iter(rows["value"][rows["chosen"]]), None)
        labels = FAMILIES[model].setting, metric.words, model
        yield Chart(figures.error_curve(rows, *labels, chosen, metric.power, metric.is_share, SMALL))

    classes, refitted = result.task == "classes", MODELS[insight.decomposed].words
    if insight.learning_curve:
        curve = insight.learning_curve.table
        curve[["training", "development"]] = classes - curve[["training", "development"]]  # scores as errors
        figure = figures.error_curve(
            curve, "training rows", _plain_measure(result), "Learning curve", percent=classes
        )
        caption = f"The error of {refitted} on fewer rows. If the blue line still falls, more rows will help."
        yield Chart(figure, caption)
    if split := insight.bias_variance:
        caption = f"Bias and variance of {refitted}, from {split.n_rounds} resamples."
        if classes:
            caption += " Variance counts as negative in rows where it helps."
        yield Chart(figures.bias_variance_figure(split, FAMILIES[insight.decomposed].setting), caption)


def _features(result: Evaluation) -> Iterator[Block]:
    insight = result.insight
    orders = (insight.selection or {}).items()
    yield Bullets([f"By {way} selection, best first: {', '.join(names)}." for way, names in orders])
    caption = "Green features beat every shuffled copy in most rounds; grey ones rarely do."
    yield Chart(figures.relevance_figure(result.relevance), caption)
    lines = {} if insight.reduction is None else _lines(result, insight.reduction, "method", "dimensions")
    if len(lines) > 1:
        level = ("all", lines.pop("all columns").iloc[0])
        lines = {name.removesuffix(" selection"): line for name, line in lines.items()}
        labels = "dimensions kept", _plain_measure(result)
        figure = figures.lines_figure(lines, *labels, result.task == "classes", level=level)
        caption = "Nearest neighbours on fewer dimensions, chosen inside the folds. A linear model selects."
        yield Chart(figure, caption)
    if insight.n < result.n_search:
        yield Text(f"Features, dimensions, bias and variance come from {row_count(insight.n)}.", quiet=True)


def _audit(result: Evaluation) -> Iterator[Block]:
    if isinstance(result.audit, AuditResult):
        yield from at_a_glance(result.audit)
    elif result.probabilities and result.repaired:
        repaired = {} if result.probabilities is result.repaired else {"repaired": result.repaired.audit}
        figure = plot_reliability({"model's own": result.probabilities.audit} | repaired)
        yield Chart(figure, "Probabilities that hold follow the diagonal, within the grey band.")


def _description(result: Evaluation) -> Iterator[Block]:
    if not (lengths := result.insight.description_length):
        return
    yield Text("A model earns its place if describing it, and the targets with its help, takes fewer bits.")
    yield from (Chart(figures.description_figure(own, SMALL)) for own in lengths if len(own.table) > 1)
    rows = [
        [own.family, f"{own.size_name}: {own.best}", amount(own.table["total_bits"].min())] for own in lengths
    ]
    yield Table(["Family", "Shortest at", "Bits"], rows, text_columns=2)
    yield Bullets([f"{own.family.capitalize()}. {own.code}" for own in lengths])


def _dimensions(result: Evaluation) -> Iterator[Block]:
    insight, classes = result.insight, result.task == "classes"
    if insight.noise is not None:
        lines = _lines(result, insight.noise, "model", "added")
        figure = figures.lines_figure(lines, "noise columns added", _plain_measure(result), classes, SMALL)
        yield Chart(figure, "Columns of pure noise hurt a model that measures distances most.")
    if insight.distances is not None:
        lines = {"": insight.distances.set_index("added")["ratio"]}
        figure = figures.lines_figure(lines, "noise columns added", "nearest ÷ farthest", True, SMALL)
        yield Chart(figure, "In many dimensions a row's nearest neighbour is almost as far as its farthest.")
    if insight.cubes is not None:
        cubes = insight.cubes.set_index("dimensions")
        lines = dict(cubes.set_axis(["empty cubes", "rows in them", "error rate"], axis=1).items())
        figure = figures.lines_figure(lines, "columns used", "share", True, SMALL)
        cut = "" if classes else " The target is cut at its median."
        yield Chart(figure, f"Each column is cut in four, and each cube predicts its majority.{cut}")


def _lines(result: Evaluation, table: pd.DataFrame, by: str, along: str) -> dict[str, pd.Series]:
    power = 1 if result.task == "classes" else 0.5
    return {name: rows.set_index(along)["loss"] ** power for name, rows in table.groupby(by, sort=False)}


def _plain_measure(result: Evaluation) -> str:
    return "error rate" if result.task == "classes" else "RMSE"
