"""Whether a repair of classes fares alike in every period of a table.

A rehearsal in time tests the latest rows, which may all be of one season. No average over earlier periods
foretells the next one better, but their range shows how far it can lie from the stated figure.
"""

import math

import numpy as np

from calibrant.core.budget import BUDGET
from calibrant.core.folds import later_folds
from calibrant.core.rows import thin
from calibrant.core.sample import Sample
from calibrant.core.wording import amount, nominal, percent, row_count
from calibrant.forecasts import Checks
from calibrant.repair.classes.predictor import ClassPredictor
from calibrant.workflows.audit.rehearsal import Procedure

_PERIODS = 5  # the first only teaches
_FEWEST_ROWS = 500  # a hundred in each period; with fewer, their figures differ mostly by chance
_MATERIAL = 1.25  # the worst period's log loss over the best's
_STANDARD_ERRORS = 3.0  # allows for picking those two


def notes_on_periods(procedure: Procedure, sample: Sample, level: float) -> list[str]:
    """A warning with the range of the log loss and of the sets' coverage, if periods clearly differ."""
    if sample.time is None or len(sample) < _FEWEST_ROWS:
        return []
    sample = sample[thin(np.arange(len(sample)), BUDGET.tested)]
    periods = _checked_periods(procedure, sample)
    losses = sorted((loss for loss, _ in periods), key=lambda checks: checks.mean_score)
    if len(losses) < 2 or not _differ(losses[0], losses[-1]):
        return []
    coverages = [1 - misses.observed for _, misses in periods]
    return [
        "The figures after repair depend on the period, and the next may be unlike the latest. In "
        f"{len(periods)} periods among {row_count(len(sample))}, each predicted from the rows before it, "
        f"the log loss ran from {amount(losses[0].mean_score)} to {amount(losses[-1].mean_score)}, and the "
        f"{nominal(level)} sets covered from {percent(min(coverages))} to {percent(max(coverages))}. Expect "
        "at least as wide a range, and run `calibrant update` as outcomes come in."
    ]


def _checked_periods(procedure: Procedure, sample: Sample) -> list[tuple[Checks, Checks]]:
    """For each period, the checks of the probabilities and of the sets that the rows before it give."""
    assert sample.moments is not None
    periods = []
    for train, test in later_folds(sample.moments, _PERIODS - 1, 1 / _PERIODS, sample.groups):
        if len(set(sample.y[train])) < 2:
            continue
        later = sample[test]
        try:
            predictor: ClassPredictor = procedure.fit(sample[train]).model.predictor_
            stated = predictor.predict_forecast(later.X)
        except ValueError:  # the first rows may lack the dates, groups or categories that a model needs
            continue
        periods.append((stated.check(later), predictor.sets_of(stated).check(later)))
    return periods


def _differ(best: Checks, worst: Checks) -> bool:
    error = math.hypot(*(own.dependence.standard_error(own.score)[0] for own in (best, worst)))
    is_material = worst.mean_score > _MATERIAL * best.mean_score
    return is_material and worst.mean_score - best.mean_score > _STANDARD_ERRORS * error
