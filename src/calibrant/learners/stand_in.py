"""A part in the place of the scikit-learn estimator that it was made from."""

from dataclasses import dataclass
from typing import NoReturn, Protocol, runtime_checkable

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from calibrant.core.arrays import Floats, Outcomes
from calibrant.core.errors import InputError
from calibrant.core.rows import Inputs
from calibrant.learners.converting import converted
from calibrant.learners.predictor import Predictor, probabilities
from calibrant.learners.shell import PartColumns


@dataclass(eq=False, repr=False)
class StandIn(PartColumns):
    """Predicts as a fitted copy of `estimator` did. A clone of it is an unfitted `estimator`."""

    estimator: BaseEstimator
    part: Predictor
    classes: Outcomes | None = None

    @property
    def predictor_(self) -> Predictor:
        """The fitted state."""
        return self.part

    @property
    def classes_(self) -> Outcomes:
        """A classifier's labels."""
        if self.classes is None:
            raise AttributeError("A regressor has no classes_.")
        return self.classes

    def fit(self, X: Inputs, y: ArrayLike) -> NoReturn:
        """A stand-in learns nothing."""
        raise InputError("This stand-in for a saved model can only predict. Fit sklearn.base.clone(model).")

    @available_if(lambda stand_in: stand_in.classes is not None)
    def predict_proba(self, X: Inputs) -> Floats:
        """Probabilities in the order of `classes_`."""
        return probabilities(self.part, X).proba

    def __repr__(self) -> str:
        return f"StandIn({self.estimator!r})"

    def __sklearn_clone__(self) -> BaseEstimator:
        return clone(self.estimator)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.estimator)


@runtime_checkable
class _HasMembers(Protocol):
    def without_members(self) -> BaseEstimator: ...


def stand_in_for(value: BaseEstimator) -> BaseEstimator:
    """What predicts as a fitted estimator does, with less of scikit-learn in it; any other value as it is."""
    try:
        check_is_fitted(value)
    except (NotFittedError, TypeError, AttributeError):  # the last from models without scikit-learn's tags
        return value
    if isinstance(value, _HasMembers):
        return value.without_members()
    part = converted(value)
    return value if part is None else StandIn(clone(value), part, getattr(value, "classes_", None))
