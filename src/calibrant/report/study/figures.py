"""The figures of a study's report."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from calibrant.core.arrays import Floats
from calibrant.report.style import (
    AMBER,
    BLUE,
    GREEN,
    INK,
    MUTED,
    RED,
    drawing,
    labelled_rows,
    percent_tick,
    shorten,
)

_MOST_LINES = 2000
_CLASS_COLOURS = {"overconfident": RED, "fine": GREEN, "underconfident": AMBER}
CLASS_LABELS = {
    "overconfident": "Overconfident",
    "fine": "Not significant",
    "underconfident": "Underconfident",
}


def standings(ranking: pd.DataFrame) -> Figure:
    """Each method's score over the best one's, with its confidence limits."""
    with labelled_rows(ranking["model"].tolist(), height=1.1 + 0.32 * len(ranking)) as (figure, axes):
        for row, own in enumerate(ranking.itertuples()):
            colour = BLUE if own.worse else MUTED
            if own.rank == 1:
                colour = GREEN
            axes.plot([own.low, own.high], [row, row], color=colour, linewidth=2)
            axes.plot(own.relative_score, row, "o", color=colour)
        axes.axvline(1, color=INK, linewidth=1, linestyle="--")
        # Few tables give limits so wide that they would hide the scores.
        reach = 3 * max(ranking["relative_score"].replace(np.inf, np.nan).max() - 1, 0.01)
        left, right = axes.get_xlim()
        axes.set(xlim=(max(left, 1 - reach, 0), min(right, 1 + reach)))
        axes.set_xlabel("Score relative to the first; lower is better")
    return figure


def coverage_dots(coverages: Mapping[str, pd.Series], level: float) -> Figure:
    """A row of dots for each method, evenly thinned past 2,000."""
    with labelled_rows(list(coverages), height=1.1 + 0.32 * len(coverages)) as (figure, axes):
        for row, own in enumerate(coverages.values()):
            shown = own.to_numpy()[:: -(-len(own) // _MOST_LINES)]
            heights = row + np.linspace(-0.25, 0.25, len(shown) + 2)[1:-1]
            axes.plot(shown, heights, ".", color=BLUE, alpha=0.45, rasterized=len(shown) > 100)
            axes.plot([own.mean()] * 2, [row - 0.35, row + 0.35], color=AMBER, linewidth=2.5)
        axes.axvline(level, color=INK, linewidth=1, linestyle="--")
        axes.xaxis.set_major_formatter(percent_tick)
        axes.set_xlabel("Coverage")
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
    with drawing(*((3.4, 2.2) if title else (5.0, 3.3))) as (figure, axes):
        for (label, values), colour in zip(series.items(), (BLUE, GREEN), strict=False):
            # Rounded, so that a coverage that lies on an edge always falls to its right.
            place = np.floor(np.round((np.asarray(values, dtype=float) - edges[0]) / step, 6))
            counts = np.bincount(place.clip(0, len(edges) - 2).astype(int), minlength=len(edges) - 1)
            axes.stairs(counts, edges, fill=True, color=colour, alpha=0.9 / len(series) ** 0.7, label=label)
        axes.axvline(level, color=INK, linewidth=1, linestyle="--")
        apart, at_level = 20 if title else 10, int(np.abs(edges - level).argmin())
        ticks = [edges[1], *(edges[i] for i in range(at_level % apart, len(edges), apart) if i > 0.6 * apart)]
        axes.set_xticks(ticks, [f"{'<' if tick == edges[1] else ''}{100 * tick:.6g}%" for tick in ticks])
        axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
        axes.set(title=shorten(title, 38), xlabel="" if title else "Coverage", ylabel="Models")
        if len(series) > 1:
            axes.legend(loc="upper left")
    return figure


def class_bars(counts: pd.DataFrame) -> Figure:
    """The binomial test's classes as a stacked bar for each correction."""
    with drawing() as (figure, axes):
        shares = counts[list(_CLASS_COLOURS)]
        shares = shares.div(shares.sum(axis=1), axis=0)
        names = [name.replace("none", "Uncorrected").replace("–", "–\n") for name in counts["correction"]]
        left = np.zeros(len(counts))
        for kind, colour in _CLASS_COLOURS.items():
            bars = axes.barh(names, shares[kind], 0.6, left=left, color=colour, label=CLASS_LABELS[kind])
            labels = [f"{share:.0%}" if share > 0.08 else "" for share in shares[kind]]
            axes.bar_label(bars, labels, label_type="center", color="white")
            left += shares[kind].to_numpy()
        axes.invert_yaxis()
        axes.grid(False)
        axes.set(xlim=(0, 1), xlabel="Share of models")
        axes.xaxis.set_major_formatter(percent_tick)
        figure.legend(loc="outside upper center", ncols=3, columnspacing=1, handlelength=1)
    return figure


def range_lines(coverages: Floats, level: float) -> Figure:
    """Coverage in each range of the input: a line a model (evenly thinned past 2,000), and their mean."""
    ranges = np.arange(1, coverages.shape[1] + 1)
    shown = coverages[:: -(-len(coverages) // _MOST_LINES)]
    with drawing() as (figure, axes):
        lines = LineCollection(
            [np.column_stack([ranges, row]) for row in shown],
            colors=BLUE,
            linewidths=0.7,
            alpha=float(np.clip(2 / np.sqrt(len(shown)), 0.04, 0.6)),
            rasterized=len(shown) > 100,
        )
        axes.add_collection(lines)
        axes.axhline(level, color=INK, linewidth=1, linestyle="--")
        axes.plot(ranges, coverages.mean(axis=0), color=AMBER, linewidth=2.5, marker="o", label="Mean")
        lowest = min(np.quantile(coverages, 0.01), coverages.mean(axis=0).min(), 2 * level - 1)
        axes.set(xlabel="Range of the input, low to high", ylabel="Coverage", xticks=ranges)
        axes.set_ylim(max(lowest - 0.01, 0), 1 + (1 - lowest) / 40)
        axes.yaxis.set_major_formatter(percent_tick)
        axes.legend(loc="lower center")
    return figure


def count_bars(counts: Mapping[str, int]) -> Figure:
    """A bar for each name, the first on top."""
    with drawing(height=0.9 + 0.26 * len(counts)) as (figure, axes):
        bars = axes.barh(range(len(counts)), list(counts.values()), 0.7, color=BLUE)
        axes.bar_label(bars, [f"{count:,}" for count in counts.values()], padding=3, color=MUTED)
        axes.set_yticks(range(len(counts)), [shorten(name) for name in counts])
        axes.invert_yaxis()
        axes.grid(False, axis="y")
        axes.margins(x=0.15)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        axes.set_xlabel("Models")
    return figure
