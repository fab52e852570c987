"""The root part of any fitted model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibrant.core.rows import Inputs, count_rows
from calibrant.forecasts import Forecast, Points, forecast_of
from calibrant.forecasts.adapters import Model, adapter_of
from calibrant.learners.predictor import Predictor, input_names, point
from calibrant.tables import Encoding
from calibrant.tables.words import Kind


def part_of(fitted: Model, *, convert: bool = True) -> Predictor:
    """The root part of a fitted model.

    Calibrant's estimators keep theirs in `predictor_`. scikit-learn's trees, forests, boosters and linear
    models, alone or behind a `TableEncoder` and scaling, become plain arrays unless `convert` is off. Any
    other model is `Wrapped` as it is.
    """
    if isinstance(fitted, Predictor):
        return fitted
    own: Predictor | None = getattr(fitted, "predictor_", None)
    if isinstance(own, Predictor):
        return own
    if not convert:
        return Wrapped(fitted)
    from calibrant.learners.converting import converted  # imports scikit-learn

    return converted(fitted) or Wrapped(fitted)


@dataclass(frozen=True, eq=False)
class Wrapped:
    """A fitted estimator that has no plain form, and so needs its own library to predict."""

    estimator: Model

    @cached_property
    def inputs(self) -> dict[str, Kind | None]:
        """The kinds that the encoders inside the estimator learned; None for other columns."""
        from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, TargetEncoder

        kinds = dict(adapter_of(self.estimator).kinds)
        for inner in self._contents if self.named else ():
            if isinstance(inner, OneHotEncoder | OrdinalEncoder | TargetEncoder) and input_names(inner)[1]:
                pairs = zip(inner.feature_names_in_, inner.categories_, strict=True)
                kinds |= {name: "text" for name, known in pairs if isinstance(known[0], str)}
        for encoding in self._encodings:
            kinds |= encoding.inputs
        return {name: kinds.get(name) for name in input_names(self.estimator)[0]}

    @property
    def named(self) -> bool:
        """Whether the training rows had column names."""
        return input_names(self.estimator)[1]

    @property
    def level(self) -> float | None:
        """The level of its bounds, for an estimator that has some."""
        adapter = adapter_of(self.estimator)
        if not adapter.states_bounds:
            return None
        return float(getattr(self.estimator, "level", None) or adapter.natural_level)

    def predict(self, X: Inputs) -> NDArray[Any]:
        """The estimator's own numbers or classes."""
        return np.asarray(point(self.estimator, X))

    def predict_forecast(self, X: Inputs, level: float = 0.95) -> Forecast:
        """What the estimator claims. A classifier without one table of probabilities gives its labels."""
        classes = getattr(self.estimator, "classes_", None)
        has_classes = classes is not None and len(classes) > 0
        if isinstance(classes, list) or (has_classes and not adapter_of(self.estimator).classifies):
            return Points(self.predict(X))
        return forecast_of(self.estimator, X, level)

    def unusual(self, X: Inputs) -> NDArray[np.object_]:
        """For each row, a category or gap that an encoder inside the estimator never met."""
        reasons = np.full(count_rows(X), "", dtype=object)
        for encoding in self._encodings:
            reasons = np.where(reasons == "", encoding.unusual(X), reasons)
        return reasons

    @cached_property
    def _contents(self) -> list[object]:
        return list(_within(self.estimator, set()))

    @cached_property
    def _encodings(self) -> list[Encoding]:
        """Those that read the estimator's own columns."""
        names = set(input_names(self.estimator)[0])
        found = (inner for inner in self._contents if isinstance(inner, Encoding))
        return [own for own in found if self.named and own.named and set(own.inputs) <= names]


def _within(value: object, met: set[int]) -> Iterator[object]:
    """A model and every object inside it."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            if not isinstance(item, str | float | int):
                yield from _within(item, met)
    elif hasattr(value, "__dict__") and not isinstance(value, type) and id(value) not in met:
        met.add(id(value))
        yield value
        yield from _within(vars(value), met)
