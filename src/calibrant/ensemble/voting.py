"""Voting and averaging over members of any kind."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from calibrant.core.arrays import Floats, Outcomes, Positions
from calibrant.core.errors import InputError, check_choice, check_level
from calibrant.core.partitions import accepts_dask
from calibrant.core.rows import Inputs, take
from calibrant.ensemble.columns import is_precomputed
from calibrant.ensemble.composite import Composite, cross_fit
from calibrant.ensemble.finals import Average
from calibrant.ensemble.members import Output, left_out_outputs, member_outputs, numbers, support
from calibrant.ensemble.rules import (
    AVERAGES,
    VOTINGS,
    WEIGHTINGS,
    borda_points,
    elect,
    learn_weights,
    shares,
    weighted_mean,
)
from calibrant.ensemble.training import Training
from calibrant.learners.ensembles import bounds_around
from calibrant.stats.ties import settle_ties


@dataclass(eq=False, repr=False)
class _Voting(Composite):
    _: KW_ONLY
    weights: ArrayLike | None = None
    prefit: bool = False

    def _fit(self, rows: Training) -> None:
        self._check_rule()
        rows = rows.with_copies_together(self.cv)
        members = self._members(rows, self.prefit)
        if isinstance(self.weights, str):
            check_choice("weights", self.weights, WEIGHTINGS)
        else:
            self.weights_ = shares(self._given_weights(), len(members))
        self._fitted, rows = self._fit_members(members, rows)
        left_out = None
        if isinstance(self.weights, str):
            left_out = tested, outputs = self._left_out_outputs(rows)
            weight = take(rows.weight, tested)
            self.weights_ = learn_weights(outputs, rows.truth[tested], self.weights, weight)
        self._keep(rows, left_out)

    def _given_weights(self) -> ArrayLike | None:
        """One weight for each member that is not dropped. As in scikit-learn, dropped ones have a place."""
        if self.weights is None or is_precomputed(self.estimators):
            return self.weights
        present = [member != "drop" for member in self._listed_members().values()]
        return shares(self.weights, len(present))[present]

    def _left_out_outputs(self, rows: Training) -> tuple[Positions, Floats]:
        folds = rows.folds(self.cv, self.random_state)
        return left_out_outputs(
            self._fitted, rows, folds, self._output, self.n_jobs, shortcuts=self.cv is None
        )

    def _weighed(self, X: Inputs, output: Output) -> tuple[Floats, Floats]:
        """The outputs of the members of positive weight, and their weights."""
        counting = np.flatnonzero(self.weights_)
        models = [self.estimators_[member] for member in counting]
        return member_outputs(models, X, output, self.n_jobs), self.weights_[counting]

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Names for the columns of `transform`."""
        check_is_fitted(self)
        if input_features is not None:
            self._input_names(input_features)
        kind, suffixes = type(self).__name__.lower(), self._suffixes()
        return np.array([f"{kind}_{name}{end}" for name in self.member_names_ for end in suffixes], object)

    def _suffixes(self) -> list[str]:
        """What tells the columns of one member apart."""
        return [""]

    def _keep(self, rows: Training, left_out: tuple[Positions, Floats] | None) -> None:
        """Keep what later calls need of the training rows."""


