"""Where a promise fails: segments from one half of the rows, confirmed on the other."""

from dataclasses import dataclass, field, replace

import numpy as np

from calibrant.auditing.error_budget import ERROR_BUDGET
from calibrant.auditing.evidence import Evidence
from calibrant.auditing.predictability import Predictability, predict_events
from calibrant.auditing.segments import Segment, search_segments
from calibrant.core.results import Record
from calibrant.stats.estimates import exact_interval


@dataclass(frozen=True)
class Finding(Record):
    """A place where an event is not as frequent as promised.

    The counts and rates are of all its rows, so that a reader can reproduce them. The search favours places
    that look bad by luck, so the limits and the p-value come from the confirming rows alone.
    """

    columns: tuple[str, ...]
    where: str
    """The place in words, such as "distance 20 or more"."""
    n: int
    share: float
    """The share of all rows that lie here."""
    observed: float
    """The event's rate here. For intervals and sets the event is a miss."""
    promised: float
    """The rate that was promised here."""
    observed_elsewhere: float
    excess: float
    """How many more events there are than promised; negative if there are fewer."""
    n_confirming: int
    """The rows here that the search did not see."""
    observed_confirming: float
    observed_low: float
    observed_high: float
    p_value: float
    segment: Segment = field(repr=False, compare=False)


@dataclass(frozen=True)
class Places:
    """The confirmed findings, the most harmful first, and the overall test."""

    findings: list[Finding]
    predictability: Predictability | None

    @property
    def predictable(self) -> bool:
        """Whether the inputs, taken together, tell where the promise is broken."""
        return self.predictability is not None and self.predictability.predictable

    @property
    def fails(self) -> bool:
        """Whether either shows that the promise is broken somewhere."""
        return bool(self.findings) or self.predictable


def find_places(evidence: Evidence, confidence: float, both_directions: bool = False) -> Places:
    """Find where the event is too common, or with `both_directions` also too rare, within the budget."""
    directions = [evidence]
    if both_directions:
        directions.append(replace(evidence, checks=evidence.checks.opposite()))
    findings, tests = [], []
    for direction in directions:
        segments = search_segments(direction)
        for segment, p_value in _confirmed(direction, segments, 1 / len(directions)):
            findings.append(_finding(evidence, segment, p_value, confidence))
        tests.append(predict_events(direction, segments, 1 / len(directions)))
    overall = min(filter(None, tests), key=lambda test: test.p_value, default=None)
    return Places(sorted(findings, key=lambda finding: -abs(finding.excess)), overall)


def _confirmed(evidence: Evidence, segments: list[Segment], share: float) -> list[tuple[Segment, float]]:
    """The segments that also fail on the other half, and their p-values for a `share` of the budget."""
    rows = evidence.halves[1]
    event = evidence.checks.event[rows]
    unexplained = np.ones(len(rows), dtype=bool)
    confirmed = []
    for rank, segment in enumerate(segments):
        # The first segment is the likeliest to be real, so it gets half of the budget.
        weight = 0.5 / (len(segments) - 1) if rank else max(0.5, 1 / len(segments))
        here = segment.holds(rows)
        if np.count_nonzero(event & here & unexplained) <= np.count_nonzero(event & here) / 2:
            continue  # mostly the same events as an earlier finding
        p_value = evidence.checks[rows[unexplained]].fails_in(here[unexplained]) / (weight * share)
        if p_value <= ERROR_BUDGET["findings"]:
            confirmed.append((segment, p_value))
            unexplained &= ~here
    return confirmed


def _finding(evidence: Evidence, segment: Segment, p_value: float, confidence: float) -> Finding:
    checks, held = evidence.checks, evidence.halves[1]
    here = segment.holds()
    own, confirming = checks[np.flatnonzero(here)], checks[held[here[held]]]
    sizes = len(confirming) / np.array(confirming.dependence.design_effects(confirming.event, confidence))
    low, high = exact_interval(confirming.observed * sizes, sizes, confidence)
    return Finding(
        columns=segment.names,
        where=segment.describe_part(),
        n=len(own),
        share=len(own) / len(checks),
        observed=own.observed,
        promised=own.promised,
        observed_elsewhere=checks.dependence[~here].mean(checks.event[~here]),
        excess=(own.observed - own.promised) * checks.dependence.mean(here) * len(checks),
        n_confirming=len(confirming),
        observed_confirming=confirming.observed,
        observed_low=float(low[1]),
        observed_high=float(high[0]),
        p_value=p_value,
        segment=segment,
    )
