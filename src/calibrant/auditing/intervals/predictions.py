"""The ways in: predictions from any tool, or the intervals of a fitted model."""

import re
from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from calibrant.auditing.breakdown import By
from calibrant.auditing.fitted import model_intervals
from calibrant.auditing.intervals.audit import audit_intervals
from calibrant.auditing.intervals.comparisons import audit_models
from calibrant.auditing.intervals.discrete import Stated, randomised_pit
from calibrant.auditing.intervals.result import AuditResult
from calibrant.auditing.intervals.training import Training, training_of
from calibrant.auditing.novelty import find_novelty
from calibrant.auditing.result import name_of
from calibrant.auditing.settings import Settings
from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError, check_choice, check_level
from calibrant.core.rows import Inputs, numbers, one_per_row, take, thin
from calibrant.core.sample import Sample
from calibrant.forecasts import Intervals
from calibrant.forecasts.adapters import Model
from calibrant.stats.scores import covered
from calibrant.tables import as_frame

_TRAINING_ROWS = 1000  # they give the coverage in training to within two points


def audit_predictions(
    y: ArrayLike,
    lower: ArrayLike | None = None,
    upper: ArrayLike | None = None,
    *,
    mean: ArrayLike | None = None,
    std: ArrayLike | None = None,
    distribution: Stated | Literal["poisson"] | None = None,
    X: Inputs = None,
    level: float = 0.95,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    by: By = (),
    compare: ArrayLike | None = None,
    X_train: Inputs = None,
    y_train: ArrayLike | None = None,
    confidence: float = 0.99,
    tolerance: float | None = None,
    random_state: int = 0,
) -> AuditResult:
    """Audit intervals from any tool. Rows are matched by position.

    Parameters
    ----------
    y
        The outcomes.
    lower, upper
        The bounds. One alone is a one-sided bound, such as a safety stock.
    mean, std
        The predictions, and in place of bounds the standard deviations of normal distributions.
    distribution
        In place of bounds, a frozen `scipy.stats` distribution for each row, or "poisson" with `mean`.
    X
        The inputs, to learn where coverage fails.
    level
        The share of outcomes that the intervals promise to cover.
    sample_weight
        How much each row counts.
    groups, time
        Which rows belong together, and when each happened. Such rows are not independent.
    by
        Columns of `X`, or a dict of name to values, for whose every value the result gets figures.
    compare
        The name of the model behind each row. The models are ranked in `scores`, and the best is audited.
    X_train, y_train
        The training rows, to recognise extrapolation.
    confidence
        How sure the verdict must be.
    tolerance
        The error in coverage that does not matter; by default a fifth of the miss rate.
    random_state
        Fixes the halves that search and confirm.

    Examples
    --------
    >>> y = np.random.default_rng(0).normal(size=2000)
    >>> audit_predictions(y, lower=-1.96, upper=1.96).verdict
    'holds'
    >>> audit_predictions(y, upper=1.0).headline
    'The 95% upper bounds are overconfident: they cover only 84.5%'
    """
    outcomes = numbers(y, "y")
    given = {"lower": lower, "upper": upper, "mean": mean, "std": std}
    stated = {name: numbers(own, name, len(outcomes)) for name, own in given.items() if own is not None}
    pit = None
    if distribution is not None:
        distribution = _distribution(distribution, stated)
        stated = _bounds_of(distribution, check_level(level), len(outcomes))
        pit = randomised_pit(outcomes, distribution, random_state)
    intervals = _intervals(stated, check_level(level))
    inputs = None if X is None else as_frame(X)
    if time is not None and (blank := np.isnan(outcomes)).any():  # such rows are left out, so need no time
        given_time = one_per_row(pd.Series(time), len(outcomes), "time")
        time = given_time.mask(blank, given_time.iloc[blank.argmin()])
    sample = Sample.of(inputs, outcomes, sample_weight=sample_weight, groups=groups, time=time)
    rows = slice(None) if len(sample) == len(outcomes) else sample.positions

    settings = Settings(confidence, tolerance, random_state, by)
    intervals, pit, training = intervals[rows], take(pit, rows), None
    if compare is not None:
        names = take(one_per_row(compare, len(outcomes), "compare"), rows)
        return replace(audit_models(sample, intervals, names, settings, pit), target=name_of(y))
    if X_train is not None:
        if X is None:
            raise InputError("X_train is compared with the inputs of the audited rows. Give X too.")
        training = Training(find_novelty(sample.X, sample.y, X_train, y_train))
    return replace(audit_intervals(sample, intervals, settings, training, pit), target=name_of(y))


