"""What every ensemble shares: `fit`, the check of new rows, and the calibration of probabilities."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from calibrant.conformal.probabilities import ProbabilityCalibrator
from calibrant.core.arrays import Floats, Positions
from calibrant.core.errors import InputError
from calibrant.core.rows import Inputs, Seed, take
from calibrant.ensemble.training import Training, as_inputs, training_rows
from calibrant.learners.ensembles import Calibrated
from calibrant.learners.shell import ClassifierShell


@dataclass(eq=False, repr=False, kw_only=True)
class Ensemble(BaseEstimator, ABC):
    """Checks the rows, and leaves the members to a subclass."""

    n_jobs: int | None = -1
    random_state: Seed = 0

    _several_targets = False

    def fit(
        self,
        X: Inputs,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Fit the members, and learn how wrong they are from rows that they did not see.

        `sample_weight` says how much each row counts. Rows with the same label in `groups` are drawn or held
        out together. `time` is when each row happened: bags then draw blocks, and folds train on the past.
        """
        rows = training_rows(
            X,
            y,
            sample_weight,
            groups,
            time,
            labels=isinstance(self, ClassifierMixin),
            several_targets=self._several_targets,
            class_weight=getattr(self, "class_weight", None),
        )
        return self._fit_checked(rows)

    def _fit_checked(self, rows: Training) -> Self:
        validate_data(self, rows.X, skip_check_array=True)
        if rows.classes is not None:
            self.classes_: Any = rows.classes  # a stack of several targets has a list
        self._fit(rows)
        return self

    @abstractmethod
    def _fit(self, rows: Training) -> None:
        """Fit the members."""

    @abstractmethod
    def _learners(self) -> list[BaseEstimator]:
        """Unfitted members, which decide whether X may be sparse or have gaps."""

    def _new_inputs(self, X: Inputs) -> Inputs:
        """Inputs to predict for, with the columns of the training rows."""
        check_is_fitted(self)
        return validate_data(self, as_inputs(X), skip_check_array=True, reset=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        try:
            inputs = [get_tags(learner).input_tags for learner in self._learners()]
        except (InputError, AttributeError):  # `fit` reports what is wrong with the members
            return tags
        tags.input_tags.allow_nan = all(own.allow_nan for own in inputs)
        tags.input_tags.sparse = all(own.sparse for own in inputs)
        return tags


class CalibratedMixin(ClassifierShell):
    """The probabilities of `_members`, through `calibrator_` if there is one."""

    calibrator_: ProbabilityCalibrator | None

    @property
    def _part(self) -> Calibrated:
        return Calibrated(self._members, None if self.calibrator_ is None else self.calibrator_.map_)

    def _learn_curve(self, rows: Training, tested: Positions, proba: Floats) -> None:
        self.calibrator_ = ProbabilityCalibrator().fit(proba, rows.truth[tested], take(rows.weight, tested))
