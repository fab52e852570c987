"""The textbook method: gradient descent on the distance between the posteriors and the demands."""

import math

import numpy as np
import pandas as pd

from calibrant.bayesnet.tuning.problem import Point, Problem, Scale
from calibrant.bayesnet.tuning.space import move_rows
from calibrant.core.errors import InputError

DISTANCES = ("quadratic", "logarithmic")
_MOST_TRACED = 50


def descend(
    problem: Problem, distance: str = "quadratic", step_size: float = 0.2, max_steps: int = 2000
) -> tuple[Point, pd.DataFrame]:
    """Step by -step_size · gradient / resistance while the gradient lasts. Gives the end and a trace."""
    if not 0 < step_size < math.inf or max_steps < 1:
        raise InputError(f"step_size and max_steps must be above zero; got {step_size!r} and {max_steps!r}.")
    scale: Scale = "plain" if distance == "quadratic" else "log"
    for condition in problem.conditions if scale == "log" else ():
        if condition.kind == "difference" or condition.wanted == 0:
            raise InputError(f"{condition.demand} has no logarithm. Use the quadratic distance.")
    if not problem.is_hard.all():
        raise InputError('Weights belong to the method "least-change". Leave them out, or use that method.')
    space, layout = problem.space, problem.network.layout
    ease = step_size * space.ease(space.resistance)
    traced = np.flatnonzero(~space.is_rest)
    traced = traced if len(traced) <= _MOST_TRACED else traced[:0]

    point, rows = problem.at(space.start, scale), []
    for number in range(max_steps + 1):
        gradient = 2 * point.violation @ point.jacobian
        gradient -= space.row_sums(ease * gradient) / space.row_sums(ease)
        rows.append([number, point.error, *point.quantities, *point.x[traced], *gradient[traced]])
        step, _ = move_rows(space.row_starts, ease, gradient, space.low - point.x, space.high - point.x)
        if number == max_steps or point.error < 1e-18 or np.abs(step).max(initial=0) < 1e-14:
            break
        following = problem.at(space.clip(point.x + step), scale)
        if not math.isfinite(following.error):
            break
        point = following

    names = [layout.label(entry) for entry in space.entry_of_variable[traced].tolist()]
    quantities = [f"posterior {condition.quantity}" for condition in problem.conditions]
    columns = ["step", "distance", *quantities, *names, *(f"gradient {name}" for name in names)]
    trace = pd.DataFrame(rows, columns=columns)
    return problem.at(point.x), trace.loc[:, ~trace.columns.duplicated()]
