"""Which model, how complex, which features, with scores that can be believed."""

from calibrant.evaluation.choice import Choice, choose_model, tune_model
from calibrant.evaluation.comparison import Comparison, compare_models, compare_scores, corrected_t_test
from calibrant.evaluation.cubes import CubeGridClassifier
from calibrant.evaluation.curves import Curve, complexity_curve, learning_curve
from calibrant.evaluation.decisions import DecisionClassifier
from calibrant.evaluation.decomposition import BiasVariance, bias_variance
from calibrant.evaluation.description import DescriptionLength, description_length
from calibrant.evaluation.dimensions import cube_curve, distance_concentration, noise_curve, reduction_curve
from calibrant.evaluation.estimates import Estimate
from calibrant.evaluation.leaks import Leak, find_leaks
from calibrant.evaluation.measures import (
    ClassificationErrors,
    Measure,
    RegressionErrors,
    classification_errors,
    regression_errors,
)
from calibrant.evaluation.ranking import Ranking, rank_models
from calibrant.evaluation.relevance import find_irrelevant
from calibrant.evaluation.reliability import Reliability, check_probabilities
from calibrant.evaluation.reuse import Candidate
from calibrant.evaluation.selection import FeatureSelector
from calibrant.repair.classes.costs import CostMatrix, read_costs

__all__ = [
    "BiasVariance",
    "Candidate",
    "Choice",
    "ClassificationErrors",
    "Comparison",
    "CostMatrix",
    "CubeGridClassifier",
    "Curve",
    "DecisionClassifier",
    "DescriptionLength",
    "Estimate",
    "FeatureSelector",
    "Leak",
    "Measure",
    "Ranking",
    "RegressionErrors",
    "Reliability",
    "bias_variance",
    "check_probabilities",
    "choose_model",
    "classification_errors",
    "compare_models",
    "compare_scores",
    "complexity_curve",
    "corrected_t_test",
    "cube_curve",
    "description_length",
    "distance_concentration",
    "find_irrelevant",
    "find_leaks",
    "learning_curve",
    "noise_curve",
    "rank_models",
    "read_costs",
    "reduction_curve",
    "regression_errors",
    "tune_model",
]
