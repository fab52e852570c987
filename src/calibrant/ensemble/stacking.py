"""Stacking: a final model learns from what the members predict for rows that they did not see."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from calibrant.conformal import Calibration
from calibrant.core.arrays import Floats, Outcomes, Positions
from calibrant.core.errors import InputError, check_choice, check_level
from calibrant.core.partitions import accepts_dask
from calibrant.core.rows import Inputs, take
from calibrant.ensemble.columns import is_precomputed
from calibrant.ensemble.composite import Composite, cross_fit
from calibrant.ensemble.finals import Average, CorrectedMean, MeanProbability
from calibrant.ensemble.members import announce, fit_members, left_out_outputs, richest_method, support
from calibrant.ensemble.rules import WEIGHTINGS
from calibrant.ensemble.training import Training
from calibrant.learners import Wrapped, part_of
from calibrant.learners.ensembles import Conformal, Stacked, beside_inputs, bounds_around


def final_columns(outputs: Floats, methods: Sequence[str]) -> list[Floats]:
    """Each member's inputs to a final model: its number, the position of its vote, or its support."""
    if outputs.ndim == 2:
        return np.hsplit(outputs, len(methods))
    first = 1 if outputs.shape[2] == 2 else 0  # with two classes one column says it all
    return [
        own.argmax(axis=1, keepdims=True).astype(float) if method == "predict" else own[:, first:]
        for own, method in zip(outputs.swapaxes(0, 1), methods, strict=True)
    ]


def _final_has(method: str) -> Callable[["_Stacking"], bool]:
    def check(stack: _Stacking) -> bool:
        final = getattr(stack, "final_estimator_", stack.final_estimator)
        return final is None or hasattr(MeanProbability if isinstance(final, str) else final, method)

    return check


