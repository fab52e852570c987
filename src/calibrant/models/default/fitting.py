"""Fitting the default model, with a held-out prediction for every row."""

from dataclasses import replace

import numpy as np
from scipy.optimize import nnls

from calibrant.core.arrays import Floats, Mask, Positions
from calibrant.core.budget import BUDGET
from calibrant.core.parallel import parallel_map
from calibrant.core.rows import thin
from calibrant.core.sample import Sample
from calibrant.gp.predictor import GPPredictor
from calibrant.models.default.linear import Additive, fit_ridge
from calibrant.models.default.members import Members
from calibrant.models.default.model import DefaultModel, Location
from calibrant.models.default.pilot import choose_warp_and_trend
from calibrant.models.default.plain import PlainProcess
from calibrant.models.default.process_inputs import ProcessInputs
from calibrant.models.default.processes import PROMISING, Conditioned, Processes
from calibrant.models.default.smooth_inputs import SmoothInputs
from calibrant.models.default.warp import plain_warp
from calibrant.models.splits import FoldPairs, cross_fitting_splits
from calibrant.models.tree_encoding import TreeEncoding, learn_tree_encoding
from calibrant.trees import Growth, bin_inputs, boost

ROWS_PER_INPUT = 20
"""With fewer rows for each input, what is tuned on all rows would flatter their held-out errors."""

NESTED_FOLDS = 5

OUTLIER_ROUNDS = 3
"""The largest outliers go first, since they keep the trees from foreseeing values that are only rare."""

WILD = 3.0
"""An outlier's error is this multiple of one that 98% stay under: seven deviations of normal errors."""

TREE_CELLS = 2e9
"""Rows × columns × rounds for one fold of a very large table: about ten seconds."""


def fit_default(sample: Sample, seed: int) -> tuple[DefaultModel, Location]:
    """The default model on all of `sample`, and each row's location by models that did not see its group."""
    encoding = learn_tree_encoding(sample.X)
    rows = replace(sample, X=encoding.transform(sample.X), y=np.asarray(sample.y, float))
    if len(rows) >= min(ROWS_PER_INPUT * (rows.X.shape[1] + 2), BUDGET.exact):
        return _fit(encoding, rows, seed)

    # On a small table even the warp, the trend and the length scales are found anew without each fold.
    _, splits = cross_fitting_splits(rows, seed, "small table", NESTED_FOLDS)
    if min(len(train) for train, _ in splits) < 2:  # one row has nothing to tune on
        return _fit(encoding, rows, seed)
    samples = [rows, *(rows[train] for train, _ in splits)]
    model, *others = parallel_map(lambda own: _fit(encoding, own, seed, NESTED_FOLDS)[0], samples)
    parts = [
        other.locate(rows.X[held], with_process=True) for other, (_, held) in zip(others, splits, strict=True)
    ]
    return model, Location.joined(parts)[np.argsort(np.concatenate([held for _, held in splits]))]


def _fit(
    encoding: TreeEncoding, rows: Sample, seed: int, most_folds: int = 10
) -> tuple[DefaultModel, Location]:
    """`rows` holds encoded inputs."""
    encoded, n = rows.X, len(rows)
    weight = rows.relative_weight
    units, splits = cross_fitting_splits(rows, seed, "default model", most_folds)
    some = thin(np.arange(n), BUDGET.shaped, seed)
    binned = bin_inputs(encoded, encoding.categorical)
    warp, trend = choose_warp_and_trend(rows, binned, seed)
    on_trend = trend.predict(encoded)
    target = warp.forth(rows.y) - on_trend

    growth = _growth(*encoded.shape)
    trees = boost(binned, target, growth=growth, splits=splits, weight=weight, seed=seed)
    for _ in range(OUTLIER_ROUNDS):
        if (tamed := _without_outliers(target, trees.held_out[:, 0])) is None:
            break
        target = tamed
        trees = boost(binned, target, growth=growth, splits=splits, weight=weight, seed=seed)
    tree_error = float(np.abs(target - trees.held_out[:, 0]).mean())

    smooth = SmoothInputs.learn(encoded[some], encoding.categorical)
    inputs = smooth.transform(encoded)
    is_category = smooth.per_column(encoding.categorical)
    linear, held_linear = _ridge(inputs, target, is_category, weight, splits, some)

    chosen = ProcessInputs.choose(inputs[some], is_category, smooth.per_column(trees.gain))
    groups = units if units.max() + 1 < n else None
    processes, (local, held_local), best = Processes.fit(chosen, inputs, target, groups, tree_error, seed)
    if np.abs(target - best.mean).mean() > PROMISING * tree_error:
        growth = replace(growth, rounds=0)
    correction = boost(
        binned, target, growth=growth, splits=splits, weight=weight, start=best.mean, seed=seed
    )

    whole = best.process if isinstance(best.process, GPPredictor) else None
    members = Members(smooth, processes.inputs, whole, local, trees.folds, correction.trees, linear)
    held_out = np.column_stack([best.mean, held_local.mean, trees.held_out, correction.held_out, held_linear])
    distinct = np.array([whole is not None, True, True, correction.rounds > 0, True])
    weights = np.zeros(len(distinct))
    weights[distinct] = _weights(held_out[some][:, distinct] - target[some, None], weight[some])

    plain, moments = PlainProcess(encoding, smooth, processes.inputs, trend, best.process, warp, 1.0), best
    if warp.power != 1:
        plain, moments = _unwarped(plain, processes, rows)

    explained = trees.gain + trend.explained(encoded)
    importance = np.bincount(encoding.source_positions, explained) / (explained.sum() or 1)
    model = DefaultModel(encoding, warp, trend, members, weights, plain, importance)
    found = model.combine(on_trend, held_out, trees.held_out[:, 0], held_local)
    mean, std = plain.in_units(encoded, moments.mean, moments.std)
    return model, replace(found, process_mean=mean, process_std=std)


