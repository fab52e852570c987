"""`CalibratedClassifier`, the scikit-learn face of the repair of probabilities."""

from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array, column_or_1d, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from calibrant.core.arrays import Mask
from calibrant.core.errors import check_level
from calibrant.core.folds import check_splits
from calibrant.core.partitions import accepts_dask
from calibrant.core.rows import Inputs, as_seed
from calibrant.core.sample import Sample
from calibrant.forecasts import Points, Probabilities
from calibrant.forecasts.adapters import Model
from calibrant.forecasts.labels import Labels
from calibrant.forecasts.probability_columns import ProbabilityColumns
from calibrant.learners.shell import ClassifierShell
from calibrant.models.heldout import Splitting
from calibrant.models.splits import CLASS_FOLDS
from calibrant.models.structure import indicator, with_structure
from calibrant.repair.classes.fitting import ClassFit, fit_classes
from calibrant.repair.classes.predictor import ClassPredictor
from calibrant.repair.shell import RepairShell, indexable


class CalibratedClassifier(ClassifierShell, RepairShell):
    """A classifier whose probabilities hold, with prediction sets at any level.

    The model's probabilities are kept unless held-out rows show that a repair has a lower log loss.

    Parameters
    ----------
    estimator : classifier or None
        Any classifier with `predict_proba`. A fitted one is kept as it is, and all rows calibrate it. An
        unfitted one is calibrated on out-of-fold predictions. The default takes any table, and mixes
        boosted trees with an additive logistic model.
    method : {"auto", "none", "map", "inputs"}
        "map" is one increasing curve for all rows; "inputs" adds a correction that depends on the inputs,
        where these are a table and there are at most 20 classes. "auto" chooses.
    level : float
        The share of outcomes that `predict_set` covers, unless a call names another.
    per_class : bool
        Whether sets cover each class at the level, and not only all rows together.
    prefit : bool or None
        True vouches that the estimator is fitted and has not seen the rows. False fits a copy. None looks.
    independent : bool
        The default classifier notices a date or a repeating identifier in a frame if its errors depend on
        it, and treats it as `time` or `groups`. True turns this off.
    random_state : int
        The seed of the folds and of the trees.
    n_jobs : int or None
        Threads for fitting copies of the estimator.

    Attributes
    ----------
    classes_ : array
        The labels, in the order of the columns.
    method_ : str
        The repair in use: "none", "map", "inputs", or "recent", a fitted model's map of the latest rows.
    log_losses_ : dict
        The held-out log loss of each method that was tried. That of `method_` is what to expect on like rows.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = CalibratedClassifier().fit(X, y)
    >>> model.predict_set(X[:1], level=0.9)
    array([[ True, False, False]])
    """

    predictor_: ClassPredictor

    def __init__(
        self,
        estimator: Model = None,
        *,
        method: str = "auto",
        level: float = 0.95,
        per_class: bool = False,
        prefit: bool | None = None,
        independent: bool = False,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.level = level
        self.per_class = per_class
        self.prefit = prefit
        self.independent = independent
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Inputs,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Fit and calibrate. Each of `groups` is held out whole; with `time`, only later rows are.

        Parameters
        ----------
        X
            The inputs.
        y
            The class of each row.
        sample_weight
            How much each row counts.
        groups
            A label for each row. Rows with the same label belong together.
        time
            When each row happened.
        """
        X = indexable(X)
        if isinstance(X, np.ndarray) and X.dtype.kind == "f":
            check_array(X, ensure_all_finite=False, allow_nd=True)
        validate_data(self, X, y, skip_check_array=True)
        labels = column_or_1d(y, warn=True)
        if labels.dtype.kind == "f":
            check_classification_targets(labels[~np.isnan(labels)])
        check_splits(getattr(self, "cv", None), len(labels))
        self.fit_sample(Sample.of(X, labels, sample_weight=sample_weight, groups=groups, time=time))
        self._name_outcome(y)
        return self

    def fit_sample(self, sample: Sample, labels: Labels | None = None) -> ClassFit:
        """`fit` for a `Sample`. Gives the held-out probabilities too, which the estimator does not keep."""
        level = check_level(self.level)
        sample, remark = self._with_structure(sample)
        splitting = Splitting(getattr(self, "cv", CLASS_FOLDS), as_seed(self.random_state), self.n_jobs)
        fit = fit_classes(self.estimator, sample, labels, self.method, self.prefit, splitting)
        description = fit.predictor.description + remark
        self._keep(replace(fit.predictor, level=level, per_class=self.per_class, description=description))
        self.log_losses_ = fit.losses
        return fit

    def _keep(self, predictor: ClassPredictor) -> None:
        self.predictor_ = predictor
        if predictor.named:  # a column that was taken for the groups is no input
            self.feature_names_in_ = np.array(list(predictor.inputs), dtype=object)
            self.n_features_in_ = len(predictor.inputs)

    def _with_structure(self, sample: Sample) -> tuple[Sample, str]:
        """Time and groups are looked for only if no model of the user's may need their columns."""
        given = self.estimator
        is_ours = given is None or isinstance(given, ProbabilityColumns)
        if self.independent or not is_ours or pd.isna(sample.y).any():
            return sample, ""
        if given is None:
            found, remark = with_structure(replace(sample, y=indicator(sample.y)))
        else:
            stated = given.predict_forecast(sample.X)
            happened = indicator(stated.truth(sample.y), len(stated.classes) - 1)
            claim = Points(stated.proba[:, -1])
            found, remark = with_structure(replace(sample, y=happened), claim, given.columns)
        return replace(found, y=sample.y), remark

    @property
    def classes_(self) -> Labels:
        """The labels, in the order of the columns."""
        return self.predictor_.classes

    @property
    def method_(self) -> str:
        """The repair in use."""
        return self.predictor_.repair.method

    def predict_forecast(self, X: Inputs, level: float | None = None) -> Probabilities:
        """The repaired probabilities, with their classes."""
        X = self._new_inputs(X)
        return self.predictor_.predict_forecast(X)

    @accepts_dask
    def predict_set(self, X: Inputs, level: float | None = None, per_class: bool | None = None) -> Mask:
        """(n, classes) Which classes are in each row's set. Sets hold the outcome in a share `level` of rows.

        They are as small as possible on average, so one is empty if no class is likely enough.

        Parameters
        ----------
        X
            The inputs, with the columns that the model was fitted on.
        level
            The share of outcomes to cover; by default the estimator's own.
        per_class
            Whether each class should be covered at the level, and not only all rows together.
        """
        X = self._new_inputs(X)
        return self.predictor_.predict_set(X, level, per_class)

    def update(
        self,
        X: Inputs,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        time: ArrayLike | None = None,
    ) -> Self:
        """Adapt the probabilities and the sets to new outcomes, without fitting the model again.

        The arguments are those of `fit`, and `X` has the columns that the model was fitted on.
        """
        X = self._new_inputs(X)
        sample = Sample.of(X, column_or_1d(y), sample_weight=sample_weight, groups=groups, time=time)
        self.predictor_ = self.predictor_.updated(sample)
        return self

    def _new_inputs(self, X: Inputs) -> Inputs:
        X = indexable(super()._new_inputs(X))
        if isinstance(X, np.ndarray) and X.dtype.kind == "f":  # columns with names are found by them
            check_array(X, ensure_all_finite=False, allow_nd=True)
            validate_data(self, X, reset=False, skip_check_array=True)
        return X

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if isinstance(self.estimator, BaseEstimator):
            tags.input_tags = get_tags(self.estimator).input_tags
        else:
            tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
