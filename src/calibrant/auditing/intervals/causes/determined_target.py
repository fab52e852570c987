"""A target that the inputs determine, so that there is no uncertainty to state."""

import numpy as np

from calibrant.auditing.cause import Cause
from calibrant.auditing.columns import as_numbers, columns_of, is_number
from calibrant.auditing.intervals.causes.case import Case
from calibrant.core.arrays import Floats
from calibrant.core.rows import thin
from calibrant.core.wording import column_name, listing, percent

_ROWS = 2000
_MOST_INPUTS = 500
_MOSTLY = 0.8  # an input that is known in fewer of the rows would leave too few complete ones
_EXACT = 1e-6  # of the target's spread
_NEARLY = 0.01


def find(case: Case) -> None:
    """A target that is a linear function of numeric inputs: exactly, or nearly if intervals are too wide."""
    sample, too_wide = case.claim.sample, case.verdict == "underconfident"
    if sample.X is not None:
        rows = thin(np.arange(len(sample)), _ROWS)
        inputs = sample.X if len(rows) == len(sample) else sample.X.iloc[rows]
        numeric = {str(name): as_numbers(own) for name, own in columns_of(inputs).items() if is_number(own)}
        enough = _MOSTLY * len(rows)
        numeric = {name: own for name, own in numeric.items() if np.count_nonzero(np.isfinite(own)) >= enough}
        if 0 < len(numeric) <= _MOST_INPUTS:
            _find_linear(case, numeric, sample.y[rows], _NEARLY if too_wide else _EXACT)
    if too_wide and case.training.process is not None and case.claim.rmse < _NEARLY * sample.y.std():
        left = percent(case.claim.rmse / sample.y.std(), 2)
        case.add(_determined(f"The model's errors are only {left} of the target's spread."))


def _find_linear(case: Case, inputs: dict[str, Floats], y: Floats, most_left: float) -> None:
    from scipy import linalg  # late: bounds with no inputs never need it

    names, X = list(inputs), np.array(list(inputs.values())).T
    complete = np.isfinite(X).all(axis=1)
    if not complete.all():
        X, y = X[complete], y[complete]
    if len(y) < len(names) + 15 or np.count_nonzero(y != np.median(y)) < 10:
        return
    scale = X.std(axis=0)
    scale[scale == 0] = 1
    standard, target = (X - X.mean(axis=0)) / scale, (y - y.mean()) / y.std()
    weights = linalg.lstsq(standard, target, cond=1e-10, lapack_driver="gelsy", check_finite=False)[0]
    left = float(np.std(target - standard @ weights) * np.sqrt(len(y) / (len(y) - len(names) - 1)))
    if left > most_left:
        return
    used = [index for index in np.argsort(-np.abs(weights)) if abs(weights[index]) > max(3 * left, _EXACT)]
    columns = [names[index] for index in used]
    shown = listing([column_name(name) for name in columns])
    is_sum = np.allclose(weights[used] * y.std() / scale[used], 1, atol=1e-4)
    relation = "a linear function of"
    if is_sum:
        relation = "the sum of" if len(used) > 1 else "a copy of"
    exactness = "exactly" if left <= _EXACT else f"to within {percent(left, 2)} of its spread"
    case.add(_determined(f"The target is {relation} {shown}, {exactness}.", tuple(columns)))


def _determined(evidence: str, columns: tuple[str, ...] = ()) -> Cause:
    return Cause(
        "determined_target",
        "The inputs determine the target",
        f"{evidence} There is almost no uncertainty left to measure.",
        "If these inputs are not known when you predict, they leak the answer: leave them out "
        "(--exclude or --features) and audit again.",
        columns,
        misleading=True,
    )
