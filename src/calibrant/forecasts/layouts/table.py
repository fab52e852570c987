"""`ForecastTable`: forecasts of several models, series, origins and horizons, from any layout."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from calibrant.core.arrays import Floats, Mask, Positions, Rows
from calibrant.forecasts.base import RowWise
from calibrant.forecasts.layouts.calendar import Calendar
from calibrant.forecasts.layouts.keys import joined_labels
from calibrant.forecasts.layouts.layout import Layout
from calibrant.forecasts.members import Members
from calibrant.forecasts.numbers import Quantiles


@dataclass(frozen=True, eq=False)
class Placed(RowWise):
    """Who made each forecast, of what and when. `model` and `series` index their names and keys."""

    per_row: ClassVar[tuple[str, ...]] = ("model", "series", "origin", "time", "horizon", "y")

    model: Positions
    series: Positions
    origin: Floats
    time: Floats
    horizon: Floats
    y: Floats
    """NaN where no outcome is known."""
    model_names: NDArray[np.object_]
    series_keys: NDArray[np.object_]
    """For each series, its label in each of the layout's series columns."""

    @property
    def placing(self) -> dict[str, Any]:
        """These fields alone, to give the same forecasts another form."""
        return {field.name: getattr(self, field.name) for field in fields(Placed)}


@dataclass(frozen=True, eq=False)
class ForecastTable(Placed):
    """One row for each forecast."""

    per_row: ClassVar = (*Placed.per_row, "quantiles", "members")

    quantiles: Quantiles
    """Those stated, or else those of the members. Its `mean` holds the point forecasts."""
    members: Members | None
    keys: pd.DataFrame
    """The columns that identify the forecasts, and those to report by."""
    layout: Layout
    calendar: Calendar

    def __getitem__(self, rows: Rows | tuple[slice, int]) -> Self:
        return replace(super().__getitem__(rows), keys=self.keys.iloc[rows])

    @cached_property
    def series_names(self) -> NDArray[np.object_]:
        """Each series' name."""
        return joined_labels(self.series_keys)

    @property
    def known(self) -> Floats:
        """From when each forecast's outcome may be used."""
        return self.calendar.known(self.origin, self.time)

    @cached_property
    def points_only(self) -> Mask:
        """The forecasts that state no uncertainty."""
        return (np.isnan(self.quantiles.values) | (self.quantiles.levels == 0.5)).all(axis=1)

    def rows_by_model(self) -> Iterator[tuple[str, Positions]]:
        """Each model that has forecasts here, and their rows."""
        order = np.argsort(self.model, kind="stable")
        sizes = np.bincount(self.model, minlength=len(self.model_names))
        for name, rows in zip(self.model_names, np.split(order, np.cumsum(sizes)[:-1]), strict=True):
            if len(rows):
                yield name, rows

    def scores(self) -> Floats:
        """Each forecast's WIS. That of a point forecast is its absolute error."""
        scores = self.quantiles.score(self.y)
        points = np.isnan(scores)
        return np.where(points, np.abs(self.y - self.quantiles.centre), scores) if points.any() else scores
