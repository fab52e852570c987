"""The textbook families of models. Each is fitted at many values of the one setting that makes it complex."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from calibrant.core.arrays import Floats, Outcomes
from calibrant.core.rows import random_stream
from calibrant.core.sample import Sample
from calibrant.learners.chain import Products, Scaling, Transformed
from calibrant.learners.flattening import mean_of_trees
from calibrant.learners.learner import Learner, Linear, Link, Matrix, Scores
from calibrant.learners.neighbours import Neighbours
from calibrant.trees import Growth, Loss, Trees, bin_inputs, boost, grow_forest

MOST_TERMS = 300
_MOST_BOOSTED_TREES = 450  # a round takes a tree for each class
_MOST_LEAVES = 1024  # of a forest's tree, so that a saved model does not grow with the table
_FOREST_BINS = 32  # small leaves cannot use finer cuts, and each bin costs time at every node


@dataclass(frozen=True)
class Task:
    """Inputs, and as `y` the positions among `classes`, or else the target less `offset` over `scale`."""

    X: Floats
    y: Floats
    weight: Floats | None
    seed: int
    classes: Outcomes | None = None
    offset: float = 0.0
    scale: float = 1.0

    @classmethod
    def of(cls, sample: Sample, labels: bool, seed: int) -> "Task":
        """Numbers are standardised: trees take a target in tiny units, or far from zero, for a constant."""
        weight = None if sample.weight is None else sample.relative_weight
        if labels:
            classes, y = np.unique(sample.y, return_inverse=True)
            return cls(sample.X, y.astype(float), weight, seed, classes)
        offset, scale = float(np.mean(sample.y)), float(np.std(sample.y)) or 1.0
        return cls(sample.X, (sample.y - offset) / scale, weight, seed, None, offset, scale)

    @property
    def n_classes(self) -> int:
        """0 for a target of numbers."""
        return 0 if self.classes is None else len(self.classes)

    @property
    def loss(self) -> Loss:
        """What a booster minimises."""
        return {0: Loss.SQUARED, 2: Loss.LOGISTIC}.get(self.n_classes, Loss.MULTINOMIAL)


@dataclass(frozen=True)
class Ladder:
    """A model of the task for each value. `together` gives all their scores at once, if that is quicker."""

    task: Task
    models: Sequence[Scores]
    link: Link = "identity"
    together: Callable[[Floats], Sequence[Floats]] | None = None

    @cached_property
    def first(self) -> Learner:
        """The first model, as a part that answers in the target's own terms."""
        task, matrix = self.task, Matrix.of_width(self.task.X.shape[1])
        return Learner(matrix, self.models[0], self.link, task.classes, task.offset, task.scale)

    def answers(self, X: Floats) -> Floats:
        """(values, rows) of numbers, or (values, rows, classes) of probabilities."""
        scores = self.together(X) if self.together else [model.predict(X) for model in self.models]
        answers = np.stack([self.first.answers(own) for own in scores])
        return answers if self.task.n_classes else answers[..., 0]


@dataclass(frozen=True)
class Family:
    """`values(rows, columns, classes)` lists the settings that suit a table, from the simplest model on."""

    setting: str
    values: Callable[[int, int, int], Sequence[float]]
    fit: Callable[[Task, Sequence[float]], Ladder]


def polynomial_degrees_within(n_inputs: int, terms: int, highest: int = 10) -> list[int]:
    """The degrees from 1 on whose polynomials have at most `terms` terms."""
    return [degree for degree in range(1, highest + 1) if comb(n_inputs + degree, degree) <= terms]


def _rungs(low: int, high: int) -> list[int]:
    """1, 2, 3, 4, 6, 8, 12, 16, ... from `low` up to `high`."""
    rungs = {base * 2**power for base in (1, 3) for power in range(12)}
    return sorted(rung for rung in rungs if low <= rung <= max(low, high))


def scaling_of(X: Floats) -> Scaling:
    """To mean 0 and variance 1. A column that varies by rounding alone keeps its size."""
    mean, spread = X.mean(axis=0), X.std(axis=0)
    return Scaling(mean, np.where(spread > 1e-13 * np.abs(mean), spread, 1.0))


def _linear(task: Task, penalties: Sequence[float]) -> Ladder:
    scaling = scaling_of(task.X)
    X, fits = scaling.transform(task.X), []
    if task.n_classes:
        model = LogisticRegression(max_iter=200, tol=1e-3, warm_start=True)
        for penalty in penalties:
            model.set_params(C=1 / penalty).fit(X, task.y, task.weight)
            fits.append((model.coef_.T.copy(), model.intercept_.copy()))
    else:  # one copy of the target for each penalty, so that all share a Gram matrix
        copies = np.repeat(task.y[:, None], len(penalties), axis=1)
        model = Ridge(np.array(penalties, float)).fit(X, copies, task.weight)
        fits += zip(np.atleast_2d(model.coef_)[..., None], np.reshape(model.intercept_, (-1, 1)), strict=True)
    models = [Transformed([scaling], Linear(*fit)) for fit in fits]
    return Ladder(task, models, "logit" if task.n_classes else "identity")


