"""The one use of the test rows: the winner's errors beside a trivial guess, and its audit."""

from dataclasses import replace
from functools import partial

import numpy as np

from calibrant.auditing.intervals.audit import audit_intervals
from calibrant.auditing.probabilities.audit import audit_classes
from calibrant.auditing.settings import ClassSettings, Settings
from calibrant.core.arrays import Floats
from calibrant.core.sample import Sample
from calibrant.evaluation.choice import Choice
from calibrant.evaluation.losses import Loss
from calibrant.evaluation.measures import compare_losses, errors_of_classes, errors_of_numbers
from calibrant.evaluation.recommendation.plan import FEW_GROUPS, Plan, Repaired
from calibrant.evaluation.recommendation.result import Tested
from calibrant.evaluation.reliability import reliability_of
from calibrant.evaluation.thresholds import threshold_curves
from calibrant.repair import CalibratedClassifier
from calibrant.repair.classes.costs import CostMatrix


def judge(model: Repaired, train: Sample, test: Sample, target: str, plan: Plan) -> Tested:
    """The figures of a model that was fitted on `train`."""
    if isinstance(model, CalibratedClassifier):
        return _judge_classes(model, train, test, target, plan)
    stated, audit = model.predict_forecast(test.X), None
    errors = errors_of_numbers(test, stated.prediction, train, plan.level)
    if not np.isnan(stated.width).all():
        test = replace(test, copies=False)  # a fit makes the same error on each copy, so they count once
        audit = replace(audit_intervals(test, stated, Settings(random_state=plan.seed)), target=target)
    return Tested(errors, errors.rmse if plan.metric.loss == "squared" else errors.mae, audit)


def _judge_classes(
    model: CalibratedClassifier, train: Sample, test: Sample, target: str, plan: Plan
) -> Tested:
    stated, loss, level = model.predict_forecast(test.X), plan.loss, plan.level
    errors = errors_of_classes(test, model.predict(test.X), train, plan.costs, level)
    shares = _base_rates(train, loss)
    measure = {"error": errors.error_rate, "cost": errors.cost}.get(loss.name)
    if measure is None:
        # No model can foresee a new class, so it gets the trivial guess's chance.
        if not np.isin(test.y, train.y).all():
            loss = replace(loss, least_chance=float(shares.min()))
        trivial = loss.per_row(test.y, np.tile(shares, (len(test), 1)))
        measure = compare_losses(loss.per_row(test.y, stated.proba), trivial, test.dependence, level)
    audit = partial(audit_classes, test, settings=ClassSettings(random_state=plan.seed))
    raw = repaired = reliability_of(replace(audit(stated), target=target), shares, level)
    if model.method_ != "none":
        raw = reliability_of(audit(model.predictor_.unrepaired(test.X)), shares, level)
    curves = threshold_curves(test, stated, CostMatrix.of(plan.costs, stated.classes), shares)
    return Tested(errors, measure, repaired.audit, raw, repaired, curves)


def _base_rates(sample: Sample, loss: Loss) -> Floats:
    """Half a row is added to each class, so that none is called impossible."""
    assert loss.costs is not None
    counts = sample.dependence.weighted(sample.y == loss.costs.classes[:, None]).sum(axis=1) + 0.5
    return counts / counts.sum()


def beats_baseline(choice: Choice, loss: Loss) -> bool:
    """Whether the whole interval of the corrected loss lies below the loss of the best fixed answer."""
    tested = choice.trials.sample[choice.trials.rows]
    if loss.costs is None:
        answer = tested.dependence.mean(tested.y) if loss.name == "squared" else np.median(tested.y)
    else:
        shares = _base_rates(tested, loss)
        answer = loss.costs.classes[shares.argmax()] if loss.name == "error" else shares
    fixed = tested.dependence.mean(loss.per_row(tested.y, np.array([answer] * len(tested))))
    return bool(tested.n_independent >= FEW_GROUPS and choice.corrected.high < fixed)
