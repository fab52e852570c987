"""What the search for causes has to go on, and what it has found."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from calibrant.auditing.cause import Cause
from calibrant.auditing.evidence import Evidence
from calibrant.auditing.findings import Finding
from calibrant.auditing.intervals.causes.errors import Errors
from calibrant.auditing.intervals.claim import Claim
from calibrant.auditing.intervals.discrete import Totals
from calibrant.auditing.intervals.training import Training
from calibrant.auditing.order import Runs, find_runs
from calibrant.auditing.verdict import Verdict
from calibrant.core.arrays import Floats

_FAR = 5.0  # standard deviations; one wild error must not decide a test


@dataclass(eq=False)
class Case:
    """An audit so far.

    Valid intervals may well have skewed errors or changing noise. Those are causes only once something has
    `failed`, which is also what keeps the whole report to one error rate.
    """

    claim: Claim
    evidence: Evidence
    verdict: Verdict
    failed: bool
    findings: Sequence[Finding] = ()
    training: Training = field(default_factory=Training)
    totals: Totals | None = None
    ordered: bool = True
    """Whether to look at the order of the rows."""
    found: list[tuple[Cause, Floats | None]] = field(default_factory=list)

    def add(self, cause: Cause, mended: Floats | None = None) -> None:
        """Name a cause, with the errors as they would be if it alone were mended, where that can be told."""
        self.found.append((cause, mended))

    @cached_property
    def errors(self) -> Errors:
        """The errors of a sample of the rows, less the patterns found so far."""
        return Errors(self.claim, self.evidence, self.findings)

    @property
    def explainable(self) -> bool:
        """Whether there is a failure to explain, and enough errors to explain it by.

        A wrong total distorts every error of a count, so it must be mended before more can be told.
        """
        return self.failed and self.totals is None and self.errors.usable

    @cached_property
    def tamed_errors(self) -> Floats:
        """Every row's standardised error, with none missing or wild."""
        return np.clip(np.nan_to_num(self.claim.errors), -_FAR, _FAR)

    @cached_property
    def runs(self) -> Runs | None:
        """Misses in runs. Only a stated distribution says how errors within the interval should behave."""
        return find_runs(self.evidence, self.tamed_errors if self.claim.normal else None)

    def named(self, kind: str) -> bool:
        """Whether a cause of this kind has been found."""
        return any(cause.kind == kind for cause, _ in self.found)
