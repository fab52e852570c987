"""`News`: what some outcomes say about a repair, for rows of a table. Forecast tables have their own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from calibrant.auditing import audit
from calibrant.auditing.result import Audit, name_of
from calibrant.core.arrays import Floats, Outcomes, Positions
from calibrant.core.clock import as_clock
from calibrant.core.errors import InputError
from calibrant.core.fingerprints import Fingerprints, fingerprints, given_before
from calibrant.core.rows import numbers, one_per_row, take
from calibrant.core.sample import Sample
from calibrant.forecasts import Checks, Forecast, Intervals, Probabilities
from calibrant.repair.classes.predictor import ClassPredictor
from calibrant.repair.horizons.repair import ForecastRepair
from calibrant.repair.predictor import Repair
from calibrant.tables import find_column, numeric_column
from calibrant.tables.frames import match_columns

Updatable = Repair | ClassPredictor | ForecastRepair
Target = str | int | ArrayLike | None

_MOST_CLASSES_WATCHED = 10
_SEVERAL_MONTHS = 45  # days


@dataclass(frozen=True)
class Columns:
    """The columns that the user named, or the outcomes themselves as `target`."""

    target: Target
    group: str | int | None
    time: str | int | None
    weight: str | int | None


@dataclass(frozen=True)
class News:
    """Each new period's label, checks and redundancy, and the root part after learning from them."""

    part: Updatable
    target: str
    n_repeated: int
    n_dropped: int
    fingerprints: Fingerprints
    periods: Sequence[tuple[str, list[Checks], float]] = ()
    audit: Audit | None = None


def news_of_rows(part: Repair | ClassPredictor, frame: pd.DataFrame, columns: Columns) -> News:
    """Hold the repair's forecasts against the outcomes that it has not been given before."""
    target, y = _outcomes(part, frame, columns.target)
    group = part.group if isinstance(part, Repair) and part.group in frame else None
    roles = {"groups": columns.group or group, "time": columns.time, "sample_weight": columns.weight}
    per_row = {role: frame[find_column(frame, name)] for role, name in roles.items() if name is not None}
    others = frame.drop(columns=[target, *(values.name for values in per_row.values())], errors="ignore")
    X = _inputs(part, frame, others)
    filled = [values.notna() for role, values in per_row.items() if role != "groups"]
    known = np.flatnonzero(pd.notna(y) & np.all(filled, axis=0))
    if not len(known):
        raise InputError(f"No row has a value of {target!r}. Give rows whose outcomes have come in.")
    marks = fingerprints(X.iloc[known], y[known])
    is_new = ~given_before(marks, part.monitor.seen)
    rows = known[is_new]
    news = News(part, target, len(known) - len(rows), len(frame) - len(known), marks[is_new])
    if not is_new.any():
        return news

    per_row = {role: values.iloc[rows] for role, values in per_row.items()}
    if "time" not in per_row and isinstance(part, Repair) and part.calendar is not None:
        dates = X[part.calendar.column].iloc[rows]
        per_row |= {"time": dates} if dates.notna().all() else {}
    sample = Sample.of(take(X if part.named else X.to_numpy(), rows), y[rows], **per_row)
    forecast = part.predict_forecast(sample.X, part.level)
    # Only rows that got a forecast are judged, and only if their outcome was not certain.
    usable = forecast.stated if isinstance(forecast, Probabilities) else ~np.isnan(forecast.lower)
    judged = np.flatnonzero(usable & ~part.certain(sample.X) if isinstance(part, Repair) else usable)
    periods = [
        (label, *_watched(part, forecast[some], sample[some]))
        for label, some in periods_of(sample, judged, frame.iloc[rows], len(part.monitor.periods))
    ]
    checked = sample[judged]
    result = audit(part, checked.X, checked.y, part.level, **checked.per_row) if len(judged) else None
    return replace(news, part=part.updated(sample), periods=periods, audit=result)


def _outcomes(part: Repair | ClassPredictor, frame: pd.DataFrame, target: Target) -> tuple[str, Outcomes]:
    target = part.outcome if target is None else target
    if target is None:
        raise InputError("This model does not know the name of its target. Name that column with --target.")
    if isinstance(part, Repair) and len(part.targets) > 1:
        raise InputError("A model of several targets cannot be updated. Fit one for each target.")
    if isinstance(target, str | int):
        name = find_column(frame, target)
        values = numeric_column(frame, name) if isinstance(part, Repair) else frame[name].to_numpy()
    else:
        name = name_of(target)
        values = numbers(target, "target", len(frame)) if isinstance(part, Repair) else np.asarray(target)
    values = one_per_row(values, len(frame), "target")
    return name, np.where(np.isinf(values), np.nan, values) if values.dtype == float else values


def _inputs(part: Repair | ClassPredictor, frame: pd.DataFrame, others: pd.DataFrame) -> pd.DataFrame:
    wanted = list(part.inputs)
    if part.named:
        return frame[match_columns(wanted, list(frame.columns))].set_axis(wanted, axis="columns")
    if others.shape[1] != len(wanted):
        raise InputError(
            f"The model was fitted on {len(wanted)} unnamed inputs, and the table has {others.shape[1]} "
            "columns beside the target. Give exactly those inputs, in order."
        )
    return others.set_axis(wanted, axis="columns")


def _watched(part: Repair | ClassPredictor, forecast: Forecast, sample: Sample) -> tuple[list[Checks], float]:
    """Misses; or, in both directions, each class and the likeliest one. Also how many rows count as one."""
    if isinstance(forecast, Intervals) and isinstance(part, Repair):
        return [forecast.check(sample)], min(part.redundancy(forecast, sample.y), len(sample))
    assert isinstance(forecast, Probabilities)
    last, likeliest = forecast.check(sample), forecast.proba.argmax(axis=1)
    right = replace(last, event=forecast.truth(sample.y) == likeliest, rate=forecast.proba.max(axis=1))
    count = len(forecast.classes)
    watched = [last, right] if count == 2 else [right]
    if 2 < count <= _MOST_CLASSES_WATCHED:
        watched += [forecast.check(sample, column) for column in range(count)]
    return watched + [checks.opposite() for checks in watched], 1.0


def periods_of(
    sample: Sample, rows: Positions, table: pd.DataFrame, earlier: int
) -> list[tuple[str, Positions]]:
    """A period for each month if the rows span several, and otherwise one."""
    if not len(rows):
        return []
    dates = table.select_dtypes("datetime")
    days: Floats | None = sample.time if sample.dated else None
    if sample.time is None and dates.shape == (len(sample), 1) and dates.notna().all(axis=None):
        days = as_clock(dates.iloc[:, 0])[0]
    if days is None:
        return [(f"update {earlier + 1}", rows)]
    day = np.floor(days[rows]).astype(np.int64).astype("datetime64[D]")
    months = day.astype("datetime64[M]")
    if np.ptp(days[rows]) < _SEVERAL_MONTHS:
        return [(f"to {day.max()}", rows)]
    return [(str(month), rows[months == month]) for month in np.unique(months)]
