"""A correction of scores that depends on the inputs: small boosted trees, mixed with an additive model."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import optimize, special

from calibrant.core.arrays import Floats, Positions
from calibrant.core.rows import Inputs
from calibrant.core.sample import Sample
from calibrant.models.splits import FoldPairs
from calibrant.models.tree_encoding import TreeEncoding, learn_tree_encoding
from calibrant.repair.classes.additive import Terms, fit_ridge
from calibrant.repair.classes.link import indicators, losses_and_residuals
from calibrant.trees import Growth, Loss, Trees, bin_inputs, boost

GROWTH = Growth(
    rounds=400, rate=0.1, leaves=12, min_rows=10, l2=10, column_share=0.5, row_share=0.7, tolerance=0.002
)

# The trees start halfway back to the base rates, which frees them to drop the noise in the given scores.
_KEPT = 0.5
_MIX_PRIOR_STD = 0.5
_FEW_CATEGORIES = 12
_STANDS_OUT = 1e-4  # the chance that the most striking of the categories is luck
_FOLLOWS_TIME = 0.95
_BLOCK = 20_000  # rows at a time, since each has hundreds of terms


@dataclass(frozen=True, eq=False)
class Correction:
    """corrected = kept × scores + trees(inputs, scores) + coefficients · terms(inputs, scores)."""

    encoding: TreeEncoding
    kept: float
    trees: Trees
    terms: Terms
    coefficients: Floats

    def __call__(self, X: Inputs, scores: Floats) -> Floats:
        """The corrected scores."""
        values = np.hstack([self.encoding.transform(X), scores])
        corrected = self.kept * scores + self.trees.predict(values)
        for first in range(0, len(values), _BLOCK):
            block = slice(first, first + _BLOCK)
            corrected[block] += (self.coefficients @ self.terms(values[block])).T
        return corrected


def fit_correction(
    sample: Sample, truth: Positions, scores: Floats, folds: FoldPairs, growth: Growth = GROWTH, seed: int = 0
) -> tuple[Correction, Floats]:
    """The correction, and what it adds to each row's scores when that row is held out; NaN if it never is."""
    outputs = scores.shape[1]
    encoding = learn_tree_encoding(sample.X)
    values = np.hstack([encoding.transform(sample.X), scores])
    categorical = np.append(encoding.categorical, np.zeros(outputs, bool))
    weight = sample.relative_weight

    shown = values.copy()
    residuals = losses_and_residuals(scores.T, indicators(truth, outputs))[1] * weight
    shown[:, [own for own in np.flatnonzero(categorical) if _is_idle(values[:, own], residuals)]] = np.nan
    binned, loss = bin_inputs(shown, categorical), Loss.LOGISTIC if outputs == 1 else Loss.MULTINOMIAL
    centre = (1 - _KEPT) * np.average(scores, axis=0, weights=weight)
    start = _KEPT * scores + centre
    grow = partial(boost, binned, truth.astype(float), loss, weight=sample.weight, start=start, seed=seed)
    boosted = grow(growth, splits=folds)
    # In time no fold has learned from the latest rows, which matter most.
    trees = boosted.trees if sample.time is None else grow(replace(growth, rounds=boosted.rounds)).trees

    by_use = np.argsort(-boosted.gain, kind="stable")
    terms = Terms.of(values, categorical, by_use[[not _is_clock(values[:, own], sample) for own in by_use]])
    coefficients, smooth = fit_ridge(terms(values), truth, scores, weight, folds)

    steps = np.array([boosted.held_out - scores, smooth])
    held = ~np.isnan(boosted.held_out[:, 0])
    of_trees, of_terms = mix = _mix(steps[:, held], scores[held], truth[held], weight[held])
    coefficients = of_terms * coefficients
    coefficients[:, -1] += of_trees * centre
    kept = float(1 - of_trees * (1 - _KEPT))
    correction = Correction(encoding, kept, trees.scaled(of_trees), terms, coefficients)
    return correction, np.tensordot(mix, steps, 1)


def _is_idle(codes: Floats, residuals: Floats) -> bool:
    """Whether many categories differ by little more than chance. Trees would find the luck among them."""
    codes = np.nan_to_num(codes + 1).astype(np.intp)
    sizes = np.bincount(codes)
    if (count := np.count_nonzero(sizes)) <= _FEW_CATEGORIES:
        return False
    sums = np.array([np.bincount(codes, own) for own in residuals])[:, sizes > 0]
    squares = np.square(sums) / (sizes[sizes > 0] * residuals.var(axis=1, keepdims=True) + 1)
    return bool(squares.mean(axis=1).max() < 2 and special.chdtrc(1, squares.max()) * count > _STANDS_OUT)


def _is_clock(values: Floats, sample: Sample) -> bool:
    """A straight line in time would run on without end, where trees keep the latest level."""
    if sample.time is None or not (np.ptp(values) > 0 and np.ptp(sample.time) > 0):
        return False
    return bool(abs(np.corrcoef(values, sample.time)[0, 1]) > _FOLLOWS_TIME)


def _mix(steps: Floats, scores: Floats, truth: Positions, weight: Floats) -> Floats:
    """How much of each of the held-out steps, (steps, n, outputs), gives the least log loss."""
    wanted, steps = indicators(truth, scores.shape[1]), np.ascontiguousarray(steps.transpose(0, 2, 1))
    even = np.full(len(steps), 1 / len(steps))

    def loss_and_gradient(mix: Floats) -> tuple[float, Floats]:
        losses, residuals = losses_and_residuals(scores.T + np.tensordot(mix, steps, 1), wanted)
        pull = (mix - even) / _MIX_PRIOR_STD**2
        return losses @ weight + pull @ (mix - even) / 2, np.tensordot(steps, residuals * weight, 2) + pull

    return optimize.minimize(loss_and_gradient, even, jac=True, bounds=[(0, 1.25)] * len(steps)).x
