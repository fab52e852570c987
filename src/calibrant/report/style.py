"""One look for every figure."""

import io
import math
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

import matplotlib
import numpy as np
import pandas as pd
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

from calibrant.core.wording import nominal

INK = "#1c2430"
MUTED = "#667085"
RULE = "#dfe3ea"
BLUE = "#2563a8"
RED = "#c2402a"
GREEN = "#1a7f5a"
AMBER = "#b7791f"
PURPLE = "#7a5195"
SERIES = (BLUE, AMBER, GREEN, PURPLE, RED, MUTED)

Size = tuple[float, float]
USUAL = (5.0, 3.3)
"""The size, in inches, that reads well on a phone."""
SMALL = (3.7, 2.9)
"""The size of a figure of which three share a row."""

PROMISE: dict[str, Any] = {"color": INK, "linewidth": 0.9, "linestyle": (0, (4, 3))}
"""The dashed line that shows what was promised."""

_STEPS = (1, 2, 5, 10)  # between ticks
_BOTTOM, _RIGHT = 0.5, 0.22  # inches: room for the numbers and a label
_LINE, _LETTER = 0.2, 0.07  # inches: the height of a line of text, and the width of a letter

SETTINGS: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": RULE,
    "axes.grid": True,
    "axes.labelcolor": MUTED,
    "axes.prop_cycle": cycler(color=SERIES),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "font.size": 10,
    "grid.color": "#eef0f4",
    "legend.fontsize": 9,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "calibrant",
    "text.color": INK,
    "text.parse_math": False,  # a column name with dollar signs stays text
    "xtick.color": RULE,
    "xtick.labelcolor": MUTED,
    "ytick.color": RULE,
    "ytick.labelcolor": MUTED,
}


@contextmanager
def panels(size: Size = USUAL, **grid: Any) -> Iterator[tuple[Figure, Any]]:
    """Yield a figure and its axes, which matplotlib lays out. That takes three times as long as `drawing`."""
    with _styled(size, layout="constrained") as figure:
        yield figure, figure.subplots(**grid)


@contextmanager
def drawing(
    xlabel: str = "",
    ylabel: str = "",
    title: str = "",
    *,
    size: Size = USUAL,
    percent: str = "",
    whole: str = "",
    key: Mapping[str, str] | None = None,
    left: float = 0.0,
) -> Iterator[tuple[Figure, Axes]]:
    """Yield a figure and its one axes, with room for its numbers and `left` inches more.

    `percent` and `whole` name the axes, "x" or "y", that show shares and whole numbers. Under the title
    stand the words of the `key` and the labels of the lines, each in its colour.
    """
    with _styled(size) as figure:
        axes = figure.add_axes((0, 0, 1, 1), xlabel=shorten(xlabel, 50), ylabel=shorten(ylabel, 36))
        for name, axis in (("x", axes.xaxis), ("y", axes.yaxis)):
            fewest = 1 if name in whole else 3
            axis.set_major_locator(MaxNLocator(5, steps=_STEPS, integer=name in whole, min_n_ticks=fewest))
            axis.set_major_formatter(percent_tick if name in percent else number_tick)
        yield figure, axes
        lines = [(str(line.get_label()), line.get_color()) for line in axes.lines]
        entries = [*(key or {}).items(), *(line for line in lines if not line[0].startswith("_child"))]
        numbers = axes.yaxis.get_major_formatter().format_ticks(list(axes.get_yticks()))
        left += (0.38 if ylabel else 0.2) + 0.09 * max(map(len, numbers), default=0)
        across, up = size[0] - left - _RIGHT, _head(figure, title, entries) - _BOTTOM
        axes.set_position((left / size[0], _BOTTOM / size[1], across / size[0], up / size[1]))
        # Labels that matplotlib places itself make it measure every tick again.
        axes.xaxis.set_label_coords(0.5, -0.29 / up)
        axes.yaxis.set_label_coords((0.19 - left) / across, 0.5)


