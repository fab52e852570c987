"""A report's text, for the terminal."""

import shutil
import textwrap
from typing import TYPE_CHECKING

from calibrant.cli import output
from calibrant.report.page import Block, Bullets, Callout, Page, Section, Table, Text

if TYPE_CHECKING:
    from calibrant.core.results import Reportable

_WIDEST = 110


def show(result: "Reportable", as_json: bool) -> None:
    """Print a result's figures as JSON, or else its summary."""
    if as_json:
        output.print_json(result)
    else:
        print_page(result.summary())


def print_page(page: Page) -> None:
    """The verdict, the figures and each open section, and last what to do next."""
    output.headline(f"{page.headline}.", page.tone)
    _paragraph(f"{page.title}. {page.summary}", indent="")
    output.say()
    labels = max((len(fact.label) for fact in page.facts), default=0)
    for fact in page.facts:
        output.say(f"  {fact.label:<{labels}}  {fact.value:<9} {fact.note}")
    for section in page.contents:
        if not section.folded:
            output.heading(section.title)
            for block in section.blocks:
                _print_block(block)
    if page.next_step:
        output.heading("Next")
        _paragraph(page.next_step)
    if page.command:
        output.say(f"    {page.command}")


def _print_block(block: Block) -> None:
    match block:
        case Text():
            _paragraph(block.text)
        case Bullets():
            for item in block.items:
                _paragraph(item)
        case Callout():
            _paragraph(block.title)
            for line in block.lines:
                _paragraph(line, indent="    ")
        case Table():
            output.table(block.header, block.rows, block.text_columns)
            if block.caption:
                _paragraph(block.caption)
        case Section():
            _paragraph(f"{block.title}: see the report.")


def _paragraph(text: str, indent: str = "  ") -> None:
    width = min(shutil.get_terminal_size((_WIDEST, 24)).columns, _WIDEST)
    output.say(
        textwrap.fill(text, width, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)
    )
