"""The update's report: its summary, and a chart of the periods."""

import numpy as np
from matplotlib.figure import Figure

from calibrant.report.page import Chart, Page, Section
from calibrant.report.style import BLUE, MUTED, RED, drawing
from calibrant.report.update.summary import shown_rates, summary_page
from calibrant.workflows.update.result import UpdateResult

_MOST_LABELS = 4


def update_page(result: UpdateResult) -> Page:
    """The summary, with the chart before its table."""
    page = summary_page(result)
    if not result.history:
        return page
    caption = "Bars are 95% confidence limits. One period may stray by chance; the alarm allows for that."
    return page.extended(first=Section("At a glance", Chart(plot_history(result), caption)))


def plot_history(result: UpdateResult) -> Figure:
    """Each period's rate with its limits, beside what was promised."""
    observed, low, high, promised = np.array([shown_rates(result, period) for period in result.history]).T
    places = np.arange(len(observed))
    colours = [RED if period.alarm else BLUE for period in result.history]
    rate = f"how often {result.event} happened" if result.event else "coverage"
    key = {"- - promised": MUTED, "● observed": BLUE} | ({"● alarm": RED} if RED in colours else {})
    with drawing("period", rate, percent="y", key=key) as (figure, axes):
        axes.stairs(promised, np.arange(len(places) + 1) - 0.5, baseline=None, color=MUTED, linestyle="--")
        axes.vlines(places, low, high, colors=colours, alpha=0.5)
        axes.scatter(places, observed, s=18, c=colours, zorder=3)
        labelled = places[::-1][:: -(-len(places) // _MOST_LABELS)]
        axes.set_xticks(labelled, [result.history[place].label for place in labelled], size=9)
    return figure
