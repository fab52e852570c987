"""Predictions that are off centre, everywhere or along a column."""

import numpy as np

from calibrant.auditing.cause import Cause
from calibrant.auditing.error_budget import EXPLANATION
from calibrant.auditing.intervals.causes.case import Case
from calibrant.auditing.intervals.causes.errors import Errors, Pattern
from calibrant.auditing.intervals.claim import median, quantiles, robust_spread
from calibrant.auditing.intervals.discrete import Totals
from calibrant.core.arrays import Floats, Mask
from calibrant.core.wording import amount, row_count, times

_LEAST_SHIFT = 0.2  # in standard deviations
_LEAST_LOCAL_SHIFT = 0.4
_LOPSIDED = 1.3  # misses on one side for each on the other
_MOST_PATTERNS = 3
_REMEDY = "Shift the predictions, or refit on rows like these. A repair with separate tails corrects it."


def find(case: Case) -> None:
    """One cause for all patterns in the centre of the errors, named after the largest."""
    if case.totals is not None:
        case.add(_wrong_total(case.totals))
        return
    if not case.explainable:
        return
    errors = case.errors
    local, leading = np.zeros(len(errors)), None
    for _ in range(_MOST_PATTERNS):
        residual = errors.residual - local
        pattern = errors.pattern(errors.places(residual))
        if pattern is None or np.ptp(pattern.by_row) < _LEAST_LOCAL_SHIFT:
            break
        leading = leading or _local_cause(errors, pattern)
        if leading is None:
            break
        local = local + pattern.by_row - pattern.by_row.mean()
    overall = _centre(errors, errors.residual - local)
    everywhere = np.ones(len(errors), dtype=bool)
    off_centre = abs(overall) >= _LEAST_SHIFT and _leans(errors, everywhere, _LEAST_SHIFT)
    if off_centre and abs(overall) > local.std():
        evidence = f"Across {row_count(len(case.claim))}, {_offset(errors, everywhere)}."
        leading = Cause("bias", "Bias: the predictions are off centre", evidence, _REMEDY)
    if leading is not None:
        case.add(leading, errors.take_out(local + overall))


def _centre(errors: Errors, residual: Floats) -> float:
    """The shift that balances the two tails. If the middle was claimed too, skew must not pass for one."""
    claim = errors.claim
    if claim.side != "both":
        return median(residual)
    tails = sum(quantiles(residual, claim.tail, 1 - claim.tail)) / 2
    typical = sorted([tails, float(errors.places(residual).mean()), median(residual)])[1]
    return typical if claim.symmetric or abs(typical) < abs(tails) else tails


def _leans(errors: Errors, rows: Mask, least: float) -> bool:
    """Whether the mean, the median and the misses all lie to one side. Skew alone parts the first two."""
    if rows.sum() < 5:
        return False
    residual, places = errors.residual[rows], errors.places(errors.residual)[rows]
    sign = np.sign(places.mean())
    above = np.count_nonzero(residual > errors.limits[1])
    below = np.count_nonzero(residual < errors.limits[0])
    lopsided = above > _LOPSIDED * below if sign > 0 else below > _LOPSIDED * above
    shifted = min(sign * places.mean(), sign * median(residual)) >= least * max(1.0, robust_spread(residual))
    significant = errors.dependence[rows].positive_sum(sign * places, float(places @ places)) <= EXPLANATION
    return bool(shifted and lopsided and significant)


def _local_cause(errors: Errors, pattern: Pattern) -> Cause | None:
    for worst in sorted(np.unique(pattern.parts), key=lambda code: -abs(pattern.means[code]))[:2]:
        rows = pattern.parts == worst
        confirming = rows.copy()
        confirming[errors.searched] = False
        if _leans(errors, confirming, _LEAST_LOCAL_SHIFT):
            return Cause(
                "bias",
                f"Bias that changes with {pattern.subject}",
                f"For {pattern.partition.describe_part(worst)}, {_offset(errors, rows)}.",
                "The model misses a pattern. Add inputs, a more flexible model or, if this is "
                "extrapolation, training rows from there. Wider intervals would only hide it.",
                pattern.partition.names,
            )
    return None


def _offset(errors: Errors, rows: Mask) -> str:
    claim, chosen = errors.claim, errors.rows[rows]
    offset = float(np.median(claim.sample.y[chosen] - claim.prediction[chosen]))
    lone = "the middle of their interval" if claim.side == "both" else "their bound"
    origin = lone if claim.intervals.mean is None else "their prediction"
    return f"outcomes typically lie {amount(abs(offset))} {'above' if offset > 0 else 'below'} {origin}"


def _wrong_total(totals: Totals) -> Cause:
    ratio = totals.observed / totals.predicted
    return Cause(
        "bias",
        f"Bias: the model predicts too {'few' if ratio > 1 else 'many'}",
        f"The mean count is {amount(totals.observed)}, which is {times(ratio)} the mean prediction of "
        f"{amount(totals.predicted)}.",
        f"Multiply the predictions by {amount(ratio)}, or refit on rows like these. Check the exposure too.",
    )
