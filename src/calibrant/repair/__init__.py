"""Confidence that holds, around any model or any file of predictions."""

from typing import TYPE_CHECKING

from calibrant.core.lazy import lazy_names
from calibrant.models.registry import MODELS, make_model

if TYPE_CHECKING:
    from calibrant.repair.classes.estimator import CalibratedClassifier
    from calibrant.repair.methods import METHODS
    from calibrant.repair.predictions import PredictionRepair
    from calibrant.repair.regressor import CalibratedRegressor

__all__ = [
    "METHODS",
    "MODELS",
    "CalibratedClassifier",
    "CalibratedRegressor",
    "PredictionRepair",
    "make_model",
]

# The estimators need scikit-learn, and a saved repair must predict without it.
__getattr__ = lazy_names(__name__)