@dataclass(eq=False, repr=False)
class VotingRegressor(RegressorMixin, _Voting):
    """The mean or median of regressors, with intervals.

    With `prefit=True` the members are already fitted, and with `estimators="precomputed"` X is a table of
    their predictions; `fit` then needs rows that they did not train on.

    As in scikit-learn: `verbose`.

    Parameters
    ----------
    estimators
        The members, as pairs of a name and a model.
    cv
        A number of folds, or a scikit-learn splitter.
    n_jobs
        The number of threads; -1 uses every core.
    random_state
        The seed.
    weights
        A weight for each member, or how to learn them: "skill", "greedy", "learned" or "best".
    prefit
        Whether the members are already fitted.
    combine
        "mean" or "median".

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> members = [("ridge", Ridge()), ("tree", DecisionTreeRegressor(random_state=0))]
    >>> VotingRegressor(members, weights="learned").fit(X, y).predict_interval(X[:5]).shape
    (5, 2)
    """

    _: KW_ONLY
    combine: str = "mean"

    @accepts_dask
    def predict(self, X: Inputs) -> Floats:
        """The weighted mean or median of the members' predictions."""
        return AVERAGES[self.combine](*self._weighed(self._new_inputs(X), numbers))

    @accepts_dask
    def predict_interval(self, X: Inputs, level: float = 0.95) -> Floats:
        """Lower and upper bounds, (n, 2). With fixed weights, the first call cross-validates the members."""
        check_level(level)
        prediction, rows = self.predict(X), self._rows
        if rows is not None:
            self._keep(rows, self._left_out_outputs(rows))
        return bounds_around(prediction, self._calibration, level)

    def transform(self, X: Inputs) -> Floats:
        """Each member's prediction, (n, members)."""
        return self._outputs(self._new_inputs(X))

    def _keep(self, rows: Training, left_out: tuple[Positions, Floats] | None) -> None:
        if left_out is None:
            self._rows: Training | None = rows.copy()
            return
        tested, outputs = left_out
        if isinstance(self.weights, str):
            average, unseen = Average(self.weights, self.combine), replace(rows[tested], X=outputs)
            tested, predicted = cross_fit(average, unseen, tested, self.random_state)
        else:
            predicted = AVERAGES[self.combine](outputs, self.weights_)
        self._calibration, self._rows = rows.calibration(tested, predicted), None

    def _check_rule(self) -> None:
        check_choice("combine", self.combine, AVERAGES)


@dataclass(eq=False, repr=False)
class VotingClassifier(ClassifierMixin, _Voting):
    """Majority ("hard"), mean probability ("soft") or Borda count ("borda") of classifiers.

    Of tied classes the one with the higher mean probability wins; if that ties too, a lot that the row's
    inputs decide.

    It has the parameters of `VotingRegressor` but for `combine`, and two more.

    Parameters
    ----------
    voting
        "hard", "soft" or "borda".
    flatten_transform
        As in scikit-learn.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = X[:, 0] > 0
    >>> members = [("linear", LogisticRegression()), ("bayes", GaussianNB())]
    >>> VotingClassifier(members, voting="soft").fit(X, y).predict([[2, 0, 0]])
    array([ True])
    """

    _: KW_ONLY
    voting: str = "hard"
    flatten_transform: bool = True

    @accepts_dask
    def predict(self, X: Inputs) -> Outcomes:
        """The winning class, in the original labels."""
        X = self._new_inputs(X)
        scores = weighted_mean(*self._weighed(X, self._output))
        winners = elect(scores, self._lots(X), lambda tied: self._mean_proba(take(X, tied)))
        return self.classes_[winners]

    @available_if(lambda vote: vote.voting == "soft")
    @accepts_dask
    def predict_proba(self, X: Inputs) -> Floats:
        """The weighted mean of the members' probabilities, in the order of `classes_`."""
        X = self._new_inputs(X)
        return settle_ties(self._mean_proba(X), self._lots(X))

    def transform(self, X: Inputs) -> Outcomes:
        """Each member's label for a hard vote; otherwise its probabilities or its share of Borda points."""
        outputs = self._outputs(self._new_inputs(X))
        if self.voting == "hard":
            return self.classes_[outputs.argmax(axis=2)]
        return outputs.reshape(len(outputs), -1) if self.flatten_transform else outputs.swapaxes(0, 1)

    def _suffixes(self) -> list[str]:
        if self.voting == "hard":
            return [""]
        if not self.flatten_transform:
            raise InputError("Only a flat transform has column names. Set flatten_transform=True.")
        return [str(place) for place in range(len(self.classes_))]

    def _mean_proba(self, X: Inputs) -> Floats:
        proba_of = partial(support, classes=self.classes_, method="predict_proba")
        return weighted_mean(*self._weighed(X, proba_of))

    def _lots(self, X: Inputs) -> Inputs:
        # Tied rows of a table of votes all look alike, so their positions must decide.
        return None if is_precomputed(self.estimators) else X

    def _check_rule(self) -> None:
        check_choice("voting", self.voting, VOTINGS)

    def _output(self, model: BaseEstimator, X: Inputs) -> Floats:
        if self.voting == "borda":
            return borda_points(support(model, X, self.classes_, "auto"))
        return support(model, X, self.classes_, "predict_proba" if self.voting == "soft" else "predict")
