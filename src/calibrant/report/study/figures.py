"""The figures of a study's report."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from calibrant.core.arrays import Floats
from calibrant.report import style
from calibrant.report.style import AMBER, BLUE, GREEN, MUTED, PROMISE, RED, drawing, labelled_rows

_MOST_LINES = 2000
_CLASS_COLOURS = {"overconfident": RED, "fine": GREEN, "underconfident": AMBER}
CLASS_LABELS = {
    "overconfident": "Overconfident",
    "fine": "Not significant",
    "underconfident": "Underconfident",
}


def standings(ranking: pd.DataFrame) -> Figure:
    """Each method's score over the best one's, with its confidence limits."""
    first, worse = ranking["rank"] == 1, ranking["worse"].astype(bool)
    colours = {GREEN: first, BLUE: worse, MUTED: ~(first | worse)}
    with labelled_rows(ranking["model"], "score relative to the first; lower is better") as (figure, axes):
        style.limit_dots(axes, ranking, "relative_score", colours)
        axes.axvline(1, **PROMISE)
        # Few tables give limits so wide that they would hide the scores.
        reach = 3 * max(ranking["relative_score"].replace(np.inf, np.nan).max() - 1, 0.01)
        left, right = axes.get_xlim()
        axes.set(xlim=(max(left, 1 - reach, 0), min(right, 1 + reach)))
    return figure


def coverage_dots(coverages: Mapping[str, pd.Series], level: float) -> Figure:
    """A row of dots for each method, evenly thinned past 2,000."""
    with labelled_rows(coverages, "coverage", percent="x") as (figure, axes):
        for row, own in enumerate(coverages.values()):
            shown = own.to_numpy()[:: -(-len(own) // _MOST_LINES)]
            heights = row + np.linspace(-0.25, 0.25, len(shown) + 2)[1:-1]
            axes.plot(shown, heights, ".", color=BLUE, alpha=0.45, rasterized=len(shown) > 100)
            axes.plot([own.mean()] * 2, [row - 0.35, row + 0.35], color=AMBER, linewidth=2.5)
        axes.axvline(level, **PROMISE)
    return figure


def coverage_bins(coverage: ArrayLike, level: float) -> Floats:
    """Bin edges with the level among them: the finest that leave few models to the first, open bin."""
    for bins_above in (20, 10, 4, 2, 1):
        step = (1 - level) / bins_above
        bins_below = min(30, int(level / step))
        if level - step * bins_below <= np.quantile(np.asarray(coverage, dtype=float), 0.05):
            break
    return level + step * np.arange(-bins_below - 1, bins_above + 1)


def coverage_histogram(
    series: Mapping[str, ArrayLike], edges: Floats, level: float, title: str = ""
) -> Figure:
    """One or two sets of coverages; the first bar gathers all lower values. With a title, a small panel."""
    step = edges[1] - edges[0]
    colours = dict(zip(series, (BLUE, GREEN), strict=False))
    size = (3.7, 2.4) if title else style.USUAL
    with drawing("coverage", "models", title, size=size, whole="y", key=colours) as (figure, axes):
        for values, colour in zip(series.values(), colours.values(), strict=True):
            # Rounded, so that a coverage that lies on an edge always falls to its right.
            place = np.floor(np.round((np.asarray(values, dtype=float) - edges[0]) / step, 6))
            counts = np.bincount(place.clip(0, len(edges) - 2).astype(int), minlength=len(edges) - 1)
            axes.stairs(counts, edges, fill=True, color=colour, alpha=0.9 / len(series) ** 0.7)
        axes.axvline(level, **PROMISE)
        apart, at_level = 20 if title else 10, int(np.abs(edges - level).argmin())
        ticks = [edges[1], *(edges[i] for i in range(at_level % apart, len(edges), apart) if i > 0.6 * apart)]
        axes.set_xticks(ticks, [f"{'<' if tick == edges[1] else ''}{100 * tick:.6g}%" for tick in ticks])
    return figure


def class_bars(counts: pd.DataFrame) -> Figure:
    """The binomial test's classes as a stacked bar for each correction."""
    shares = counts[list(_CLASS_COLOURS)]
    shares = shares.div(shares.sum(axis=1), axis=0)
    lefts = shares.cumsum(axis=1) - shares
    names = counts["correction"].replace("none", "Uncorrected")
    key = {f"▮ {CLASS_LABELS[kind]}": colour for kind, colour in _CLASS_COLOURS.items()}
    with labelled_rows(names, "share of models", percent="x", key=key) as (figure, axes):
        for kind, colour in _CLASS_COLOURS.items():
            bars = axes.barh(range(len(names)), shares[kind], 0.7, left=lefts[kind], color=colour)
            labels = [f"{share:.0%}" if share > 0.08 else "" for share in shares[kind]]
            axes.bar_label(bars, labels, label_type="center", color="white")
        axes.set_xlim(0, 1)
    return figure


def range_lines(coverages: Floats, level: float) -> Figure:
    """Coverage in each range of the input: a line a model (evenly thinned past 2,000), and their mean."""
    ranges = np.arange(1, coverages.shape[1] + 1)
    shown = coverages[:: -(-len(coverages) // _MOST_LINES)]
    with drawing("range of the input, low to high", "coverage", percent="y") as (figure, axes):
        alpha = float(np.clip(2 / np.sqrt(len(shown)), 0.04, 0.6))
        lines = LineCollection([np.column_stack([ranges, row]) for row in shown], colors=BLUE, alpha=alpha)
        lines.set(linewidth=0.7, rasterized=len(shown) > 100)
        axes.add_collection(lines)
        axes.axhline(level, **PROMISE)
        axes.plot(ranges, coverages.mean(axis=0), color=AMBER, linewidth=2.5, marker="o", label="● mean")
        lowest = min(np.quantile(coverages, 0.01), coverages.mean(axis=0).min(), 2 * level - 1)
        axes.set(xticks=ranges, ylim=(max(lowest - 0.01, 0), 1 + (1 - lowest) / 40))
    return figure


def count_bars(counts: Mapping[str, int]) -> Figure:
    """A bar for each name, the first on top."""
    with labelled_rows(counts, "models", whole="x") as (figure, axes):
        bars = axes.barh(range(len(counts)), list(counts.values()), 0.7, color=BLUE)
        axes.bar_label(bars, [f"{count:,}" for count in counts.values()], padding=3, color=MUTED)
        axes.margins(x=0.15)
    return figure
