"""Predictions of rows from models that did not see them, by the cheapest way that is honest."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from calibrant.core.arrays import Floats, Positions
from calibrant.core.budget import BUDGET
from calibrant.core.folds import (
    Fold,
    Splits,
    among_rows,
    are_given,
    enough_folds,
    fit_copy,
    holdout,
    make_folds,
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
        return are_given(self.cv)

    def folds(self, sample: Sample) -> list[Fold]:
        """Every fold."""
        first_target = replace(sample, y=target_columns(sample.y)[0])
        return make_folds(first_target, among_rows(self.cv, sample.positions), self.seed)

    def check(self, sample: Sample) -> None:
        """Refuse rows that cannot be split, before any long fit."""
        self.one_split(sample, 0.5)

    def one_split(self, sample: Sample, share: float) -> Fold:
        """One set of training rows, and about `share` of the rows held out."""
        return self.folds(sample)[-1] if self.is_users else holdout(sample, share, self.seed)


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
    folds = splitting.folds(sample)
    folds = folds if splitting.is_users else enough_folds(folds)
    return _in_row_order(out_of_fold(model, sample, folds, level, splitting.n_jobs)[0])


def out_of_fold(
    model: Model, sample: Sample, folds: list[Fold], level: float | None, n_jobs: int | None
) -> tuple[HeldOut, list[Model]]:
    """What a copy of the model for each fold claims about its test rows, fold after fold; and the copies.

    A model that takes no weights is fitted without; they still count in its calibration.
    """
    copies = parallel_map(lambda fold: fit_copy(model, sample, fold.train), folds, n_jobs)
    pairs = zip(copies, folds, strict=True)
    claims = [claims_of(copy, take(sample.X, fold.test), level) for copy, fold in pairs]
    return _joined(folds, claims, "out-of-fold"), copies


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
        fitted = fit_copy(process, sample, fold.train)
        refits = (_with_kernel_of(fitted.for_target(k)).fit(sample.X, y) for k, y in enumerate(outcomes))
        pairs = zip(refits, claims, outcomes, strict=True)
        return [_as_bold_as(left_out(refit)[0], whole, y, fold) for refit, whole, y in pairs]

    folds = splitting.folds(sample)
    return _in_row_order(_joined(folds, parallel_map(unaware, folds, splitting.n_jobs), "leave-one-out"))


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


def _joined(folds: list[Fold], claims: list[list[Claim]], how: str) -> HeldOut:
    by_target = [type(parts[0]).joined(parts) for parts in zip(*claims, strict=True)]
    return HeldOut(np.concatenate([fold.test for fold in folds]), by_target, how)


def _in_row_order(held: HeldOut) -> HeldOut:
    """A row that is tested twice counts once."""
    rows, first = np.unique(held.rows, return_index=True)
    return HeldOut(rows, [claim[first] for claim in held.claims], held.how)
