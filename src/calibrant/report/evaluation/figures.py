"""The figures of an evaluation."""

from collections.abc import Iterator, Mapping, Sequence
from numbers import Real

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from calibrant.core.wording import listing
from calibrant.evaluation import BiasVariance, DescriptionLength, Ranking
from calibrant.evaluation.thresholds import Thresholds
from calibrant.report.page import Chart
from calibrant.report.style import (
    AMBER,
    BLUE,
    GREEN,
    INK,
    MUTED,
    RULE,
    SERIES,
    SMALL,
    Margins,
    drawing,
    key,
    labelled_rows,
    number_tick,
    percent_tick,
    shorten,
)

Size = tuple[float, float]

_USUAL = (5.0, 3.3)
_TITLED = Margins(top=0.48)  # room for a title above the key
_MOST_FEATURES = 20


def error_curve(
    table: pd.DataFrame,
    x_label: str,
    y_label: str,
    title: str = "",
    marked: object = None,
    power: float = 1.0,
    percent: bool = False,
    size: Size = _USUAL,
) -> Figure:
    """Training and development figures by `value`, raised to a `power`, with a band of one standard error."""
    with drawing(*size, _TITLED if title else Margins()) as (figure, axes):
        x = _sweep_axis(axes, list(table["value"]), x_label)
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
        _finish(axes, y_label, title, percent)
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
    with drawing(*SMALL, _TITLED) as (figure, axes):
        for curve, colour in zip(curves, SERIES, strict=False):
            table = curve.table
            axes.plot(table[across], table[up], color=colour, label=shorten(curve.event, 40 // len(curves)))
            used = table[table["threshold"] == curve.used]
            label = "○ in use" if len(used) else ""
            axes.plot(used[across], used[up], "o", color=INK, mfc="none", ms=9, label=label)
            if chance := {"recall": [0, 1], "precision": [curve.share] * 2}.get(up):
                axes.plot([0, 1], chance, "--", color=MUTED, linewidth=0.8)
        axes.set(xlabel=labels[across], xlim=(-0.03, 1.03))
        axes.xaxis.set_major_formatter(percent_tick)
        _finish(axes, labels[up].partition(":")[0], title, labels[up] != "mean cost")
    return figure


def bias_variance_figure(result: BiasVariance, x_label: str) -> Figure:
    """The loss and its terms along a sweep, or as bars for one model."""
    table = result.table
    terms = {"loss": INK, result.bias_name: BLUE, "variance": AMBER, "noise": MUTED}
    terms = {name: colour for name, colour in terms.items() if name in table}
    with drawing(margins=_TITLED) as (figure, axes):
        if len(table) == 1:
            axes.bar(range(len(terms)), table[list(terms)].iloc[0], color=list(terms.values()))
            axes.set_xticks(range(len(terms)), list(terms))
        else:
            x = _sweep_axis(axes, list(table["value"]), x_label)
            for name, colour in terms.items():
                axes.plot(np.sort(x), table[name].iloc[np.argsort(x)], color=colour, marker=".", label=name)
        is_share = result.loss_name != "squared"
        _finish(axes, "error rate" if is_share else "squared error", "Bias and variance", is_share)
    return figure


def description_figure(result: DescriptionLength, size: Size = _USUAL) -> Figure:
    """Bits for the model, for the data, and for both."""
    table = result.table.sort_values("size")
    with drawing(*size, _TITLED) as (figure, axes):
        x = _sweep_axis(axes, table["size"].tolist(), result.size_name)
        for name, colour in {"total": INK, "data": BLUE, "model": AMBER}.items():
            axes.plot(x, table[f"{name}_bits"], color=colour, label=name)
        axes.plot(result.best, table["total_bits"].min(), "o", color=INK)
        axes.set_ylim(0, min(axes.get_ylim()[1], 2 * table["total_bits"].iloc[0] + 10))
        _finish(axes, "bits", result.family)
    return figure


def relevance_figure(table: pd.DataFrame) -> Figure:
    """Each feature's importance beside the best shuffled copy's."""
    shown = table.head(_MOST_FEATURES)
    colours = shown["verdict"].map({"relevant": GREEN, "unclear": AMBER, "irrelevant": MUTED})
    with labelled_rows(list(shown["feature"]), height=max(3.3, 1 + 0.17 * len(shown))) as (figure, axes):
        axes.barh(range(len(shown)), shown["importance"], color=list(colours))
        axes.axvline(table["best_copy"].iloc[0], color=INK, linestyle="--", linewidth=1)
        axes.set_xlabel("importance on held-out rows")
        key(axes, [("dashed: the best shuffled copy", INK)])
    return figure


def lines_figure(
    lines: Mapping[str, pd.Series],
    x_label: str,
    y_label: str,
    percent: bool = False,
    size: Size = _USUAL,
    level: tuple[str, float] | None = None,
) -> Figure:
    """Named series against their whole-number index, and perhaps one level to compare them with."""
    with drawing(*size, Margins()) as (figure, axes):
        for name, series in lines.items():
            axes.plot(series.index, series, marker=".", label=name)
        if level:
            axes.axhline(level[1], color=MUTED, linestyle="--", linewidth=1, label=level[0])
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set_xlabel(x_label)
        _finish(axes, y_label, percent=percent)
    return figure


def critical_difference_figure(ranking: Ranking) -> Figure:
    """Mean ranks, with a bar beside each run of models that Nemenyi's test cannot tell apart."""
    ranks, count = ranking.mean_ranks, len(ranking.mean_ranks)
    with drawing(height=1.5 + 0.35 * count) as (figure, axes):
        axes.hlines(range(count), 0.8, ranks, color=RULE)
        axes.plot(ranks, range(count), "o", color=BLUE)
        for clique in ranking.cliques:
            top = ranks.index.get_loc(clique[0])
            ends = ranks[clique[0]], ranks[clique[-1]]
            axes.plot(ends, [top - 0.35] * 2, color=INK, linewidth=3, solid_capstyle="round")
            axes.vlines(ranks[clique], top - 0.35, range(top, top + len(clique)), color=MUTED, linewidth=0.6)
        axes.plot([1, 1 + ranking.critical_difference], [-1, -1], color=AMBER, marker="|", linewidth=2)
        axes.text(1, -1.25, f"critical difference {ranking.critical_difference:.2f}", color=AMBER, fontsize=9)
        axes.set_yticks(range(count), [shorten(name, 22) for name in ranks.index])
        right = max(count, 1 + ranking.critical_difference) + 0.2
        axes.set(xlabel="mean rank (1 is best)", xlim=(0.8, right), ylim=(count - 0.5, -1.9))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(axis="y", visible=False)
    return figure


def _sweep_axis(axes: Axes, values: Sequence[object], label: str) -> np.ndarray:
    """Place a parameter's values: on a logarithmic axis if they span much, by position if not numbers."""
    axes.set_xlabel(label)
    if not all(isinstance(value, Real) for value in values):
        axes.set_xticks(range(len(values)), [shorten(value, 10) for value in values])
        return np.arange(len(values))
    x = np.array(values, dtype=float)
    if x.min() > 0 and x.max() > 12 * x.min():
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
        ticks = np.unique(x)
        axes.set_xticks(ticks[:: -(-len(ticks) // 5)])
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=bool((x == x.round()).all())))
    axes.xaxis.set_major_formatter(number_tick)
    return x


def _finish(axes: Axes, y_label: str, title: str = "", percent: bool = False) -> None:
    axes.set_ylabel(y_label)
    if title:
        axes.set_title(title, pad=20, fontweight="bold")
    if percent:
        axes.yaxis.set_major_formatter(percent_tick)
    labelled = [(str(line.get_label()), str(line.get_color())) for line in axes.lines]
    if len(entries := [entry for entry in labelled if entry[0] and not entry[0].startswith("_child")]) > 1:
        key(axes, entries)