def audit_regressor(model: Model, sample: Sample, intervals: Intervals, settings: Settings) -> AuditResult:
    """`audit_intervals`, with what a fitted model knows about its training."""
    sample = replace(sample, y=numbers(sample.y, "y"))
    X_train, y_train = settings.X_train, settings.y_train
    training = training_of(model, sample, X_train, y_train)
    if X_train is not None and y_train is not None and intervals.std is None:
        outcomes = numbers(y_train, "y_train")
        rows = thin(np.arange(len(outcomes)), _TRAINING_ROWS)
        inputs = take(one_per_row(X_train, len(outcomes), "X_train"), rows)
        own = model_intervals(model, inputs, intervals.level)
        training = replace(training, coverage=float(covered(outcomes[rows], own.lower, own.upper).mean()))
    return replace(audit_intervals(sample, intervals, settings, training), source=training.name)


def level_from_names(lower: str | None, upper: str | None) -> float | None:
    """The level that the names of the bounds' columns state; None if they state none, or disagree.

    Examples
    --------
    >>> level_from_names("ets-lo-80", "ets-hi-80"), level_from_names("q05", "q95")
    (0.8, 0.9)
    >>> level_from_names(None, "p99"), level_from_names("low", "high")
    (0.99, None)
    """
    low, high = (None if name is None else _share_in(name) for name in (lower, upper))
    if lower is None or upper is None:  # "hi-80" alone ends an 80% interval, so it is no 80% bound
        if re.search(r"(lo|hi)-[\d.]+$", lower or upper or ""):
            return None
        share = high if low is None else max(low, 1 - low)
        return round(share, 10) if share is not None and share >= 0.5 else None
    if low is None or high is None:
        return None
    if low == high:
        return low if low >= 0.5 else None
    return round(high - low, 10) if low < 0.5 < high else None


def _share_in(name: str) -> float | None:
    """The last number in a name, as a share: 0.025, 2.5 and 025 all give 0.025."""
    found = re.search(r"(?<![\d.])(\d{1,3}(?:\.\d+)?)\D*$", name)
    if found is None:
        return None
    digits = found[1]
    whole = 1000 if re.fullmatch(r"\d{3}", digits) else 100
    share = float(digits) if digits.startswith("0.") else float(digits) / whole
    return round(share, 10) if 0 < share < 1 else None


def _distribution(distribution: Stated | str, stated: dict[str, Floats]) -> Stated:
    if set(stated) - {"mean"}:
        raise InputError("A distribution gives its own bounds. Leave out lower, upper and std.")
    if not isinstance(distribution, str):
        return distribution
    check_choice("distribution", distribution, ["poisson"])
    if "mean" not in stated:
        raise InputError('distribution="poisson" needs the expected counts. Give mean too.')
    from scipy import stats  # late: it is slow to load

    return stats.poisson(stated["mean"])


def _bounds_of(distribution: Stated, level: float, n: int) -> dict[str, Floats]:
    lower, upper = distribution.ppf(0.5 - level / 2), distribution.ppf(0.5 + level / 2)
    stated = {"lower": lower, "upper": upper, "mean": distribution.mean()}
    return {name: numbers(values, "distribution", n) for name, values in stated.items()}


def _intervals(stated: dict[str, Floats], level: float) -> Intervals:
    mean, std = stated.get("mean"), stated.get("std")
    if std is not None and mean is None:
        raise InputError("std needs mean too. Give mean and std, or lower and upper.")
    if (bound := stated.get("lower", stated.get("upper"))) is not None:
        unbounded = np.full(len(bound), np.inf)
        return Intervals(stated.get("lower", -unbounded), stated.get("upper", unbounded), level, mean, std)
    if mean is None or std is None:
        raise InputError("Give lower and upper, one of them alone, mean and std, or a distribution.")
    return Intervals.normal(mean, std, level)
