"""A result's table as a report shows it."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from calibrant.core.wording import amount, chance, p_value, percent, signed, span
from calibrant.report.page import Table

Show = Callable[[Any], str]

# Results name their columns alike, so a word of the name says how its figures are written.
_BY_WORD: dict[str, Show] = {
    "n": "{:,.0f}".format,
    "p": p_value,
    **dict.fromkeys(["coverage", "share", "chance", "accuracy"], percent),
    **dict.fromkeys(["expected", "observed"], chance),
    **dict.fromkeys(["change", "derivative"], signed),
}


def frame_table(
    frame: pd.DataFrame,
    headings: Mapping[str, str],
    caption: str = "",
    text_columns: int = 1,
    *,
    most: int | None = None,
    which: str = "first",
    show: Show = amount,
    **formats: Show,
) -> Table:
    """Some columns under their headings. Past the `most` rows, the caption says `which` are shown.

    A figure is written by its column's entry in `formats`, by what the column's name calls for, or by
    `show`. The column "limits" is `low` to `high`, written like the column before it.
    """
    shown, columns = frame.iloc[:most], []
    write = show
    for position, name in enumerate(headings):
        if name == "limits":
            columns.append([span(low, high, write) for low, high in shown[["low", "high"]].to_numpy()])
            continue
        by_word = (_BY_WORD[word] for word in name.split("_") if word in _BY_WORD)
        write = formats.get(name) or (_label if position < text_columns else next(by_word, show))
        columns.append([_cell(value, write) for value in shown[name].tolist()])
    caption = f"{cut_short(len(shown), len(frame), which)} {caption}".strip()
    return Table(list(headings.values()), list(zip(*columns, strict=True)), caption, text_columns)


def cut_short(shown: int, total: int, which: str) -> str:
    """The caption of a table that leaves rows out."""
    return f"The {which} {shown:,} of {total:,}." if total > shown else ""


def yes_or_no(answer: bool) -> str:
    """For a column of answers. Classes that are booleans keep their own names."""
    return "yes" if answer else "no"


def _label(value: object) -> str:
    return str(value).removesuffix(" 00:00:00")


def _cell(value: object, write: Show) -> str:
    if type(value) is int and write is not _label:
        return f"{value:,}"
    return value if isinstance(value, str) else write(value)
