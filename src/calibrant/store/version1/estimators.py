"""The steps for encoders, calibrators and the estimators of `evaluation`."""

import numpy as np

from calibrant.conformal.sets import SetCalibration
from calibrant.repair.classes.costs import CostMatrix, Decisions
from calibrant.repair.classes.repairs import Repair
from calibrant.store.parts import Fields
from calibrant.store.version1.steps import Step, as_part, exact_part, without
from calibrant.tables import Encoding


def _encoder(old: Fields) -> object:
    encoder = as_part("estimator.table-encoder", {key: old[key] for key in old if not key.endswith("_")})
    if "codings_" in old:
        encoder.encoding_ = Encoding(old["codings_"], named="feature_names_in_" in old)
    return encoder


def _decision_classifier(old: Fields) -> object:
    model = as_part("estimator.decision", without(old, "classes_", "costs_", "estimator_", "calibrator_"))
    if "estimator_" in old:  # it kept no held-out rows, so it has no sets
        classes, no_rows = old["classes_"], SetCalibration(np.empty(0), np.empty(0, np.intp))
        part, repair = exact_part(old["estimator_"]), Repair("map", old["calibrator_"].map_)
        costs = CostMatrix(classes, old["costs_"])
        model.predictor_ = Decisions(part, classes, repair, no_rows, level=None, costs=costs)  # type: ignore[arg-type]
    return model


STEPS: dict[str, Step] = {
    "tables.codings:DateCoding": "encoding.date",
    "tables.codings:NumberCoding": "encoding.number",
    "tables.codings:TextCoding": "encoding.text",
    "tables.encoding:TableEncoder": _encoder,
    "conformal.calibration:Calibration": "calibration",
    "conformal.probabilities:ProbabilityCalibrator": "estimator.probability-calibrator",
    "evaluation.costs:CostMatrix": "costs",
    "evaluation.cubes:CubeGridClassifier": "estimator.cube-grid",
    "evaluation.decisions:DecisionClassifier": _decision_classifier,
    "evaluation.selection:FeatureSelector": "estimator.feature-selector",
}