@contextmanager
def labelled_rows(
    labels: Iterable[object], xlabel: str, title: str = "", *, size: Size | None = None, **options: Any
) -> Iterator[tuple[Figure, Axes]]:
    """Like `drawing`, for a mark in each named row. Row 0 is at the top."""
    names = [shorten(label, int(5.5 * (size or USUAL)[0])) for label in labels]
    size = size or (USUAL[0], max(USUAL[1], 1.1 + 0.2 * len(names)))
    left = _LETTER * max(map(len, names))
    with drawing(xlabel, title=title, size=size, left=left, **options) as (figure, axes):
        axes.set_yticks([])  # plain text costs a fraction of a tick
        beside = axes.get_yaxis_transform()
        for row, name in enumerate(names):
            axes.text(-0.03, row, name, transform=beside, ha="right", va="center", size=9, color=MUTED)
        axes.locator_params("x", nbins=4, min_n_ticks=2)
        spare = 0.6 + max(0, 5 - len(names)) / 2
        axes.set_ylim(len(names) - 1 + spare, -spare)
        yield figure, axes


def limit_dots(axes: Axes, table: pd.DataFrame, column: str, colours: Mapping[str, ArrayLike]) -> None:
    """In `labelled_rows`, a dot at `column` and a bar from `low` to `high`. Each colour marks its rows."""
    for colour, chosen in colours.items():
        rows = np.flatnonzero(chosen)
        middle, low, high = table[[column, "low", "high"]].to_numpy(float)[rows].T
        bars = np.column_stack([low, high, np.full(len(rows), np.nan)])
        axes.plot(bars.ravel(), np.repeat(rows, 3), color=colour, alpha=0.45, linewidth=2.5)
        axes.plot(middle, rows, "o", color=colour, markersize=5, clip_on=False)


def date_ticks(axes: Axes) -> None:
    """Label the horizontal axis with dates."""
    ticks = AutoDateLocator(minticks=3, maxticks=7)
    axes.xaxis.set(major_locator=ticks, major_formatter=ConciseDateFormatter(ticks))


@contextmanager
def _styled(size: Size, layout: Literal["constrained"] | None = None) -> Iterator[Figure]:
    with matplotlib.rc_context(SETTINGS):
        figure = Figure(figsize=size, layout=layout)
        yield figure
        for axes in figure.axes:  # ticks are made late, and must be made under these settings
            axes.xaxis.get_major_ticks()
            axes.yaxis.get_major_ticks()


def _head(figure: Figure, title: str, key: Iterable[tuple[str, ColorType]]) -> float:
    """Write the title, and the key as words, which cost far less than a legend. Gives the height left."""
    width, height = figure.get_size_inches()
    across, up = math.inf, height  # so that the key starts a line of its own
    if title:
        up -= _LINE
        figure.text(0.01, up / height, shorten(title, int(10 * width)), fontweight="bold")
    for label, colour in (entry for entry in key if entry[0]):
        if across + _LETTER * len(label) > width:
            across, up = 0.01 * width, up - _LINE
        figure.text(across / width, up / height, label, color=colour, size=9)
        across += _LETTER * (len(label) + 3)
    return up - 0.7 * _LINE


def number_tick(value: float, _: float | None = None) -> str:
    """A short label for a tick: 0.25, 1500, 40k, 2.5M."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if 1e4 <= abs(value) < 1e12 and abs(value) >= size:
            return f"{value / size:.6g}{suffix}".replace("-", "−")
    return f"{value + 0.0:.6g}".replace("-", "−")


def percent_tick(share: float, _: float | None = None) -> str:
    """A share as the label of a tick."""
    return nominal(round(share, 9) + 0.0)


def as_svg(figure: Figure) -> str:
    """The figure as an SVG element, with its text as text."""
    buffer = io.StringIO()
    with matplotlib.rc_context(SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser sets the text, in its own fonts
        no_metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        figure.savefig(buffer, format="svg", dpi=160, metadata=no_metadata)
    document = buffer.getvalue()
    return document[document.index("<svg") :]


def shorten(label: object, length: int = 28) -> str:
    """A label that fits beside an axis."""
    text = " ".join(str(label).split())
    return text if len(text) <= length else text[: length - 1] + "…"
