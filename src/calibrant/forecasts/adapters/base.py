"""`Adapter`: the questions that Calibrant asks of any model, with the answers that hold for most."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from calibrant.core.rows import Inputs
from calibrant.forecasts.base import Forecast
from calibrant.forecasts.classes import Probabilities
from calibrant.forecasts.numbers import Intervals, Points, unstated_level
from calibrant.tables.words import Kind

Model: TypeAlias = Any
"""An object of any library, or of the user's own, that predicts."""

Columns: TypeAlias = dict[str, Kind | None]

USUAL_LEVEL = 0.95
SAME_LEVEL = 1e-6  # libraries write their levels with six digits, or as 32-bit numbers


@runtime_checkable
class Forecaster(Protocol):
    """A model that states its own `Forecast`, as Calibrant's do."""

    def predict_forecast(self, X: Inputs, level: float = ...) -> Forecast:
        """What the model claims about each row."""


@dataclass(frozen=True, eq=False)
class Adapter(ABC):
    """One model, seen through Calibrant's terms."""

    model: Model

    @abstractmethod
    def forecast(self, X: Inputs, level: float) -> Forecast:
        """What the model claims. Raises `UnstatedLevelError` for a level that it does not state."""

    def predict(self, X: Inputs) -> NDArray[Any]:
        """One number or class for each row and target."""
        if hasattr(self.model, "predict"):
            return np.asarray(self.model.predict(self.prepared(X)))
        forecast = self.forecast(X, self.natural_level)
        assert isinstance(forecast, Points | Intervals | Probabilities)
        return forecast.prediction

    def probabilities(self, chances: ArrayLike) -> Probabilities:
        """The model's classes with a column of `chances` for each. One column alone is the second's."""
        proba = np.asarray(chances, dtype=float)
        classes = getattr(self.model, "classes_", None)
        if proba.shape[1:] in ((), (1,)) and (classes is None or len(classes) == 2):
            proba = np.column_stack([1 - proba, proba])
        return Probabilities(proba, np.arange(proba.shape[-1]) if classes is None else np.asarray(classes))

    def prepared(self, X: Inputs) -> Inputs:
        """The rows in the form that the model was fitted on."""
        return X

    @property
    def levels(self) -> list[float]:
        """The levels that it was built for; none if it gives any level, or no bounds at all."""
        return []

    def side_at(self, level: float) -> int | None:
        """0 if it states only a lower bound at `level`, and 1 if only an upper."""
        return None

    @property
    def states_bounds(self) -> bool:
        """Whether it is known to give bounds, without being asked for any."""
        return bool(self.levels) or hasattr(self.model, "predict_interval")

    @property
    def classifies(self) -> bool:
        """Whether it predicts classes."""
        return hasattr(self.model, "predict_proba")

    @property
    def fitted(self) -> bool | None:
        """Whether it is fitted, where scikit-learn's way of telling is wrong; otherwise None."""
        return None

    @property
    def names(self) -> list[str] | None:
        """The columns that it was fitted on, if they had names."""
        names = getattr(self.model, "feature_names_in_", None)
        return None if names is None else list(map(str, names))

    @property
    def width(self) -> int:
        """The number of those columns; 0 if that is not known."""
        return getattr(self.model, "n_features_in_", None) or 0

    @property
    def kinds(self) -> Columns:
        """The columns that must be read as a certain kind."""
        return {}

    @property
    def training_rows(self) -> tuple[Inputs, ArrayLike | None]:
        """The inputs and outcomes that it was trained on, or their extremes; None where it kept none."""
        inputs = getattr(self.model, "input_range_", getattr(self.model, "X_train_", None))
        return inputs, getattr(self.model, "target_range_", None)

    @property
    def has_trees(self) -> bool:
        """By scikit-learn's conventions, trees have importances or leaves. Reading those may take long."""
        models = self.model, getattr(self.model, "estimator", None)
        return any({"feature_importances_", "apply", "staged_predict"} & set(dir(own)) for own in models)

    def quantile_settings(self, share: float) -> dict[str, Any] | None:
        """The parameters that make a copy of it learn one quantile; None if there are none."""
        return None

    def twin(self) -> Model | None:
        """For a model that cannot be fitted again, an unfitted estimator with its settings; else None.

        It uses one thread, since copies of it are fitted side by side.
        """
        return None

    @property
    def natural_level(self) -> float:
        """The level to ask for if the user names none: the usual one, or the nearest that it states."""
        return min(self.levels, key=lambda level: abs(level - USUAL_LEVEL), default=USUAL_LEVEL)

    def place_of(self, level: float) -> int:
        """Where `level` stands among `levels`."""
        for place, stated in enumerate(self.levels):
            if abs(stated - level) < SAME_LEVEL:
                return place
        raise unstated_level(type(self.model).__name__, level, sorted(self.levels))


class Own(Adapter):
    """A `Forecaster`, which needs no translation."""

    def forecast(self, X: Inputs, level: float) -> Forecast:
        forecast: Forecast = self.model.predict_forecast(X, level)
        return forecast


@dataclass(frozen=True, eq=False)
class Holder(Adapter):
    """A model that passes its columns to another inside it, and so takes the same ones."""

    inner: Adapter
    """That of the model which predicts."""

    @property
    def reader(self) -> Adapter:
        """That of the model which gets the columns."""
        return self.inner

    @property
    def has_trees(self) -> bool:
        return self.inner.has_trees

    @property
    def names(self) -> list[str] | None:
        return self.reader.names

    @property
    def width(self) -> int:
        return self.reader.width

    @property
    def kinds(self) -> Columns:
        return self.reader.kinds

    def without_names(self, X: Inputs) -> Inputs:
        """The rows as an array, if the model was fitted on one."""
        return X.to_numpy() if isinstance(X, pd.DataFrame) and self.names is None and self.width else X


def central(level: float) -> list[float]:
    """The two quantiles that enclose `level`. Rounded, since a quantile of rows jumps just past 0.025."""
    return [round(0.5 + side * level / 2, 12) for side in (-1, 1)]
