"""The audit of probabilities, beside the Brier score of the trivial guess that `evaluate` compares with."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from calibrant.auditing import ProbabilityAudit, audit_probabilities
from calibrant.core.arrays import Floats
from calibrant.core.errors import check_level
from calibrant.core.results import Record, Reportable
from calibrant.evaluation.estimates import Estimate
from calibrant.evaluation.measures import Measure, compare_losses
from calibrant.evaluation.targets import as_column
from calibrant.forecasts.labels import distinct_labels

_RATE_COLUMNS = ["n", "stated", "observed", "low", "high"]


@dataclass(frozen=True)
class Reliability(Record, Reportable):
    """`verdict` is holds, overconfident, underconfident, miscalibrated or inconclusive.

    `curve` sets stated and observed rates side by side in ranges of probability, and `faults` are the
    ranges, of any class, that are clearly off. The Brier score sums over the classes, so it lies between
    0 and 2. `audit` is the whole audit.
    """

    report_page: ClassVar[str] = "evaluation.steps:reliability_page"

    n: int
    verdict: str
    description: str
    stated: float
    observed: Estimate
    brier: Measure
    curve: pd.DataFrame
    faults: pd.DataFrame
    rows_needed: int | None
    audit: ProbabilityAudit = field(repr=False)


def check_probabilities(
    y: ArrayLike,
    proba: ArrayLike,
    *,
    classes: ArrayLike | None = None,
    y_train: ArrayLike | None = None,
    level: float = 0.95,
    confidence: float = 0.99,
    tolerance: float | None = None,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
) -> Reliability:
    """Judge probabilities for held-out rows with `audit_probabilities`, and compare them with the base rates.

    Parameters
    ----------
    y, proba, confidence, groups, time
        As in `audit_probabilities`. One column is the chance of the second class.
    classes
        The class of each column; by default the columns' names, or else the sorted labels.
    y_train
        The training outcomes, whose shares are the trivial guess.
    level
        Of the confidence limits of the Brier score.
    tolerance
        The gap that is allowed at even odds, such as 0.025. It shrinks with the risk.

    Examples
    --------
    >>> check_probabilities([0, 1] * 500, [0.1] * 1000).verdict
    'miscalibrated'
    """
    y = as_column(y, "y")
    known = y if y_train is None else as_column(y_train, "y_train")
    if classes is None and (np.ndim(proba) == 1 or not isinstance(proba, pd.DataFrame)):
        classes = distinct_labels(np.concatenate([y, known]))
    on_odds = None if tolerance is None else min(4 * check_level(tolerance, "tolerance"), 0.99)
    audit = audit_probabilities(
        y, proba, classes=classes, groups=groups, time=time, confidence=confidence, tolerance=on_odds
    )
    shares = np.mean(audit.claim.stated.truth(known)[:, None] == np.arange(len(audit.classes)), axis=0)
    return reliability_of(audit, shares, check_level(level))


def reliability_of(audit: ProbabilityAudit, shares: Floats, level: float) -> Reliability:
    """An audit, beside the trivial guess that always states the classes' `shares`."""
    claim, judgement = audit.claim, audit.judgement
    truth = np.eye(len(audit.classes))[claim.truth]
    own, trivial = (np.square(stated - truth).sum(axis=1) for stated in (claim.stated.proba, shares))
    off = [test for test in judgement.failures if test.pattern == "range" and test.column is not None]
    faults = pd.DataFrame([vars(test.rate) for test in off], columns=_RATE_COLUMNS)
    return Reliability(
        n=audit.n,
        verdict="miscalibrated" if audit.verdict == "biased" else audit.verdict,
        description=audit.explanation,
        stated=audit.expected,
        observed=Estimate(audit.observed, judgement.overall.low, judgement.overall.high),
        brier=compare_losses(own, trivial, claim.sample.dependence, level),
        curve=pd.DataFrame([vars(rate) for rate in judgement.ranges]),
        faults=faults.assign(**{"class": [audit.classes[test.column] for test in off]}),
        rows_needed=audit.rows_needed,
        audit=audit,
    )
