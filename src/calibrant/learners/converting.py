"""Which of scikit-learn's fitted estimators have a plain form, and that form."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from sklearn import ensemble, linear_model, tree
from sklearn.base import BaseEstimator, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils import get_tags

from calibrant.learners.chain import Chain, Products, Scaling, Step
from calibrant.learners.flattening import mean_of_trees, splits_on_categories, sum_of_histogram_trees
from calibrant.learners.internals import remembered_rows
from calibrant.learners.learner import Learner, Linear, Link, Matrix, Scores, is_sparse
from calibrant.learners.neighbours import Neighbours
from calibrant.learners.predictor import Predictor, input_names
from calibrant.learners.wrapped import Wrapped, part_of
from calibrant.tables import TableEncoder

_LINKS: dict[str, Link] = {
    "squared_error": "identity",
    "absolute_error": "identity",
    "quantile": "identity",
    "poisson": "log",
    "gamma": "log",
    "log_loss": "logit",
}


def converted(model: BaseEstimator) -> Predictor | None:
    """The plain form of a fitted estimator. A subclass may predict in its own way, so it has none."""
    convert = _CONVERTERS.get(type(model))
    return None if convert is None else convert(model)


def _learner(model: BaseEstimator, scores: Scores, link: Link = "identity") -> Learner:
    matrix = Matrix(*input_names(model), gaps=get_tags(model).input_tags.allow_nan)
    return Learner(matrix, scores, link, model.classes_ if is_classifier(model) else None)


def _linear(model: BaseEstimator) -> Learner | None:
    if is_sparse(model.coef_):
        return None
    slopes = np.atleast_2d(model.coef_).T.astype(float)
    intercepts = np.zeros(slopes.shape[1]) + model.intercept_
    return _learner(model, Linear(slopes, intercepts), "logit" if is_classifier(model) else "identity")


def _trees(model: BaseEstimator) -> Learner | None:
    if splits_on_categories(model) or (is_classifier(model) and model.n_outputs_ > 1):
        return None
    return _learner(model, mean_of_trees(getattr(model, "estimators_", [model])))


def _histogram_booster(model: BaseEstimator) -> Learner | None:
    if splits_on_categories(model) or model.loss not in _LINKS:
        return None
    return _learner(model, sum_of_histogram_trees(model), _LINKS[model.loss])


def _neighbours(model: BaseEstimator) -> Learner | None:
    points, outcomes = remembered_rows(model)
    several = is_classifier(model) and model.outputs_2d_
    if model.effective_metric_ != "euclidean" or model.weights != "uniform" or several:
        return None
    outcomes = np.eye(len(model.classes_))[outcomes] if is_classifier(model) else outcomes
    outcomes = outcomes.reshape(len(points), -1).astype(float)
    return _learner(model, Neighbours(points, outcomes, model.n_neighbors))


def _rescaled(model: TransformedTargetRegressor) -> Learner | None:
    inner = converted(model.regressor_)
    if type(model.transformer_) is not StandardScaler or not isinstance(inner, Learner):
        return None
    target = _scaling(model.transformer_)
    offset = inner.offset * target.scale + target.offset
    return replace(inner, offset=offset, scale=inner.scale * target.scale)


def _scaling(scaler: StandardScaler) -> Scaling:
    ones = np.ones(scaler.n_features_in_)
    return Scaling(scaler.mean_ if scaler.with_mean else 0 * ones, scaler.scale_ if scaler.with_std else ones)


def _pipeline(pipeline: Pipeline) -> Chain | None:
    if len(pipeline) < 2:
        return None
    encoder, *steps, last = (step for _, step in pipeline.steps)
    if type(encoder) is not TableEncoder or not all(type(step) in _STEPS for step in steps):
        return None
    # Equally near rows are chosen otherwise than scikit-learn chooses them, so only here are neighbours ours.
    is_neighbours = type(last) in (KNeighborsClassifier, KNeighborsRegressor)
    part = _neighbours(last) if is_neighbours else part_of(last)
    if part is None or isinstance(part, Wrapped):
        return None
    return Chain(encoder.encoding_, [_STEPS[type(step)](step) for step in steps], part)


_STEPS: dict[type, Callable[[BaseEstimator], Step]] = {
    StandardScaler: _scaling,
    PolynomialFeatures: lambda terms: Products(terms.powers_),
}
_LINEAR = (
    *(linear_model.LinearRegression, linear_model.LogisticRegression),
    *(linear_model.Ridge, linear_model.RidgeCV),
    *(linear_model.Lasso, linear_model.LassoCV, linear_model.ElasticNet, linear_model.ElasticNetCV),
    *(linear_model.HuberRegressor, linear_model.QuantileRegressor),
)
SINGLE_TREES = (
    *(tree.DecisionTreeClassifier, tree.DecisionTreeRegressor),
    *(tree.ExtraTreeClassifier, tree.ExtraTreeRegressor),
)
_FORESTS = (
    *(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
    *(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
)
_CONVERTERS: dict[type, Callable[[BaseEstimator], Predictor | None]] = {
    **dict.fromkeys(_LINEAR, _linear),
    **dict.fromkeys(SINGLE_TREES + _FORESTS, _trees),
    ensemble.HistGradientBoostingClassifier: _histogram_booster,
    ensemble.HistGradientBoostingRegressor: _histogram_booster,
    TransformedTargetRegressor: _rescaled,
    Pipeline: _pipeline,
    FrozenEstimator: lambda frozen: converted(frozen.estimator),
}
