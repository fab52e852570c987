"""What bagging and forests share: resampled members, out-of-bag estimates and their uses."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin, clone, is_classifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import check_random_state, get_tags
from sklearn.utils.validation import check_is_fitted

from calibrant.conformal import Calibration
from calibrant.core.arrays import Floats, Mask, Outcomes, Positions
from calibrant.core.errors import InputError, check_choice, check_level
from calibrant.core.parallel import parallel_map, safe_jobs
from calibrant.core.partitions import accepts_dask
from calibrant.core.rows import Inputs, take
from calibrant.ensemble.base import CalibratedMixin, Ensemble
from calibrant.ensemble.copies import Copies, any_fitter, is_plain_tree, seeded_settings, tree_fitter
from calibrant.ensemble.members import announce
from calibrant.ensemble.sampling import MAX_SEED, check_count, make_sampler
from calibrant.ensemble.training import Training
from calibrant.learners import Matrix, point
from calibrant.learners.ensembles import Bagged, Calibrated, TreeBag, bag_bounds
from calibrant.learners.flattening import mean_of_trees
from calibrant.learners.predictor import input_names
from calibrant.stats.ties import settle_ties

_MANY_MEMBERS = 15  # left out of an average row, as they are from about 40 bootstrap draws on


@dataclass(eq=False, repr=False, kw_only=True)
class Bag(Ensemble):
    """Copies of one learner, each fitted on its own draw. Subclasses give `_template`."""

    max_samples: float | None = None
    bootstrap: bool = True
    block_size: int | None = None
    oob_score: bool | Callable[[Outcomes, Outcomes], float] = False
    warm_start: bool = False
    verbose: int = 0

    def _fit(self, rows: Training) -> None:
        rows = rows.with_copies_together()
        self._sampler = make_sampler(
            rows, self.max_samples, self.bootstrap, self.block_size, *self._columns_drawn()
        )
        self.estimator_ = clone(self._template())
        are_trees = is_plain_tree(self.estimator_, rows.X)
        self._grow(rows, are_trees)
        # Out-of-bag predictions can cost more than the fit (nearest neighbours), so they wait until needed.
        self._rows = rows.copy()
        self._oob: tuple[Positions, Floats] | None = None
        self._members = self._joined(are_trees)
        self.__dict__.pop("oob_score_", None)
        self._finish(rows)

    @property
    def estimators_samples_(self) -> list[Positions]:
        """The training rows that each member drew, with repeats."""
        draws = (self._sampler.draw(np.random.RandomState(seed)) for seed in self._seeds)
        return [self._rows.positions[draw.rows] for draw in draws]

    @property
    def trees_(self) -> TreeBag | None:
        """The members in the flat form, if they are plain trees."""
        return self._members if isinstance(self._members, TreeBag) else None

    def member_predictions(self, X: Inputs) -> pd.DataFrame:
        """Each member's prediction, a column per member."""
        X, classes = self._new_inputs(X), self._rows.classes
        if self._rows.y.ndim > 1:
            raise InputError("Member predictions need one target. Fit the ensemble on one column of y.")
        outputs = self._members.each(X)
        names = [f"member {place + 1}" for place in range(outputs.shape[1])]
        return pd.DataFrame(
            outputs[:, :, 0] if classes is None else classes[outputs.argmax(axis=2)], columns=names
        )

    def without_members(self) -> Self:
        """A copy that holds its trees in the flat form alone. It predicts as before, but cannot grow."""
        slim = copy(self)
        if self.trees_ is not None:
            slim.__dict__.pop("estimators_", None)
            slim._fingerprint = None
        return slim

    def _grow(self, rows: Training, are_trees: bool) -> None:
        count = check_count("n_estimators", self.n_estimators)
        fingerprint = joblib.hash((rows.X, rows.y, rows.per_row, self._sampler)) if self.warm_start else None
        if not (self.warm_start and getattr(self, "_fingerprint", None)):
            self.estimators_: list[BaseEstimator] = []
            self.estimators_features_: list[Positions] = []
            self._seeds: list[int] = []
            self._seen = np.empty((0, len(rows)), dtype=bool)
        elif fingerprint != self._fingerprint or count < len(self.estimators_):
            raise InputError("warm_start can only add members, on the same rows and with the same sampling.")
        self._fingerprint: str | None = fingerprint
        seeds = check_random_state(self.random_state).randint(MAX_SEED, size=count)[len(self._seeds) :]
        fit = (tree_fitter if are_trees else any_fitter)(self.estimator_, rows)
        n_seeded = len(seeded_settings(self.estimator_))

        def fit_member(seed: int) -> tuple[BaseEstimator, Positions, Mask]:
            rng = np.random.RandomState(seed)
            draw = self._sampler.draw(rng)
            return fit(draw, self._member_seeds(seed, rng, n_seeded)), draw.features, draw.seen

        grown = parallel_map(fit_member, seeds.tolist(), safe_jobs(self.estimator_, self.n_jobs))
        self.estimators_ += [model for model, _, _ in grown]
        self.estimators_features_ += [features for _, features, _ in grown]
        self._seen = np.vstack([self._seen, *(seen for _, _, seen in grown)])
        self._seeds += seeds.tolist()
        announce(self.verbose, f"Fitted {len(grown)} members")

    def _columns_drawn(self) -> tuple[float, bool]:
        """The count or share of the columns that a member gets, and whether they are drawn with repeats."""
        return 1.0, False

    def _member_seeds(self, seed: int, rng: np.random.RandomState, count: int) -> list[int]:
        rng.seed(seed)  # far cheaper than a new generator
        return rng.randint(MAX_SEED, size=count).tolist()

    def _joined(self, are_trees: bool) -> TreeBag | Copies:
        classes, features = self._rows.classes, self.estimators_features_
        if are_trees:
            matrix = Matrix(*input_names(self), gaps=get_tags(self.estimator_).input_tags.allow_nan)
            return TreeBag(matrix, mean_of_trees(self.estimators_, features), classes=classes)
        n_outputs = self._rows.y[0].size if classes is None else len(classes)
        return Copies(self.estimators_, features, classes, n_outputs, self.n_jobs)

    def _finish(self, rows: Training) -> None:
        if self.oob_score:
            tested, outputs = self._out_of_bag()
            if rows.classes is not None:
                outputs = rows.classes[settle_ties(outputs.copy()).argmax(axis=1)]
            if callable(self.oob_score):
                self.oob_score_ = self.oob_score(rows.y[tested], outputs)
            else:
                score = r2_score if rows.classes is None else accuracy_score
                self.oob_score_ = score(rows.y[tested], outputs, sample_weight=take(rows.weight, tested))

    def _out_of_bag(self) -> tuple[Positions, Floats]:
        """The rows that some member did not see, and the mean of those members' outputs for them."""
        check_is_fitted(self)
        if self._oob is None:
            counts = (~self._seen).sum(axis=0)
            tested = np.flatnonzero(counts)
            if not len(tested):
                raise InputError(
                    "No row is ever out of bag. Set bootstrap=True or lower max_samples, and give at least "
                    f"2 rows or groups (n_samples={self._sampler.n_units})."
                )
            means = self._members.total(self._rows.X, ~self._seen)[tested] / counts[tested, None]
            self._oob = tested, means if is_classifier(self) or self._rows.y.ndim > 1 else means[:, 0]
            self._rows = replace(self._rows, X=None)
        return self._oob

    def _spread_out_of_bag(self) -> Floats:
        tested, outputs = self._out_of_bag()
        return self._rows.spread(outputs, tested)

    def _many_left_out(self) -> bool:
        """Whether out-of-bag means are over enough members to resemble the mean of all of them."""
        return bool((~self._seen).sum() >= _MANY_MEMBERS * len(self._rows))

    def __getstate__(self) -> dict[str, object]:
        # A saved model carries its out-of-bag predictions, not the training inputs that they wait for.
        if hasattr(self, "_members"):
            if not self._seen.all():
                self._out_of_bag()
            self._rows = replace(self._rows, X=None)
        return super().__getstate__()

    def _learners(self) -> list[BaseEstimator]:
        return [self._template()]


