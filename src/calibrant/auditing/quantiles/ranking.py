"""Models ranked on the forecasts that they have in common."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from calibrant.auditing.quantiles.overlap import Overlap
from calibrant.core.arrays import Floats
from calibrant.forecasts.comparison import Comparison, compare
from calibrant.forecasts.layouts.keys import combined, first_rows
from calibrant.forecasts.layouts.table import ForecastTable
from calibrant.forecasts.numbers import Quantiles

# A model that would leave the others less than this share of their common forecasts is not in the tests.
_LEAST_COMMON = 0.2


@dataclass(frozen=True, eq=False)
class Ranking:
    """Paired tests on the forecasts that the models share, and each model's relative skill."""

    score: str
    """What is compared: "WIS", "CRPS" or "absolute error"."""
    comparison: Comparison | None
    """Of scores over each series' unit. None if no two models share a forecast."""
    relative_skill: dict[str, float]
    """The geometric mean of a model's score over each other's, on what the two share. Below 1 is better."""


def rank_models(table: ForecastTable, unit: Floats) -> Ranking | None:
    """None for a single model. Point forecasts are ranked only among themselves."""
    if not (points := table.points_only).all() and points.any():
        table, unit = table[~points], unit[~points]
    models = dict(table.rows_by_model())
    if len(models) < 2:
        return None
    name, scores = _comparable_scores(table)
    task = combined([table.series, *(pd.factorize(own)[0] for own in (table.origin, table.time))], len(table))
    firsts = first_rows(task)
    matrix = np.full((len(firsts), len(models)), np.nan)
    for column, rows in enumerate(models.values()):
        matrix[task[rows], column] = scores[rows]
    stated = ~np.isnan(matrix)

    totals = np.nan_to_num(matrix).T @ stated  # [i, j]: the sum of i's scores on what j has too
    with np.errstate(invalid="ignore", divide="ignore"):
        ratios = np.log(totals / totals.T)
        skill = np.exp(np.where(np.isfinite(ratios), ratios, 0).sum(axis=1) / np.isfinite(ratios).sum(axis=1))

    common = np.ones(len(firsts), dtype=bool)
    tested: list[int] = []
    for column in np.argsort(-stated.sum(axis=0), kind="stable"):
        left = common & stated[:, column]
        if left.any() and (len(tested) < 2 or left.sum() >= _LEAST_COMMON * common.sum()):
            common, tested = left, [*tested, column]
    names, rows = list(models), firsts[common]
    scaled = {names[column]: matrix[common, column] / unit[rows] for column in tested}
    comparison = compare(scaled, Overlap.of(table[rows])) if len(tested) > 1 else None
    return Ranking(name, comparison, pd.Series(skill, names).sort_values(kind="stable").to_dict())


def _comparable_scores(table: ForecastTable) -> tuple[str, Floats]:
    """WIS depends on the levels, so only those count that every model states."""
    quantiles = table.quantiles
    members = table.members
    if members is not None and members.sizes.all() and np.array_equal(members.levels, quantiles.levels):
        return "CRPS", members.score(table.y)
    stated = [~np.isnan(quantiles.values[rows]).all(axis=0) for _, rows in table.rows_by_model()]
    shared = np.all(stated, axis=0)
    if not shared.any():
        return "absolute error", np.abs(table.y - quantiles.centre)
    return "WIS", Quantiles(quantiles.values[:, shared], quantiles.levels[shared]).score(table.y)
