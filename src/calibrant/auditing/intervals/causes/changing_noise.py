"""Noise that changes from row to row while the intervals do not."""

import numpy as np

from calibrant.auditing.cause import Cause
from calibrant.auditing.intervals.causes.case import Case
from calibrant.auditing.intervals.causes.errors import CALMEST, FEWEST_ROWS, Pattern
from calibrant.core.wording import times

LEAST_RATIO = 1.3
"""Between the noisiest rows and the calmest. Less costs 95% intervals under two points anywhere."""

_MOST_PATTERNS = 3


def find(case: Case) -> None:
    """One cause for all patterns in the spread of the errors, named after the largest."""
    if not case.explainable:
        return
    errors = case.errors
    scale, leading = np.ones(len(errors)), None
    for _ in range(_MOST_PATTERNS):
        pattern = errors.pattern(errors.sizes(errors.residual / scale))
        if pattern is None or pattern.by_row.max() < LEAST_RATIO * pattern.by_row.min():
            break
        leading = leading or _cause(pattern)
        scale = scale * np.maximum(pattern.by_row / pattern.by_row.mean(), CALMEST)
    if leading is not None:
        case.add(leading, errors.take_out(scale=scale))


def _cause(pattern: Pattern) -> Cause | None:
    partition = pattern.partition
    codes = np.flatnonzero(np.bincount(pattern.parts) >= FEWEST_ROWS)
    if len(codes) < 2:
        return None
    noisy, calm = codes[pattern.means[codes].argmax()], codes[pattern.means[codes].argmin()]
    wide, narrow = pattern.means[[noisy, calm]] * np.sqrt(np.pi / 2)  # mean distances as standard deviations
    return Cause(
        "heteroscedastic_noise",
        f"Noise changes with {pattern.subject}, and the intervals do not follow it",
        f"Errors are {times(wide)} as large as the intervals assume for {partition.describe_part(noisy)}, "
        f"and {times(narrow)} for {partition.describe_part(calm)}.",
        "Let the width vary from row to row: a locally scaled repair or conformalised quantiles.",
        partition.names,
    )
