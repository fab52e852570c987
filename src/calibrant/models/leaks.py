"""Columns that were computed from the outcome, and so will not be there when a prediction is needed."""

import re
from collections.abc import Iterator
from itertools import compress

import numpy as np
import pandas as pd

from calibrant.core.arrays import Floats, Mask
from calibrant.core.budget import BUDGET
from calibrant.core.dependence import Values
from calibrant.core.rows import thin
from calibrant.forecasts import Intervals
from calibrant.models.claims import Claim

_FEWEST_ROWS = 20  # fewer could be in the same order by chance
_AGREEMENT = 0.995  # a rank correlation or a share of rows; rounding keeps a true match under 1
_NEARER = 0.05  # a formula must leave this little of the disagreement that its ingredients leave
_MOST_PREDICTIONS = 5
_EACH_SIDE = 0.05  # of the outcomes at least, for a column that may be a prediction
_PREDICTS = 0.85  # the least rank correlation of a prediction with the outcome
_BARELY_RELATED = 0.1  # likewise; a column that is less like the outcome is no transform of it
_RELATED = 0.7  # a rank correlation; a column that is less like an error is not looked at closely
_SIGNS_AND_UNITS = (1, -1, 100, -100)
_MOST_DECIMALS = 6
_WITHIN_ROUNDING = 0.9  # of the rows; the outcome may itself have been rounded since
_NAMES_A_PREDICTION = re.compile(r"(?i)pred|forecast|fcst|fitted|estimat|guess|expect|model|budget|plan|hat$")
_NAMES_AN_ERROR = re.compile(r"(?i)err|resid|diff|delta|deviat|miss|off|bias|loss|(?<![a-z])(s?m?ape|ae|se)$")
_NO_GAP = 0.05  # standard deviations between classes that were cut from the outcome


def computed_from_outcome(X: pd.DataFrame, y: Floats, claim: Claim | None = None) -> dict[str, str]:
    """Each column that gives the outcome away, and what it is, such as "an error".

    `claim` holds the table's predictions. Without it, columns that look like predictions stand in.
    """
    rows = thin(np.flatnonzero(np.isfinite(y)), BUDGET.inspected)
    if len(rows) < _FEWEST_ROWS or not np.ptp(y[rows]):
        return {}
    y, claim = y[rows], None if claim is None else claim[rows]
    columns = {
        str(name): values
        for name, column in X.iloc[rows].items()
        if (values := _as_numbers(column)) is not None
    }
    if not columns:
        return {}
    table = np.column_stack(list(columns.values()))
    ranks, filled = _ranks(table), np.isfinite(table).mean(axis=0)
    with_outcome = np.abs(_ranks(y[:, None])[:, 0] @ ranks)
    suspects: Iterator[str]
    found = dict.fromkeys(_ratios(list(columns), table, y), "a ratio to another column")
    # A lone input that orders the outcome is a function being learned.
    if claim is not None or X.shape[1] > 1:
        suspects = compress(columns, with_outcome > _BARELY_RELATED)
        found |= {name: "a transform of the outcome" for name in suspects if _is_transform(columns[name], y)}

    for source, prediction in _predictions(columns, with_outcome, found, y, claim):
        errors = np.column_stack(list(_errors(y, prediction, claim)))
        related = np.abs(_ranks(errors).T @ ranks).max(axis=0) > _RELATED * np.sqrt(filled)
        suspects = compress(columns, related)
        if source is not None and not _is_prediction(source, prediction, y):
            suspects = (name for name in suspects if _NAMES_AN_ERROR.search(name))
        found |= {name: "an error" for name in suspects if _is_error(columns[name], errors, y, prediction)}
    if isinstance(claim, Intervals):
        below, above = y < claim.lower, y > claim.upper
        outcomes = [below | above, below, above, y > claim.prediction, above.astype(int) - below]
        flags = (name for name, values in columns.items() if any(_is_flag(values, own) for own in outcomes))
        found |= dict.fromkeys(flags, "a flag for hits")
    return found


def _is_prediction(name: str, values: Floats, y: Floats) -> bool:
    """In y = a + b each part is the other's error, so a prediction must be called one and be close."""
    agreement = _ranks(np.column_stack([y, values])).prod(axis=1).sum()
    return bool(_NAMES_A_PREDICTION.search(name) and abs(agreement) >= _PREDICTS)


def _as_numbers(column: pd.Series) -> Floats | None:
    """Numbers as they are and a few words as codes; None for other columns and nearly empty ones."""
    if pd.api.types.is_numeric_dtype(column):
        values = column.to_numpy(float, na_value=np.nan)
    else:
        codes, words = pd.factorize(column.astype(str))
        if len(words) > _FEWEST_ROWS:
            return None
        values = codes.astype(float)
    return values if np.isfinite(values).sum() >= _FEWEST_ROWS else None


def _ranks(values: Floats) -> Floats:
    """Columns whose products are rank correlations. Gaps and infinities take the middle."""
    ranks = pd.DataFrame(np.where(np.isfinite(values), values, np.nan)).rank()
    centred = (ranks - ranks.mean()).fillna(0).to_numpy()
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)


