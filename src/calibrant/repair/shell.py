"""What the repaired estimators share: scikit-learn's interface around a fitted repair."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from calibrant.core.arrays import Floats, Mask
from calibrant.core.errors import CalibrantWarning, InputError
from calibrant.core.folds import check_splits
from calibrant.core.partitions import accepts_dask
from calibrant.core.rows import Inputs, count_rows
from calibrant.core.sample import Sample
from calibrant.forecasts import Intervals
from calibrant.learners.shell import PartColumns, Shell
from calibrant.repair.calibrating import Repairing
from calibrant.repair.predictor import Repair
from calibrant.tables import as_frame

if TYPE_CHECKING:
    from calibrant.repair.classes.predictor import ClassPredictor


class RepairShell(Shell):
    """For the repair of intervals or of probabilities."""

    predictor_: "Repair | ClassPredictor"

    def describe(self) -> str:
        """A sentence or two on the model, the method and the rows behind the repair."""
        check_is_fitted(self, "predictor_")
        return self.predictor_.description

    def _name_outcome(self, y: ArrayLike) -> None:
        name = getattr(y, "name", None)
        self.predictor_ = replace(self.predictor_, outcome=name if isinstance(name, str) else None)


class Repaired(RegressorMixin, RepairShell, PartColumns, ABC):
    """Subclasses make the repair in `_repair`."""

    method: str
    predictor_: Repair

    def fit(
        self,
        X: Inputs,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit and calibrate.

        Parameters
        ----------
        X : table or array
            The inputs.
        y : array of shape (n,) or (n, targets)
            The outcomes. Rows without one are left out, with a warning.
        groups : array, optional
            Marks rows that belong together, so that the level holds for new groups.
        time : array, optional
            Each row's date or number in time. If a column of `X` holds the same values, predictions read
            it, to follow trend and season and to widen with the time since the last outcome.
        sample_weight : array, optional
            How much each row counts, in the calibration and in any model that takes weights.
        """
        X = indexable(X)
        check_splits(getattr(self, "cv", None), count_rows(X))
        self.fit_sample(Sample.of(X, _outcomes(y), sample_weight=sample_weight, groups=groups, time=time))
        self._name_outcome(y)
        return self

    def fit_sample(self, sample: Sample) -> Repairing:
        """`fit` for a `Sample`. Gives the held-out rows too, which the estimator does not keep."""
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)  # so that a failed fit cannot leave half of an earlier one usable
        known = ~np.isnan(sample.y.reshape(len(sample), -1)).any(axis=1)
        repairing, used = self._repair(usable_rows(sample, known, "target"))
        repair = repairing.repair
        chosen = dict.fromkeys(option["method"] for option in repairing.candidates if option["chosen"])
        self.method_ = " and ".join(chosen) if self.method == "auto" else self.method
        self.candidates_, self.n_calibration_ = repairing.candidates, len(repairing.sample)
        self.n_dropped_, self.predictor_ = len(sample) - used, repair
        return repairing

    @abstractmethod
    def _repair(self, sample: Sample) -> tuple[Repairing, int]:
        """The repair, and the number of rows that it could use."""

    @accepts_dask
    def predict_interval(self, X: Inputs, level: float | None = None) -> Floats:
        """Lower and upper bounds, (n, 2) or (n, targets, 2), at the estimator's `level` or another.

        A row that lies so far from the training rows that no bound would be honest gets NaN.

        Parameters
        ----------
        X
            The inputs, with the columns that the model was fitted on.
        level
            The share of outcomes to cover; by default the estimator's own.

        Examples
        --------
        >>> from calibrant import CalibratedRegressor
        >>> X = np.random.default_rng(0).normal(size=(80, 2))
        >>> model = CalibratedRegressor().fit(X, X[:, 0] + np.sin(9 * X[:, 1]))
        >>> lower, upper = model.predict_interval(X[:3], level=0.8).T
        >>> (lower < upper).tolist()
        [True, True, True]
        """
        return self.predict_forecast(X, level).bounds

    def predict_forecast(self, X: Inputs, level: float | None = None) -> Intervals:
        """Predictions and bounds together, in one pass."""
        X = self._new_inputs(X)
        return self.predictor_.predict_forecast(X, level)

    @accepts_dask
    def predict_quantiles(self, X: Inputs, levels: ArrayLike) -> Floats:
        """The values that the outcome stays under with the chances `levels`, such as [0.1, 0.5, 0.9].

        The shape is (n, levels) or (n, targets, levels). They never cross.

        Parameters
        ----------
        X
            The inputs, with the columns that the model was fitted on.
        levels
            The chances, each between 0 and 1.
        """
        X = self._new_inputs(X)
        return self.predictor_.predict_quantiles(X, levels)

    def predict_sequence(
        self, X: Inputs, y: ArrayLike, time: ArrayLike | None = None, level: float | None = None
    ) -> Floats:
        """Bounds for rows that follow the fitted ones, each from earlier rows only, adapting to drift.

        Rows are in order of `time`, or else as given, and come back as given. The target may be missing
        where it is not known yet. The estimator does not change.

        Parameters
        ----------
        X
            The inputs, with the columns that the model was fitted on.
        y
            The outcomes.
        time
            When each row happened.
        level
            The share of outcomes to cover; by default the estimator's own.
        """
        X = self._new_inputs(X)
        return self.predictor_.predict_sequence(Sample.of(X, _outcomes(y), time=time), level)

    def unusual(self, X: Inputs) -> NDArray[np.object_]:
        """For each row, how it differs from the training rows, such as "size: above the training range"."""
        X = self._new_inputs(X)
        return self.predictor_.unusual(X)

    def _new_inputs(self, X: Inputs) -> Inputs:
        X = indexable(super()._new_inputs(X))
        if count_rows(X) == 0:
            raise InputError("There are no rows to predict. Give at least one.")
        return X


def usable_rows(sample: Sample, usable: Mask, lacking: str) -> Sample:
    """Only the `usable` rows, with a warning that counts the others and names what they are `lacking`."""
    if not usable.any():
        raise InputError(f"No row has a {lacking}. Give rows where it is known.")
    if usable.all():
        return sample
    message = f"{(~usable).sum():,} of {len(sample):,} rows have no {lacking} and were left out."
    warnings.warn(message, CalibrantWarning, stacklevel=4)
    return sample[usable]


def indexable(X: Inputs) -> Inputs:
    """X in a form whose rows can be counted and picked; arrays, frames and lists stay as they are."""
    if sparse.issparse(X):
        return X.tocsr()
    if isinstance(X, dict) or (hasattr(X, "collect_schema") and not hasattr(X, "shape")):
        return as_frame(X)
    return X if hasattr(X, "shape") or isinstance(X, list) else np.asarray(X)


def _outcomes(y: ArrayLike | None) -> Floats:
    """The target as (n,) or (n, targets), with NaN for gaps."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if isinstance(y, np.ma.MaskedArray):
        y = np.ma.filled(y.astype(float), np.nan)
    try:
        values = check_array(y, dtype=np.float64, ensure_2d=False, ensure_all_finite=False, input_name="y")
    except (ValueError, TypeError) as error:
        raise InputError(f"The target must be one or more columns of numbers. {error}") from error
    if np.isinf(values).any():
        raise InputError("The target holds infinite values. Correct or remove those rows.")
    return values.ravel() if values.size == len(values) else values