@dataclass(eq=False, repr=False)
class _Stacking(Composite):
    final_estimator: BaseEstimator | str | None = None
    _: KW_ONLY
    passthrough: bool = False
    shuffle: bool = False

    _several_targets = True

    def _fit(self, rows: Training) -> None:
        self.stacks_ = [self._stack_for(rows, y) for y in rows.y.T] if rows.y.ndim == 2 else []
        if not self.stacks_:
            self._fit_one_target(rows.with_copies_together(self.cv))
        elif rows.classes is not None:
            self.classes_ = [stack.classes_ for stack in self.stacks_]

    def _stack_for(self, rows: Training, y: Outcomes) -> Self:
        stack = clone(self).set_params(estimators=self.estimators)  # fitted members stay fitted
        return stack._fit_checked(replace(rows, y=y, classes=None if rows.classes is None else np.unique(y)))

    def _fit_one_target(self, rows: Training) -> None:
        prefit = is_precomputed(self.estimators) or (isinstance(self.cv, str) and self.cv == "prefit")
        members = self._members(rows, prefit)
        self._check_final()
        folds = None if prefit else rows.folds(self.cv, self.random_state, self.shuffle)
        fitted, rows = self._fit_members(members, rows)
        self.stack_method_ = [self._method(name, model) for name, model in fitted.items()]
        if folds is None:
            tested, outputs = np.arange(len(rows)), self._outputs(rows.X)
        else:
            tested, outputs = left_out_outputs(
                fitted, rows, folds, self._output, self.n_jobs, shortcuts=self.cv is None
            )
        self._widths = [columns.shape[1] for columns in final_columns(outputs, self.stack_method_)]
        # Among the members' predictions copies no longer show, so the final model is told of them.
        unseen = replace(rows[tested], X=self._final_inputs(outputs, take(rows.X, tested)), copies=False)
        self.final_estimator_ = fit_members({"final": self._final()}, unseen, 1)["final"]
        announce(self.verbose, f"Fitted the final estimator on {len(tested):,} rows")
        self._keep(rows, tested, unseen)

    def transform(self, X: Inputs) -> Inputs:
        """The inputs of the final model: the members' predictions, and X too with `passthrough`."""
        check_is_fitted(self)
        if self.stacks_:
            parts = [stack.transform(X) for stack in self.stacks_]
            return sparse.hstack(parts, format="csr") if sparse.issparse(parts[0]) else np.hstack(parts)
        return self._inputs(X)

    @accepts_dask
    def predict(self, X: Inputs, **predict_params: object) -> NDArray[Any]:
        """The final model's prediction, (n,) or (n, targets)."""
        check_is_fitted(self)
        if self.stacks_:
            return np.column_stack([stack.predict(X, **predict_params) for stack in self.stacks_])
        return self.final_estimator_.predict(self._inputs(X), **predict_params)

    def member_predictions(self, X: Inputs) -> pd.DataFrame:
        """Each member's prediction, a column per member."""
        if getattr(self, "stacks_", None):
            raise InputError("This stack has several targets. Ask one of its stacks_, such as stacks_[0].")
        return super().member_predictions(X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Names for the columns of `transform`."""
        check_is_fitted(self)
        inputs = self._input_names(input_features) if self.passthrough or input_features is not None else ()
        if self.stacks_:
            per_target = (stack.get_feature_names_out(input_features) for stack in self.stacks_)
            return np.concatenate([names + f"_target{k}" for k, names in enumerate(per_target)])
        names = [
            f"{type(self).__name__.lower()}_{name}{column if width > 1 else ''}"
            for name, width in zip(self.member_names_, self._widths, strict=True)
            for column in range(width)
        ]
        return np.array([*names, *inputs] if self.passthrough else names, dtype=object)

    def _check_final(self) -> None:
        if isinstance(self.final_estimator, str):
            check_choice("final_estimator", self.final_estimator, self._named_finals)
            if self.passthrough and self.final_estimator in WEIGHTINGS:
                raise InputError("A weighted mean of members cannot use passthrough. Give a final estimator.")

    def _method(self, name: str, model: BaseEstimator) -> str:
        method = self.stack_method
        check_choice("stack_method", method, ("auto", "predict_proba", "decision_function", "predict"))
        if method != "auto" and not hasattr(model, method):
            raise InputError(f'Member {name!r} has no {method}. Use stack_method="auto".')
        return richest_method(model) if method == "auto" else method

    def _inputs(self, X: Inputs) -> Inputs:
        """`transform` as the final model needs it, whatever `set_output` asks for."""
        X = self._new_inputs(X)
        return self._final_inputs(self._outputs(X), X)

    def _final_inputs(self, outputs: Floats, X: Inputs) -> Inputs:
        columns = np.hstack(final_columns(outputs, self.stack_method_))
        return beside_inputs(columns, X) if self.passthrough else columns

    def _stacked(self) -> Stacked | None:
        """The members and the final model as a part, if all have a plain form and know the same classes."""
        if self.stacks_:
            return None
        models, classes = [*self.estimators_, self.final_estimator_], getattr(self, "classes_", None)
        if classes is not None and not (
            set(self.stack_method_) == {"predict_proba"}
            and all(np.array_equal(model.classes_, classes) for model in models)
        ):
            return None
        first, *others, final = parts = [part_of(model) for model in models]
        if any(isinstance(part, Wrapped) for part in parts):
            return None
        return Stacked(first, others, final, self.passthrough, classes)

    def _keep(self, rows: Training, tested: Positions, unseen: Training) -> None:
        """Keep what later calls need of the final model's training rows."""


class StackingRegressor(RegressorMixin, _Stacking):
    """Regressors combined by a final model, with intervals.

    The arguments are scikit-learn's. `final_estimator` may also be "learned", "greedy", "skill" or "best"
    for a weighted mean, or "corrected" for a learned mean that a forest corrects. With `cv=None`, members
    that know their own left-out predictions (Calibrant's Gaussian process, forest and boosters) are fitted
    once instead of once per fold. A y with several columns gets one stack for each.

    As in scikit-learn: `verbose`, `passthrough`.

    Parameters
    ----------
    estimators, cv, n_jobs, random_state
        As in `VotingRegressor`.
    final_estimator
        The model that combines the members, or the name of a weighting.
    shuffle
        Whether to shuffle the rows before they are cut into folds.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> members = [("ridge", Ridge()), ("tree", DecisionTreeRegressor(random_state=0))]
    >>> StackingRegressor(members, "learned").fit(X, y).predict_interval(X[:5]).shape
    (5, 2)
    """

    stack_method = "auto"
    _named_finals = (*WEIGHTINGS, "corrected")
    _left_out: tuple[Positions, Floats] | None
    _unseen: Training

    @accepts_dask
    def predict_interval(self, X: Inputs, level: float = 0.95) -> Floats:
        """Lower and upper bounds, (n, 2) or (n, targets, 2), from the stack's out-of-fold errors."""
        check_is_fitted(self)
        check_level(level)
        if self.stacks_:
            return np.stack([stack.predict_interval(X, level) for stack in self.stacks_], axis=1)
        return bounds_around(self.predict(X), self._calibration(), level)

    @property
    def oof_prediction_(self) -> Floats:
        """Each training row as predicted by members and a final model fitted without it; NaN if untested."""
        if self.stacks_:
            return np.column_stack([stack.oof_prediction_ for stack in self.stacks_])
        tested, predicted = self._cross_fitted()
        return self._training.spread(predicted, tested)

    @property
    def predictor_(self) -> Conformal | None:
        """The fitted state as a part, if every member has one."""
        stacked = self._stacked()
        return None if stacked is None else Conformal(stacked, self._calibration())

    def _calibration(self) -> Calibration:
        return self._training.calibration(*self._cross_fitted())

    def _cross_fitted(self) -> tuple[Positions, Floats]:
        if self._left_out is None:  # only when asked: a final model may be costly
            self._left_out = cross_fit(self.final_estimator_, self._unseen, self._tested, self.random_state)
            self._unseen = replace(self._unseen, X=None)
        return self._left_out

    def _keep(self, rows: Training, tested: Positions, unseen: Training) -> None:
        self._training, self._tested, self._unseen = replace(rows, X=None), tested, unseen
        self._left_out = None

    def _final(self) -> BaseEstimator:
        if not isinstance(self.final_estimator, str):
            return RidgeCV() if self.final_estimator is None else self.final_estimator
        if self.final_estimator == "corrected":
            return CorrectedMean(len(self.estimators_), self.random_state)
        return Average(self.final_estimator)


@dataclass(eq=False, repr=False)
class StackingClassifier(ClassifierMixin, _Stacking):
    """Classifiers combined by a final classifier.

    It has the parameters of `StackingRegressor`, and one more. A `final_estimator` of "learned", "greedy",
    "skill" or "best" is a weighted mean of the members' probabilities.

    Parameters
    ----------
    stack_method
        As in scikit-learn.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = X[:, 0] > 0
    >>> members = [("linear", LogisticRegression()), ("bayes", GaussianNB())]
    >>> StackingClassifier(members).fit(X, y).predict([[2, 0, 0]])
    array([ True])
    """

    _named_finals = WEIGHTINGS

    _: KW_ONLY
    stack_method: str = "auto"

    @property
    def predictor_(self) -> Stacked | None:
        """The fitted state as a part, if every member has one."""
        return self._stacked()

    @available_if(_final_has("predict_proba"))
    @accepts_dask
    def predict_proba(self, X: Inputs) -> Floats | list[Floats]:
        """Probabilities in the order of `classes_`; a list of such arrays for several targets."""
        check_is_fitted(self)
        if self.stacks_:
            return [stack.predict_proba(X) for stack in self.stacks_]
        return support(self.final_estimator_, self._inputs(X), self.classes_, "predict_proba")

    @available_if(_final_has("decision_function"))
    def decision_function(self, X: Inputs) -> Floats | list[Floats]:
        """The final model's scores in the order of `classes_`; a list for several targets."""
        check_is_fitted(self)
        if self.stacks_:
            return [stack.decision_function(X) for stack in self.stacks_]
        scores = support(self.final_estimator_, self._inputs(X), self.classes_, "decision_function")
        return scores[:, 1] if len(self.classes_) == 2 else scores

    def _final(self) -> BaseEstimator:
        if not isinstance(self.final_estimator, str):
            return LogisticRegression() if self.final_estimator is None else self.final_estimator
        if set(self.stack_method_) != {"predict_proba"}:
            raise InputError(
                "A weighted mean needs predict_proba from every member. Give a final classifier."
            )
        return MeanProbability(self.final_estimator, self.classes_)

    def _output(self, model: BaseEstimator, X: Inputs) -> Floats:
        return support(model, X, self.classes_, self.stack_method)
