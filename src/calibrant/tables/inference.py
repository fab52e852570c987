"""The kind of a column of text, and its values under each way of spelling numbers and dates."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from calibrant.tables.dates import looks_like_clock, looks_like_date, read_clocks, read_dates
from calibrant.tables.numerals import (
    FLOAT_EXACT,
    exceeds_floats,
    looks_like_number,
    read_numbers,
)
from calibrant.tables.words import MISSING_VALUE, TRUTH, Kind, distinct_words, is_among, matches, read_truth

CLOCK = ":"  # the spelling of durations such as 12:34, which are read as seconds

Proof = str | bool
"""A way to spell values that a column can prove: a decimal mark, or whether dates start with the day."""

_STRAY_SHARE = 0.1
_FEW_STRAYS = 2
_MANY_VALUES = 20
_SHARE_WORTH_A_LOOK = 0.2
_SAMPLE = 30
_CODE = r"^[A-Z]{0,3}-?\d+[A-Z]?$"
_SET_OF_NUMBERS = r"^(-?\d+(\.0)?(\||$))+$"  # as `predict` writes a set of numbered classes
_USUAL_GAPS = frozenset({"", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "?", "#N/A"})
_ISO_DATES = re.compile(r"(?:\d{4}-\d\d-\d\d.*\n)+")
WHOLE_NUMBERS = re.compile(r"(?:-?\d+\n)+")
_PLAIN_NUMBERS = {mark: re.compile(rf"(?:[+-]?\d*+[{mark}]?\d*+(?:[eE][+-]?\d+)?\n)+") for mark in ".,"}
_NOT_THOUSANDS = re.compile(r"(?m)^(?![+-]?[1-9]\d{0,2}[.,]\d{3}$).*[.,]")
_SWAP_MARKS = bytes.maketrans(b".,", b",.")


@dataclass
class WordColumn:
    """A column that is not plain, as its distinct `words`.

    `readings` holds their values by decimal mark for numbers, and by "day first" for dates. A text column
    keeps the readings of the kind that it came nearest to, if any.
    """

    kind: Kind
    words: pa.Array
    rows: np.ndarray  # the position in `words` of each row's cell
    missing: np.ndarray
    readings: dict[Any, np.ndarray] = field(default_factory=dict)

    @property
    def readable(self) -> np.ndarray:
        """Which words have a value under some spelling."""
        return np.any([~np.isnan(values) for values in self.readings.values()], axis=0)

    @property
    def strays(self) -> np.ndarray:
        """Which words are neither values nor gaps."""
        return ~self.readable & ~self.missing

    @property
    def ambiguous(self) -> np.ndarray:
        """Which words have two different values."""
        values = list(self.readings.values())
        return (values[0] < values[-1]) | (values[0] > values[-1])

    @property
    def proven(self) -> set[Proof]:
        """The spellings that alone can read some word."""
        if self.kind == "text":
            return set()
        known = {spelling: ~np.isnan(values) for spelling, values in self.readings.items()}
        shared = np.all(list(known.values()), axis=0)
        return {spelling for spelling, mask in known.items() if (mask & ~shared).any()}

    @property
    def are_codes(self) -> bool:
        """Whether what looks like numbers is labels: 007, 0|1, several such as 7A, or too many digits."""
        words = self.words.filter(~self.missing)
        if matches(words, r"\|").any() and matches(words, _SET_OF_NUMBERS).all():
            return True
        if "." not in self.readings or matches(words, r"^[+-]?\d*[.,]\d").any():
            return False
        too_long = (np.abs(self.readings["."][~self.missing]) >= FLOAT_EXACT) & matches(words, r"^[+-]?\d+$")
        if too_long.any() or matches(words, r"^0\d+$").any():
            return True
        return bool(matches(words, _CODE).all() and matches(words, "[A-Z]").sum() > 1)

    def count(self, mask: np.ndarray) -> int:
        """The number of rows whose word is in `mask`."""
        return int(np.count_nonzero(mask[self.rows]))


def infer_words(column: pa.ChunkedArray, kind: Kind | None) -> WordColumn:
    """Work out the kind of a text column from its words, or read it as the given one."""
    words, rows = distinct_words(column)
    missing = is_among(words, MISSING_VALUE)
    filled = rows[~missing[rows]]
    sample = words.take(filled[:: max(1, len(filled) // 50)]).to_pylist()
    likely = kind or _likely_kind(sample)
    found = WordColumn(likely, words, rows, missing)
    if likely == "boolean":
        found.readings = {None: read_truth(words, loosely=kind is not None)}
    elif likely == "date":
        found.readings = read_dates(words)
    elif likely == "number":
        are_clocks = 2 * sum(map(looks_like_clock, sample)) > len(sample)
        found.readings = {CLOCK: read_clocks(words)} if are_clocks else read_numbers(words)
    if kind is None and likely != "text" and (found.are_codes or not _mostly_readable(found)):
        found.kind = "text"
    return found


def _likely_kind(sample: list[str]) -> Kind:
    votes: dict[Kind, int] = {
        "number": sum(looks_like_number(cell) or looks_like_clock(cell) for cell in sample),
        "date": sum(map(looks_like_date, sample)),
        "boolean": sum(cell.lower() in TRUTH for cell in sample),
    }
    kind = max(votes, key=votes.__getitem__)
    return kind if votes[kind] >= _SHARE_WORTH_A_LOOK * len(sample) else "text"


def _mostly_readable(column: WordColumn) -> bool:
    """Whether the other words are strays among values, and not categories beside "1" and "2"."""
    n_values, n_strays = column.count(column.readable), column.count(column.strays)
    if n_strays == 0 or column.kind == "boolean":
        return n_strays == 0
    few = n_strays <= max(_FEW_STRAYS, _STRAY_SHARE * (n_values + n_strays))
    return n_values > n_strays and (few or column.readable.sum() > _MANY_VALUES)


def cast_plain(
    column: pa.ChunkedArray, kind: Kind | None, mark: str | None
) -> tuple[np.ndarray, set[Proof]] | None:
    """Numbers or ISO dates that no spelling could change, converted in one step, and what they prove.

    None unless the first cells are plain and all others turn out to be. `mark` is the known decimal mark.
    """
    first = column.slice(0, _SAMPLE).to_pylist()
    if not _USUAL_GAPS.isdisjoint(first):
        column = pc.if_else(pc.is_in(column, pa.array(list(_USUAL_GAPS), column.type)), None, column)
    if column.null_count:
        first = column.slice(0, _SAMPLE**2).drop_null().slice(0, _SAMPLE).to_pylist()
    sample = "\n".join([*first, ""])
    if kind in (None, "date") and _ISO_DATES.fullmatch(sample):
        with suppress(pa.ArrowInvalid):
            pa.array(first).cast(pa.timestamp("us"))  # fails quickly, which a whole column does not
            return column.cast(pa.timestamp("us")).to_numpy(), set()
    if kind not in (None, "number"):
        return None
    if WHOLE_NUMBERS.fullmatch(sample):
        with suppress(pa.ArrowInvalid):
            whole = column.cast(pa.int64())
            has_leading_zeros = pc.max(whole.filter(pc.starts_with(column, "0"))).as_py()
            return None if has_leading_zeros or exceeds_floats(whole) else (whole.to_numpy(), set())
        fractions = column.filter(pc.match_substring(column, mark or "."))
        sample = "\n".join([*fractions.slice(0, _SAMPLE).to_pylist(), ""])
    if seen := plain_mark(sample, mark):
        with suppress(pa.ArrowInvalid):
            floats = (column if seen == "." else _swap_marks(column)).cast(pa.float64())
            return floats.to_numpy(), {seen} if plain_mark(sample) else set()
    return None


def plain_mark(lines: str, known: str | None = None) -> str | None:
    """The decimal mark of plain numbers, one on each line, if they prove it or it is the `known` one."""
    seen = "," if "," in lines else "."
    is_sure = seen == known or _NOT_THOUSANDS.search(lines)
    return seen if is_sure and _PLAIN_NUMBERS[seen].fullmatch(lines) else None


def _swap_marks(column: pa.ChunkedArray) -> pa.ChunkedArray:
    # On the bytes, this is many times as quick as a replacement in each cell.
    chunks = []
    for chunk in column.chunks:
        valid, offsets, letters = chunk.buffers()
        swapped = pa.py_buffer(bytes(letters or b"").translate(_SWAP_MARKS))
        chunks.append(
            pa.Array.from_buffers(chunk.type, len(chunk), [valid, offsets, swapped], -1, chunk.offset)
        )
    return pa.chunked_array(chunks, column.type)
