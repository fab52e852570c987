"""`Predictor`: what the root part of every fitted model offers."""

from collections.abc import Mapping
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from calibrant.core.errors import InputError
from calibrant.core.rows import Inputs, count_rows
from calibrant.forecasts import Forecast, Probabilities
from calibrant.forecasts.adapters import Model, adapter_of
from calibrant.forecasts.adapters.base import USUAL_LEVEL
from calibrant.tables.words import Kind


@runtime_checkable
class Predictor(Protocol):
    """A fitted model's state. It may also have `predict(X)` and `unusual(X)`."""

    @property
    def inputs(self) -> Mapping[str, Kind | None]:
        """The kind of each input column, if it is known, in order. An array's columns are "1", "2", ..."""

    @property
    def named(self) -> bool:
        """Whether the training rows had column names."""

    @property
    def level(self) -> float | None:
        """The level of its intervals or sets, if it gives any."""

    def predict_forecast(self, X: Inputs, level: float = ...) -> Forecast:
        """What the model claims about each row."""


@runtime_checkable
class MarksUnusual(Protocol):
    """A part that says how each row differs from its training rows."""

    def unusual(self, X: Inputs) -> NDArray[np.object_]: ...


def point(part: Model, X: Inputs) -> NDArray[Any]:
    """A part's prediction alone, which can cost far less than its bounds."""
    return adapter_of(part).predict(X)


def unusual(part: Predictor, X: Inputs) -> NDArray[np.object_]:
    """For each row, how it differs from a part's training rows; empty if it does not, or none can tell."""
    return part.unusual(X) if isinstance(part, MarksUnusual) else np.full(count_rows(X), "", dtype=object)


def probabilities(model: Model, X: Inputs) -> Probabilities:
    """What a fitted classifier, or its part, states."""
    forecast = adapter_of(model).forecast(X, USUAL_LEVEL)
    if not isinstance(forecast, Probabilities):
        name = type(model).__name__
        raise InputError(f"A {name} states no probabilities. Give a classifier that has predict_proba.")
    return forecast


def input_names(estimator: Model) -> tuple[list[str], bool]:
    """The columns that an estimator was fitted on, and whether those are real names."""
    adapter = adapter_of(estimator)
    if (names := adapter.names) is not None:
        return names, True
    return [str(place + 1) for place in range(adapter.width)], False
