"""A page for each result of `calibrant.evaluation`."""

from collections.abc import Sequence

import pandas as pd

from calibrant.core.wording import amount, p_value, row_count
from calibrant.evaluation import (
    BiasVariance,
    Choice,
    ClassificationErrors,
    Comparison,
    Curve,
    DescriptionLength,
    Ranking,
    RegressionErrors,
    Reliability,
)
from calibrant.report.evaluation import figures
from calibrant.report.evaluation.tables import class_tables, error_table, pairs_table
from calibrant.report.page import Block, Chart, Charts, Fact, Page, Section, Table, Tone
from calibrant.report.probabilities.page import audit_page

_MOST_SETTINGS = 30


def errors_page(errors: RegressionErrors | ClassificationErrors) -> Page:
    """Errors on held-out rows."""
    if isinstance(errors, ClassificationErrors):
        measure, details = errors.cost or errors.error_rate, class_tables(errors)
    else:
        measure, details = errors.rmse, []
    return _page(
        "Errors",
        f"The model {'beats' if measure.beats_baseline else 'does not clearly beat'} a trivial guess.",
        f"From {row_count(errors.n)}, compared row by row.",
        [error_table(errors), *details],
        tone="good" if measure.beats_baseline else "unsure",
    )


def curve_page(curve: Curve) -> Page:
    """A complexity or learning curve."""
    figure = figures.error_curve(curve.table, curve.param_name, curve.scoring, marked=curve.simplest)
    return _page(
        "Training and development scores",
        f"With {curve.param_name} at {curve.simplest}, the score is within one standard error of the best.",
        f"The best mean score is at {curve.best}. It was picked as the best, so it flatters the model.",
        [Charts([Chart(figure, "The band is one standard error over the folds.")]), _numbers(curve.table)],
    )


def choice_page(choice: Choice) -> Page:
    """A search over models and settings."""
    setting = ", ".join(f"{name}={value}" for name, value in choice.params.items())
    reported = choice.reported
    best = choice.table.drop(columns=["best", "chosen"]).nsmallest(_MOST_SETTINGS, "development")
    facts = [
        Fact("In the search", amount(choice.development_loss), "flattered by the choice"),
        Fact("Corrected", amount(choice.corrected.value), "allowing for the choice"),
        *([Fact("Test rows", amount(choice.test.value), "used once")] if choice.test else []),
    ]
    return _page(
        "Choice of model",
        f"Use {setting if choice.name in setting else f'{choice.name} {setting}'.strip()}.",
        f"Expect a mean {choice.loss} loss of {amount(reported.value)} "
        f"({amount(reported.low)} to {amount(reported.high)}) on new rows.",
        [_numbers(best, text_columns=3)],
        facts,
    )


def bias_variance_page(result: BiasVariance) -> Page:
    """A split of the loss."""
    table = result.table
    best = table.loc[table["loss"].idxmin()]
    where = f" with {result.param_name} at {best['value']}, where it is least," if result.param_name else ""
    return _page(
        "Bias and variance",
        f"The loss{where} is {amount(best['loss'])}; variance accounts for {amount(best['variance'])}.",
        f"From {result.n_rounds} training sets. The terms sum to the {result.loss_name} loss in every row.",
        [Charts([Chart(figures.bias_variance_figure(result, str(result.param_name)))]), _numbers(table)],
    )


def description_page(result: DescriptionLength) -> Page:
    """Description lengths within one family."""
    return _page(
        "Description length",
        f"Shortest description among {result.family} models: {result.size_name} {result.best}.",
        result.code,
        [Charts([Chart(figures.description_figure(result))]), _numbers(result.table)],
    )


def reliability_page(result: Reliability) -> Page:
    """Whether class probabilities hold."""
    return audit_page(result.audit)


def comparison_page(result: Comparison) -> Page:
    """Models on one table."""
    means = [[str(name), amount(score)] for name, score in result.scores.mean().items()]
    return _page(
        "Comparison of models",
        result.describe(),
        f"From {len(result.scores)} splits of one table. Another table may favour another model.",
        [Table(["Model", "Mean score"], means), pairs_table(result, "Corrected resampled t-test.")],
        tone="unsure" if result.winner is None else "good",
    )


def ranking_page(result: Ranking) -> Page:
    """Models over many tables."""
    caption = "A black bar joins models that Nemenyi's test cannot tell apart. The tests below are sharper."
    rows = [
        [
            str(pair.first),
            str(pair.second),
            "yes" if pair.clear else "no",
            str(pair.wins),
            str(pair.losses),
            p_value(pair.p_value),
        ]
        for pair in result.pairs.itertuples()
    ]
    header = ["Ahead", "Behind", "Clearly?", "Tables won", "Tables lost", "Test"]
    return _page(
        "Ranking of models",
        result.describe(),
        f"Over {result.n_tables} tables. Friedman's test that all rank alike: {p_value(result.p_value)}.",
        [
            Charts([Chart(figures.critical_difference_figure(result), caption)]),
            Table(header, rows, "Wilcoxon's signed-rank test, with Holm's adjustment.", text_columns=3),
        ],
        tone="unsure" if result.winner is None else "good",
    )


def _page(
    title: str,
    headline: str,
    summary: str,
    blocks: Sequence[Block],
    facts: Sequence[Fact] = (),
    tone: Tone = "neutral",
) -> Page:
    return Page(title, headline, summary, tone, facts, [Section("Details", blocks)])


def _numbers(table: pd.DataFrame, text_columns: int = 1) -> Table:
    def cell(value: object) -> str:
        if value is None:
            return "–"
        return amount(value) if isinstance(value, float) else str(value)

    header = [name.replace("_", " ").capitalize() for name in table.columns]
    return Table(header, [list(map(cell, row)) for row in table.itertuples(index=False)], "", text_columns)
