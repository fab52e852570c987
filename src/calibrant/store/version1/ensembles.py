"""The steps for ensembles. They keep their attributes, and gain the parts that they now predict with."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from calibrant.ensemble.copies import Copies
from calibrant.ensemble.training import Training
from calibrant.learners import Matrix, part_of
from calibrant.learners.ensembles import Conformal, Corrected, Pooled
from calibrant.store.parts import Fields
from calibrant.store.version1.steps import Step, as_part, without

_CORRECTION_STRENGTH = 0.7


def _rows(old: Fields) -> Training:
    X, kept, time = old["X"], old["kept"], old["time"]
    if isinstance(X, list):  # a frame was stored as its columns
        X = pd.concat([pd.Series(values, name=name, dtype=kind) for name, values, kind in X], axis=1)
    kept = np.ones(len(old["y"]), dtype=bool) if kept is None else kept
    return Training(
        X,
        old["y"],
        np.flatnonzero(kept),
        weight=old["sample_weight"],
        groups=old["groups"],
        time=None if time is None else time.astype(float),
        classes=old["classes"],
        n_given=len(kept),
    )


def _bag(name: str, old: Fields) -> object:
    bag = as_part(name, without(old, "_learner"))
    if "_learner" in old:
        bag._fingerprint = None  # it was taken of objects that are gone, so a warm start begins anew
        bag._members = bag._joined(are_trees=old["_learner"]["are_trees"])
        if isinstance(bag._members, Copies):
            fitted_on_values = not any(hasattr(model, "feature_names_in_") for model in bag.estimators_)
            as_array = old["_learner"]["ignores_names"] and fitted_on_values and "feature_names_in_" in old
            bag._members = replace(bag._members, as_array=as_array)
        if name.startswith("estimator.forest"):
            bag._weigh_features()
    return bag


def _regressor_booster(name: str, old: Fields) -> object:
    booster = as_part(name, without(old, "_calibration"))
    if "estimator_" in old:
        booster.predictor_ = Conformal(part_of(booster.estimator_), old["_calibration"])
    return booster


def _classifier_booster(name: str, old: Fields) -> object:
    booster = as_part(name, old)
    if "estimator_" in old:
        booster._members = part_of(booster.estimator_)
        booster.predictor_ = booster._part
    return booster


def _corrected_mean(old: Fields) -> object:
    final = as_part("estimator.corrected-mean", without(old, "centre_", "axes_", "forest_"))
    if "forest_" in old:
        matrix = Matrix.of_width(old["n_members"] + len(old["centre_"]), gaps=True)
        forest = old["forest_"].trees_
        final.predictor_ = Corrected(
            matrix, old["weights_"], old["centre_"], old["axes_"], forest, _CORRECTION_STRENGTH
        )
    return final


def _mean_probability(old: Fields) -> object:
    final, classes = as_part("estimator.mean-probability", old), old["classes"]
    if "weights_" in old:
        width = len(old["weights_"]) * (1 if len(classes) == 2 else len(classes))
        final.predictor_ = Pooled(Matrix.of_width(width), old["weights_"], classes)
    return final


STEPS: dict[str, Step] = {
    "ensemble.adaboost:AdaBoostClassifier": partial(_classifier_booster, "estimator.adaboost-classes"),
    "ensemble.adaboost:AdaBoostRegressor": partial(_regressor_booster, "estimator.adaboost"),
    "ensemble.bagging:BaggingClassifier": partial(_bag, "estimator.bagging-classes"),
    "ensemble.bagging:BaggingRegressor": partial(_bag, "estimator.bagging"),
    "ensemble.boosting:BoostingClassifier": partial(_classifier_booster, "estimator.boosting-classes"),
    "ensemble.boosting:BoostingRegressor": partial(_regressor_booster, "estimator.boosting"),
    "ensemble.columns:Column": "estimator.column",
    "ensemble.combining:Average": "estimator.average",
    "ensemble.finals:CorrectedMean": _corrected_mean,
    "ensemble.finals:MeanProbability": _mean_probability,
    "ensemble.forest:ForestClassifier": partial(_bag, "estimator.forest-classes"),
    "ensemble.forest:ForestRegressor": partial(_bag, "estimator.forest"),
    "ensemble.learners:Learner": lambda old: old | {"are_trees": False},
    "ensemble.learners:TreeLearner": lambda old: old | {"are_trees": True},
    "ensemble.rows:Rows": _rows,
    "ensemble.sampling:Sampler": "ensemble.sampler",
    "ensemble.stacking:StackingClassifier": "estimator.stacking-classes",
    "ensemble.stacking:StackingRegressor": "estimator.stacking",
    "ensemble.voting:VotingClassifier": "estimator.voting-classes",
    "ensemble.voting:VotingRegressor": "estimator.voting",
}
