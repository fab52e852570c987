"""From a failure to its causes, ranked by the share of the excess misses that each accounts for."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from calibrant.auditing.cause import Cause, ranked
from calibrant.auditing.columns import bin_columns
from calibrant.auditing.evidence import Evidence, draw_halves
from calibrant.auditing.intervals.causes import FINDERS
from calibrant.auditing.intervals.causes.case import Case
from calibrant.auditing.intervals.claim import Claim, complete_rows
from calibrant.auditing.intervals.training import GPFacts, Training
from calibrant.auditing.novelty import find_novelty
from calibrant.auditing.verdict import judge_coverage
from calibrant.core.rows import Inputs, numbers, take, thin
from calibrant.core.sample import Sample
from calibrant.forecasts import Intervals
from calibrant.stats.scores import covered
from calibrant.tables import as_frame

if TYPE_CHECKING:
    from calibrant.gp import GPSummary

_QUICK_ROWS = 2000
_MEASURABLE = 2.0  # standard errors: fewer excess misses than this cannot be divided among causes
_NEGLIGIBLE = 0.02


def diagnose(case: Case) -> list[Cause]:
    """Every cause that the evidence supports, the most harmful first."""
    for find in FINDERS:
        find(case)
    if all(mended is None for _, mended in case.found):
        return ranked(cause for cause, _ in case.found)
    errors, level = case.errors, case.claim.intervals.level
    harm = errors.excess_misses(errors.original)
    # Misses are counted where they are too many, which is at most half of the rows if the total is right.
    measurable = harm > _MEASURABLE * np.sqrt(len(errors) / 2 * level * (1 - level))
    causes = ranked(
        replace(cause, share=max(1 - errors.excess_misses(mended) / harm, 0.0))
        if measurable and mended is not None
        else cause
        for cause, mended in case.found
    )
    if case.claim.normal:  # a wrong shape is a fault of its own, even if this level does not suffer
        return causes
    return causes[:1] + [cause for cause in causes[1:] if cause.share is None or cause.share >= _NEGLIGIBLE]


def quick_causes(
    y: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    *,
    mean: ArrayLike | None = None,
    std: ArrayLike | None = None,
    X: Inputs = None,
    X_train: Inputs = None,
    summary: "GPSummary | None" = None,
    level: float = 0.95,
) -> list[str]:
    """The kinds of cause behind an over- or underconfident verdict, cheaply enough for thousands of models.

    Unlike a full audit it does not search for segments or look at row order, and it studies the errors
    of at most 2,000 rows.

    Parameters
    ----------
    y, lower, upper, mean, std, X, X_train, level
        As in `audit_predictions`. Both bounds are needed.
    summary
        The `summary_` of a `GPRegressor`.

    Examples
    --------
    >>> quick_causes(np.random.default_rng(0).normal(size=1000), -1, 1)
    ['noise_left_out']
    """
    outcomes = numbers(y, "y")
    n = len(outcomes)
    centre, spread = (None if own is None else numbers(own, "mean and std", n) for own in (mean, std))
    intervals = Intervals(numbers(lower, "lower", n), numbers(upper, "upper", n), level, centre, spread)
    sample = Sample(None, outcomes, np.arange(n))
    rows = complete_rows(sample, intervals)
    hit = covered(outcomes, intervals.lower, intervals.upper)[rows]
    verdict = judge_coverage(int(np.count_nonzero(hit)), len(hit), level).verdict
    failed, wrong = verdict == "overconfident", verdict in ("overconfident", "underconfident")
    if not (wrong or (summary is not None and summary.at_bound)):
        return []
    rows = thin(sample.positions[rows], _QUICK_ROWS)
    inputs = as_frame(take(X, rows)) if X is not None and wrong else None
    claim = Claim(Sample(inputs, outcomes[rows], rows), intervals[rows])
    novelty = None
    if failed and inputs is not None and X_train is not None:
        novelty = find_novelty(inputs, outcomes[rows], X_train)
    training = Training(novelty, None if summary is None else GPFacts.of(summary))
    columns = bin_columns(inputs, claim.derived) if failed else []
    evidence = Evidence(claim.sample, claim.checks, columns, draw_halves(claim.checks, 0))
    case = Case(claim, evidence, verdict, failed, training=training, ordered=False)
    return [cause.kind for cause in diagnose(case)]