def _polynomial(task: Task, degrees: Sequence[float]) -> Ladder:
    scaling, models = scaling_of(task.X), []
    for degree in degrees:
        terms = Products(PolynomialFeatures(int(degree), include_bias=False).fit(task.X[:1]).powers_)
        expanded = replace(task, X=terms.transform(scaling.transform(task.X)))
        linear = _linear(expanded, [1.0 if task.n_classes else 0.1])
        models.append(Transformed([scaling, terms], linear.models[0]))
    return Ladder(task, models, linear.link)


def _tree(task: Task, leaves: Sequence[float]) -> Ladder:
    """Grown best split first, so that the tree of k leaves is the first 2k − 1 nodes."""
    learner = DecisionTreeClassifier if task.n_classes else DecisionTreeRegressor
    grown = learner(max_leaf_nodes=int(max(leaves)), random_state=task.seed).fit(task.X, task.y, task.weight)
    whole = replace(mean_of_trees([grown]), value=grown.tree_.value[:, 0])  # of the inner nodes too
    late = (whole.children[:, 0] >= 2 * count - 1 for count in leaves)
    return Ladder(task, [replace(whole, feature=np.where(cut, np.int32(-1), whole.feature)) for cut in late])


def _neighbours(task: Task, counts: Sequence[float]) -> Ladder:
    scaling = scaling_of(task.X)
    sizes = [min(int(count), len(task.y)) for count in counts]
    points = scaling.transform(task.X)
    outcomes = np.eye(task.n_classes)[task.y.astype(np.intp)] if task.n_classes else task.y[:, None]

    def together(X: Floats) -> list[Floats]:
        sums = outcomes[Neighbours(points, outcomes, max(sizes)).nearest(scaling.transform(X))].cumsum(axis=1)
        return [sums[:, size - 1] / size for size in sizes]

    models = [Transformed([scaling], Neighbours(points, outcomes, size)) for size in sizes]
    return Ladder(task, models, together=together)


def _forest(task: Task, sizes: Sequence[float]) -> Ladder:
    (n, width), count = task.X.shape, int(max(sizes))
    if task.n_classes > 2:  # our own trees have one output
        forest = RandomForestClassifier(count, max_leaf_nodes=_MOST_LEAVES, random_state=task.seed)
        trees = mean_of_trees(forest.fit(task.X, task.y, task.weight).estimators_)
    else:
        # The chance that a bootstrap sample, drawn by weight, holds each row.
        chance = 1 - np.exp(-np.ones(n) if task.weight is None else -task.weight)
        bags = random_stream(task.seed, "bags").random((count, n)) < chance
        bags[:, chance.argmax()] |= ~bags.any(axis=1)
        share = float(np.clip(3 / np.sqrt(width), 0.1, 1))
        growth = Growth(leaves=int(np.clip(n // 4, 2, _MOST_LEAVES)), min_rows=2, column_share=share)
        trees = grow_forest(bin_inputs(task.X, bins=_FOREST_BINS), task.y, bags, growth, task.seed)
    if task.n_classes == 2:
        second = (trees.value + trees.base).clip(0, 1)
        trees = replace(trees, value=np.hstack([1 - second, second]), base=np.zeros(2))
    return Ladder(task, [_first(trees, int(size)) for size in sizes])


def _boosting(task: Task, rounds: Sequence[float]) -> Ladder:
    (n, width), most = task.X.shape, int(max(rounds))
    growth = Growth(
        rounds=most,
        stride=min(most, 64),
        leaves=int(np.clip(n // 60, 8, 31)),
        min_rows=int(np.clip(n // 50, 2, 20)),
        column_share=float(np.clip(5 / np.sqrt(width), 0.15, 1)),
    )
    trees = boost(bin_inputs(task.X), task.y, task.loss, growth, weight=task.weight, seed=task.seed).folds[0]
    models = [_first(trees, int(count) * len(trees.base)) for count in rounds]
    return Ladder(task, models, "logit" if task.n_classes else "identity")


def _first(trees: Trees, count: int) -> Trees:
    stop = trees.roots[count] if count < len(trees) else None
    per_node = ("feature", "threshold", "children", "gap_left", "category_set", "value")
    nodes = {name: getattr(trees, name)[:stop] for name in per_node}
    return replace(trees, roots=trees.roots[:count], output=trees.output[:count], **nodes)


def _penalties(rows: int, columns: int, classes: int) -> list[float]:
    if classes:
        return [1000, 100, 10, 1, 0.1]
    return [float(f"{digit}e{power}") for power in range(4, -4, -1) for digit in (3, 1)]


def _degrees(rows: int, columns: int, classes: int) -> list[int]:
    return polynomial_degrees_within(columns, min(MOST_TERMS, rows // 2), 4 if classes else 8) or [1]


def _rounds(rows: int, columns: int, classes: int) -> list[int]:
    return _rungs(2, int(np.clip(_MOST_BOOSTED_TREES // (classes if classes > 2 else 1), 24, 256)))


FAMILIES = {
    "linear": Family("penalty", _penalties, _linear),
    "polynomial": Family("degree", _degrees, _polynomial),
    "tree": Family("leaves", lambda rows, *_: _rungs(2, min(rows // 2, 2048)), _tree),
    "neighbours": Family("neighbours", lambda rows, *_: _rungs(1, min(rows // 3, 96))[::-1], _neighbours),
    "random-forest": Family("trees", lambda *_: _rungs(2, 48), _forest),
    "gradient-boosting": Family("rounds", _rounds, _boosting),
}
