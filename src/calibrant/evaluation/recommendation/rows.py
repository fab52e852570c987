"""Whether a table has the rows to choose and test a model on."""

from dataclasses import replace

import numpy as np
import pandas as pd

from calibrant.core.errors import InputError, LimitError
from calibrant.evaluation.recommendation.plan import FEW_GROUPS
from calibrant.forecasts.labels import Labels
from calibrant.models.table_sample import TableSample

MIN_ROWS = 20
MAX_CLASSES = 100
_RARE = 10  # rows of a class, below which its rates mean little
_FEW_VALUES = 12  # whole numbers with so few values may be labels


def checked_rows(rows: TableSample, classes: bool) -> TableSample:
    """The rows, ready for splitting, with remarks for the user added to their notes."""
    sample, target = rows.sample, rows.target
    n, counts, notes = len(sample), pd.Series(sample.y).value_counts(), list(rows.notes)
    rows.check_inputs()
    if n < MIN_ROWS:
        raise InputError(f"Choosing and testing a model needs at least {MIN_ROWS} rows; got {n}.")
    if len(counts) < 2:
        raise InputError(f"{target!r} is the same in every row, so there is nothing to predict.")
    if classes:
        if len(counts) > (most := min(MAX_CLASSES, n // 2)):
            raise LimitError(
                f"{target!r} has {len(counts):,} distinct values in {n:,} rows; the limit is {most} classes. "
                "Merge rare classes, or pass --task numbers."
            )
        sample = replace(sample, y=_labels(sample.y))
        if rare := int((counts < _RARE).sum()):
            notes.append(
                f"Fewer than {_RARE} rows stand for {rare} of the {len(counts)} classes: too few to judge."
            )
    elif len(counts) <= _FEW_VALUES and (sample.y == np.round(sample.y)).all():
        notes.append(
            f"{target} has {len(counts)} values and is taken as a number; --task classes takes labels."
        )
    sample = sample.for_splitting()
    if sample.copies:
        notes.append(
            f"{sample.n_copies:,} rows repeat an earlier row. Copies stay on the same side of every split, "
            "so the scores are those for new rows."
        )
    if (groups := sample.n_independent) < 3:
        raise InputError(
            f"Fitting, choosing and testing need a group each; got {groups}. Leave out --group if new rows "
            "will come from these same groups."
        )
    if groups < FEW_GROUPS:
        notes.append(f"With only {groups} groups, the error on a new group is known only roughly.")
    return replace(rows, sample=sample, notes=notes)


def _labels(y: Labels) -> Labels:
    """Labels that scikit-learn accepts: whole numbers, booleans or text."""
    if y.dtype.kind == "f" and (y == np.round(y)).all() and np.abs(y).max() < 2**53:
        return y.astype(np.int64)
    return y if y.dtype.kind in "biu" else y.astype(str).astype(object)
