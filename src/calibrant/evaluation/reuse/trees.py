"""Trees and ensembles grow one piece at a time, so the largest one contains all smaller ones."""

from collections.abc import Iterable, Sequence
from copy import copy
from itertools import accumulate

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.tree import BaseDecisionTree

from calibrant.core.arrays import Floats, Positions
from calibrant.core.rows import Inputs
from calibrant.evaluation.reuse.base import Sweep, from_models, from_values
from calibrant.learners.internals import inputs_for_trees


def forest_sizes(forest: BaseEstimator, sizes: Sequence[int]) -> Sweep:
    """Running means over the trees of the largest forest."""
    method = "predict_proba" if is_classifier(forest) else "predict"

    def means(X: Inputs) -> Floats:
        X = inputs_for_trees(forest, X)  # once, not once per tree
        sums = accumulate(getattr(tree, method)(X, check_input=False) for tree in forest.estimators_)
        return np.stack([total / size for total, size in zip(_at_stages(sums, sizes), sizes, strict=True)])

    return from_values(means, getattr(forest, "classes_", None))


def boosting_rounds(booster: BaseEstimator, rounds: Sequence[int]) -> Sweep:
    """The stages of the longest run. Early stopping ends every longer run at the same round."""
    return Sweep(
        lambda X, method: np.stack(_at_stages(getattr(booster, f"staged_{method}")(X), rounds)),
        getattr(booster, "classes_", None),
    )


def member_counts(whole: BaseEstimator, counts: Sequence[int]) -> Sweep:
    """Bagging and AdaBoost, cut down to their first members."""
    per_member = vars(whole).keys() & {"estimators_", "estimators_features_", "estimator_weights_"}

    def first(count: int) -> BaseEstimator:
        model = copy(whole)
        vars(model).update({name: getattr(whole, name)[:count] for name in per_member}, n_estimators=count)
        return model

    return from_models([first(count) for count in counts])


def leaf_counts(model: BaseDecisionTree, counts: Sequence[int]) -> Sweep:
    """A tree grown best split first: the tree of k leaves is its first 2k − 1 nodes."""
    stops = np.stack([ancestors_within(model, count) for count in counts])
    value = model.tree_.value[:, 0, :] if is_classifier(model) else model.tree_.value[:, 0, 0]
    return from_values(lambda X: value[stops[:, model.apply(X)]], getattr(model, "classes_", None))


def ancestors_within(model: BaseDecisionTree, leaves: int) -> Positions:
    """For each node of a best-first tree, where its rows stop when the tree has only `leaves` leaves."""
    tree = model.tree_
    parent, stop = np.zeros(tree.node_count, dtype=np.intp), np.arange(tree.node_count)
    splits = np.flatnonzero(tree.children_left >= 0)
    parent[tree.children_left[splits]] = parent[tree.children_right[splits]] = splits
    while (late := stop >= 2 * leaves - 1).any():
        stop[late] = parent[stop[late]]
    return stop


def _at_stages(stages: Iterable[Floats], wanted: Sequence[int]) -> list[Floats]:
    """The output after each wanted number of stages; the last output if there are fewer."""
    kept, counts = {}, set(wanted)
    for count, output in enumerate(stages, start=1):
        if count in counts:
            kept[count] = output.copy()
    return [kept.get(count, output) for count in wanted]
