"""The results of statsmodels' regressions. Intervals are those for a new outcome, not for its mean."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from statsmodels.base.model import Model as Unfitted
from statsmodels.base.wrapper import ResultsWrapper
from statsmodels.discrete.discrete_model import BinaryModel, CountModel, MultinomialModel
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import RegressionModel
from statsmodels.regression.quantile_regression import QuantReg
from statsmodels.tsa.base.tsa_model import TimeSeriesModel

from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError
from calibrant.core.rows import Inputs
from calibrant.forecasts.adapters.base import Adapter, Model, central
from calibrant.forecasts.adapters.quantile_models import QuantileAdapter
from calibrant.forecasts.base import Forecast
from calibrant.forecasts.classes import Probabilities
from calibrant.forecasts.numbers import Intervals


def adapt(model: Model) -> Adapter | None:
    """The adapter of what a model's `fit` returned."""
    if isinstance(model, Unfitted):
        raise InputError(f"This {type(model).__name__} is not fitted yet. Give what its fit() returns.")
    if not isinstance(model, ResultsWrapper):
        return None
    if isinstance(model.model, TimeSeriesModel):
        raise InputError(
            f"{type(model.model).__name__} forecasts its own series, and not new rows. Put its forecasts and "
            "their bounds in a table, and audit that."
        )
    return _Results(model)


class _Results(QuantileAdapter):
    def forecast(self, X: Inputs, level: float) -> Forecast:
        results, family = self.model, self.model.model
        if isinstance(family, RegressionModel) and not self.shares:
            found = results.get_prediction(self.prepared(X))
            return Intervals.between(found.conf_int(obs=True, alpha=1 - level), level, found.predicted_mean)
        if isinstance(family, GLM | CountModel) and not self.classifies:
            distribution = results.get_distribution(exog=self.prepared(X))
            bounds = np.column_stack([distribution.ppf(share) for share in central(level)])
            return Intervals.between(bounds, level, self.outputs(X))
        return super().forecast(X, level)

    def prepared(self, X: Inputs) -> Inputs:
        """A formula reads the frame. Otherwise the columns are put in order, with the constant among them."""
        if self._formula:
            return X
        names, constant = self.names, self.model.model.data.const_idx
        values: Floats = np.asarray(X[names] if names and isinstance(X, pd.DataFrame) else X, dtype=float)
        values = values.reshape(len(values), -1)
        if constant is None or values.shape[1] != self.width:
            return values
        return np.insert(values, int(constant), self.model.model.exog[0, int(constant)], axis=1)

    @property
    def shares(self) -> list[float]:
        return [self.model.q] if isinstance(self.model.model, QuantReg) else []

    @property
    def classifies(self) -> bool:
        family = self.model.model
        return isinstance(family, BinaryModel) or (
            isinstance(family, GLM) and isinstance(family.family, Binomial)
        )

    @property
    def names(self) -> list[str] | None:
        data = self.model.model.data
        if self._formula:
            terms = self._formula.partition("~")[2]
            words = {name: rf"(?<![\w.]){re.escape(name)}(?![\w(])" for name in map(str, data.frame)}
            return [name for name, word in words.items() if re.search(word, terms)]
        if not isinstance(data.orig_exog, pd.DataFrame):
            return None
        names = [name for place, name in enumerate(data.orig_exog) if place != data.const_idx]
        return names if all(isinstance(name, str) for name in names) else None

    @property
    def width(self) -> int:
        family = self.model.model
        return len(self.names or ()) or family.exog.shape[1] - (family.data.const_idx is not None)

    @property
    def _formula(self) -> str:
        return str(getattr(self.model.model, "formula", None) or "")

    def class_forecast(self, X: Inputs) -> Probabilities:
        family, chances = self.model.model, self.outputs(X)
        if isinstance(family, MultinomialModel):  # its labels have no public name
            return Probabilities(chances, _labels([family._ynames_map[place] for place in range(family.J)]))
        if isinstance(family.endog_names, list):  # a formula on two labels: the first is the event
            return Probabilities(np.column_stack([chances, 1 - chances]), _labels(family.endog_names))
        return self.probabilities(chances)


def _labels(names: list[str]) -> NDArray[Any]:
    """Classes from their columns' names, which a formula writes as "outcome[label]"."""
    labels = pd.Series([re.sub(r"^.*?\[(.*)\]$", r"\1", str(name)) for name in names])
    numbers = pd.to_numeric(labels, errors="coerce")
    return (numbers if numbers.notna().all() else labels).to_numpy()
