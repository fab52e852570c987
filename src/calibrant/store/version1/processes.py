"""The steps for Gaussian processes. Every solver keeps its numbers, so nothing is fitted again."""

from functools import partial

from calibrant.gp.predictor import GPPredictor
from calibrant.store.parts import Fields
from calibrant.store.version1.steps import Step, as_part, without


def _solver(name: str, old: Fields) -> object:
    return as_part(name, without(old, "log_likelihood", "reach") | {"likelihood": old["log_likelihood"]})


def _process(old: Fields) -> object:
    return as_part("gp.process", without(old, "kernel", "log_likelihood", "known_noise"))


def _estimator(old: Fields) -> object:
    model = as_part("estimator.gp", without(old, "processes_", "input_offset_", "input_scale_", "encoder_"))
    if "processes_" in old:
        model.predictor_ = GPPredictor(
            old["processes_"],
            old["input_offset_"],
            old["input_scale_"],
            names=list(old["feature_names_in_"]) if "feature_names_in_" in old else None,
            encoding=old["encoder_"].encoding_ if "encoder_" in old else None,
        )
    return model


STEPS: dict[str, Step] = {
    "gp.composite:Composite": "gp.composite",
    "gp.estimator:GPRegressor": _estimator,
    "gp.process:Process": _process,
    "gp.sites:Sites": "gp.sites",
    "gp.solvers.banded:Banded": partial(_solver, "gp.banded"),
    "gp.solvers.banded:Line": "gp.line",
    "gp.solvers.basis:Basis": "gp.basis",
    "gp.solvers.dense:Dense": partial(_solver, "gp.dense"),
    "gp.solvers.lowrank:Inducing": partial(_solver, "gp.inducing"),
    "gp.solvers.lowrank:LowRank": partial(_solver, "gp.low-rank"),
    "gp.stationary:Stationary": "gp.stationary",
    "repair.models:SampledGP": _estimator,
}
