"""The part of a network's graph that a report is about."""

import textwrap
from collections.abc import Collection, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.transforms import Bbox

from calibrant.bayesnet import Network
from calibrant.report.style import AMBER, BLUE, INK, MUTED, RULE, panels, shorten

_MOST_NODES = 22
_ENOUGH_NODES = 16
_MOST_ACROSS = 5


def graph(network: Network, targets: Sequence[str], observed: Sequence[str], marked: Sequence[str]) -> Figure:
    """The named nodes and, while there is room, their ancestors. Dashed arrows pass through hidden nodes."""
    layout = network.layout
    named = [*targets[:6], *marked[:12], *observed[:4], *marked, *targets, *observed]
    shown = [layout.index[name] for name in dict.fromkeys(named)][:_MOST_NODES]
    for node in shown:
        room = max(_ENOUGH_NODES - len(shown), 0)
        shown += [parent for parent in layout.parents[node] if parent not in shown][:room]
    arrows = _arrows(network, shown)
    layers = _layers([node for node in layout.order if node in shown], arrows)
    across = max(3, *map(len, layers))
    places = {
        node: (k - (len(layer) - 1) / 2 + 0.12 * (depth % 2), -depth)
        for depth, layer in enumerate(layers)
        for k, node in enumerate(layer)
    }
    with panels((1.5 * across + 0.5, 0.3 + 0.75 * len(layers))) as (figure, axes):
        axes.set(xlim=(-across / 2 - 0.1, across / 2 + 0.2), ylim=(0.5 - len(layers), 0.5))
        axes.set_axis_off()
        boxes = {}
        for node, place in places.items():
            name = layout.names[node]
            background = RULE if name in observed else "white"
            fill, ink = (BLUE, "white") if name in targets else (background, INK)
            edge, width = (AMBER, 2.5) if name in marked else (MUTED, 0.7)
            box = {"boxstyle": "round,pad=0.4", "facecolor": fill, "edgecolor": edge, "linewidth": width}
            label = textwrap.fill(shorten(name, 32), 16 if across > 4 else 24)
            boxes[node] = axes.text(*place, label, ha="center", va="center", size=9.5, color=ink, bbox=box)
        figure.draw_without_rendering()  # the arrows need the boxes' sizes
        extents = {node: box.get_bbox_patch().get_window_extent().padded(3) for node, box in boxes.items()}
        for parent, child in arrows:
            arrow = FancyArrowPatch(
                places[parent],
                places[child],
                patchA=boxes[parent].get_bbox_patch(),
                patchB=boxes[child].get_bbox_patch(),
                arrowstyle="-|>",
                connectionstyle=f"arc3,rad={_bend(extents, parent, child)}",
                linestyle="-" if parent in layout.parents[child] else "--",
                mutation_scale=11,
                color=MUTED,
                linewidth=0.9,
                zorder=2,
            )
            axes.add_patch(arrow)
    return figure


def _bend(extents: dict[int, Bbox], parent: int, child: int) -> float:
    """The gentlest curve that passes behind the fewest other nodes."""
    start, end = (extents[node].get_points().mean(axis=0) for node in (parent, child))
    along = np.linspace(0, 1, 40)[:, None]

    def hidden(bend: float) -> int:
        sideways = bend * np.array([end[1] - start[1], start[0] - end[0]])
        points = start + along * (end - start) + 2 * along * (1 - along) * sideways
        return sum(box.count_contains(points) for node, box in extents.items() if node not in (parent, child))

    return min((0.0, 0.1, -0.1, 0.2, -0.2, 0.3, -0.3), key=hidden)


def _arrows(network: Network, shown: Collection[int]) -> list[tuple[int, int]]:
    """Arcs between the shown nodes, and paths through hidden ones that no other arrows imply."""
    layout = network.layout
    nearest: dict[int, set[int]] = {}
    above: dict[int, set[int]] = {}
    for node in layout.order:
        nearest[node] = set().union(*({p} if p in shown else nearest[p] for p in layout.parents[node]))
        above[node] = nearest[node].union(*(above[other] for other in nearest[node]))
    return [
        (source, node)
        for node in shown
        for source in sorted(nearest[node])
        if source in layout.parents[node] or not any(source in above[other] for other in nearest[node])
    ]


def _layers(nodes: list[int], arrows: list[tuple[int, int]]) -> list[list[int]]:
    """Rows of nodes with arrows pointing down, each sorted to sit near its neighbours."""
    depth: dict[int, int] = {}
    for node in nodes:
        level = max((depth[source] + 1 for source, end in arrows if end == node), default=0)
        while list(depth.values()).count(level) >= _MOST_ACROSS:
            level += 1
        depth[node] = level
    for node in reversed(nodes):  # sink each node to just above its children
        level = min((depth[end] - 1 for source, end in arrows if source == node), default=depth[node])
        if list(depth.values()).count(level) < _MOST_ACROSS:
            depth[node] = level
    layers = [[node for node in nodes if depth[node] == level] for level in sorted(set(depth.values()))]
    neighbours = {
        node: [a if b == node else b for a, b in arrows if node in (a, b)] or [node] for node in nodes
    }
    place = {node: k - (len(layer) - 1) / 2 for layer in layers for k, node in enumerate(layer)}
    for layer in [*layers, *layers[::-1]] * 3:
        layer.sort(key=lambda node: float(np.mean([place[other] for other in neighbours[node]])))
        place.update({node: k - (len(layer) - 1) / 2 for k, node in enumerate(layer)})
    return layers
