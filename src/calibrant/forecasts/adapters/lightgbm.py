"""LightGBM's boosters and scikit-learn wrappers, and their storage in its own text format."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import Booster, LGBMClassifier, LGBMModel, LGBMRegressor
from sklearn.preprocessing import LabelEncoder

from calibrant.core.rows import Inputs
from calibrant.forecasts.adapters.base import Adapter, Model
from calibrant.forecasts.adapters.boosters import BoosterAdapter, Categories, stored_kind, with_categories

_USUAL_QUANTILE = 0.9  # LightGBM's default for alpha
_FOR_CLASSES = re.compile(r"binary|multiclass\w*|softmax|ova|ovr|cross_entropy|xentropy")
# The settings that decide how closely trees follow their rows, by the names of the library and its wrappers.
_LEARNING = {
    *("objective", "alpha", "learning_rate", "eta", "num_leaves", "max_depth", "min_data_in_leaf"),
    *("min_child_samples", "lambda_l1", "lambda_l2", "reg_alpha", "reg_lambda", "feature_fraction"),
    *("colsample_bytree", "bagging_fraction", "bagging_freq", "subsample", "subsample_freq"),
}
_STORED = {"booster": Booster, "regressor": LGBMRegressor, "classifier": LGBMClassifier}
_NAMES_A_PLACE = re.compile(r"file|machine|worker|nodes|mlist|port$|^fs$|forced|output_|_out$|snapshot|save_")


def adapt(model: Model) -> Adapter | None:
    """The adapter of a booster or a wrapper."""
    return _LightGBM(model) if isinstance(model, Booster | LGBMModel) else None


class _LightGBM(BoosterAdapter):
    def prepared(self, X: Inputs) -> Inputs:
        """LightGBM goes by position, and takes text only as categories."""
        if not isinstance(X, pd.DataFrame) or self._booster is None:
            return X
        if self.names is None and not self._booster.pandas_categorical:
            return X.to_numpy()
        spelled = [str(name).replace(" ", "_") for name in X.columns]
        if self.names and sorted(spelled) == sorted(self.names):
            X = X.iloc[:, [spelled.index(name) for name in self.names]]
        known: Sequence[Sequence[object]] = self._booster.pandas_categorical or []
        texts = [place for place, kind in enumerate(X.dtypes) if not pd.api.types.is_numeric_dtype(kind)]
        categories = dict(zip(texts, known, strict=True)) if len(texts) == len(known) else self.categories
        return with_categories(X, categories)

    @property
    def shares(self) -> list[float]:
        is_quantile = self._settings.get("objective") == "quantile"
        return [self._settings.get("alpha", _USUAL_QUANTILE)] if is_quantile else []

    @property
    def classifies(self) -> bool:
        if isinstance(self.model, LGBMModel):
            return isinstance(self.model, LGBMClassifier)
        return bool(_FOR_CLASSES.fullmatch(str(self._settings.get("objective"))))

    @property
    def names(self) -> list[str] | None:
        names = [] if self._booster is None else self._booster.feature_name()
        return None if names == [f"Column_{place}" for place in range(len(names))] else names

    @property
    def width(self) -> int:
        return 0 if self._booster is None else self._booster.num_feature()

    def quantile_settings(self, share: float) -> dict[str, Any] | None:
        return {"objective": "quantile", "alpha": share} if isinstance(self.model, LGBMRegressor) else None

    def twin(self) -> Model | None:
        if not isinstance(self.model, Booster):
            return None
        settings = {name: own for name, own in self._settings.items() if name in _LEARNING}
        wrapper = LGBMClassifier if self.classifies else LGBMRegressor
        return wrapper(n_estimators=self.model.current_iteration(), verbose=-1, n_jobs=1, **settings)

    @cached_property
    def _booster(self) -> Booster | None:
        if isinstance(self.model, Booster):
            return self.model
        return self.model.booster_ if self.model.__sklearn_is_fitted__() else None

    @property
    def _settings(self) -> dict[str, Any]:
        return self.model.get_params() if self._booster is None else self._booster.params

    @property
    def categories(self) -> Categories:
        known = [] if self._booster is None else self._booster.pandas_categorical or []
        places = self._settings.get("categorical_column") or self._settings.get("categorical_feature") or []
        return dict(zip(sorted(places), known, strict=True)) if len(places) == len(known) else {}


def take_apart(model: Model) -> dict[str, Any]:
    """The model as LightGBM's text, with a wrapper's parameters and classes."""
    kind = stored_kind(model, _STORED, "LightGBM's Booster, LGBMRegressor and LGBMClassifier")
    booster = _LightGBM(model)._booster
    return {
        "kind": kind,
        "text": None if booster is None else np.frombuffer(booster.model_to_string().encode(), np.uint8),
        "parameters": {} if kind == "booster" else model.get_params(deep=False),
        "classes": getattr(model, "classes_", None),
    }


def build(stored: dict[str, Any]) -> Model:
    """The model again, without settings that would make a later fit touch files or other machines."""
    booster = None if stored["text"] is None else Booster(model_str=stored["text"].tobytes().decode())
    if stored["kind"] == "booster":
        return booster
    parameters = {name: own for name, own in stored["parameters"].items() if not _NAMES_A_PLACE.search(name)}
    model = _STORED[stored["kind"]](**parameters)
    if booster is None:
        return model
    # A wrapper has no public way to take a booster, so this sets what its `fit` sets.
    state = {"_Booster": booster, "fitted_": True, "_objective": booster.params.get("objective")}
    state |= dict.fromkeys(["_n_features", "_n_features_in"], booster.num_feature())
    state["_fitted_with_feature_names"] = _LightGBM(booster).names is not None
    if (classes := stored["classes"]) is not None:
        state |= {"_classes": classes, "_n_classes": len(classes), "_le": LabelEncoder().fit(classes)}
    vars(model).update(state)
    return model
