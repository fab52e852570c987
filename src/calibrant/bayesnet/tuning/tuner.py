"""Find the least change that makes a network meet demands."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from calibrant.bayesnet.cases.table import checked_cases
from calibrant.bayesnet.dependence import with_groups
from calibrant.bayesnet.inspection import change_table
from calibrant.bayesnet.network import Network
from calibrant.bayesnet.scores import score_table
from calibrant.bayesnet.tuning.conflicts import Solution, solve
from calibrant.bayesnet.tuning.demands import parse_demands
from calibrant.bayesnet.tuning.descent import DISTANCES, descend
from calibrant.bayesnet.tuning.fewest import fewest_parameters
from calibrant.bayesnet.tuning.freedom import Bounds, Freedom, Selectors, read_freedom
from calibrant.bayesnet.tuning.problem import Point, checked_problem
from calibrant.bayesnet.tuning.pruning import pruned, reasons
from calibrant.bayesnet.tuning.result import TuningResult, outcome
from calibrant.bayesnet.tuning.space import changes_in
from calibrant.core.errors import InputError, check_choice
from calibrant.core.results import Progress, silent
from calibrant.core.rows import Inputs, as_seed, random_stream
from calibrant.tables import as_frame

METHODS = ("least-change", "gradient")
# A prior says how common something is, so every query feels it: a shift of a tenth is large, as are odds
# that double or halve.
_LARGE_SHIFT, _LARGE_ODDS = 0.1, np.log(2)


def tune(
    network: Network,
    demands: str | Iterable[str],
    parameters: Selectors | None = None,
    *,
    resistance: Mapping[str, float] | None = None,
    bounds: Bounds = None,
    locked: Selectors = (),
    free_zeros: bool | Selectors = False,
    measure: str = "log-odds",
    fewest: bool = False,
    method: str = "least-change",
    distance: str | None = None,
    step_size: float | None = None,
    max_steps: int | None = None,
    n_starts: int | None = None,
    random_state: int | None = 0,
    cases: Inputs | None = None,
    progress: Progress = silent,
) -> TuningResult:
    """Change a copy of a network as little as possible, and in few rows, so that it meets demands.

    Parameters
    ----------
    network
        The network as it is.
    demands
        Texts such as "P(A=a | C=c) >= 0.9". One may end in "[priority 2]", to outrank others in a conflict,
        in "[weight 5]", to be traded against the size of the change, or in "[margin 0.05]", after > or <.
    parameters
        What may change: entries ("P(B=b | A=a)"), rows ("P(B | A=a)") or nodes ("B"). Any by default.
    resistance, bounds
        By parameter, how sure you are of it (1 by default), and the (low, high) that it must end within.
    locked, free_zeros
        The parameters that keep their value, and those whose zeros may change (True for all).
    measure
        The change is Σ resistance · (difference in log-odds)², or in probability with "squared".
    fewest
        Minimise the number of parameters first.
    method, distance, step_size, max_steps
        "gradient" is plain gradient descent on the "quadratic" (default) or "logarithmic" distance, in
        steps of 0.2 and at most 2,000 of them.
    n_starts, random_state
        The number of starting points, chosen by the problem's size by default, and their seed.
    cases
        A table of cases on which to measure what the demands cost. It has no say in the tuning.
    progress
        Receives the name of each stage.

    Examples
    --------
    >>> from calibrant.bayesnet import Network, Node
    >>> rain = Node("Rain", ["yes", "no"], [0.2, 0.8])
    >>> wet = Node("Wet", ["yes", "no"], [[0.9, 0.1], [0.15, 0.85]], parents=["Rain"])
    >>> tuned = tune(Network([rain, wet]), "P(Rain=yes | Wet=yes) >= 0.7", locked="Rain")
    >>> round(float(tuned.network.query("Rain", "Wet=yes")["yes"]), 3)
    0.7
    """
    options = {"distance": distance, "step_size": step_size, "max_steps": max_steps}
    descent: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    check_choice("method", method, METHODS)
    check_choice("distance", distance or "quadratic", DISTANCES)
    if method == "gradient" and (fewest or n_starts is not None):
        raise InputError('fewest and n_starts belong to the method "least-change". Leave them out.')
    if method != "gradient" and descent:
        raise InputError('distance, step_size and max_steps belong to the method "gradient". Choose it.')
    if n_starts is not None and n_starts < 1:
        raise InputError(f"n_starts must be 1 or more; got {n_starts!r}.")
    conditions = parse_demands(network, demands)
    freedom = read_freedom(network, parameters, resistance, bounds, locked, free_zeros, measure)
    observed, notes = None, list[str]()
    if cases is not None:
        frame = as_frame(cases)
        observed, notes = with_groups(network, frame, checked_cases(network, frame))
        if not observed.counts.any():
            raise InputError("Every row of the cases has a count of 0. Give at least one case.")
    problem = checked_problem(conditions, freedom)

    trace = None
    if method == "gradient":
        progress("Descending")
        point, trace = descend(problem, **descent)
        solution = Solution(point)
    else:
        progress("Searching for the least change")
        solution = solve(problem, n_starts, random_stream(as_seed(random_state), "tuning"))
        point, few = solution.point, None
        if fewest and not np.array_equal(point.x, point.problem.space.origin):
            progress("Searching for the fewest parameters")
            few = fewest_parameters(point.problem)
            notes += [] if few else ["No small set of parameters was found, so the least change is given."]
        point = few or pruned(point, chosen=parameters is not None)

    shared = outcome(network, point.values, conditions, solution)
    tuned = shared["network"]
    targets = [target for condition in conditions for term in condition.terms for target in term.targets]
    result = TuningResult(
        **shared,
        changes=_explained_changes(point, tuned),
        distance=_distance(point.problem.freedom, tuned),
        measure=measure,
        method=method,
        trace=trace,
        on_cases=None if observed is None else score_table(network, tuned, observed, targets),
    )
    if not result.satisfied and method == "gradient":
        remedy = 'Try another step size, more steps, or the method "least-change".'
        notes.append(f"The descent stopped short. {remedy}")
    if any(obstacle.kind == "zeros" for obstacle in result.obstacles):
        notes.append("Zeros in the tables that matter were kept. free_zeros (--free-zeros) lets them change.")
    return replace(result, notes=tuple(notes))


def _explained_changes(point: Point, tuned: Network) -> pd.DataFrame:
    problem, layout = point.problem, tuned.layout
    changes = change_table(problem.network, tuned.values, problem.freedom.free)
    served = reasons(point)
    entries = changes.index.to_numpy()
    changes["log_odds_change"] = changes_in("log-odds", tuned.values[entries], problem.space.base[entries])
    changes["resistance"] = problem.freedom.resistance[entries]
    changes["serves"] = [served[row] for row in layout.row_of_entry[entries].tolist()]
    is_prior = np.array([not layout.parents[node] for node in layout.node_of_entry[entries]], dtype=bool)
    is_large = (changes["change"].abs() >= _LARGE_SHIFT) | (changes["log_odds_change"].abs() >= _LARGE_ODDS)
    changes["large_prior"] = is_prior & is_large
    return changes.sort_values("log_odds_change", key=np.abs, ascending=False, ignore_index=True)


def _distance(freedom: Freedom, tuned: Network) -> float:
    squares = changes_in(freedom.measure, tuned.values, freedom.network.values)[freedom.free] ** 2
    return float(np.sqrt(freedom.resistance[freedom.free] @ squares))
