"""XML as a small tree that knows where each element stands. Entities are refused, never expanded."""

import re
from dataclasses import dataclass, field
from xml.parsers import expat

from calibrant.bayesnet.formats.outline import FormatError
from calibrant.bayesnet.limits import MAX_NODES, check_marks
from calibrant.core.errors import InputError

_TAG = re.compile(r"""<(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ESCAPES = str.maketrans(
    {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}
)
_DEEPEST = 200


@dataclass(slots=True)
class Element:
    """Tag and attribute names are in lower case. `start` and `end` enclose the element's own tags."""

    tag: str
    attributes: dict[str, str]
    start: int
    closing: int = 0  # where the end tag starts
    end: int = 0
    pieces: list[str] = field(default_factory=list)
    children: list["Element"] = field(default_factory=list)

    @property
    def id(self) -> str:
        return self.attributes.get("id", "")

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def all(self, tag: str) -> list["Element"]:
        """The children with this tag."""
        return [child for child in self.children if child.tag == tag]

    def text_of(self, tag: str) -> str:
        """The text of the first such child, or nothing."""
        return next((child.text for child in self.all(tag)), "")

    def descendants(self, tag: str) -> list["Element"]:
        """The elements with this tag at any depth."""
        return self.all(tag) + [found for child in self.children for found in child.descendants(tag)]


def read_elements(text: str) -> Element:
    """The root element."""
    check_marks(text, "<", 60 * MAX_NODES)
    data = text.encode()
    parser = expat.ParserCreate("utf-8")
    open_elements = [Element("", {}, 0)]
    seen_bytes = seen_letters = 0

    def position() -> int:
        nonlocal seen_bytes, seen_letters
        reached = max(parser.CurrentByteIndex, seen_bytes)
        seen_letters += len(data[seen_bytes:reached].decode(errors="replace"))
        seen_bytes = reached
        return seen_letters

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(open_elements) > _DEEPEST:
            raise FormatError("Elements are nested too deeply. Close the earlier ones.", position())
        element = Element(tag.lower(), {key.lower(): value for key, value in attributes.items()}, position())
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def end(tag: str) -> None:
        element = open_elements.pop()
        opening = _TAG.match(text, element.start)
        last_tag = opening if opening and opening[0].endswith("/>") else _TAG.match(text, position())
        element.closing, element.end = last_tag.span() if last_tag else (len(text), len(text))

    def refuse_entity(name: str, *_: object) -> None:
        message = f"The XML entity {name!r} is not expanded, for safety. Write its text out."
        raise FormatError(message, position())

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda piece: open_elements[-1].pieces.append(piece)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    parser.buffer_text = True
    parser.specified_attributes = True  # defaults from a DTD would be copied into every element
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        message = f"This is not well-formed XML: {expat.ErrorString(error.code)}."
        raise FormatError(f"{message} Check that the file is complete.", position()) from None
    return open_elements[0].children[0]


def escape(text: str) -> str:
    """Text that is safe in an element or a quoted attribute."""
    if _NOT_IN_XML.search(text):
        raise InputError(f"XML cannot hold the control character in {text!r}. Remove it, or save as .bif.")
    return text.translate(_ESCAPES)
