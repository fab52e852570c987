"""XMLBIF 0.3. In a table the node's state varies fastest, then the last parent."""

from calibrant.bayesnet.formats import bif
from calibrant.bayesnet.formats.blocks import number_words
from calibrant.bayesnet.formats.elements import escape, read_elements
from calibrant.bayesnet.formats.outline import FormatError, Outline, number_text, unsupported
from calibrant.bayesnet.model import Model, Node


def read(text: str) -> Outline:
    """The nodes and tables in the text."""
    root = read_elements(text)
    networks = root.all("network")
    if root.tag != "bif" or len(networks) != 1:
        raise FormatError("An XMLBIF file must hold one NETWORK inside BIF. Check its format.", root.start)
    if networks[0].all("probability"):
        raise FormatError("This is XMLBIF older than 0.3. Save it as version 0.3.", root.start)
    outline = Outline()
    outline.title = networks[0].text_of("name") or outline.title
    for variable in networks[0].all("variable"):
        name, kind = variable.text_of("name"), variable.attributes.get("type", "nature").lower()
        if kind not in ("nature", "chance", "discrete"):
            raise unsupported(name, kind, variable.start)
        states = [outcome.text for outcome in variable.all("outcome")]
        details = bif.read_properties((line.text for line in variable.all("property")), name, variable.start)
        outline.declare(name, variable.start, states, {**details, "name": name, "states": states})
    for definition in networks[0].all("definition"):
        parents = [given.text for given in definition.all("given")]
        for table in definition.all("table"):
            node = outline.define(definition.text_of("for"), parents, table.start)
            node.edits = [(table.start, table.end, None)]
            node.table = node.numbers(number_words(table.text))
    return outline


def table_text(node: Node, parent_states: object = None) -> str:
    """The TABLE element."""
    return f"<TABLE>{number_text(node.table.flat)}</TABLE>"


def write(network: Model) -> str:
    """A new file."""
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<BIF VERSION="0.3">', "<NETWORK>"]
    lines.append(f"<NAME>{escape(network.name)}</NAME>")
    for node in network.nodes.values():
        lines += ['<VARIABLE TYPE="nature">', f"\t<NAME>{escape(node.name)}</NAME>"]
        lines += [f"\t<OUTCOME>{escape(state)}</OUTCOME>" for state in node.states]
        lines += [f"\t<PROPERTY>{escape(line)}</PROPERTY>" for line in bif.properties(node)]
        lines.append("</VARIABLE>")
    for node in network.nodes.values():
        lines += ["<DEFINITION>", f"\t<FOR>{escape(node.name)}</FOR>"]
        lines += [f"\t<GIVEN>{escape(parent)}</GIVEN>" for parent in node.parents]
        lines += [f"\t{table_text(node)}", "</DEFINITION>"]
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])
