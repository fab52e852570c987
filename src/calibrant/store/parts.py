"""The table of parts: the stable name and version under which each class of ours is stored.

A file holds these names and never a class or a module, so moving or renaming a class changes only its line
here. Renaming a field, or changing what one means, needs a new version and a step in `UPGRADES`.
"""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache
from importlib import import_module
from typing import Any

Fields = dict[str, Any]

PARTS: dict[str, tuple[int, str]] = {
    # Tables
    "encoding": (1, "tables.encoding:Encoding"),
    "encoding.number": (1, "tables.codings:NumberCoding"),
    "encoding.date": (1, "tables.codings:DateCoding"),
    "encoding.text": (1, "tables.codings:TextCoding"),
    "estimator.table-encoder": (1, "tables.transformer:TableEncoder"),
    # Rows
    "fold": (1, "core.folds:Fold"),
    "sample": (1, "core.sample:Sample"),
    # Calibration
    "monitor": (1, "forecasts.monitor:Monitor"),
    "monitor.period": (1, "forecasts.monitor:Period"),
    "calibration": (1, "conformal.calibration:Calibration"),
    "probability-map": (1, "conformal.probability_map:ProbabilityMap"),
    "estimator.probability-calibrator": (1, "conformal.probabilities:ProbabilityCalibrator"),
    # Trees
    "trees": (1, "trees.flat:Trees"),
    "trees.quantile-forest": (1, "trees.quantile_forest:QuantileForest"),
    # Gaussian processes
    "estimator.gp": (1, "gp.estimator:GPRegressor"),
    "gp": (1, "gp.predictor:GPPredictor"),
    "gp.process": (1, "gp.process:Process"),
    "gp.neighbour-process": (1, "gp.neighbour_process:NeighbourProcess"),
    "gp.sites": (1, "gp.sites:Sites"),
    "gp.inputs": (1, "gp.inputs:Inputs"),
    "gp.stationary": (1, "gp.stationary:Stationary"),
    "gp.composite": (1, "gp.composite:Composite"),
    "gp.dense": (1, "gp.solvers.dense:Dense"),
    "gp.banded": (1, "gp.solvers.banded:Banded"),
    "gp.line": (1, "gp.solvers.banded:Line"),
    "gp.basis": (1, "gp.solvers.basis:Basis"),
    "gp.inducing": (1, "gp.solvers.lowrank:Inducing"),
    "gp.pivots": (1, "gp.solvers.pivots:Pivots"),
    "gp.low-rank": (1, "gp.solvers.lowrank:LowRank"),
    "gp.neighbours": (1, "gp.solvers.neighbours:Neighbours"),
    "gp.combined": (1, "gp.solvers.combined:Combined"),
    # Bayesian networks
    "network.node": (1, "bayesnet.classifier:NodePredictor"),
    # Other libraries' learners
    "learner": (1, "learners.learner:Learner"),
    "learner.matrix": (1, "learners.learner:Matrix"),
    "learner.linear": (1, "learners.learner:Linear"),
    "learner.neighbours": (1, "learners.neighbours:Neighbours"),
    "chain": (1, "learners.chain:Chain"),
    "chain.scaling": (1, "learners.chain:Scaling"),
    "chain.products": (1, "learners.chain:Products"),
    "chain.transformed": (1, "learners.chain:Transformed"),
    "estimator.textbook": (1, "models.textbook:ConformalTextbook"),
    "estimator.textbook-classes": (1, "models.textbook:TextbookClassifier"),
    "estimator.coded-labels": (1, "models.coded_labels:CodedLabels"),
    "estimator.stand-in": (1, "learners.stand_in:StandIn"),
    "learner.wrapped": (1, "learners.wrapped:Wrapped"),
    # Ensembles
    "ensemble.conformal": (1, "learners.ensembles:Conformal"),
    "ensemble.calibrated": (1, "learners.ensembles:Calibrated"),
    "ensemble.trees": (1, "learners.ensembles:TreeBag"),
    "ensemble.bagged": (1, "learners.ensembles:Bagged"),
    "ensemble.stacked": (1, "learners.ensembles:Stacked"),
    "ensemble.corrected": (1, "learners.ensembles:Corrected"),
    "ensemble.pooled": (1, "learners.ensembles:Pooled"),
    "ensemble.copies": (1, "ensemble.copies:Copies"),
    "ensemble.sampler": (1, "ensemble.sampling:Sampler"),
    "ensemble.training": (1, "ensemble.training:Training"),
    "estimator.bagging": (1, "ensemble.bagging:BaggingRegressor"),
    "estimator.bagging-classes": (1, "ensemble.bagging:BaggingClassifier"),
    "estimator.forest": (1, "ensemble.forest:ForestRegressor"),
    "estimator.forest-classes": (1, "ensemble.forest:ForestClassifier"),
    "estimator.boosting": (1, "ensemble.boosting:BoostingRegressor"),
    "estimator.boosting-classes": (1, "ensemble.boosting:BoostingClassifier"),
    "estimator.adaboost": (1, "ensemble.adaboost:AdaBoostRegressor"),
    "estimator.adaboost-classes": (1, "ensemble.adaboost:AdaBoostClassifier"),
    "estimator.voting": (1, "ensemble.voting:VotingRegressor"),
    "estimator.voting-classes": (1, "ensemble.voting:VotingClassifier"),
    "estimator.stacking": (1, "ensemble.stacking:StackingRegressor"),
    "estimator.stacking-classes": (1, "ensemble.stacking:StackingClassifier"),
    "estimator.average": (1, "ensemble.finals:Average"),
    "estimator.column": (1, "ensemble.columns:Column"),
    "estimator.corrected-mean": (1, "ensemble.finals:CorrectedMean"),
    "estimator.mean-probability": (1, "ensemble.finals:MeanProbability"),
    # The default model
    "encoding.for-trees": (1, "models.tree_encoding:TreeEncoding"),
    "default": (1, "models.default.model:DefaultModel"),
    "default.members": (1, "models.default.members:Members"),
    "default.additive": (1, "models.default.linear:Additive"),
    "default.trend": (1, "models.default.pilot:Trend"),
    "default.warp": (1, "models.default.warp:Warp"),
    "default.smooth-inputs": (1, "models.default.smooth_inputs:SmoothInputs"),
    "default.process-inputs": (1, "models.default.process_inputs:ProcessInputs"),
    "default.plain-process": (1, "models.default.plain:PlainProcess"),
    "spread": (1, "repair.spread.mixture:Spread"),
    "spread.scaled": (1, "repair.spread.scale:ScaledErrors"),
    "spread.power-law": (1, "repair.spread.scale:PowerLaw"),
    "spread.tails": (1, "repair.spread.tails:Tails"),
    "spread.pile": (1, "repair.spread.pile:Pile"),
    # Repairs of intervals
    "estimator.table-regressor": (1, "models.table:TableRegressor"),
    "estimator.quantile-models": (1, "models.quantiles:QuantileModels"),
    "quantile-models": (1, "models.quantile_parts:QuantileParts"),
    "estimator.calibrated-regressor": (1, "repair.regressor:CalibratedRegressor"),
    "estimator.prediction-repair": (1, "repair.predictions:PredictionRepair"),
    "repair": (1, "repair.predictor:Repair"),
    "repair.target": (1, "repair.target:TargetRepair"),
    "repair.categories": (1, "repair.categories:Categories"),
    "repair.certainty": (1, "repair.limits:Certainty"),
    "repair.training-range": (1, "repair.training_range:TrainingRange"),
    "repair.influence": (1, "repair.training_range:Influence"),
    "source.model": (1, "repair.sources:ModelSource"),
    "source.default": (1, "repair.sources:DefaultSource"),
    "source.columns": (1, "repair.sources:ColumnSource"),
    "source.raw-model": (1, "repair.sources:RawModel"),
    "shape.constant": (1, "repair.shapes:Constant"),
    "shape.shifted": (1, "repair.shapes:Shifted"),
    "shape.stretched": (1, "repair.shapes:Stretched"),
    "shape.given": (1, "repair.shapes:Given"),
    "shape.learned": (1, "repair.shapes:Learned"),
    "plus.fold-models": (1, "repair.plus:FoldModels"),
    "plus.closed-form": (1, "repair.plus:ClosedForm"),
    "time.calendar": (1, "repair.time.calendar:Calendar"),
    "time.timeline": (1, "repair.time.timeline:Timeline"),
    "time.level": (1, "repair.time.level:LevelFilter"),
    "time.series": (1, "repair.time.series:SeriesLevels"),
    "time.volatility": (1, "repair.time.volatility:Volatility"),
    # Repairs of probabilities
    "estimator.calibrated-classifier": (1, "repair.classes.estimator:CalibratedClassifier"),
    "classes": (1, "repair.classes.predictor:ClassPredictor"),
    "classes.adjustment": (1, "repair.classes.updating:Adjustment"),
    "classes.columns": (1, "forecasts.probability_columns:ProbabilityColumns"),
    "classes.correction": (1, "repair.classes.correction:Correction"),
    "classes.default": (1, "repair.classes.default:DefaultClassifier"),
    "classes.repair": (1, "repair.classes.repairs:Repair"),
    "classes.sets": (1, "conformal.sets:SetCalibration"),
    "classes.terms": (1, "repair.classes.additive:Terms"),
    # Repairs of forecast tables
    "forecast-repair": (1, "repair.horizons.repair:ForecastRepair"),
    "forecast-repair.history": (1, "repair.horizons.history:History"),
    "forecast-repair.calendar": (1, "forecasts.layouts.calendar:Calendar"),
    "forecast-repair.layout": (1, "forecasts.layouts.layout:Layout"),
    "forecast-repair.column": (1, "forecasts.layouts.layout:Stated"),
    # Evaluation
    "decisions": (1, "repair.classes.costs:Decisions"),
    "costs": (1, "repair.classes.costs:CostMatrix"),
    "estimator.cube-grid": (1, "evaluation.cubes:CubeGridClassifier"),
    "estimator.decision": (1, "evaluation.decisions:DecisionClassifier"),
    "estimator.feature-selector": (1, "evaluation.selection:FeatureSelector"),
    # What files of format 1 need beyond these
    "first.blend": (1, "store.version1.blend:Blend"),
    "first.neighbour-forest": (1, "store.version1.blend:NeighbourForest"),
    "first.target": (1, "store.version1.target:FirstTargetRepair"),
    "first.member": (1, "store.version1.stack:Member"),
    "first.stack": (1, "store.version1.stack:Stack"),
    "first.stacks": (1, "store.version1.stack:Stacks"),
}

