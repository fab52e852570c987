"""`History`: the forecasts and outcomes that a repair has seen."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.core.budget import BUDGET
from calibrant.core.rows import group_codes
from calibrant.forecasts.layouts.calendar import Calendar
from calibrant.forecasts.layouts.keys import combined, first_rows, joined_labels, united_codes
from calibrant.forecasts.layouts.layout import Layout
from calibrant.forecasts.layouts.table import ForecastTable, Placed
from calibrant.forecasts.numbers import Quantiles


@dataclass(frozen=True, eq=False)
class History(Placed):
    """One row for each forecast: its point, and its `values` at `levels`. NaN where it states none."""

    per_row: ClassVar = (*Placed.per_row, "point", "values")

    point: Floats
    values: Floats
    levels: Floats

    def __post_init__(self) -> None:
        lengths = {len(getattr(self, name)) for name in self.per_row}
        if len(lengths) > 1 or self.values.shape[1:] != self.levels.shape:
            raise ValueError("The arrays of a history of forecasts do not match.")

    @classmethod
    def of(cls, table: ForecastTable) -> Self:
        """The history that a table holds."""
        stated = table.quantiles
        point = np.full(len(table), np.nan) if stated.mean is None else stated.mean
        return cls(**table.placing, point=point, values=stated.values, levels=stated.levels)

    def as_table(self, layout: Layout, calendar: Calendar) -> ForecastTable:
        """The forecasts as a table again. Samples are there as their quantiles."""
        keys = dict(zip(layout.series or (), self.series_keys[self.series].T, strict=False))
        keys |= {layout.origin: calendar.column(self.origin)} if layout.origin else {}
        keys |= {layout.time: calendar.column(self.time)} if layout.time else {}
        keys |= {layout.horizon: self.horizon} if layout.horizon else {}
        return ForecastTable(
            **self.placing,
            quantiles=Quantiles(self.values, self.levels, None if np.isnan(self.point).all() else self.point),
            members=None,
            keys=pd.DataFrame(keys, index=range(len(self))),
            layout=layout,
            calendar=calendar,
        )

    def merged(self, new: "History") -> tuple["History", Positions]:
        """Both histories, with each forecast once, and the rows of `new` in it.

        A forecast that is in both keeps its place, and takes the new values and any new outcome.
        """
        model, model_names = _united(self.model, self.model_names, new.model, new.model_names)
        series, series_keys = _united(self.series, self.series_keys, new.series, new.series_keys)
        levels = np.union1d(self.levels, new.levels)
        values = np.full((len(model), len(levels)), np.nan)
        values[: len(self), np.searchsorted(levels, self.levels)] = self.values
        values[len(self) :, np.searchsorted(levels, new.levels)] = new.values
        origin, time, horizon, y, point = (
            np.concatenate([getattr(self, name), getattr(new, name)])
            for name in ("origin", "time", "horizon", "y", "point")
        )
        both = History(
            model, series, origin, time, horizon, y, model_names, series_keys, point, values, levels
        )
        codes = combined([model, series, group_codes(origin), group_codes(time)], len(model))
        merged, rows = both[first_rows(codes)], codes[len(self) :]
        told = np.isfinite(new.y)
        merged.values[rows], merged.point[rows] = values[len(self) :], new.point
        merged.y[rows[told]] = new.y[told]
        return merged, rows

    def with_outcomes_shared(self, layout: Layout) -> Self:
        """One forecast's outcome settles the others of its series and time, if `layout` names both."""
        identified = layout.time and (layout.series or len(self.series_keys) == 1)
        if not identified or np.isfinite(self.y).all():
            return self
        outcome = combined([self.series, group_codes(self.time)], len(self))
        known = pd.Series(self.y).groupby(outcome).transform("last").to_numpy()
        return replace(self, y=np.where(np.isnan(self.y), known, self.y))

    @property
    def recent(self) -> Mask:
        """The latest origins, as many as the budget allows. Older ones have faded from every sum."""
        origins, sizes = np.unique(self.origin, return_counts=True)
        fit = int(np.count_nonzero(np.cumsum(sizes[::-1]) <= BUDGET.trained))
        return self.origin >= origins[-max(min(fit, BUDGET.origins), 1)]


def _united(
    codes: Positions, names: NDArray[np.object_], new_codes: Positions, new_names: NDArray[np.object_]
) -> tuple[Positions, NDArray[np.object_]]:
    places = united_codes(*(own if own.ndim == 1 else joined_labels(own) for own in (names, new_names)))
    united = np.concatenate([names, new_names])[first_rows(places)]
    return np.concatenate([places[codes], places[len(names) + new_codes]]), united
