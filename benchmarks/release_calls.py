"""Calls that 0.1.0 documents, timed with whichever Calibrant is on the path, for `benchmarks.release`."""

import json
import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import BayesianRidge, LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor

from benchmarks.harness import data_folder, timed
from calibrant import (
    CalibratedRegressor,
    GPRegressor,
    audit,
    audit_predictions,
    ensemble,
    evaluation,
    read_table,
)
from calibrant.bayesnet import read_network, tune
from calibrant.repair import PredictionRepair

DEMAND = "P(HYPOVOLEMIA=TRUE | BP=LOW) >= 0.5"


def table(n, width=8):
    """Inputs, a target whose noise changes, and bounds of one width."""
    rng = np.random.default_rng(n)
    X = pd.DataFrame(rng.normal(size=(n, width)).round(4)).add_prefix("x")
    mean = X["x0"] + np.sin(2 * X["x1"]) + X["x3"] * X["x4"] / 2
    y = mean + rng.normal(size=n) * np.where(X["x2"] > 1, 1.0, 0.5)
    return X.assign(y=y, lower=mean - 1, upper=mean + 1).round(4)


def _inputs(rows):
    return rows.drop(columns=["y", "lower", "upper"])


def _fit_and_predict(model, n):
    rows, new = table(n), _inputs(table(1001))
    return lambda: model.fit(_inputs(rows), rows["y"]).predict_interval(new)


def _audit_given(n):
    rows = table(n)
    return partial(audit_predictions, rows["y"], rows["lower"], rows["upper"], X=_inputs(rows))


def _repair_given(n):
    rows = table(n)
    return lambda: PredictionRepair("lower", "upper").fit(rows.drop(columns="y"), rows["y"])


def calls():
    """Each call's name, and a function that makes it."""
    rows, large = table(1000), table(20_000)
    X, y = _inputs(rows), rows["y"]
    network_file = data_folder() / "networks" / "alarm.bif.gz"
    network, neighbours = read_network(network_file), {"n_neighbors": range(1, 30)}
    members = [("ridge", Ridge()), ("neighbours", KNeighborsRegressor())]
    return {
        "read_table, 1,000,000 rows": partial(read_table, "million.csv"),
        "audit_predictions, 1,000 rows": _audit_given(1000),
        "audit_predictions, 1,000,000 rows": _audit_given(1_000_000),
        "audit of a model, 20,000 rows": partial(
            audit, BayesianRidge().fit(X, y), _inputs(large), large["y"]
        ),
        "GPRegressor, 200 rows": _fit_and_predict(GPRegressor(), 200),
        "GPRegressor, 1,500 rows": _fit_and_predict(GPRegressor(), 1500),
        "CalibratedRegressor, 100 rows": _fit_and_predict(CalibratedRegressor(), 100),
        "CalibratedRegressor, 1,000 rows": _fit_and_predict(CalibratedRegressor(), 1000),
        "ridge repaired, 1,000 rows": _fit_and_predict(CalibratedRegressor(Ridge()), 1000),
        "ridge repaired, 20,000 rows": _fit_and_predict(CalibratedRegressor(Ridge()), 20_000),
        "ridge with split, 1,000 rows": _fit_and_predict(CalibratedRegressor(Ridge(), method="split"), 1000),
        "ridge with CV+, 1,000 rows": _fit_and_predict(CalibratedRegressor(Ridge(), method="cv+"), 1000),
        "PredictionRepair, 1,000 rows": _repair_given(1000),
        "PredictionRepair, 20,000 rows": _repair_given(20_000),
        "ForestRegressor, 1,000 rows": _fit_and_predict(ensemble.ForestRegressor(random_state=0), 1000),
        "BoostingRegressor, 1,000 rows": _fit_and_predict(ensemble.BoostingRegressor(random_state=0), 1000),
        "StackingRegressor, 1,000 rows": _fit_and_predict(ensemble.StackingRegressor(members), 1000),
        "tune_model": partial(evaluation.tune_model, KNeighborsRegressor(), X, y, neighbours),
        "learning_curve": partial(evaluation.learning_curve, Ridge(), X, y),
        "FeatureSelector": partial(evaluation.FeatureSelector(LinearRegression()).fit, X, y),
        "compare_models": partial(evaluation.compare_models, dict(members), X, y),
        "read_network": partial(read_network, network_file),
        "marginals": partial(network.marginals, {"BP": "LOW"}),
        "tune": partial(tune, network, DEMAND),
    }


def least_seconds(work):
    """After one call that loads and compiles. Quick calls are repeated more often."""
    first = timed(work)[0]
    return timed(work, int(np.clip(0.5 / first, 2, 50)))[0]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    json.dump({name: least_seconds(work) for name, work in calls().items()}, sys.stdout)
