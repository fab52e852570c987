"""Two-part description length: the bits for a model, plus the bits for the targets given the model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import comb, log2
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MinMaxScaler, PolynomialFeatures
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError, LimitError, check_choice
from calibrant.core.results import Reportable, plain_fields
from calibrant.core.rows import Inputs, one_per_row
from calibrant.evaluation.reuse import are_counts
from calibrant.evaluation.reuse.trees import ancestors_within
from calibrant.evaluation.targets import holds_classes, target_columns
from calibrant.models.families import MOST_TERMS, polynomial_degrees_within, scaling_of
from calibrant.tables import TableEncoder

Sizes = Sequence[int] | None
Description = tuple[int, float, int, Floats]
"""A model's size, the bits of its structure, its fitted numbers per output, and its fitted values."""

MAX_TERMS = 2000

_STRUCTURE = {
    "polynomial": "the degree d in Elias's gamma code of d + 1",
    "linear": "log₂(p + 1) bits for how many of the p inputs are used and log₂ C(p, k) for which",
    "tree": "one bit a node for split or leaf, and for each split log₂ p bits for the input and log₂ of "
    "that input's distinct values for the threshold",
}
_SIZES = {"polynomial": "degree", "linear": "inputs", "tree": "leaves"}


@dataclass(frozen=True)
class DescriptionLength(Reportable):
    """`table` has `model_bits`, `data_bits` and `total_bits` for each size, counted as `code` says."""

    report_page: ClassVar[str] = "evaluation.steps:description_page"

    family: str
    size_name: str
    table: pd.DataFrame
    code: str

    @property
    def best(self) -> int:
        """The size with the shortest description."""
        return int(self.table["size"][self.table["total_bits"].idxmin()])

    def to_dict(self) -> dict[str, object]:
        """The lengths as plain data."""
        return plain_fields(self, "family", "size_name", "best", "code", "table")


def description_length(
    X: Inputs,
    y: ArrayLike,
    family: str = "polynomial",
    sizes: Sizes = None,
    *,
    task: str = "auto",
) -> DescriptionLength:
    """Bits for polynomials by degree, linear models by number of inputs, or trees by number of leaves.

    Parameters
    ----------
    X
        The inputs, with a row for each case.
    y
        The outcome of each row.
    family
        "polynomial", "linear" or "tree".
    sizes
        The degrees, numbers of inputs or numbers of leaves to try.
    task
        "regression" or "classification"; "auto" decides from `y`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> int(description_length(X, y, "linear").best)
    1
    """
    check_choice("family", family, _STRUCTURE)
    classes = holds_classes(y, task)
    target = target_columns(y, classes)
    one_per_row(X, len(target), "X")
    inputs = TableEncoder().fit_transform(np.reshape(X, (-1, 1)) if np.ndim(X) == 1 else X)
    if sizes is not None and not (len(sizes) and are_counts(sizes, least=int(family == "tree"))):
        raise InputError(f"sizes must be whole numbers of {_SIZES[family]}; got {sizes!r}.")
    describe = {"polynomial": _polynomials, "linear": _linear_models, "tree": _trees}[family]
    n, outputs = len(target), target.shape[1] - classes
    rows = []
    for size, structure, numbers, fitted in describe(inputs, target, classes, sizes):
        model_bits = structure + (numbers * outputs + (not classes)) * log2(n) / 2
        data_bits = _class_bits(target, fitted) if classes else _number_bits(target, fitted)
        rows.append((size, model_bits, data_bits, model_bits + data_bits))
    data = (
        "−log₂ of the probability given to each label"
        if classes
        else "each residual in a normal code with the fitted variance, to the smallest gap between targets"
    )
    code = f"Model: {_STRUCTURE[family]}, then ½ log₂ n bits for each fitted number. Data: {data}."
    table = pd.DataFrame(rows, columns=["size", "model_bits", "data_bits", "total_bits"])
    return DescriptionLength(family, _SIZES[family], table, code)


def _number_bits(target: Floats, fitted: Floats) -> float:
    gaps = np.diff(np.unique(target))
    if not len(gaps):
        return 0.0
    resolution = max(gaps.min(), 1e-9 * gaps.sum())
    # The twelfth is the variance of rounding, which keeps the code valid for a perfect fit.
    variance = np.mean(((target - fitted) / resolution) ** 2) + 1 / 12
    return len(target) / 2 * log2(2 * np.pi * np.e * variance)


