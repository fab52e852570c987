"""The syntax that BIF, Hugin and Netica share: `head { statement; ... }`, strings and comments."""

import re
from dataclasses import dataclass, field

from calibrant.bayesnet.formats.outline import FormatError
from calibrant.bayesnet.limits import MAX_ENTRIES, MAX_NODES, check_marks

STRING = r'"(?:[^"\\]++|\\.)*+"'
C_COMMENT = r"//[^\r\n]*+|/\*.*?(?:\*/|\Z)"
PERCENT_COMMENT = r"%[^\r\n]*+"

_STATEMENT = re.compile(rf'\s*+((?:[^;{{}}"]++|{STRING})*+)([;{{}}"]|\Z)', re.DOTALL)
_WORD = re.compile(rf'{STRING}|[^\s,|()"]++', re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", '"': '"', "\\": "\\"}
_DEEPEST = 50


@dataclass(slots=True)
class Block:
    """`body` and `end` are the positions just inside the braces; statements come with their positions."""

    head: str
    position: int
    body: int
    end: int = 0
    statements: list[tuple[str, int]] = field(default_factory=list)
    blocks: list["Block"] = field(default_factory=list)

    def attributes(self) -> dict[str, tuple[str, int]]:
        """The statements of the form `name = value`: each value's text and where it starts."""
        found = {}
        for statement, position in self.statements:
            name, equals, value = statement.partition("=")
            if equals:
                value = value.lstrip()
                found[name.strip()] = value.rstrip(), position + len(statement) - len(value)
        return found

    def texts(self) -> dict[str, str]:
        """The values of the `attributes`, without their quotes."""
        return {name: unquote(value) for name, (value, _) in self.attributes().items()}


def blank_comments(text: str, comment: str) -> str:
    """Replace comments by spaces, so that every position stays as it is."""
    pattern = re.compile(rf'"(?:[^"\\]++|\\.)*+"?|({comment})', re.DOTALL)
    return pattern.sub(lambda match: " " * len(match[0]) if match[1] else match[0], text)


def read_blocks(text: str) -> Block:
    """The whole text, which must be free of comments, as one block."""
    check_marks(text, "{", 12 * MAX_NODES)
    check_marks(text, ";", MAX_ENTRIES // 2 + 20 * MAX_NODES)
    block = Block("", 0, 0)
    enclosing: list[Block] = []
    for match in _STATEMENT.finditer(text):
        statement, ending = match.groups()
        if ending == "{":
            if len(enclosing) > _DEEPEST:
                raise FormatError("Braces are nested too deeply. Close the earlier ones.", match.start(2))
            enclosing.append(block)
            block = Block(statement.rstrip(), match.start(1), match.end())
            enclosing[-1].blocks.append(block)
            continue
        if statement:
            block.statements.append((statement, match.start(1)))
        if ending == "}":
            if not enclosing:
                raise FormatError("This closing brace has no opening one. Remove it.", match.start(2))
            block.end = match.start(2)
            block = enclosing.pop()
        elif ending == '"':
            raise FormatError("This quotation mark is never closed. Close it.", match.start(2))
    if enclosing:
        raise FormatError("This block is never closed. Check that the file is complete.", block.position)
    return block


def words(text: str) -> list[str]:
    """Bare and quoted words; commas, bars and brackets only separate them."""
    return [unquote(word) for word in _WORD.findall(text)]


def number_words(text: str) -> list[str]:
    """The words of a nested list of numbers."""
    return text.replace(",", " ").replace("(", " ").replace(")", " ").split(maxsplit=MAX_ENTRIES)


def unquote(word: str) -> str:
    """The text of a quoted string; any other word as it is."""
    if len(word) < 2 or word[0] != '"' or word[-1] != '"':
        return word
    joined = re.sub(r"\\[\r\n]\s*", "", word[1:-1])  # Netica breaks long strings over lines
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[0]), joined)


def quote(text: str) -> str:
    """The inverse of `unquote`."""
    for letter, character in reversed(_ESCAPES.items()):
        text = text.replace(character, f"\\{letter}")
    return f'"{text}"'
