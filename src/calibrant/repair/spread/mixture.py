"""Three estimates of each row's quantiles, mixed by their held-out pinball loss."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

from calibrant.conformal.quantile_band import QuantileBand
from calibrant.core.arrays import Floats, Mask
from calibrant.core.budget import BUDGET
from calibrant.core.parallel import parallel_map
from calibrant.core.rows import thin
from calibrant.core.sample import Sample
from calibrant.models.splits import cross_fitting_splits
from calibrant.repair.spread.bias import find_bias
from calibrant.repair.spread.pile import Pile
from calibrant.repair.spread.rows import FEWEST_ROWS, HeldOutRows, dither_size, dithered, side_by_side
from calibrant.repair.spread.scale import ScaledErrors
from calibrant.repair.spread.similar import similar_rows
from calibrant.repair.spread.tails import Tails
from calibrant.trees import QuantileForest, Trees, bin_inputs

SCORES = QuantileBand.KNOTS[1:-1]
LEVELS = ndtr(SCORES)
"""The quantiles that are estimated. The two outermost knots only continue them."""

ROWS_FOR_FORESTS = 100
BLOCK = 16_384
CACHED_MISSES = 512  # every mix of so many stays in the processor's cache

# The scaled errors always keep a share. Without it the scores of a whole-number target would tie by the
# hundred, and coverage could only jump from below the level to far above it.
MIXES = np.array([(10.0 - i - j, i, j) for i in range(11) for j in range(11 - i)]) / 10
MIXES = MIXES * 0.97 + [0.03, 0, 0]
PRIOR_MIX, PULL = np.array([0.5, 0.3, 0.2]), 4.0
"""With few rows the mix stays near this one. The pull is worth about so many rows."""


@dataclass(frozen=True, eq=False)
class Spread:
    """The distribution of the target around any model's prediction. Made by `fit_spread`."""

    bias: Trees | None
    scaled: ScaledErrors
    like_errors: QuantileForest | None
    """The errors of rows whose errors are of like size."""
    like_targets: QuantileForest | None
    """The targets of rows with like inputs and predictions."""
    mix: Floats
    """The weights of those three."""
    tails: Tails | None
    pile: Pile | None
    unit: float
    """The root mean squared error, or a tiny number if that is zero."""

    def band(self, inputs: Floats, mean: Floats, features: Floats) -> QuantileBand:
        """The quantiles of new rows."""

        def block_quantiles(first: int) -> Floats:
            rows = slice(first, first + BLOCK)
            columns, centre = side_by_side(inputs[rows], mean[rows], features[rows]), mean[rows, None]
            if self.bias is not None:
                centre = centre + self.bias.predict(columns)
            quantiles = centre + self.mix[0] * self.scaled.errors(columns)
            if self.like_errors is not None:
                quantiles += self.mix[1] * self.like_errors.quantiles(columns, LEVELS)
            if self.like_targets is not None:
                targets = self.like_targets.quantiles(columns, LEVELS)
                quantiles += self.mix[2] * _as_errors(self.like_targets, targets, centre)
            if self.tails is not None:
                band = QuantileBand(self._at_knots(quantiles, None))
                quantiles = self.tails.quantiles(band, columns, SCORES)
            return self._at_knots(quantiles, self.pile.chance(columns) if self.pile else None)

        return QuantileBand(np.vstack(parallel_map(block_quantiles, range(0, max(len(mean), 1), BLOCK))))

    def _at_knots(self, quantiles: Floats, chance: Floats | None) -> Floats:
        if self.pile is not None and chance is not None:
            quantiles = self.pile.gather(quantiles, LEVELS, chance)
        quantiles = np.sort(quantiles)  # rounding can swap equal ones
        # The far tails rise at least as the errors of all rows do. A miss in a narrow row would
        # otherwise have a huge score, and at a high level that score would widen every row.
        slopes = (quantiles[:, [1, -1]] - quantiles[:, [0, -2]]) / (SCORES[1] - SCORES[0])
        reach = np.maximum(slopes, self.unit) * (QuantileBand.KNOTS[-1] - SCORES[-1])
        whole = np.column_stack([quantiles[:, 0] - reach[:, 0], quantiles, quantiles[:, -1] + reach[:, 1]])
        least_slope = 1e-6 * self.unit + 1e-14 * np.abs(whole).max(axis=1, keepdims=True)
        return whole + least_slope * QuantileBand.KNOTS


