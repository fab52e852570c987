"""`forecast_of`: what any fitted model claims, through one small adapter per library.

To add a library, write a module with `adapt(model)`, which gives an `Adapter` for that library's models and
None for all others, and list it in `ADAPTERS`.
"""

import sys
from importlib import import_module

from calibrant.core.errors import check_level
from calibrant.core.rows import Inputs
from calibrant.forecasts.adapters.base import Adapter, Forecaster, Model, Own
from calibrant.forecasts.adapters.conventions import Conventional
from calibrant.forecasts.base import Forecast

__all__ = ["ADAPTERS", "Adapter", "Forecaster", "Model", "adapter_of", "forecast_of"]

# A library's module, and its adapter's here. A library that was never imported cannot have made the model.
ADAPTERS = {
    "catboost": "catboost",
    "crepes": "crepes",
    "lightgbm": "lightgbm",
    "mapie": "mapie",
    "ngboost": "ngboost",
    "quantile_forest": "quantile_forest",
    "statsmodels": "statsmodels",
    "xgboost": "xgboost",
    "sklearn.base": "wrappers",
    "sklearn.linear_model": "scikit_learn",  # its ensembles import this too
}


def adapter_of(model: Model) -> Adapter:
    """The adapter of the model's library, or else one that goes by the usual names of methods."""
    if hasattr(type(model), "predict_forecast"):  # a `Forecaster`; asking the protocol takes far longer
        return Own(model)
    for library, name in ADAPTERS.items():
        if library in sys.modules:
            adapter: Adapter | None = import_module(f"{__name__}.{name}").adapt(model)
            if adapter is not None:
                return adapter
    return Conventional(model)


def forecast_of(model: Model, X: Inputs, level: float = 0.95) -> Forecast:
    """What a fitted model claims about the rows of `X`: `Intervals` at `level`, `Probabilities` or `Sets`.

    A regressor that states no uncertainty gives `Points`, and one of a single quantile a one-sided bound.

    Parameters
    ----------
    model
        A fitted model of any supported library.
    X
        The inputs, with a row for each case.
    level
        The share of outcomes that intervals or sets should hold.

    Examples
    --------
    >>> from sklearn.linear_model import QuantileRegressor
    >>> model = QuantileRegressor(quantile=0.9).fit([[0]] * 11, range(11))
    >>> forecast_of(model, [[0]], level=0.9).bounds
    array([[-inf,   9.]])
    """
    return adapter_of(model).forecast(X, check_level(level))
