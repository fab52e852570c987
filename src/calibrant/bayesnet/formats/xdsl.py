"""GeNIe's .xdsl. In a table the node's state varies fastest, then the last parent."""

import re
import warnings

import numpy as np

from calibrant.bayesnet.formats.blocks import number_words
from calibrant.bayesnet.formats.elements import Element, escape, read_elements
from calibrant.bayesnet.formats.outline import (
    LEVELS,
    TRUE_NAME,
    Declaration,
    Details,
    FormatError,
    Outline,
    identifiers,
    number_text,
    read_levels,
    read_position,
    unsupported,
)
from calibrant.bayesnet.model import Model, Node
from calibrant.core.arrays import Floats
from calibrant.core.errors import CalibrantWarning

# The element that holds each kind of node's numbers.
_DEFINITIONS = {"cpt": "probabilities", "deterministic": "resultingstates", "noisymax": "parameters"}
_AGRUM = re.compile(
    r"""(?:<!--[^<>]{0,80}created by (?:py)?|<genie[^<>]{0,200}app=["'])agrum ([\w.]+)""", re.I
)
_REVERSING_VERSIONS = ("3.3.1",)
_IDENTIFIER = re.compile(r"[^\W\d_]\w*")


def read(text: str) -> Outline:
    """The nodes and tables in the text."""
    root = read_elements(text)
    if root.tag != "smile" or not root.all("nodes"):
        raise FormatError("A GeNIe file must hold `nodes` inside `smile`. Check its format.", root.start)
    outline, elements = Outline(), root.all("nodes")[0].children
    outline.title = root.attributes.get("id", outline.title)
    drawings = {own.id: own for part in root.all("extensions") for own in part.descendants("node")}
    for element in elements:
        name, drawing = element.id, drawings.get(element.id, Element("", {}, 0))
        if element.tag not in _DEFINITIONS:
            raise unsupported(name, element.tag, element.start)
        if "dynamic" in element.attributes:
            raise unsupported(name, "dynamic", element.start)
        properties = {own.id: own.text for own in element.all("property")}
        details = Details(
            name=properties.get(TRUE_NAME) or name,
            label=drawing.text_of("name"),
            comment=drawing.text_of("comment"),
            position=read_position(drawing.text_of("position")),
            levels=read_levels(properties.get(LEVELS, ""), name, element.start),
        )
        outline.declare(name, element.start, [state.id for state in element.all("state")], details)

    agrum = _AGRUM.search(text)
    for element in elements:
        parents = element.text_of("parents").split()
        if agrum and len(parents) > 1:
            parents = _as_agrum_meant(parents, agrum[1], element)
        _read_table(outline.define(element.id, parents, element.start), element)
    return outline


def _as_agrum_meant(parents: list[str], version: str, element: Element) -> list[str]:
    """aGrUM lists a table's parents with the fastest first, the reverse of GeNIe's order."""
    if version not in _REVERSING_VERSIONS:
        raise FormatError(
            f"aGrUM {version} wrote this file. Version 3.3.1 lists a node's parents in reverse, and the file "
            "does not show whether this one does. Save the network from aGrUM as .bif or .net.",
            element.start,
        )
    return parents[::-1]


def _read_table(node: Declaration, element: Element) -> None:
    if not (found := element.all(_DEFINITIONS[element.tag])):
        return
    cells = number_words(found[0].text)
    node.position, node.edits = found[0].start, [(found[0].start, found[0].end, None)]
    if element.tag == "cpt":
        node.table = node.numbers(cells)
        return
    is_gate = element.tag == "noisymax"
    node.table = _noisy_max(node, cells, element) if is_gate else node.deterministic(cells, {})
    # Once its table is changed, such a node is saved as an ordinary one.
    node.edits += [(other.start, other.end, "") for other in element.all("strengths")]
    node.edits.append((element.start, element.start + len(element.tag) + 1, "<cpt"))
    node.edits.append((element.closing, element.end, "</cpt>"))


