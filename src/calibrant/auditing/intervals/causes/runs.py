"""Misses that come in runs."""

from dataclasses import replace

import numpy as np

from calibrant.auditing.cause import Cause
from calibrant.auditing.intervals.causes.case import Case
from calibrant.auditing.intervals.causes.errors import bin_means
from calibrant.auditing.order import Runs, find_runs
from calibrant.core.wording import percent


def find(case: Case) -> None:
    """Runs, unless neighbouring rows are alike only in a column that is already blamed."""
    if not case.ordered or case.runs is None:
        return
    checks, errors = case.claim.checks, case.tamed_errors
    blamed = {name for cause, _ in case.found for name in cause.columns}
    columns = [column.codes.astype(np.intp) for column in case.evidence.columns if column.name in blamed]
    rate = checks.rate
    for codes in columns:
        rate = np.maximum(rate, bin_means(codes, checks.event.astype(float))[codes])
        errors = errors - bin_means(codes, errors)[codes]
    given = replace(case.evidence, checks=replace(checks, rate=rate))
    if not columns or find_runs(given, errors if case.claim.normal else None):
        case.add(_cause(case.runs, timed=case.claim.sample.time is not None))


def _cause(runs: Runs, timed: bool) -> Cause:
    if runs.correlation is None:
        evidence = (
            f"A miss is followed by another {percent(runs.repeated)} of the time ({runs.n:,} cases), "
            f"against {percent(runs.expected)} if rows were independent."
        )
    else:
        evidence = f"Successive errors have a correlation of {runs.correlation:.2f}."
    if timed:
        remedy = "Use recent errors as inputs, and expect bad spells even when coverage is right on average."
    else:
        remedy = (
            "Name the time or group column (--time, --group). Without it the confidence limits here are "
            "too narrow. If the rows are only sorted by some column, look at that column."
        )
    title = f"Dependence in {'time' if timed else 'row order'}: errors come in runs"
    return Cause("dependence", title, evidence, remedy)
