"""Errors as one shape, stretched for each row by the size that is expected of its error."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtrit

from calibrant.core.arrays import Floats, Positions
from calibrant.repair.spread.rows import FEWEST_ROWS, HeldOutRows
from calibrant.trees import Growth, Loss, Trees

PULL = 5.0
"""The prior on each exponent is worth about this many rows."""

PRIOR_EXPONENT = 0.7
"""What the features' exponents add up to before any row is seen: errors follow them, but not fully."""

LEAST_SIZE = 1e-3
"""Errors count as at least this share of the usual one, and more among few rows: some are zero."""

WILD = 15.0
"""An error counts as at most so many times its expected size, so that one outlier decides nothing."""

MOST_STEPS, SETTLED = 25, 0.02
"""Fisher scoring stops once no row's log scale moves by more than this."""

TAIL_ROWS = 1.0
"""A quantile with this many rows beyond it is half their say and half that of Student's distribution."""


@dataclass(frozen=True, eq=False)
class PowerLaw:
    """The expected size of an error as a product of powers of the prediction and of positive features."""

    columns: Positions
    floors: Floats
    """Added to each, so that one at zero does not make the product zero."""
    ranges: Floats
    """(2, columns) The least and the greatest logarithm in training, beyond which the law is not trusted."""
    coefficients: Floats
    """A constant, then the exponents."""

    def design(self, columns: Floats) -> Floats:
        """Ones, then each logarithm as its distance from the middle of its range."""
        logs = np.clip(np.log(np.abs(columns[:, self.columns]) + self.floors), *self.ranges)
        return np.column_stack([np.ones(len(columns)), np.nan_to_num(logs - self.ranges.mean(axis=0))])

    @classmethod
    def fit(cls, rows: HeldOutRows, sizes: Floats) -> tuple[Self, Floats]:
        """The law, and each row's log scale by a law that was fitted without it."""
        own = rows.exact[:, rows.n_inputs :]
        usable = np.array(np.isfinite(own).all(axis=0)) & (own > 0).any(axis=0) & (len(rows) >= FEWEST_ROWS)
        usable[1:] &= (own[:, 1:] >= 0).all(axis=0)
        values = np.abs(own[:, usable])
        floors = np.maximum(0.05 * np.median(values, axis=0), 0.01 * values.mean(axis=0))
        # Dither would lift a small feature above what new rows have. A floor hides as much, for both alike.
        floors = np.maximum(floors, rows.dither)
        ranges = np.log(np.array([values.min(axis=0), values.max(axis=0)]) + floors)
        chosen = rows.n_inputs + np.flatnonzero(usable)
        is_feature = chosen > rows.n_inputs
        prior = np.append(0, PRIOR_EXPONENT * is_feature / max(is_feature.sum(), 1))
        design = cls(chosen, floors, ranges, prior).design(rows.exact)
        coefficients, held_out = _cross_fitted(design, sizes, rows, prior)
        return cls(chosen, floors, ranges, coefficients), held_out


@dataclass(frozen=True, eq=False)
class ScaledErrors:
    """The power law, boosted trees that correct its logarithm, and the quantiles of the scaled errors."""

    law: PowerLaw
    trees: Trees
    shape: Floats

    def errors(self, columns: Floats) -> Floats:
        """(rows, levels) The quantiles of each row's error."""
        log_scale = self.law.design(columns) @ self.law.coefficients + self.trees.predict(columns)[:, 0]
        return np.exp(log_scale)[:, None] * self.shape

    @classmethod
    def fit(cls, rows: HeldOutRows, levels: Floats, unit: float) -> tuple[Self, Floats]:
        """The model, and `errors` for each row without it. `unit` stands in if every error is zero."""
        errors = rows.errors
        sizes = np.abs(errors - np.median(errors))
        sizes += (LEAST_SIZE + (PULL / len(rows)) ** 2) * (np.median(sizes) or sizes.mean() or unit)
        law, start = PowerLaw.fit(rows, sizes)
        sizes = np.minimum(sizes, 2 * WILD * np.exp(start))  # the trees may still find a noisy corner
        boosted = rows.boost(sizes, Loss.GAMMA, _growth(len(rows)), start)
        # Trees that are stopped early fall short of a large contrast, so their sum gets an exponent too.
        design = np.column_stack([np.ones(len(rows)), boosted.held_out[:, 0] - start])
        (constant, exponent), rest = _cross_fitted(design, sizes * np.exp(-start), rows, np.array([0.0, 1.0]))
        trees = replace(boosted.trees.scaled(exponent), base=np.array([constant]))
        scale = np.exp(start + rest)[:, None]
        scaled = errors / scale[:, 0]
        held_out, order = np.empty((len(rows), len(levels))), np.argsort(scaled)
        for train, held in rows.splits:
            weight = np.zeros(len(rows))
            weight[train] = rows.weight[train]
            held_out[held] = scale[held] * _shape(scaled[order], weight[order], levels)
        return cls(law, trees, _shape(scaled[order], rows.weight[order], levels)), held_out


def _growth(rows: int) -> Growth:
    """Errors' sizes are noisy, so the trees stay small, and grow with the square root of the rows."""
    leaves = int(np.clip(np.sqrt(rows) / 5, 4, 48))
    rate = float(np.clip(np.sqrt(rows) / 1000, 0.04, 0.2))
    return Growth(
        rounds=200, rate=rate, leaves=leaves, min_rows=20 + leaves, l2=10, row_share=0.6,
        random_cuts=True, stride=15, tolerance=0.01,
    )  # fmt: skip


def _cross_fitted(design: Floats, sizes: Floats, rows: HeldOutRows, prior: Floats) -> tuple[Floats, Floats]:
    """The mean of the folds' gamma regressions, and each row's log mean by the fold that held it out."""
    held_out, fits = np.empty(len(rows)), []
    for train, held in rows.splits:
        fits.append(_gamma_regression(design[train], sizes[train], rows.weight[train], prior))
        held_out[held] = design[held] @ fits[-1]
    return np.mean(fits, axis=0), held_out


def _gamma_regression(design: Floats, sizes: Floats, weight: Floats, prior: Floats) -> Floats:
    """Coefficients of the log mean by Fisher scoring, pulled towards `prior`."""
    pull = np.append(0, np.full(len(prior) - 1, PULL))
    weighted = design.T * (weight / weight.mean())
    inverse = np.linalg.inv(weighted @ design + np.diag(pull))
    coefficients = prior.copy()
    coefficients[0] = np.log(np.average(sizes * np.exp(-design @ prior), weights=weight))
    for _ in range(MOST_STEPS):
        ratios = np.minimum(sizes * np.exp(-design @ coefficients), WILD)
        slope = weighted @ (ratios - 1) - pull * (coefficients - prior)
        step = inverse @ slope
        longest = np.abs(design @ step).max()
        coefficients += step / max(longest, 1)
        if longest < SETTLED:
            break
    return coefficients


def _shape(ordered: Floats, weight: Floats, levels: Floats) -> Floats:
    """Quantiles of sorted values. Where few rows lie beyond one, it leans on Student's distribution."""
    ordered, weight = ordered[weight > 0], weight[weight > 0]
    ranks = (np.cumsum(weight) - weight / 2) / weight.sum()
    smooth = np.interp(0.5, ranks, ordered) + stdtrit(5, levels)  # its mean size is about 1, as theirs is
    beyond = len(ordered) * np.minimum(levels, 1 - levels)
    return np.sort(smooth + (np.interp(levels, ranks, ordered) - smooth) * beyond / (beyond + TAIL_ROWS))
