"""The named combiners, and how all of them predict from one fit of the members."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from sklearn import ensemble
from sklearn.base import BaseEstimator, is_classifier
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import Tags

from calibrant.core.arrays import Floats, Outcomes
from calibrant.core.errors import check_choice
from calibrant.core.folds import Splits
from calibrant.core.rows import Inputs, Seed
from calibrant.ensemble.members import (
    Estimators,
    Members,
    fit_members,
    left_out_outputs,
    member_outputs,
    named_members,
    numbers,
    richest_method,
    support,
)
from calibrant.ensemble.rules import (
    AVERAGES,
    borda_points,
    elect,
    first_highest,
    learn_weights,
    one_hot,
    shares,
    weighted_mean,
)
from calibrant.ensemble.stacking import StackingClassifier, StackingRegressor, final_columns
from calibrant.ensemble.training import Training
from calibrant.ensemble.voting import VotingClassifier, VotingRegressor


class Rule(NamedTuple):
    """The `combine` or `voting` of a voting estimator, and its `weights`."""

    how: str
    weights: str | None = None


# Slow to predict, so they predict once: their vote is the class to which they give the highest probability.
_VOTE_THEIR_LIKELIEST = (
    ensemble.BaggingClassifier,
    ensemble.ExtraTreesClassifier,
    ensemble.HistGradientBoostingClassifier,
    ensemble.RandomForestClassifier,
    KNeighborsClassifier,
)

Scorer = Callable[..., float]
"""scikit-learn's: it takes an estimator, X, y and perhaps `sample_weight`."""

STACK = "stack"
BEST_MEMBER = "best-member"
NUMBER_RULES = {
    "mean": Rule("mean"),
    "weighted-mean": Rule("mean", "skill"),
    "median": Rule("median"),
    "greedy": Rule("mean", "greedy"),
    "learned": Rule("mean", "learned"),
    BEST_MEMBER: Rule("mean", "best"),
}
CLASS_RULES = {
    "majority": Rule("hard"),
    "weighted-majority": Rule("hard", "skill"),
    "mean-probability": Rule("soft"),
    "borda": Rule("borda"),
    "greedy": Rule("soft", "greedy"),
    "learned": Rule("soft", "learned"),
    BEST_MEMBER: Rule("hard", "best"),
}


def combiner_names(labels: bool) -> list[str]:
    """Every named combiner for classes or for numbers."""
    return [*(CLASS_RULES if labels else NUMBER_RULES), STACK]


def are_classifiers(estimators: Estimators) -> bool:
    """Whether a list of named members predicts classes."""
    return any(map(is_classifier, named_members(estimators).values()))


def make_ensemble(
    estimators: Estimators, combiner: str, *, cv: Splits = None, random_state: Seed = 0
) -> BaseEstimator:
    """The unfitted estimator that `compare_combiners` scores under the name `combiner`.

    Parameters
    ----------
    estimators, cv, random_state
        As in `VotingRegressor`.
    combiner
        A name such as "mean", "learned" or "stack".

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> members = [("ridge", Ridge()), ("tree", DecisionTreeRegressor(random_state=0))]
    >>> make_ensemble(members, "median").fit(X, y).predict_interval(X[:5]).shape
    (5, 2)
    """
    labels = are_classifiers(estimators)
    check_choice("combiner", combiner, combiner_names(labels))
    pairs = list(estimators.items() if isinstance(estimators, Mapping) else estimators)
    shared: dict[str, Any] = {"estimators": pairs, "cv": cv, "random_state": random_state}
    if combiner == STACK:
        return (StackingClassifier if labels else StackingRegressor)(shuffle=True, **shared)
    how, weights = (CLASS_RULES if labels else NUMBER_RULES)[combiner]
    if labels:
        return VotingClassifier(voting=how, weights=weights, **shared)
    return VotingRegressor(combine=how, weights=weights, **shared)


@dataclass(eq=False, repr=False)
class Predicted(BaseEstimator):
    """Predictions that were already made, in the shape of an estimator, for scikit-learn's scorers."""

    predictions: Outcomes
    proba: Floats | None = None
    classes_: Outcomes | None = None
    weights: Floats | None = None
    """The members' weights, if the combiner learned some."""

    def predict(self, X: Inputs) -> Outcomes:
        """The stored numbers or labels."""
        return self.predictions

    def predict_proba(self, X: Inputs) -> Floats | None:
        """The stored probabilities, or shares of the vote."""
        return self.proba

    def scored_by(self, scorer: Scorer, rows: Training) -> float:
        """How good they are as predictions of these rows."""
        weighed = {} if rows.weight is None else {"sample_weight": rows.weight}
        return float(scorer(self, rows.X, rows.y, **weighed))

    def __sklearn_tags__(self) -> Tags:
        kind = "regressor" if self.classes_ is None else "classifier"
        return replace(super().__sklearn_tags__(), estimator_type=kind)


