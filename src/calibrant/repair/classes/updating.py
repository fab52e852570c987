"""Following new outcomes: a last global map, learned from the rows since the probabilities last changed."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from calibrant.conformal.sets import SetCalibration
from calibrant.core.arrays import Floats, Positions
from calibrant.core.budget import BUDGET
from calibrant.core.dependence import Dependence
from calibrant.core.errors import InputError
from calibrant.core.rows import take
from calibrant.core.sample import Sample
from calibrant.core.wording import quoted, quoted_listing
from calibrant.forecasts import Probabilities
from calibrant.forecasts.classes import chance_of_outcome, log_losses
from calibrant.repair.classes.repairs import EVIDENCE, Choice, Repair, choose_repair, evidence

_CHANGED = 0.005  # the significance level at which new rows differ from those that sized the sets


@dataclass(frozen=True, eq=False)
class Adjustment:
    """The last map, and the rows that it rests on. Their inputs are the probabilities before it."""

    repair: Repair = field(default_factory=Repair)
    rows: Sample | None = None


def adjust(
    old: Adjustment, calibration: SetCalibration, stated: Probabilities, sample: Sample
) -> tuple[Adjustment, SetCalibration]:
    """Add new rows to those remembered, so that small batches add up. After a clear change, start afresh."""
    new = _outcomes(stated, sample)
    in_use = old.repair(None, new.X)
    rows = new
    if old.rows is not None:
        fresh = _best_map(new)
        losses = log_losses(in_use, new.y), log_losses(fresh.proba, new.y)
        rows = new if evidence(*losses, new.dependence) > EVIDENCE else _joined(old.rows, new)
    rows = rows[-BUDGET.tested :]
    choice = _best_map(rows)
    if choice.repair.map is not None or old.repair.map is not None:
        calibration = _calibration_on(rows, choice.repair(None, rows.X))
    else:
        calibration = _extended(calibration, _calibration_on(new, in_use))
    return Adjustment(choice.repair, rows), calibration


def _outcomes(stated: Probabilities, sample: Sample) -> Sample:
    """Rows with a forecast and an outcome, the latest last: probabilities as inputs, columns as outcomes."""
    truth, known = stated.truth(sample.y), stated.stated & ~pd.isna(sample.y)
    if len(strangers := sample.y[known & (truth < 0)]):
        raise InputError(
            f"The outcome {quoted(strangers[0])} is not among the model's classes, "
            f"{quoted_listing(stated.classes)}. Correct it, or fit the model again."
        )
    if not known.any():
        raise InputError("No row has both a probability and an outcome, so there is nothing to learn from.")
    rows = Sample(stated.proba, truth, sample.positions, sample.weight, sample.groups)
    order = np.arange(len(sample)) if sample.time is None else np.argsort(sample.time, kind="stable")
    return rows[order[known[order]]]


def _best_map(rows: Sample) -> Choice:
    return choose_repair(rows, rows.y, rows.X, ("none", "map"))


def _joined(old: Sample, new: Sample) -> Sample:
    groups: Positions | None = None
    if old.groups is not None or new.groups is not None:
        groups = np.append(old.units, new.units + old.n_independent)
    y = np.append(old.y, new.y)
    return Sample(np.vstack([old.X, new.X]), y, np.arange(len(y)), _joined_weights(old, new), groups)


def _joined_weights(*parts: Sample | SetCalibration) -> Floats | None:
    """Each part's weights, with a mean of one."""
    if all(part.weight is None for part in parts):
        return None
    return np.concatenate([Dependence(weight=part.weight).weighted(np.ones(len(part))) for part in parts])


def _calibration_on(rows: Sample, proba: Floats) -> SetCalibration:
    return SetCalibration(chance_of_outcome(proba, rows.y), rows.y, rows.weight)


def _extended(old: SetCalibration, new: SetCalibration) -> SetCalibration:
    """With the new rows added; or these alone, if they have become harder or easier to classify."""
    from scipy import stats

    if stats.ks_2samp(old.chances, new.chances, method="asymp").pvalue < _CHANGED:
        return new
    chances, truth = np.append(old.chances, new.chances), np.append(old.truth, new.truth)
    kept = slice(-BUDGET.tested, None)
    return SetCalibration(chances[kept], truth[kept], take(_joined_weights(old, new), kept))
