"""Split conformal intervals: one model, and rows that are set aside to calibrate it."""

from calibrant.core.errors import InputError
from calibrant.core.folds import fit_copy
from calibrant.core.rows import take
from calibrant.core.sample import Sample
from calibrant.forecasts.adapters import Model
from calibrant.models.heldout import HeldOut
from calibrant.repair.methods.method import Fit, Method


class Split(Method):
    """Intervals of one width."""

    def fit(self, estimator: Model | None, sample: Sample) -> Fit:
        train, test = self.settings.splitting.one_split(sample, self.settings.calibration_share)
        model = fit_copy(self.unfitted(estimator, sample), sample, train)
        return self.fit_of(model, HeldOut(test, self.source(model).claims(take(sample.X, test)), "held-out"))


class PerGroup(Split):
    """One width for each category of the column `by`."""

    def check(self, sample: Sample) -> None:
        if self.settings.by is None:
            raise InputError('method="per-group" needs the column of X that holds the category: by="region".')
