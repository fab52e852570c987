"""What every reader fills in: a file's nodes and tables, each with its place in the text."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np

from calibrant.bayesnet import limits
from calibrant.bayesnet.model import Node
from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError, suggestion

# Properties for what a format cannot hold: a name that it does not allow, and the ends of intervals.
TRUE_NAME, LEVELS = "calibrant_name", "calibrant_levels"

Edit = tuple[int, int, str | None]
"""A start and an end in the text, and what replaces it: None stands for the new table."""


class FormatError(InputError):
    """A fault at a position in the text. The reader adds the file and the line."""

    def __init__(self, message: str, position: int) -> None:
        super().__init__(message)
        self.position = position


class Details(TypedDict, total=False):
    """Further fields of a `Node`. `name` and `states` are the true ones, where the file has stand-ins."""

    name: str
    states: list[str]
    label: str
    comment: str
    position: tuple[float, float] | None
    levels: list[float]
    aliases: dict[str, str]


@dataclass(slots=True)
class Declaration:
    """A node as the file names it. `position` is that of its table, once that is found."""

    name: str
    position: int
    states: list[str]
    details: Details
    parents: Sequence[str] = ()
    parent_states: Sequence[list[str]] = ()
    size: int = 0
    table: Floats | None = None
    edits: list[Edit] = field(default_factory=list)
    row_positions: Sequence[int] = ()

    def position_of(self, row: int | None) -> int:
        """Where a row stands, as nearly as is known."""
        return self.position if row is None or row >= len(self.row_positions) else self.row_positions[row]

    def no_table(self) -> FormatError:
        """The refusal of a node without probabilities."""
        message = f"Node {self.name!r} has no table. Give it its probabilities, or remove it."
        return FormatError(message, self.position)

    def numbers(self, words: Sequence[str], count: int | None = None) -> Floats:
        """Exactly `count` numbers, by default those of the whole table."""
        words = self.counted(words, count or self.size, self.position)
        try:
            return np.array(words, dtype=float)
        except ValueError as error:
            word = str(error).rpartition(": ")[2][:40]
            message = f"The table of node {self.name!r} holds {word}. Write a number there."
            raise FormatError(message, self.position) from None

    def counted(self, words: Sequence[str], count: int, position: int) -> Sequence[str]:
        """The words of a table or row, unless it has the wrong length."""
        if len(words) != count:
            raise FormatError(
                f"The table of node {self.name!r} has {len(words):,} numbers where {count:,} are needed. "
                "Give a whole row for each combination of its parents' states.",
                position,
            )
        return words

    def deterministic(self, results: Sequence[str], synonyms: Mapping[str, int]) -> Floats:
        """The table of a node that takes one given state for each combination of its parents' states."""
        lookup = {**synonyms, **{state: k for k, state in enumerate(self.states)}}
        n_rows = self.size // len(self.states)
        if len(results) != n_rows or not all(result in lookup for result in results):
            raise FormatError(
                f"The deterministic node {self.name!r} needs one of its states for each of {n_rows:,} "
                "combinations of its parents' states. Correct the list.",
                self.position,
            )
        table = np.zeros((n_rows, len(self.states)))
        table[np.arange(n_rows), [lookup[result] for result in results]] = 1
        return table


class Outline(dict[str, Declaration]):
    """A reader declares every node, and then defines each one's table."""

    title = "unnamed"
    n_entries = 0

    def declare(self, name: str, position: int, states: list[str], details: Details) -> None:
        """Add a node."""
        if name in self:
            raise declared_twice("declaration", name, position)
        if not states:
            raise FormatError(f"Node {name!r} has no states. List them.", position)
        self[name] = Declaration(name, position, states, {"name": name, "states": states, **details})
        limits.check_nodes(len(self))

    def define(self, name: str, parents: Sequence[str], position: int) -> Declaration:
        """The node whose table begins here. A file is stopped at the limits before its tables are built."""
        try:
            parent_states, node = [self[parent].states for parent in parents], self[name]
        except KeyError as error:
            [unknown] = error.args
            message = f"The table of node {name!r} names the unknown node {unknown!r}."
            raise FormatError(f"{message} {suggestion(unknown, self)}", position) from None
        if node.size:
            raise declared_twice("table", name, position)
        node.parents, node.parent_states, node.position = parents, parent_states, position
        node.size = len(node.states) * math.prod(map(len, parent_states[-limits.MAX_PARENTS :]))
        self.n_entries += node.size
        limits.check_table(name, len(parents), self.n_entries)
        return node

    def nodes(self) -> list[Node]:
        """The nodes under their true names."""
        nodes = []
        for node in self.values():
            if node.table is None:
                raise node.no_table()
            parents = [self[parent].details["name"] for parent in node.parents]
            nodes.append(Node(table=node.table, parents=parents, **node.details))
        return nodes


def unsupported(node: str, kind: str, position: int) -> FormatError:
    """The refusal of a node that is not a discrete chance node."""
    return FormatError(
        f"Node {node!r} is of the kind {kind!r}, which is not supported. Only discrete chance nodes are: "
        "remove the node or turn it into one.",
        position,
    )


def declared_twice(what: str, node: str, position: int) -> FormatError:
    """The refusal of a second declaration."""
    return FormatError(f"Node {node!r} has a second {what}. Remove one.", position)


def read_position(text: str) -> tuple[float, float] | None:
    """A point, or the centre of a box given by two corners."""
    numbers = [float(word) for word in re.findall(r"-?\d{1,9}(?:\.\d+)?", text)]
    if len(numbers) == 4:
        return (numbers[0] + numbers[2]) / 2, (numbers[1] + numbers[3]) / 2
    return (numbers[0], numbers[1]) if len(numbers) == 2 else None


def read_levels(text: str, node: str, position: int) -> list[float]:
    """The ends of intervals, which may be infinite."""
    try:
        return [float(word) for word in re.findall(r'[^\s,()"]+', text)]
    except ValueError:
        raise FormatError(f"The levels of node {node!r} must be numbers. Correct them.", position) from None


def read_aliases(states: Sequence[str], *spellings: Sequence[str]) -> dict[str, str]:
    """The words in those `spellings` that have a different one for each state."""
    whole = (words for words in spellings if len(set(words)) == len(words) == len(states))
    return {
        word: state for words in whole for word, state in zip(words, states, strict=True) if word != state
    }


def number_text(numbers: Iterable[float], separator: str = " ") -> str:
    """The shortest text that reads back as the same float64 values."""
    return separator.join(repr(float(number)) for number in numbers)


def identifiers(names: Iterable[str], allowed: Callable[[str], object]) -> dict[str, str]:
    """Each name itself if the format allows it, and otherwise a distinct stand-in."""
    chosen = {name: name for name in names}
    taken = set(chosen)
    for name in chosen:
        if not allowed(name):
            stand_in = re.sub(r"^(?![A-Za-z])", "n", re.sub(r"[^A-Za-z0-9_]", "_", name))
            while stand_in in taken:  # a reserved word is taken by its own name
                stand_in += "_"
            taken.add(stand_in)
            chosen[name] = stand_in
    return chosen
