"""Rates of misses, restated as coverage: in findings, in ranges and in breakdowns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from calibrant.auditing.breakdown import by_value
from calibrant.auditing.columns import MOST_CATEGORIES, Column, bin_column
from calibrant.auditing.findings import Finding
from calibrant.auditing.intervals.claim import Claim
from calibrant.auditing.ranges import rate_columns
from calibrant.core.arrays import Floats
from calibrant.core.dependence import Dependence
from calibrant.core.errors import InputError, check_level
from calibrant.core.rows import count_rows
from calibrant.core.wording import percent, row_count
from calibrant.forecasts import Checks


@dataclass(frozen=True)
class Shortfall(Finding):
    """A finding about intervals. `low` and `high` limit the coverage, from the confirming rows alone."""

    _derived = ("description",)

    coverage: float
    low: float
    high: float
    coverage_elsewhere: float
    n_below: int
    n_above: int

    @classmethod
    def of(cls, finding: Finding, claim: Claim) -> "Shortfall":
        """The finding in terms of coverage."""
        missed = finding.segment.holds() & claim.checks.event
        n_below = int(np.count_nonzero(missed & claim.below))
        return cls(
            **vars(finding),
            coverage=1 - finding.observed,
            low=1 - finding.observed_high,
            high=1 - finding.observed_low,
            coverage_elsewhere=1 - finding.observed_elsewhere,
            n_below=n_below,
            n_above=int(np.count_nonzero(missed)) - n_below,
        )

    @property
    def description(self) -> str:
        """Such as "hr 7 to 8 and workingday = 1: 61% of 412 rows"."""
        return f"{self.where}: {percent(self.coverage, int(self.coverage >= 0.9))} of {row_count(self.n)}"


class CoverageTables(Mapping[str, pd.DataFrame]):
    """A `coverage_table` for each column, made when it is first read: a wide table has hundreds."""

    def __init__(self, columns: Sequence[Column], checks: Checks) -> None:
        self._columns, self._checks = {column.name: column for column in columns}, checks
        self._tables: dict[str, pd.DataFrame] = {}

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self._tables:
            self._tables[name] = coverage_table(self._columns[name], self._checks)
        return self._tables[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return repr(dict(self))


def coverage_by_range(
    values: ArrayLike, hit: ArrayLike, n_ranges: int = 10, confidence: float = 0.95
) -> pd.DataFrame:
    """Coverage in `n_ranges` ranges of `values` with about equally many rows, or in each category.

    One row per range, in rising order: `range` (a label), `start`, `n`, `hits`, `coverage`, and the exact
    confidence limits `low` and `high`. Tied values stay together, so there may be fewer ranges.
    Missing values make one more row, the last.

    Parameters
    ----------
    values
        A number, date or category for each row.
    hit
        Whether each row's interval held its outcome.
    n_ranges
        The most ranges to cut numbers into.
    confidence
        The confidence of `low` and `high`.

    Examples
    --------
    >>> coverage_by_range(["a", "a", "b", "b"], [True, True, True, False])["coverage"].tolist()
    [1.0, 0.5]
    """
    miss = ~np.asarray(hit, dtype=bool)
    if (n := count_rows(values)) != len(miss):
        raise InputError(f"values and hit need the same length; got {n:,} and {len(miss):,}.")
    if not 1 <= n_ranges <= MOST_CATEGORIES:
        raise InputError(f"n_ranges must lie between 1 and {MOST_CATEGORIES}; got {n_ranges!r}.")
    column = bin_column("", values, quantiles=np.arange(1, n_ranges) / n_ranges)
    nothing = np.broadcast_to(0.0, len(miss))
    checks = Checks(miss, nothing, nothing, Dependence())
    return coverage_table(replace(column, n_ranges=n_ranges), checks, check_level(confidence, "confidence"))


def coverage_table(column: Column, checks: Checks, confidence: float = 0.95) -> pd.DataFrame:
    """`coverage_by_range` for a column that is already binned."""
    rates = rate_columns(column, checks, confidence)
    table = {name: rates[name] for name in ("range", "start", "n")}
    table |= {"hits": rates["n"] - rates["events"], "coverage": 1 - rates["observed"]}
    table |= {"low": 1 - rates["high"], "high": 1 - rates["low"]}
    return pd.DataFrame(table, copy=False)


def breakdown_tables(columns: Sequence[Column], checks: Checks, **values: Floats) -> dict[str, pd.DataFrame]:
    """For each column, the coverage and the means of `values` at each of its values."""
    return {own.name: by_value(coverage_table(own, checks), own, checks, **values) for own in columns}
