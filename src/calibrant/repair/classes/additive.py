"""A smooth correction of scores: ridge logistic regression on each input, its rank and its categories."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize

from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.models.splits import FoldPairs
from calibrant.repair.classes.link import indicators, losses_and_residuals

_KNOTS = np.linspace(0, 1, 17)
_MOST_CATEGORIES = 20  # the commonest of each column; trees deal with the others
_MOST_TERMS = 300
_FARTHEST = 4.0  # standard deviations: beyond them a straight line is not to be trusted
_PENALTIES = (500.0, 100.0, 20.0, 3.0)
_STEPS = 12  # enough from a warm start, and stopping early only shrinks a little more


@dataclass(frozen=True, eq=False)
class Terms:
    """Columns of encoded inputs as terms of about unit spread."""

    numbers: Positions
    """The column of each term that is a curve through `knots` and `heights`."""
    knots: list[Floats]
    heights: list[Floats]
    categories: Positions
    """The column of each term that marks one of `codes`."""
    codes: Floats

    @classmethod
    def of(cls, values: Floats, categorical: Mask, order: Positions) -> "Terms":
        """Terms for as many of the columns in `order` as there is room for."""
        numbers: list[int] = []
        categories: list[int] = []
        codes: list[float] = []
        curves: list[tuple[Floats, Floats]] = []
        for column in order.tolist():
            x = np.sort(values[np.isfinite(values[:, column]), column])
            if not len(x) or x[0] == x[-1] or len(numbers) + len(categories) >= _MOST_TERMS:
                continue
            if categorical[column]:
                count = min(int(x[-1]) + 1, _MOST_CATEGORIES)
                codes += range(count)
                categories += [column] * count
            else:
                numbers += [column, column]
                curves += [_straight(x), _by_rank(x)]
        knots, heights = [curve[0] for curve in curves], [curve[1] for curve in curves]
        return cls(
            np.array(numbers, np.intp), knots, heights, np.array(categories, np.intp), 1.0 * np.array(codes)
        )

    def __call__(self, values: Floats) -> Floats:
        """(terms, n) The last is a constant, and a gap counts as a typical value."""
        terms = np.ones((len(self.numbers) + len(self.categories) + 1, len(values)))
        for term, column in enumerate(self.numbers):
            terms[term] = np.interp(values[:, column], self.knots[term], self.heights[term])
        terms[len(self.numbers) : -1] = 2.0 * (values.T[self.categories] == self.codes[:, None])
        terms[np.isnan(terms)] = 0.0
        return terms


def _straight(x: Floats) -> tuple[Floats, Floats]:
    reach = np.array([-_FARTHEST, _FARTHEST])
    return x.mean() + reach * x.std(), reach


def _by_rank(x: Floats) -> tuple[Floats, Floats]:
    """The knots and heights of a curve that turns sorted values into their centred ranks."""
    knots = np.unique(x[(_KNOTS * (len(x) - 1)).astype(int)])
    ranks = (np.searchsorted(x, knots) + np.searchsorted(x, knots, side="right")) / (2 * len(x)) - 0.5
    return knots, ranks / np.interp(x, knots, ranks).std()


def fit_ridge(
    terms: Floats, truth: Positions, start: Floats, weight: Floats, folds: FoldPairs
) -> tuple[Floats, Floats]:
    """Coefficients (outputs, terms) that improve on `start`, and what they add to each held-out row.

    The folds and the fit on all rows are solved as one problem. The penalty falls for as long as the
    held-out loss does.
    """
    n, outputs = start.shape
    wanted, offset = indicators(truth, outputs), np.ascontiguousarray(start.T)
    learning, testing = np.zeros((2, len(folds) + 1, n))
    learning[-1] = weight
    for fold, (train, test) in enumerate(folds):
        learning[fold, train], testing[fold, test] = weight[train], weight[test]
    losses, residuals = losses_and_residuals(offset, wanted)
    chance = residuals + wanted
    curvature = (terms * (weight * (chance * (1 - chance)).mean(axis=0))) @ terms.T

    def added(coefficients: Floats) -> Floats:
        return (coefficients @ terms).reshape(len(learning), outputs, n)

    def solve(penalty: float, coefficients: Floats) -> Floats:
        penalties = np.append(np.full(len(terms) - 1, penalty), 1.0)
        # In these coordinates the loss is nearly a round bowl, so a few steps reach its bottom.
        root = linalg.cholesky(curvature + np.diag(penalties), lower=True)
        inverse = linalg.solve_triangular(root, np.eye(len(root)), lower=True)

        def loss_and_gradient(position: Floats) -> tuple[float, Floats]:
            own = position.reshape(coefficients.shape) @ inverse
            losses, residuals = losses_and_residuals(offset + added(own), wanted)
            gradient = (residuals * learning[:, None]).reshape(len(own), n) @ terms.T + penalties * own
            loss = np.vdot(losses, learning) + np.vdot(own, penalties * own) / 2
            return float(loss), (gradient @ inverse.T).ravel()

        options = {"maxiter": _STEPS, "ftol": 0.1 / n}
        best = optimize.minimize(
            loss_and_gradient, (coefficients @ root).ravel(), jac=True, method="L-BFGS-B", options=options
        )
        return best.x.reshape(coefficients.shape) @ inverse

    coefficients = np.zeros((len(learning) * outputs, len(terms)))
    least = losses @ testing.sum(axis=0)
    for penalty in _PENALTIES:
        tried = solve(penalty, coefficients)
        loss = np.vdot(losses_and_residuals(offset + added(tried), wanted)[0], testing)
        if loss >= least:
            break
        coefficients, least = tried, loss
    return coefficients[-outputs:], (added(coefficients) * (testing > 0)[:, None]).sum(axis=0).T
