"""The tables that the reports of an evaluation and of its steps share."""

import numpy as np
from numpy.typing import ArrayLike

from calibrant.core.wording import amount, nominal, p_value, percent
from calibrant.evaluation import ClassificationErrors, Comparison, Estimate, Measure, RegressionErrors
from calibrant.report.page import Block, Table


def shown(value: float, is_share: bool = False) -> str:
    """A value of a measure."""
    return percent(value) if is_share else amount(value)


def span(estimate: Estimate, is_share: bool = False) -> str:
    """A confidence interval."""
    return f"{shown(estimate.low, is_share)} to {shown(estimate.high, is_share)}"


def error_table(
    errors: RegressionErrors | ClassificationErrors, more: dict[str, Measure] | None = None
) -> Table:
    """Each measure on the test rows, beside the trivial guess."""
    if isinstance(errors, ClassificationErrors):
        measures = {"error rate": errors.error_rate, "mean cost": errors.cost}
    else:
        measures = {"RMSE": errors.rmse, "MAE": errors.mae, "MSE": errors.mse}
    rows = []
    for name, own in ((more or {}) | measures).items():
        if own:
            share = name == "error rate"
            figures = shown(own.model.value, share), span(own.model, share), shown(own.baseline.value, share)
            rows.append([name[0].upper() + name[1:], *figures])
    return Table(["Measure", "Model", f"{nominal(errors.level)} confidence", "Trivial guess"], rows)


def class_tables(errors: ClassificationErrors) -> list[Block]:
    """The rates of each class, and the confusion matrix."""

    def rate(share: Estimate) -> str:
        low, high = percent(share.low, 0), percent(share.high, 0)
        return "n/a" if np.isnan(share.value) else f"{percent(share.value, 0)} ({low} to {high})"

    rows = [
        [str(own.label), f"{own.n:,}", *map(rate, (own.sensitivity, own.specificity, own.precision))]
        for own in errors.by_class
    ]
    header = ["Class", "Rows", "Sensitivity", "Specificity", "Precision"]
    caption = "The number of test rows with each decision."
    return [
        Table(header, rows, "Each class against all others, with confidence intervals."),
        class_grid("Confusion matrix", errors.classes, errors.confusion, caption),
    ]


def class_grid(title: str, classes: ArrayLike, cells: ArrayLike, caption: str) -> Table:
    """A figure for each true class and each decision."""
    labels = np.asarray(classes).tolist()
    rows = [
        [f"truly {label}", *(f"{cell:,.10g}" for cell in row)]
        for label, row in zip(labels, np.asarray(cells), strict=True)
    ]
    return Table([title, *(f"called {label}" for label in labels)], rows, caption)


def pairs_table(comparison: Comparison, caption: str) -> Table:
    """The test of each pair of models."""
    rows = [
        [
            *(str(pair.first), str(pair.second), "yes" if pair.clear else "no", amount(pair.difference)),
            *(f"{amount(pair.low)} to {amount(pair.high)}", p_value(pair.p_value)),
        ]
        for pair in comparison.pairs.itertuples()
    ]
    header = ["Model", "Against", "Clear?", "Lead", f"{nominal(comparison.level)} confidence", "Test"]
    return Table(
        header, rows, f"{caption} Each interval is for its own pair; p allows for the number of pairs.", 3
    )
