"""The audit of intervals: the verdict, then where and why they fail."""

from dataclasses import replace

import numpy as np
import pandas as pd

from calibrant.auditing.breakdown import breakdown_columns
from calibrant.auditing.evidence import Evidence
from calibrant.auditing.findings import find_places
from calibrant.auditing.intervals.causes.case import Case
from calibrant.auditing.intervals.claim import Claim, complete_rows
from calibrant.auditing.intervals.coverage import CoverageTables, Shortfall, breakdown_tables
from calibrant.auditing.intervals.diagnosis import diagnose
from calibrant.auditing.intervals.discrete import Ties, Totals, allow_for_ties, biased_totals, poisson_pit
from calibrant.auditing.intervals.distribution import score_distribution, shape_fails
from calibrant.auditing.intervals.result import AuditResult, DrawnRows
from calibrant.auditing.intervals.training import Training
from calibrant.auditing.ranges import by_unevenness
from calibrant.auditing.settings import DEFAULTS, Settings
from calibrant.auditing.verdict import HARMFUL, Judgement, judge
from calibrant.core.arrays import Floats
from calibrant.core.budget import BUDGET
from calibrant.core.rows import take, thin
from calibrant.core.sample import Sample
from calibrant.core.wording import amount, row_count
from calibrant.forecasts import Intervals
from calibrant.tables import as_frame

_MOST_CHECKED_FOR_COPIES = 100_000  # hashing more rows would take longer than the audit
_NEARLY = 0.95  # an effective number of rows that is this near to another needs no remark


def audit_intervals(
    sample: Sample,
    intervals: Intervals,
    settings: Settings = DEFAULTS,
    training: Training | None = None,
    pit: Floats | None = None,
) -> AuditResult:
    """Judge the coverage of one target's intervals, then look for where and why it fails.

    Rows without an outcome or a bound are left out. `training` is what is known of the model's fit, and
    `pit` each outcome's place in a distribution that the bounds come from.
    """
    rows = complete_rows(sample, intervals)
    breakdowns = [column[rows] for column in breakdown_columns(sample, settings.by)]
    inputs = None if sample.X is None else as_frame(sample.X)
    claim = Claim(replace(sample, X=inputs), intervals, settings, pit)[rows]
    if len(claim) <= _MOST_CHECKED_FOR_COPIES:  # a copy of a searched row could not confirm anything
        claim = replace(claim, sample=claim.sample.with_copies_grouped())
    if pit is None:
        claim = replace(claim, pit=poisson_pit(claim))
    training = (training or Training())[rows]
    checks, n = claim.checks, len(claim)
    judgement, ties, totals = judge_claim(claim)

    evidence = Evidence.of(claim.sample, checks, claim.derived, settings.random_state)
    places = find_places(evidence, settings.confidence)
    failed = judgement.verdict in HARMFUL or places.fails or shape_fails(claim)
    causes = diagnose(Case(claim, evidence, judgement.verdict, failed, places.findings, training, totals))

    columns = by_unevenness(evidence, places.findings)
    stated = claim.intervals.width if claim.side == "both" else claim.bound
    n_below = int(np.count_nonzero(claim.below))
    result = AuditResult(
        n=n,
        n_dropped=len(sample) - n,
        side=claim.side,
        judgement=judgement,
        n_below=n_below,
        n_above=int(np.count_nonzero(checks.event)) - n_below,
        n_crossed=int(np.count_nonzero(claim.intervals.lower > claim.intervals.upper)),
        n_unbounded=int(np.count_nonzero(np.isinf(stated))),
        n_copies=claim.sample.n_copies,
        mean_width=checks.dependence.mean(claim.intervals.width),
        interval_score=checks.mean_score,
        rmse=claim.rmse,
        findings=[Shortfall.of(finding, claim) for finding in places.findings],
        causes=causes,
        predictable=places.predictable,
        predictability=places.predictability,
        ranges=CoverageTables(columns, checks),
        by=breakdown_tables(
            breakdowns, checks, mean_width=claim.intervals.width, interval_score=checks.score
        ),
        ties=ties,
        totals=totals,
        distribution=score_distribution(claim),
        extrapolation=training.extrapolation(claim),
        approximate=training.process is not None and not training.process.exact,
        gp_samples=None if training.process is None else training.process.draws,
        drawn=drawn_rows(claim),
        positions=claim.sample.positions,
        columns=columns,
    )
    return replace(result, notes=(*_notes(result, claim), *training.notes))


def judge_claim(claim: Claim) -> tuple[Judgement, Ties | None, Totals | None]:
    """The judgement of the plain coverage, with a verdict that allows for discrete outcomes."""
    checks = claim.checks
    if claim.sample.copies:  # nobody said that they are not separate observations
        checks = replace(checks, dependence=replace(checks.dependence, groups=None))
    judgement = judge(checks, claim.settings.confidence, claim.sample.dated)
    ties, totals = allow_for_ties(claim, checks), biased_totals(claim)
    if judgement.verdict == "overconfident":
        return judgement, None, totals
    if ties is not None:
        judgement = replace(judgement, verdict=ties.judgement.verdict, p_value=ties.judgement.p_value)
    return judgement if totals is None else replace(judgement, verdict="biased"), ties, totals


def drawn_rows(claim: Claim) -> DrawnRows:
    """A few hundred of the rows; the same ones for any claim about as many."""
    rows = thin(np.arange(len(claim)), BUDGET.drawn)
    X, intervals = take(claim.sample.X, rows), claim.intervals[rows]
    inputs = pd.DataFrame() if X is None else as_frame(X)
    sample, time = claim.sample, None
    if sample.time is not None:
        time = pd.Series(pd.to_datetime(sample.time[rows], unit="D") if sample.dated else sample.time[rows])
    return DrawnRows(sample.y[rows], intervals.lower, intervals.upper, claim.prediction[rows], inputs, time)


def _notes(result: AuditResult, claim: Claim) -> list[str]:
    notes = []
    if result.n_dropped:
        notes.append(f"Left out {row_count(result.n_dropped)} with a missing outcome or bound.")
    if result.n_crossed:
        swapped = " Were lower and upper swapped?" if result.n_crossed > result.n / 2 else ""
        notes.append(
            f"The bounds are crossed (lower above upper) in {row_count(result.n_crossed)}. "
            f"Such an interval is empty and counts as a miss.{swapped}"
        )
    if result.n_unbounded:
        finite = claim.intervals.width[np.isfinite(claim.intervals.width)]
        others = f" The other intervals have a mean width of {amount(finite.mean())}." if len(finite) else ""
        notes.append(
            f"A bound is infinite in {row_count(result.n_unbounded)}. It covers everything on its side, and "
            f"makes the mean width and the interval score infinite.{others}"
        )
    if result.n_copies:
        notes.append(
            f"Exact copies of an earlier row ({result.n_copies:,}) count as rows of their own in the "
            "verdict. If they are not separate observations, remove them or give them one group."
        )
    if (effective := result.judgement.effective_n) < _NEARLY * result.n:
        by_weight = effective > _NEARLY * result.n / claim.sample.dependence.weight_effect
        reason = "The weights differ" if by_weight else "Rows that belong together tend to be missed together"
        notes.append(
            f"{reason}, so the {result.n:,} rows weigh as much as {effective:,.0f} independent, equal ones. "
            "The confidence limits allow for this."
        )
    return notes
