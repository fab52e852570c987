"""One look for every figure."""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import matplotlib
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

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

SMALL = (3.7, 2.9)
"""The size of a figure of which three share a row."""

PROMISE: dict[str, Any] = {"color": INK, "linewidth": 0.9, "linestyle": (0, (4, 3))}
"""The dashed line that shows what was promised."""

_ROUND_STEPS = (1, 2, 5, 10)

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
    "axes.titlesize": 10.5,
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


class Margins(NamedTuple):
    """The room around one axes, in inches. The default fits numbers and a label on both, and a title."""

    left: float = 0.72
    bottom: float = 0.5
    top: float = 0.3
    right: float = 0.22


@contextmanager
def drawing(
    width: float = 5.0, height: float = 3.3, margins: Margins | None = None, **grid: Any
) -> Iterator[tuple[Figure, Any]]:
    """Yield a figure and its axes in the house style. The default size reads well on a phone.

    With `margins` a single axes is drawn in a third of the time, since no layout is worked out.
    """
    with matplotlib.rc_context(SETTINGS):
        if margins is None:
            figure = Figure(figsize=(width, height), layout="constrained")
            yield figure, figure.subplots(**grid)
        else:
            figure = Figure(figsize=(width, height))
            yield figure, _placed_axes(figure, margins)
        for axes in figure.axes:  # ticks are made late, and must be made under these settings
            for axis in (axes.xaxis, axes.yaxis):
                axis.get_major_ticks()


@contextmanager
def labelled_rows(
    labels: Sequence[str], width: float = 5.0, height: float = 3.3
) -> Iterator[tuple[Figure, Axes]]:
    """Like `drawing`, for a mark in each named row. Row 0 is at the top."""
    labels = [shorten(label, int(5.5 * width)) for label in labels]
    with drawing(width, height, Margins(left=0.2 + 0.07 * max(map(len, labels)))) as (figure, axes):
        axes.set_yticks([])  # plain text costs a fraction of a tick
        beside = axes.get_yaxis_transform()
        for row, label in enumerate(labels):
            axes.text(-0.03, row, label, transform=beside, ha="right", va="center", size=9, color=MUTED)
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=_ROUND_STEPS))
        yield figure, axes
        spare = 0.6 + max(0, 5 - len(labels)) / 2
        axes.set_ylim(len(labels) - 1 + spare, -spare)


def heading(figure: Figure, text: str) -> None:
    """A title at the figure's left edge, however wide the labels under it are."""
    figure.text(0.01, 0.93, text, fontweight="bold", color=INK, parse_math=False)


def _placed_axes(figure: Figure, margins: Margins) -> Axes:
    width, height = figure.get_size_inches()
    across = width - margins.left - margins.right
    up = height - margins.bottom - margins.top
    axes = figure.add_axes((margins.left / width, margins.bottom / height, across / width, up / height))
    # Labels that matplotlib places itself make it measure every tick again.
    axes.xaxis.set_label_coords(0.5, -0.29 / up)
    axes.yaxis.set_label_coords((0.19 - margins.left) / across, 0.5)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=_ROUND_STEPS))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=_ROUND_STEPS, min_n_ticks=3))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(number_tick)
    return axes


def number_tick(value: float, _: float | None = None) -> str:
    """A short label for a tick: 0.25, 1500, 40k, 2.5M."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if 1e4 <= abs(value) < 1e12 and abs(value) >= size:
            return f"{value / size:.6g}{suffix}".replace("-", "−")
    return f"{value + 0.0:.6g}".replace("-", "−")


def percent_tick(share: float, _: float | None = None) -> str:
    """A share as the label of a tick."""
    return nominal(round(share, 9) + 0.0)


def key(axes: Axes, entries: Sequence[tuple[str, str]]) -> None:
    """A legend above the right corner, as coloured words, which cost far less than matplotlib's own."""
    offset = 0.0
    for label, colour in reversed(entries):
        axes.annotate(
            label, (1, 1), (-offset, 5), "axes fraction", "offset points", color=colour, size=9, ha="right"
        )
        offset += 4.9 * len(label) + 9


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
