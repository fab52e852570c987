"""The coverage of many models: its headline figures, what their tests say, and what chance would say."""

import json
import math
from bisect import bisect_left
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import special, stats

from calibrant.auditing import judge_coverage
from calibrant.core.arrays import Floats
from calibrant.study.spec import ALL
from calibrant.study.tasks import N_RANGES

Key = tuple[str | int, ...]

SIGNIFICANCE = 0.01
CLASSES = ("overconfident", "fine", "underconfident")
HEADLINE = (
    "mean_coverage",
    "share_below_level",
    "share_overconfident",
    "share_fine",
    "share_underconfident",
    "share_well_below",
    "worst_coverage",
)


def well_below(level: float) -> float:
    """The coverage under which a model is off by more than the audit's tolerance: 94% at 95%."""
    return round(level - (1 - level) / 5, 12)


def near_certain_above(level: float) -> float:
    """The coverage over which a model misses under a fifth as often as it should: 99% at 95%."""
    return round(1 - (1 - level) / 5, 12)


def classify(coverage: ArrayLike, p_value: ArrayLike, level: float) -> NDArray[np.str_]:
    """Sort models by a two-sided test of their coverage against the level."""
    flagged = np.asarray(p_value) < SIGNIFICANCE
    return np.where(flagged, np.where(np.asarray(coverage) < level, CLASSES[0], CLASSES[2]), CLASSES[1])


def headline(models: pd.DataFrame, level: float, prefix: str = "") -> dict[str, float]:
    """The main figures of some models; with prefix "repaired_", of their repaired intervals."""
    if models.empty:
        return {"models": 0, **dict.fromkeys(HEADLINE, np.nan)}
    coverage = models[f"{prefix}coverage"].to_numpy(float)
    classes = classify(coverage, models[f"{prefix}p_value"], level)
    return {
        "models": len(models),
        "mean_coverage": math.fsum(coverage) / len(coverage),  # the same in any order
        "share_below_level": float(np.mean(coverage < level)),
        **{f"share_{kind}": float(np.mean(classes == kind)) for kind in CLASSES},
        "share_well_below": float(np.mean(coverage < well_below(level))),
        "worst_coverage": float(coverage.min()),
    }


def groups(models: pd.DataFrame, keys: list[str]) -> list[tuple[Key, pd.DataFrame]]:
    """The models by some of their columns, with input sets in the order 1, 2, ..., 10, all."""

    def place(key: str, value: str | int) -> str | float:
        if key != "input_set":
            return value
        return math.inf if value == ALL else int(value)

    return sorted(models.groupby(keys), key=lambda group: list(map(place, keys, group[0])))


def breakdown(models: pd.DataFrame, keys: list[str], level: float, prefix: str = "") -> pd.DataFrame:
    """The headline figures of each group."""
    needed = models[list({*keys, f"{prefix}coverage", f"{prefix}p_value"})]
    rows = [
        dict(zip(keys, values, strict=True)) | headline(part, level, prefix)
        for values, part in groups(needed, keys)
    ]
    return pd.DataFrame(rows, columns=[*keys, "models", *HEADLINE])


def range_coverages(models: pd.DataFrame) -> Floats:
    """Coverage in ten ranges of the input, a row for each model of one real-valued input."""
    rows = map(json.loads, models["range_coverage"].dropna())
    return np.fromiter(rows, dtype=(float, N_RANGES)).reshape(-1, N_RANGES)


@cache
def flagged_by_chance(train_size: int, n_test: int, level: float = 0.95) -> tuple[float, float]:
    """How often a well-specified model is flagged as overconfident, and as underconfident.

    The model is a normal distribution fitted by maximum likelihood to `train_size` normal rows. Its true
    coverage varies with its training sample, and a test on `n_test` rows can detect that.
    """
    # Evenly spaced quantiles of the fitted mean's error and of the fitted standard deviation.
    shift = special.ndtri(0.5 + (np.arange(8) + 0.5) / 16)[:, None] / np.sqrt(train_size)
    spread = np.sqrt(special.chdtri(train_size - 1, (np.arange(1000) + 0.5) / 1000) / train_size)
    half = special.ndtri(0.5 + level / 2) * spread
    true_coverage = special.ndtr(shift + half) - special.ndtr(shift - half)

    def flagged(hits: int) -> bool:
        return bool(judge_coverage(hits, n_test, level).p_value < SIGNIFICANCE)

    counts, expected = range(n_test + 1), round(n_test * level)
    least_fine = bisect_left(counts, True, hi=expected, key=lambda hits: not flagged(hits))
    least_too_many = bisect_left(counts, True, lo=expected, key=flagged)
    return (
        float(stats.binom.cdf(least_fine - 1, n_test, true_coverage).mean()),
        float(stats.binom.sf(least_too_many - 1, n_test, true_coverage).mean()),
    )
