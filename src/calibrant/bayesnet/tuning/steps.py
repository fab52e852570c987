"""One step of the search: the cheapest move that keeps row sums, bounds and the linearised demands.

The problem has a variable for every free entry but few demands, so it is solved in the dual: for
given multipliers the rows part company, and Newton's method finds the multipliers.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import nnls

from calibrant.bayesnet.tuning.problem import Point
from calibrant.bayesnet.tuning.space import move_rows
from calibrant.core.arrays import Floats
from calibrant.core.jit import compiled


@compiled()
def _centred(jacobian: np.ndarray, row_starts: np.ndarray, ease: np.ndarray) -> np.ndarray:
    """A matrix whose product with its transpose is how the multipliers move the demands."""
    centred = np.zeros(jacobian.shape, np.float64)
    root = np.zeros(len(ease), np.float64)
    for k in range(len(ease)):
        root[k] = np.sqrt(ease[k])
    for demand in range(len(jacobian)):
        for row in range(len(row_starts) - 1):
            total = mean = 0.0
            for k in range(row_starts[row], row_starts[row + 1]):
                total += ease[k]
                mean += ease[k] * jacobian[demand, k]
            if mean != 0:
                mean /= total
            for k in range(row_starts[row], row_starts[row + 1]):
                centred[demand, k] = root[k] * (jacobian[demand, k] - mean)
    return centred


class LocalProblem:
    """The problem near a point. The equalities' residuals must become zero, the others at most zero."""

    def __init__(self, point: Point, ease: np.ndarray, gradient: np.ndarray, residual: np.ndarray) -> None:
        self.ease, self.gradient, self.residual = ease, gradient, residual
        self.jacobian, self.n_equal = point.jacobian, point.problem.n_equal
        self.row_starts, self.room = point.problem.space.row_starts, point.problem.space.room(point.x)

    def solve(self, damping: Floats, multipliers: Floats | None = None) -> tuple[Floats, Floats]:
        """The step and its multipliers. A residual r that remains costs r²/(2·damping)."""
        unbounded = self._curvature(self.ease)
        # The relative part keeps demands that repeat each other solvable.
        softness = damping + 1e-11 * unbounded.diagonal() + 1e-200
        multipliers = np.zeros(len(self.residual)) if multipliers is None else multipliers
        step, loose, value = self._respond(multipliers, softness)
        for _ in range(40):
            curvature = unbounded if loose.all() else self._curvature(loose)
            excess = self.residual + self.jacobian @ step - softness * multipliers
            direction = self._newton(curvature + np.diag(softness), excess, multipliers) - multipliers
            promised = direction @ excess
            for length in 0.25 ** np.arange(24):
                trial = multipliers + length * direction
                trial_step, trial_loose, trial_value = self._respond(trial, softness)
                if length == 1 and np.array_equal(trial_loose, loose):
                    return trial_step, trial
                if trial_value > value + 1e-4 * length * promised:
                    break
            else:
                break
            gain = trial_value - value
            multipliers, step, loose, value = trial, trial_step, trial_loose, trial_value
            if length == 1 and gain < 1e-9 * abs(value):
                break
        return step, multipliers

    def _respond(self, multipliers: np.ndarray, softness: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The best step for given multipliers, and the value of the dual."""
        gradient = self.gradient + multipliers @ self.jacobian
        step, loose = move_rows(self.row_starts, self.ease, gradient, *self.room)
        cost = step @ (gradient + 0.5 * step / self.ease)
        return step, loose, float(cost + multipliers @ (self.residual - softness * multipliers / 2))

    def _curvature(self, ease: np.ndarray) -> np.ndarray:
        centred = _centred(self.jacobian, self.row_starts, ease)
        return centred @ centred.T

    def _newton(self, curvature: np.ndarray, excess: np.ndarray, multipliers: np.ndarray) -> np.ndarray:
        """The top of the dual's quadratic model, with no inequality's multiplier negative."""
        scale = np.sqrt(curvature.diagonal())
        upper, _ = lapack.dpotrf(curvature / scale / scale[:, None] + 1e-13 * np.eye(len(scale)))
        target = upper @ (multipliers * scale) + lapack.dtrtrs(upper, excess / scale, trans=1)[0]
        # With the equalities first, the triangle leaves the inequalities a problem of their own.
        split, best = self.n_equal, np.zeros(len(scale))
        if split < len(scale):
            best[split:] = nnls(upper[split:, split:], target[split:], maxiter=100 * len(scale))[0]
        if split:
            best[:split] = lapack.dtrtrs(upper[:split, :split], (target - upper @ best)[:split])[0]
        return best / scale
