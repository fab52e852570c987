"""What every sweep is: the answers of one model at many values of one parameter."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone

from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError, suggestion
from calibrant.core.folds import unfitted_copy
from calibrant.core.rows import Inputs
from calibrant.forecasts.labels import Labels
from calibrant.learners import point

Answer = Callable[[Inputs, str], Labels | Floats]


@dataclass(frozen=True)
class Candidate:
    """A model, and optionally one parameter with the values to try, from the simplest model on."""

    name: str
    estimator: BaseEstimator
    param_name: str | None = None
    param_range: Sequence[Any] = (None,)

    def __post_init__(self) -> None:
        model, name = self.estimator, self.param_name
        values = [] if self.param_range is None else list(self.param_range)
        if name is None:
            if values not in ([], [None]):
                raise InputError("param_range needs param_name, the parameter that takes these values.")
        elif name not in (known := model.get_params()):
            raise InputError(f"{type(model).__name__} has no parameter {name!r}. {suggestion(name, known)}")
        elif not values:
            raise InputError(f"Give at least one value of {name!r} to try.")
        object.__setattr__(self, "param_range", values or [None])

    def at(self, value: object) -> BaseEstimator:
        """The unfitted model at one value."""
        model, name = unfitted_copy(self.estimator), self.param_name
        return model if name is None else model.set_params(**{name: clone(value, safe=False)})


@dataclass(frozen=True)
class Sweep:
    """`answer(X, method)` stacks what the model's `method` gives at each value, values first."""

    answer: Answer
    classes: Labels | None = None


def are_counts(values: Iterable[object], least: int = 1) -> bool:
    """Whether every value is a whole number of at least `least`."""
    return all(isinstance(value, Integral) and int(value) >= least for value in values)


def from_models(models: Sequence[BaseEstimator]) -> Sweep:
    """The sweep of one fitted model per value."""

    def answer(X: Inputs, method: str) -> Labels | Floats:
        return np.stack([point(own, X) if method == "predict" else getattr(own, method)(X) for own in models])

    return Sweep(answer, getattr(models[0], "classes_", None))


def from_values(values: Callable[[Inputs], Floats], classes: Labels | None) -> Sweep:
    """The sweep that gives numbers, or else the probabilities of `classes` and predicts the likeliest."""

    def answer(X: Inputs, method: str) -> Labels | Floats:
        if classes is None or method == "predict_proba":
            return values(X)
        return classes[values(X).argmax(axis=-1)]

    return Sweep(answer, classes)