def _without_outliers(target: Floats, held_out: Floats) -> Floats | None:
    """The target with its wild values drawn in, if they would sway a squared loss. Foreseen ones stay."""
    errors = target - held_out
    errors -= np.median(errors)
    # One outlier also spoils the predictions for similar rows, so the row itself must be far out too.
    centre, (low, high) = np.median(target), np.quantile(target, [0.02, 0.98])
    fence = max(WILD * np.quantile(np.abs(errors), 0.98), np.abs(errors).max() / 10)
    wild = (np.abs(errors) > fence) & (np.abs(target - centre) > high - low) & (high > low)
    if (errors[wild] ** 2).sum() <= (errors[~wild] ** 2).sum():
        return None
    return np.where(wild, np.clip(target, low, high), target)


def _unwarped(plain: PlainProcess, processes: Processes, rows: Sample) -> tuple[PlainProcess, Conditioned]:
    """The process on the target as it is. The length scales serve it too, but its amplitude is its own."""
    units = plain_warp(rows.y)
    # The length scales were tuned on what the trend leaves, so they may ignore its inputs altogether.
    trend = plain.trend.refitted(rows.X, units.forth(rows.y))
    target = units.forth(rows.y) - trend.predict(rows.X)
    found = processes.best_on(target)
    widening = float(np.sqrt(np.mean(((target - found.mean) / found.std) ** 2)))
    return replace(plain, trend=trend, fitted=found.process, units=units, widening=widening), found


def _growth(rows: int, columns: int) -> Growth:
    """Small tables do best with many small, random trees, and large ones with fewer and larger."""
    if rows <= BUDGET.exact:
        return Growth(
            rounds=1000, rate=0.18, leaves=12, min_rows=2, row_share=0.85, random_cuts=True,
            stride=50, patience=2, tolerance=0.006,
        )  # fmt: skip
    rounds = int(np.clip(TREE_CELLS / (rows * columns), 60, 400))
    return Growth(
        rounds=rounds, rate=min(40 / rounds, 0.3), leaves=48, min_rows=8, l2=3, column_share=0.7,
        row_share=0.8, stride=25, patience=1, tolerance=0.003,
    )  # fmt: skip


def _ridge(
    inputs: Floats, target: Floats, categorical: Mask, weight: Floats, splits: FoldPairs, used: Positions
) -> tuple[Additive, Floats]:
    """The ridge regression on the rows `used`, and every row's prediction by the fold that held it out."""
    held_among_used = [np.flatnonzero(np.isin(used, held)) for _, held in splits]
    model, folds = fit_ridge(inputs[used], target[used], categorical, weight[used], held_among_used)
    held_out = np.empty(len(target))
    for fold, (_, held) in zip(folds, splits, strict=True):
        held_out[held] = fold.predict(inputs[held])
    return model, held_out


def _weights(errors: Floats, weight: Floats) -> Floats:
    """Weights, none negative and one in all, with about the least Huber loss of the mixed errors."""
    errors = errors / (np.abs(errors).mean(axis=0).min() + 1e-12)
    stress = weight
    for _ in range(4):
        gram = (errors.T * stress) @ errors / stress.sum()
        root = np.linalg.cholesky(gram + np.diag(1e-4 + 1e-9 * gram.diagonal())).T
        # The best weights of any fixed sum are in proportion to the solution of this system.
        found = nnls(np.vstack([root, np.ones(len(root))]), np.append(np.zeros(len(root)), 1))[0]
        found /= found.sum()
        stress = weight / (np.abs(errors @ found) + 1)
    return found
