"""The one use of the test rows: the winner's errors beside a trivial guess, and its audit."""

from dataclasses import replace

import numpy as np

from calibrant.auditing.intervals.audit import audit_intervals
from calibrant.auditing.intervals.result import AuditResult
from calibrant.auditing.probabilities.audit import audit_classes
from calibrant.auditing.settings import ClassSettings, Settings
from calibrant.core.arrays import Floats
from calibrant.core.sample import Sample
from calibrant.evaluation.choice import Choice
from calibrant.evaluation.losses import Loss
from calibrant.evaluation.measures import Measure, compare_losses, errors_of_classes, errors_of_numbers
from calibrant.evaluation.recommendation.contest import Repairer
from calibrant.evaluation.recommendation.metrics import Metric
from calibrant.evaluation.recommendation.result import Test
from calibrant.evaluation.recommendation.splits import FEW_GROUPS
from calibrant.evaluation.reliability import reliability_of
from calibrant.evaluation.thresholds import threshold_curves
from calibrant.forecasts import Intervals
from calibrant.repair import CalibratedClassifier, CalibratedRegressor
from calibrant.repair.classes.costs import CostMatrix


def judge_numbers(
    model: CalibratedRegressor, train: Sample, test: Sample, target: str, metric: Metric, repairer: Repairer
) -> Test:
    stated = model.predict_forecast(test.X)
    errors = errors_of_numbers(test, stated.prediction, train, repairer.level)
    measure = errors.rmse if metric.loss == "squared" else errors.mae
    return Test(errors, measure, _audit_intervals(test, stated, target, repairer.seed))


def _audit_intervals(test: Sample, stated: Intervals, target: str, seed: int) -> AuditResult | None:
    if np.isnan(stated.width).all():
        return None
    test = replace(test, copies=False)  # a fit makes the same error on each copy, so they count once
    return replace(audit_intervals(test, stated, Settings(random_state=seed)), target=target)


def judge_classes(
    model: CalibratedClassifier, train: Sample, test: Sample, target: str, metric: Metric, repairer: Repairer
) -> Test:
    level, costs, settings = (
        repairer.level,
        repairer.costs,
        ClassSettings(random_state=repairer.seed),
    )
    stated, loss = model.predict_forecast(test.X), repairer.loss(metric)
    errors = errors_of_classes(test, model.predict(test.X), train, costs, level)
    shares = _base_rates(train, loss)
    measure: Measure | None = {"error": errors.error_rate, "cost": errors.cost}.get(loss.name)
    if measure is None:
        if not np.isin(
            test.y, train.y
        ).all():  # no model can foresee a new class, so it gets the guess's chance
            loss = replace(loss, least_chance=float(shares.min()))
        own, guess = (
            loss.per_row(test.y, proba) for proba in (stated.proba, np.tile(shares, (len(test), 1)))
        )
        measure = compare_losses(own, guess, test.dependence, level)
    raw = repaired = reliability_of(
        replace(audit_classes(test, stated, settings), target=target), shares, level
    )
    if model.method_ != "none":
        raw = reliability_of(
            audit_classes(test, model.predictor_.unrepaired(test.X), settings), shares, level
        )
    curves = threshold_curves(test, stated, CostMatrix.of(costs, stated.classes), shares)
    return Test(errors, measure, repaired.audit, raw, repaired, curves)


def _base_rates(sample: Sample, loss: Loss) -> Floats:
    """Half a row is added to each class, so that none is called impossible."""
    assert loss.costs is not None
    counts = sample.dependence.weighted(sample.y == loss.costs.classes[:, None]).sum(axis=1) + 0.5
    return counts / counts.sum()


def beats_baseline(choice: Choice, loss: Loss) -> bool:
    """Whether the whole interval of the corrected loss lies below the loss of the best fixed answer."""
    tested = choice.trials.sample[choice.trials.rows]
    if loss.costs is None:
        guess = tested.dependence.mean(tested.y) if loss.name == "squared" else np.median(tested.y)
    else:
        shares = _base_rates(tested, loss)
        guess = loss.costs.classes[shares.argmax()] if loss.name == "error" else shares
    fixed = tested.dependence.mean(loss.per_row(tested.y, np.array([guess] * len(tested))))
    return bool(tested.n_independent >= FEW_GROUPS and choice.corrected.high < fixed)
