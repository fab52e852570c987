"""BIF, the Interchange Format for Bayesian Networks."""

import itertools
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from calibrant.bayesnet.formats import bif_plain, blocks
from calibrant.bayesnet.formats.blocks import Block, number_words, quote, unquote, words
from calibrant.bayesnet.formats.outline import (
    LEVELS,
    TRUE_NAME,
    Declaration,
    Details,
    FormatError,
    Outline,
    declared_twice,
    identifiers,
    number_text,
    read_levels,
    read_position,
    unsupported,
)
from calibrant.bayesnet.limits import MAX_ENTRIES
from calibrant.bayesnet.model import Model, Node

# The format allows any text between blocks, so a block's keyword starts a line of its head.
_HEAD = re.compile(r"(?<![^\r\n])[ \t]*+(network|variable|probability)\b")
_RESERVED = {"default", "discrete", "network", "probability", "property", "table", "type", "variable"}
# The property under which states are kept when one of them is a reserved word.
TRUE_STATES = "calibrant_states"
_TYPE = re.compile(r"\btype\s+discrete\s*\[\s*(\d{1,9})\s*\]")
_PLAIN = re.compile(r"""(?!.*/[/*])[^\s,;(){}|"\\\[\]]+""")


def read(text: str) -> Outline:
    """The nodes and tables in the text."""
    if "//" in text or "/*" in text:
        text = blocks.blank_comments(text, blocks.C_COMMENT)
    with suppress(KeyError, ValueError):
        return bif_plain.read(text)
    outline, tables = Outline(), []
    for block in blocks.read_blocks(text).blocks:
        heads = list(_HEAD.finditer(block.head))
        kind, rest = (heads[-1][1], block.head[heads[-1].end() :].strip()) if heads else ("", "")
        name = unquote(rest)
        if kind == "network":
            outline.title = name or outline.title
        elif kind == "variable":
            lines = (s.removeprefix("property") for s, _ in block.statements if s.startswith("property"))
            # JavaBayes puts quotes around a whole property.
            details = read_properties((unquote(line.strip()) for line in lines), name, block.position)
            outline.declare(name, block.position, _states(name, block), details)
        elif kind == "probability":
            tables.append((rest, block))
    bodies = {}
    for head, block in tables:
        name, *parents = _family(head, outline) or [""]
        outline.define(name, parents, block.position)
        bodies[name] = block
    if undefined := [node for node in outline.values() if node.name not in bodies]:
        raise undefined[0].no_table()
    for name, node in outline.items():
        _read_table(node, bodies[name])
    return outline


def read_properties(properties: Iterable[str], node: str, position: int) -> Details:
    """The fields of a `Node` among its `name = value` properties."""
    details = Details()
    for line in properties:
        key, _, value = (part.strip() for part in line.partition("="))
        if key == "position":
            details["position"] = read_position(value)
        elif key == "label":
            details["label"] = unquote(value)
        elif key == "comment":
            details["comment"] = unquote(value)
        elif key == LEVELS:
            details["levels"] = read_levels(value, node, position)
        elif key == TRUE_NAME:
            details["name"] = unquote(value)
        elif key == TRUE_STATES:
            details["states"] = words(unquote(value))
    return details


def properties(node: Node) -> list[str]:
    """The inverse of `read_properties`."""
    position = node.position and f"({round(node.position[0])}, {round(node.position[1])})"
    details = {
        "label": node.label and quote(node.label),
        "comment": node.comment and quote(node.comment),
        "position": position,
        LEVELS: node.levels and quote(number_text(node.levels)),
    }
    return [f"{key} = {value}" for key, value in details.items() if value]


def _family(head: str, known: Outline) -> list[str]:
    spaced = [name.strip() for name in re.split(r"[|,]", head.strip("()"))]
    return spaced if all(name in known for name in spaced) else words(head)


def _names(text: str, count: int) -> list[str]:
    """`count` names. Between commas a bare name may hold spaces, as pgmpy writes it."""
    if '"' not in text and text.count(",") == count - 1:
        return [name.strip() for name in text.split(",")]
    return words(text)


def _states(name: str, variable: Block) -> list[str]:
    for block in variable.blocks:
        if match := _TYPE.search(block.head):
            states = _names(block.statements[0][0], int(match[1])) if block.statements else []
            if len(states) != int(match[1]):
                message = f"Node {name!r} declares {match[1]} states and lists {len(states)}."
                raise FormatError(f"{message} Make them agree.", block.position)
            return states
    kinds = [s[4:].strip() for s, _ in variable.statements if s.startswith("type")]
    raise unsupported(name, kinds[0][:40] if kinds else "no states", variable.position)


