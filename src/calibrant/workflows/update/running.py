"""`update`: from a saved repair and new outcomes to a verdict, an alarm and an adapted repair."""

import copy
import os
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from calibrant.core.errors import InputError
from calibrant.core.files import PathLike
from calibrant.core.rows import Inputs
from calibrant.forecasts.adapters import Model
from calibrant.repair.classes.predictor import ClassPredictor
from calibrant.repair.horizons.repair import ForecastRepair
from calibrant.store import load_model
from calibrant.tables import as_frame
from calibrant.tables.frames import match_name
from calibrant.tables.options import ReadingOptions
from calibrant.tables.streaming import TableStream
from calibrant.workflows.given_table import source_of
from calibrant.workflows.update.forecasts import news_of_forecasts
from calibrant.workflows.update.news import Columns, Updatable, news_of_rows
from calibrant.workflows.update.result import UpdateResult


def update(
    model: Model | PathLike,
    outcomes: Inputs | PathLike,
    target: str | int | ArrayLike | None = None,
    *,
    group: str | int | None = None,
    time: str | int | None = None,
    weight: str | int | None = None,
    truth: Inputs | PathLike = None,
    **reading: Any,
) -> UpdateResult:
    """Judge a repaired model on outcomes that have come in, and adapt it to them.

    The model that is passed does not change. Outcomes that it has been given before count once.

    Parameters
    ----------
    model : estimator or path
        A repair, such as a `CalibratedRegressor` or a file from `calibrant audit --save`.
    outcomes : frame or path
        The new rows, with the model's inputs.
    target : str, int or array, optional
        The column of outcomes, by default the one that the model was fitted on; or the outcomes themselves.
    group, time, weight : str or int, optional
        Columns that mark rows that belong together, order them, and say how much each counts.
    truth : frame or path, optional
        For a repair of forecasts, a second table that holds their outcomes.
    **reading
        The options of `read_table`.

    Examples
    --------
    >>> import pandas as pd
    >>> from calibrant.repair import PredictionRepair
    >>> rows = pd.DataFrame({"low": -2, "high": 2, "y": np.random.default_rng(0).normal(size=1300)})
    >>> model = PredictionRepair("low", "high").fit(rows[:1000], rows["y"][:1000])
    >>> update(model, rows[1000:]).alarm, update(model, rows[1000:].assign(y=2 * rows["y"])).alarm
    (False, True)
    """
    model = load_model(model) if isinstance(model, str | os.PathLike) else model
    part = getattr(model, "predictor_", model)
    if not isinstance(part, Updatable):
        raise InputError(
            "Only a repair can be updated, and this is a plain model. Repair it first: "
            "calibrant audit TABLE --target COLUMN --model THIS_MODEL --save REPAIR"
        )
    frame = _table_for(part, outcomes, reading)
    columns = Columns(target, group, time, weight)
    if isinstance(part, ForecastRepair):
        truth = None if truth is None else _table_for(part, truth, reading)
        news = news_of_forecasts(part, frame, columns, truth)
    elif truth is None:
        news = news_of_rows(part, frame, columns)
    else:
        raise InputError("--truth is for repairs of forecast tables. Give the outcomes in the rows.")

    monitor = replace(part.monitor, seen=np.append(part.monitor.seen, news.fingerprints))
    for label, checks, redundancy in news.periods:
        monitor = monitor.after(label, checks, redundancy)
    adapted = replace(news.part, monitor=monitor)
    if part is not model:
        model = copy.copy(model)
        model.predictor_ = adapted
    latest = monitor.periods[-max(len(news.periods), 1) :]
    return UpdateResult(
        n=len(news.fingerprints),
        n_repeated=news.n_repeated,
        n_dropped=news.n_dropped,
        audit=news.audit,
        history=monitor.periods,
        alarm=any(period.alarm for period in latest),
        event=_event(part) if isinstance(part, ClassPredictor) else None,
        target=news.target,
        source=source_of(outcomes),
        notes=tuple(frame.attrs.get("notes", ())),
        model=adapted if part is model else model,
    )


def _event(part: ClassPredictor) -> str:
    return str(part.classes[-1]) if len(part.classes) == 2 else "the likeliest class"


def _table_for(part: Updatable, table: Inputs | PathLike, reading: dict[str, Any]) -> pd.DataFrame:
    """A whole table. From a file, the model's inputs are read as the kinds that they had in training."""
    if not isinstance(table, str | os.PathLike):
        return as_frame(table)
    rows = TableStream(table, ReadingOptions(**reading))
    kinds = {match_name(name, rows.names): kind for name, kind in part.inputs.items() if part.named}
    notes = list(rows.notes)
    frame = rows.typed(next(rows.blocks(whole=True)), {name: kinds.get(name) for name in rows.names}, notes)
    frame.attrs["notes"] = notes
    return frame
