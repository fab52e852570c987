"""Rows that copy one another, exactly or but for the stamp of a batch or an export."""

import re

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from calibrant.core.arrays import Positions
from calibrant.core.budget import BUDGET
from calibrant.core.rows import Inputs, group_codes, row_hashes

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")

_MOST_COPIES = 20  # more equal rows than this are a common case, such as all zeros, rather than copies
_DISTINCT = 0.99  # of the rows; fewer copies than the rest change nothing
_ONE_OUTCOME = 0.9  # distinct inputs per distinct row; with fewer, equal inputs often differ in outcome
_FEWEST_INPUT_ROWS = 20  # distinct ones; fewer are the settings of an experiment
_MOST_CLASSES = 1000  # so few outcomes cannot be sampled: an input may matter only to those left out
_MOST_STAMPS = 100  # distinct values of a stamp
_STAMP_HIDES = 0.05  # of the rows at least, which turn into copies without it
_STAMP_IS_IDLE = 0.99  # of the pairs of rows that differ only in it, which have the same outcome


def copies_as_groups(X: Inputs, y: ArrayLike) -> Positions | None:
    """Groups in which the copies of a row stay together; None if under 1% of the rows are copies.

    A copy among the training rows lets a flexible model recall a test row instead of predicting it. Rows
    that agree by chance are no copies: there, equal inputs often come with different targets.
    """
    frame, outcome = pd.DataFrame(X), _outcome_codes(y)
    n = len(outcome)
    if n == 0 or outcome.max() + 1 > _DISTINCT * n or frame.shape[1] == 0:
        return None
    inputs = group_codes(row_hashes(frame.drop(columns=stamp_columns(frame, y))))
    same = group_codes(inputs * n + outcome)
    if inputs.max() + 1 < max(_ONE_OUTCOME * (same.max() + 1), _FEWEST_INPUT_ROWS):
        return None
    groups = group_codes(np.where(np.bincount(same)[same] > _MOST_COPIES, -1 - np.arange(n), same))
    if groups.max() + 1 > _DISTINCT * n:
        return None
    agreement, chance = _pairs(same) / _pairs(inputs), _pairs(outcome) / (n * (n - 1))
    return groups if agreement > (1 + chance) / 2 else None


def stamp_columns(frame: pd.DataFrame, y: ArrayLike) -> list[str]:
    """The columns that alone tell copied rows apart, such as a batch number and its export date."""
    outcome = _outcome_codes(y)
    if frame.shape[1] < 2 or not len(outcome) or outcome.max() + 1 > (1 - _STAMP_HIDES) * len(outcome):
        return []
    if len(outcome) > BUDGET.searched:  # copies share their outcome, so this keeps them together
        step = -(-len(outcome) // BUDGET.searched) if outcome.max() >= _MOST_CLASSES else 1
        rows = np.flatnonzero(outcome % step == 0)[: 2 * BUDGET.searched]
        frame, outcome = frame.iloc[rows], outcome[rows]
    if not outcome.any():  # with one outcome, every column would look idle
        return []
    suspects = [name for name, values in frame.iloc[: 4 * _MOST_STAMPS].items() if _few_values(values)]
    # A time of loading, or a running number, may differ in every row.
    clocks = [name for name, values in frame.items() if _is_clock(values)]
    if not suspects and not clocks:
        return []
    hashes = {
        name: row_hashes(values) * np.uint64(2 * place + 1)
        for place, (name, values) in enumerate(frame.items())
    }
    whole = sum(hashes.values())
    n_distinct = len(pd.unique(whole))
    alike: dict[bytes, list[str]] = {}  # a batch's number and its date divide the rows in the same way
    for name in suspects:
        alike.setdefault(group_codes(hashes[name]).tobytes(), []).append(name)
    options = list(alike.values())
    if clocks:
        options += [[*dict.fromkeys(names + clocks)] for names in [[], *options]]
    for names in options:
        rest = group_codes(whole - sum(hashes[name] for name in names))
        if _FEWEST_INPUT_ROWS <= rest.max() + 1 <= n_distinct - _STAMP_HIDES * len(rest):
            exact = _pairs(group_codes(whole))
            same = _pairs(group_codes(rest * len(rest) + outcome))
            chance = _pairs(outcome) / (len(rest) * (len(rest) - 1))
            if same - exact >= (_STAMP_IS_IDLE + (1 - _STAMP_IS_IDLE) * chance) * (_pairs(rest) - exact):
                return names
    return []


def _few_values(values: pd.Series) -> bool:
    distinct = pd.unique(values.astype(str) if values.dtype == object else values)
    return len(distinct) <= min(_MOST_STAMPS, len(values) / 2)


def _is_clock(values: pd.Series) -> bool:
    if values.dtype.kind in "iuf":
        return bool(values.is_monotonic_increasing and values.iloc[0] < values.iloc[-1])
    return values.dtype.kind == "M" or bool(ISO_DATE.match(str(values.iloc[0])))


def _outcome_codes(y: ArrayLike) -> Positions:
    y = np.asarray(y)
    return group_codes(y if y.ndim == 1 else row_hashes(y))


def _pairs(codes: Positions) -> float:
    counts = np.bincount(codes)
    return float((counts * (counts - 1.0)).sum())