def _class_bits(target: Floats, fitted: Floats) -> float:
    return float(-np.log2(np.maximum((target * fitted).sum(axis=1), 1e-300)).sum())


def _fit_terms(terms: Floats, target: Floats, classes: bool) -> Floats:
    if not terms.shape[1] or (classes and target.shape[1] == 1):
        return np.broadcast_to(target.mean(axis=0), target.shape)
    terms = scaling_of(terms).transform(terms)
    if not classes:
        return target.mean() + terms @ np.linalg.lstsq(terms, target - target.mean())[0]
    # Any fitted model makes a valid code, so a loose tolerance costs a few bits at most.
    return LogisticRegression(max_iter=200, tol=1e-3).fit(terms, target.argmax(axis=1)).predict_proba(terms)


def _polynomials(X: Floats, target: Floats, classes: bool, degrees: Sizes) -> Iterator[Description]:
    if degrees is None:
        degrees = [0, *polynomial_degrees_within(X.shape[1], min(MOST_TERMS, len(X) // 4))]
    if (count := comb(X.shape[1] + max(degrees), max(degrees))) > MAX_TERMS:
        raise LimitError(
            f"Degree {max(degrees)} in {X.shape[1]} inputs has {count:,} terms; the limit is {MAX_TERMS:,}. "
            "Use a lower degree or fewer inputs."
        )
    terms = PolynomialFeatures(max(degrees)).fit_transform(MinMaxScaler((-1, 1)).fit_transform(X))
    for degree in degrees:
        width = comb(X.shape[1] + degree, degree)
        yield degree, 2 * int(log2(degree + 1)) + 1, width, _fit_terms(terms[:, 1:width], target, classes)


def _linear_models(X: Floats, target: Floats, classes: bool, counts: Sizes) -> Iterator[Description]:
    p = X.shape[1]
    counts = range(min(p, len(X) // 4, 30) + 1) if counts is None else counts
    if max(counts) > p:
        raise InputError(f"There are {p} inputs, so a linear model cannot use {max(counts)}.")
    order = greedy_order(X, target, max(counts))
    for count in counts:
        structure = log2(p + 1) + log2(comb(p, count))
        yield count, structure, count + 1, _fit_terms(X[:, order[:count]], target, classes)


def greedy_order(X: Floats, target: Floats, count: int) -> list[int]:
    """Columns in the order in which they most reduce the squared error on these same rows."""
    rest, goal = scaling_of(X).transform(X), target - target.mean(axis=0)
    order: list[int] = []
    for _ in range(count):
        length = np.einsum("ij,ij->j", rest, rest)
        novel = length > 1e-10 * len(X)
        gain = ((goal.T @ rest) ** 2).sum(axis=0) * novel / np.where(novel, length, 1)
        gain[order] = -1
        order.append(best := int(gain.argmax()))
        if novel[best]:
            rest -= np.outer(rest[:, best], rest[:, best] @ rest / length[best])
    return order


def _trees(X: Floats, target: Floats, classes: bool, counts: Sizes) -> Iterator[Description]:
    if counts is None:
        counts = np.unique(np.geomspace(1, max(2, min(len(X) // 4, 512)), 30).round().astype(int)).tolist()
    learner = DecisionTreeClassifier if classes else DecisionTreeRegressor
    options = {"criterion": "entropy"} if classes else {}
    model = learner(max_leaf_nodes=max(*counts, 2), random_state=0, **options)
    tree = model.fit(X, target.argmax(axis=1) if classes else target).tree_
    leaves = model.apply(X)
    split_bits = np.array([log2(X.shape[1] * len(np.unique(column))) for column in X.T])
    for count in counts:
        nodes = min(2 * count - 1, tree.node_count)
        is_split = (tree.children_left >= 0) & (tree.children_left < nodes)
        structure = nodes + split_bits[tree.feature[is_split]].sum()
        yield count, structure, (nodes + 1) // 2, tree.value[ancestors_within(model, count)[leaves], 0]
