"""The picture of the intervals themselves, with their outcomes and misses."""

from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import date2num
from matplotlib.figure import Figure

from calibrant.auditing.columns import as_numbers, is_number
from calibrant.auditing.intervals.result import AuditResult, DrawnRows
from calibrant.core.arrays import Floats
from calibrant.core.errors import check_choice
from calibrant.core.wording import column_name
from calibrant.report.style import BLUE, RED, date_ticks, drawing, shorten
from calibrant.stats.scores import covered

_BAND = "#cfe0f3"
_KEY = {"▮ interval": "#6f9bcb", "● covered": BLUE, "● missed": RED}
TIME = "the time"
_FEWEST_VALUES = 7  # along a column with fewer, the rows would stand in a few stacks


def plot_band(result: AuditResult, column: str | None = None) -> Figure:
    """The intervals of up to 600 random rows, their outcomes, and the misses in red.

    `column` is a numeric input or "prediction". By default it is the time, if the rows have one, and
    otherwise the column of the finding that matters most.

    Parameters
    ----------
    result
        An audit of intervals.
    column
        What to draw along the horizontal axis.

    Examples
    --------
    >>> from calibrant import audit_predictions
    >>> rows = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["load", "wear"])
    >>> result = audit_predictions(rows["wear"], mean=0, std=1, X=rows[["load"]])
    >>> figure = plot_band(result, "load")
    """
    return next(band_figures({"": result.drawn}, column or band_axis(result), result.target))


def band_axis(result: AuditResult) -> str:
    """The time; else the column of the first finding or cause, if it is a number; else the prediction."""
    if (time := result.drawn.time) is not None and time.nunique() >= _FEWEST_VALUES:
        return TIME
    inputs = result.drawn.inputs
    suspects = [name for finding in result.findings[:1] for name in finding.columns]
    suspects += [name for cause in result.causes[:1] for name in cause.columns]
    if inputs.shape[1] == 1:
        suspects = list(inputs)
    numeric = (name for name in suspects if name in inputs and is_number(inputs[name]))
    return next((name for name in numeric if inputs[name].nunique() >= _FEWEST_VALUES), "prediction")


def band_figures(versions: Mapping[str, DrawnRows], column: str, target: str) -> Iterator[Figure]:
    """One band for each titled version of the same rows, on shared axes."""
    first = next(iter(versions.values()))
    x, column = _across(first, column)
    rows = np.flatnonzero(np.isfinite(x))
    rows = rows[np.argsort(x[rows], kind="stable")]
    # Where other inputs move the prediction, or the band is too thin to see, draw errors instead of outcomes.
    as_errors = not _band_is_visible(first.lower[rows], first.upper[rows])
    parts = []
    for drawn in versions.values():
        origin = np.nan_to_num(drawn.prediction, posinf=0, neginf=0) if as_errors else 0.0
        parts.append([(values - origin)[rows] for values in (drawn.y, drawn.lower, drawn.upper)])
    everything = np.concatenate(parts, axis=None)
    low, high = np.quantile(everything[np.isfinite(everything)], [0.0005, 0.9995]) if len(rows) else (0, 1)
    margin = 0.05 * (high - low) or max(1.0, abs(high))

    name = shorten(column_name(target), 22) + (" − prediction" if as_errors else "")
    for (y, lower, upper), title in zip(parts, versions, strict=True):
        with drawing(column_name(column), name, title, key=_KEY) as (figure, axes):
            _draw_band(axes, x[rows], y, lower, upper, (low - margin, high + margin))
            if column == TIME and first.time is not None and not is_number(first.time):
                date_ticks(axes)
        yield figure


def _across(drawn: DrawnRows, column: str) -> tuple[Floats, str]:
    """The horizontal position of each row, and its name."""
    inputs, prediction = drawn.inputs, drawn.prediction
    if column == TIME and drawn.time is not None:
        return as_numbers(drawn.time) if is_number(drawn.time) else date2num(drawn.time), column
    check_choice("column", column, ["prediction", *(name for name, own in inputs.items() if is_number(own))])
    x = as_numbers(inputs[column]) if column in inputs else prediction
    if not np.isfinite(x).any() or np.ptp(x[np.isfinite(x)]) == 0:
        return np.arange(1.0, len(x) + 1), "rows, in their order"
    return x, column


def _band_is_visible(lower: Floats, upper: Floats) -> bool:
    bounded = np.isfinite(lower) & np.isfinite(upper)
    if bounded.sum() < 3:
        return True
    middle = (lower[bounded] + upper[bounded]) / 2
    width = np.median(upper[bounded] - lower[bounded])
    return bool(np.abs(np.diff(middle)).mean() < 0.2 * width and width > 0.08 * np.ptp(middle))


def _draw_band(
    axes: Axes, x: Floats, y: Floats, lower: Floats, upper: Floats, limits: tuple[float, float]
) -> None:
    hit = covered(y, lower, upper)
    inset = 0.01 * (limits[1] - limits[0])
    y = np.clip(y, limits[0] + inset, limits[1] - inset)
    # One path for all strokes keeps the SVG small.
    strokes = np.column_stack([np.clip(lower, *limits), np.clip(upper, *limits), np.full(len(x), np.nan)])
    axes.plot(np.repeat(x, 3), strokes.ravel(), color=_BAND, linewidth=3.2, solid_capstyle="butt")
    for rows, colour, size in ((hit, BLUE, 2.4), (~hit, RED, 4.6)):
        axes.plot(x[rows], y[rows], "o", color=colour, markersize=size, markeredgewidth=0)
    axes.set_ylim(limits)