def fit_spread(
    inputs: Floats,
    mean: Floats,
    features: Floats,
    sample: Sample,
    level: float,
    seed: int,
    categorical: Mask | None = None,
    cross_fitted: bool = False,
) -> tuple[Spread, QuantileBand]:
    """Learn the distribution of `sample.y` around the held-out predictions `mean`.

    `inputs` and `features` may have no columns. `categorical` marks inputs that hold codes. A feature that
    is never negative is taken for a hint at the error's size, such as the width of the model's own interval.
    Predictions are `cross_fitted` if each was made from the sample's other rows.
    Quantiles near those of `level` count most. Also returns these rows' band, each row's made without it.
    """
    n, y = len(sample), np.asarray(sample.y, float)
    exact = side_by_side(inputs, mean, features)
    is_category = np.zeros(exact.shape[1], bool)
    if categorical is not None:
        is_category[: len(categorical)] = categorical
    weight = sample.relative_weight
    units, splits = cross_fitting_splits(sample, seed, "spread")
    columns, dither = exact, 0.0
    if cross_fitted:
        dither = dither_size(y - mean, units)
        columns = np.column_stack([inputs, dithered(exact[:, inputs.shape[1] :], dither, units, seed)])
    if n < FEWEST_ROWS:  # one distribution favours no row, and folds would only add noise
        splits = [(np.arange(n), np.arange(n))]
    binned = bin_inputs(columns, is_category, bins=int(np.clip(np.sqrt(n), 16, 64)))
    rows = HeldOutRows(columns, binned, exact, dither, inputs.shape[1], y, mean, weight, units, splits, seed)
    bias, own_bias = find_bias(rows)
    rows = replace(rows, centre=mean + own_bias)
    errors = rows.errors
    unit = float(np.sqrt(np.mean(errors**2))) or 1e-9 * (float(np.abs(y).max()) or 1.0)

    pile, chance = Pile.find(rows)
    # Rows that sit at the pile for certain would teach the others' shape that errors are often nil.
    uncertain = replace(rows, weight=weight * np.where(chance >= LEVELS[-2], 1e-3, 1))
    scaled, quantiles = ScaledErrors.fit(uncertain, LEVELS, unit)
    spread = Spread(bias, scaled, None, None, np.array([1.0, 0, 0]), None, pile, unit)
    if n >= ROWS_FOR_FORESTS:
        sizes = np.abs(errors - np.median(errors))
        by_errors = partial(similar_rows, rows, sizes, errors, columns.shape[1])
        by_targets = partial(similar_rows, rows, y, y, rows.n_inputs + 1)
        forests = parallel_map(lambda grow: grow(LEVELS), [by_errors, by_targets])
        (like_errors, their_errors), (like_targets, their_targets) = forests
        estimates = (quantiles, their_errors, _as_errors(like_targets, their_targets, rows.centre[:, None]))
        mix, quantiles = _mix(estimates, uncertain, level)
        spread = replace(
            spread,
            like_errors=like_errors if mix[1] else None,
            like_targets=like_targets if mix[2] else None,
            mix=mix,
        )
    quantiles += rows.centre[:, None]
    if (found := Tails.fit(uncertain, QuantileBand(spread._at_knots(quantiles, None)), SCORES)) is not None:
        spread, quantiles = replace(spread, tails=found[0]), found[1]
    return spread, QuantileBand(spread._at_knots(quantiles, chance))


def _as_errors(forest: QuantileForest, targets: Floats, centre: Floats) -> Floats:
    """Similar rows' targets, less the centre. They must not pull back a trend that has left their range."""
    return targets - np.clip(centre, forest.values[0], forest.values[-1])


def _mix(estimates: tuple[Floats, ...], rows: HeldOutRows, level: float) -> tuple[Floats, Floats]:
    """The best of `MIXES` for these quantiles of the errors, and each row's mix by the other folds."""
    # The pinball losses at the level's own quantiles add up to the interval score. Those nearby steady it.
    nearness = np.exp(-2 * (np.abs(SCORES) - min(ndtri((1 + level) / 2), SCORES[-1])) ** 2)
    stress = (nearness + 0.02) / np.minimum(LEVELS, 1 - LEVELS)
    errors, losses = rows.errors, []
    for _, held in rows.splits:
        held = thin(held, BUDGET.shaped // len(rows.splits), rows.seed)
        misses = np.array([(errors[held, None] - own[held]).ravel() for own in estimates])
        importance = np.outer(rows.weight[held], stress)
        # Pinball is |miss| / 2 plus a linear term, which spares a pass for each mix.
        linear = MIXES @ (misses @ (importance * (LEVELS - 0.5)).ravel())
        cuts = range(CACHED_MISSES, importance.size, CACHED_MISSES)
        blocks = zip(np.split(misses, cuts, axis=1), np.split(importance.ravel(), cuts), strict=True)
        losses.append(sum(np.abs(MIXES @ some) @ weight for some, weight in blocks) / 2 + linear)
    penalty = 1 + PULL / len(rows) * ((MIXES - PRIOR_MIX) ** 2).sum(axis=1)
    total, mixed = np.sum(losses, axis=0), np.empty_like(estimates[0])
    for (_, held), own_loss in zip(rows.splits, losses, strict=True):
        mix = MIXES[np.argmin((total - own_loss) * penalty)]
        mixed[held] = sum(share * own[held] for share, own in zip(mix, estimates, strict=True))
    return MIXES[np.argmin(total * penalty)], mixed
