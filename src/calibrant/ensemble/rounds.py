"""What boosters share: finding the best round on held-out rows, which also calibrate the result."""

from collections import deque
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import islice

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier

from calibrant.core.arrays import Floats, Positions
from calibrant.core.errors import InputError
from calibrant.core.folds import Fold, Splits, enough_folds
from calibrant.core.parallel import one_thread, parallel_map
from calibrant.core.rows import Inputs, as_seed, take
from calibrant.ensemble.base import CalibratedMixin, Ensemble
from calibrant.ensemble.members import aligned
from calibrant.ensemble.sampling import check_count
from calibrant.ensemble.training import Training
from calibrant.learners import part_of
from calibrant.learners.ensembles import Conformal
from calibrant.learners.shell import IntervalShell

_ROWS_WORTH_THREADS = 10_000


@dataclass(eq=False, repr=False, kw_only=True)
class Booster(Ensemble):
    """A scikit-learn booster, tried on folds and then fitted on all rows up to its best round.

    Subclasses give `_booster(rounds, seed)`, `_trial` (a model and its held-out loss after each round)
    and `_stages` (a model's numbers or probabilities after each round).
    """

    early_stopping: bool = True
    cv: Splits = 5

    def _fit(self, rows: Training) -> None:
        rounds = check_count("n_estimators", self.n_estimators)
        rows = rows.with_copies_together(self.cv)
        if rows.classes is not None and len(rows.classes) < 2:
            raise InputError("Boosting needs rows of at least two classes; y holds one class.")
        seed = as_seed(self.random_state)  # threads must not share a generator
        folds = enough_folds(rows.folds(self.cv, seed))

        def attempt(fold: Fold) -> tuple[BaseEstimator, Floats]:
            return self._trial(self._booster(rounds, seed), rows[fold.train], rows[fold.test])

        alone = len(rows) < _ROWS_WORTH_THREADS or self.n_jobs in (None, 1)
        with one_thread() if alone and len(folds) == 1 else nullcontext():
            trials = parallel_map(attempt, folds, self.n_jobs)
        self.validation_loss_ = _mean_curve([losses for _, losses in trials], folds)
        if self.early_stopping:  # of equal rounds the last, whose margins are widest
            rounds = len(self.validation_loss_) - int(self.validation_loss_[::-1].argmin())
        self.best_round_ = rounds
        with one_thread() if alone else nullcontext():
            self.estimator_ = self._booster(rounds, seed).fit(rows.X, rows.y, rows.weight)
            outputs = [
                self._at_best_round(model, take(rows.X, fold.test))
                for (model, _), fold in zip(trials, folds, strict=True)
            ]
        self._calibrate(rows, np.concatenate([fold.test for fold in folds]), np.concatenate(outputs))

    def _at_best_round(self, model: BaseEstimator, X: Inputs) -> Floats:
        (outputs,) = deque(islice(self._stages(model, X), self.best_round_), maxlen=1)
        return aligned(outputs, model, self.classes_) if is_classifier(self) else outputs

    def _stages(self, model: BaseEstimator, X: Inputs) -> Iterator[Floats]:
        return model.staged_predict_proba(X) if is_classifier(self) else model.staged_predict(X)

    def _learners(self) -> list[BaseEstimator]:
        return [self._booster(1, 0)]


class RegressorBooster(RegressorMixin, Booster, IntervalShell):
    """A booster with intervals from its out-of-fold errors."""

    def _calibrate(self, rows: Training, tested: Positions, outputs: Floats) -> None:
        self.predictor_ = Conformal(part_of(self.estimator_), rows.calibration(tested, outputs))
        self.oof_prediction_ = rows.spread(outputs, tested)


@dataclass(eq=False, repr=False, kw_only=True)
class ClassifierBooster(Booster, CalibratedMixin):
    """A booster whose probabilities are calibrated on its out-of-fold ones."""

    calibrate: bool = True

    def _calibrate(self, rows: Training, tested: Positions, outputs: Floats) -> None:
        self._members, self.calibrator_ = part_of(self.estimator_), None
        if self.calibrate:
            self._learn_curve(rows, tested, outputs)
        self.predictor_ = self._part


def _mean_curve(curves: list[Floats], folds: list[Fold]) -> Floats:
    """The held-out loss after each round. A fold that stopped early stays where it stopped."""
    length = max(map(len, curves))
    padded = [np.pad(curve, (0, length - len(curve)), mode="edge") for curve in curves]
    return np.average(padded, axis=0, weights=[len(fold.test) for fold in folds])
