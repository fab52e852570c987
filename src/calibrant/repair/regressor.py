"""`CalibratedRegressor`: any regressor, with intervals that hold."""

import warnings
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from calibrant.core.arrays import Floats
from calibrant.core.errors import CalibrantWarning, InputError, check_choice, check_level
from calibrant.core.folds import Splits
from calibrant.core.rows import Inputs, Seed, as_seed
from calibrant.core.sample import Sample
from calibrant.forecasts import Intervals
from calibrant.forecasts.adapters import Model
from calibrant.models.claims import per_target
from calibrant.models.heldout import Splitting
from calibrant.models.structure import with_structure
from calibrant.models.table import TableRegressor
from calibrant.repair.calibrating import Repairing, calibrate
from calibrant.repair.categories import column_of
from calibrant.repair.methods import METHODS, Settings
from calibrant.repair.own_rows import can_be_copied, is_fitted
from calibrant.repair.shell import Repaired
from calibrant.repair.time.calendar import Calendar
from calibrant.tables import Encoding, TableEncoder, as_frame

SIDES = ("lower", "upper")


class CalibratedRegressor(Repaired):
    """A regressor whose intervals are calibrated on rows that it did not see.

    Parameters
    ----------
    estimator : regressor, optional
        Fitted or not. By default a blend of Gaussian processes and boosted trees, which takes any table.
    method : str
        One of `METHODS`. "auto" chooses by held-out interval score.
    level : float
        The share of new rows to cover. Intervals are shaped for it; other levels can still be asked for.
    cv : int, splitter or list of (train, test)
        The folds. "split", "cqr" and "per-group" use the last split of a splitter or list. The default
        model lays its own folds; with a splitter or a list, a plain Gaussian process takes its place.
    calibration_share : float
        The share of rows that those three methods otherwise hold out.
    prefit : bool, optional
        By default a fitted estimator is kept as it is, and checked for having been trained on the rows
        given to `fit`. True vouches that it was not. False fits a fresh copy.
    by : str or int, optional
        A column of X, by name or by position from zero, whose categories are calibrated separately.
    joint : bool
        With several targets, whether all must lie in their intervals at once at `level`.
    limits : (low, high), optional
        Values that the target cannot pass, either of them None. By default "auto" stops bounds only at a
        zero that the values crowd against, or at an end where rows pile up.
    independent : bool
        The default model, and those of `make_model`, notice a date or a repeating identifier in a frame if
        the errors depend on it, and treat it as `time` or `groups`. True turns this off.
    side : "lower" or "upper", optional
        Calibrate this bound alone, and leave the other infinite.
    n_jobs : int, optional
        Threads, as in scikit-learn.
    random_state : int, RandomState or None
        Seeds the folds and the trees.

    Attributes
    ----------
    raw_model_ : regressor
        The fitted model before repair.
    method_ : str
        The method; for "auto", the one that was chosen.
    candidates_ : list of dict
        Each model and method tried, with its held-out `interval_score` and `coverage`, and `chosen`.
    n_calibration_, n_dropped_ : int
        The rows that calibrated the intervals, and those left out for want of a target.

    Examples
    --------
    >>> X = np.linspace(0, 1, 200)[:, None]
    >>> y = X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 200)
    >>> lower, upper = CalibratedRegressor().fit(X, y).predict_interval([[0.5]])[0]
    >>> bool(0.2 < lower < 0.5 < upper < 0.8)
    True
    """

    def __init__(
        self,
        estimator: Model = None,
        *,
        method: str = "auto",
        level: float = 0.95,
        cv: Splits = 5,
        calibration_share: float = 0.25,
        prefit: bool | None = None,
        by: str | int | None = None,
        joint: bool = False,
        limits: tuple[float | None, float | None] | None = None,
        independent: bool = False,
        side: str | None = None,
        n_jobs: int | None = -1,
        random_state: Seed = 0,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.level = level
        self.cv = cv
        self.calibration_share = calibration_share
        self.prefit = prefit
        self.by = by
        self.joint = joint
        self.limits = limits
        self.independent = independent
        self.side = side
        self.n_jobs = n_jobs
        self.random_state = random_state

    def interval_from(self, mean: ArrayLike, std: ArrayLike, level: float | None = None) -> Floats:
        """With method="loo", the bounds for a mean and standard deviation that `raw_model_` already gave."""
        check_is_fitted(self, "predictor_")
        if self.method_ != "loo" or self.by is not None:
            raise InputError('interval_from needs method="loo" and no by. Use predict_interval.')
        return self.predictor_.bounds_of_claims(per_target(Intervals.normal(mean, std, self.level)), level)

    def _repair(self, sample: Sample) -> tuple[Repairing, int]:
        self._check_parameters()
        splitting = Splitting(self.cv, as_seed(self.random_state), self.n_jobs)
        side = None if self.side is None else SIDES.index(self.side)
        settings = Settings(
            self.level, splitting, self.calibration_share, self.by, self.joint, self.limits, side
        )
        method = METHODS[self.method](settings)
        method.check(sample)
        if self.by is not None:
            column_of(sample.X, self.by)
        keeps_estimator, remark = self._keeps_estimator(), ""
        is_ours = isinstance(self.estimator, TableRegressor | None) and not keeps_estimator
        user_decides = self.independent or splitting.is_users or self.by is not None
        if method.follows_time and is_ours and not user_decides:
            sample, remark = with_structure(sample)
        encoding = self._encoding(sample.X)
        if encoding is not None and not splitting.is_users:
            sample = sample.for_splitting(as_frame(sample.X))
        if encoding is not None and method.follows_time:
            method = replace(method, calendar=Calendar.find(sample))
        if keeps_estimator:
            fit = method.keep(self.estimator, self._vouched(), sample)
        else:
            fit = method.fit(self.estimator, sample)
        repairing = calibrate(method, fit, sample, encoding, remark)
        self.raw_model_ = fit.raw_model
        return repairing, len(sample)

    def _check_parameters(self) -> None:
        check_choice("method", self.method, METHODS)
        check_choice("prefit", self.prefit, (None, True, False))
        check_choice("side", self.side, (None, *SIDES))
        check_level(self.level)
        check_level(self.calibration_share, "calibration_share")
        estimator = self.estimator
        if estimator is not None and (isinstance(estimator, type) or not hasattr(estimator, "predict")):
            raise InputError(
                f"estimator must be a regressor, such as Ridge() or make_model('gp'); got {estimator!r}."
            )
        if hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator):
            raise InputError(f"{type(estimator).__name__} predicts classes. Use CalibratedClassifier.")
        if self.limits is not None and self.method != "auto":
            raise InputError('Only method="auto" stops bounds at limits. Use it, or leave limits out.')
        if self.side is not None and (self.method != "auto" or self.joint):
            raise InputError(
                'One side alone needs method="auto" and joint=False. Use those, or leave side out.'
            )

    def _vouched(self) -> bool:
        return bool(self.prefit) or isinstance(self.estimator, FrozenEstimator)

    def _keeps_estimator(self) -> bool:
        """Whether the estimator is used as it is, rather than as a pattern for copies."""
        fitted = self.estimator is not None and (self._vouched() or is_fitted(self.estimator))
        if self.prefit and (self.estimator is None or not is_fitted(self.estimator)):
            raise InputError("prefit=True needs a fitted estimator. Pass one, or leave prefit out.")
        if self.prefit is False and fitted:
            if self._vouched() or not can_be_copied(self.estimator):
                raise InputError(
                    "This estimator cannot be fitted again. Leave prefit out to use it as it is."
                )
            return False
        return fitted

    def _encoding(self, X: Inputs) -> Encoding | None:
        """The columns of X. Text, images and sparse input are no table, and reach only the estimator."""
        if not isinstance(self.estimator, TableRegressor | None) and not _is_table(X):
            return None
        with warnings.catch_warnings(action="ignore", category=CalibrantWarning):  # the model's encoder tells
            return TableEncoder().fit(X).encoding_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        model = TableEncoder() if self.estimator is None else self.estimator
        if hasattr(model, "__sklearn_tags__"):
            tags.input_tags = get_tags(model).input_tags
        return tags


def _is_table(X: Inputs) -> bool:
    if isinstance(X, list):
        return bool(X) and np.ndim(X[0]) == 1
    return len(X.shape) == 2 and not sparse.issparse(X)
