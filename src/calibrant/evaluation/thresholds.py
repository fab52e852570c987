"""What acting on a probability gives at each threshold: the ROC, precision and recall, and the cost."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

from calibrant.core.arrays import Floats, Mask
from calibrant.core.sample import Sample
from calibrant.forecasts import Probabilities
from calibrant.repair.classes.costs import CostMatrix

_POINTS = 101
_MOST_CLASSES = 6  # more curves than this cannot be told apart


@dataclass(frozen=True)
class Thresholds:
    """One class against the others. A row is called `event` when its chance is above the threshold.

    `table` has the `recall`, `false_alarms` and `precision` at each `threshold`. With two classes it also
    has the mean `cost`, and `used` is the threshold at which the model decides.
    """

    event: object
    share: float
    auc: float
    average_precision: float
    used: float | None
    table: pd.DataFrame


def threshold_curves(
    sample: Sample, stated: Probabilities, costs: CostMatrix, shares: Floats
) -> list[Thresholds]:
    """For the rarer of two classes, or else for the commonest few, by their `shares` in training."""
    truth = stated.truth(sample.y)
    weight = sample.relative_weight / len(sample)
    order, is_pair = np.argsort(-shares, kind="stable"), len(shares) == 2
    curves = []
    for column in order[1:] if is_pair else order[:_MOST_CLASSES]:
        happened, chance = truth == column, stated.proba[:, column]
        if happened.all() or not happened.any():
            continue
        prices = costs.values[np.ix_([1 - column, column], [1 - column, column])] if is_pair else None
        used = None if prices is None else _break_even(prices)
        curve = Thresholds(
            event=stated.classes.tolist()[column],
            share=float(weight @ happened),
            auc=float(roc_auc_score(happened, chance, sample_weight=weight)),
            average_precision=float(average_precision_score(happened, chance, sample_weight=weight)),
            used=used,
            table=_table(happened, chance, weight, prices, used),
        )
        curves.append(curve)
    return curves


def _break_even(prices: Floats) -> float | None:
    """The chance above which deciding for the second class costs less. None if no threshold decides."""
    false_alarm, miss = prices[0, 1] - prices[0, 0], prices[1, 0] - prices[1, 1]
    return float(false_alarm / (false_alarm + miss)) if min(false_alarm, miss) > 0 else None


def _table(
    happened: Mask, chance: Floats, weight: Floats, prices: Floats | None, used: float | None
) -> pd.DataFrame:
    even = np.linspace(0, 1, _POINTS)
    thresholds = np.unique([*even, *np.quantile(chance, even, method="lower"), used or 0])
    order = np.argsort(chance)
    below = np.searchsorted(chance[order], thresholds, side="right") * (thresholds > 0)
    misses, passes = (
        np.append(0, np.cumsum((weight * rows)[order]))[below] for rows in (happened, ~happened)
    )
    events = weight @ happened
    hits, alarms = (events - misses).clip(0), (1 - events - passes).clip(0)
    table = pd.DataFrame(
        {"threshold": thresholds, "recall": hits / events, "false_alarms": alarms / (1 - events)}
    )
    table["precision"] = hits / np.where(below < len(chance), hits + alarms, np.nan)
    if prices is not None:
        table["cost"] = prices.ravel() @ [passes, alarms, misses, hits]
    return table
