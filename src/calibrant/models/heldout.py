"""Predictions of rows from models that did not see them, by the cheapest way that is honest."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from calibrant.core.arrays import Floats, Positions
from calibrant.core.budget import BUDGET
from calibrant.core.folds import (
    Fold,
    OutOfFold,
    Splits,
    among_rows,
    fit_rows,
    fit_takes,
    holdout,
    make_folds,
    out_of_fold,
)
from calibrant.core.parallel import parallel_map
from calibrant.core.rows import take
from calibrant.core.sample import Sample
from calibrant.forecasts import Intervals, Points
from calibrant.forecasts.adapters import Model
from calibrant.gp import GPRegressor
from calibrant.models.claims import Claim, claims_of, per_target, target_columns
from calibrant.models.table import behind_encoder

_ROWS_PER_HYPERPARAMETER = 25  # below this, leave-one-out errors flatter a process too much to allow for
_FEW_HYPERPARAMETERS = 3  # one scale, an amplitude and a noise cannot follow single rows
_MOST_CONCENTRATION = 6.0  # so that one wild row does not count for thousands


@dataclass(frozen=True)
class HeldOut:
    """Some `rows` of a sample, and for each target what a model that had not seen them claimed."""

    rows: Positions
    claims: list[Claim]
    how: str
    """Words for the rows, such as "out-of-fold"."""
    tuned: float = 0.0
    """The number of parameters that did see them."""


@dataclass(frozen=True)
class Splitting:
    """How rows are held out. `cv` is a number of folds, a splitter or a list of (train, test) pairs."""

    cv: Splits = 5
    seed: int = 0
    n_jobs: int | None = -1

    @property
    def is_users(self) -> bool:
        """Whether the user laid down the folds."""
        return self.cv is not None and not isinstance(self.cv, Integral)

    def folds(self, sample: Sample) -> list[Fold]:
        """Every fold."""
        y, cv = target_columns(sample.y)[0], among_rows(self.cv, sample.positions)
        return make_folds(y, cv, groups=sample.groups, time=sample.time, random_state=self.seed)

    def enough_folds(self, sample: Sample) -> list[Fold]:
        """The last folds that together hold out enough rows."""
        folds = self.folds(sample)
        while not self.is_users and sum(len(fold.test) for fold in folds[1:]) >= BUDGET.held_out:
            folds = folds[1:]
        return folds

    def check(self, sample: Sample) -> None:
        """Refuse rows that cannot be split, before any long fit."""
        self.one_split(sample, 0.5)

    def one_split(self, sample: Sample, share: float) -> Fold:
        """One set of training rows, and about `share` of the rows held out."""
        if self.is_users:
            return self.folds(sample)[-1]
        y = target_columns(sample.y)[0]
        return holdout(y, share, groups=sample.groups, time=sample.time, random_state=self.seed)


def fit_copy(model: Model, sample: Sample) -> Model:
    """A copy of the model, fitted on the sample."""
    return fit_rows(model, sample.X, sample.y, np.arange(len(sample)), **_taken_by(model, sample))


def fit_folds(model: Model, sample: Sample, folds: list[Fold], n_jobs: int | None) -> OutOfFold:
    """A copy of the model for each fold."""
    return out_of_fold(model, sample.X, sample.y, folds, n_jobs=n_jobs, **_taken_by(model, sample))


def unseen_claims(fits: OutOfFold, sample: Sample, level: float | None) -> list[Claim]:
    """What each fold's model claims about its test rows, in the order of `fits.rows`."""
    pairs = zip(fits.models, fits.folds, strict=True)
    return _joined([claims_of(model, take(sample.X, fold.test), level) for model, fold in pairs])


def held_out(model: Model, sample: Sample, level: float | None, splitting: Splitting) -> HeldOut:
    """Held-out predictions for a model that is fitted on the whole sample; with a `level`, its bounds too."""
    inner, inputs = behind_encoder(model, sample.X)
    if not splitting.is_users:
        if isinstance(inner, GPRegressor):
            return _process_held_out(inner, replace(sample, X=inputs), level, splitting)
        if level is None and (known := getattr(inner, "oof_prediction_", None)) is not None:
            rows = np.flatnonzero(np.isfinite(target_columns(known)[0]))
            return HeldOut(rows, per_target(Points(known[rows])), "out-of-fold", tuned=1.0)
    return cross_validated(model, sample, level, splitting)


def cross_validated(model: Model, sample: Sample, level: float | None, splitting: Splitting) -> HeldOut:
    """Held-out predictions from one copy of the model per fold."""
    fits = fit_folds(model, sample, splitting.enough_folds(sample), splitting.n_jobs)
    return _in_row_order(fits.rows, unseen_claims(fits, sample, level), "out-of-fold")


