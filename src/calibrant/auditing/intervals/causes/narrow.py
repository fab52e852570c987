"""Intervals that are too narrow even for ordinary errors."""

import numpy as np

from calibrant.auditing.cause import Cause
from calibrant.auditing.intervals.causes.case import Case
from calibrant.core.wording import times

_LEAST_ALONE = 1.03  # when nothing else explains the verdict
_LEAST_BESIDE_OTHERS = 1.1  # what other patterns leave over is never exactly one


def find(case: Case) -> None:
    """Only if the typical row is too narrow as well, and not just the noisy ones or the largest errors."""
    if case.verdict != "overconfident" or not case.explainable:
        return
    errors = case.errors
    explained = any(mended is not None for _, mended in case.found)
    least = _LEAST_BESIDE_OTHERS + 2 / np.sqrt(len(errors)) if explained else _LEAST_ALONE
    centred = errors.original - errors.shift
    typical = errors.widening(np.where(errors.failing, errors.residual, centred / errors.scale))
    ratio = min(typical, errors.widening(errors.scale * errors.residual))
    if case.named("overfitting") or not ratio >= least:
        return
    if case.claim.symmetric:
        title = "Noise is left out of the intervals, or underestimated"
        check = "Check that these are intervals for a new observation, not for the mean."
    elif case.claim.side == "both":
        title = "The bounds are too tight throughout, as overfitted ones are"
        check = "Check the level that they were made for, and whether they cover the training rows better."
    else:
        title, check = "The bounds are too tight throughout", "Check the level that they were made for."
    cause = Cause(
        "noise_left_out",
        title,
        f"Ordinary errors are {times(ratio)} as large as the bounds allow for.",
        f"{check} A conformal repair moves the bounds out as far as they need.",
    )
    case.add(cause, errors.shift + centred / ratio)
