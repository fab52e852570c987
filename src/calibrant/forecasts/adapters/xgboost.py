"""XGBoost's boosters and scikit-learn wrappers, and their storage in its own binary JSON."""

import json
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import special
from xgboost import Booster, DMatrix, XGBClassifier, XGBModel, XGBRegressor, XGBRFClassifier, XGBRFRegressor

from calibrant.core.arrays import Floats
from calibrant.core.rows import Inputs
from calibrant.forecasts.adapters.base import Adapter, Model
from calibrant.forecasts.adapters.boosters import BoosterAdapter, Categories, stored_kind, with_categories

_QUANTILES = "reg:quantileerror"
_LEARNING = ("learning_rate", "min_child_weight", "gamma", "reg_lambda", "subsample", "colsample_bytree")
_STORED = {
    "booster": Booster,
    "regressor": XGBRegressor,
    "classifier": XGBClassifier,
    "forest regressor": XGBRFRegressor,
    "forest classifier": XGBRFClassifier,
}


def adapt(model: Model) -> Adapter | None:
    """The adapter of a booster or a wrapper."""
    return _XGBoost(model) if isinstance(model, Booster | XGBModel) else None


class _XGBoost(BoosterAdapter):
    def outputs(self, X: Inputs) -> Floats:
        if not isinstance(self.model, Booster):
            return super().outputs(X)
        rows, objective = DMatrix(self.prepared(X), enable_categorical=True), self._objective["name"]
        if objective == "multi:softmax":  # it would give the likeliest class alone
            return special.softmax(self.model.predict(rows, output_margin=True).astype(float), axis=1)
        outputs = self.model.predict(rows).astype(float)
        return special.expit(outputs) if objective == "binary:logitraw" else outputs

    def prepared(self, X: Inputs) -> Inputs:
        if not isinstance(X, pd.DataFrame):
            return X
        return with_categories(X[self.names] if set(self.names or ()) == set(X) else X, self.categories)

    @property
    def shares(self) -> list[float]:
        if self._objective["name"] != _QUANTILES:
            return []
        written = self._objective["quantile_loss_param"]["quantile_alpha"]
        return [float(share) for share in np.ravel(json.loads(written))]

    @property
    def classifies(self) -> bool:
        if isinstance(self.model, XGBModel):
            return isinstance(self.model, XGBClassifier)
        return bool(self._objective["name"].startswith(("binary:logi", "multi:")))

    @property
    def names(self) -> list[str] | None:
        names = None if self._booster is None else self._booster.feature_names
        return None if names is None else list(names)

    @property
    def width(self) -> int:
        return 0 if self._booster is None else self._booster.num_features()

    def quantile_settings(self, share: float) -> dict[str, Any] | None:
        learns = isinstance(self.model, XGBRegressor)
        return {"objective": _QUANTILES, "quantile_alpha": share} if learns else None

    def twin(self) -> Model | None:
        """A booster that was read from a file has forgotten how it was grown, and gives the defaults."""
        if not isinstance(self.model, Booster):
            return None
        grown = json.loads(self.model.save_config())["learner"]["gradient_booster"].get("tree_train_param")
        if grown is None:
            return None
        settings: dict[str, Any] = {name: float(grown[name]) for name in _LEARNING}
        settings |= {"max_depth": int(grown["max_depth"]), "n_estimators": self.model.num_boosted_rounds()}
        settings |= {"n_jobs": 1, "enable_categorical": True}
        if self.classifies:
            return XGBClassifier(**settings)
        settings |= {"quantile_alpha": self.shares} if self.shares else {}
        return XGBRegressor(objective=self._objective["name"], **settings)

    @cached_property
    def _booster(self) -> Booster | None:
        if isinstance(self.model, Booster):
            return self.model
        return self.model.get_booster() if self.model.__sklearn_is_fitted__() else None

    @cached_property
    def _objective(self) -> dict[str, Any]:
        """As the booster's configuration gives it."""
        if self._booster is not None:
            return dict(json.loads(self._booster.save_config())["learner"]["objective"])
        shares = json.dumps(np.ravel(self.model.get_params().get("quantile_alpha", [])).tolist())
        return {"name": self.model.objective, "quantile_loss_param": {"quantile_alpha": shares}}

    @cached_property
    def categories(self) -> Categories:
        """The values of each column of categories, which XGBoost remembers from release 3.1 on."""
        booster = self._booster
        if booster is None or not hasattr(booster, "get_categories"):
            return {}
        if "c" not in (booster.feature_types or ()):
            return {}
        columns = booster.get_categories(export_to_arrow=True).to_arrow() or []
        return {
            place: known.to_numpy(zero_copy_only=False).copy()
            for place, (_, known) in enumerate(columns)
            if known is not None
        }


def take_apart(model: Model) -> dict[str, Any]:
    """The model as XGBoost's bytes, with a wrapper's parameters."""
    kind = stored_kind(model, _STORED, "XGBoost's own boosters, regressors and classifiers")
    booster = _XGBoost(model)._booster
    return {
        "kind": kind,
        "bytes": None if booster is None else np.frombuffer(booster.save_raw("ubj"), np.uint8),
        "parameters": {} if kind == "booster" else model.get_params(deep=False),
    }


def build(stored: dict[str, Any]) -> Model:
    """The model again."""
    parameters = stored["parameters"]
    model = Booster() if stored["kind"] == "booster" else _STORED[stored["kind"]](**parameters)
    if stored["bytes"] is not None:
        model.load_model(bytearray(stored["bytes"].tobytes()))
    # Loading turns what was learned into parameters, which a copy would then start from.
    for name in {"base_score", "feature_types"} & set(parameters):
        setattr(model, name, parameters[name])
    return model
