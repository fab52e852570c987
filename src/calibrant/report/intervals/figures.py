"""Pictures of coverage: along a column, and at every level."""

import numpy as np
from matplotlib.figure import Figure

from calibrant.auditing.intervals.distribution import Distribution
from calibrant.auditing.intervals.result import AuditResult
from calibrant.core.errors import InputError, check_choice
from calibrant.core.wording import column_name
from calibrant.report.style import BLUE, GREEN, PROMISE, RED, SMALL, drawing, labelled_rows, limit_dots

MOST_CATEGORIES = 12


def plot_coverage_by_range(result: AuditResult, column: str | None = None, *, small: bool = False) -> Figure:
    """Coverage in each range or category of `column`, with 95% confidence limits, beside the promised level.

    By default the column of the finding that matters most. After a repair, its coverage is drawn too.

    Parameters
    ----------
    result
        An audit of intervals.
    column
        The column to cut into ranges.
    small
        Whether to draw it at the size of a side panel.

    Examples
    --------
    >>> from calibrant import audit_predictions
    >>> rows = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["load", "wear"])
    >>> result = audit_predictions(rows["wear"], mean=0, std=1, X=rows[["load"]])
    >>> figure = plot_coverage_by_range(result, "load")
    """
    if not result.ranges:
        raise InputError("Nothing varies between the audited rows. Pass the inputs as X.")
    column = column or next(iter(result.ranges))
    check_choice("column", column, result.ranges)
    table = result.ranges[column]
    if len(table) > MOST_CATEGORIES:  # those that clearly fail, and then the commonest
        ranked = table.assign(short=table["high"] < result.level).nlargest(MOST_CATEGORIES, ["short", "n"])
        table = ranked.sort_index()
    after = None if result.repair is None else result.repair.ranges.get(column)
    short = table["high"] < result.level
    title, size = column_name(column), SMALL if small else None
    with labelled_rows(table["range"], "coverage", title, size=size, percent="x") as (figure, axes):
        limit_dots(axes, table, "coverage", {BLUE: ~short, RED: short})
        if after is not None:
            known = dict(zip(after["range"], after["coverage"], strict=True))
            repaired = [known.get(label, np.nan) for label in table["range"]]
            axes.plot(repaired, range(len(table)), "D", color=GREEN, ms=4.5, fillstyle="none", clip_on=False)
        axes.axvline(result.level, **PROMISE)
        axes.set_xlim(max(0.0, min(axes.get_xlim()[0], 2 * result.level - 1)), 1)
    return figure


def plot_calibration_curve(result: AuditResult) -> Figure:
    """Coverage of the central interval at every level. Below the diagonal is overconfident.

    Parameters
    ----------
    result
        An audit of a stated distribution, such as `mean` and `std`.

    Examples
    --------
    >>> from calibrant import audit_predictions
    >>> y = np.random.default_rng(0).normal(size=200)
    >>> figure = plot_calibration_curve(audit_predictions(y, mean=0, std=1))
    """
    distribution = _distribution(result)
    levels, coverage = np.r_[0, distribution.levels, 1], np.r_[0, distribution.coverage, 1]
    key = {"▮ too wide": BLUE, "▮ too narrow": RED}
    with drawing("promised coverage", "observed coverage", percent="xy", key=key) as (figure, axes):
        axes.plot([0, 1], [0, 1], **PROMISE)
        for side, colour in ((np.maximum, BLUE), (np.minimum, RED)):
            axes.fill(levels, side(coverage, levels), color=colour, alpha=0.25, linewidth=0)
        axes.plot(levels[1:-1], coverage[1:-1], color=BLUE)
        axes.set(xlim=(0, 1), ylim=(0, 1))
    return figure


def plot_pit(result: AuditResult) -> Figure:
    """The histogram of each outcome's place in its predicted distribution; flat when that is right.

    Parameters
    ----------
    result
        An audit of a stated distribution, such as `mean` and `std`.

    Examples
    --------
    >>> from calibrant import audit_predictions
    >>> y = np.random.default_rng(0).normal(size=200)
    >>> figure = plot_pit(audit_predictions(y, mean=0, std=1))
    """
    counts = _distribution(result).pit
    xlabel = "predicted chance of a lower outcome (PIT)"
    with drawing(xlabel, "share of rows", percent="xy") as (figure, axes):
        edges = np.linspace(0, 1, len(counts) + 1)
        axes.stairs(counts / counts.sum(), edges, fill=True, color=BLUE, alpha=0.6)
        axes.axhline(1 / len(counts), **PROMISE)
        axes.set_xlim(0, 1)
    return figure


def _distribution(result: AuditResult) -> Distribution:
    if result.distribution is None:
        raise InputError("This figure needs a full distribution. Audit with mean and std, not only bounds.")
    return result.distribution
