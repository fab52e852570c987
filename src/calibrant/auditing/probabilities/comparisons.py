"""Probabilities side by side on the same rows: of several forecasters, or before and after a repair."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from calibrant.auditing.probabilities.audit import audit_classes, claim_of
from calibrant.auditing.probabilities.result import Change, Costs, ProbabilityAudit, Repair
from calibrant.auditing.probabilities.scores import score
from calibrant.auditing.probabilities.verdict import judge
from calibrant.auditing.settings import ClassSettings
from calibrant.core.arrays import Floats, Positions
from calibrant.core.dependence import Dependence
from calibrant.core.sample import Sample
from calibrant.forecasts import Probabilities, compare
from calibrant.repair.classes.costs import CostMatrix
from calibrant.stats.estimates import holm

if TYPE_CHECKING:
    from calibrant.repair.classes.estimator import CalibratedClassifier


def with_repair(
    result: ProbabilityAudit,
    model: "CalibratedClassifier",
    sample: Sample,
    before: Probabilities,
    after: Probabilities,
    settings: ClassSettings,
) -> ProbabilityAudit:
    """Add the audit of the probabilities `after` repair, for audited rows that their fits had not seen."""
    places = pd.Index(result.claim.sample.positions).get_indexer(sample.positions)
    again = audit_classes(result.claim.sample[places], after, replace(settings, event=result.event, by=()))
    now = again.claim
    was = replace(now, stated=result.claim.stated[places])
    dependence, changes = now.sample.dependence, []
    for gap in result.findings:
        here = gap.segment.holds(places)
        old, new = was.checks(gap.column)[here], now.checks(gap.column)[here]
        changes.append(Change(int(np.count_nonzero(here)), old.observed, old.promised, new.promised))
    repair = Repair(
        method=model.method_,
        candidates={str(name): loss for name, loss in model.log_losses_.items()},
        before=score(was.stated.proba, was.truth, dependence),
        comparison=compare({"before": was.losses, "after": now.losses}, dependence, "before"),
        findings=tuple(changes),
        level=model.level,
        mean_set_size=model.predictor_.sets_of(after).check(sample).mean_score,
    )
    priced = None
    if settings.costs is not None:
        matrix = CostMatrix.of(settings.costs, after.classes)
        priced = _price(matrix, before.proba, after.proba, after.truth(sample.y), dependence)
    named = None if result.target == "outcome" else result.target
    model.predictor_ = replace(model.predictor_, outcome=named)
    again = replace(again, target=result.target, source=result.source)
    result = _with_avoidable(result, 1 - repair.comparison["after"].relative)
    return replace(result, repaired=again, repair=repair, costs=priced, model=model)


def _with_avoidable(result: ProbabilityAudit, gained: float) -> ProbabilityAudit:
    """A repair that gains more than all causes together shows that they explain only a part."""
    if not gained > result.avoidable:
        return result
    causes = [
        own if own.share is None else replace(own, share=own.share * result.avoidable / gained)
        for own in result.causes
    ]
    return replace(result, causes=causes, avoidable=gained)


def _price(
    matrix: CostMatrix, before: Floats, after: Floats, truth: Positions, dependence: Dependence
) -> Costs:
    """The cost of deciding on the stated probabilities and on repaired ones. Tied decisions share a row."""
    decisions = {"stated": matrix.cheapest(before), "repaired": matrix.cheapest(after)}
    paid = {
        name: (matrix.values[truth] * own).sum(axis=1) / own.sum(axis=1) for name, own in decisions.items()
    }
    comparison = compare(paid, dependence, reference="repaired")
    stated = comparison["stated"]
    return Costs(
        n=len(truth),
        expected=dependence.mean(matrix.expected(before).min(axis=1)),
        stated=stated.score,
        repaired=comparison["repaired"].score,
        saving_low=stated.low,
        saving_high=stated.high,
        changed=dependence.mean(np.any(decisions["stated"] != decisions["repaired"], axis=1)),
    )


def rank_forecasters(
    sample: Sample, forecasts: Mapping[str, Probabilities], settings: ClassSettings
) -> pd.DataFrame:
    """A row for each, the best first, with its scores on its own `n` rows.

    Forecasters with gaps are compared pair by pair on the rows that both have, so that skipping hard days
    gains nothing. `difference`, its limits and `p_value` set each against the best on `n_shared` rows.
    """
    figures, errors = {}, {}
    for name, stated in forecasts.items():
        claim, _ = claim_of(sample, stated, settings)
        judgement = judge(claim.questions, settings.confidence, claim.tolerance)
        quality = score(claim.stated.proba, claim.truth, claim.sample.dependence)
        figures[name] = {"model": name, "n": len(claim), "verdict": judgement.verdict, **asdict(quality)}
        squares = np.square(stated.proba[:, 1] - (stated.truth(sample.y) == 1))
        errors[name] = np.where(pd.isna(sample.y), np.nan, squares)

    def lead(name: str, other: str) -> float:
        gaps = errors[name] - errors[other]
        return sample.dependence[~np.isnan(gaps)].mean(gaps[~np.isnan(gaps)])

    def against(name: str, other: str) -> dict[str, float]:
        rows = ~np.isnan(errors[name] + errors[other])
        pair = {own: errors[own][rows] for own in (name, other)}
        comparison = compare(pair, sample.dependence[rows], other)
        return {"n_shared": comparison.n} | asdict(comparison[name])

    ranked = sorted(errors, key=lambda name: np.nanmean([lead(name, other) for other in errors]))
    table = pd.DataFrame([figures[name] | against(name, ranked[0]) for name in ranked])
    # The best was picked by the same rows, so every pair that it won counts as a test.
    table.loc[1:, "p_value"] = np.minimum(holm(table["p_value"][1:]) * len(ranked) / 2, 1.0)
    return table.drop(columns=["name", "score", "relative"])
