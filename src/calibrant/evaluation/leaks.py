"""Features that give the target away."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.tree import DecisionTreeRegressor

from calibrant.core.arrays import Floats
from calibrant.core.errors import check_level
from calibrant.core.folds import Fold, make_folds
from calibrant.core.rows import Inputs, Seed
from calibrant.core.sample import Sample
from calibrant.core.wording import listing
from calibrant.evaluation.targets import holds_classes, target_columns
from calibrant.models.families import scaling_of
from calibrant.tables import TableEncoder, as_frame
from calibrant.trees import bin_inputs

_MOST_TERMS = 6  # of a formula; a longer one is a model, not a leak
_EXACT = 0.9999  # several columns count only if a formula all but reproduces the target


@dataclass(frozen=True)
class Leak:
    """Columns that alone account for the share `explained` of the target's variation on held-out rows."""

    columns: tuple[str, ...]
    explained: float
    relation: str

    def describe(self, target: str = "the target") -> str:
        """The warning in words."""
        names = listing(self.columns)
        if len(self.columns) == 1:
            return f"{names} gives {target} away: alone it explains {self.explained:.1%} of its variation."
        return f"{names} give {target} away: it is their {self.relation}."


def find_leaks(
    X: Inputs,
    y: ArrayLike,
    *,
    task: str = "auto",
    threshold: float = 0.98,
    groups: ArrayLike | None = None,
    random_state: Seed = 0,
) -> list[Leak]:
    """Single columns that explain `threshold` of the target, and few columns whose sum or product it is.

    Parameters
    ----------
    task
        "regression" or "classification"; "auto" decides from `y`.
    threshold
        The share of the target that a column must explain.
    X, y, groups, random_state
        As in `choose_model`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> len(find_leaks(X, 2 * X[:, 0] + X[:, 1]))
    1
    """
    frame, classes = as_frame(X), holds_classes(y, task)
    target = target_columns(y, classes)
    check_level(threshold, "threshold")
    folds = make_folds(Sample.of(frame, target, groups=groups), 3, random_state)
    encoder = TableEncoder().fit(frame)  # it never sees the target, so it cannot make a leak of its own
    inputs = encoder.transform(frame)
    sources = np.array(encoder.sources_, dtype=str)
    # On ranks, a few extreme targets cannot hide a monotone copy such as the logarithm.
    ranked = target if classes else pd.DataFrame(target).rank().to_numpy()

    leaks = []
    screened = pd.Series(_explained_by_bins(inputs, ranked)).groupby(sources, sort=False).sum()
    for name in screened.index[screened > threshold / 2]:
        column = inputs[:, sources == name]
        explained = _explained(_tree, column, ranked, folds)
        if not classes:
            explained = max(explained, _explained(_plane, column, target, folds))
        if explained >= threshold:
            leaks.append(Leak((name,), explained, "function"))
    others = ~np.isin(sources, [leak.columns[0] for leak in leaks])
    if not classes:
        leaks.extend(_formulas(inputs[:, others], sources[others], target, folds))
    return leaks


def _explained_by_bins(X: Floats, target: Floats) -> Floats:
    """The share of the variation between each column's bins: a quick screen, which clears most columns."""
    centred, between = target - target.mean(axis=0), []
    for codes in bin_inputs(X).codes.T:
        sums = np.stack([np.bincount(codes, own) for own in centred.T])
        between.append((sums**2 / np.bincount(codes).clip(1)).sum())
    return np.array(between) / (np.square(centred).sum() or 1)


def _formulas(X: Floats, sources: NDArray[np.str_], target: Floats, folds: Sequence[Fold]) -> Iterator[Leak]:
    forms = [("weighted sum", X, sources, target)]
    if (target > 0).all():
        positive = (X > 0).all(axis=0)
        forms.append(("product or ratio", np.log(X[:, positive]), sources[positive], np.log(target)))
    for relation, terms, names, goal in forms:
        if not 2 <= terms.shape[1] < len(terms) - 1:
            continue
        # An exact formula leaves no weight for other columns, so its own come first.
        terms = scaling_of(terms).transform(terms)
        order = np.argsort(-np.abs(np.linalg.lstsq(terms, goal - goal.mean(), rcond=1e-10)[0][:, 0]))
        for count in range(2, min(_MOST_TERMS, len(order)) + 1):
            used = np.sort(order[:count])
            if (explained := _explained(_plane, terms[:, used], goal, folds)) >= _EXACT:
                yield Leak(tuple(pd.unique(names[used]).tolist()), explained, relation)
                return


def _explained(
    predict: Callable[[Floats, Floats, Floats], Floats], X: Floats, target: Floats, folds: Sequence[Fold]
) -> float:
    total = ((target - target.mean(axis=0)) ** 2).sum()
    left = sum(
        ((predict(X[train], target[train], X[test]) - target[test]) ** 2).sum() for train, test in folds
    )
    return float(1 - left / total) if total else 0.0


def _tree(X: Floats, target: Floats, unseen: Floats) -> Floats:
    origin = X.min(axis=0)  # trees work in single precision, which a large offset would use up
    tree = DecisionTreeRegressor(max_leaf_nodes=64, min_samples_leaf=2, random_state=0)
    return tree.fit(X - origin, target).predict(unseen - origin).reshape(len(unseen), -1)


def _plane(X: Floats, target: Floats, unseen: Floats) -> Floats:
    origin, level = X.mean(axis=0), target.mean(axis=0)
    return (unseen - origin) @ np.linalg.lstsq(X - origin, target - level, rcond=1e-10)[0] + level
