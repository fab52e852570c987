"""What voting and stacking share: named members of any kind."""

from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, RegressorMixin, TransformerMixin, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils import Bunch, Tags

from calibrant.core.arrays import Floats, Positions
from calibrant.core.errors import InputError
from calibrant.core.folds import Splits, fit_copy
from calibrant.core.rows import Inputs, Seed, group_codes, take
from calibrant.ensemble.base import Ensemble
from calibrant.ensemble.columns import column_members, is_precomputed
from calibrant.ensemble.members import (
    Estimators,
    Members,
    announce,
    fit_members,
    member_outputs,
    named_members,
    numbers,
)
from calibrant.ensemble.training import Training


@dataclass(eq=False, repr=False)
class Composite(TransformerMixin, Ensemble):
    """An ensemble whose `estimators` are (name, estimator) pairs, tunable as `name__parameter`."""

    estimators: Estimators
    _: KW_ONLY
    cv: Splits = None
    verbose: int = 0

    def get_params(self, deep: bool = True) -> dict[str, object]:
        params = super().get_params(deep)
        for name, member in self._listed_members().items() if deep else ():
            own = member.get_params() if hasattr(member, "get_params") else {}
            params |= {name: member} | {f"{name}__{key}": value for key, value in own.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        self.estimators = params.pop("estimators", self.estimators)
        members = self._listed_members()
        if members.keys() & params.keys():
            self.estimators = [(name, params.pop(name, member)) for name, member in members.items()]
        return super().set_params(**params)

    def _listed_members(self) -> Members:
        try:
            return {} if isinstance(self.estimators, str) else dict(self.estimators)
        except (TypeError, ValueError):  # a mistake that `fit` reports
            return {}

    def _input_names(self, input_features: ArrayLike | None) -> NDArray[np.object_]:
        """The names of the input columns, after a check of those that the caller gives."""
        return OneToOneFeatureMixin.get_feature_names_out(self, input_features)

    @property
    def named_estimators(self) -> Bunch:
        """The members as given, by name."""
        return Bunch(**self._listed_members())

    @property
    def named_estimators_(self) -> Bunch:
        """The fitted members by name, and "drop" for those left out."""
        fitted = dict(zip(self.member_names_, self.estimators_, strict=True))
        return Bunch(**{name: fitted.get(name, "drop") for name in self._listed_members() or fitted})

    def member_predictions(self, X: Inputs) -> pd.DataFrame:
        """Each member's prediction, a column per member."""
        X = self._new_inputs(X)
        members = zip(self.member_names_, self.estimators_, strict=True)
        return pd.DataFrame({name: np.ravel(model.predict(X)) for name, model in members})

    def _members(self, rows: Training, prefit: bool) -> Members:
        if is_precomputed(self.estimators):
            return column_members(rows)
        members = named_members(self.estimators, prefit=prefit)
        for name, member in members.items():
            if "__" in name or name in self.get_params(deep=False):
                raise InputError(f"The member name {name!r} holds __ or is that of a parameter. Rename it.")
            has_tags = hasattr(member, "__sklearn_tags__")
            if isinstance(self, RegressorMixin) and has_tags and is_classifier(member):
                raise InputError(f"Member {name!r} is a classifier. {type(self).__name__} needs regressors.")
        return members

    def _fit_members(self, members: Members, rows: Training) -> tuple[Members, Training]:
        """The fitted members, and the rows with every class that an already fitted member knows."""
        fitted = fit_members(members, rows, self.n_jobs)
        self.member_names_ = list(fitted)
        self.estimators_ = [
            model.estimator if isinstance(model, FrozenEstimator) else model for model in fitted.values()
        ]
        announce(self.verbose, f"Fitted {', '.join(fitted)}")
        if rows.classes is not None:
            rows = with_classes_of(self.estimators_, rows)
            self.classes_ = rows.classes
        return fitted, rows

    def _output(self, model: BaseEstimator, X: Inputs) -> Floats:
        """What is combined of one member. A classifier has its own."""
        return numbers(model, X)

    def _outputs(self, X: Inputs) -> Floats:
        return member_outputs(self.estimators_, X, self._output, self.n_jobs)

    def _learners(self) -> list[BaseEstimator]:
        return list(named_members(self.estimators).values())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        tags.target_tags.multi_output = self._several_targets and isinstance(self, RegressorMixin)
        return tags


def with_classes_of(models: Iterable[BaseEstimator], rows: Training) -> Training:
    """The rows, with the classes that fitted models know added to their own."""
    assert rows.classes is not None
    known = [rows.classes, *(model.classes_ for model in models if hasattr(model, "classes_"))]
    if len({isinstance(classes[0], str) for classes in known}) > 1:
        raise InputError("The members and y label their classes differently, as text and as numbers.")
    return replace(rows, classes=np.unique(np.concatenate(known)))


def cross_fit(
    combiner: BaseEstimator, unseen: Training, tested: Positions, random_state: Seed
) -> tuple[Positions, Floats]:
    """Cross-validate a combiner on the members' left-out predictions, since it may overfit them.

    `unseen` holds those predictions for the training rows `tested`. Gives rows and their predictions.
    """
    if (own := getattr(combiner, "oof_prediction_", None)) is not None:
        return tested[np.isfinite(own)], own[np.isfinite(own)]
    split = unseen
    if unseen.groups is not None:  # a second cut by both groups and time could leave no rows
        split = replace(unseen, time=None)
    elif unseen.time is None:  # a row that was tested twice stays on one side
        split = replace(unseen, groups=group_codes(tested))
    folds = split.folds(5, random_state)
    predicted = [fit_copy(combiner, unseen, train).predict(take(unseen.X, test)) for train, test in folds]
    return np.concatenate([tested[fold.test] for fold in folds]), np.concatenate(predicted)
