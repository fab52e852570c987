"""The tables that the reports of an evaluation and of its steps share."""

import numpy as np
from numpy.typing import ArrayLike

from calibrant.core.wording import amount, nominal, percent, span
from calibrant.evaluation import ClassificationErrors, Comparison, Estimate, Measure, RegressionErrors
from calibrant.report.page import Block, Table
from calibrant.report.tables import frame_table, yes_or_no


def written(estimate: Estimate, is_share: bool) -> tuple[str, str]:
    """A value of a measure, and its confidence interval."""
    show = percent if is_share else amount
    return show(estimate.value), span(estimate.low, estimate.high, show)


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
            model, baseline = (written(side, name == "error rate") for side in (own.model, own.baseline))
            rows.append([name[0].upper() + name[1:], *model, baseline[0]])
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
    headings = {"first": "Model", "second": "Against", "clear": "Clear?", "difference": "Lead"}
    headings |= {"limits": f"{nominal(comparison.level)} confidence", "p_value": "Test"}
    caption += " Each interval is for its own pair; p allows for the number of pairs."
    return frame_table(comparison.pairs, headings, caption, 3, clear=yes_or_no)
