"""Ridge regression with a slope for each number and an effect for each category."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from calibrant.core.arrays import Floats, Mask, Positions

PENALTIES = 10.0 ** np.arange(-3, 5)
"""In rows: a category seen so often keeps half of its effect."""

MOST_EFFECTS = 1_000
"""Only the commonest categories of all columns get an effect, since time grows with the cube of them."""


@dataclass(frozen=True, eq=False)
class Additive:
    """A constant, plus slopes times the `numbers` columns, plus the effects of the `categories` columns."""

    constant: float
    numbers: Positions
    ranges: Floats
    """(2, numbers) Values beyond these count as these."""
    slopes: Floats
    categories: Positions
    starts: Positions
    """Where each column's effects begin, and where the last ends. A column's first is for the code -1."""
    effects: Floats

    def predict(self, X: Floats) -> Floats:
        """For finite inputs."""
        linear = self.constant + np.clip(X[:, self.numbers], *self.ranges) @ self.slopes
        return linear + self.effects[_places(X[:, self.categories], self.starts)].sum(axis=1)


def fit_ridge(
    X: Floats, y: Floats, categorical: Mask, weight: Floats, folds: list[Positions]
) -> tuple[Additive, list[Additive]]:
    """The mean of the folds' models, and those models, at the penalty with the least held-out error.

    `folds` holds the rows that each model leaves out.
    """
    numbers, categories = np.flatnonzero(~categorical), np.flatnonzero(categorical)
    values = X[:, numbers]
    centre = values.mean(axis=0)
    unit = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), np.inf)
    dense = np.column_stack([np.ones(len(X)), (values - centre) / unit])
    # The last place in each column is for codes that training never had.
    starts = np.append(0, np.cumsum(X[:, categories].max(axis=0) + 3)).astype(np.intp)
    places = _places(X[:, categories], starts)
    counts = np.bincount(places.ravel(), minlength=starts[-1])
    common = np.argsort(-counts, kind="stable")[: min(MOST_EFFECTS, np.count_nonzero(counts))]
    pointers = np.arange(len(X) + 1) * len(categories)
    flags = sparse.csr_array((np.ones(places.size), places.ravel(), pointers), (len(X), starts[-1]))
    flags = flags[:, common]

    sums = [_sums(dense[held], flags[held], y[held], weight[held]) for held in folds]
    gram, moment = (np.sum(parts, axis=0) for parts in zip(*sums, strict=True))
    penalised = np.eye(len(moment))
    penalised[0, 0] = 1e-9  # the constant is free

    def solve(fold: int, penalty: float) -> Floats:
        system = gram - sums[fold][0] + penalty * penalised
        return linalg.cho_solve(linalg.cho_factor(system, check_finite=False), moment - sums[fold][1])

    def error(fold: int, coefficients: Floats) -> float:
        return float(coefficients @ (sums[fold][0] @ coefficients - 2 * sums[fold][1]))

    judges = range(len(folds) if len(moment) < 200 else 1)  # one fold must do where each solve is dear
    penalty = min(PENALTIES, key=lambda own: sum(error(fold, solve(fold, own)) for fold in judges))

    def model(coefficients: Floats) -> Additive:
        slopes, effects = coefficients[1 : dense.shape[1]] / unit, np.zeros(starts[-1])
        effects[common] = coefficients[dense.shape[1] :]
        ranges = np.array([values.min(axis=0), values.max(axis=0)])
        return Additive(
            float(coefficients[0] - centre @ slopes), numbers, ranges, slopes, categories, starts, effects
        )

    fits = [solve(fold, penalty) for fold in range(len(folds))]
    return model(np.mean(fits, axis=0)), [model(own) for own in fits]


def _places(codes: Floats, starts: Positions) -> Positions:
    return np.minimum(starts[:-1] + 1 + codes.astype(np.intp), starts[1:] - 1)


def _sums(dense: Floats, flags: sparse.csr_array, y: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """Both sides of the normal equations."""
    weighted, weighted_flags = dense.T * weight, flags.T @ sparse.diags_array(weight)
    cross = weighted_flags @ dense
    gram = np.block([[weighted @ dense, cross.T], [cross, (weighted_flags @ flags).toarray()]])
    return gram, np.concatenate([weighted @ y, weighted_flags @ y])
