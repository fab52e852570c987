"""Ranked causes, worded alike in every kind of audit."""

from collections.abc import Sequence

from calibrant.auditing.cause import Cause
from calibrant.core.wording import percent
from calibrant.report.page import Block, Callout, Section, Text


def why_line(causes: Sequence[Cause], harm: str = "excess misses") -> str:
    """The leading cause and its share, for the first screen."""
    return f"{causes[0].title}.{_share(causes[0], harm)}" if causes else "No cause found."


def why_blocks(causes: Sequence[Cause], harm: str = "excess misses") -> list[Block]:
    """A callout for each cause, with the minor ones folded away."""

    def callout(cause: Cause) -> Callout:
        lines = [cause.evidence + _share(cause, harm), f"Remedy: {cause.remedy}"]
        return Callout(cause.title, lines, "unsure")

    major = [*causes[:1], *(cause for cause in causes[1:] if not cause.minor)]
    minor = [callout(cause) for cause in causes if cause not in major]
    blocks: list[Block] = [callout(cause) for cause in major]
    if sum(cause.share is not None for cause in major) > 1:
        blocks.append(Text("Causes overlap, so their shares need not add up to 100%.", quiet=True))
    return [*blocks, Section(f"Smaller causes ({len(minor)})", *minor)] if causes else []


def _share(cause: Cause, harm: str) -> str:
    if cause.share is None:
        return ""
    share = percent(round(min(cause.share, 1.0), 2), 0)
    return f" Mending this alone would remove {share} of the {harm}."
