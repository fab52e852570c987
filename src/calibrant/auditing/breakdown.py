"""The columns that a user asks to see the results by."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from calibrant.auditing.columns import MOST_VALUES, Column, bin_column
from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError
from calibrant.core.sample import Sample
from calibrant.forecasts import Checks
from calibrant.tables import as_frame, find_column

By: TypeAlias = str | Sequence[str] | Mapping[str, ArrayLike] | pd.DataFrame
"""Names of inputs, or named columns with a value for every row of the sample, or that the user gave."""

MOST_LISTED = 2000


def breakdown_columns(sample: Sample, by: By) -> list[Column]:
    """Each column with a bin for every value. Measurements, and endless values, are cut into ranges."""
    return [_binned(name, values) for name, values in breakdown_values(sample, by).items()]


def by_value(table: pd.DataFrame, column: Column, checks: Checks, **values: Floats) -> pd.DataFrame:
    """A table of the column's ranges as a breakdown, with the weighted means of `values` in each."""
    ranges = column.parts()
    weight = checks.dependence.weighted(np.ones(len(ranges)))
    total = np.bincount(ranges, weight)
    filled = total > 0
    means = {name: np.bincount(ranges, weight * own)[filled] / total[filled] for name, own in values.items()}
    return table.drop(columns="start").rename(columns={"range": "value"}).assign(**means)


def breakdown_values(sample: Sample, by: By) -> dict[str, pd.Series]:
    """The values of each column in the rows of `sample`."""
    if isinstance(by, Mapping | pd.DataFrame):
        return {str(name): _aligned(sample, pd.Series(values)) for name, values in by.items()}
    names = [by] if isinstance(by, str) else list(by)
    if not names:
        return {}
    if sample.X is None:
        raise InputError("by names columns of the inputs. Give X too, or a dict of name to values.")
    inputs = as_frame(sample.X)
    return {name: inputs[name] for name in (find_column(inputs, name) for name in names)}


def _aligned(sample: Sample, values: pd.Series) -> pd.Series:
    if len(values) == len(sample):
        return values
    if len(values) <= sample.positions.max():
        raise InputError(f"by needs one value for each row; got only {len(values):,}.")
    return values.iloc[sample.positions]


def _binned(name: str, values: pd.Series) -> Column:
    codes, distinct = pd.factorize(values, sort=True)
    measured = values.dtype.kind == "f" and not np.all(distinct == np.rint(distinct))
    if len(distinct) > (MOST_VALUES if measured else MOST_LISTED):
        return bin_column(name, values)
    labels = [f"{value:.12g}" for value in distinct] if values.dtype.kind == "f" else distinct.astype(str)
    return Column(name, np.where(codes < 0, len(distinct), codes), list(labels), None)
