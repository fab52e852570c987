"""Numbers as people write them: either decimal mark, thousands marks, currencies and accountants' signs."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from calibrant.tables.words import matches

FLOAT_EXACT = 2**53  # from here on, floats cannot tell neighbouring whole numbers apart

_SPACED = r"[1-9]\d{0,2}(?:[ '’]\d{3})+"
_GROUPED = {".": r"[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}", ",": r"[1-9]\d{0,2}(?:\.\d{3})+"}
_THOUSANDS_MARKS = {".": "[, '’]", ",": "[. '’]"}
_NUMBER = {
    mark: rf"[+-]?(?:(?:(?:\d+|{grouped}|{_SPACED})(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?|inf|infinity)"
    for mark, grouped in _GROUPED.items()
}
_CURRENCY = "[$€£¥₹]"
_REWRITES = (
    ("[\u00a0\u2009\u202f]", " "),
    ("[−–]", "-"),
    (f" ?{_CURRENCY} ?| ?%$", ""),
    (r"^\((.+)\)$", r"-\1"),
    (r"^(.*\d)-$", r"-\1"),
)

ANY_NUMBER = "|".join(_NUMBER.values())
_LOOKS_LIKE_NUMBER = re.compile(rf"[(−]?-?{_CURRENCY}? ?(?:{ANY_NUMBER}) ?(?:[%)-]|{_CURRENCY})?", re.I)


def looks_like_number(cell: str) -> bool:
    """Whether one trimmed cell is a number in any spelling."""
    return _LOOKS_LIKE_NUMBER.fullmatch(unicodedata.normalize("NFKC", cell)) is not None


def read_numbers(words: pa.Array) -> dict[str, np.ndarray]:
    """Each word's value with a decimal point and with a decimal comma; NaN where it is no such number."""
    words = pc.utf8_lower(words)
    scale: np.ndarray | float = 1.0
    if matches(words, r"[^\d.,e+-]|-$").any():
        if matches(words, "[０-９]").any():
            words = pc.utf8_normalize(words, "NFKC")
        scale = np.where(matches(words, "%$"), 100.0, 1.0)
        for pattern, replacement in _REWRITES:
            words = pc.replace_substring_regex(words, pattern, replacement)
    return {mark: _read_with(words, mark) / scale for mark in _NUMBER}


def _read_with(words: pa.Array, mark: str) -> np.ndarray:
    fits = matches(words, f"^(?:{_NUMBER[mark]})$")
    digits = pc.replace_substring_regex(words.filter(fits), _THOUSANDS_MARKS[mark], "")
    values = np.full(len(words), np.nan)
    values[fits] = pc.replace_substring(digits, ",", ".").cast(pa.float64())
    return values


def exceeds_floats(whole: pa.ChunkedArray) -> bool:
    """Whether any of these integers has more digits than a float holds."""
    ends = pc.min_max(whole).as_py()
    return bool(max(ends["max"] or 0, -(ends["min"] or 0)) >= FLOAT_EXACT)


def whole_if_possible(values: np.ndarray) -> np.ndarray:
    """Floats as integers, if that loses nothing."""
    for part in (values[:100], values):
        if not (np.all(part == np.rint(part)) and np.all(np.abs(part) < FLOAT_EXACT)):
            return values
    return values.astype(np.int64)
