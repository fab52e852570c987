"""Where probabilities fail: the shared search, asked about the event, or about a few of many classes."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from calibrant.auditing.error_budget import ERROR_BUDGET
from calibrant.auditing.evidence import Evidence
from calibrant.auditing.findings import Finding, find_places
from calibrant.auditing.predictability import shrunk_means
from calibrant.auditing.probabilities.cells import Cells
from calibrant.auditing.probabilities.claim import Claim, rates_clause, subject
from calibrant.auditing.probabilities.verdict import Question
from calibrant.auditing.segments import MOST_FINDINGS
from calibrant.core.arrays import Mask, Positions
from calibrant.core.budget import BUDGET
from calibrant.core.rows import thin
from calibrant.core.wording import row_count
from calibrant.forecasts import Checks
from calibrant.forecasts.comparison import SIGNIFICANCE

_CLASSES_SEARCHED = 3


@dataclass(frozen=True)
class Gap(Finding):
    """A place where `label` happens more or less often than stated. None stands for the likeliest class."""

    _derived = ("description",)

    label: str | None
    column: int | None = field(repr=False)
    harm: float
    """The log loss, summed over its rows, that correcting its odds would remove."""

    @property
    def description(self) -> str:
        """Such as "age 70 or more: 'ill' was given 4.0% and happened in 11% of 812 rows"."""
        return f"{self.where}: {subject(self.label)} was {rates_clause(self)} of {row_count(self.n)}"


@dataclass(frozen=True, eq=False)
class OddsChecks(Checks):
    """Checks whose rates differ widely by row. Testing their mean as one rate would miss most faults."""

    def fails_in(self, inside: Mask) -> float:
        """The p-value for the odds being higher `inside` than stated, and more so than elsewhere."""
        if not inside.any() or (shift := Cells.of(self[inside]).level).size <= np.log1p(self.tolerance):
            return 1.0
        variance = self.dependence.weighted(self.rate * (1 - self.rate))
        contrast = inside - variance[inside].sum() / (variance.sum() or 1.0)
        terms = contrast * (self.event - self.rate)
        spread = float(np.square(contrast) @ variance)
        return max(shift.p_value / 2, self.dependence.positive_sum(terms, spread))


def beyond_overall(question: Question, failed: bool) -> Checks:
    """The checks to search. After a failure overall, every place would show it, so it is taken out first."""
    cells = question.cells
    checks = OddsChecks(**vars(cells.checks))
    if not failed:
        return checks
    intercept, slope, _ = cells.line
    return replace(checks, rate=special.expit(intercept + slope * cells.log_odds)[cells.cell_of_row])


def find_gaps(claim: Claim, evidence: Evidence, failed: bool, confidence: float) -> tuple[list[Gap], bool]:
    """The confirmed places, the most harmful first; and whether the inputs foretell gaps at all."""
    if not evidence.columns:
        return [], False
    questions = _worth_searching(claim, evidence, failed)
    gaps, foretold = [], False
    for question in questions:
        places = find_places(replace(evidence, checks=beyond_overall(question, failed)), confidence, True)
        if (overall := places.predictability) is not None:
            foretold |= overall.p_value * len(questions) <= ERROR_BUDGET["predictability"]
        for finding in places.findings:
            finding = replace(finding, p_value=finding.p_value * len(questions))
            if finding.p_value <= ERROR_BUDGET["findings"]:
                gaps.append(_against_stated(finding, claim, question, evidence.halves[1]))
    return _distinct(sorted(filter(None, gaps), key=lambda gap: -gap.harm)), foretold


def _worth_searching(claim: Claim, evidence: Evidence, failed: bool) -> list[Question]:
    """The main question, and the classes that look most uneven on the half that confirms nothing."""
    main, *classes = claim.questions
    rows = thin(evidence.halves[0], BUDGET.tested)
    if len(classes) <= _CLASSES_SEARCHED or not len(rows):
        return [main, *classes[:_CLASSES_SEARCHED]]
    codes = [column.parts(rows) for column in evidence.columns]

    def unevenness(question: Question) -> float:
        checks = beyond_overall(question, failed)[rows]
        residuals = checks.event - checks.rate
        return max(shrunk_means(own, residuals)[1] for own in codes) / (residuals.var() or 1.0)

    return [main, *sorted(classes, key=unevenness, reverse=True)[:_CLASSES_SEARCHED]]


def _against_stated(finding: Finding, claim: Claim, question: Question, confirming: Positions) -> Gap | None:
    """The finding with the stated rates, unless those are right there, or off in the other direction."""
    checks = question.cells.checks[np.flatnonzero(finding.segment.holds())]
    shift = Cells.of(checks).level
    if shift.size * np.sign(finding.excess) <= np.log1p(claim.tolerance):
        return None
    held = Cells.of(question.cells.checks[confirming[finding.segment.holds(confirming)]]).level
    if held.size * finding.excess <= 0 or held.p_value / 2 > SIGNIFICANCE:
        return None
    weight = abs(finding.excess / (finding.observed - finding.promised))
    finding = replace(
        finding,
        promised=checks.promised,
        excess=(checks.observed - checks.promised) * weight,
        p_value=max(finding.p_value, held.p_value / 2),
    )
    harm = shift.gain * weight / len(checks)
    return Gap(**vars(finding), label=claim.label(question.column), column=question.column, harm=harm)


def _distinct(gaps: list[Gap]) -> list[Gap]:
    """What one class gains in a place, another loses there. That is one finding."""
    kept: list[Gap] = []
    for gap in gaps:
        others = [own.segment.holds() for own in kept if own.column != gap.column]
        if not others or np.any(others, axis=0)[gap.segment.holds()].mean() <= 0.5:
            kept.append(gap)
    return kept[:MOST_FINDINGS]