def _read_table(node: Declaration, block: Block) -> None:
    name, length, n_rows = node.name, len(node.states), node.size // len(node.states)
    rows: list[Sequence[str] | None] = [None] * n_rows
    positions = [block.position] * n_rows
    # Nearly all files spell labels as "a, b", and looking that up is far quicker than taking it apart.
    spelled = map(", ".join, itertools.product(*node.parent_states))
    usual = dict(zip(spelled, range(len(block.statements)), strict=False))  # no more than the file can use
    default, kept = None, ""
    for statement, position in block.statements:
        if statement[0] == "(":
            label, _, numbers = statement[1:].rpartition(")")
            row = usual[label] if label in usual else _row_number(node, label, position)
            if rows[row] is not None:
                raise declared_twice(f"row for ({label})", name, position)
            rows[row] = node.counted(numbers.replace(",", " ").split(None, MAX_ENTRIES), length, position)
            positions[row] = position
        elif statement.startswith("table"):  # here the node's own state varies slowest
            cells = node.counted(number_words(statement.removeprefix("table")), node.size, position)
            if any(rows):
                raise declared_twice("table", name, position)
            rows, positions = [cells[row::n_rows] for row in range(n_rows)], [position] * n_rows
        elif statement.startswith("default"):
            default = node.counted(number_words(statement.removeprefix("default")), length, position)
        elif statement.startswith("property"):
            kept += f"\n  {statement};"
        else:
            message = f"Cannot read {statement[:30]!r} in the table of {name!r}. Write rows as (a) 0.1, 0.9;"
            raise FormatError(message, position)
    if default or None not in rows:
        node.table = node.numbers(list(itertools.chain.from_iterable([row or default or () for row in rows])))
        node.edits = [(block.body, block.body, kept), (block.body, block.end, None)]
        node.row_positions = positions
    elif node.parents:
        missing = next(itertools.islice(itertools.product(*node.parent_states), rows.index(None), None))
        given = ", ".join(f"{parent}={state}" for parent, state in zip(node.parents, missing, strict=True))
        cause = " Tables that rely on `property function` are not supported." if "function" in kept else ""
        raise FormatError(
            f"Node {name!r} has no row for {given}.{cause} Add the missing rows.", node.position
        )


def _row_number(node: Declaration, label: str, position: int) -> int:
    row = 0
    try:
        for state, states in zip(_names(label, len(node.parents)), node.parent_states, strict=True):
            row = row * len(states) + states.index(state)
    except ValueError:
        raise FormatError(
            f"Node {node.name!r} has a row for ({label[:200]}), which are not states of "
            f"({', '.join(node.parents)}). Correct the label.",
            position,
        ) from None
    return row


def table_text(node: Node, parent_states: list[Sequence[str]]) -> str:
    """What stands between the braces of a probability block."""
    rows = node.table.reshape(-1, len(node.states)).tolist()
    combinations = itertools.product(*(map(_name, states) for states in parent_states))
    labels = (f"({', '.join(states)})" if states else "table" for states in combinations)
    lines = (f"\n  {label} {number_text(row, ', ')};" for label, row in zip(labels, rows, strict=True))
    return "".join(lines) + "\n"


def write(network: Model) -> str:
    """A new file. Reserved words get stand-ins, since other programs refuse them even as names."""
    short = _stand_ins(network.nodes)
    states = {name: tuple(_stand_ins(node.states).values()) for name, node in network.nodes.items()}
    lines = [f"network {_name(_stand_ins([network.name])[network.name])} {{", "}"]
    for name, node in network.nodes.items():
        lines.append(f"variable {_name(short[name])} {{")
        lines.append(f"  type discrete [ {len(node.states)} ] {{ {_listed(states[name])} }};")
        lines += [f"  property {line};" for line in properties(node)]
        if short[name] != name:
            lines.append(f"  property {TRUE_NAME} = {quote(name)};")
        if states[name] != node.states:
            lines.append(f"  property {TRUE_STATES} = {quote(_listed(node.states))};")
        lines.append("}")
    for name, node in network.nodes.items():
        given = f" | {_listed([short[parent] for parent in node.parents])}" if node.parents else ""
        table = table_text(node, [states[parent] for parent in node.parents])
        lines.append(f"probability ( {_name(short[name])}{given} ) {{{table}}}")
    return "\n".join(lines) + "\n"


def _stand_ins(names: Iterable[str]) -> dict[str, str]:
    return identifiers(names, lambda name: name not in _RESERVED)


def _name(name: str) -> str:
    return name if _PLAIN.fullmatch(name) else quote(name)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(_name, names))
