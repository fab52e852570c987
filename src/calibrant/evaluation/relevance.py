"""Which features matter more than shuffled copies of the features do."""

from functools import reduce

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special
from sklearn.utils import check_random_state

from calibrant.core.arrays import Floats, Positions
from calibrant.core.errors import InputError
from calibrant.core.folds import Fold, holdout
from calibrant.core.parallel import parallel_map
from calibrant.core.rows import Inputs, Seed
from calibrant.core.sample import Sample
from calibrant.evaluation.targets import holds_classes, target_columns
from calibrant.models.tree_encoding import learn_tree_encoding
from calibrant.tables import as_frame
from calibrant.trees import Binned, Growth, Trees, bin_inputs, grow_forest

_TREES = 12
_LEAVES = 32
_BINS = 32
_BAG = 0.63  # the share of the rows that a bootstrap sample holds
_LEAST_COPIES = 10  # the best of fewer copies is too easy to beat by luck
_LEAST_ROUNDS = 8  # a sign test on fewer can hardly be significant
_SIGNIFICANCE = 0.05


def find_irrelevant(
    X: Inputs,
    y: ArrayLike,
    *,
    task: str = "auto",
    n_rounds: int = 16,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
) -> pd.DataFrame:
    """Each feature's `importance`, the best shuffled copy's, its `wins` over that copy, and a `verdict`.

    Each round grows trees on the features and on shuffled copies, and credits each split with what it
    gains on held-out rows. A feature is "relevant" if it wins significantly more than half of the
    rounds, "irrelevant" if significantly fewer, and "unclear" otherwise. Most important first.

    Parameters
    ----------
    task
        "regression" or "classification"; "auto" decides from `y`.
    n_rounds
        How many times the trees are grown.
    X, y, groups, time, random_state, n_jobs
        As in `choose_model`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> find_irrelevant(X, y)["verdict"].iloc[0]
    'relevant'
    """
    frame, target = as_frame(X), target_columns(y, holds_classes(y, task))
    if n_rounds < _LEAST_ROUNDS:
        raise InputError(f"A verdict needs at least {_LEAST_ROUNDS} rounds; got n_rounds={n_rounds}.")
    sample, p = Sample.of(frame, target, groups=groups, time=time), frame.shape[1]
    copies = -(-_LEAST_COPIES // p)

    encoding = learn_tree_encoding(frame)
    inputs = encoding.transform(frame)
    target = target / (np.sqrt(target.var(axis=0).sum()) or 1)
    binned = bin_inputs(inputs, encoding.categorical, _BINS)
    owner = np.concatenate([encoding.source_positions + p * copy for copy in range(copies + 1)])
    growth = Growth(leaves=_LEAVES, min_rows=4, column_share=max(0.3, len(owner) ** -0.25))

    def one_round(seed: int) -> Floats:
        rng = np.random.RandomState(seed)
        train, test = holdout(sample, rng.uniform(0.35, 0.55), rng)
        orders = [np.arange(len(inputs)), *(rng.permutation(len(inputs)) for _ in range(copies))]
        known = reduce(Binned.beside, [binned.take(order[train], inputs.shape[1]) for order in orders])
        widened = np.hstack([inputs[order] for order in orders])
        gain = np.zeros(len(owner))
        # Trees have one output, so each learns one class against the others.
        drawn = (
            rng.choice(target.shape[1], _TREES, p=shares) if target.shape[1] > 2 else np.zeros(_TREES, int)
        )
        for column, count in zip(*np.unique(drawn, return_counts=True), strict=True):
            bags = rng.random((count, len(train))) < _BAG
            trees = grow_forest(known, target[train, column], bags, growth, rng.randint(2**31 - 1))
            gain += _held_out_gain(trees, widened, target[:, column], Fold(train, test))
        return np.bincount(owner, gain, minlength=p * (copies + 1)) / (_TREES * len(test))

    shares = target.mean(axis=0) / (target.mean(axis=0).sum() or 1)
    seeds = check_random_state(random_state).randint(2**31 - 1, size=n_rounds)
    gains = np.array(parallel_map(one_round, seeds, n_jobs))
    best_copy = gains[:, p:].max(axis=1)
    wins = (gains[:, :p] > best_copy[:, None]).sum(axis=0)
    few = np.searchsorted(special.bdtr(np.arange(n_rounds), n_rounds, 0.5), _SIGNIFICANCE / 2)
    table = pd.DataFrame(
        {
            "feature": frame.columns,
            "importance": gains[:, :p].mean(axis=0),
            "best_copy": best_copy.mean(),
            "wins": wins / n_rounds,
            "verdict": np.select([wins > n_rounds - few, wins < few], ["relevant", "irrelevant"], "unclear"),
        }
    )
    return table.sort_values("importance", ascending=False, ignore_index=True)


def _held_out_gain(trees: Trees, X: Floats, target: Floats, fold: Fold) -> Floats:
    """Per column, how far its splits move predictions the way that held-out targets go. Noise averages 0."""
    size, leaves = len(trees.feature), trees.leaves(X) + trees.roots
    splits = np.flatnonzero(trees.feature >= 0)
    first = trees.roots[np.searchsorted(trees.roots, splits, side="right") - 1]
    left, right = (trees.children[splits] + first[:, None]).T

    def contrast(rows: Positions) -> tuple[Floats, Floats]:
        """For each split, the left mean less the right, and the weight of that difference."""
        reached, values = leaves[rows].ravel(), np.repeat(target[rows], len(trees))
        counts, sums = np.bincount(reached, minlength=size), np.bincount(reached, values, size)
        while (counts[splits] != (both := counts[left] + counts[right])).any():  # a level at a time
            counts[splits], sums[splits] = both, sums[left] + sums[right]
        means = sums / counts.clip(1)
        return means[left] - means[right], counts[left] * counts[right] / counts[splits].clip(1)

    (learned, _), (seen, weight) = contrast(fold.train), contrast(fold.test)
    return np.bincount(trees.feature[splits], learned * seen * weight, X.shape[1]).astype(float)
