"""`Trees`: any number of decision trees as a few plain arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from calibrant.core.arrays import Floats
from calibrant.core.parallel import parallel_map

BLOCK = 4096
"""Rows that go down a tree together: their columns then stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Trees:
    """The nodes of all the trees, one tree after another. The prediction is `base` plus their sum or mean."""

    roots: NDArray[np.int32]
    """(trees,) Each tree's first node."""
    feature: NDArray[np.int32]
    """(nodes,) The column that a node tests, or -1 at a leaf."""
    threshold: Floats
    """(nodes,) A row goes left if its value is at most this."""
    children: NDArray[np.int32]
    """(nodes, 2) The left and the right child, counted from the tree's root."""
    gap_left: NDArray[np.bool_]
    """(nodes,) Whether a missing value goes left."""
    category_set: NDArray[np.int32]
    """(nodes,) The row of `category_sets` that replaces the threshold, or -1."""
    category_sets: NDArray[np.uint8]
    """(sets, bytes) A bit for each code that goes left, lowest bit first. Other codes count as missing."""
    value: Floats
    """(nodes, width) What a leaf adds to `width` neighbouring outputs."""
    output: NDArray[np.int32]
    """(trees,) The first output that each tree adds to."""
    base: Floats
    """(outputs,)"""
    average: bool = False
    """Whether the sum is divided by the number of trees."""

    def __post_init__(self) -> None:
        # The compiled walk checks no index, and these arrays may come from a file.
        nodes, sizes = len(self.feature), np.diff(self.roots, append=len(self.feature))
        per_node = (self.threshold, self.gap_left, self.category_set, self.value)
        if not (
            all(len(array) == nodes for array in per_node)
            and self.children.shape == (nodes, 2)
            and self.output.shape == self.roots.shape
            and (sizes > 0).all()
            and sizes.sum() == nodes
        ):
            raise ValueError("The trees' arrays differ in length.")
        splits = self.feature >= 0
        place = (np.arange(nodes) - np.repeat(self.roots, sizes))[splits, None]
        children = self.children[splits]
        if not (
            ((children > place) & (children < np.repeat(sizes, sizes)[splits, None])).all()
            and (self.category_set < len(self.category_sets)).all()
            and ((self.output >= 0) & (self.output <= len(self.base) - self.value.shape[1])).all()
        ):
            raise ValueError("The trees point to nodes, categories or outputs that they do not have.")

    def __len__(self) -> int:
        return len(self.roots)

    def predict(self, X: Floats) -> Floats:
        """(rows, outputs) for inputs (rows, columns), with NaN for gaps and categories as codes."""
        total = self._walk(X, keep_leaves=False)[0]
        return self.base + (total / len(self) if self.average else total)

    def leaves(self, X: Floats) -> NDArray[np.int32]:
        """(rows, trees) The leaf that each row reaches, counted from its tree's root."""
        return self._walk(X, keep_leaves=True)[1]

    def predict_each(self, X: Floats) -> Floats:
        """(rows, trees, width) Each tree's own value, without `base`."""
        return self.value[self.leaves(X) + self.roots]

    def scaled(self, factor: float) -> Self:
        """Trees that predict `factor` times as much."""
        return replace(self, value=self.value * factor, base=self.base * factor)

    @classmethod
    def join(cls, parts: Sequence["Trees"]) -> Self:
        """All the trees in one, with the sum of the bases. `average` is the first part's."""
        first_node = first_set = 0
        roots, category_set = [], []
        for part in parts:
            roots.append(part.roots + first_node)
            category_set.append(np.where(part.category_set < 0, -1, part.category_set + first_set))
            first_node += len(part.feature)
            first_set += len(part.category_sets)
        used_sets = [part.category_sets for part in parts if len(part.category_sets)]
        return cls(
            roots=np.concatenate(roots, dtype=np.int32),
            feature=np.concatenate([part.feature for part in parts]),
            threshold=np.concatenate([part.threshold for part in parts]),
            children=np.concatenate([part.children for part in parts]),
            gap_left=np.concatenate([part.gap_left for part in parts]),
            category_set=np.concatenate(category_set, dtype=np.int32),
            category_sets=np.concatenate(used_sets or [parts[0].category_sets]),
            value=np.concatenate([part.value for part in parts]),
            output=np.concatenate([part.output for part in parts]),
            base=np.sum([part.base for part in parts], axis=0),
            average=parts[0].average,
        )

    def _walk(self, X: Floats, keep_leaves: bool) -> tuple[Floats, NDArray[np.int32]]:
        from calibrant.trees.walking import walk

        X, needed = np.asarray(X), self.feature.max(initial=-1) + 1
        if X.ndim != 2 or X.shape[1] < needed:
            raise ValueError(f"The trees read {needed} columns; got shape {X.shape}.")
        total = np.zeros((len(X), len(self.base)))
        leaves = np.empty((len(X), len(self) if keep_leaves else 0), np.int32)
        splits = self.feature, self.threshold, self.children, self.gap_left
        sets = self.category_set, self.category_sets

        def walk_block(first: int) -> None:
            rows = slice(first, first + BLOCK)
            columns = np.array(X[rows].T, float, order="C")
            walk(columns, self.roots, *splits, *sets, self.value, self.output, total[rows], leaves[rows])

        parallel_map(walk_block, range(0, len(X), BLOCK))
        return total, leaves
