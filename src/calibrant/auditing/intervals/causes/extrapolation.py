"""Intervals that fail where an input lies outside its training range."""

from collections import Counter
from collections.abc import Iterator

from calibrant.auditing.cause import Cause
from calibrant.auditing.error_budget import ERROR_BUDGET
from calibrant.auditing.intervals.causes.case import Case, Explanation
from calibrant.auditing.intervals.causes.errors import FEWEST_ROWS, Errors
from calibrant.core.arrays import Floats, Mask
from calibrant.core.rows import random_stream
from calibrant.core.wording import column_name, listing, percent, row_count

_NEARLY_ALL = 0.8  # with more of the rows outside, too few are left to compare them with


def find(case: Case) -> Iterator[Explanation]:
    """This has its own share of the error budget, so it can show a failure by itself."""
    novelty = case.training.novelty
    if novelty is None or not (outside := novelty.outside).any():
        return
    by_column = Counter(novelty.column[outside]).most_common()
    nearly_all = case.verdict == "overconfident" and by_column[0][1] > _NEARLY_ALL * len(outside)
    if not nearly_all and case.claim.checks.fails_in(outside) > ERROR_BUDGET["extrapolation"]:
        return
    case.failed = True
    names = [name for name, _ in by_column]
    remedy = "Train on rows from that range, or decline to predict there."
    if case.training.trees:
        remedy += " Trees level off there; a linear model or a Gaussian process can follow a trend further."
    cause = Cause(
        "extrapolation",
        "Extrapolation beyond the training range",
        f"In {row_count(int(outside.sum()))} an input lies outside its training range "
        f"({listing([column_name(name) for name in names], 3)}); coverage there is "
        f"{percent(1 - case.claim.checks[outside].observed)}.",
        remedy,
        tuple(names[:3]),
    )
    # Later rows all lie beyond the range of any input that counts time, and that explains nothing yet.
    measurable = case.explainable and not (nearly_all and case.claim.sample.time is not None)
    yield Explanation(cause, _mend(case.errors, outside[case.errors.rows]) if measurable else None)


def _mend(errors: Errors, outside: Mask) -> Floats:
    """Give the rows outside errors like those of the others."""
    rng = random_stream(0, "extrapolation")
    others, residual = errors.residual[~outside], errors.residual.copy()
    count = int(outside.sum())
    residual[outside] = rng.choice(others, count) if len(others) >= FEWEST_ROWS else rng.normal(size=count)
    errors.failing |= outside
    return errors.replace_residual(residual)