UPGRADES: dict[tuple[str, int], Callable[[Fields], Fields]] = {}
"""For a part's name and an earlier version: its fields as the next version has them."""


class NewerPartError(Exception):
    """A part, or a version of one, that came after this release."""


def part_name(cls: type) -> str | None:
    """The stable name of a class, if it is in the table."""
    home = f"{cls.__module__.removeprefix('calibrant.')}:{cls.__qualname__}"
    name = next((name for name, (_, own) in PARTS.items() if own == home), None)
    return name if name is not None and part_class(name) is cls else None


@cache
def part_class(name: str) -> type:
    """The class that has this stable name today."""
    if name not in PARTS:
        raise NewerPartError(name)
    module, _, own_name = PARTS[name][1].partition(":")
    cls: type = getattr(import_module(f"calibrant.{module}"), own_name)
    return cls


def is_record(cls: type) -> bool:
    """Whether a class is built from its fields. An estimator is not, since fitting adds attributes to it."""
    return (is_dataclass(cls) or issubclass(cls, tuple)) and not hasattr(cls, "get_params")


def upgraded(name: str, version: int, fields: Fields) -> Fields:
    """Stored fields as the part's present version has them."""
    if version > PARTS[name][0]:
        raise NewerPartError(f"version {version} of {name}")
    for step in range(version, PARTS[name][0]):
        fields = UPGRADES[name, step](fields)
    return fields
