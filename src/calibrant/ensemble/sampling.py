"""Which rows and columns each member of a bag gets."""

from dataclasses import dataclass
from math import isqrt
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np
from sklearn.utils.random import sample_without_replacement

from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.core.errors import InputError
from calibrant.core.rows import group_codes
from calibrant.ensemble.training import Training

MAX_SEED = np.iinfo(np.int32).max


class Draw(NamedTuple):
    """One member's share. `seen` also marks undrawn rows of a drawn group or block."""

    features: Positions
    rows: Positions
    seen: Mask


@dataclass(frozen=True)
class Sampler:
    """Draws units: rows, whole groups or blocks of time. Plain rows are drawn as scikit-learn draws them."""

    n_units: int
    n_drawn: int
    replace: bool
    n_features: int
    n_features_drawn: int
    replace_features: bool
    unit_of_row: Positions | None
    chances: Floats | None

    def draw(self, rng: np.random.RandomState) -> Draw:
        """The next member's share."""
        features = _uniform(rng, self.n_features, self.n_features_drawn, self.replace_features)
        if self.n_features_drawn == self.n_features and not self.replace_features:
            features = np.arange(self.n_features)  # every column, in its place
        if self.unit_of_row is None and self.chances is not None:
            units = rng.choice(self.n_units, self.n_drawn, replace=self.replace, p=self.chances)
        else:
            units = _uniform(rng, self.n_units, self.n_drawn, self.replace)
        counts = np.bincount(units, minlength=self.n_units)
        if self.unit_of_row is None:
            return Draw(features, units, counts > 0)
        counts = counts[self.unit_of_row]
        rows = np.repeat(np.arange(len(counts)), counts)
        if self.chances is not None:  # weights act within the drawn units
            rows = rng.choice(rows, len(rows), p=self.chances[rows] / self.chances[rows].sum())
        return Draw(features, rows, counts > 0)


def make_sampler(
    rows: Training,
    max_samples: float | None = None,
    bootstrap: bool = True,
    block_size: int | None = None,
    max_features: float = 1.0,
    bootstrap_features: bool = False,
) -> Sampler:
    """The sampler for these rows. `max_samples` counts units, or is a share of them."""
    unit_of_row = _units(rows, block_size)
    n_units = len(rows) if unit_of_row is None else int(unit_of_row.max()) + 1
    n_features = rows.X.shape[1] if len(rows.X.shape) > 1 else 1
    n_drawn = n_units if max_samples is None else _count("max_samples", max_samples, n_units, bootstrap)
    weight = rows.weight
    if weight is not None and unit_of_row is None and not bootstrap and n_drawn == n_units:
        raise InputError("sample_weight has no effect when every member gets every row. Set bootstrap=True.")
    return Sampler(
        n_units,
        n_drawn,
        bool(bootstrap),
        n_features,
        _count("max_features", max_features, n_features, bootstrap_features),
        bool(bootstrap_features),
        unit_of_row,
        None if weight is None else weight / weight.sum(),
    )


def check_count(option: str, value: float) -> int:
    """Refuse a value that is not a whole number from 1 up."""
    if not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{option} must be a whole number of at least 1; got {value!r}.")
    return int(value)


def _units(rows: Training, block_size: int | None) -> Positions | None:
    if rows.time is None and block_size is None:
        return rows.groups
    moments = np.arange(len(rows)) if rows.moments is None else rows.moments
    if rows.groups is None:
        steps = np.unique(moments, return_inverse=True)[1]
    else:  # a block is then a run of whole groups, in order of first appearance
        order = np.argsort(moments, kind="stable")
        steps = group_codes(rows.groups[order])[np.argsort(order)]
    return steps // (isqrt(steps.max() + 1) if block_size is None else check_count("block_size", block_size))


def _count(option: str, value: float, available: int, replace: bool) -> int:
    if isinstance(value, Integral):
        if int(value) >= 1 and (replace or int(value) <= available):
            return int(value)
    elif isinstance(value, Real) and 0 < float(value) <= 1:
        return max(int(float(value) * available), 1)
    raise InputError(
        f"{option} must be a share above 0 and up to 1, or a count from 1 to {available:,}; got {value!r}."
    )


def _uniform(rng: np.random.RandomState, available: int, count: int, replace: bool) -> Positions:
    if replace:
        return rng.randint(0, available, count)
    return sample_without_replacement(available, count, random_state=rng)
