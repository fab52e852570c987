"""Setting a repair beside the audit of what it repairs."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from calibrant.auditing.probabilities.audit import audit_classes
from calibrant.auditing.probabilities.costs import price
from calibrant.auditing.probabilities.result import Change, ProbabilityAudit, Repair
from calibrant.auditing.probabilities.scores import score
from calibrant.auditing.settings import ClassSettings
from calibrant.core.sample import Sample
from calibrant.forecasts import Probabilities, compare
from calibrant.repair.classes.costs import CostMatrix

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
        priced = price(matrix, before.proba, after.proba, after.truth(sample.y), dependence)
    model.predictor_ = replace(
        model.predictor_, outcome=None if result.target == "outcome" else result.target
    )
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
