"""`ForecastRepair`: the saved repair, which carries on in the layout of the table that it learned from."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from calibrant.core.arrays import Floats, Positions
from calibrant.core.errors import InputError, check_level
from calibrant.core.rows import row_hashes
from calibrant.core.wording import nominal
from calibrant.forecasts.layouts.calendar import Calendar
from calibrant.forecasts.layouts.layout import Layout
from calibrant.forecasts.layouts.outcomes import join_outcomes
from calibrant.forecasts.layouts.reading import Reading, as_learned, holds_only_outcomes, read_forecasts
from calibrant.forecasts.layouts.table import ForecastTable
from calibrant.forecasts.members import Members
from calibrant.forecasts.monitor import Monitor
from calibrant.forecasts.numbers import Quantiles
from calibrant.repair.horizons.history import History
from calibrant.repair.horizons.record import Record
from calibrant.repair.horizons.replay import replay
from calibrant.tables import as_frame
from calibrant.tables.frames import match_name
from calibrant.tables.words import Kind

PREFIX = "calibrant_"


@dataclass(frozen=True, eq=False)
class Repaired:
    """Forecasts after the repair, row for row."""

    quantiles: Quantiles
    """At the levels that each forecast stated; `mean` holds the point forecasts."""
    members: Members | None
    bounds: Floats
    """(n, 2): the interval that a point forecast is given. NaN for other forecasts."""
    shift: Floats
    """How far each centre moved."""
    weight: Floats
    """How far each forecast left what was given, from 0 to 1."""
    level: float | None
    """What `bounds` promise."""

    def in_place_of(self, table: ForecastTable) -> ForecastTable:
        """The table with these forecasts in place of its own, and the bounds as two more quantiles."""
        quantiles, bounded = self.quantiles, ~np.isnan(self.bounds).any(axis=1)
        if self.level is not None and bounded.any():
            tails = np.round([0.5 - self.level / 2, 0.5 + self.level / 2], 10)
            levels = np.union1d(quantiles.levels, tails)
            values = np.full((len(table), len(levels)), np.nan)
            values[:, np.searchsorted(levels, quantiles.levels)] = quantiles.values
            values[np.ix_(bounded, np.searchsorted(levels, tails))] = self.bounds[bounded]
            quantiles = Quantiles(values, levels, quantiles.mean)
        return replace(table, quantiles=quantiles, members=self.members)


@dataclass(frozen=True, eq=False)
class ForecastRepair:
    """Repairs each forecast from the outcomes that were known at its origin, and from no others.

    It holds the recent forecasts and outcomes, and no fitted numbers. So it gives the same result however
    the rows arrive, and what a backtest states of it is what it then does.

    Parameters
    ----------
    layout, calendar
        How the table that it learned from is arranged, and how that counts time.
    history
        The forecasts and outcomes seen so far.
    level
        What the intervals promise that it gives to point forecasts. None if there are no such forecasts.
    monitor
        The record that `calibrant update` keeps.
    """

    layout: Layout
    calendar: Calendar
    history: History
    level: float | None = None
    monitor: Monitor = field(default_factory=Monitor)

    named: ClassVar[bool] = True

    @property
    def inputs(self) -> dict[str, Kind | None]:
        """The columns that new forecasts need. Those that name a model, series or sample are read as text."""
        labels = {self.layout.model, self.layout.sample, *(self.layout.series or ())}
        return {name: "text" if name in labels else None for name in self.layout.needed}

    @classmethod
    def of(cls, table: ForecastTable, level: float) -> Self:
        """A repair that has seen `table`. Point forecasts will get intervals at `level`."""
        history = History.of(table).with_outcomes_shared(table.layout)
        points = any(table.points_only[rows].all() for _, rows in table.rows_by_model())
        return cls(table.layout, table.calendar, history[history.recent], level if points else None)

    def predict_columns(self, frame: pd.DataFrame, level: float | None = None) -> dict[str, Floats]:
        """For each column of stated values in `frame`, the repaired one, named `calibrant_NAME`.

        Outcomes in the rows are used too, each from its time on. Point forecasts also get the bounds
        `calibrant_NAME-lo-95` and `calibrant_NAME-hi-95`, at `level`.

        Parameters
        ----------
        frame
            Forecasts, in the layout that the repair learned from.
        level
            The share of outcomes that the bounds of point forecasts should cover.
        """
        if level is not None and self.level is None:
            raise InputError("This repair keeps the levels that the forecasts state, so leave out --level.")
        level = self.level if level is None else check_level(level)
        frame, reading = self._read(frame)
        cells, table, places = reading.cells, reading.table, reading.places
        repaired, stated = replace(self, level=level).repair(table), places >= 0
        values, n_levels = cells.values.copy(), len(cells.levels)
        quantiles, members, points = np.split(values, [n_levels, n_levels + cells.n_members], axis=1)
        if n_levels:
            quantiles[stated] = repaired.quantiles.values[places[stated]]
        if repaired.members is not None:
            members[stated] = repaired.members.values[places[stated]]
        points[stated] += repaired.shift[places[stated], None]
        columns = {PREFIX + name: column for name, column in cells.scatter(frame, values).items()}
        if level is not None:
            for side, bound in zip(("lo", "hi"), repaired.bounds.T, strict=True):
                values[:], points[stated] = np.nan, bound[places[stated], None]
                for name, column in cells.scatter(frame, values).items():
                    if self._states_points(name):
                        columns[f"{PREFIX}{name}-{side}-{nominal(level)[:-1]}"] = column
        return columns

    def updated(self, frame: pd.DataFrame, truth: pd.DataFrame | None = None) -> Self:
        """A repair that has also seen these forecasts and outcomes. What it saw before counts once.

        A `frame` with no stated values is taken as the outcomes of forecasts that the repair already holds.

        Parameters
        ----------
        frame
            Forecasts, in the layout that the repair learned from.
        truth
            A second table that holds the outcomes.
        """
        return self.with_history(self.history_after(frame, truth)[0])

    def with_history(self, history: History) -> Self:
        """The same repair, remembering the recent part of `history`."""
        return replace(self, history=history[history.recent])

    def history_after(self, frame: pd.DataFrame, truth: pd.DataFrame | None = None) -> tuple[History, Floats]:
        """The history with these forecasts and outcomes in it, and the outcomes that were found."""
        frame = as_frame(frame)
        if truth is None and holds_only_outcomes(frame, self.layout):
            y = self._outcomes_of(self.history, frame)
            return replace(self.history, y=np.where(np.isnan(y), self.history.y, y)), y[~np.isnan(y)]
        table = self._read(frame, truth)[1].table
        new = table
        if self._undated:  # only their values can show that rows were given before
            old = self.history.as_table(self.layout, self.calendar)
            given, seen = (row_hashes(np.c_[own.y, own.quantiles.centre]) for own in (table, old))
            new = table[~np.isin(given, seen)]
        history = self._merged(new)[0]
        waiting = np.isnan(history.y)
        if truth is None or self._undated or not waiting.any():
            return history, table.y
        history.y[waiting] = late = self._outcomes_of(history[waiting], as_frame(truth))
        return history, np.concatenate([table.y, late[~np.isnan(late)]])

    def _outcomes_of(self, history: History, truth: pd.DataFrame) -> Floats:
        keys = history.as_table(self.layout, self.calendar).keys
        return join_outcomes(keys, self.layout, truth, self.calendar)[0]

    def _read(self, frame: pd.DataFrame, truth: pd.DataFrame | None = None) -> tuple[pd.DataFrame, Reading]:
        frame, model, names = as_frame(frame), self.layout.model, self.history.model_names
        if model and len(names) == 1 and match_name(model, frame.columns) is None:
            # A hub's submission names its model only in the file's name.
            frame = frame.assign(**{model: names[0]})
        frame, layout = as_learned(frame, self.layout, self.calendar, self.history.origin.min())
        truth = None if truth is None else as_frame(truth)
        return frame, read_forecasts(frame, layout, truth=truth, calendar=self.calendar)

    @property
    def _undated(self) -> bool:
        return not (self.layout.origin or self.layout.time)

    def _merged(self, table: ForecastTable) -> tuple[History, Positions]:
        new = History.of(table)
        if self._undated and len(self.history):  # new rows are taken to come after the old
            start = self.history.time.max() + 1
            new = replace(new, origin=new.origin + start, time=new.time + start)
        history, rows = self.history.merged(new)
        return history.with_outcomes_shared(self.layout), rows

    def repair(self, table: ForecastTable) -> Repaired:
        """The repaired forecasts of `table`."""
        history, places = self._merged(table)
        wanted = np.zeros(len(history), dtype=bool)
        wanted[places] = True
        values, bounds = history.values.copy(), np.full((len(history), 2), np.nan)
        shift, weight = np.zeros(len(history)), np.zeros(len(history))
        for model in np.unique(history.model[places]):
            own = np.flatnonzero(history.model == model)
            past = history[own]
            columns = np.flatnonzero(~np.isnan(past.values).all(axis=0))
            stated = Quantiles(past.values[:, columns], past.levels[columns], past.point)
            record = Record(**past.placing, given=stated, calendar=self.calendar)
            rows, points = own[wanted[own]], (stated.levels == 0.5).all()
            if points and self.level is None:
                continue
            tails = 0.5 + np.array([-0.5, 0.5]) * self.level if points and self.level else None
            new, shift[rows], weight[rows] = replay(record, wanted[own], tails)
            if points:
                values[rows] += shift[rows, None]
                bounds[rows] = new
            else:
                values[np.ix_(rows, columns)] = new
        given, shift = table.quantiles, shift[places]
        values = values[np.ix_(places, np.searchsorted(history.levels, given.levels))]
        quantiles = Quantiles(values, given.levels, None if given.mean is None else given.mean + shift)
        members = None if table.members is None else table.members.moved(given, quantiles)
        return Repaired(quantiles, members, bounds[places], shift, weight[places], self.level)

    def _states_points(self, column: str) -> bool:
        """Whether a column can hold forecasts that come with no bounds of their own."""
        bounded = {own.model for own in self.layout.stated if own.member or own.level not in (None, 0.5)}
        return all(own.model not in bounded for own in self.layout.stated if own.column == column)
