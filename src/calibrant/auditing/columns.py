"""Columns cut into a few readable bins, once. Every later step counts bins instead of reading values."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from pandas.api import types

from calibrant.core.arrays import Floats, Mask, Positions, Rows
from calibrant.core.parallel import parallel_map
from calibrant.core.rows import random_stream
from calibrant.core.wording import column_name, listing

# Twentieths, which merge into tenths, and finer steps in the tails, where models tend to fail.
QUANTILES = np.array([0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99])
MOST_VALUES = 32
MOST_CATEGORIES = 250
_SAMPLE = 20_000  # values that place the quantiles
_CHUNK = 16_384  # values that fit in the cache
_WORTH_THREADS = 100_000
_WORTH_COPYING = 500_000  # cells


@dataclass(frozen=True, eq=False)
class Column:
    """A binned column. Code `n_bins` marks a missing value."""

    name: str
    codes: NDArray[np.integer]
    starts: Sequence[Any]
    """Each bin's category, or its least value."""
    stops: Sequence[Any] | None
    """Each bin's greatest value, or the next bin's start if `open_ended`. None for categories."""
    open_ended: bool = False
    show: Callable[[Any], str] = str
    is_input: bool = True
    n_ranges: int = 10

    def __getitem__(self, rows: Rows) -> "Column":
        return replace(self, codes=self.codes[rows])

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def n_bins(self) -> int:
        return len(self.starts)

    @property
    def ordered(self) -> bool:
        return self.stops is not None

    @property
    def dated(self) -> bool:
        return self.show is _date

    @cached_property
    def counts(self) -> Positions:
        """Rows in each bin, the missing ones last."""
        return self.count(slice(None))

    def count(self, rows: Rows, weights: NDArray[Any] | None = None) -> NDArray[Any]:
        """The histogram of some rows."""
        return np.bincount(self.codes[rows], weights, minlength=self.n_bins + 1)

    def holds(self, bins: Sequence[int], rows: Rows) -> Mask:
        """Which of `rows` lie in these bins."""
        chosen = np.zeros(self.n_bins + 1, dtype=bool)
        chosen[list(bins)] = True
        return chosen.take(self.codes[rows])

    @cached_property
    def ranges(self) -> Positions:
        """For each code, its range among about `n_ranges` of equal size. Missing values come last."""
        counts, n_ranges = self.counts[:-1], self.n_ranges
        if not self.ordered or self.n_bins <= n_ranges:
            return np.arange(self.n_bins + 1)
        middles = (np.cumsum(counts) - counts / 2) / counts.sum()
        place = np.minimum(middles * n_ranges, n_ranges - 1).astype(int)
        return np.cumsum(np.append(_rises(place, place[0]), True))

    def parts(self, rows: Rows = slice(None)) -> Positions:
        """The range that each row lies in."""
        return self.ranges.take(self.codes[rows])

    def describe_part(self, part: int) -> str:
        """One of the ranges as a condition."""
        return self.describe(np.flatnonzero(self.ranges == part).tolist())

    def label(self, bins: Sequence[int]) -> str:
        """Some rising bins without the column's name: "7 to 8", "below 2.5", "north or west"."""
        first, last = bins[0], bins[-1]
        if first == self.n_bins:
            return "missing"
        if self.stops is None:
            return listing([self.show(self.starts[code]) for code in bins], joint="or")
        start, stop = self.show(self.starts[first]), self.show(self.stops[last])
        if start == stop:
            return start
        lowest, highest = first == 0, last == self.n_bins - 1
        if lowest == highest:
            return f"{start} to {stop}"
        if highest:
            return f"{start} or {'later' if self.dated else 'more'}"
        return f"{'before' if self.dated else 'below'} {stop}" if self.open_ended else f"up to {stop}"

    def describe(self, bins: Sequence[int]) -> str:
        """Some rising bins as a condition: "hr 7 to 8", "region = north"."""
        first, last = bins[0], bins[-1]
        if first == self.n_bins:
            return f"{column_name(self.name)} is missing"
        name, label = column_name(self.name), self.label(bins)
        if self.stops is None or self.starts[first] == self.stops[last]:
            return f"{name} = {label}"
        run_together = name[-1:].isdigit() and not label[0].isalpha()  # "x3 5 to 7"
        return f"{name} at {label}" if run_together else f"{name} {label}"


def bin_columns(inputs: pd.DataFrame | None, derived: Mapping[str, Floats]) -> list[Column]:
    """The inputs, then columns derived from the forecast. Those that never vary are left out."""
    columns = []
    if inputs is not None:
        jobs = -1 if len(inputs) > _WORTH_THREADS else 1
        columns = parallel_map(lambda named: bin_column(*named), columns_of(inputs).items(), jobs)
    taken = {column.name for column in columns}
    for name, values in derived.items():
        columns.append(replace(bin_column(f"the {name}" if name in taken else name, values), is_input=False))
    return [column for column in columns if np.count_nonzero(column.counts) > 1]


def bin_column(name: str, values: ArrayLike, quantiles: Floats = QUANTILES) -> Column:
    """Bin numbers and dates by quantile, and anything else by category."""
    if getattr(values, "dtype", None) == np.float64:  # the usual case, without pandas' checks
        return _bin_numbers(name, np.ascontiguousarray(values), quantiles, _number)
    series = values if isinstance(values, pd.Series) else pd.Series(values, copy=False)
    if series.dtype == object:
        series = series.infer_objects()
    if types.is_datetime64_any_dtype(series.dtype):
        seconds = (series.dt.tz_localize(None) - pd.Timestamp(0)).dt.total_seconds()
        return _bin_numbers(name, as_numbers(seconds), quantiles, _date)
    if is_number(series):
        return _bin_numbers(name, as_numbers(series), quantiles, _number)
    return _bin_categories(name, series)


