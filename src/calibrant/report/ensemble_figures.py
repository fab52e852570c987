"""Figures of ensembles. Each takes a result from `calibrant.ensemble` and returns a matplotlib figure."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LinearSegmentedColormap, ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from calibrant.core.arrays import Floats
from calibrant.core.wording import amount
from calibrant.ensemble import Comparison, DecisionMap, Decomposition, Diversity
from calibrant.ensemble.contest import BEST_MEMBER
from calibrant.report import style
from calibrant.report.style import AMBER, BLUE, GREEN, INK, MUTED, RED, SERIES, drawing, panels, shorten

_MOST_LABELLED = 12
_MOST_POINTS = 300


def loss_name(task: str) -> str:
    """What a loss means for classes or for numbers."""
    return "error rate" if task == "classification" else "mean squared error"


def score_name(scoring: str) -> tuple[str, int]:
    """A scorer's name in words, and the sign that turns a negated loss back into the loss."""
    words = "R²" if scoring == "r2" else scoring.removeprefix("neg_").replace("_", " ")
    return words, -1 if scoring.startswith("neg_") else 1


def plot_scores(comparison: Comparison) -> Figure:
    """Each combiner's score in every fold, and their mean."""
    names = comparison.ranking()["combiner"].tolist()
    words, sign = score_name(comparison.scoring)
    scores = sign * comparison.scores[names]
    with style.labelled_rows(names, words, "Combiners, best first") as (figure, axes):
        for place, name in enumerate(names):
            colour = AMBER if name == BEST_MEMBER else BLUE
            axes.plot(scores[name], np.full(len(scores), place), "o", color=colour, alpha=0.3, ms=4, mew=0)
            axes.plot(scores[name].mean(), place, "D", color=colour)
        if BEST_MEMBER in names:
            axes.axvline(scores[BEST_MEMBER].mean(), color=AMBER, linestyle="--", linewidth=1)
    return figure


def plot_diversity_map(diversity: Diversity) -> Figure:
    """Members and the truth placed so that distance stands for disagreement."""
    points = _map_points(diversity)
    names = diversity.members["member"]
    with drawing(title="Diversity map") as (figure, axes):
        axes.plot(*points[1:].T, "o", color=BLUE, alpha=0.8, ms=7 if len(names) <= _MOST_LABELLED else 4)
        axes.plot(*points[0], "*", color=GREEN, ms=15)
        labels = ["truth", *names] if len(names) <= _MOST_LABELLED else ["truth"]
        _label_apart(axes, points[: len(labels)], labels, np.ptp(points, axis=0).max() or 1)
        axes.set(xticks=[], yticks=[])
        axes.set_aspect("equal", adjustable="datalim")
        axes.spines[:].set_visible(True)
        axes.margins(0.2)
    return figure


def plot_pairs(diversity: Diversity, measure: str = "error_correlation") -> Figure:
    """One pairwise measure for every two members."""
    matrix = diversity.matrix(measure)
    signed = measure in ("error_correlation", "q")
    colours = LinearSegmentedColormap.from_list("pairs", [BLUE, "white", RED] if signed else ["white", BLUE])
    scale = Normalize(-1, 1) if signed else Normalize(0)
    with panels() as (figure, axes):
        image = axes.imshow(matrix, colours, scale, aspect="auto", alpha=0.65)
        labels = [shorten(name, 14) for name in matrix.index] if len(matrix) <= _MOST_LABELLED else []
        axes.set_xticks(range(len(labels)), labels, rotation=30, ha="right")
        axes.set_yticks(range(len(labels)), labels)
        axes.set_title("Q statistic" if measure == "q" else measure.replace("_", " ").capitalize())
        axes.grid(False)
        if len(matrix) > 7:
            figure.colorbar(image).outline.set_visible(False)
        else:
            for row, column in np.argwhere(matrix.notna()):
                axes.text(column, row, amount(matrix.iloc[row, column]), ha="center", va="center")
    return figure


def plot_size_curve(diversity: Diversity) -> Figure:
    """Loss against the number of members."""
    sizes, loss = diversity.sizes, loss_name(diversity.task)
    with drawing("members", loss, "Error against ensemble size", whole="x") as (figure, axes):
        axes.fill_between(sizes["size"], sizes["low"], sizes["high"], color=BLUE, alpha=0.15, linewidth=0)
        axes.plot(sizes["size"], sizes["loss"], "o-", ms=3, label="members drawn at random")
        axes.axhline(diversity.members["loss"].min(), color=AMBER, ls="--", lw=1, label="best member")
    return figure


