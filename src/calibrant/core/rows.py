"""Counting, picking and numbering the rows of arrays, lists and frames."""

from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from calibrant.core.arrays import Floats, Positions, Rows
from calibrant.core.errors import InputError

Inputs: TypeAlias = Any
"""A model's inputs as the user gave them: any library's frame, an array, a sparse matrix or a list."""

Seed: TypeAlias = int | np.random.RandomState | None
"""A scikit-learn `random_state`."""

Data = TypeVar("Data")


def count_rows(X: Inputs) -> int:
    """The number of rows; sparse matrices have no length."""
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take(data: Inputs, rows: Rows | ArrayLike) -> Inputs:
    """Rows of an array, list or frame, by position. None stays None."""
    if data is None:
        return None
    rows = rows if isinstance(rows, slice) else np.asarray(rows)
    if isinstance(data, pd.DataFrame | pd.Series):
        by_position = isinstance(rows, np.ndarray) and rows.dtype.kind == "i"
        return data.take(rows) if by_position else data.iloc[rows]  # `take` skips slow checks
    if isinstance(data, np.ndarray):
        return data[rows]
    positions = np.arange(count_rows(data))[rows]
    if isinstance(data, list | tuple | range):
        return [data[position] for position in positions]
    return data.take(positions) if hasattr(data, "take") else data[positions]


def thin(rows: Positions, most: int, seed: int = 0) -> Positions:
    """At most `most` of the rows, drawn at random and kept in order."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(random_stream(seed, "thin").choice(len(rows), most, replace=False, shuffle=False))]


def random_stream(seed: int, purpose: str) -> np.random.Generator:
    """Random numbers that are unrelated to those of another purpose, or of a user's `default_rng(seed)`."""
    if seed < 0:
        raise InputError(f"The seed must be 0 or more; got {seed}.")
    return np.random.default_rng([seed, *f"calibrant {purpose}".encode()])


def as_seed(random_state: Seed) -> int:
    """The whole number that stands for a scikit-learn `random_state`."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int((random_state or np.random.RandomState()).randint(2**31 - 1))


def numbers(values: ArrayLike, name: str, n: int | None = None) -> Floats:
    """One number per row, with NaN for gaps. Given `n`, a single number stands for every row."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.where(np.ma.getmaskarray(values), np.nan, values.data)
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim == 0 and n is not None:
        array = np.full(n, array)
    if array.ndim != 1:
        raise InputError(
            f"{name} must hold one number per row; got shape {array.shape}. Give one target at a time."
        )
    if array.dtype.kind in "mMc":
        raise InputError(f"{name} must hold real numbers; got {array.dtype}. Convert it first.")
    if array.dtype.kind not in "fiub":
        try:
            array = pd.to_numeric(pd.Series(array)).to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must hold numbers: {error}.") from error
    converted = np.ascontiguousarray(array, float)
    return converted if n is None else one_per_row(converted, n, name)


def one_per_row(values: Data, n: int, name: str) -> Data:
    """Refuse values that do not match the rows."""
    if (count := count_rows(values)) != n:
        raise InputError(f"{name} needs one value for each of the {n:,} rows; got {count:,}.")
    return values


def group_codes(groups: ArrayLike) -> NDArray[np.intp]:
    """Groups numbered from 0. Rows with no group form one group, since they may belong together."""
    values = groups if isinstance(groups, np.ndarray) and groups.dtype.kind in "iuf" else pd.Series(groups)
    return pd.factorize(values, use_na_sentinel=False)[0]


def time_codes(time: ArrayLike) -> NDArray[np.intp]:
    """The rank of each row's moment among the distinct moments."""
    codes = pd.factorize(pd.Series(time), sort=True)[0]
    if missing := int((codes < 0).sum()):
        raise InputError(f"The time is missing in {missing:,} rows. Fill it in or remove those rows.")
    return codes


def row_hashes(X: Inputs) -> NDArray[np.uint64]:
    """One number per row of a pandas frame or an array, equal for equal rows."""
    frame = pd.DataFrame(X)
    objects = {name: str for name, dtype in frame.dtypes.items() if dtype.kind == "O"}
    return pd.util.hash_pandas_object(frame.astype(objects) if objects else frame, index=False).to_numpy()