def columns_of(frame: pd.DataFrame) -> dict[str, pd.Series | Floats]:
    """The columns by name. A small frame of floats gives arrays: a series costs more than reading them."""
    if frame.size <= _WORTH_COPYING and all(dtype == np.float64 for dtype in frame.dtypes.tolist()):
        return dict(zip(frame.columns.tolist(), np.ascontiguousarray(frame.to_numpy().T), strict=True))
    return dict(frame.items())


def is_number(values: pd.Series | Floats) -> bool:
    """Whether a column holds real numbers, as opposed to booleans, text or dates."""
    return values.dtype.kind == "f" or bool(types.is_any_real_numeric_dtype(values.dtype))


def as_numbers(values: pd.Series | Floats) -> Floats:
    """A numeric column as floats, with NaN for gaps."""
    if isinstance(values, np.ndarray):
        return values
    if isinstance(values.dtype, np.dtype):
        return np.ascontiguousarray(values.to_numpy(), dtype=float)
    return values.to_numpy(dtype=float, na_value=np.nan)


def _bin_numbers(name: str, values: Floats, quantiles: Floats, show: Callable[[float], str]) -> Column:
    known = np.isfinite(values)
    present = values if known.all() else values[known]
    sample = present
    if len(present) > _SAMPLE:  # at random, since a stride could fall in step with a cycle in the rows
        sample = present.take(random_stream(0, "bins").integers(len(present), size=_SAMPLE))
    sample = np.sort(sample)
    few = np.count_nonzero(sample[1:] != sample[:-1]) < MOST_VALUES
    if few and len(distinct := np.sort(pd.unique(present))) <= min(MOST_VALUES, len(present) // 3):
        starts, stops, open_ended = distinct, distinct, False
        if show is _number and not _whole(distinct):
            show = partial(_rounded, digits=_telling_digits(distinct))
    else:
        open_ended = show is _date or not (float(sample[-1]).is_integer() and _whole(present))
        edges = _edges(sample, quantiles, show is _date) if open_ended else _at(sample, quantiles)
        starts = np.append(present.min(), edges)
        stops = np.append(edges if open_ended else edges - 1, present.max())

    codes = np.empty(len(values), dtype=np.uint8)
    for start in range(0, len(values), _CHUNK):  # comparisons in cache beat a binary search several times
        reached = values[start : start + _CHUNK] >= starts[1:, None]
        reached.view(np.uint8).sum(axis=0, dtype=np.uint8, out=codes[start : start + _CHUNK])
    if present is not values:
        codes[~known] = len(starts)
    return Column(name, codes, starts.tolist(), stops.tolist(), open_ended, show)


def _whole(values: Floats) -> bool:
    return bool((values == np.rint(values)).all())


def _at(sample: Floats, quantiles: Floats) -> Floats:
    """The distinct quantiles of a sorted sample, leaving no bin empty."""
    positions = (quantiles * len(sample) + 1e-9).astype(int)
    # A value that fills the bottom, such as the zeros of a count, gets a bin of its own.
    above_least = np.searchsorted(sample, sample[0], side="right")
    positions = np.maximum(positions[positions > 0], above_least)
    found = sample[positions[positions < len(sample)]]
    return found[_rises(found, -np.inf)]


def _edges(sample: Floats, quantiles: Floats, dated: bool) -> Floats:
    """Quantiles moved to round numbers, so that a printed range is exactly the range that was counted."""
    edges = _at(sample, quantiles)
    gaps = np.diff(np.concatenate([sample[:1], edges, [np.inf]]))
    rounded = []
    for edge, gap in zip(edges.tolist(), np.minimum(gaps[:-1], gaps[1:]).tolist(), strict=True):
        if dated:
            unit = next((unit for unit in (86_400, 3_600, 60) if unit <= gap), 1)
            rounded.append(edge // unit * unit)
        else:
            rounded.append(round(edge, 1 - math.floor(math.log10(gap) + 0.3)))
    below = np.searchsorted(sample, rounded)
    return np.array(rounded, dtype=float)[_rises(below, 0) & (below < len(sample))]


def _rises(values: Floats | Positions, start: float) -> Mask:
    """Which of some sorted values exceed the one before, or `start`. Quicker than `np.unique`."""
    return values > np.concatenate([[start], values[:-1]])


def _bin_categories(name: str, series: pd.Series) -> Column:
    try:
        codes, categories = pd.factorize(series)
    except TypeError:  # lists and the like in the cells
        codes, categories = pd.factorize(series.astype(str))
    kept, rare = np.arange(len(categories)), []
    if len(categories) > MOST_CATEGORIES:
        kept = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:MOST_CATEGORIES]
        rare = ["(rare values)"]
    names = sorted((str(categories[code]), code) for code in kept.tolist())
    starts = [text for text, _ in names] + rare
    recode = np.full(len(categories) + 1, len(names), dtype=np.uint8)
    recode[[code for _, code in names]] = np.arange(len(names))
    recode[-1] = len(starts)
    return Column(name, recode.take(codes), starts, None)


def _telling_digits(distinct: Floats) -> int:
    """Enough digits to tell a few values apart, such as those of a standardised count."""
    for digits in range(4, 12):
        if len({_rounded(value, digits) for value in distinct}) == len(distinct):
            return digits
    return 12


def _number(value: float) -> str:
    return f"{value + 0.0:.12g}"


def _rounded(value: float, digits: int) -> str:
    return _number(float(f"{value:.{digits}g}"))


def _date(seconds: float) -> str:
    return str(np.datetime64(int(seconds), "s")).replace("T", " ").removesuffix(":00").removesuffix(" 00:00")
