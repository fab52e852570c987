"""The private state of a user's own scikit-learn estimators, carried between releases of that library.

No public names exist for any of this. The stored test files check it under each release.
"""

from importlib import import_module
from typing import Any

import numpy as np

from calibrant.core.errors import InputError
from calibrant.store.allowed import NotAllowedError

LOSS_MODULE = "sklearn._loss._loss"
_METRICS = {
    "EuclideanDistance64": "euclidean",
    "ManhattanDistance64": "manhattan",
    "ChebyshevDistance64": "chebyshev",
}
# Release 1.10 lets trees split on categories. A tree that does not has None in each of these.
_CATEGORICAL_STATE = ("is_categorical_", "_categorical_encoder", "_preprocessor", "_categorical_counts")
_NO_CATEGORIES = -1
_LEAF, _SPLIT_ON_NUMBER = -1, 0


def loss_arguments(loss: Any) -> tuple[object, ...]:
    """The name and the arguments of a compiled loss."""
    builder, arguments, *_ = loss.__reduce__()
    return type(loss).__name__, *(arguments if builder is type(loss) else ())


def build_loss(name: str, *arguments: float) -> object:
    """The compiled loss with this name."""
    cls = getattr(import_module(LOSS_MODULE), name)
    if not (name.startswith("Cy") and isinstance(cls, type)):
        raise NotAllowedError(name)
    return cls(*arguments)


def search_tree_arguments(tree: Any) -> tuple[object, ...]:
    """The points, leaf size and metric of a `KDTree` or a `BallTree`."""
    data, _, _, _, leaf_size, *_, metric, weights = tree.__getstate__()
    if type(metric).__name__ not in _METRICS or weights is not None:
        raise NotAllowedError('a search tree with its own metric (use algorithm="brute")')
    return data, leaf_size, _METRICS[type(metric).__name__]


def tree_arguments(tree: Any) -> tuple[object, ...]:
    """A fitted tree. What concerns categories is left out unless it has some, so any release can read it."""
    n_features, n_classes, n_outputs, *later = tree.__reduce__()[1]
    state = tree.__getstate__()
    if later and (later[0] != _NO_CATEGORIES).any():
        return n_features, n_classes, n_outputs, later[0], state
    kept = [name for name in state["nodes"].dtype.names if name not in ("left_cat_bitset", "split_kind")]
    return n_features, n_classes, n_outputs, state | {"nodes": state["nodes"][kept]}


def build_tree(n_features: int, n_classes: np.ndarray, n_outputs: int, *rest: Any) -> object:
    """The tree, with the fields that the installed release wants in each node."""
    from sklearn.tree._tree import NODE_DTYPE, Tree

    state, stored = rest[-1], rest[-1]["nodes"]
    n_categories = rest[0] if len(rest) > 1 else np.full(n_features, _NO_CATEGORIES)
    if (len(stored), len(n_classes), len(n_categories)) != (state["node_count"], n_outputs, n_features):
        raise ValueError("a tree does not have the size that it states")
    splits = stored["left_child"] != _LEAF
    _check_links(splits, stored["left_child"], stored["right_child"], stored["feature"], n_features)
    nodes, arguments = np.zeros(len(stored), NODE_DTYPE), [n_features, n_classes, n_outputs]
    if "split_kind" in NODE_DTYPE.names:
        nodes["split_kind"] = np.where(splits, _SPLIT_ON_NUMBER, _LEAF)
        arguments.append(n_categories)
    elif (n_categories != _NO_CATEGORIES).any():
        raise InputError("This model's trees split on categories. Upgrade scikit-learn to 1.10 or later.")
    for name in set(stored.dtype.names) & set(NODE_DTYPE.names):
        nodes[name] = stored[name]
    tree = Tree(*arguments)
    tree.__setstate__(state | {"nodes": nodes})
    return tree


def adapt_and_check(model: object) -> None:
    """Give a restored estimator what the installed release expects, and check its trees against X."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from sklearn.tree import BaseDecisionTree

    state = vars(model)
    if isinstance(model, HistGradientBoostingClassifier | HistGradientBoostingRegressor):
        for nodes in (tree.nodes for trees in state.get("_predictors", ()) for tree in trees):
            links = nodes["left"], nodes["right"], nodes["feature_idx"]
            _check_links(nodes["is_leaf"] == 0, *links, model.n_features_in_)
    elif "categorical_features" in state and "n_features_in_" in state:
        state |= {name: None for name in _CATEGORICAL_STATE if name not in state}
    is_grown = isinstance(model, BaseDecisionTree) and "tree_" in state
    if is_grown and state["tree_"].n_features > state.get("n_features_in_", np.inf):
        raise ValueError("a tree points outside itself")


def _check_links(
    splits: np.ndarray, left: np.ndarray, right: np.ndarray, feature: np.ndarray, n_features: int
) -> None:
    """Refuse a tree that would send compiled code outside its arrays, or round in a circle."""
    at = np.flatnonzero(splits)
    children, feature = np.stack([left[at], right[at]]), feature[at]
    inside = ((children > at) & (children < len(splits))).all()
    if not (len(splits) and inside and ((feature >= 0) & (feature < n_features)).all()):
        raise ValueError("a tree points outside itself")
