"""Audited rows that are exact copies of one another, where no groups say so."""

from calibrant.auditing.cause import Cause
from calibrant.auditing.intervals.causes.case import Case

_LEAST_SHARE = 0.1


def find(case: Case) -> None:
    """Copies, if there are many and something has failed."""
    repeated, n = case.claim.sample.n_copies, len(case.claim)
    if case.failed and repeated >= _LEAST_SHARE * n:
        cause = Cause(
            "repeated_rows",
            "Repeated rows",
            f"{repeated:,} of the {n:,} audited rows repeat an earlier row, outcome included. "
            "Copies make a model underrate the noise, and make this audit look surer than it is.",
            "Remove the copies before fitting and auditing, or give them one group.",
        )
        case.add(cause)