def _noisy_max(node: Declaration, cells: list[str], element: Element) -> Floats:
    """Each parent, and then the leak, draws a state independently, and the earliest state wins.

    The parameters hold a distribution for each state of each parent, in the order of `strengths`.
    """
    name, length, parent_sizes = node.name, len(node.states), [len(own) for own in node.parent_states]
    draws = node.numbers(cells, (sum(parent_sizes) + 1) * length).reshape(-1, length)
    if not (((draws >= 0) & (draws <= 1)).all() and np.allclose(draws.sum(axis=1), 1, atol=0.011)):
        message = f"A column of the noisy-MAX node {name!r} is not a distribution. Make each sum to 1."
        raise FormatError(message, node.position)
    no_earlier = np.cumsum(draws[:, ::-1] / draws.sum(axis=1, keepdims=True), axis=1)[:, ::-1]
    strengths = element.text_of("strengths").split() or [str(k) for size in parent_sizes for k in range(size)]
    together, first = no_earlier[-1], 0
    for size in parent_sizes:
        order = strengths[first : first + size]
        if sorted(order) != sorted(map(str, range(size))):
            message = f"The strengths of node {name!r} must list each state of each parent once, from 0."
            raise FormatError(message, element.start)
        together = together[..., None, :] * no_earlier[first + np.argsort([int(k) for k in order])]
        first += size
    return np.abs(np.diff(together, append=0))


def table_text(node: Node, parent_states: object = None) -> str:
    """The probabilities element."""
    return f"<probabilities>{number_text(node.table.flat)}</probabilities>"


def write(network: Model) -> str:
    """A new file, with parents before their children as GeNIe requires."""
    _warn_of_state_names(network)
    short = identifiers(network.nodes, _IDENTIFIER.fullmatch)
    title = identifiers([network.name], _IDENTIFIER.fullmatch)[network.name]
    definitions, drawings = [], []
    for place, number in enumerate(network.layout.order):
        node = network.nodes[network.layout.names[number]]
        parts = [f'<state id="{escape(state)}" />' for state in node.states]
        if node.parents:
            parts.append(f"<parents>{' '.join(short[parent] for parent in node.parents)}</parents>")
        parts.append(table_text(node))
        if short[node.name] != node.name:
            parts.append(f'<property id="{TRUE_NAME}">{escape(node.name)}</property>')
        if node.levels:
            parts.append(f'<property id="{LEVELS}">{number_text(node.levels)}</property>')
        definitions += _indented(f'<cpt id="{short[node.name]}">', parts, "</cpt>")
        drawings += _indented(f'<node id="{short[node.name]}">', _drawing(node, place), "</node>")
    genie = _indented(f'<genie version="1.0" name="{escape(network.name)}">', drawings, "</genie>")
    body = _indented("<nodes>", definitions, "</nodes>") + _indented("<extensions>", genie, "</extensions>")
    smile = _indented(f'<smile version="1.0" id="{title}" numsamples="10000">', body, "</smile>")
    return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *smile, ""])


def _drawing(node: Node, place: int) -> list[str]:
    x, y = map(round, node.position or (90 + 150 * (place % 8), 50 + 90 * (place // 8)))
    return [
        f"<name>{escape(node.label or node.name)}</name>",
        '<interior color="e5f6f7" />',
        '<outline color="000080" />',
        '<font color="000000" name="Arial" size="8" />',
        f"<position>{x - 50} {y - 20} {x + 50} {y + 20}</position>",
        *([f"<comment>{escape(node.comment)}</comment>"] if node.comment else []),
    ]


def _indented(opening: str, lines: list[str], closing: str) -> list[str]:
    return [opening, *(f"\t{line}" for line in lines), closing]


def _warn_of_state_names(network: Model) -> None:
    states = ((name, state) for name, node in network.nodes.items() for state in node.states)
    if odd := [(name, state) for name, state in states if not _IDENTIFIER.fullmatch(state)]:
        name, state = odd[0]
        message = (
            f"State names such as {state!r} of node {name!r} were kept as they are. GeNIe itself wants a "
            "letter followed by letters, digits or underscores, so you may have to rename them."
        )
        warnings.warn(message, CalibrantWarning, stacklevel=5)
