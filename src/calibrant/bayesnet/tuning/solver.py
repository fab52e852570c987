"""Local searches: first reach the demands, then slide along them to the least change."""

import math

import numpy as np

from calibrant.bayesnet.tuning.problem import Point, Scale
from calibrant.bayesnet.tuning.steps import LocalProblem

_EXACT = 2e-11
# Damping under which a condition has no say in a step.
_IGNORED = 1e30


def reach(
    point: Point, scale: Scale = "odds", goal: float = _EXACT, steps: int = 100, stall: float = 2e-3
) -> Point:
    """Drive the violations to zero, or as near as they go, in least-change steps (Levenberg–Marquardt).

    Gives up when eight steps lower the squared violation by less than the share `stall`. The "plain"
    scale serves to come near demands that cannot be met, so its steps ignore the measure of change.
    """
    problem, space = point.problem, point.problem.space
    # The damping is caution · error, which keeps a step's change below 1 / (2 · caution).
    caution = 0.02 if space.measure == "log-odds" and scale == "odds" else 1.0
    errors = [point.error]
    for _ in range(steps):
        if np.abs(point.violation).max() <= goal or not math.isfinite(point.error) or not space.size:
            break
        if len(errors) > 8 and point.error > (1 - stall) * errors[-9]:
            break
        ease = problem.cost(point.x)[2] if scale == "odds" else point.x + 1e-3
        local = LocalProblem(point, ease, np.zeros(space.size), point.residual)
        step, _ = local.solve(np.where(problem.is_hard, caution * point.error, _IGNORED))
        linear = point.jacobian @ step
        expected = problem.violation(point.residual + linear)
        promised = point.error - expected @ expected
        if promised <= 1e-13 * point.error:
            if caution < 1e-12 or len(errors) > 2:
                break
            caution *= 1e-4
            continue
        trial = problem.at(space.clip(point.x + step), scale)
        achieved = (point.error - trial.error) / promised
        if achieved > 0.6:
            caution = max(caution / 6, 1e-30)
        elif not achieved > 0.2:  # damp at least enough to shorten this step
            caution = max(3 * caution, 0.3 * (linear @ linear) / (step @ (step / ease)) / point.error)
        if achieved > 1e-4:
            point = trial
            errors.append(point.error)
    return point


def lessen(point: Point, precision: float, steps: int = 150) -> Point:
    """From a point that meets the demands, find the least change nearby that still does.

    Each step follows the linearised demands, with its length from the curvature seen on the last step
    (Barzilai–Borwein), and is then pulled back onto the demands. Stopping early is therefore safe.
    """
    problem, space, first = point.problem, point.problem.space, point
    change, gradient, ease = problem.cost(point.x)
    change += problem.penalty(point.residual)
    best, least = point, change
    multipliers = np.zeros(len(point.residual))
    recent, stiffness = [change], 1.0
    for _ in range(steps if space.size and change > 0 else 0):
        local = LocalProblem(point, ease / stiffness, gradient, point.residual - point.violation)
        step, multipliers = local.solve(problem.give, multipliers)
        promised = problem.penalty(point.residual) - float(gradient @ step)
        promised -= problem.penalty(point.residual + point.jacobian @ step)
        if promised * max(stiffness, 1) <= precision * change or stiffness > 1e6:
            break
        goal = np.clip(0.02 * promised / (np.abs(multipliers).sum() + 1e-300), _EXACT, 1e-6)
        trial = reach(problem.at(space.clip(point.x + step)), goal=goal, steps=8)
        trial_change, trial_gradient, trial_ease = problem.cost(trial.x)
        trial_change += problem.penalty(trial.residual)
        # What it would cost to remove the last of the violation, to first order.
        corrected = trial_change + multipliers @ trial.violation if math.isfinite(trial.error) else math.inf
        on_course = np.abs(trial.violation).max() <= goal or trial.is_met
        if not on_course or corrected > max(recent[-4:]) - 1e-3 * promised:
            stiffness *= 4
            continue
        moved = trial.x - point.x
        turned = trial_gradient - gradient + multipliers @ trial.jacobian - multipliers @ point.jacobian
        length = moved @ (moved / np.sqrt(ease * trial_ease))
        stiffness = float(np.clip(moved @ turned / (length + 1e-300), max(stiffness / 10, 0.01), 1e5))
        point, change, gradient, ease = trial, trial_change, trial_gradient, trial_ease
        recent.append(corrected)
        if corrected < least:
            best, least = point, corrected
    best = reach(best, steps=20)
    return best if best.is_met else first
