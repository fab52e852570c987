"""The layouts that hubs and libraries write, recognised by their column names."""

import re
from collections.abc import Collection
from dataclasses import replace

from calibrant.forecasts.layouts.layout import ONLY_MODEL, Layout, Stated

ORIGINS = ("reference_date", "origin_date", "forecast_date", "cutoff")
TIMES = ("target_end_date", "target_date", "ds", "date")
OUTCOMES = ("oracle_value", "observation", "observed", "true_value", "y", "actual", "truth")
_LONG_NAMES = ("output_type", "output_type_id", "type", "quantile", "quantile_level", "sample", "sample_id")
_VALUE_NAMES = ("value", "predicted", "prediction", "yhat", "yhat_lower", "yhat_upper")
_KEY_NAMES = ("model", "model_id", "unique_id", "target", "horizon")
_USUAL_NAMES = {*ORIGINS, *TIMES, *OUTCOMES, *_LONG_NAMES, *_VALUE_NAMES, *_KEY_NAMES}

# Prophet's columns do not say their level. This is its default `interval_width`.
PROPHET_LEVEL = 0.8

_NUMBER = r"(?P<number>\d*\.?\d+)"
_BOUND = re.compile(rf"(?:(?P<model>.+)[-_ ])?(?P<side>lo|hi|lower|upper)[-_ ]?{_NUMBER}%?", re.IGNORECASE)
_QUANTILE = re.compile(rf"(?:(?P<model>.+)[-_ ])??(?P<mark>ql?|p|quantile)[-_ ]?{_NUMBER}%?", re.IGNORECASE)
_BARE_QUANTILE = re.compile(r"0?\.\d+|\d+(\.\d+)?%")
_MEDIAN = re.compile(r"(?:(?P<model>.+)[-_ ])?median", re.IGNORECASE)


def published_layout(columns: Collection[str]) -> Layout | None:
    """The layout of hubverse, the older hubs, scoringutils, statsforecast, mlforecast or Prophet.

    >>> published_layout(["ds", "yhat", "yhat_lower", "yhat_upper", "y", "cutoff"]).name
    'Prophet'
    """
    return _long_layout(set(columns)) or _wide_layout(list(columns))


def usual_names(columns: Collection[str]) -> list[str]:
    """The columns, respelled where only capitals or spaces keep their layout from being recognised."""
    plain = [name.lower().replace(" ", "_") for name in columns]
    respelled = [own if own in _USUAL_NAMES else name for name, own in zip(columns, plain, strict=True)]
    if len(set(respelled)) < len(respelled) or published_layout(columns):
        return list(columns)
    return respelled if published_layout(respelled) else list(columns)


def first_of(choices: tuple[str, ...], names: Collection[str]) -> str | None:
    """The first of `choices` that is among `names`."""
    return next((choice for choice in choices if choice in names), None)


def interval_columns(lower: str | None, upper: str | None, level: float) -> list[Stated]:
    """The quantiles that two bounds state, or one bound alone."""
    tail = (1 - level) / 2 if lower and upper else 1 - level
    sides = ((lower, tail), (upper, 1 - tail))
    return [Stated(column, level=round(own, 10)) for column, own in sides if column]


def stated_by_name(columns: Collection[str]) -> list[Stated]:
    """The quantiles that names such as `ETS-lo-80`, `q0.1`, `p90`, `0.9` and `median` state."""
    numbers = [match["number"] for name in columns if (match := _QUANTILE.fullmatch(name))]
    thousandths = any(len(own) == 3 and own.isdigit() and int(own) > 100 for own in numbers)
    found = [stated for name in columns if (stated := _quantile_named(name, thousandths))]
    models = {stated.model for stated in found}
    medians = [Stated(name, _model(match), 0.5) for name in columns if (match := _MEDIAN.fullmatch(name))]
    halves = {stated.model for stated in found if stated.level == 0.5}
    return found + [median for median in medians if median.model in models - halves]


def _quantile_named(name: str, thousandths: bool) -> Stated | None:
    """With `thousandths`, as beside `q975`, the name `q025` states 2.5% and not 25%."""
    if match := _BOUND.fullmatch(name):
        side = -1 if match["side"].lower().startswith("lo") else 1
        model, level = _model(match), 0.5 + side * _share(match["number"]) / 2
    elif match := _QUANTILE.fullmatch(name):
        number = match["number"]
        in_thousandths = thousandths and len(number) == 3 and number.isdigit()
        model = _model(match)
        level = int(number) / 1000 if in_thousandths else _share(number)
    elif _BARE_QUANTILE.fullmatch(name):
        model = ONLY_MODEL
        level = float(name[:-1]) / 100 if name.endswith("%") else float(name)
    else:
        return None
    return Stated(name, model, round(level, 10)) if 0 < level < 1 else None


def _model(match: re.Match[str]) -> str:
    return match["model"] or ONLY_MODEL


def _share(number: str) -> float:
    return float(number) if float(number) < 1 else float(number) / 100


def _long_layout(names: set[str]) -> Layout | None:
    if {"output_type", "output_type_id", "value"} <= names:
        ids = "output_type_id"
        return Layout("hubverse", value="value", kind="output_type", quantile=ids, sample=ids)
    if {"target", "target_end_date", "type", "quantile", "value"} <= names:
        return Layout("forecast hub", value="value", kind="type", quantile="quantile")
    for value, target, quantile, sample in (
        ("predicted", "observed", "quantile_level", "sample_id"),
        ("prediction", "true_value", "quantile", "sample"),  # before scoringutils 2
    ):
        if {value, quantile} <= names:
            return Layout("scoringutils", value=value, quantile=quantile)
        if {value, target, sample} <= names and {"model", *ORIGINS, *TIMES} & names:
            return Layout("scoringutils", value=value, sample=sample)
        if {value, target, "model", "target_end_date"} <= names:
            return Layout("scoringutils", value=value)
    return None


def _wide_layout(columns: list[str]) -> Layout | None:
    names = set(columns)
    series = ("unique_id",) if "unique_id" in names else None
    if {"ds", "cutoff", "yhat"} <= names:
        bounds = [name if name in names else None for name in ("yhat_lower", "yhat_upper")]
        stated = [Stated("yhat"), *interval_columns(bounds[0], bounds[1], PROPHET_LEVEL)]
        return Layout("Prophet", series=series, stated=tuple(replace(own, model="Prophet") for own in stated))
    bounded = [own for own in stated_by_name(columns) if own.model != ONLY_MODEL]
    if not ({"unique_id", "ds"} <= names and ("cutoff" in names or bounded)):
        return None
    # In a backtest every other column is a model. Elsewhere it could as well be an input.
    taken = {"unique_id", "ds", "cutoff", "y", "index", *(own.column for own in bounded)}
    models = {own.model.casefold(): own.model for own in bounded}
    others = (name for name in columns if name not in taken and not name.lower().startswith("unnamed"))
    points = [
        Stated(name, models.get(name.casefold(), name))
        for name in others
        if "cutoff" in names or name.casefold() in models
    ]
    return Layout("statsforecast", series=series, stated=(*points, *bounded))
