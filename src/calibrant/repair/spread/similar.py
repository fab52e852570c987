"""Quantiles read off similar rows. They follow what no stretched shape can: limits, gaps, whole numbers."""

import numpy as np

from calibrant.core.arrays import Floats
from calibrant.core.rows import random_stream
from calibrant.repair.spread.rows import HeldOutRows
from calibrant.trees import Growth, QuantileForest, grow_forest

SHARE_PER_TREE = 0.6
PATTERNS = 4096
"""Ways to deal the units to the trees. More units than this share them."""


def similar_rows(
    rows: HeldOutRows, target: Floats, values: Floats, width: int, levels: Floats
) -> tuple[QuantileForest, Floats]:
    """A forest on the first `width` columns that holds `values`, and keeps rows of like `target` together.

    Also gives each row's quantiles by the trees that left its unit out.
    """
    n = len(rows)
    trees = int(np.clip(4000 / np.sqrt(n), 30, 120))
    rng = random_stream(rows.seed, "similar rows")
    turns = np.tile(np.arange(trees), (min(rows.units.max() + 1, PATTERNS), 1))
    patterns = rng.permuted(turns, axis=1) < SHARE_PER_TREE * trees
    taken = patterns[rows.units % PATTERNS]
    taken = taken[:, taken.any(axis=0)]
    bags, columns = taken.T, rows.columns[:, :width]
    min_rows = max(5, round(np.sqrt(n) / 6))
    growth = Growth(leaves=min(n // min_rows, 256), min_rows=min_rows, column_share=0.7, random_cuts=True)
    grown = grow_forest(rows.binned.take(np.arange(n), width), target, bags, growth, rows.seed)
    forest = QuantileForest.of(grown, columns, values, bags)
    return forest, forest.quantiles(columns, levels, skipped=taken)