def _is_transform(values: Floats, y: Floats) -> bool:
    """Whether the column never goes against the outcome's order. A few classes may come in any order."""
    known = np.isfinite(values)
    spans = pd.Series(y[known]).groupby(values[known]).agg(["min", "max"])
    few = len(spans) <= _FEWEST_ROWS
    if few:
        spans = spans.sort_values("min")
    elif spans["min"].iloc[0] > spans["min"].iloc[-1]:
        spans = spans[::-1]
    gaps = spans["min"].to_numpy()[1:] - spans["max"].to_numpy()[:-1]
    if not len(gaps) or gaps.min() < 0:
        return False
    distinct = np.unique(y)
    # Classes that truly differ leave gaps in the outcome. Classes that were cut from it meet.
    meet = gaps.max() <= max(_NO_GAP * y.std(), 5 * np.median(np.diff(distinct))) and gaps.min() > 0
    # A rounded outcome may stand beside its own logarithm, but not beside the finer values that it came from.
    return bool(meet if few else (gaps > 0).mean() > _AGREEMENT)


def _is_error(values: Floats, errors: Floats, y: Floats, prediction: Floats) -> bool:
    """Whether the column, where it is filled, is in the order of one of the `errors`, or is one rounded."""
    if values is prediction:  # beside an outcome in tiny units, any column looks like its own error
        return False
    known = np.isfinite(values)
    values, errors = values[known], errors[known]
    ranks = _ranks(np.column_stack([values, y[known], prediction[known], errors]))
    agreement = np.abs(ranks[:, 0] @ ranks)
    with_parts, with_error = agreement[1:3].max(), agreement[3:].max()
    if 1 - with_error < min(1 - _AGREEMENT, _NEARER * (1 - with_parts)):
        return True
    # Coarse rounding leaves too many ties for that. Nearly constant values would match any small error.
    formulas = (*(factor * errors for factor in _SIGNS_AND_UNITS), errors**2)
    needed = 1 - (1 - _WITHIN_ROUNDING) * np.mean(values != np.median(values))
    return any(_rounds_to(formula, values).mean(axis=0).max() > needed for formula in formulas)


def _ratios(names: list[str], table: Floats, y: Floats) -> Iterator[str]:
    """Columns such as a price per square metre: the outcome over another column.

    A factor of the outcome is no such thing. The rounding shows which was computed from which.
    """
    with np.errstate(all="ignore"):
        first = y[:_FEWEST_ROWS, None] / table[:_FEWEST_ROWS]
        for name, values in zip(names, table.T, strict=True):
            off = np.abs(first / values[:_FEWEST_ROWS, None] - 1)
            for other in table.T[(off < _NEARER).sum(axis=0) > (off >= _NEARER).sum(axis=0)]:
                known = np.isfinite(values + y / other)
                ratio, divisor, outcome = values[known], other[known], y[known]
                is_ratio = _rounds_to((outcome / divisor)[:, None], ratio).mean() > _AGREEMENT
                is_factor = _rounds_to((ratio * divisor)[:, None], outcome).mean() > _WITHIN_ROUNDING
                only_it_unrounded = _unit(ratio) == 0 < min(_unit(outcome), _unit(divisor))
                if is_ratio and np.ptp(divisor) and (not is_factor or only_it_unrounded):
                    yield name


def _unit(values: Floats) -> float:
    """What the values were rounded to, such as 0.01; 0 if they were not."""
    units = 10.0 ** -np.arange(_MOST_DECIMALS + 1)
    return next((unit for unit in units if np.abs(values / unit - np.rint(values / unit)).max() < 1e-4), 0.0)


def _rounds_to(formulas: Floats, values: Floats) -> Mask:
    """Where each column of `formulas` gives the values, but for their rounding."""
    return np.abs(formulas - values[:, None]) <= _unit(values) / 2 + 1e-6 * np.abs(values[:, None])


def _predictions(
    columns: dict[str, Floats],
    with_outcome: Floats,
    transforms: dict[str, str],
    y: Floats,
    claim: Claim | None,
) -> list[tuple[str | None, Floats]]:
    """The claim's values, or else the columns that may be predictions, with their names."""
    if isinstance(claim, Intervals):
        stated = (claim.prediction, claim.middle, claim.lower, claim.upper)
        return [(None, values) for values in stated if np.isfinite(values).any()]
    if claim is not None:
        return [(None, claim.prediction)]
    ranked = (list(columns)[index] for index in np.argsort(-with_outcome))
    # A prediction errs to both sides. A part of a sum does not, and the audit names that as a cause.
    close = (
        name for name in ranked if min(np.mean(columns[name] < y), np.mean(columns[name] > y)) > _EACH_SIDE
    )
    return [(name, columns[name]) for name in close if name not in transforms][:_MOST_PREDICTIONS]


def _errors(y: Floats, prediction: Floats, claim: Claim | None) -> Iterator[Floats]:
    """The usual ways to write an error, up to their order: a square ranks as an absolute value does."""
    scales: list[Floats | float] = [1.0, y, prediction, np.abs(y) + np.abs(prediction)]
    if isinstance(claim, Intervals):
        scales.append(claim.width)
    with np.errstate(all="ignore"):
        for scale in scales:
            yield (y - prediction) / scale
            yield np.abs((y - prediction) / scale)
        if isinstance(claim, Intervals):
            miss = np.maximum(np.maximum(claim.lower - y, y - claim.upper), 0)
            yield miss
            yield claim.width + 2 / (1 - claim.level) * miss


def _is_flag(values: Floats, outcome: Values) -> bool:
    values, outcome = values[np.isfinite(values)], outcome[np.isfinite(values)]
    if len(pd.unique(values)) > 3 or np.unique(outcome, return_counts=True)[1].max() > len(outcome) - 3:
        return False
    counts = pd.crosstab(values, outcome).to_numpy()
    wrong = counts.sum() - min(counts.max(axis=0).sum(), counts.max(axis=1).sum())
    return bool(wrong <= min((1 - _AGREEMENT) * len(values), 0.1 * counts.sum(axis=0).min()))
