"""The figures of an evaluation."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Real

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from calibrant.core.wording import listing
from calibrant.evaluation import BiasVariance, DescriptionLength, Ranking
from calibrant.evaluation.thresholds import Thresholds
from calibrant.report import style
from calibrant.report.page import Chart
from calibrant.report.style import AMBER, BLUE, GREEN, INK, MUTED, PROMISE, SMALL, USUAL, Size, drawing

_MOST_FEATURES = 20


def error_curve(
    table: pd.DataFrame,
    x_label: str,
    y_label: str,
    title: str = "",
    marked: object = None,
    power: float = 1.0,
    percent: bool = False,
    size: Size = USUAL,
) -> Figure:
    """Training and development figures by `value`, raised to a `power`, with a band of one standard error."""
    with drawing(x_label, y_label, title, size=size, percent="y" if percent else "") as (figure, axes):
        x = _sweep_axis(axes, list(table["value"]))
        rows, x = table.iloc[np.argsort(x)], np.sort(x)
        middle, error = rows["development"].to_numpy(), rows["standard_error"].to_numpy()
        lines = [middle - error, middle + error, middle, rows["training"].to_numpy()]
        low, high, middle, training = lines if power == 1 else (own.clip(0) ** power for own in lines)
        axes.fill_between(x, low, high, color=BLUE, alpha=0.15, linewidth=0)
        axes.plot(x, middle, color=BLUE, marker=".", label="development")
        axes.plot(x, training, color=AMBER, marker=".", label="training")
        if marked is not None:
            at = list(rows["value"]).index(marked)
            axes.plot(x[at], middle[at], "o", color=INK, mfc="none", ms=10, label="○ chosen")
    return figure


def threshold_charts(curves: Sequence[Thresholds], has_costs: bool) -> Iterator[Chart]:
    """The ROC, precision against recall and, for two classes, the cost."""
    recall = {"recall": "recall: share of the class found"}
    aucs = listing([f"{own.auc:.2f} for {own.event}" for own in curves], len(curves))
    figure = _threshold_figure(curves, "ROC", {"false_alarms": "share of other rows flagged"} | recall)
    yield Chart(figure, f"The area under the curve is {aucs}. The dashed line is a guess.")

    means = listing([f"{own.average_precision:.2f} for {own.event}" for own in curves], len(curves))
    figure = _threshold_figure(curves, "Precision and recall", recall | {"precision": "precision"})
    yield Chart(figure, f"Precision is the share of flagged rows that are right. On average it is {means}.")

    if "cost" in curves[0].table:
        labels = {"threshold": "threshold on the chance", "cost": "mean cost" if has_costs else "error rate"}
        caption = "The ring is the threshold in use. It follows from the costs, not from these test rows."
        yield Chart(_threshold_figure(curves, "Cost against threshold", labels), caption)


def _threshold_figure(curves: Sequence[Thresholds], title: str, labels: Mapping[str, str]) -> Figure:
    across, up = labels
    y_label = labels[up].partition(":")[0]
    shares = "x" if labels[up] == "mean cost" else "xy"
    with drawing(labels[across], y_label, title, size=SMALL, percent=shares) as (figure, axes):
        for curve, colour in zip(curves, style.SERIES, strict=False):
            table = curve.table
            axes.plot(table[across], table[up], color=colour, label=style.shorten(curve.event, 20))
            if len(used := table[table["threshold"] == curve.used]):
                axes.plot(used[across], used[up], "o", color=INK, mfc="none", ms=9, label="○ in use")
            if chance := {"recall": [0.0, 1.0], "precision": [curve.share] * 2}.get(up):
                axes.plot([0, 1], chance, **PROMISE)
        axes.set_xlim(-0.03, 1.03)
    return figure


def bias_variance_figure(result: BiasVariance, x_label: str) -> Figure:
    """The loss and its terms along a sweep, or as bars for one model."""
    table = result.table
    terms = {"loss": INK, result.bias_name: BLUE, "variance": AMBER, "noise": MUTED}
    terms = {name: colour for name, colour in terms.items() if name in table}
    y_label, percent = ("squared error", "") if result.loss_name == "squared" else ("error rate", "y")
    with drawing(x_label, y_label, "Bias and variance", percent=percent) as (figure, axes):
        if len(table) == 1:
            axes.bar(range(len(terms)), table[list(terms)].iloc[0], color=list(terms.values()))
            axes.set(xticks=range(len(terms)), xticklabels=list(terms), xlabel="")
        else:
            x = _sweep_axis(axes, list(table["value"]))
            for name, colour in terms.items():
                axes.plot(np.sort(x), table[name].iloc[np.argsort(x)], color=colour, marker=".", label=name)
    return figure


def description_figure(result: DescriptionLength, size: Size = USUAL) -> Figure:
    """Bits for the model, for the data, and for both."""
    table = result.table.sort_values("size")
    with drawing(result.size_name, "bits", result.family, size=size) as (figure, axes):
        x = _sweep_axis(axes, table["size"].tolist())
        for name, colour in {"total": INK, "data": BLUE, "model": AMBER}.items():
            axes.plot(x, table[f"{name}_bits"], color=colour, label=name)
        axes.plot(result.best, table["total_bits"].min(), "o", color=INK)
        axes.set_ylim(0, min(axes.get_ylim()[1], 2 * table["total_bits"].iloc[0] + 10))
    return figure


def relevance_figure(table: pd.DataFrame) -> Figure:
    """Each feature's importance beside the best shuffled copy's."""
    shown = table.head(_MOST_FEATURES)
    colours = shown["verdict"].map({"relevant": GREEN, "unclear": AMBER, "irrelevant": MUTED})
    with style.labelled_rows(shown["feature"], "importance on held-out rows") as (figure, axes):
        axes.barh(range(len(shown)), shown["importance"], color=list(colours))
        axes.axvline(table["best_copy"].iloc[0], **PROMISE, label="- - the best shuffled copy")
    return figure


def lines_figure(
    lines: Mapping[str, pd.Series],
    x_label: str,
    y_label: str,
    percent: bool = False,
    size: Size = USUAL,
    level: tuple[str, float] | None = None,
) -> Figure:
    """Named series against their whole-number index, and perhaps one level to compare them with."""
    with drawing(x_label, y_label, size=size, percent="y" if percent else "", whole="x") as (figure, axes):
        for name, series in lines.items():
            axes.plot(series.index, series, marker=".", label=name)
        if level:
            axes.axhline(level[1], **PROMISE, label=f"- - {level[0]}")
    return figure


def critical_difference_figure(ranking: Ranking) -> Figure:
    """Mean ranks, with a bar beside each run of models that Nemenyi's test cannot tell apart."""
    ranks, count = ranking.mean_ranks, len(ranking.mean_ranks)
    with style.labelled_rows(ranks.index, "mean rank (1 is best)", whole="x") as (figure, axes):
        axes.hlines(range(count), 0.8, ranks, color=style.RULE)
        axes.plot(ranks, range(count), "o", color=BLUE)
        for clique in ranking.cliques:
            top = ranks.index.get_loc(clique[0])
            ends = ranks[clique[0]], ranks[clique[-1]]
            axes.plot(ends, [top - 0.35] * 2, color=INK, linewidth=3, solid_capstyle="round")
            axes.vlines(ranks[clique], top - 0.35, range(top, top + len(clique)), color=MUTED, linewidth=0.6)
        axes.plot([1, 1 + ranking.critical_difference], [-1, -1], color=AMBER, marker="|", linewidth=2)
        axes.text(1, -1.25, f"critical difference {ranking.critical_difference:.2f}", color=AMBER, fontsize=9)
        right = max(count, 1 + ranking.critical_difference) + 0.2
        axes.set(xlim=(0.8, right), ylim=(count - 0.5, -1.9))
    return figure


def _sweep_axis(axes: Axes, values: Sequence[object]) -> np.ndarray:
    """Place a parameter's values: on a logarithmic axis if they span much, by position if not numbers."""
    if not all(isinstance(value, Real) for value in values):
        axes.set_xticks(range(len(values)), [style.shorten(value, 10) for value in values])
        return np.arange(len(values))
    x = np.array(values, dtype=float)
    if x.min() > 0 and x.max() > 12 * x.min():
        axes.set_xscale("log")
        axes.xaxis.set(minor_locator=NullLocator(), major_formatter=style.number_tick)
        ticks = np.unique(x)
        axes.set_xticks(ticks[:: -(-len(ticks) // 5)])
    else:
        axes.locator_params("x", integer=bool((x == x.round()).all()), min_n_ticks=1)
    return x
