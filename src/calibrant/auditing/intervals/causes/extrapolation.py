"""Intervals that fail where an input lies outside its training range."""

import numpy as np

from calibrant.auditing.cause import Cause
from calibrant.auditing.error_budget import ERROR_BUDGET
from calibrant.auditing.intervals.causes.case import Case
from calibrant.auditing.intervals.causes.errors import FEWEST_ROWS, Errors
from calibrant.core.arrays import Floats, Mask
from calibrant.core.rows import random_stream

_NEARLY_ALL = 0.8  # with more of the rows outside, too few are left to compare them with


def find(case: Case) -> None:
    """This has its own share of the error budget, so it can show a failure by itself."""
    novelty, found = case.training.novelty, case.training.extrapolation(case.claim)
    if novelty is None or found is None or not found.n:
        return
    outside = novelty.outside
    nearly_all = case.verdict == "overconfident" and np.mean(novelty.column == found.columns[0]) > _NEARLY_ALL
    if not nearly_all and case.claim.checks.fails_in(outside) > ERROR_BUDGET["extrapolation"]:
        return
    case.failed = True
    remedy = "Train on rows from that range, or decline to predict there."
    if case.training.trees:
        remedy += " Trees level off there; a linear model or a Gaussian process can follow a trend further."
    title = "Extrapolation beyond the training range"
    cause = Cause("extrapolation", title, found.description, remedy, found.columns[:3])
    # Later rows all lie beyond the range of any input that counts time, and that explains nothing yet.
    measurable = case.explainable and not (nearly_all and case.claim.sample.time is not None)
    case.add(cause, _mend(case.errors, outside[case.errors.rows]) if measurable else None)


def _mend(errors: Errors, outside: Mask) -> Floats:
    """Give the rows outside errors like those of the others."""
    rng = random_stream(0, "extrapolation")
    others, residual = errors.residual[~outside], errors.residual.copy()
    count = int(outside.sum())
    residual[outside] = rng.choice(others, count) if len(others) >= FEWEST_ROWS else rng.normal(size=count)
    errors.failing |= outside
    return errors.replace_residual(residual)
