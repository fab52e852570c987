import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from calibrant import CalibratedRegressor, GPRegressor, load_model, save_model
from calibrant.core.errors import CalibrantWarning, InputError, LimitError
from calibrant.repair import METHODS, MODELS, make_model
from calibrant.tables import TableEncoder

WEIGHTS_ARE_NO_COUNTS = {"check_sample_weight_equivalence_on_dense_data": "a weight is no number of copies"}


@pytest.mark.filterwarnings("ignore::calibrant.core.errors.CalibrantWarning")
@parametrize_with_checks(
    [CalibratedRegressor(cv=2), CalibratedRegressor(Ridge(), method="cv+")],
    expected_failed_checks=lambda model: {} if model.estimator else WEIGHTS_ARE_NO_COUNTS,
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.fixture
def table(noisy):
    X, y = noisy(200)
    frame = pd.DataFrame({"size": X[:, 0], "age": X[:, 1], "town": np.where(X[:, 2] > 0.5, "Oslo", "Bergen")})
    frame.loc[::17, "age"] = np.nan
    return frame.set_axis(np.arange(200)[::-1] * 2), y


@pytest.mark.parametrize("method", METHODS)
def test_every_method_takes_a_table_nests_its_levels_and_survives_saving(table, method, tmp_path):
    frame, y = table
    by = "town" if method == "per-group" else None
    model = CalibratedRegressor(method=method, by=by, cv=3, calibration_share=0.4).fit(frame, y)
    wide, narrow = model.predict_interval(frame), model.predict_interval(frame, level=0.8)
    assert np.isfinite(wide).all()
    assert (wide[:, 0] <= narrow[:, 0]).all() and (narrow[:, 1] <= wide[:, 1]).all()
    assert sum(option["chosen"] for option in model.candidates_) == 1
    save_model(model, tmp_path / "model.calibrant")
    loaded = load_model(tmp_path / "model.calibrant")
    np.testing.assert_allclose(loaded.predict_interval(frame[["town", "age", "size"]]), wide, atol=1e-9)
    assert loaded.describe() == model.describe()


@pytest.mark.parametrize("name", MODELS)
def test_named_models_have_intervals_before_and_after(table, name):
    frame, y = table
    model = CalibratedRegressor(make_model(name)).fit(frame[:80], y[:80])
    assert model.raw_model_.predict_interval(frame).shape == model.predict_interval(frame).shape == (200, 2)
    np.testing.assert_allclose(model.predict(frame), model.raw_model_.predict(frame), atol=1e-9)


def test_pipelines_get_their_own_kind_of_input(table):
    frame, y = table
    on_frame = CalibratedRegressor(make_pipeline(TableEncoder(), Ridge())).fit(frame, y)
    assert list(on_frame.feature_names_in_) == ["size", "age", "town"]
    on_text = CalibratedRegressor(make_pipeline(CountVectorizer(), Ridge())).fit(list(frame.town), y)
    assert np.isfinite(on_text.predict_interval(["Oslo", "Tromsø"])).all()


@pytest.mark.parametrize("model", [RandomForestRegressor(40, random_state=1), GPRegressor(), Ridge()])
def test_a_fitted_model_is_kept_and_calibrated_on_all_new_rows(noisy, model, recwarn):
    model.fit(*noisy(300, 1))
    repaired = CalibratedRegressor(model, method="split").fit(*noisy(200))
    assert repaired.raw_model_ is model
    assert "200 given rows" in repaired.describe()
    assert not recwarn.list


@pytest.mark.parametrize("model", [RandomForestRegressor(40, random_state=1), ExtraTreesRegressor(20)])
@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -1), slice(250)])
def test_a_fitted_model_is_never_calibrated_on_its_training_errors(noisy, coverage, model, rows):
    X, y = noisy(400)
    model.fit(X, y)
    with pytest.warns(CalibrantWarning, match="was trained on these rows"):
        repaired = CalibratedRegressor(model, method="split", cv=3).fit(X[rows], y[rows])
    X_new, y_new = noisy(2000, 1)
    assert repaired.raw_model_ is model
    assert 0.92 < coverage(repaired.predict_interval(X_new), y_new) < 0.985


