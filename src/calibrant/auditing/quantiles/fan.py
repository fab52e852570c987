"""A few of one series' forecasts, kept for drawing."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from calibrant.auditing.quantiles.trial import Trial
from calibrant.core.arrays import Floats, Positions
from calibrant.core.budget import BUDGET
from calibrant.forecasts.claims import Claim, main_claim
from calibrant.forecasts.layouts.table import ForecastTable

# With fewer origins than this, one horizon would give only a few points.
_ORIGINS_FOR_A_BAND = 20


@dataclass(frozen=True, eq=False)
class Fan:
    """One series over time: at one `horizon`, or, if that is None, at all horizons from a few origins."""

    series: str
    horizon: float | None
    frame: pd.DataFrame
    """The columns `time`, `y`, `centre`, `missed`, and `run`, which is equal for rows that a line joins."""
    bands: dict[float, tuple[Floats, Floats]]
    """For each level, its two bounds."""


def fan_of(trial: Trial, claim: Claim | None, series: int) -> Fan:
    """The series' latest forecasts, with the misses of `claim` marked."""
    table, horizon = trial.table[trial.table.series == series], None
    if len(np.unique(table.origin)) < _ORIGINS_FOR_A_BAND and np.ptp(table.horizon):
        rows = _separate_origins(table)
    else:
        horizon = float(np.quantile(table.horizon, 0.5, method="lower"))
        rows = np.flatnonzero(table.horizon == horizon)
    table = table[rows[np.argsort(table.time[rows], kind="stable")][-BUDGET.drawn // 4 :]]
    quantiles = table.quantiles
    shown = [] if claim is None else [main_claim(trial.claims, 0.5), claim]
    frame = pd.DataFrame(
        {
            "time": table.calendar.column(table.time),
            "y": table.y,
            "centre": quantiles.centre,
            "missed": False if claim is None else claim.outcomes(quantiles, table.y).outside,
            "run": table.origin if horizon is None else 0.0,
        }
    )
    name = table.series_names[series] if table.layout.series else ""
    return Fan(name, horizon, frame, {own.level: own.bounds(quantiles) for own in shown})


def _separate_origins(table: ForecastTable) -> Positions:
    """The rows of origins whose forecasts do not overlap."""
    kept, reached = [], -np.inf
    for origin in np.unique(table.origin):
        times = table.time[table.origin == origin]
        if times.min() > reached:
            kept.append(origin)
            reached = times.max()
    return np.flatnonzero(np.isin(table.origin, kept))
