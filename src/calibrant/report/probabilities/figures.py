"""The pictures of an audit of probabilities."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from calibrant.auditing.probabilities.claim import subject
from calibrant.auditing.probabilities.result import ProbabilityAudit
from calibrant.core.wording import column_name
from calibrant.report import style
from calibrant.report.style import BLUE, GREEN, INK, MUTED, PROMISE, RED, shorten

_RARE = 0.08  # a median probability below which a linear scale would crowd the forecasts into one corner
_BARS = 40
_TALL = (5.0, 4.3)
_MOST_CATEGORIES = 12


def plot_reliability(results: Mapping[str, ProbabilityAudit]) -> Figure:
    """Isotonic reliability curves, with the band of the first, above a histogram of its forecasts."""
    first = next(iter(results.values()))
    curve = first.curve
    stated = first.claim.questions[0].cells.checks.rate
    about = shorten(subject(first.event), 24)
    logarithmic = first.expected > 0 and float(np.median(stated)) < _RARE
    low, high = _limits(curve, first.n) if logarithmic else (0.0, 1.0)
    with style.panels(_TALL, nrows=2, sharex=True, height_ratios=[5, 1]) as (figure, (axes, below)):
        axes.plot([low, high], [low, high], **PROMISE)
        band = curve[["low", "high"]].clip(lower=low)
        axes.fill_between(curve["stated"], band["low"], band["high"], color=MUTED, alpha=0.2, linewidth=0)
        for (name, result), colour in zip(results.items(), (BLUE, GREEN), strict=False):
            own = result.curve.clip(lower=low)
            marker = "o" if len(own) <= _MOST_CATEGORIES else ""
            axes.plot(own["stated"], own["observed"], color=colour, marker=marker, label=name)
        if len(results) > 1:
            axes.legend(loc="upper left")
        edges = (np.geomspace if logarithmic else np.linspace)(low, high, _BARS + 1)
        counts = np.histogram(stated.clip(low, high), edges)[0]
        below.stairs(counts, edges, fill=True, color=BLUE, alpha=0.45)
        below.set(xlabel=f"probability given to {about}", ylabel="rows", yticks=[])
        axes.set_ylabel("how often it happened")
        _scale(axes, low, high, logarithmic)
    return figure


def _limits(curve: pd.DataFrame, n: int) -> tuple[float, float]:
    """Whole decades that hold all but the very lowest forecasts, and no rate that the rows could not show."""
    share_below = curve["n"].cumsum() / n
    lowest = max(curve["stated"][share_below > 0.01].iloc[0], 0.1 / n)
    highest = max(curve["stated"].max(), curve["observed"].max(), lowest)
    return 10 ** np.floor(np.log10(lowest) - 0.01), min(10 ** np.ceil(np.log10(highest) + 0.01), 1.0)


def _scale(axes: Axes, low: float, high: float, logarithmic: bool) -> None:
    if logarithmic:
        axes.set(xscale="log", yscale="log", xlim=(low / 1.1, high * 1.1), ylim=(low / 1.1, high * 1.1))
    else:
        axes.set(xlim=(-0.01, 1.01), ylim=(-0.01, 1.01))
    for axis in (axes.xaxis, axes.yaxis):
        if logarithmic:
            axis.set_major_locator(LogLocator(numticks=6))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(style.percent_tick)


def plot_rates(result: ProbabilityAudit, name: str) -> Figure:
    """What was given and what happened in each range of an input. Red limits exclude what was given."""
    table = result.ranges[name]
    table = table.loc[table.index.isin(table["n"].nlargest(_MOST_CATEGORIES).index)]
    fits = table["promised"].between(table["low"], table["high"])
    about = subject(result.claim.label(result.class_along(name)))
    xlabel, ylabel = f"rate of {shorten(about, 24)}", column_name(name)
    key = {"● happened": BLUE, "| given": INK}
    with style.labelled_rows(table["range"], xlabel, ylabel, percent="x", key=key) as (figure, axes):
        style.limit_dots(axes, table, "observed", {BLUE: fits, RED: ~fits})
        axes.plot(table["promised"], range(len(table)), "|", color=INK, markersize=12, markeredgewidth=1.6)
    return figure