def plot_decomposition(parts: Decomposition) -> Figure:
    """Bias and variance building up the loss, and diversity taking some of it back."""
    heights = [parts.bias, parts.variance, -parts.diversity, parts.loss]
    with drawing(ylabel=loss_name(parts.task), title="Where the loss comes from") as (figure, axes):
        bottoms = [0, parts.bias, parts.bias + parts.variance, 0]
        bars = axes.bar(range(4), heights, bottom=bottoms, color=[MUTED, AMBER, GREEN, BLUE])
        axes.bar_label(bars, [amount(height) for height in heights], padding=2)
        axes.set_xticks(range(4), ["bias", "+ variance", "− diversity", "= loss"])
        axes.set_ylim(0, 1.12 * max(parts.bias, parts.bias + parts.variance, parts.loss) or 1)
        axes.grid(False, axis="x")
    return figure


def plot_decisions(decisions: DecisionMap, member: str | None = None) -> Figure:
    """The ensemble's predictions over two inputs, or those of one member."""
    grid = decisions.ensemble if member is None else decisions.members[member]
    colours, scale = _palette(decisions)
    shown = np.linspace(0, len(decisions.y) - 1, min(len(decisions.y), _MOST_POINTS)).astype(int)
    classes, palette = decisions.classes, {"cmap": colours, "norm": scale}
    extent = (*decisions.across[[0, -1]], *decisions.up[[0, -1]])
    with panels((3.6, 3.3)) as (figure, axes):
        image = axes.imshow(grid, origin="lower", extent=extent, aspect="auto", **palette)
        image.set(alpha=0.75 if classes is None else 0.3, interpolation="none")
        dots = axes.scatter(*decisions.points[shown].T, 13, decisions.y[shown], lw=0.3, ec="white", **palette)
        axes.set(xlabel=shorten(decisions.features[0]), ylabel=shorten(decisions.features[1]))
        axes.set_title(shorten(member or "Ensemble"))
        axes.grid(False)
        if member is None and classes is None:
            figure.colorbar(dots).outline.set_visible(False)
        elif member is None and classes is not None and len(classes) <= _MOST_LABELLED:
            keys = [Line2D([], [], marker="o", ls="", color=colours(k)) for k in range(len(classes))]
            labels = [shorten(label, 14) for label in classes]
            axes.legend(keys, labels, frameon=True, edgecolor="white", handletextpad=0, labelspacing=0.2)
    return figure


def _palette(decisions: DecisionMap) -> tuple[Colormap, Normalize]:
    if decisions.classes is None:
        return colormaps["viridis"], Normalize(decisions.y.min(), decisions.y.max())
    count = len(decisions.classes)
    colours = ListedColormap(SERIES[:count]) if count <= len(SERIES) else colormaps["turbo"].resampled(count)
    return colours, Normalize(-0.5, count - 0.5)


def _map_points(diversity: Diversity) -> Floats:
    """The truth (first) and the members in a plane.

    Squared distances are mean squared differences; for classes, shares of rows with different labels.
    Across runs from the truth to the members' mean, so it shows the error that they share; up is the
    direction in which the rest of their errors differ most.
    """
    apart = diversity.matrix().fillna(0).to_numpy()
    losses = diversity.members["loss"].to_numpy()
    squared = apart if diversity.task == "classification" else apart**2
    products = (np.add.outer(losses, losses) - squared) / 2
    across = products.sum(axis=1) / (np.sqrt(max(products.sum(), 0)) or 1)
    values, vectors = np.linalg.eigh(products - np.outer(across, across))
    return np.vstack([[0, 0], np.column_stack([across, vectors[:, -1] * np.sqrt(max(values[-1], 0))])])


def _label_apart(axes: Axes, points: Floats, labels: list[str], span: float) -> None:
    """Label points from the lowest up, lifting a label that would cover an earlier one."""
    placed: list[tuple[float, float]] = []
    for index in np.argsort(points[:, 1]):
        x, y = points[index]
        height = y + 0.04 * span
        for other_x, other_height in sorted(placed, key=lambda label: label[1]):
            if abs(other_x - x) < 0.3 * span and abs(other_height - height) < 0.075 * span:
                height = other_height + 0.075 * span
        placed.append((x, height))
        axes.plot([x, x], [y, height], color=MUTED, linewidth=0.5, zorder=1)
        axes.text(x, height, shorten(labels[index], 16), ha="center", va="bottom", color=INK, fontsize=9)