def test_a_fitted_process_is_repaired_on_its_own_rows_in_closed_form(noisy):
    X, y = noisy(300)
    process = GPRegressor().fit(X, y)
    repaired = CalibratedRegressor(process, method="loo").fit(X, y)
    assert repaired.raw_model_ is process
    assert "300 leave-one-out rows" in repaired.describe()
    from_moments = repaired.interval_from(*process.predict(X, return_std=True))
    np.testing.assert_array_equal(from_moments, repaired.predict_interval(X))


def test_a_fitted_model_is_fitted_again_only_on_request_or_with_a_warning(noisy, recwarn):
    X, y = noisy(100)
    model = Ridge().fit(X, -y)
    assert CalibratedRegressor(model, prefit=False).fit(X, y).score(X, y) > 0.5
    assert not recwarn.list
    with pytest.warns(CalibrantWarning, match="fresh copies"):
        CalibratedRegressor(model, method="cv+").fit(X, y)
    assert model.score(X, -y) > 0.5


def test_anything_with_predict_can_be_calibrated(noisy):
    class Rule:
        def predict(self, X):
            return 3 * X[:, 0]

    X, y = noisy(100)
    np.testing.assert_array_equal(CalibratedRegressor(Rule()).fit(X, y).predict(X), 3 * X[:, 0])


@pytest.mark.parametrize(
    ("settings", "fit", "message"),
    [
        ({"method": "cv"}, {}, "Did you mean 'cv\\+'"),
        ({"level": 95}, {}, "between 0 and 1"),
        ({"estimator": "forest"}, {}, "must be a regressor"),
        ({"estimator": LogisticRegression()}, {}, "predicts classes"),
        ({"method": "per-group"}, {}, "by="),
        ({"by": 7}, {}, "from 0 to 2"),
        ({"cv": [(range(30), range(30, 60))]}, {}, "from 0 to 49"),
        ({"cv": [(range(30), range(-20, 0))]}, {}, "from 0 to 49"),
        ({"prefit": True}, {}, "needs a fitted estimator"),
        ({"estimator": Ridge(), "prefit": True}, {}, "needs a fitted estimator"),
        ({"estimator": Ridge(), "method": "cqr"}, {}, "learns quantiles"),
        ({"estimator": Ridge(), "method": "loo"}, {}, "closed form"),
        ({"estimator": FrozenEstimator(Ridge().fit([[0] * 3], [0])), "method": "cv+"}, {}, "rules out"),
        ({"method": "jackknife+"}, {"time": np.arange(50)}, "later rows"),
        ({}, {"groups": [1, 2]}, "one value for each"),
        ({}, {"groups": np.ones(50)}, "at least 2 groups"),
    ],
)
def test_bad_settings_name_the_remedy(noisy, settings, fit, message):
    with pytest.raises(InputError, match=message):
        CalibratedRegressor(**settings).fit(*noisy(50), **fit)


def test_listed_splits_may_be_masks_and_count_the_rows_as_given(noisy):
    X, y = noisy(90)
    weight, fold = np.arange(90) >= 10, np.arange(90) % 3
    masks = [(fold != number, fold == number) for number in range(3)]
    positions = [[np.flatnonzero(side[weight]) for side in pair] for pair in masks]
    masked = CalibratedRegressor(Ridge(), method="cv+", cv=masks).fit(X, y, sample_weight=weight)
    listed = CalibratedRegressor(Ridge(), method="cv+", cv=positions).fit(X[weight], y[weight])
    np.testing.assert_allclose(masked.predict_interval(X), listed.predict_interval(X))


def test_thousands_of_refits_are_refused(noisy):
    with pytest.raises(LimitError, match="cv\\+"):
        CalibratedRegressor(Ridge(), method="jackknife+").fit(*noisy(5001))


def test_the_default_serves_several_targets_and_survives_saving(noisy, coverage, tmp_path):
    (X, y), (X_new, y_new) = noisy(250), noisy(2000, 1)
    model = CalibratedRegressor().fit(X, np.column_stack([y, 10 * X[:, 2] + y]))
    save_model(model, tmp_path / "model.calibrant")
    bounds = load_model(tmp_path / "model.calibrant").predict_interval(X_new)
    np.testing.assert_allclose(bounds, model.predict_interval(X_new), atol=1e-9)
    np.testing.assert_allclose(
        coverage(bounds, np.column_stack([y_new, 10 * X_new[:, 2] + y_new])), 0.95, atol=0.04
    )
    assert model.raw_model_.predict(X_new, return_std=True)[1].shape == (2000, 2)