class RegressorBag(RegressorMixin, Bag):
    """The mean of the members, with jackknife+-after-bootstrap intervals."""

    _several_targets = True

    @accepts_dask
    def predict(self, X: Inputs) -> Floats:
        """The mean of the members' predictions, (n,) or (n, targets)."""
        X = self._new_inputs(X)
        return point(self._members, X)

    @accepts_dask
    def predict_interval(self, X: Inputs, level: float = 0.95) -> Floats:
        """Jackknife+-after-bootstrap bounds, (n, 2) or (n, targets, 2). Nothing more is fitted."""
        X = self._new_inputs(X)
        return bag_bounds(self._members.each, X, self._seen, self._calibrations(), check_level(level))

    @property
    def oob_prediction_(self) -> Floats:
        """Each training row as predicted by the members that did not see it; NaN if all of them did."""
        return self._spread_out_of_bag()

    @property
    def predictor_(self) -> Bagged | TreeBag | None:
        """The fitted state as a part, if the members are trees."""
        trees = self.trees_
        return trees if trees is None or self._seen.all() else Bagged(trees, self._seen, self._calibrations())

    def _calibrations(self) -> list[Calibration]:
        tested, predicted = self._out_of_bag()
        rows = self._rows
        pairs = zip(rows.y.reshape(len(rows), -1).T, predicted.reshape(len(tested), -1).T, strict=True)
        return [replace(rows, y=y).calibration(tested, own) for y, own in pairs]


class ClassifierBag(Bag, CalibratedMixin):
    """The mean of the members' probabilities, calibrated on out-of-bag rows if `calibrate` is set."""

    def predict_log_proba(self, X: Inputs) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @property
    def oob_decision_function_(self) -> Floats:
        """Uncalibrated probabilities from the members that did not see each row; NaN if all of them did."""
        return self._spread_out_of_bag()

    @property
    def predictor_(self) -> Calibrated | None:
        """The fitted state as a part, if the members are trees."""
        return None if self.trees_ is None else self._part

    def _finish(self, rows: Training) -> None:
        super()._finish(rows)
        check_choice("calibrate", self.calibrate, ("auto", True, False))
        self.n_classes_, self.calibrator_ = len(self.classes_), None
        if self._many_left_out() if self.calibrate == "auto" else self.calibrate:
            self._learn_curve(rows, *self._out_of_bag())
