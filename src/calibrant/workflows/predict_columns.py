"""The columns that a model adds to rows. They follow from the kind of forecast that it makes."""

from itertools import chain, count
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd

from calibrant.core.arrays import Mask, Outcomes
from calibrant.core.errors import CalibrantError, InputError
from calibrant.core.rows import Inputs, count_rows
from calibrant.forecasts import Intervals, Points, Probabilities
from calibrant.forecasts.adapters.base import USUAL_LEVEL
from calibrant.learners import Predictor, point
from calibrant.learners.predictor import MarksUnusual
from calibrant.tables.words import name_key

Columns = dict[str, Outcomes]

UNUSUAL = "unusual"
LEVEL = "interval_level"
"""Added for bounds at another level than the usual one, so that an audit of the file holds them to it."""
_SET_JOINT = "|"


@runtime_checkable
class WholeTablePredictor(Protocol):
    """A model that needs every row and column at once, and names the columns that it adds."""

    def predict_columns(self, frame: pd.DataFrame, level: float | None) -> Columns: ...


@runtime_checkable
class _Decides(Protocol):
    def predict(self, X: Inputs) -> Outcomes: ...


@runtime_checkable
class GivesSets(Protocol):
    """A classifier with a set of classes for each row."""

    def predict_set(self, X: Inputs, level: float) -> Mask: ...


def added_columns(part: Predictor, X: Inputs, level: float | None) -> Columns:
    """What a model says about rows. With no `level` there are no bounds or sets."""
    try:
        if isinstance(part, WholeTablePredictor):
            return part.predict_columns(X, level)
        columns = _by_target(_forecast_columns(part, X, level))
        if level not in (None, USUAL_LEVEL) and any(name.startswith("lower") for name in columns):
            columns[LEVEL] = np.full(count_rows(X), level)
        return columns | {UNUSUAL: part.unusual(X)} if isinstance(part, MarksUnusual) else columns
    except CalibrantError:
        raise
    except (ValueError, TypeError, AttributeError, LookupError) as error:  # from a user's own estimator
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f"The model cannot predict these rows: {cause} Check that the columns hold what they held in "
            "training; if they do, fit and save the model again with this version."
        ) from error


def _forecast_columns(part: Predictor, X: Inputs, level: float | None) -> Columns:
    forecast = part.predict_forecast(X) if level is None else part.predict_forecast(X, level)
    if isinstance(forecast, Probabilities):
        # A model's own decision may weigh costs, and so need not be the likeliest class.
        columns = {"prediction": part.predict(X) if isinstance(part, _Decides) else forecast.prediction}
        columns |= zip((f"probability_{label}" for label in forecast.classes), forecast.proba.T, strict=True)
        if level is not None and isinstance(part, GivesSets):
            columns["set"] = _set_names(part.predict_set(X, level), forecast.classes)
        return columns
    if isinstance(forecast, Intervals) and level is not None:
        return {"prediction": forecast.prediction, "lower": forecast.lower, "upper": forecast.upper}
    return {"prediction": forecast.prediction if isinstance(forecast, Points | Intervals) else point(part, X)}


def _set_names(members: Mask, classes: Outcomes) -> Outcomes:
    _, first, rows = np.unique(np.packbits(members, axis=1), axis=0, return_index=True, return_inverse=True)
    names = [_SET_JOINT.join(map(str, classes[members[row]])) for row in first]
    return np.array(names, dtype=object)[rows.ravel()]


def _by_target(columns: Columns) -> Columns:
    columns = {name: values.reshape(len(values), -1) for name, values in columns.items()}
    n_targets = columns["prediction"].shape[1]
    return {
        name if n_targets == 1 else f"{name}_{target + 1}": values[:, target]
        for target in range(n_targets)
        for name, values in columns.items()
    }


def free_names(added: list[str], names: list[str], notes: list[str]) -> list[str]:
    """The table's own columns keep their `names`; the new ones all give way together."""
    taken = set(map(name_key, names))
    clashes = [name for name in added if name_key(name) in taken]
    prefixes = chain(["", "calibrant_"], (f"calibrant{number}_" for number in count(2)))
    prefix = next(start for start in prefixes if taken.isdisjoint(name_key(start + name) for name in added))
    if clashes:
        notes.append(f"The table already has a column {clashes[0]!r}, so new names start with {prefix}.")
    return [prefix + name for name in added]
