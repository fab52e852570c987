"""Gradient boosting on binned inputs, on several folds at once, stopped by their held-out loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibrant.core.arrays import Floats, Positions
from calibrant.core.parallel import parallel_map
from calibrant.core.rows import random_stream
from calibrant.trees.binning import Binned
from calibrant.trees.flat import Trees
from calibrant.trees.losses import Loss
from calibrant.trees.nursery import Growth, Nursery

CELLS_FOR_THREADS = 20_000
"""On a smaller table a tree takes so little time that threads only wait for one another."""

USUAL_GROWTH = Growth()


@dataclass(frozen=True, eq=False)
class Boosted:
    """What `boost` returns. Scores are on the scale of the link."""

    folds: list[Trees]
    """Each fold's trees. Start values are not in them: add those to what they predict."""
    held_out: Floats
    """(rows, outputs) Each row's score, start included, by the fold that held it out; NaN if none did."""
    gain: Floats
    """(columns,) The fall in training loss that is due to each column."""
    rounds: int
    losses: Floats
    """The mean held-out loss before the first round and after each stride that was kept."""

    @cached_property
    def trees(self) -> Trees:
        """The mean of the folds."""
        return Trees.join(self.folds).scaled(1 / len(self.folds))


def boost(
    binned: Binned,
    y: Floats,
    loss: Loss = Loss.SQUARED,
    growth: Growth = USUAL_GROWTH,
    *,
    splits: Sequence[tuple[Positions, Positions]] | None = None,
    weight: Floats | None = None,
    start: Floats | None = None,
    quantile: float = 0.5,
    seed: int = 0,
) -> Boosted:
    """Boost once for each pair of training and held-out rows in `splits`, or once on every row.

    All folds stop at the same round, where their held-out loss is least; that may be round 0.
    `start`, (rows,) or (rows, outputs), holds scores to improve on; the default is the best constant.

    >>> from calibrant.trees import bin_inputs
    >>> X = np.arange(100.0)[:, None]
    >>> boost(bin_inputs(X), 1.0 * (X[:, 0] >= 50)).trees.predict([[90.0]]).round(2)
    array([[1.]])
    """
    n = len(binned)
    y = np.array(y, float)
    weight = np.ones(n) if weight is None else weight / weight.mean()
    if start is None:
        outputs = int(y.max()) + 1 if loss is Loss.MULTINOMIAL else 1
    else:
        start = start.reshape(n, -1)
        outputs = start.shape[1]
    task = _Task(binned, y, weight, start, loss, float(quantile), outputs, growth)
    splits = splits or [(np.arange(n), np.arange(0))]
    seeds = random_stream(seed, "boosting").spawn(len(splits))
    folds = [_Fold(task, train, held, rng) for (train, held), rng in zip(splits, seeds, strict=True)]
    held = np.concatenate([rows for _, rows in splits])
    held_out = np.full((n, outputs), np.nan)

    def look() -> tuple[float, Floats]:
        scores = np.concatenate([fold.scores[:, fold.held].T for fold in folds])
        total = loss.per_row(y[held], scores, quantile) @ weight[held]
        return float(total / (weight[held].sum() or 1)), scores

    first, held_out[held] = look()
    losses, kept, stalled = [first], 0, 0
    for done in range(0, growth.rounds if binned.codes.size else 0, growth.stride):
        rounds = min(growth.stride, growth.rounds - done)
        n_jobs = -1 if binned.codes.size > CELLS_FOR_THREADS else None
        parallel_map(lambda fold: fold.advance(rounds), folds, n_jobs)  # noqa: B023
        now, scores = look()
        least_fall = growth.tolerance * min(first - now, np.inf if loss is Loss.GAMMA else now)
        stalled = 0 if losses[kept] - now > least_fall or not len(held) else stalled + 1
        losses.append(now)
        if now < losses[kept] or not len(held):
            kept, held_out[held] = len(losses) - 1, scores
        if stalled == growth.patience:
            break
    return Boosted(
        folds=[Trees.join(fold.strides[: kept + 1]) for fold in folds],
        held_out=held_out,
        gain=np.mean([fold.gains[kept] for fold in folds], axis=0),
        rounds=min(kept * growth.stride, growth.rounds),
        losses=np.array(losses[: kept + 1]),
    )


@dataclass(frozen=True, eq=False)
class _Task:
    binned: Binned
    y: Floats
    weight: Floats
    start: Floats | None
    loss: Loss
    quantile: float
    outputs: int
    growth: Growth


class _Fold:
    """One booster's state between strides."""

    def __init__(self, task: _Task, train: Positions, held: Positions, rng: np.random.Generator) -> None:
        self.task, self.rng = task, rng
        self.train, self.held = np.sort(train).astype(np.uint32), held.astype(np.uint32)
        self.scores = np.zeros((task.outputs, len(task.y)))
        if task.start is None:
            base = task.loss.best_constant(task.y[train], task.weight[train], task.quantile, task.outputs)
            self.scores += base[:, None]
        else:
            base = np.zeros(task.outputs)
            self.scores += task.start.T
        self.strides = [Nursery(task.binned, task.growth, 0, rng).as_trees(base)]
        self.gains = [np.zeros(len(task.binned.sizes))]
        # Each tree reads this at another shift, which is as good as a new draw and costs nothing.
        self.drawn = rng.random(2 * len(train)) < task.growth.row_share

    def advance(self, rounds: int) -> None:
        from calibrant.trees.growing import derive, draw_rows

        task = self.task
        nursery = Nursery(task.binned, task.growth, rounds * task.outputs, self.rng)
        derivatives = np.empty(self.scores.shape, complex)
        rows = np.empty(len(self.train) + len(self.held), np.uint32)
        for tree, shift in enumerate(self.rng.integers(len(self.train), size=rounds * task.outputs)):
            k = tree % task.outputs
            if k == 0:
                derive(
                    int(task.loss), task.quantile, task.y, task.weight, self.scores, self.train, derivatives
                )
            learners = draw_rows(self.train, self.held, self.drawn, shift, rows)
            nursery.grow(tree, derivatives[k], rows, learners, task.loss, self.scores[k])
        self.strides.append(nursery.as_trees(np.zeros(task.outputs)))
        self.gains.append(self.gains[-1] + nursery.gains)
