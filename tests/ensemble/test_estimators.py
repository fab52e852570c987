"""What the estimators add to scikit-learn's."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import AdaBoostRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsRegressor
from threadpoolctl import threadpool_limits

from benchmarks.ensemble import rmse
from calibrant import GPRegressor, ensemble
from calibrant.core.errors import InputError
from calibrant.stats.scores import covered


@pytest.fixture
def gp_fits(monkeypatch):
    """The number of rows in each fit of a Gaussian process."""
    sizes, fit = [], GPRegressor.fit
    monkeypatch.setattr(GPRegressor, "fit", lambda self, X, y: sizes.append(len(y)) or fit(self, X, y))
    return sizes


def test_the_default_stack_fits_its_gp_once_and_matches_its_best_member(numbers, gp_fits):
    X, y, X_new, y_new = numbers
    stack = ensemble.default_stack().set_params(boosting__n_estimators=30).fit(X, y)
    best = min(rmse(said, y_new) for _, said in stack.member_predictions(X_new).items())
    assert rmse(stack.predict(X_new), y_new) < 1.02 * best
    assert 0.85 < covered(y_new, *stack.predict_interval(X_new, 0.9).T).mean() < 0.97
    assert gp_fits == [150]


@pytest.mark.parametrize(
    ("settings", "rows", "structure"),
    [({"cv": 3}, 150, {}), ({}, 150, {"time": np.arange(150)}), ({}, 40, {})],
)
def test_the_gp_is_refitted_where_its_closed_form_is_not_safe(numbers, gp_fits, settings, rows, structure):
    X, y, *_ = numbers
    ensemble.StackingRegressor([("gp", GPRegressor(optimize=False))], **settings).fit(
        X[:rows], y[:rows], **structure
    )
    assert len(gp_fits) > 3


def test_a_bag_of_gps_needs_no_further_fits_for_its_intervals(numbers, gp_fits):
    X, y, X_new, y_new = numbers
    bag = ensemble.BaggingRegressor(GPRegressor(), 12, random_state=0).fit(X, y)
    assert 0.85 < covered(y_new, *bag.predict_interval(X_new, 0.9).T).mean() < 0.98
    assert len(gp_fits) == 12


@pytest.mark.parametrize(("passthrough", "share_left"), [(False, 0.85), (True, 0.7)])
def test_a_corrected_mean_learns_what_the_members_miss(passthrough, share_left):
    X = np.random.default_rng(0).normal(size=(600, 3)) * [1, 1, 0]  # the last input is constant
    y = X[:, 0] + X[:, 0] ** 2
    plain = ensemble.StackingRegressor([("ridge", Ridge())], "learned").fit(X[:300], y[:300])
    corrected = (
        clone(plain).set_params(final_estimator="corrected", passthrough=passthrough).fit(X[:300], y[:300])
    )
    assert rmse(corrected.predict(X[300:]), y[300:]) < share_left * rmse(plain.predict(X[300:]), y[300:])


def test_an_overfitting_final_model_does_not_shrink_the_intervals(numbers, regressors):
    X, y, X_new, y_new = numbers
    stack = ensemble.StackingRegressor(regressors, KNeighborsRegressor(1)).fit(X, y)
    assert covered(y_new, *stack.predict_interval(X_new, 0.9).T).mean() > 0.84


@pytest.mark.parametrize("name", ["stack", "bag"])
def test_each_of_several_targets_is_treated_as_if_alone(numbers, regressors, name):
    X, y, X_new, _ = numbers
    model = (
        ensemble.StackingRegressor(regressors)
        if name == "stack"
        else ensemble.BaggingRegressor(Ridge(), random_state=0)
    )
    bounds = clone(model).fit(X, np.column_stack([y, y**2])).predict_interval(X_new)
    assert_allclose(bounds[:, 1], model.fit(X, y**2).predict_interval(X_new))


def test_a_stack_takes_several_columns_of_labels(labels, classifiers):
    X, y, X_new, _ = labels
    other, stack = np.where(X[:, 0] > 0, "up", "down"), ensemble.StackingClassifier(classifiers[1:3], cv=2)
    together = clone(stack).fit(X, np.column_stack([y, other]))
    assert_array_equal(together.predict(X_new)[:, 1], stack.fit(X, other).predict(X_new))
    assert [proba.shape[1] for proba in together.predict_proba(X_new)] == [3, 2]


def test_boosting_stops_at_the_round_of_least_held_out_loss(numbers):
    X, y, *_ = numbers
    noise = np.random.default_rng(0).normal(size=len(y))
    on_signal, on_noise = (
        ensemble.BoostingRegressor(40, patience=5, cv=3).fit(X, target) for target in (y, noise)
    )
    assert on_noise.best_round_ < 5 < 25 < on_signal.best_round_
    assert on_noise.estimator_.n_iter_ == on_noise.best_round_ == on_noise.validation_loss_.argmin() + 1


def test_boosting_does_not_depend_on_the_targets_units(numbers):
    X, y, *_ = numbers
    rounds = [
        ensemble.BoostingRegressor(12, patience=3, cv=2).fit(X, y * unit).best_round_ for unit in (1, 1e-7)
    ]
    assert rounds == [12, 12]


def test_adaboost_stages_are_scikit_learns(numbers):
    X, y, _, _ = numbers
    train, test = np.split(np.arange(len(y)), [100])
    peer = AdaBoostRegressor(n_estimators=8, random_state=0).fit(X[train], y[train])
    stages = np.array(list(peer.staged_predict(X[test])))
    for rounds, stage in enumerate(stages, start=1):
        model = ensemble.AdaBoostRegressor(n_estimators=rounds, early_stopping=False, cv=[(train, test)])
        assert_allclose(model.fit(X, y).oof_prediction_[test], stage)
    assert_allclose(model.validation_loss_, ((stages - y[test]) ** 2).mean(axis=1))


@pytest.mark.parametrize(
    "model",
    [ensemble.ForestClassifier(), ensemble.AdaBoostClassifier(n_estimators=15, cv=3)],
    ids=["forest", "ada"],
)
def test_calibration_improves_the_probabilities_of_new_rows(labels, model):
    X_new, y_new, X, y = labels
    raw, calibrated = (clone(model).set_params(calibrate=choice).fit(X, y) for choice in (False, True))
    proba = calibrated.predict_proba(X_new)
    assert log_loss(y_new, proba) < log_loss(y_new, raw.predict_proba(X_new))
    assert abs(proba.max(axis=1).mean() - calibrated.score(X_new, y_new)) < 0.08


def test_a_small_forest_is_left_uncalibrated(labels):
    assert ensemble.ForestClassifier(15).fit(*labels[:2]).calibrator_ is None
    assert ensemble.ForestClassifier(45, max_depth=1).fit(*labels[:2]).calibrator_ is not None


def test_a_saved_bag_does_not_carry_its_training_inputs(numbers):
    X, y, *_ = numbers
    assert X[0].tobytes() not in pickle.dumps(ensemble.ForestRegressor(3).fit(X, y))


def test_calibration_keeps_the_effect_of_class_weights(labels):
    X, y, X_new, _ = labels
    plain, weighted = (
        ensemble.ForestClassifier(20, calibrate=True, class_weight=weight).fit(X, y)
        for weight in (None, {"red": 6})
    )
    assert np.mean(weighted.predict(X_new) == "red") > np.mean(plain.predict(X_new) == "red") + 0.1


def test_a_forest_records_its_training_range(numbers):
    X, y, *_ = numbers
    forest = ensemble.ForestRegressor(3).fit(X, y)
    assert_array_equal(forest.input_range_, [X.min(axis=0), X.max(axis=0)])
    assert_array_equal(forest.target_range_, [y.min(), y.max()])


def test_warm_start_adds_the_members_that_one_fit_would_have(numbers):
    X, y, X_new, _ = numbers
    forest = ensemble.ForestRegressor(4, warm_start=True).fit(X, y)
    first = forest.estimators_[0]
    forest.set_params(n_estimators=9).fit(X, y)
    assert forest.estimators_[0] is first
    assert_array_equal(
        forest.predict_interval(X_new), ensemble.ForestRegressor(9).fit(X, y).predict_interval(X_new)
    )
    with pytest.raises(InputError, match="same rows"):
        forest.fit(X, -y)


def test_results_do_not_depend_on_the_number_of_threads(numbers, regressors):
    X, y, X_new, _ = numbers
    for model in (ensemble.ForestRegressor(20), ensemble.StackingRegressor(regressors)):
        expected = clone(model).set_params(n_jobs=1).fit(X, y).predict(X_new)
        with threadpool_limits(2, "blas"):
            assert_array_equal(model.fit(X, y).predict(X_new), expected)
