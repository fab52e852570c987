"""Ways to weigh and combine the members' outputs, as pure functions of arrays.

Outputs are stacked on axis 1: numbers as (n, members), support for classes as (n, members, classes).
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, stats

from calibrant.core.arrays import Floats, Outcomes, Positions
from calibrant.core.errors import InputError, check_choice
from calibrant.core.rows import Inputs
from calibrant.stats.ties import leaders, settle_ties, tied_rows

VOTINGS = ("hard", "soft", "borda")
WEIGHTINGS = ("skill", "greedy", "learned", "best")
_GREEDY_STEPS = 100


def shares(weights: ArrayLike | None, count: int) -> Floats:
    """Weights scaled to sum to one; equal when None."""
    values = np.ones(count) if weights is None else np.asarray(weights, dtype=float)
    if values.shape != (count,) or not (np.isfinite(values).all() and (values >= 0).all() and values.any()):
        raise InputError(
            f"weights needs one number for each of the {count} members, none negative and not all zero; "
            f"got {weights!r}."
        )
    return values / values.sum()


def weighted_mean(outputs: Floats, weights: Floats) -> Floats:
    """The mean over members, for weights that sum to one."""
    return np.einsum("nm...,m->n...", outputs, weights)


def weighted_median(outputs: Floats, weights: Floats) -> Floats:
    """The value with half of the weight on each side; the midpoint when two values qualify."""
    order = np.argsort(outputs, axis=1)
    below = np.cumsum(weights[order], axis=1) / weights.sum()
    rows = np.arange(len(outputs))
    lower, upper = (order[rows, np.argmax(below > half, axis=1)] for half in (0.5 - 1e-12, 0.5 + 1e-12))
    return (outputs[rows, lower] + outputs[rows, upper]) / 2


AVERAGES = {"mean": weighted_mean, "median": weighted_median}


def elect(scores: Floats, X: Inputs, probabilities: Callable[[Positions], Floats]) -> Positions:
    """The winning class of each row. Of tied classes the more probable wins, and then the row's lot.

    `probabilities(rows)` gives the members' mean probabilities; it is asked only about tied rows.
    """
    scores, tied = scores.copy(), tied_rows(scores)
    if len(tied):
        scores[tied] = np.where(leaders(scores[tied]), probabilities(tied), -1)
    return settle_ties(scores, X).argmax(axis=1)


def favourites(proba: Floats) -> Positions:
    """The most probable class of each row of a table; a lot by position settles ties."""
    return settle_ties(proba.copy()).argmax(axis=1)


def borda_points(scores: Floats) -> Floats:
    """A point for each class ranked lower and half for each ranked equal, as shares of all points."""
    n_classes = scores.shape[-1]
    return (stats.rankdata(scores, axis=-1) - 1) / max(n_classes * (n_classes - 1) / 2, 1)


def one_hot(class_index: Outcomes, n_classes: int) -> Floats:
    """Full support for one class, on a new last axis."""
    return (class_index[..., None] == np.arange(n_classes)).astype(float)


def first_highest(scores: Floats) -> int:
    """The position of the highest score; the first of those that differ only by rounding."""
    return int(np.argmax(np.isclose(scores, scores.max(), rtol=1e-12, atol=0)))


def learn_weights(
    outputs: Floats, truth: Outcomes, weighting: str, sample_weight: Floats | None = None
) -> Floats:
    """Weights that sum to one, from the members' outputs for rows that they did not train on.

    `truth` holds numbers or class positions. Every weighting judges by squared error, which for class
    probabilities is the Brier score and for votes is twice the error rate.
    """
    check_choice("weights", weighting, WEIGHTINGS)
    n, count = outputs.shape[:2]
    target = truth.astype(float) if outputs.ndim == 2 else one_hot(truth, outputs.shape[2])
    errors = (outputs - target[:, None]).reshape(n, count, -1)
    errors *= np.sqrt(shares(sample_weight, n))[:, None, None]
    products = np.tensordot(errors, errors, axes=([0, 2], [0, 2]))  # a mix w has the loss w'Pw
    losses = products.diagonal()
    if weighting == "skill" and outputs.ndim == 3 and np.isin(outputs, (0, 1)).all():
        return _log_odds(losses / 2, n, outputs.shape[2])
    if weighting == "best":
        return shares(np.arange(count) == first_highest(-losses), count)
    if losses.min() == 0:
        return shares(losses == 0, count)
    if weighting == "skill":
        return shares(losses.min() / losses, count)
    return _greedy(products) if weighting == "greedy" else _least_squares(products / losses.min())


def _log_odds(error_rates: Floats, n: int, n_classes: int) -> Floats:
    """The best weights for independent voters. A voter no better than chance gets none."""
    wrong = (n * error_rates + 0.5) / (n + 1)
    weights = np.log(np.maximum((1 - wrong) / wrong * (n_classes - 1), 1))
    return shares(weights if weights.any() else None, len(weights))


def _greedy(products: Floats) -> Floats:
    """Add the member that helps the mean most, again and again, and keep the best mean on the way."""
    counts = np.zeros(len(products))
    best, least = counts, np.inf
    for size in range(1, _GREEDY_STEPS + 1):
        pull = products @ counts
        losses = (counts @ pull + 2 * pull + products.diagonal()) / size**2
        counts[losses.argmin()] += 1
        if losses.min() < least:
            best, least = counts / size, losses.min()
    return best


def _least_squares(products: Floats) -> Floats:
    """The mix of least loss. The u ≥ 0 that minimises u'Pu + (Σu − 1)² is a multiple of it."""
    size = np.sqrt(products.diagonal())  # scaling keeps a wild member from drowning the others
    values, vectors = np.linalg.eigh(products / np.outer(size, size))
    root = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T
    scaled, _ = optimize.nnls(np.vstack([root, 1 / size]), np.append(np.zeros(len(size)), 1))
    return shares(scaled / size, len(size))
