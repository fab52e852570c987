"""What scikit-learn's fitted models hold only under private names.

Apart from `store/`, which carries a user's own estimators between releases, this is the only place that uses
such names. The tests compare what is made from them with the estimator's own answers.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from calibrant.core.arrays import Floats
from calibrant.core.rows import Inputs


def histogram_nodes(booster: BaseEstimator) -> tuple[list[NDArray[np.void]], Floats]:
    """The nodes of each tree of a histogram booster, round after round, and its first scores."""
    nodes = [tree.nodes for trees in booster._predictors for tree in trees]
    return nodes, np.ravel(booster._baseline_prediction).astype(float)


def remembered_rows(neighbours: BaseEstimator) -> tuple[Floats, NDArray[Any]]:
    """The training inputs of a nearest-neighbour model, and their targets or class positions."""
    return neighbours._fit_X, neighbours._y


def searches_a_tree(neighbours: BaseEstimator) -> bool:
    """Whether a nearest-neighbour model chose a search tree, and not brute force."""
    return bool(neighbours._fit_method != "brute")


def inputs_for_trees(forest: BaseEstimator, X: Inputs) -> Inputs:
    """X, checked and converted as a forest does before it asks its trees."""
    return forest._validate_X_predict(X)


def target_scale(process: BaseEstimator) -> float:
    """What a Gaussian process divided its targets by; the mean if it has several."""
    return float(np.mean(process._y_train_std))
