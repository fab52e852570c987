"""A named cause, of any kind of forecast."""

from collections.abc import Iterable
from dataclasses import dataclass

from calibrant.core.results import Record

MINOR_SHARE = 0.1
"""Mending a cause with less of the harm than this would hardly be noticed."""


@dataclass(frozen=True)
class Cause(Record):
    """Why a forecast fails or misleads, what shows it, and what to do."""

    _derived = ("description",)

    kind: str
    """A short name for programs, such as "drift". The methods pages list them."""
    title: str
    evidence: str
    remedy: str
    columns: tuple[str, ...] = ()
    """The columns that it involves."""
    share: float | None = None
    """The share of the harm that would go if this alone were mended; None where that cannot be measured."""
    misleading: bool = False
    """Whether it makes even a good verdict meaningless."""

    @property
    def minor(self) -> bool:
        """Whether it is measured, and small."""
        return self.share is not None and self.share < MINOR_SHARE

    @property
    def clause(self) -> str:
        """The title, for the middle of a sentence."""
        return self.title[0].lower() + self.title[1:].replace(": ", ", as ", 1)

    @property
    def description(self) -> str:
        """The title and the evidence."""
        return f"{self.title}. {self.evidence}"


def ranked(causes: Iterable[Cause | None]) -> list[Cause]:
    """The first cause of each kind, the most harmful first. Unmeasured ones come just before the minor."""
    by_kind: dict[str, Cause] = {}
    for cause in filter(None, causes):
        by_kind.setdefault(cause.kind, cause)
    return sorted(
        by_kind.values(),
        key=lambda cause: (not cause.misleading, -(MINOR_SHARE if cause.share is None else cause.share)),
    )
