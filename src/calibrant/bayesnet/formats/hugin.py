"""The Hugin .net language, which SamIam also writes."""

import itertools
import re
from collections import defaultdict

import numpy as np

from calibrant.bayesnet.formats import blocks
from calibrant.bayesnet.formats.blocks import Block, number_words, quote, words
from calibrant.bayesnet.formats.outline import (
    LEVELS,
    TRUE_NAME,
    Declaration,
    Details,
    FormatError,
    Outline,
    identifiers,
    number_text,
    read_aliases,
    read_levels,
    read_position,
    unsupported,
)
from calibrant.bayesnet.model import HUGE, NEGLIGIBLE, Model, Node
from calibrant.core.arrays import Floats

_RESERVED = "class|continuous|data|decision|discrete|function|instance|net|node|potential|temporal|utility"
_IDENTIFIER = re.compile(rf"(?!(?:{_RESERVED})$)[A-Za-z_][A-Za-z0-9_]*")


def read(text: str) -> Outline:
    """The nodes and tables in the text."""
    top = blocks.read_blocks(blocks.blank_comments(text, blocks.PERCENT_COMMENT))
    outline, potentials = Outline(), []
    if len(top.blocks) == 1 and top.blocks[0].head.startswith("class"):
        top = top.blocks[0]
        outline.title = top.head.removeprefix("class").strip()
    for block in top.blocks:
        *kind, name = block.head.split() or [""]
        if block.head.startswith("potential"):
            potentials.append(block)
        elif block.head == "net":
            outline.title = block.texts().get("name") or outline.title
        elif kind in (["node"], ["discrete", "node"]):
            _declare(outline, name, block)
        elif kind[:1] in (["class"], ["instance"]):
            message = "Networks made of several classes are not supported. Flatten it."
            raise FormatError(message, block.position)
        else:
            raise unsupported(name[:80], " ".join(kind)[:40], block.position)
    for block in potentials:
        name, *parents = words(block.head.removeprefix("potential")) or [""]
        _read_table(outline.define(name, parents, block.position), block)
    return outline


def _declare(outline: Outline, name: str, block: Block) -> None:
    texts = defaultdict(str, block.texts())
    states, values, subtype = words(texts["states"]), words(texts["state_values"]), texts["subtype"]
    if not any(states):  # numbered, interval and Boolean nodes may leave the labels empty
        if subtype == "boolean":
            states = ["false", "true"]
        elif subtype == "interval":
            states = [f"{low} - {high}" for low, high in itertools.pairwise(values)]
        else:
            states = values or [str(k) for k in range(len(states))]
    details = Details(
        name=texts[TRUE_NAME] or name,
        label=texts["label"],
        comment=texts["HR_Desc"],
        position=read_position(texts["position"]),
        levels=read_levels(texts["state_values" if subtype == "interval" else LEVELS], name, block.position),
        aliases=read_aliases(states, values),
    )
    outline.declare(name, block.position, states, details)


def _read_table(node: Declaration, block: Block) -> None:
    attributes = block.attributes()
    if "data" not in attributes:
        if "model_data" in attributes:
            raise unsupported(node.name, "defined by an expression", block.position)
        return
    data, start = attributes["data"]
    node.position = start
    node.table = _scaled(node.numbers(number_words(data)).reshape(-1, len(node.states)))
    node.row_positions = [start + match.start() for match in re.finditer(r"\((?!\s*\()", data)]
    node.edits = [(start, start + len(data), None)]
    # Hugin would compute a changed table afresh from its expression, so that has to go.
    for statement, position in block.statements:
        if statement.startswith(("model_nodes", "model_data", "samples_per_interval")):
            node.edits.append((position, min(position + len(statement) + 1, block.end), ""))


def _scaled(rows: Floats) -> Floats:
    """Hugin takes a row such as (10 90) as proportions. Rows that make no sense are left to be refused."""
    is_sound = ((rows > -NEGLIGIBLE) & (rows < HUGE)).all(axis=1, keepdims=True)
    sums = rows.sum(axis=1, keepdims=True, where=is_sound)
    return np.divide(rows, sums, out=rows, where=(sums > 0) & (np.abs(sums - 1) > NEGLIGIBLE))


def table_text(node: Node, parent_states: object = None) -> str:
    """The value of a potential's `data`."""

    def nested(table: np.ndarray) -> str:
        inside = number_text(table) if table.ndim == 1 else "\n        ".join(map(nested, table))
        return f"({inside})"

    return nested(node.table)


def write(network: Model) -> str:
    """A new file."""
    short = identifiers(network.nodes, _IDENTIFIER.fullmatch)
    lines = ["net", "{", "    node_size = (80 40);", f"    name = {quote(network.name)};", "}"]
    for name, node in network.nodes.items():
        renamed = name if short[name] != name else ""
        lines += ["", f"node {short[name]}", "{", f"    states = ({' '.join(map(quote, node.states))});"]
        texts = {"label": node.label or renamed, "HR_Desc": node.comment, TRUE_NAME: renamed}
        texts[LEVELS] = number_text(node.levels)
        lines += [f"    {key} = {quote(text)};" for key, text in texts.items() if text]
        if node.position:
            lines.append(f"    position = ({round(node.position[0])} {round(node.position[1])});")
        lines.append("}")
    for name, node in network.nodes.items():
        given = f" | {' '.join(short[parent] for parent in node.parents)}" if node.parents else ""
        data = f"    data = {table_text(node)};"
        lines += ["", f"potential ({short[name]}{given})", "{", data, "}"]
    return "\n".join(lines) + "\n"