@dataclass(eq=False)
class Contest:
    """Members fitted on `train`, ready to predict `test` under any combiner.

    Whatever a combiner learns, it learns from the members' left-out predictions within `train`.
    """

    fitted: Members
    train: Training
    test: Training
    cv: Splits
    n_jobs: int | None
    random_state: Seed
    precomputed: bool

    def __post_init__(self) -> None:
        self.classes = self.train.classes
        self.methods = [richest_method(model) for model in self.fitted.values()]
        self.outputs = member_outputs(list(self.fitted.values()), self.test.X, self._output, self.n_jobs)

    def members(self, outputs: Floats) -> list[Predicted]:
        """Each member's own predictions, from its `outputs`."""
        if self.classes is None:
            return [Predicted(own) for own in outputs.T]
        labels = self.classes[self._ballots(outputs, "hard").argmax(axis=2)]
        proba = self._ballots(outputs, "soft")
        return [Predicted(own, proba[:, place], self.classes) for place, own in enumerate(labels.T)]

    def combined(self, combiner: str | BaseEstimator, scorer: Scorer) -> Predicted:
        """The predictions of a named combiner, or of a stack with this final model."""
        if combiner == BEST_MEMBER:
            unseen, outputs = self._left_out
            scores = [member.scored_by(scorer, unseen) for member in self.members(outputs)]
            best = first_highest(np.nan_to_num(scores, nan=-np.inf))
            return replace(self.members(self.outputs)[best], weights=np.eye(len(scores))[best])
        if combiner == STACK:
            return self._stack(RidgeCV() if self.classes is None else LogisticRegression())
        if isinstance(combiner, str):
            return self._vote((NUMBER_RULES if self.classes is None else CLASS_RULES)[combiner])
        return self._stack(combiner)

    def _vote(self, rule: Rule) -> Predicted:
        learned = None
        if rule.weights is not None:
            unseen, outputs = self._left_out
            ballots = self._ballots(outputs, rule.how)
            learned = learn_weights(ballots, unseen.truth, rule.weights, unseen.weight)
        weights = shares(None, len(self.fitted)) if learned is None else learned
        if self.classes is None:
            return Predicted(AVERAGES[rule.how](self.outputs, weights), weights=learned)
        scores = weighted_mean(self._ballots(self.outputs, rule.how), weights)
        proba = weighted_mean(self._ballots(self.outputs, "soft"), weights)
        winners = elect(scores, None if self.precomputed else self.test.X, lambda tied: proba[tied])
        return Predicted(self.classes[winners], scores, self.classes, learned)

    def _stack(self, final: BaseEstimator) -> Predicted:
        unseen, outputs = self._left_out
        (model,) = fit_members({STACK: final}, replace(unseen, X=self._final_inputs(outputs)), 1).values()
        inputs = self._final_inputs(self.outputs)
        proba = None if self.classes is None else support(model, inputs, self.classes, "predict_proba")
        return Predicted(model.predict(inputs), proba, self.classes)

    @cached_property
    def _left_out(self) -> tuple[Training, Floats]:
        folds = self.train.folds(self.cv, self.random_state)
        tested, outputs = left_out_outputs(
            self.fitted, self.train, folds, self._output, self.n_jobs, self.cv is None
        )
        return self.train[tested], outputs

    def _output(self, model: BaseEstimator, X: Inputs) -> Floats:
        """A regressor's numbers; a classifier's vote and its richest support, as (n, 2, classes)."""
        if self.classes is None:
            return numbers(model, X)
        richest = support(model, X, self.classes, "auto")
        if type(model) in _VOTE_THEIR_LIKELIEST:
            return np.stack([one_hot(richest.argmax(axis=1), len(self.classes)), richest], axis=1)
        return np.stack([support(model, X, self.classes, "predict"), richest], axis=1)

    def _ballots(self, outputs: Floats, how: str) -> Floats:
        if self.classes is None:
            return outputs
        votes, richest = outputs[:, :, 0], outputs[:, :, 1]
        if how == "soft":
            return np.where((np.array(self.methods) == "predict_proba")[:, None], richest, votes)
        return votes if how == "hard" else borda_points(richest)

    def _final_inputs(self, outputs: Floats) -> Floats:
        return outputs if self.classes is None else np.hstack(final_columns(outputs[:, :, 1], self.methods))
