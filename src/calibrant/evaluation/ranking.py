"""Is one algorithm better than another over many tables? Ranks, and tests on them."""

from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import stats

from calibrant.core.errors import InputError, check_level
from calibrant.core.results import plain_fields
from calibrant.evaluation.comparison import PairedTests, judge_pairs


@dataclass(frozen=True)
class Ranking(PairedTests):
    """`mean_ranks` starts with the best model; rank 1 is best.

    `p_value` is Friedman's test that all models rank alike. Two mean ranks differ by Nemenyi's test if
    they are more than `critical_difference` apart. `pairs` holds Wilcoxon's signed-rank tests with
    Holm's adjustment, which decide `contenders`, because they do not depend on what else was compared.
    """

    report_page: ClassVar[str] = "evaluation.steps:ranking_page"

    n_tables: int
    mean_ranks: pd.Series
    p_value: float
    critical_difference: float

    @property
    def cliques(self) -> list[list[str]]:
        """The longest runs of models whose mean ranks lie within the critical difference."""
        ranks = self.mean_ranks.to_numpy()
        ends = np.searchsorted(ranks, ranks + self.critical_difference, side="right")
        return [
            list(self.mean_ranks.index[start:end])
            for start, end in enumerate(ends)
            if end - start > 1 and (start == 0 or end > ends[start - 1])
        ]

    def to_dict(self) -> dict[str, object]:
        """The ranking as plain data."""
        names = ("winner", "contenders", "n_tables", "mean_ranks", "p_value", "critical_difference", "pairs")
        return {"description": self.describe(), **plain_fields(self, *names)}


def rank_models(scores: pd.DataFrame, *, higher_is_better: bool = True, level: float = 0.95) -> Ranking:
    """Rank models from a frame of scores with a row for each table and a column for each model.

    Parameters
    ----------
    scores
        Each model's score on each table.
    higher_is_better
        False if the scores are losses.
    level
        The confidence of the limits that are reported.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(0, 0.01, size=(12, 3))
    >>> scores = pd.DataFrame(noise + [0.7, 0.8, 0.9], columns=["tree", "linear", "forest"])
    >>> ranking = rank_models(scores)
    """
    table, level = pd.DataFrame(scores), check_level(level)
    n, k = table.shape
    numeric = all(map(pd.api.types.is_numeric_dtype, table.dtypes)) and table.columns.is_unique
    if min(n, k) < 2 or not numeric or not np.isfinite(table.to_numpy(dtype=float)).all():
        raise InputError(
            "Ranking needs a finite score for each of at least 2 models (columns with distinct names) on "
            "each of at least 2 tables (rows). Put the tables' names in the index."
        )
    table = table.astype(float) * (1 if higher_is_better else -1)
    ranks = table.rank(axis=1, ascending=False)
    mean_ranks = ranks.mean().sort_values(kind="stable")

    # Iman and Davenport's form of Friedman's test is an analysis of variance on the ranks, ties included.
    between = n * float(((mean_ranks - (k + 1) / 2) ** 2).sum())
    within = float(((ranks - ranks.mean()) ** 2).to_numpy().sum())
    if within:
        p_value = float(stats.f.sf((n - 1) * between / within, k - 1, (k - 1) * (n - 1)))
    else:  # every table ranks alike: the chance of that
        p_value = float(np.prod(1 / np.arange(1.0, k + 1)) ** (n - 1)) if between else 1.0
    critical = float(stats.studentized_range.ppf(level, k, np.inf) * np.sqrt(k * (k + 1) / (12 * n)))

    rows = []
    for first, second in combinations(mean_ranks.index, 2):
        lead = (table[first] - table[second]).to_numpy()
        chance = float(stats.wilcoxon(lead).pvalue) if lead.any() else 1.0
        rows.append((first, second, int((lead > 0).sum()), int((lead < 0).sum()), chance))
    pairs = pd.DataFrame(rows, columns=["first", "second", "wins", "losses", "p_value"])
    pairs, contenders = judge_pairs(pairs, mean_ranks.index[0], level, allowed=p_value < 1 - level)
    return Ranking(pairs, contenders, level, n, mean_ranks, p_value, critical)
