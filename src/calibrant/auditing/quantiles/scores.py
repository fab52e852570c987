"""Each forecast's scores, and their means by model, horizon, series or any column."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from calibrant.core.arrays import Floats, Positions
from calibrant.forecasts.layouts.keys import combined, first_rows
from calibrant.forecasts.layouts.table import ForecastTable


def series_units(table: ForecastTable) -> Floats:
    """For each forecast, the mean change from one outcome of its series to the next, as in MASE.

    Scores over this unit let small series count as much as large ones. A series that never changes takes the
    median of the others.
    """
    outcomes = first_rows(combined([table.series, pd.factorize(table.time)[0]], len(table)))
    outcomes = outcomes[np.lexsort((table.time[outcomes], table.series[outcomes]))]
    series, y, count = table.series[outcomes], table.y[outcomes], len(table.series_keys)
    follows = np.diff(series) == 0
    changes = np.bincount(series[1:][follows], np.abs(np.diff(y))[follows], count)
    units = changes / np.maximum(np.bincount(series[1:][follows], minlength=count), 1)
    usual = np.median(units[units > 0]) if units.any() else np.abs(y - np.median(y)).mean() or 1.0
    return np.where(units > 0, units, usual)[table.series]


def forecast_scores(table: ForecastTable, unit: Floats) -> pd.DataFrame:
    """A row for each forecast: its WIS, the three parts of that, and its other scores."""
    quantiles, wis = table.quantiles, table.scores()
    # What the forecast would have scored had the outcome been its centre; the rest is the price of the error.
    dispersion = np.minimum(np.nan_to_num(quantiles.score(quantiles.centre)), wis)
    error = table.y - quantiles.centre
    scores = {
        "wis": wis,
        "scaled_wis": wis / unit,
        "dispersion": dispersion,
        "overprediction": (wis - dispersion) * (error < 0),
        "underprediction": (wis - dispersion) * (error >= 0),
        "absolute_error": np.abs(error),
    }
    if table.members is not None:
        scores["crps"] = table.members.score(table.y)
    return pd.DataFrame(scores, copy=False)


def mean_scores(table: ForecastTable, scores: pd.DataFrame, by: Mapping[str, pd.Series]) -> pd.DataFrame:
    """A row for each model and each combination of the columns `by`: `n`, and the mean of each score."""
    codes: list[Positions] = [pd.factorize(own, sort=True, use_na_sentinel=False)[0] for own in by.values()]
    group = combined([table.model, *codes], len(table))
    firsts = first_rows(group)
    labels = {"model": table.model_names[table.model[firsts]]}
    labels |= {name: np.asarray(own.iloc[firsts]) for name, own in by.items()}
    means = scores.groupby(group).mean().reset_index(drop=True)
    named = pd.concat([pd.DataFrame(labels).assign(n=np.bincount(group)), means], axis="columns")
    order = np.lexsort([own[firsts] for own in (*codes[::-1], table.model)])
    return named.iloc[order].reset_index(drop=True)
