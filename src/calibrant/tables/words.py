"""The text in cells: tidying it, and the words that stand for a gap, for true and for false."""

import unicodedata
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Kind = Literal["number", "boolean", "date", "text"]

SPREADSHEET_ERRORS = ("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "nat", "<na>", "null", "\\n", "missing", "(blank)"}
    | {"?", ".", "..", "-", "--", "---", "–", "—", *SPREADSHEET_ERRORS}
)
# Among numbers and dates these are gaps too; among other words they are answers.
MISSING_VALUE = MISSING | {"none", "nil", "unknown", "undefined", "not available", "n.d.", "nd", "k.a."}
TRUTH = {"true": 1.0, "false": 0.0}
LOOSE_TRUTH = TRUTH | {"yes": 1.0, "no": 0.0, "y": 1.0, "n": 0.0, "t": 1.0, "f": 0.0, "1": 1.0, "0": 0.0}


def is_text(column: pa.Array | pa.ChunkedArray) -> bool:
    """Whether an Arrow column holds strings."""
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def distinct_words(column: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct cells of a text column, tidied, and the position of each row's cell among them."""
    encoded = pc.dictionary_encode(pc.fill_null(column, "")).combine_chunks()
    words = pc.utf8_trim_whitespace(encoded.dictionary.cast(pa.large_string()))
    if not pc.all(pc.string_is_ascii(words), min_count=0).as_py():
        words = pa.array(list(map(tidy, words.to_pylist())), words.type)
    return words, encoded.indices.to_numpy()


def tidy(word: str) -> str:
    """A cell without the spaces round it, and with accents in one form."""
    return unicodedata.normalize("NFC", word.strip())


def is_among(words: pa.Array, choices: frozenset[str]) -> np.ndarray:
    """Which words are one of the lower-case `choices`, in any letter case."""
    return as_mask(pc.is_in(pc.utf8_lower(words), pa.array(list(choices), words.type)))


def matches(words: pa.Array, pattern: str) -> np.ndarray:
    """Which words hold the regular expression."""
    return as_mask(pc.match_substring_regex(words, pattern))


def as_mask(flags: pa.Array) -> np.ndarray:
    """Arrow's booleans as NumPy's, with gaps false."""
    return np.asarray(pc.fill_null(flags, False))


def read_truth(words: pa.Array, loosely: bool) -> np.ndarray:
    """One for true, zero for false, NaN for any other word. `loosely` also takes yes, no and the like."""
    meanings = LOOSE_TRUTH if loosely else TRUTH
    position = pc.index_in(pc.utf8_lower(words), pa.array(list(meanings), words.type))
    return np.array([*meanings.values(), np.nan])[np.asarray(pc.fill_null(position, -1))]


def name_key(name: object) -> str:
    """What is left of a name when letter case, spacing and the form of accents are forgiven."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def category_key(word: str) -> str:
    """What is left of a category when the same is forgiven, and a full stop at its end."""
    return name_key(word).rstrip(".")
