"""Netica's DNET-1 text format, for reading only."""

import itertools
import warnings

import numpy as np

from calibrant.bayesnet.formats import blocks
from calibrant.bayesnet.formats.blocks import Block, number_words, words
from calibrant.bayesnet.formats.outline import (
    Declaration,
    Details,
    FormatError,
    Outline,
    read_aliases,
    read_levels,
    read_position,
    unsupported,
)
from calibrant.core.arrays import Floats
from calibrant.core.errors import CalibrantWarning
from calibrant.core.wording import listing

# Stands where the parents' states cannot occur together, so that any distribution will do.
_IMPOSSIBLE = "@imposs"
_FINDINGS = {"evidence", "value", "likelihood"}


def read(text: str) -> Outline:
    """The nodes and tables in the text."""
    top = blocks.read_blocks(blocks.blank_comments(text, blocks.C_COMMENT))
    nets = [block for block in top.blocks if block.head.startswith("bnet")]
    if len(nets) != 1:
        raise FormatError("A Netica file must hold one `bnet` block. Save the network as a .dne file.", 0)
    outline, declared = Outline(), {}
    outline.title = nets[0].head.removeprefix("bnet").strip()
    for block in nets[0].blocks:
        head, fields = block.head.split(), block.texts()
        # Constants are titles, notes and the constants of equations.
        if len(head) == 2 and head[0] == "node" and fields.get("kind") != "CONSTANT":
            _declare(outline, head[1], block, fields)
            declared[head[1]] = block, fields
    for name, (block, fields) in declared.items():
        node = outline.define(name, words(fields.get("parents", "")), block.position)
        if "probs" in fields:
            node.position = block.attributes()["probs"][1]
            node.table = _table(node, number_words(fields["probs"]))
        elif "functable" in fields:
            if fields.get("discrete") == "FALSE":
                raise unsupported(name, "continuous function", block.position)
            node.table = _function_table(node, words(fields["functable"]))
    if observed := [name for name, (_, fields) in declared.items() if fields.keys() & _FINDINGS]:
        message = f"The file stores findings for {listing(observed)}."
        warnings.warn(f"{message} They are not used: give them as evidence.", CalibrantWarning, stacklevel=4)
    return outline


def _declare(outline: Outline, name: str, block: Block, fields: dict[str, str]) -> None:
    is_continuous, levels = fields.get("discrete") == "FALSE", fields.get("levels", "")
    if fields.get("kind", "NATURE") != "NATURE":
        raise unsupported(name, fields["kind"].lower()[:40], block.position)
    if is_continuous and "levels" not in fields:
        raise unsupported(name, "continuous", block.position)
    if "delays" in fields:
        raise unsupported(name, "dynamic", block.position)
    states = _states(fields)
    centres = [own["center"] for own in map(Block.texts, block.blocks) if "center" in own]
    details = Details(
        label=fields.get("title", ""),
        comment=fields.get("comment", ""),
        position=read_position(centres[0]) if centres else None,
        levels=read_levels(levels, name, block.position) if is_continuous else [],
        aliases=read_aliases(states, words(fields.get("statetitles", "")), words(levels)),
    )
    outline.declare(name, block.position, states, details)


def _states(fields: dict[str, str]) -> list[str]:
    for key in ("states", "statetitles"):
        if (names := words(fields.get(key, ""))) and all(names):
            return names
    levels = words(fields.get("levels", ""))
    if fields.get("discrete") == "FALSE":  # cut into intervals, and so discrete after all
        return [f"{low} to {high}" for low, high in itertools.pairwise(levels)]
    count = fields.get("numstates", "")
    return levels or [f"state{k}" for k in range(int(count) if count.isdecimal() and len(count) < 5 else 0)]


def _table(node: Declaration, cells: list[str]) -> Floats:
    length = len(node.states)
    if len(cells) < node.size and len(cells) + (length - 1) * cells.count(_IMPOSSIBLE) == node.size:
        cells = [cell for cell in cells for _ in range(length if cell == _IMPOSSIBLE else 1)]
    is_impossible = np.array([cell == _IMPOSSIBLE for cell in cells])
    rows = node.numbers(["0" if cell == _IMPOSSIBLE else cell for cell in cells]).reshape(-1, length)
    rows[is_impossible.reshape(rows.shape).all(axis=1)] = 1 / length
    return rows


def _function_table(node: Declaration, results: list[str]) -> Floats:
    table = node.deterministic(results, {f"#{k}": k for k in range(len(node.states))} | {_IMPOSSIBLE: 0})
    table[[result == _IMPOSSIBLE for result in results]] = 1 / len(node.states)
    return table
