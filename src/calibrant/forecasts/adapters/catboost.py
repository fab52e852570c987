"""CatBoost's models, and their storage in its own binary format."""

import io
import re
import tempfile
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoost, CatBoostClassifier, CatBoostRegressor
from numpy.typing import NDArray

from calibrant.core.arrays import Floats
from calibrant.core.rows import Inputs
from calibrant.forecasts.adapters.base import Adapter, Columns, Model
from calibrant.forecasts.adapters.boosters import BoosterAdapter, stored_kind
from calibrant.forecasts.base import Forecast
from calibrant.forecasts.numbers import Intervals

_WITH_VARIANCE = "RMSEWithUncertainty"
_QUANTILES = re.compile(r"(Multi)?Quantile:.*?alpha=(?P<shares>[^;]+)")
_STORED = {"model": CatBoost, "regressor": CatBoostRegressor, "classifier": CatBoostClassifier}
_NAMES_A_PLACE = re.compile(r"file|dir|snapshot|borders$|node_|host|_log$")


def adapt(model: Model) -> Adapter | None:
    """The adapter of any of its models."""
    return _CatBoost(model) if isinstance(model, CatBoost) else None


class _CatBoost(BoosterAdapter):
    def forecast(self, X: Inputs, level: float) -> Forecast:
        if self._loss != _WITH_VARIANCE:
            return super().forecast(X, level)
        mean, variance = self.outputs(X).T
        return Intervals.normal(mean, np.sqrt(variance), level)

    def predict(self, X: Inputs) -> NDArray[Any]:
        return self.outputs(X)[:, 0] if self._loss == _WITH_VARIANCE else super().predict(X)

    def outputs(self, X: Inputs) -> Floats:
        """Named outright, since a model that was read from a file no longer knows which kind to give."""
        if self.classifies:
            kind = "Probability"
        elif self._loss.startswith(("Poisson", "Tweedie")):
            kind = "Exponent"
        else:
            kind = _WITH_VARIANCE if self._loss == _WITH_VARIANCE else "RawFormulaVal"
        return np.asarray(self.model.predict(self.prepared(X), prediction_type=kind), dtype=float)

    def prepared(self, X: Inputs) -> Inputs:
        """CatBoost knows a category by its text, and refuses gaps and numbers with a decimal point."""
        if not isinstance(X, pd.DataFrame):
            return X
        X = X[self.names] if set(self.names or ()) == set(X) else X.copy(deep=False)
        for place in self.model.get_cat_feature_indices():
            codes, values = pd.factorize(X.iloc[:, place], use_na_sentinel=False)
            texts = [str(int(own) if isinstance(own, float) and own.is_integer() else own) for own in values]
            X.isetitem(place, np.array(texts, dtype=object)[codes])
        return X

    @property
    def shares(self) -> list[float]:
        found = _QUANTILES.match(self._loss)
        return [] if found is None else [float(share) for share in found["shares"].split(",")]

    @property
    def states_bounds(self) -> bool:
        return super().states_bounds or self._loss == _WITH_VARIANCE

    @property
    def classifies(self) -> bool:
        if type(self.model) is CatBoost:
            return self._loss.startswith(("Logloss", "CrossEntropy", "MultiClass"))
        return isinstance(self.model, CatBoostClassifier)

    @property
    def fitted(self) -> bool:
        return bool(self.model.is_fitted())

    @property
    def names(self) -> list[str] | None:
        names = list(self.model.feature_names_ or ())
        return None if names == [str(place) for place in range(len(names))] else names

    @property
    def width(self) -> int:
        return len(self.model.feature_names_ or ())

    @property
    def kinds(self) -> Columns:
        names = self.names
        return {names[place]: "text" for place in self.model.get_cat_feature_indices()} if names else {}

    def quantile_settings(self, share: float) -> dict[str, Any] | None:
        if not isinstance(self.model, CatBoostRegressor) or self._loss == _WITH_VARIANCE:
            return None
        names = {"loss_function", *({"objective"} & set(self.model.get_params()))}
        return dict.fromkeys(names, f"Quantile:alpha={share}")

    @cached_property
    def _loss(self) -> str:
        settings = self.model.get_all_params() if self.fitted else self.model.get_params()
        return str(settings.get("objective") or settings.get("loss_function"))


def take_apart(model: Model) -> dict[str, Any]:
    """The model as CatBoost's bytes, which it writes only to a file, with its parameters."""
    kind = stored_kind(model, _STORED, "CatBoost, CatBoostRegressor and CatBoostClassifier")
    stored = {"kind": kind, "bytes": None, "parameters": model.get_params()}
    if model.is_fitted():
        with tempfile.TemporaryDirectory() as folder:
            model.save_model(path := str(Path(folder, "model.cbm")))
            stored["bytes"] = np.fromfile(path, np.uint8)
    return stored


def build(stored: dict[str, Any]) -> Model:
    """The model again, without settings that would make a later fit touch files or other machines."""
    parameters = {name: own for name, own in stored["parameters"].items() if not _NAMES_A_PLACE.search(name)}
    parameters["allow_writing_files"] = False
    model = CatBoost(parameters) if stored["kind"] == "model" else _STORED[stored["kind"]](**parameters)
    if stored["bytes"] is not None:
        model.load_model(stream=io.BytesIO(stored["bytes"].tobytes()))
    return model
