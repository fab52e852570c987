"""Reading and writing a network in any format."""

import gzip
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TypeVar

import numpy as np

from calibrant.bayesnet.formats import bif, hugin, netica, xdsl, xmlbif
from calibrant.bayesnet.formats.outline import Edit, FormatError, Outline
from calibrant.bayesnet.layout import NodeError
from calibrant.bayesnet.limits import MAX_FILE_BYTES
from calibrant.bayesnet.model import Model, Node
from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError, LimitError, OutputError
from calibrant.core.files import PathLike, atomic_path
from calibrant.core.textfiles import read_text_and_encoding

Built = TypeVar("Built", bound=Model)

_ENDINGS = {
    bif: (".bif",),
    hugin: (".net", ".hugin"),
    xdsl: (".xdsl",),
    xmlbif: (".xmlbif", ".bifxml", ".xml"),
    netica: (".dne", ".dnet"),
}
_LINE_END = re.compile(r"\r\n?|\n")
# An XML file's own word on its encoding, where that is not one of those that are recognised anyway.
_XML_ENCODING = re.compile(
    r"""<\?xml[^>]{0,200}?encoding=["'](?!utf|us-ascii|iso-8859-1["'])([\w-]+)""", re.IGNORECASE
)


@dataclass(frozen=True)
class Source:
    """A file as it was read. Saving in the same format makes the `edits` of each node that changed."""

    path: str
    resolved: Path
    format: str
    text: str
    encoding: str
    edits: list[list[Edit]]
    values: Floats


def parse_file(
    path: PathLike, encoding: str | None, build: Callable[[list[Node], str], Built]
) -> tuple[Built, Source]:
    """What `build` makes of a file's nodes and name. Faults in either step are given their line."""
    module = _format_of(path)
    if module is None:
        raise InputError(f"Cannot tell the format of {path}. Name a .bif, .net, .xdsl, .xmlbif or .dne file.")
    text, found = read_text_and_encoding(path, limit_bytes=MAX_FILE_BYTES, encoding=encoding)
    declared = _XML_ENCODING.match(text)
    if declared and not encoding and found == "cp1252":  # single-byte encodings look alike
        text, found = read_text_and_encoding(path, limit_bytes=MAX_FILE_BYTES, encoding=declared[1])
    if module is bif and text.lstrip().startswith("<"):  # Weka gives XMLBIF this ending
        module = xmlbif

    try:
        outline: Outline = module.read(text)
        network = build(outline.nodes(), outline.title)
    except FormatError as error:
        raise InputError(f"{_line(path, text, error.position)}: {error}") from None
    except NodeError as error:
        node = {own.details["name"]: own for own in outline.values()}[error.node]
        raise InputError(f"{_line(path, text, node.position_of(error.row))}: {error}") from None
    except InputError as error:
        raise (LimitError if isinstance(error, LimitError) else InputError)(f"{path}: {error}") from None
    edits, resolved = [node.edits for node in outline.values()], Path(path).resolve()
    return network, Source(str(path), resolved, module.__name__, text, found, edits, network.values)


def write_network(network: Model, source: Source | None, path: PathLike) -> None:
    """See `Network.write`."""
    module = writer_for(path)
    is_original = source and Path(path).resolve() == source.resolved
    if source and is_original and not np.array_equal(source.values, network.values):
        raise OutputError(f"{path} is the file that this network was read from. Save under another name.")
    if source is not None and source.format == module.__name__ and bif.TRUE_STATES not in source.text:
        data = _edited(network, source, module).encode(source.encoding)
    else:
        data = module.write(network).encode()
    with atomic_path(path) as draft:
        draft.write_bytes(gzip.compress(data, 6, mtime=0) if Path(path).suffix.lower() == ".gz" else data)


def is_network_file(path: PathLike) -> bool:
    """Whether a path has the ending of a network."""
    return _format_of(path) is not None


def writer_for(path: PathLike) -> ModuleType:
    """The format that a path's ending names, if it is one that can be written."""
    module = _format_of(path)
    if module is None or module is netica:
        raise InputError(f"Cannot save a network as {path}. End the name in .bif, .net, .xdsl or .xmlbif.")
    return module


def _edited(network: Model, source: Source, module: ModuleType) -> str:
    """The original text with new numbers in the tables that changed."""
    layout, edits = network.layout, []
    line_end = first[0] if (first := _LINE_END.search(source.text)) else "\n"
    for node in np.unique(layout.node_of_entry[network.values != source.values]):
        parent_states = [layout.states[parent] for parent in layout.parents[node]]
        table = module.table_text(network.nodes[layout.names[node]], parent_states).replace("\n", line_end)
        edits += [(start, end, table if new is None else new) for start, end, new in source.edits[node]]
    pieces, done = [], 0
    for start, end, new in sorted(edits):
        pieces += [source.text[done:start], new]
        done = end
    return "".join([*pieces, source.text[done:]])


def _format_of(path: PathLike) -> ModuleType | None:
    ending = Path(Path(path).name.lower().removesuffix(".gz")).suffix
    return next((module for module, endings in _ENDINGS.items() if ending in endings), None)


def _line(path: PathLike, text: str, position: int) -> str:
    line = len(_LINE_END.findall(text, 0, position)) + 1
    return f"{path}, line {line}"
