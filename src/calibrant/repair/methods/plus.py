"""CV+ and jackknife+ (Barber, Candès, Ramdas and Tibshirani, 2021)."""

import warnings
from dataclasses import replace

import numpy as np

from calibrant.conformal import Calibration
from calibrant.core.arrays import Floats
from calibrant.core.errors import CalibrantWarning, InputError, LimitError
from calibrant.core.folds import Fold, fit_copy
from calibrant.core.sample import Sample
from calibrant.forecasts.adapters import Model
from calibrant.gp import GPRegressor
from calibrant.models.heldout import held_out, out_of_fold
from calibrant.models.table import TableRegressor, behind_encoder
from calibrant.repair.methods.method import Fit, Method, as_saved
from calibrant.repair.own_rows import can_be_copied, is_process_of
from calibrant.repair.plus import ClosedForm, FoldModels

MOST_REFITS = 5000


class CVPlus(Method):
    """Bounds from one model per fold."""

    words = "CV+ intervals"
    needs_model = True

    def check(self, sample: Sample) -> None:
        if self.settings.by is not None:
            raise InputError(
                f'{self.words} cannot be calibrated by category. Use method="per-group" or "auto".'
            )

    def fit(self, estimator: Model | None, sample: Sample) -> Fit:
        unfitted, folds = self.unfitted(estimator, sample), self.folds(sample)
        held, copies = out_of_fold(unfitted, sample, folds, None, self.settings.splitting.n_jobs)
        fold_index = np.repeat(np.arange(len(folds)), [len(fold.test) for fold in folds])
        plus = FoldModels([as_saved(model) for model in copies], fold_index)
        return replace(self.fit_of(fit_copy(unfitted, sample), held), plus=plus)

    def keep(self, model: Model, vouched: bool, sample: Sample) -> Fit:
        if vouched or not can_be_copied(model):
            raise InputError(
                f"{self.words} need copies of the model, which rules out a fixed one. "
                'Use method="split" or "auto" on rows that it was not trained on.'
            )
        warnings.warn(
            f"{self.words} come from fresh copies, fitted on these rows, so what the model has learned is "
            'unused. Pass prefit=False if that is meant, or method="split" to keep the model as it is.',
            CalibrantWarning,
            stacklevel=4,
        )
        return self.fit(model, sample)

    def folds(self, sample: Sample) -> list[Fold]:
        """Those that get a model each."""
        return self.settings.splitting.folds(sample)

    def calibration(self, scores: Floats, sample: Sample, fit: Fit) -> Calibration:
        """With the user's own folds, the bounds are exactly the textbook's."""
        if self.settings.splitting.is_users:
            return Calibration(scores)
        return super().calibration(scores, sample, fit)


class JackknifePlus(CVPlus):
    """Bounds from one model per row or group; in closed form for our Gaussian process."""

    words = "jackknife+ intervals"

    def check(self, sample: Sample) -> None:
        super().check(sample)
        if sample.time is not None:
            raise InputError(
                'jackknife+ would let later rows predict earlier ones. With time, use method="auto".'
            )

    def fit(self, estimator: Model | None, sample: Sample) -> Fit:
        if estimator is None or isinstance(behind_encoder(estimator)[0], GPRegressor):
            return Method.fit(self, estimator, sample)
        return super().fit(estimator, sample)

    def keep(self, model: Model, vouched: bool, sample: Sample) -> Fit:
        if is_process_of(model, sample):
            return self.on_own_rows(model, sample)
        return super().keep(model, vouched, sample)

    def on_own_rows(self, model: Model, sample: Sample) -> Fit:
        held = held_out(model, sample, None, replace(self.settings.splitting, cv=None))
        if held.how != "leave-one-out":  # very large groups have no closed form, but then they are few
            return super().fit(model, sample)
        encoding = model.encoder_.encoding_ if isinstance(model, TableRegressor) else None
        plus = ClosedForm(behind_encoder(model)[0].predictor_, encoding)
        return replace(self.fit_of(model, held), plus=plus)

    def folds(self, sample: Sample) -> list[Fold]:
        if sample.n_independent > MOST_REFITS:
            raise LimitError(
                f"jackknife+ would fit this model {sample.n_independent:,} times; the limit is "
                f'{MOST_REFITS:,}. Use method="cv+".'
            )
        units = sample.units
        return [
            Fold(np.flatnonzero(units != unit), np.flatnonzero(units == unit)) for unit in np.unique(units)
        ]
