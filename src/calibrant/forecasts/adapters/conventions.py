"""Any other model, by the method names that scikit-learn and its relatives have made usual."""

from inspect import Parameter, signature

import numpy as np

from calibrant.core.errors import InputError
from calibrant.core.rows import Inputs
from calibrant.forecasts.adapters.base import USUAL_LEVEL, Adapter, central
from calibrant.forecasts.base import Forecast
from calibrant.forecasts.numbers import Intervals, Points

_COVERED = ("level", "coverage", "confidence", "confidence_level", "conf_level")
_MISSED = ("alpha", "significance", "miscoverage")
_KNOWN = {*_COVERED, *_MISSED, "quantiles"}
_ANY_NUMBER = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class Conventional(Adapter):
    """Tries `predict_proba`, `predict_interval`, then `predict` with `return_std`, `quantiles` or neither."""

    def forecast(self, X: Inputs, level: float) -> Forecast:
        model, name = self.model, type(self.model).__name__
        if self.classifies:
            return self.probabilities(model.predict_proba(X))
        predict = getattr(model, "predict", None)
        if hasattr(model, "predict_interval"):
            bounds = model.predict_interval(X, **self._asking_for(level))
            bounds = np.stack(bounds, axis=-1) if isinstance(bounds, tuple) else bounds
            return Intervals.between(bounds, level, None if predict is None else predict(X))
        if predict is None:
            raise InputError(f"A {name} cannot predict. Give a fitted regressor or classifier.")
        options = signature(predict).parameters
        if "return_std" in options:
            mean, std = predict(X, return_std=True)
            return Intervals.normal(mean, std, level)
        if "quantiles" in options:
            return Intervals.between(predict(X, quantiles=central(level)), level, predict(X))
        if np.size(getattr(model, "classes_", ())) > 1:  # some regressors keep an empty list
            raise InputError(f"A {name} states no probabilities. Give a classifier with predict_proba.")
        return Points(np.asarray(predict(X), dtype=float))

    @property
    def levels(self) -> list[float]:
        """If `predict_interval` takes no level, the model may keep its one level as an attribute."""
        if not hasattr(self.model, "predict_interval") or _KNOWN & set(self._options):
            return []
        kept = (getattr(self.model, name, None) for name in _COVERED)
        return [level for level in kept if isinstance(level, float) and 0 < level < 1][:1]

    @property
    def _options(self) -> dict[str, object]:
        """The arguments of `predict_interval` after the rows, with their defaults."""
        _, *options = signature(self.model.predict_interval).parameters.values()
        return {option.name: option.default for option in options if option.kind not in _ANY_NUMBER}

    def _asking_for(self, level: float) -> dict[str, float | list[float]]:
        """The argument that names the level. Its default shows a percentage, or an alpha that is covered."""
        options = self._options
        for name in (name for name in (*_COVERED, *_MISSED) if name in options):
            default = own if isinstance(own := options[name], int | float) else 0
            share = 1 - level if name in _MISSED and default <= 0.5 else level
            return {name: round(share * (100 if default > 1 else 1), 12)}
        if "quantiles" in options:
            scale = 100 if _largest(options["quantiles"]) > 1 else 1
            return {"quantiles": [round(scale * share, 12) for share in central(level)]}
        if self.levels:
            self.place_of(level)
        elif unknown := [name for name, own in options.items() if _may_be_level(own)]:
            raise InputError(
                f"Cannot tell which level {type(self.model).__name__}.predict_interval states: {unknown[0]} "
                f"may set it. Call that argument level or alpha, such as level={USUAL_LEVEL}, or pass the "
                "bounds to audit_predictions."
            )
        return {}


def _may_be_level(default: object) -> bool:
    """Whether an argument is required, or its default reads as a share, a percentage or a pair of them."""
    return default is Parameter.empty or 0 < _largest(default) < 1 or 50 < _largest(default) < 100


def _largest(default: object) -> float:
    """The largest number in an argument's default; 0 if it has none."""
    values = default if isinstance(default, list | tuple) else [default]
    return max((value for value in values if isinstance(value, int | float)), default=0)
