"""What a fitted Gaussian process found, for people and for the audit."""

from dataclasses import dataclass

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from calibrant.gp.family import LONGEST_SCALE
from calibrant.gp.process import Process
from calibrant.gp.solvers.combined import Combined
from calibrant.gp.solvers.lowrank import Inducing
from calibrant.gp.solvers.neighbours import Neighbours
from calibrant.gp.stationary import Stationary


@dataclass(frozen=True)
class GPSummary:
    """Standard deviations are in the target's units and length scales in the inputs' units.

    `n_repeated` counts rows equal to an earlier row, target included. `at_bound` holds the name of each
    hyperparameter that ended on a bound, its input's position if it has one, and "lower" or "upper".
    """

    solver: str
    exact: bool
    n_rows: int
    n_distinct: int
    n_repeated: int
    n_inducing: int | None
    noise_std: float
    signal_std: float
    target_std: float
    length_scales: tuple[float, ...]
    at_bound: tuple[tuple[str, int | None, str], ...]
    n_neighbours: int | None = None

    def describe(self) -> str:
        """One sentence on how the model was fitted."""
        if self.exact:
            return f"An exact Gaussian process on {self.n_rows:,} rows."
        counts = {"inducing points": self.n_inducing, "neighbours of each row": self.n_neighbours}
        means = " and ".join(f"{count:,} {name}" for name, count in counts.items() if count)
        return f"A Gaussian process on {self.n_rows:,} rows, approximated with {means}."


def summarise(process: Process, kernel: Kernel, input_scale: np.ndarray) -> GPSummary:
    """The summary of one target's process."""
    solver, y, position = process.solver, process.y, process.position
    covariance, some = solver.covariance, solver.X[:1000]
    order = np.lexsort((y, position)) if len(solver.X) < len(y) else np.arange(0)
    repeated = (np.diff(position[order]) == 0) & (np.diff(y[order]) == 0)
    scales = covariance.column_scales(input_scale) if isinstance(covariance, Stationary) else np.empty(0)
    scales = np.where(np.isinf(scales), LONGEST_SCALE, scales)
    trend, local = (solver.trend, solver.local) if isinstance(solver, Combined) else (solver, solver)
    if len(scales) and (input_scale != 1).any():
        scales = scales * input_scale
    return GPSummary(
        solver=solver.name,
        exact=solver.exact,
        n_rows=len(y),
        n_distinct=len(solver.X),
        n_repeated=int(repeated.sum()),
        n_inducing=len(trend.basis) if isinstance(trend, Inducing) and not trend.exact else None,
        n_neighbours=local.count if isinstance(local, Neighbours) else None,
        noise_std=process.scale * float(np.sqrt(np.mean(process.noise_variance(some)))),
        signal_std=process.scale * float(np.sqrt(covariance.variance(some).mean())),
        target_std=process.scale * float(y.std()),
        length_scales=tuple(scales.tolist()),
        at_bound=_at_bound(kernel),
    )


def _at_bound(kernel: Kernel) -> tuple[tuple[str, int | None, str], ...]:
    settings, found = kernel.get_params(), []
    for parameter in kernel.hyperparameters:
        if not parameter.fixed:
            name, values = parameter.name.rpartition("__")[2], np.atleast_1d(settings[parameter.name])
            for index, (value, (low, high)) in enumerate(zip(values, parameter.bounds, strict=True)):
                if value <= 1.01 * low or value >= high / 1.01:
                    side = "lower" if value <= 1.01 * low else "upper"
                    found.append((name, index if len(values) > 1 else None, side))
    return tuple(found)