def _taken_by(model: Model, sample: Sample) -> dict[str, Any]:
    """A model that takes no weights is fitted without; they still count in its calibration."""
    return {name: values for name, values in sample.per_row.items() if fit_takes(model, name)}


def _process_held_out(
    process: GPRegressor, sample: Sample, level: float | None, splitting: Splitting
) -> HeldOut:
    """The closed form, which reuses hyperparameters; where rows are few, those are fitted again per fold."""
    n_parameters = process.for_target(0).kernel_.n_dims if process.optimize else 0
    cheap = len(sample) <= BUDGET.refitted
    huge_group = sample.groups is not None and np.bincount(sample.groups).max() > BUDGET.refitted
    if sample.time is not None or huge_group:
        if cheap or sample.y.ndim > 1:
            return cross_validated(process, sample, level, splitting)
        held = cross_validated(_with_kernel_of(process), sample, level, splitting)
        return replace(held, tuned=n_parameters)

    def left_out(fitted: GPRegressor) -> list[Claim]:
        mean, std = fitted.leave_one_out(sample.groups)
        return per_target(Points(mean) if level is None else Intervals.normal(mean, std, level))

    claims, outcomes = left_out(process), target_columns(sample.y)
    errors = outcomes - [claim.prediction for claim in claims]
    tuned = n_parameters * _concentration(errors)
    if not 2 < sample.n_independent < _ROWS_PER_HYPERPARAMETER * tuned:
        return HeldOut(np.arange(len(sample)), claims, "leave-one-out", n_parameters)
    if not cheap or n_parameters <= _FEW_HYPERPARAMETERS or np.ndim(process.alpha):
        return HeldOut(np.arange(len(sample)), claims, "leave-one-out", tuned)

    def unaware(fold: Fold) -> list[Claim]:
        """Hyperparameters from the other folds, and then every other row."""
        fitted = fit_copy(process, sample[fold.train])
        refits = (_with_kernel_of(fitted.for_target(k)).fit(sample.X, y) for k, y in enumerate(outcomes))
        pairs = zip(refits, claims, outcomes, strict=True)
        return [_as_bold_as(left_out(refit)[0], whole, y, fold) for refit, whole, y in pairs]

    folds = splitting.folds(sample)
    unseen = _joined(parallel_map(unaware, folds, splitting.n_jobs))
    return _in_row_order(np.concatenate([fold.test for fold in folds]), unseen, "leave-one-out")


def _as_bold_as(claim: Claim, whole: Claim, y: Floats, fold: Fold) -> Claim:
    """A fold's claim about its test rows, with the allowance for tuning that the whole fit makes.

    A process widens its intervals more when it is tuned on fewer rows. That shows as smaller standardised
    errors on the rows that it was tuned on, and it would make the whole fit look safer than it is.
    """
    if not (isinstance(claim, Intervals) and isinstance(whole, Intervals)):
        return claim[fold.test]
    own, wholes = (
        np.sqrt(np.mean(((y - each.prediction) / np.maximum(each.width, 1e-150))[rows] ** 2))
        for each, rows in ((claim, fold.train), (whole, slice(None)))
    )
    assert claim.std is not None
    factor = min(own / wholes, 1.0) if own > 0 and wholes > 0 else 1.0
    return Intervals.normal(claim.prediction, factor * claim.std, claim.level)[fold.test]


def _with_kernel_of(process: GPRegressor) -> GPRegressor:
    return clone(process).set_params(kernel=process.kernel_, optimize=False)


def _concentration(errors: Floats) -> float:
    """The kurtosis of (targets, rows) errors as a multiple of the normal one, for the worst target.

    When a few large errors decide the hyperparameters, each of these is fitted to that many fewer rows.
    """
    tiny = np.finfo(float).tiny
    squares = (errors / np.maximum(np.abs(errors).max(axis=1, keepdims=True), tiny)) ** 2
    kurtosis = (squares**2).mean(axis=1) / np.maximum(squares.mean(axis=1) ** 2, tiny)
    return float(np.clip(kurtosis.max() / 3, 1, _MOST_CONCENTRATION))


def _joined(folds: list[list[Claim]]) -> list[Claim]:
    return [type(parts[0]).joined(parts) for parts in zip(*folds, strict=True)]


def _in_row_order(tested: Positions, claims: list[Claim], how: str) -> HeldOut:
    """A row that is tested twice counts once."""
    rows, first = np.unique(tested, return_index=True)
    return HeldOut(rows, [claim[first] for claim in claims], how)
