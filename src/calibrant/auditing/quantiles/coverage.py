"""One model's coverage at every level, its lean, and the verdict on all of them together."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from calibrant.auditing.quantiles.trial import Trial, View
from calibrant.auditing.verdict import Judgement, Verdict, judge_coverage
from calibrant.core.arrays import Floats
from calibrant.core.results import plain_fields
from calibrant.forecasts.claims import Claim, Outcomes
from calibrant.forecasts.layouts.table import ForecastTable

WORST_FIRST: tuple[Verdict, ...] = ("overconfident", "biased", "underconfident", "inconclusive", "holds")
FAILURES = WORST_FIRST[:3]
# Twice the promised misses are not passed over if a test at this confidence finds them.
_ALARMING, _PROBABLY = 2.0, 0.9
_MOSTLY_TIED = 0.25
_FURTHEST = 3.0  # standard deviations; errors beyond it count alike where only their pattern matters


@dataclass(frozen=True)
class Level:
    """A claim and its coverage. Unlike `coverage`, `judgement` shares out outcomes that equal a bound."""

    claim: Claim
    coverage: float
    below: float
    above: float
    judgement: Judgement
    verdict: Verdict
    """The judgement's, once the number of levels and models is allowed for."""
    alarming: bool
    """Whether the shortfall is large and probably real, though there are too few dates for a verdict."""

    def to_dict(self) -> dict[str, Any]:
        """Its own figures, between those of the claim and of the judgement."""
        return {
            **plain_fields(self.claim, "level", "side"),
            **plain_fields(self, "coverage", "below", "above", "verdict", "alarming"),
            **plain_fields(self.judgement, "n", "effective_n"),
            "coverage_with_ties_shared": self.judgement.coverage,
            "confidence_interval": (self.judgement.low, self.judgement.high),
        }


@dataclass(frozen=True)
class Lean:
    """The shares of outcomes above and below the innermost quantiles, and the test of their balance."""

    above: float
    below: float
    excess: float
    """The imbalance as a share of both; positive if the forecasts are too low."""
    p_value: float
    of_mean: bool = False
    """Whether `excess` is instead the share by which the outcomes' total exceeds the stated means'."""


def judge_level(trial: Trial, claim: Claim, confidence: float, tolerance: float, risk: float) -> Level:
    """A claim's coverage. `tolerance` is a share of its misses, and `risk` the chance of a false failure."""
    views, outcomes = trial.views(), trial.outcomes(claim)

    def judged(view: View, sure: float) -> Judgement:
        return judge_claim(trial, outcomes, view, sure, tolerance)

    judgement = judged(views[0], confidence)
    gap = judgement.coverage - claim.level
    suspected: Verdict = "overconfident" if gap < 0 else "underconfident"
    verdict: Verdict = "holds" if judgement.verdict == "holds" else "inconclusive"
    tried = (judged(view, 1 - risk / len(views)) for view in views if outcomes.stated[view[0]].any())
    if abs(gap) > judgement.tolerance and any(own.verdict == suspected for own in tried):
        verdict = suspected
    large = verdict == "inconclusive" and 1 - judgement.coverage >= _ALARMING * claim.rate
    alarming = large and judged(views[0], _PROBABLY).verdict == suspected
    below, above, missed = map(outcomes.share, (outcomes.below, outcomes.above, outcomes.outside))
    return Level(claim, 1 - missed, below, above, judgement, verdict, alarming)


def judge_claim(
    trial: Trial, outcomes: Outcomes, view: View, confidence: float, tolerance: float
) -> Judgement:
    """The claim's coverage in one view, with limits that allow for overlap.

    A randomised PIT would count some of the outcomes that equal a bound as misses. Quantiles do not say how
    many, so the share is taken that fits the promise best.
    """
    rows, overlap = view
    claim, stated = outcomes.claim, outcomes.stated[rows]
    overlap = overlap if stated.all() else overlap[stated]
    outside, not_inside = outcomes.outside[rows][stated], outcomes.not_inside[rows][stated]
    error = trial.error[rows][stated]
    n = len(outside)
    misses = float(np.clip(claim.rate * n, outside.sum(), not_inside.sum()))
    event = not_inside if misses == not_inside.sum() else outside
    # Rare misses may by luck include none of the shocks that all series share. The errors' sizes show those.
    sizes = np.clip(np.abs(error) if claim.side == "both" else error, -_FURTHEST, _FURTHEST)
    cautious = overlap.effect(sizes.astype(float), confidence)
    seen = overlap.effect(event, confidence) if 0 < event.sum() < n else cautious
    effects = (max(seen, cautious), seen)
    allowed = tolerance * min(claim.rate, claim.level)
    judgement = judge_coverage(n - misses, n, claim.level, confidence, allowed, design_effects=effects)
    return replace(judgement, units=("dates", overlap.n_dates)) if overlap.n_dates < n else judgement


def find_lean(trial: Trial) -> Lean | None:
    """Whether outcomes fall on one side too often. Ties count in the forecast's favour."""
    quantiles = trial.table.quantiles
    middle = np.flatnonzero((quantiles.levels == 0.5) & ~np.isnan(quantiles.values).all(axis=0)).tolist()
    intervals = [Claim(0.0, column, column) for column in middle]
    intervals += [claim for claim in trial.claims if claim.side == "both"]
    if not intervals or not trial.claims:
        return None
    fell = trial.outcomes(intervals[0])
    above, below = fell.share(fell.above), fell.share(fell.below)
    if (mean := _mean_of_counts(trial.table, fell)) is not None:
        terms = (trial.table.y - mean) / trial.unit
        excess = float(terms.sum() / (np.maximum(mean, 1e-9) / trial.unit).sum())
        p_value = min(2 * trial.above_zero(np.sign(excess) * terms), 1.0)
        return Lean(above, below, excess, p_value, of_mean=True)
    up = fell.above * 1.0 - (fell.below | fell.on_lower)
    down = fell.below * 1.0 - (fell.above | fell.on_upper)
    terms, sign = (up, 1) if up.mean() >= down.mean() else (down, -1)
    excess = max(float(terms.sum()), 0.0) / max(fell.not_inside.sum(), intervals[0].rate * fell.stated.sum())
    return Lean(above, below, sign * excess, min(2 * trial.above_zero(terms), 1.0))


def _mean_of_counts(table: ForecastTable, fell: Outcomes) -> Floats | None:
    """Quantiles of small counts mostly tie, and hide a bias that the mean shows. A fraction is no median."""
    mean, members = table.quantiles.mean, table.members
    if (fell.on_lower | fell.on_upper).mean() < _MOSTLY_TIED or (table.y % 1).any() or (table.y < 0).any():
        return None
    if members is not None and members.sizes.all():
        return np.nanmean(members.values, axis=1)
    return mean if mean is not None and not np.isnan(mean).any() and (mean % 1).any() else None


def worst(verdicts: list[Verdict]) -> Verdict:
    """The verdict that speaks for several. With none, nothing was claimed."""
    return min(verdicts, key=WORST_FIRST.index, default="inconclusive")
