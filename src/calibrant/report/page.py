"""The one report frame. A report is a `Page` of plain values; the template escapes all of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, ClassVar, Literal

from calibrant import __version__

if TYPE_CHECKING:  # the terminal shows a page too, and loads neither matplotlib nor Jinja for it
    from markupsafe import Markup
    from matplotlib.figure import Figure

Tone = Literal["good", "bad", "unsure", "neutral"]
_SMALL_INCHES = 4


@dataclass(frozen=True)
class Fact:
    """A headline number."""

    label: str
    value: str
    note: str = ""


@dataclass(frozen=True)
class Text:
    """A paragraph; small and grey if `quiet`."""

    kind: ClassVar[str] = "text"
    text: str
    quiet: bool = False


@dataclass(frozen=True)
class Bullets:
    """A list of short statements."""

    kind: ClassVar[str] = "bullets"
    items: Sequence[str]


@dataclass(frozen=True)
class Callout:
    """A finding: a title and a few lines."""

    kind: ClassVar[str] = "callout"
    title: str
    lines: Sequence[str] = ()
    tone: Tone = "neutral"


@dataclass(frozen=True)
class Table:
    """Formatted cells. The first `text_columns` are set left, the others as numbers."""

    kind: ClassVar[str] = "table"
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    text_columns: int = 1


@dataclass(frozen=True)
class Chart:
    """A figure and what to see in it. Neighbours share a row, unless they are `wide`."""

    kind: ClassVar[str] = "chart"
    figure: "Figure"
    caption: str = ""
    wide: bool = False

    def svg(self) -> "Markup":
        """The figure as inline SVG. matplotlib escapes its text."""
        from markupsafe import Markup

        from calibrant.report.style import as_svg

        return Markup(as_svg(self.figure))


class Section:
    """A heading, and those of the blocks that hold anything. A `folded` section opens on a click."""

    kind: ClassVar[str] = "section"

    def __init__(self, title: str, *blocks: "Block | None", folded: bool = False) -> None:
        self.title, self.folded = title, folded
        self.blocks = [block for block in blocks if block is not None and not _is_empty(block)]

    def runs(self) -> list[tuple[str, list["Block"]]]:
        """The blocks, with neighbouring charts of one size together under the name of that size."""
        return [(size, list(run)) for size, run in groupby(self.blocks, _chart_size)]


Block = Text | Bullets | Callout | Table | Chart | Section


def _is_empty(block: Block) -> bool:
    match block:
        case Text(text="") | Bullets(items=[]) | Table(rows=[]) | Section(blocks=[]):
            return True
    return False


def _chart_size(block: Block) -> str:
    if not isinstance(block, Chart):
        return ""
    if block.wide:
        return "wide"
    return "small" if block.figure.get_figwidth() < _SMALL_INCHES else "normal"


@dataclass(frozen=True)
class Page:
    """A whole report, whose first screen gives the verdict, where, why, and what to do next."""

    title: str
    headline: str
    summary: str = ""
    sections: Sequence[Section] = ()
    tone: Tone = "neutral"
    facts: Sequence[Fact] = ()
    notes: Sequence[str] = ()
    where: str = ""
    why: str = ""
    next_step: str = ""
    command: str = ""
    """The command or call that takes the next step."""

    @property
    def answers(self) -> list[tuple[str, str]]:
        """The first screen's questions that have an answer."""
        answers = [("Where", self.where), ("Why", self.why), ("Next", self.next_step)]
        return [(question, answer) for question, answer in answers if answer]

    @property
    def contents(self) -> list[Section]:
        """The sections that hold anything: the open ones, the notes, and the folded ones."""
        sections = [*self.sections, Section("Notes", Bullets(self.notes))]
        return sorted((own for own in sections if own.blocks), key=lambda section: section.folded)

    def extended(self, *details: Section, first: Section | None = None) -> "Page":
        """The page with more sections. One with the title of an earlier one continues it."""
        merged: dict[str, Section] = {}
        for section in filter(None, [first, *self.sections, *details]):
            earlier = merged[section.title].blocks if section.title in merged else []
            merged[section.title] = Section(section.title, *earlier, *section.blocks, folded=section.folded)
        return replace(self, sections=list(merged.values()))

    def html(self) -> str:
        """One self-contained document, with no scripts and nothing to fetch."""
        from jinja2 import Environment, PackageLoader, StrictUndefined

        templates = Environment(
            loader=PackageLoader("calibrant.report"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        return templates.get_template("page.html").render(page=self, version=__version__)
