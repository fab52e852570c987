"""Errors of another shape than a prediction plus and minus a margin assumes."""

import numpy as np
from scipy import special

from calibrant.auditing.cause import Cause
from calibrant.auditing.error_budget import EXPLANATION
from calibrant.auditing.intervals.causes.case import Case
from calibrant.auditing.intervals.claim import median, robust_spread
from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.core.wording import percent

_LOPSIDED = 2.5  # far errors in the long tail for each in the short one
_NORMAL_TAILS = 0.0054  # twice the normal share beyond three deviations, since the spread is estimated
_HEAVY = 0.009
_HEAVY_AFTER_SCALING = 0.02  # changing noise is removed in steps, and the rest looks like heavy tails


def find(case: Case) -> None:
    """Skew and heavy tails. Quantiles claim no shape, so they are never faulted for one."""
    if case.explainable and case.claim.symmetric:
        _find_skew(case)
        _find_heavy_tails(case)


def _beyond(residual: Floats, deviations: float) -> tuple[Mask, Mask]:
    centre, reach = median(residual), deviations * robust_spread(residual)
    return residual < centre - reach, residual > centre + reach


def _ranks(values: Floats) -> Positions:
    return np.argsort(np.argsort(values))


def _find_skew(case: Case) -> None:
    errors = case.errors
    low, high = _beyond(errors.residual, 2.0)
    short, long = sorted([low, high], key=np.count_nonzero)
    far = low | high
    lopsided = long.sum() >= _LOPSIDED * short.sum()
    if not lopsided or errors.dependence[far].exceeds(long[far], 0.5) > EXPLANATION / 2:
        return
    cause = Cause(
        "skew",
        f"Skewed errors, with a long {'upper' if long is high else 'lower'} tail",
        f"Of the errors more than two typical deviations from the median, {percent(high[far].mean(), 0)} lie "
        f"above it and {percent(low[far].mean(), 0)} below.",
        "Calibrate each tail on its own, or transform the target (a logarithm, if it is positive).",
    )
    # Mended, the long tail is the mirror image of the short one.
    mirrored = 2 * median(errors.residual) - np.sort(errors.residual)[::-1][_ranks(errors.residual)]
    shorter = np.minimum if long is high else np.maximum
    on_long_side = (errors.residual > median(errors.residual)) == (long is high)
    residual = np.where(on_long_side, shorter(errors.residual, mirrored), errors.residual)
    case.add(cause, errors.replace_residual(residual))


def _find_heavy_tails(case: Case) -> None:
    errors = case.errors
    least = _HEAVY_AFTER_SCALING if np.ptp(errors.scale) else _HEAVY
    far = np.logical_or(*_beyond(errors.residual, 3.0))
    if far.mean() < least or errors.dependence.exceeds(far, _NORMAL_TAILS) > EXPLANATION:
        return
    evidence = f"{percent(far.mean())} of the errors lie more than three typical deviations from the median"
    if errors.claim.normal:
        title = "Heavy tails: large errors are too common for a normal distribution"
        evidence += "; normal errors do so 0.3% of the time"
    else:
        title = "Heavy tails: the margin allows for ordinary errors, but not for the large ones"
    cause = Cause(
        "heavy_tails",
        title,
        f"{evidence}.",
        "Take the bounds from the errors' own quantiles, as a conformal repair does, and check the "
        "largest errors for faulty records.",
    )
    normal = special.ndtri((_ranks(errors.residual) + 0.5) / len(errors))
    residual = median(errors.residual) + robust_spread(errors.residual[~far]) * normal
    case.add(cause, errors.replace_residual(residual))
