"""Recognising rows that were given before, however their file was saved."""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from calibrant.core.arrays import Mask, Outcomes
from calibrant.core.rows import row_hashes

Fingerprints = NDArray[np.uint64]

_RUN_BITS = 32  # a run of rows that says this much does not recur by chance
_NEGLIGIBLE = 0.02  # of new rows: so few can be mistaken for old ones without moving a verdict
_STANDARD_ERRORS = 4
_MIX = np.uint64(0x9E3779B97F4A7C15)


def fingerprints(inputs: pd.DataFrame, y: Outcomes) -> Fingerprints:
    """A number for each row, equal for equal inputs with an equal outcome."""
    columns = {str(name): _plain(values) for name, values in inputs.items()}
    columns[""] = _plain(pd.Series(y).infer_objects())
    return row_hashes(pd.DataFrame({name: columns[name] for name in sorted(columns)}))


def given_before(marks: Fingerprints, seen: Fingerprints) -> Mask:
    """Which rows are among those that were `seen`. Both are fingerprints, in the order of the rows.

    In a coarse table a new case may equal an old one. Passing over those would drop the usual outcomes and
    keep the misses. So there a row counts as old only if it comes in the same run of rows as before, or if
    far more of the others match than chance explains.
    """
    matches = _among(marks, seen)
    if not matches.any():
        return matches
    # A new row equals an old one about as often as an old one equals another (Good, 1953).
    chance = float(pd.Index(seen).duplicated(keep=False).mean())
    if chance <= _NEGLIGIBLE:
        return matches
    old = _in_known_runs(marks, seen, matches)
    if old.all():
        return old
    error = math.sqrt(chance * (1 / np.count_nonzero(~old) + 2 / len(seen)))
    return matches if matches[~old].mean() > chance + _STANDARD_ERRORS * error else old


def _in_known_runs(marks: Fingerprints, seen: Fingerprints, matches: Mask) -> Mask:
    """The rows that follow one another here as they did before, for longer than chance explains."""
    counts = np.unique(marks, return_counts=True)[1]
    agreement = (counts @ (counts - 1) + 1) / (len(marks) ** 2 + 1)
    length = min(math.ceil(_RUN_BITS / -math.log2(agreement)) if agreement < 1 else len(marks), len(marks))
    if matches.sum() < length or len(seen) < length:
        return np.zeros(len(marks), bool)
    starts = _among(_runs(marks, length), _runs(seen, length))
    return np.convolve(starts, np.ones(length)) > 0


def _runs(marks: Fingerprints, length: int) -> Fingerprints:
    """A fingerprint of each `length` rows in a row. Runs double in length, so long ones are cheap."""
    covered = 1
    while covered < length:
        step = min(covered, length - covered)
        marks = pd.util.hash_array(marks[:-step]) * _MIX + marks[step:]
        covered += step
    return marks


def _among(marks: Fingerprints, seen: Fingerprints) -> Mask:
    return np.asarray(pd.Index(marks).isin(seen))


def _plain(values: pd.Series) -> NDArray[np.generic]:
    """Whole numbers as floats and dates in one unit, since a gap or a format changes how they are stored."""
    if pd.api.types.is_numeric_dtype(values):
        return values.to_numpy(float, na_value=np.nan)
    return values.to_numpy("datetime64[us]") if values.dtype.kind == "M" else values.astype(str).to_numpy()
