"""Ensembles that know how sure they are."""

from calibrant.ensemble.adaboost import AdaBoostClassifier, AdaBoostRegressor
from calibrant.ensemble.bagging import BaggingClassifier, BaggingRegressor
from calibrant.ensemble.boosting import BoostingClassifier, BoostingRegressor
from calibrant.ensemble.boundaries import DecisionMap, decision_map
from calibrant.ensemble.columns import combine
from calibrant.ensemble.comparison import Comparison, compare_combiners
from calibrant.ensemble.contest import make_ensemble
from calibrant.ensemble.decomposition import Decomposition, decompose_loss
from calibrant.ensemble.diversity import Diversity, measure_diversity
from calibrant.ensemble.forest import ForestClassifier, ForestRegressor
from calibrant.ensemble.presets import default_stack
from calibrant.ensemble.stacking import StackingClassifier, StackingRegressor
from calibrant.ensemble.voting import VotingClassifier, VotingRegressor

__all__ = [
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "BaggingClassifier",
    "BaggingRegressor",
    "BoostingClassifier",
    "BoostingRegressor",
    "Comparison",
    "DecisionMap",
    "Decomposition",
    "Diversity",
    "ForestClassifier",
    "ForestRegressor",
    "StackingClassifier",
    "StackingRegressor",
    "VotingClassifier",
    "VotingRegressor",
    "combine",
    "compare_combiners",
    "decision_map",
    "decompose_loss",
    "default_stack",
    "make_ensemble",
    "measure_diversity",
]
