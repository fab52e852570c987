"""What the adapters of LightGBM, XGBoost and CatBoost share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from calibrant.core.rows import Inputs
from calibrant.forecasts.adapters.base import Columns, Model
from calibrant.forecasts.adapters.quantile_models import QuantileAdapter
from calibrant.forecasts.classes import Probabilities

Categories = dict[int, Sequence[object]]


class BoosterAdapter(QuantileAdapter):
    """One class of model serves numbers and classes, and takes columns of categories."""

    def class_forecast(self, X: Inputs) -> Probabilities:
        is_wrapper = hasattr(self.model, "predict_proba")
        chances = self.model.predict_proba(self.prepared(X)) if is_wrapper else self.outputs(X)
        stated = self.probabilities(chances)
        # One-against-all objectives, and 32-bit numbers, do not add up to one.
        return replace(stated, proba=stated.proba / stated.proba.sum(axis=1, keepdims=True))

    @property
    def categories(self) -> Categories:
        """The values that each column of categories had in training, by its place, if they are known."""
        return {}

    @property
    def kinds(self) -> Columns:
        """Categories that were text must be read as text, even where they look like numbers."""
        names = self.names
        places = [place for place, own in self.categories.items() if len(own) and isinstance(own[0], str)]
        return {names[place]: "text" for place in places} if names else {}


def with_categories(X: pd.DataFrame, known: Categories) -> pd.DataFrame:
    """The frame with the columns at these places as categories of the `known` values, and gaps for others."""
    X = X.copy(deep=False)
    for place, categories in known.items():
        X.isetitem(place, X.iloc[:, place].astype("category").cat.set_categories(categories))
    return X


def stored_kind(model: Model, classes: Mapping[str, type], described: str) -> str:
    """The name of the model's class among those that are stored. A subclass may have state of its own."""
    for kind, cls in classes.items():
        if type(model) is cls:
            return kind
    raise TypeError(f"only {described} can be saved")
