"""BIF as programs write it, read a table at a time: no quotes or properties, and every row written out.

Whatever is unusual or wrong is left to the general reader, which can say where.
"""

import itertools
import re

import numpy as np

from calibrant.bayesnet.formats.outline import Declaration, Outline
from calibrant.bayesnet.model import ROUNDING

_NAME = r'[^\s,;(){}|"]++'
_NETWORK = re.compile(rf"\s*+network ({_NAME}) \{{\s*+\}}")
_VARIABLE = re.compile(
    rf"\s++variable ({_NAME}) \{{\s*+type discrete \[ (\d{{1,9}}) \] \{{ ({_NAME}(?:, {_NAME})*+) \}};\s*+\}}"
)
_TABLE = re.compile(rf"\s++(probability) \( ({_NAME})(?: \| ([^()]+))? \) \{{(\s*+)([^}}]*+)\}}")


class NotPlainError(ValueError):
    """The text needs the general reader."""


def read(text: str) -> Outline:
    """The nodes and tables in the text. Raises `ValueError` or `KeyError` unless it is plain and sound."""
    if not (heading := _NETWORK.match(text)):
        raise NotPlainError
    outline, end = Outline(), heading.end()
    outline.title = heading[1]
    while match := _VARIABLE.match(text, end):
        name, count, listed = match.groups()
        states, end = listed.split(", "), match.end()
        if len(states) != int(count):
            raise NotPlainError
        outline.declare(name, end, states, {})

    rows: list[str] = []
    tables = []
    while match := _TABLE.match(text, end):
        _, name, given, indent, body = match.groups()
        node = outline.define(name, given.split(", ") if given else [], match.start(1))
        end = match.end()
        node.edits.append((match.start(4), end - 1, None))
        rows += _rows(node, body, indent)
        tables.append((node, outline.n_entries))
    if not rows or len(tables) < len(outline) or text[end:].strip():
        raise NotPlainError

    values = np.array(",".join(rows).split(","), dtype=float)
    cards = np.array([len(node.states) for node, _ in tables])
    lengths = cards.repeat([node.size for node, _ in tables] // cards)
    if [row.count(",") for row in rows] != (lengths - 1).tolist():
        raise NotPlainError
    # A row that is no distribution deserves a message with its line.
    misses = np.abs(np.add.reduceat(values.clip(0, 1), lengths.cumsum() - lengths) - 1)
    if not (values.min() >= 0 and values.max() <= 1 and misses.max() < ROUNDING):
        raise NotPlainError
    for node, last in tables:
        node.table = values[last - node.size : last]
    return outline


def _rows(node: Declaration, body: str, indent: str) -> list[str]:
    """The numbers of each row as text, with the last parent varying fastest."""
    if not node.parents:
        row, _, rest = body.removeprefix("table ").partition(";")
        if not body.startswith("table ") or rest.strip():
            raise NotPlainError
        return [row]
    *pieces, rest = (indent + body).replace(")", ";").split(";")
    n_rows = node.size // len(node.states)
    if len(pieces) != 2 * n_rows or body.count(")") != n_rows or rest.strip():
        raise NotPlainError
    rows = dict(zip(pieces[::2], pieces[1::2], strict=True))
    opening = [f"{indent}({state}" for state in node.parent_states[0]]
    return [rows[label] for label in map(", ".join, itertools.product(opening, *node.parent_states[1:]))]
