"""The steps for repairs and the named models. An old repair becomes a `Repair` in today's shell."""

from dataclasses import replace
from functools import partial

from calibrant.core.arrays import Positions
from calibrant.learners import part_of
from calibrant.learners.flattening import mean_of_trees
from calibrant.models.table import TableRegressor
from calibrant.repair.plus import ClosedForm, FoldModels
from calibrant.repair.predictor import Repair
from calibrant.repair.sources import ColumnSource, ModelSource
from calibrant.store.parts import Fields
from calibrant.store.version1.blend import Blend, NeighbourForest
from calibrant.store.version1.stack import Member, Stack, Stacks
from calibrant.store.version1.steps import Step, as_part, exact_part, without
from calibrant.store.version1.target import FirstTargetRepair
from calibrant.tables import Encoding

_KEPT = ("raw_model_", "method_", "candidates_", "n_calibration_", "n_dropped_")


def _estimator(name: str, old: Fields) -> object:
    model = as_part(name, {key: old[key] for key in old if key in _KEPT or not key.endswith("_")})
    if "description_" in old:
        model.predictor_ = _repair(old)
    return model


def _repair(old: Fields) -> Repair:
    encoding = None if old["table_encoder_"] is None else old["table_encoder_"].encoding_
    is_given = isinstance(old["source_"], ColumnSource)
    inputs = {} if encoding is None else dict(encoding.inputs)
    if is_given:
        inputs |= dict.fromkeys(old["source_"].names.values(), "number")
        inputs = {name: inputs.get(name) for name in old["feature_names_in_"]}
    # Today's repair keeps the calibration rows in order of time.
    order, categories, plus = old["past_order_"], old["categories_"], old.get("plus_")
    return Repair(
        old["source_"],
        [_target(target, order, encoding, is_given) for target in old["repairs_"]],
        old["level"],
        inputs,
        named="feature_names_in_" in old,
        description=old["description_"],
        joint=old["joint_"],
        categories=None if categories is None else replace(categories, codes=categories.codes[order]),
        plus=replace(plus, fold_index=plus.fold_index[order]) if isinstance(plus, FoldModels) else plus,
    )


def _target(old: Fields, order: Positions, encoding: Encoding | None, is_given: bool) -> FirstTargetRepair:
    shape, calibration = old["shape"], old["calibration"]
    if isinstance(shape, Blend):
        shape = replace(shape, encoding=encoding, among_other_columns=is_given)
    return FirstTargetRepair(shape, replace(calibration, scores=calibration.scores[order]), old["limits"])


def _stack(old: Fields) -> Stack:
    members, guide = old["members"], old["guide"]
    return Stack(
        [Member(part_of(member["model"]), **member["warp"]) for member in members.values()],
        old["weights"],
        list(members).index(guide),
        members[guide]["level"],
        old["limits"],
    )


def _neighbour_forest(old: Fields) -> NeighbourForest:
    trees = mean_of_trees(old["trees"]).scaled(0.0)  # only leaves count
    return NeighbourForest(trees, **without(old, "trees"))


def _closed_form(old: Fields) -> ClosedForm:
    model = old["model"]
    if isinstance(model, TableRegressor):
        return ClosedForm(model.estimator_.predictor_, model.encoder_.encoding_)
    return ClosedForm(model.predictor_)


STEPS: dict[str, Step] = {
    "repair.blend:Blend": "first.blend",
    "repair.categories:Categories": "repair.categories",
    "repair.models:TableGP": "estimator.table-regressor",
    "repair.models:TableRegressor": "estimator.table-regressor",
    "repair.neighbours:NeighbourForest": _neighbour_forest,
    "repair.plus:ClosedForm": _closed_form,
    "repair.plus:FoldModels": lambda old: FoldModels(list(map(exact_part, old["models"])), old["fold_index"]),
    "repair.predictions:Columns": "source.columns",
    "repair.predictions:PredictionRepair": partial(_estimator, "estimator.prediction-repair"),
    "repair.quantile_models:QuantileModels": "estimator.quantile-models",
    "repair.regressor:CalibratedRegressor": partial(_estimator, "estimator.calibrated-regressor"),
    "repair.shapes:Constant": "shape.constant",
    "repair.shapes:Shifted": "shape.shifted",
    "repair.shapes:Stretched": "shape.stretched",
    "repair.sources:Asked": lambda old: ModelSource(exact_part(old["model"]), old["level"]),
    "repair.stack:Member": dict,
    "repair.stack:Stack": _stack,
    "repair.stack:Stacks": lambda old: Stacks(old["encoder"].encoding_, old["stacks"]),
    "repair.targets:TargetRepair": dict,
    "repair.warp:Warp": dict,
}
