"""scikit-learn's fitted trees in our flat form."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from calibrant.core.arrays import Floats, Positions
from calibrant.learners.internals import histogram_nodes
from calibrant.trees import Trees


def splits_on_categories(model: BaseEstimator) -> bool:
    """Whether a fitted model encodes categories itself, which the flat form cannot follow."""
    return getattr(model, "is_categorical_", None) is not None


def mean_of_trees(estimators: Sequence[BaseEstimator], columns: Sequence[Positions] | None = None) -> Trees:
    """The mean of decision trees, each of which may have seen only its own `columns` of the inputs."""
    trees = [estimator.tree_ for estimator in estimators]
    features = [tree.feature for tree in trees]
    if columns is not None:
        features = [own[feature.clip(0)] for own, feature in zip(columns, features, strict=True)]

    def joined(name: str) -> NDArray[Any]:
        return np.concatenate([getattr(tree, name) for tree in trees])

    children = np.column_stack([joined("children_left"), joined("children_right")])
    value = joined("value").reshape(len(children), -1)
    return _flat(
        sizes=[tree.node_count for tree in trees],
        feature=np.where(children[:, 0] < 0, -1, np.concatenate(features)),
        threshold=_for_double_precision(joined("threshold")),
        children=children,
        gap_left=joined("missing_go_to_left"),
        value=value,
        base=np.zeros(value.shape[1]),
        average=True,
    )


def sum_of_histogram_trees(booster: BaseEstimator) -> Trees:
    """The scores of a histogram booster. Each round has a tree for each score."""
    trees, base = histogram_nodes(booster)
    nodes = np.concatenate(trees)
    return _flat(
        sizes=[len(tree) for tree in trees],
        feature=np.where(nodes["is_leaf"], -1, nodes["feature_idx"]),
        threshold=nodes["num_threshold"],
        children=np.column_stack([nodes["left"], nodes["right"]]),
        gap_left=nodes["missing_go_to_left"],
        value=nodes["value"][:, None],
        base=base,
    )


def _for_double_precision(threshold: Floats) -> Floats:
    """scikit-learn rounds inputs to 32 bits first. This is the largest input that then goes left."""
    below = threshold.astype(np.float32)
    below = np.where(below > threshold, np.nextafter(below, np.float32(-np.inf)), below)
    halfway = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, -np.inf))


def _flat(
    *,
    sizes: list[int],
    feature: Positions,
    threshold: Floats,
    children: Positions,
    gap_left: NDArray[np.uint8],
    value: Floats,
    base: Floats,
    average: bool = False,
) -> Trees:
    """Trees whose leaves are narrower than `base` take turns among its outputs."""
    leaf = feature < 0
    return Trees(
        roots=np.cumsum([0, *sizes[:-1]], dtype=np.int32),
        feature=feature.astype(np.int32),
        threshold=np.where(leaf, 0.0, threshold),
        children=children.astype(np.int32),
        gap_left=gap_left.astype(bool),
        category_set=np.full(len(leaf), -1, np.int32),
        category_sets=np.empty((0, 0), np.uint8),
        value=np.where(leaf[:, None], value, 0.0),  # what is never read packs to nothing
        output=np.arange(len(sizes), dtype=np.int32) % (len(base) // value.shape[1]),
        base=base,
        average=average,
    )
