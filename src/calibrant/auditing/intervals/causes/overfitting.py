"""Bounds that follow the luck of the training rows."""

import numpy as np

from calibrant.auditing.cause import Cause
from calibrant.auditing.intervals.causes.case import Case
from calibrant.auditing.intervals.causes.changing_noise import LEAST_RATIO
from calibrant.auditing.intervals.causes.errors import Errors, Pattern
from calibrant.core.wording import percent

_LEAST_RATIO_OF_QUANTILES = 1.15  # quantiles overfit so readily that less will do
_CLEARLY_NARROW = 1.1


def find(case: Case) -> None:
    """The narrowest intervals miss the most, or the training rows are covered far better than new ones."""
    if not case.explainable or case.claim.pit is not None:
        return
    errors, checks = case.errors, case.claim.checks
    # Overfitted quantiles are also too narrow on the whole, so for them that is no second cause.
    tight = not case.claim.symmetric and errors.widening(errors.residual) > _CLEARLY_NARROW
    pattern, shown = width_pattern(errors), []
    if pattern is not None and (by_width := _narrow_ones_fail(errors, pattern, tight)):
        shown.append(by_width)
        mended = errors.take_out(scale=pattern.by_row)
    trained = case.training.coverage
    if tight and trained is not None and 1 - trained < (checks.observed + checks.promised) / 2:
        shown.append(
            f"The bounds cover {percent(trained)} of the training rows, but {percent(1 - checks.observed)} "
            "of these."
        )
    if not shown:
        return
    if tight:
        errors.take_out(scale=max(errors.widening(errors.residual), 1.0))
        mended = errors.shift + errors.residual + errors.oddity
    cause = Cause(
        "overfitting",
        "Overfitting: the bounds follow chance patterns in the training rows",
        " ".join(shown),
        "Fit the bounds with larger leaves or fewer rounds, and calibrate them on rows that the fit has not "
        "seen, as a conformal repair does.",
    )
    case.add(cause, mended)


def _narrow_ones_fail(errors: Errors, pattern: Pattern, tight: bool) -> str:
    width = errors.claim.intervals.width[errors.rows]
    narrow, wide = width <= np.quantile(width, 0.2), width >= np.quantile(width, 0.8)
    ratio = pattern.by_row[narrow].mean() / pattern.by_row[wide].mean()
    if ratio < (_LEAST_RATIO_OF_QUANTILES if tight else LEAST_RATIO):
        return ""
    best = None if tight else errors.pattern(errors.sizes(errors.residual))
    if best is not None and best.partition is not pattern.partition:
        return ""  # another column explains it better
    checks = errors.claim.checks[errors.rows]
    narrowest, widest = (percent(1 - checks[fifth].observed) for fifth in (narrow, wide))
    return (
        f"The widths vary more than the errors do: the narrowest fifth of the intervals cover {narrowest}, "
        f"and the widest fifth {widest}."
    )


def width_pattern(errors: Errors) -> Pattern | None:
    """How the size of the errors changes with the width, if it does."""
    by_width = [own for own in errors.partitions if not own.is_input and own.names[0].endswith("width")]
    pattern = errors.pattern(errors.sizes(errors.residual), by_width)
    return pattern if pattern is not None and pattern.by_row.min() > 0 else None
