"""Telling a table of classes from one of numbers, and its probabilities from its inputs."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from calibrant.core.arrays import Floats
from calibrant.core.budget import BUDGET
from calibrant.core.errors import InputError
from calibrant.core.rows import group_codes, thin
from calibrant.core.sample import Sample
from calibrant.core.wording import listing
from calibrant.forecasts import Points, Probabilities
from calibrant.forecasts.adapters import adapter_of
from calibrant.forecasts.classes import chance_of_outcome
from calibrant.forecasts.labels import Labels, spelt_alike
from calibrant.forecasts.probability_columns import NAMES_A_PROBABILITY
from calibrant.models.registry import CLASSIFIERS, DEFAULT
from calibrant.models.table_sample import Roles, TableSample, table_sample
from calibrant.repair.classes.predictor import ClassPredictor
from calibrant.tables import find_column, find_columns
from calibrant.workflows.audit.request import Request

_WRITTEN_BY_PREDICT = re.compile(r"(?P<prefix>(calibrant\d*_)?)probability_.+")
_BESIDE_PROBABILITIES = re.compile(r"(calibrant\d*_)?(prediction|set|unusual)")
_FEW_NUMBERS = 20  # text with more distinct numbers than this is a measurement with a few bad cells
_AGREEMENT = 0.999  # of ranks; rounding keeps a true match just under 1
_FEWEST_ROWS = 20  # fewer could agree by chance


def is_about_classes(frame: pd.DataFrame, request: Request) -> bool:
    """By the options; or else by the model; or else by the target: labels, or just two numbers."""
    model = request.model
    if request.classes.given or adapter_of(model).classifies or isinstance(model, ClassPredictor):
        return True
    if request.stated:
        return False
    target = frame[find_column(frame, request.roles.target)]
    distinct = pd.Series(target.dropna().unique()).astype(object).infer_objects()
    if distinct.dtype.kind in "iuf":
        classifies = model is None or (isinstance(model, str) and model in (DEFAULT, *CLASSIFIERS))
        return classifies and (len(distinct) == 2 or bool(_written_by_predict(frame)))
    if distinct.dtype.kind in "mM":
        return False
    return bool(pd.to_numeric(distinct, errors="coerce").count() <= _FEW_NUMBERS)


def probability_columns(frame: pd.DataFrame, request: Request) -> list[str]:
    """Those that the user named, or else those that `predict` wrote. None if a model makes them."""
    columns = find_columns(frame, request.classes.probability or ())
    if columns and request.model is not None:
        raise InputError(
            "--model makes new probabilities, but the table already holds some. Give one or the other."
        )
    if find_column(frame, request.roles.target) in columns:
        raise InputError("The target and the probabilities must be different columns. Check their names.")
    return columns or (_written_by_predict(frame) if request.model is None else [])


def _written_by_predict(frame: pd.DataFrame) -> list[str]:
    """The latest such columns, since a repair's follow those that it read."""
    found = [match for name in frame.columns if (match := _WRITTEN_BY_PREDICT.fullmatch(name))]
    latest = [match[0] for match in found if match["prefix"] == found[-1]["prefix"]]
    return latest if len(latest) > 1 else []


def class_rows(
    frame: pd.DataFrame, roles: Roles, claims: Sequence[str] = (), stated: Probabilities | None = None
) -> TableSample:
    """The rows, with no input that is a claim or that gives the outcome away. `stated` is of every row."""
    target = find_column(frame, roles.target)
    if frame[target].dtype.kind == "O":
        frame = frame.assign(**{target: spelt_alike(frame[target].to_numpy(object))})
    beside = [name for name in frame.columns if name != target and _BESIDE_PROBABILITIES.fullmatch(name)]
    reserved = [*claims, *beside] if claims else []
    claim, event = None, None
    if stated is not None:
        claim, event = Points(stated.proba[:, -1]), stated.classes[-1]
    rows = table_sample(frame, roles, reserved=reserved, claim=claim, classes=True, event=event)
    if roles.features is not None:
        return rows
    sample = rows.sample[thin(np.arange(len(rows.sample)), BUDGET.inspected)]
    unfit = _unfit_inputs(sample, None if stated is None else stated[sample.positions])
    if not unfit:
        return rows
    listed = listing([f"{name} ({reason})" for name, reason in unfit.items()], 10)
    note = f"Not used as inputs: {listed}. Name a column in --features to use it."
    sample = replace(rows.sample, X=rows.sample.X.drop(columns=list(unfit)))
    return replace(rows, sample=sample, notes=[*rows.notes, note], left_out=rows.left_out | unfit)


def _unfit_inputs(sample: Sample, stated: Probabilities | None) -> dict[str, str]:
    """Columns that restate the outcome or the forecast, and why."""
    labels, numbers = {"the outcome in other words": sample.y}, {}
    if stated is not None:
        sample, stated = sample[stated.stated], stated[stated.stated]
        truth, likeliest = stated.truth(sample.y), stated.proba.argmax(axis=1)
        labels["the outcome in other words"] = truth
        labels |= {"a flag for being right": likeliest == truth, "the predicted class": likeliest}
        numbers["a score of the outcome"] = chance_of_outcome(stated.proba, truth)
        numbers["the same forecast"] = stated.proba[:, -1]
    if len(sample) < _FEWEST_ROWS:
        return {}
    reasons = {name: _restated_by(values, labels, numbers) for name, values in sample.X.items()}
    return {name: reason for name, reason in reasons.items() if reason}


def _restated_by(values: pd.Series, labels: dict[str, Labels], numbers: dict[str, Floats]) -> str | None:
    """The first of `labels` that divides the rows as `values` do, or of `numbers` that ranks them alike."""
    codes = group_codes(values)  # numbered by first appearance, so the same partition has the same codes
    for reason, own in labels.items():
        if codes.max() > 0 and np.array_equal(codes, group_codes(own)):
            return reason
    if not numbers or values.dtype.kind != "f" or codes.max() <= 1:
        return None
    ranks = values.rank().reset_index(drop=True)
    for reason, own in numbers.items():
        if np.ptp(own) and abs(ranks.corr(pd.Series(own).rank())) > _AGREEMENT:
            return reason
    is_forecast = NAMES_A_PROBABILITY.match(values.name) and values.dropna().between(0, 1).all()
    return "another forecast" if is_forecast else None
