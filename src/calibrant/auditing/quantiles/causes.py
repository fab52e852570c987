"""Why a model's forecasts fail, ranked by the share of the loss that mending each fault alone removes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from calibrant.auditing.cause import Cause
from calibrant.auditing.error_budget import ERROR_BUDGET, EXPLANATION
from calibrant.auditing.quantiles.faults import Mended, of_centre, of_width
from calibrant.auditing.quantiles.trial import Trial
from calibrant.core.arrays import Positions
from calibrant.core.budget import BUDGET
from calibrant.core.rows import random_stream
from calibrant.forecasts.layouts.table import ForecastTable

# A mend that is fitted to the same forecasts gains about this much by chance.
_LEAST_SHARE = 0.01

Fault = Callable[[Trial, float], Mended | None]

_TESTS_OF_INPUTS = ("shape", "predictability", "extrapolation", "drift")
# The chance of a false alarm that each fault may use where nothing has failed. Two can hide behind good
# overall coverage. The horizon takes the shares of the tests that only a table of inputs has.
_FAULTS: dict[Fault, float] = {
    of_width.widths: 0.0,
    of_centre.bias: 0.0,
    of_width.series_widths: 0.0,
    of_centre.series_bias: 0.0,
    of_width.drift: 0.0,
    of_width.heavy_tails: 0.0,
    of_width.horizon: sum(ERROR_BUDGET[test] for test in _TESTS_OF_INPUTS),
    of_centre.lag: ERROR_BUDGET["dependence"],
}
# Wider intervals help against any fault. A specific one that gains nearly as much may explain that, so it is
# mended first.
_PRECEDENCE: dict[Fault, float] = {of_width.widths: 0.8}


@dataclass(frozen=True)
class ModelCause(Cause):
    """A cause, and the model that it is about. `share` is of that model's scaled WIS."""

    model: str = ""


def find_causes(model: str, trial: Trial, failed: bool, n_models: int, seed: int) -> list[ModelCause]:
    """The most costly fault first. A further one counts only if it is still there once those are mended."""
    trial = trial[whole_series(trial.table, BUDGET.tested, seed)]
    significance = {fault: budget / n_models for fault, budget in _FAULTS.items() if budget}
    if failed:
        significance = {fault: max(budget, 2 * EXPLANATION) for fault, budget in _FAULTS.items()}
    whole = trial.loss(trial.table.quantiles)
    if not trial.claims or not whole > 0:
        return []
    mended, shares = {}, {}
    for fault, level in significance.items():
        is_shown = failed and fault is of_width.widths  # the failure is its own test
        if found := fault(trial, np.inf if is_shown else level):
            mended[fault] = found
            shares[fault] = 1 - trial.loss(found[0]) / whole

    causes: list[ModelCause] = []
    for fault in sorted(shares, key=lambda fault: -shares[fault] * _PRECEDENCE.get(fault, 1)):
        quantiles, cause = mended[fault]
        if shares[fault] < _LEAST_SHARE:
            continue
        if causes:
            if (found := fault(trial, significance[fault])) is None:
                continue
            quantiles, again = found
            gain = trial.loss(trial.table.quantiles) - trial.loss(quantiles)
            if again.title != cause.title or gain < _LEAST_SHARE * whole:
                continue
        causes.append(ModelCause(**vars(replace(cause, share=shares[fault])), model=model))
        trial = replace(trial, table=replace(trial.table, quantiles=quantiles))
    return sorted(causes, key=lambda cause: -(cause.share or 0))


def whole_series(table: ForecastTable, most: int, seed: int) -> Positions:
    """The rows of series drawn at random, until there are `most`; at least one series."""
    if len(table) <= most:
        return np.arange(len(table))
    sizes = np.bincount(table.series)
    order = random_stream(seed, "series").permutation(np.flatnonzero(sizes))
    return np.flatnonzero(np.isin(table.series, order[np.cumsum(sizes[order]) - sizes[order] < most]))
