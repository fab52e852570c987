"""A page for each result of `calibrant.evaluation`."""

import pandas as pd

from calibrant import evaluation
from calibrant.core.wording import amount, p_value, row_count, span
from calibrant.report.evaluation import figures
from calibrant.report.evaluation.tables import class_tables, error_table, pairs_table
from calibrant.report.page import Block, Chart, Fact, Page, Section, Table
from calibrant.report.probabilities.page import audit_page
from calibrant.report.tables import frame_table, yes_or_no

_MOST_SETTINGS = 30


def errors_page(errors: evaluation.RegressionErrors | evaluation.ClassificationErrors) -> Page:
    """Errors on held-out rows."""
    if isinstance(errors, evaluation.ClassificationErrors):
        measure, details = errors.cost or errors.error_rate, class_tables(errors)
    else:
        measure, details = errors.rmse, []
    return Page(
        "Errors",
        f"The model {'beats' if measure.beats_baseline else 'does not clearly beat'} a trivial guess.",
        f"From {row_count(errors.n)}, compared row by row.",
        _details(error_table(errors), *details),
        tone="good" if measure.beats_baseline else "unsure",
    )


def curve_page(curve: evaluation.Curve) -> Page:
    """A complexity or learning curve."""
    figure = figures.error_curve(curve.table, curve.param_name, curve.scoring, marked=curve.simplest)
    return Page(
        "Training and development scores",
        f"With {curve.param_name} at {curve.simplest}, the score is within one standard error of the best.",
        f"The best mean score is at {curve.best}. It was picked as the best, so it flatters the model.",
        _details(Chart(figure, "The band is one standard error over the folds."), _numbers(curve.table)),
    )


def choice_page(choice: evaluation.Choice) -> Page:
    """A search over models and settings."""
    setting = ", ".join(f"{name}={value}" for name, value in choice.params.items())
    reported = choice.reported
    best = choice.table.drop(columns=["best", "chosen"]).nsmallest(_MOST_SETTINGS, "development")
    facts = [
        Fact("In the search", amount(choice.development_loss), "flattered by the choice"),
        Fact("Corrected", amount(choice.corrected.value), "allowing for the choice"),
        *([Fact("Test rows", amount(choice.test.value), "used once")] if choice.test else []),
    ]
    return Page(
        "Choice of model",
        f"Use {setting if choice.name in setting else f'{choice.name} {setting}'.strip()}.",
        f"Expect a mean {choice.loss} loss of {amount(reported.value)} "
        f"({span(reported.low, reported.high, amount)}) on new rows.",
        _details(_numbers(best, text_columns=3)),
        facts=facts,
    )


def bias_variance_page(result: evaluation.BiasVariance) -> Page:
    """A split of the loss."""
    table = result.table
    best = table.loc[table["loss"].idxmin()]
    where = f" with {result.param_name} at {best['value']}, where it is least," if result.param_name else ""
    return Page(
        "Bias and variance",
        f"The loss{where} is {amount(best['loss'])}; variance accounts for {amount(best['variance'])}.",
        f"From {result.n_rounds} training sets. The terms sum to the {result.loss_name} loss in every row.",
        _details(Chart(figures.bias_variance_figure(result, str(result.param_name))), _numbers(table)),
    )


def description_page(result: evaluation.DescriptionLength) -> Page:
    """Description lengths within one family."""
    return Page(
        "Description length",
        f"Shortest description among {result.family} models: {result.size_name} {result.best}.",
        result.code,
        _details(Chart(figures.description_figure(result)), _numbers(result.table)),
    )


def reliability_page(result: evaluation.Reliability) -> Page:
    """Whether class probabilities hold."""
    return audit_page(result.audit)


def comparison_page(result: evaluation.Comparison) -> Page:
    """Models on one table."""
    means = [[str(name), amount(score)] for name, score in result.scores.mean().items()]
    return Page(
        "Comparison of models",
        result.describe(),
        f"From {len(result.scores)} splits of one table. Another table may favour another model.",
        _details(Table(["Model", "Mean score"], means), pairs_table(result, "Corrected resampled t-test.")),
        tone="unsure" if result.winner is None else "good",
    )


def ranking_page(result: evaluation.Ranking) -> Page:
    """Models over many tables."""
    caption = "A black bar joins models that Nemenyi's test cannot tell apart. The tests below are sharper."
    headings = {"first": "Ahead", "second": "Behind", "clear": "Clearly?"}
    headings |= {"wins": "Tables won", "losses": "Tables lost", "p_value": "Test"}
    test = "Wilcoxon's signed-rank test, with Holm's adjustment."
    tests = frame_table(result.pairs, headings, test, 3, clear=yes_or_no)
    return Page(
        "Ranking of models",
        result.describe(),
        f"Over {result.n_tables} tables. Friedman's test that all rank alike: {p_value(result.p_value)}.",
        _details(Chart(figures.critical_difference_figure(result), caption), tests),
        tone="unsure" if result.winner is None else "good",
    )


def _details(*blocks: Block) -> list[Section]:
    return [Section("Details", *blocks)]


def _numbers(table: pd.DataFrame, text_columns: int = 1) -> Table:
    def cell(value: object) -> str:
        if value is None:
            return "–"
        return amount(value) if isinstance(value, float) else str(value)

    header = [name.replace("_", " ").capitalize() for name in table.columns]
    return Table(header, [list(map(cell, row)) for row in table.itertuples(index=False)], "", text_columns)
