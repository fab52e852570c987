"""Setting a checked repair beside the audit of what it repairs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from calibrant.auditing.intervals.audit import audit_intervals, drawn_rows, judge_claim
from calibrant.auditing.intervals.claim import Claim, complete_rows
from calibrant.auditing.intervals.coverage import CoverageTables
from calibrant.auditing.intervals.result import AuditResult, Change, Figures, Repair
from calibrant.auditing.settings import Settings
from calibrant.core.sample import Sample
from calibrant.forecasts import Intervals, compare


def with_repair(
    result: AuditResult,
    sample: Sample,
    before: Intervals,
    after: Intervals,
    description: str,
    candidates: Sequence[Mapping[str, Any]] = (),
    *,
    kept_given: bool = False,
    updated: Intervals | None = None,
    horizon: str = "",
    random_state: int = 0,
) -> AuditResult:
    """Audit the intervals `after` a repair, on audited rows that took no part in it.

    For rows in time, `after` is what the saved repair gives with no updates, checked as far ahead as
    `horizon` says (such as "90 days"), and `updated` what it gives when it learns each outcome.
    """
    settings = Settings(result.judgement.confidence, result.judgement.tolerance, random_state)
    places = pd.Index(result.positions).get_indexer(sample.positions)
    rows = np.arange(len(sample))[complete_rows(sample, after)]
    rows = rows[places[rows] >= 0]
    places, sample = places[rows], sample[rows]
    was, now = Claim(sample, before[rows], settings), Claim(sample, after[rows], settings)

    changes = []
    for finding in result.findings:
        here = finding.segment.holds(places)
        changes.append(Change(int(here.sum()), 1 - was.checks[here].observed, 1 - now.checks[here].observed))
    scores = {"before": was.checks.score, "after": now.checks.score}
    repair = Repair(
        description=description,
        candidates=tuple(candidates),
        kept_given=kept_given,
        coverage_before=1 - was.checks.observed,
        mean_width_before=sample.dependence.mean(was.intervals.width),
        interval_score_before=was.checks.mean_score,
        comparison=compare(scores, sample.dependence, "before"),
        findings=tuple(changes),
        horizon=horizon,
        with_updates=None if updated is None else figures_of(Claim(sample, updated[rows], settings)),
        ranges=CoverageTables([column[places] for column in result.columns], now.checks),
        drawn_before=drawn_rows(was),
    )
    repaired = audit_intervals(sample, now.intervals, settings)
    repaired = replace(repaired, target=result.target, source=result.source)
    return replace(result, repaired=repaired, repair=repair)


def figures_of(claim: Claim) -> Figures:
    """The verdict and the main figures, with no search for where and why."""
    judgement = judge_claim(claim)[0]
    width = claim.sample.dependence.mean(claim.intervals.width)
    return Figures(len(claim), judgement.verdict, judgement.coverage, width, claim.checks.mean_score)
