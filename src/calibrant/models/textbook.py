"""The textbook families as estimators, which choose their own setting unless they are given one."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin, is_classifier

from calibrant.conformal import Band, Calibration, redundancy
from calibrant.core.arrays import Outcomes
from calibrant.core.budget import BUDGET
from calibrant.core.folds import enough_folds, make_folds
from calibrant.core.rows import as_seed, thin
from calibrant.core.sample import Sample
from calibrant.learners import Predictor, point
from calibrant.learners.ensembles import Conformal
from calibrant.learners.learner import Learner, Linear
from calibrant.learners.shell import ClassifierShell, IntervalShell, Shell
from calibrant.models.families import FAMILIES, Ladder, Task

_FOLDS = 3


class Textbook(Shell):
    """A model of `family` on an array of numbers. After fitting, `setting_` is the value in use."""

    def __init__(self, family: str, setting: float | None = None, random_state: int | None = 0) -> None:
        self.family = family
        self.setting = setting
        self.random_state = random_state

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Fit on all rows. The folds that choose the setting respect `groups` and `time`."""
        sample = Sample.of(np.asarray(X, float), y, sample_weight=sample_weight, groups=groups, time=time)
        self.setting_ = self._best_setting(sample) if self.setting is None else self.setting
        self.predictor_ = self._fitted_part(sample)
        return self

    def values(self, rows: int, sample: Sample) -> Sequence[float]:
        """The settings worth trying on so many rows of the sample, from the simplest model on."""
        n_classes = len(np.unique(sample.y)) if is_classifier(self) else 0
        return FAMILIES[self.family].values(rows, sample.X.shape[1], n_classes)

    def fit_values(self, sample: Sample, values: Sequence[float]) -> Ladder:
        """Fit once for all `values`."""
        task = Task.of(sample, is_classifier(self), as_seed(self.random_state))
        if task.n_classes == 1:
            return Ladder(task, [Linear(np.zeros((task.X.shape[1], 1)), np.ones(1))] * len(values))
        return FAMILIES[self.family].fit(task, values)

    def _fitted_part(self, sample: Sample) -> Predictor:
        return self.fit_values(sample, [self.setting_]).first

    def _best_setting(self, sample: Sample) -> float:
        """By squared error, which for classes is the Brier score."""
        sample = sample[thin(np.arange(len(sample)), BUDGET.compared)].with_copies_grouped()
        folds = make_folds(sample, _FOLDS)
        values = self.values(min(len(fold.train) for fold in folds), sample)
        losses = np.zeros(len(values))
        for train, test in folds:
            fits, held = self.fit_values(sample[train], values), sample[test]
            classes = fits.task.classes
            errors = fits.answers(held.X) - (held.y if classes is None else held.y[:, None] == classes)
            squares = np.square(errors).reshape(len(values), len(held), -1).sum(axis=2)
            losses += squares @ held.relative_weight
        return values[int(np.nanargmin(losses))]


class TextbookRegressor(RegressorMixin, Textbook):
    """A textbook model of a number."""


class ConformalTextbook(TextbookRegressor, IntervalShell):
    """The same with intervals of one width, from its out-of-fold errors. These take a fit for each fold.

    `oof_prediction_` is NaN for rows that no fold tested. A repair reuses it, and so fits nothing again.
    """

    def _fitted_part(self, sample: Sample) -> Conformal:
        rows = sample.for_splitting()
        self.oof_prediction_ = np.full(len(rows), np.nan)
        for train, test in enough_folds(make_folds(rows, seed=as_seed(self.random_state))):
            self.oof_prediction_[test] = point(super()._fitted_part(rows[train]), rows.X[test])
        is_tested = np.isfinite(self.oof_prediction_)
        tested = rows[is_tested]
        scores = Band.around(self.oof_prediction_[is_tested]).scores(tested.y)
        worth = redundancy(scores, tested.groups, tested.weight)
        calibration = Calibration(scores, redundancy=worth, weight=tested.weight)
        return Conformal(super()._fitted_part(sample), calibration)


class TextbookClassifier(ClassifierShell, Textbook):
    """A textbook model of a class."""

    predictor_: Learner

    @property
    def classes_(self) -> Outcomes:
        """The labels, in the order of the columns."""
        return np.asarray(self.predictor_.classes)


def textbook(family: str, classes: bool, seed: int, setting: float | None = None) -> Textbook:
    """An unfitted model without intervals, for work that refits it many times."""
    return (TextbookClassifier if classes else TextbookRegressor)(family, setting, seed)
