"""The default model's Gaussian processes: tuned once, then conditioned on a target."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from calibrant.core.arrays import Floats, Positions
from calibrant.core.budget import BUDGET
from calibrant.core.rows import take, thin
from calibrant.gp.family import MATERN_ORDERS
from calibrant.gp.neighbour_process import Local, NeighbourProcess
from calibrant.gp.predictor import GPPredictor
from calibrant.gp.tuning import Tuned, tune
from calibrant.models.default.process_inputs import ProcessInputs

PROMISING = 1.2
"""A model earns more time if a first try has at most this multiple of the best error so far."""

NEIGHBOURS, NEIGHBOURS_BESIDE_EXACT = 56, 16
"""Beside an exact process, the neighbours only hint at the errors, and few suffice."""

MANY_ROWS = 200_000
"""Beyond these, half as many neighbours must do: a prediction costs the cube of their number."""

INDUCING_FLOPS = 7e9
"""Rows × inducing points²: about a second."""

LEAST_RANK, RANK_FOR_NOISE, MOST_RANK = 150, 400, 1500
"""Inducing points. A surface that is lost in noise has little detail for them to follow."""

SMOOTHEST = max(MATERN_ORDERS)

ROTATIONS, PAYS = 2, 0.94
"""A rotation is kept if it leaves at most this share of the error, which chance alone does not reach."""


class Conditioned(NamedTuple):
    """A process, with each training row's mean and standard deviation without that row's group."""

    process: GPPredictor | NeighbourProcess
    mean: Floats
    std: Floats


class _Exact(NamedTuple):
    inputs: ProcessInputs
    tuned: Tuned
    process: GPPredictor
    left_out: tuple[Floats, Floats]
    error: float

    @property
    def is_mostly_noise(self) -> bool:
        """Whether the noise alone leaves so much of the error that no finer fit could pay."""
        noise = self.tuned.covariance.noise * self.process.processes[0].scale ** 2
        return bool(noise >= PAYS**2 * np.mean(self.left_out[1] ** 2))


@dataclass(frozen=True, eq=False)
class Processes:
    """Hyperparameters for a process on each row's neighbours, and for one on all rows at once."""

    inputs: ProcessInputs
    X: Floats
    groups: Positions | None
    near: Tuned
    neighbours: int
    whole: Tuned | None
    """None if it would add nothing."""

    @classmethod
    def fit(
        cls,
        inputs: ProcessInputs,
        smooth: Floats,
        y: Floats,
        groups: Positions | None,
        rival: float,
        seed: int,
    ) -> tuple[Self, tuple[NeighbourProcess, Local], Conditioned]:
        """Tune, and give `near_on(y)` and `best_on(y)`. `rival` is another model's mean absolute error."""
        n = len(y)
        some = thin(np.arange(n), n if n <= BUDGET.exact else BUDGET.exactly_searched, seed)
        exact = _exact(inputs, smooth[some], y[some], take(groups, some), seed)
        X = exact.inputs.transform(smooth)
        if len(some) == n:
            processes = cls(exact.inputs, X, groups, exact.tuned, NEIGHBOURS_BESIDE_EXACT, exact.tuned)
            return processes, processes.near_on(y), Conditioned(exact.process, *exact.left_out)

        near = tune(
            X,
            y,
            categorical=inputs.categorical,
            solver="neighbours",
            groups=groups,
            rows=BUDGET.exact,
            seed=seed,
        )
        count = NEIGHBOURS if n <= MANY_ROWS else NEIGHBOURS // 2
        processes = cls(exact.inputs, X, groups, near, count, None)
        local, left_out = processes.near_on(y)
        by_neighbours = processes, (local, left_out), Conditioned(local, left_out.mean, left_out.std)
        near_error = np.abs(y - left_out.mean).mean()
        # Inducing points suit a smooth surface. There, a small sample predicts almost as well as all rows.
        if exact.error > PROMISING * min(rival, near_error):
            return by_neighbours
        most = RANK_FOR_NOISE if exact.is_mostly_noise else MOST_RANK
        design = replace(exact.tuned.design, rank=int(np.clip(np.sqrt(INDUCING_FLOPS / n), LEAST_RANK, most)))
        with_whole = replace(processes, whole=replace(exact.tuned, design=design))
        whole = with_whole.best_on(y)
        if np.abs(y - whole.mean).mean() > PROMISING * near_error:  # the sample promised too much
            return by_neighbours
        return with_whole, (local, left_out), whole

    def near_on(self, y: Floats) -> tuple[NeighbourProcess, Local]:
        """The process on neighbours, and what it says of each row without its group."""
        process = self.near.by_neighbours(self.X, y, self.neighbours)
        return process, process.left_out(self.groups)

    def best_on(self, y: Floats) -> Conditioned:
        """The process on all rows if there is one, and otherwise that on neighbours."""
        if self.whole is None:
            local, left_out = self.near_on(y)
            return Conditioned(local, left_out.mean, left_out.std)
        process = self.whole.condition(self.X, y)
        return Conditioned(process, *process.leave_one_out(self.groups))


def _exact(inputs: ProcessInputs, smooth: Floats, y: Floats, groups: Positions | None, seed: int) -> _Exact:
    """The exact process on these rows, with its inputs rotated for as long as that pays."""

    def fitted(own: ProcessInputs) -> _Exact:
        X = own.transform(smooth)
        tuned = tune(X, y, categorical=own.categorical, rows=BUDGET.exactly_searched, seed=seed)
        process = tuned.condition(X, y)
        left_out = process.leave_one_out(groups)
        return _Exact(own, tuned, process, left_out, float(np.abs(y - left_out[0]).mean()))

    best = fitted(inputs)
    # Only a smooth surface of mostly numbers has slopes worth following, and each angle needs some rows.
    width = len(inputs.turned)
    fewest, most = max(2, len(inputs.categorical) / 2), np.sqrt(len(y) / 4)
    if best.tuned.covariance.order != SMOOTHEST or not fewest <= width <= most or best.is_mostly_noise:
        return best
    for _ in range(ROTATIONS):
        rotated = best.inputs.rotated(best.process, best.inputs.transform(smooth))
        if rotated is None or (rival := fitted(rotated)).error >= PAYS * best.error:
            break
        best = rival
    return best
