"""One search for the most neighbours answers for every smaller number."""

from collections.abc import Sequence
from copy import copy

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.core.parallel import available_threads
from calibrant.core.rows import Inputs, take
from calibrant.evaluation.reuse.base import Candidate, Sweep
from calibrant.forecasts.labels import Labels
from calibrant.learners.internals import searches_a_tree

_TIE = 1e-9  # relative gap below which rounding could reorder two distances or two votes
_ROWS_WORTH_THREADS = 4000
_LOOK_AHEAD = 3  # neighbours fetched beyond the last, to see where a run of equal distances ends


def neighbour_counts(candidate: Candidate, X: Inputs, y: Labels, exact: bool) -> Sweep | None:
    """Running means or votes over the sorted neighbours.

    scikit-learn's choice among equally distant neighbours depends on the number asked for. With
    `exact`, rows where that choice matters are put to the model itself.
    """
    counts, weights = candidate.param_range, candidate.estimator.weights
    if callable(weights) or max(counts) > len(y):
        return None
    if exact and np.asarray(y).dtype == np.float32:
        return None  # scikit-learn would average in single precision
    if exact and weights == "distance" and max(counts) >= len(y) // 2:
        return None  # the search method changes on the way, and with it the rounding of zero distances
    model = candidate.at(min(counts)).fit(X, y)
    classes = model.classes_ if is_classifier(model) else None
    target = np.asarray(y, dtype=float) if classes is None else np.searchsorted(classes, np.asarray(y))
    fetched = min(max(counts) + _LOOK_AHEAD * exact, len(y))

    def searcher(count: int, n_rows: int) -> BaseEstimator:
        threads = available_threads() if n_rows >= _ROWS_WORTH_THREADS else 1
        return copy(model).set_params(n_neighbors=count, n_jobs=threads)

    def ask_model(count: int, rows: Inputs, doubted: Mask, method: str) -> Labels | Floats:
        if searches_a_tree(model) and count < len(y) // 2:
            # A tree search treats each row alone; a brute-force one works in blocks, so needs them all.
            same_tree = searcher(count, int(doubted.sum()))
            return getattr(same_tree, method)(take(rows, np.flatnonzero(doubted)))
        return getattr(candidate.at(count).fit(X, y), method)(rows)[doubted]

    def answer(rows: Inputs, method: str) -> Labels | Floats:
        distance, index = searcher(fetched, np.shape(rows)[0]).kneighbors(rows)
        near = target[index]
        weight = _weights(distance) if weights == "distance" else np.ones_like(distance)
        last = np.asarray(counts) - 1
        doubt = _cuts_a_tie(distance, near, fetched == len(y)).T[last] if exact else None
        if classes is None:
            outputs = (np.cumsum(weight * near, axis=1) / np.cumsum(weight, axis=1)).T[last]
        else:
            outputs = _vote_shares(near, weight, counts, len(classes))
            if method == "predict":
                if doubt is not None and weights == "distance":
                    doubt |= (outputs >= outputs.max(axis=-1, keepdims=True) - _TIE).sum(axis=-1) > 1
                outputs = classes[outputs.argmax(axis=-1)]
        if doubt is not None:
            for position in np.flatnonzero(doubt.any(axis=1)).tolist():
                doubted = doubt[position]
                outputs[position, doubted] = ask_model(counts[position], rows, doubted, method)
        return outputs

    return Sweep(answer, classes)


def _weights(distance: Floats) -> Floats:
    """Inverse distances; a row that coincides with training rows listens to those alone."""
    with np.errstate(divide="ignore"):
        return np.where(distance[:, :1] == 0, distance == 0, 1 / distance)


def _vote_shares(near: Positions, weight: Floats, counts: Sequence[int], n_classes: int) -> Floats:
    rows = np.arange(len(near))
    votes = np.zeros((len(near), n_classes))
    shares = np.empty((len(counts), *votes.shape))
    for rank in range(max(counts)):
        votes[rows, near[:, rank]] += weight[:, rank]
        if rank + 1 in counts:
            shares[np.equal(counts, rank + 1)] = votes / votes.sum(axis=1, keepdims=True)
    return shares


def _cuts_a_tie(distance: Floats, near: Positions | Floats, complete: bool) -> Mask:
    """Whether stopping after each neighbour splits a run of equal distances with unequal targets."""
    tied = np.zeros(distance.shape, dtype=bool)  # with the next neighbour
    tied[:, :-1] = np.diff(distance, axis=1) <= _TIE * distance[:, 1:]
    if not tied.any():
        return tied
    differs = np.full(distance.shape, not complete)  # a run that reaches the end may go on unseen
    differs[:, :-1] = tied[:, :-1] & (near[:, 1:] != near[:, :-1])
    ends = ~tied.ravel()
    run = np.cumsum(ends) - ends
    mixed = np.bincount(run, weights=differs.ravel()) > 0
    return tied & mixed[run].reshape(tied.shape)
