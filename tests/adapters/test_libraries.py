"""Outside libraries' real models. CatBoost and NGBoost are heavy, and run in benchmarks/libraries.py."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from crepes import WrapRegressor
from lightgbm import LGBMRegressor
from mapie.regression import SplitConformalRegressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import BayesianRidge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

from benchmarks.library_cases import CASES, ENDS, LEVEL, NUMBERS, SAVED, TRAIN, X, Y, Z
from benchmarks.library_checks import LATER, NEW, check_command, check_saved, check_stated, importable
from calibrant import CalibratedRegressor, audit, audit_table, load_model, save_model
from calibrant.cli import main
from calibrant.core.errors import InputError
from calibrant.forecasts import forecast_of

# MAPIE and crepes hand arrays to models that they fitted on frames.
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

LIGHT = ["lightgbm", "xgboost", "statsmodels", "mapie", "crepes", "quantile_forest"]
FEW = {"n_estimators": 20, "n_jobs": 1}


@cache
def cases(library):
    return CASES[library]()


@pytest.mark.parametrize("library", LIGHT)
def test_what_is_audited_is_what_the_library_states(library):
    for case in cases(library).values():
        check_stated(case)


@pytest.mark.parametrize("library", sorted(set(LIGHT) & set(SAVED)))
def test_boosters_are_saved_in_their_own_format(library, tmp_path):
    for case in cases(library).values():
        check_saved(case, tmp_path)


@pytest.mark.parametrize(
    ("library", "name"),
    [
        ("lightgbm", "quantile"),
        ("lightgbm", "binary booster"),
        ("xgboost", "booster"),
        ("statsmodels", "formula"),
        ("mapie", "split sets"),
    ],
)
def test_the_command_audits_it_and_later_rows_get_what_the_repair_states(library, name, tmp_path):
    check_command(cases(library)[name], tmp_path, library in SAVED)


@pytest.mark.parametrize(
    ("library", "name"), [("lightgbm", "quantile"), ("xgboost", "quantiles"), ("mapie", "cross quantiles")]
)
def test_a_level_that_a_model_does_not_state_is_refused_with_its_own(library, name):
    case = cases(library)[name]
    with pytest.raises(InputError, match="built for 90% intervals, not 95%"):
        audit(case.model, NEW[case.columns], NEW["price"])


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_a_native_boosters_training_rows_do_not_flatter_it(library):
    if library == "lightgbm":
        booster = LGBMRegressor(learning_rate=0.5, min_child_samples=3, verbose=-1, **FEW).fit(X, Y).booster_
    else:
        booster = XGBRegressor(learning_rate=0.5, **FEW).fit(X, Y).get_booster()
    own, new = (audit_table(rows, "price", model=booster, repair=False) for rows in (TRAIN, NEW))
    assert own.mean_width == pytest.approx(new.mean_width, rel=0.2)
    assert not any("trained on these rows" in note for note in new.notes)


def test_a_quantile_forest_predicts_its_median_whatever_its_default():
    forest = cases("quantile_forest")["forest"].model
    np.testing.assert_array_equal(forecast_of(forest, X).prediction, forest.predict(X, quantiles=0.5))


def test_a_model_that_cannot_be_saved_is_refused_before_the_table_is_read(tmp_path, capsys):
    with importable(cases("statsmodels")["ols"].model) as name:
        options = ["--target", "price", "--model", name, "--save", str(tmp_path / "m.calibrant")]
        assert main(["audit", str(tmp_path / "absent.csv"), *options]) == 2
    assert "Cannot save this model" in capsys.readouterr().err


def test_a_saved_model_keeps_no_setting_that_names_a_file(tmp_path):
    save_model(LGBMRegressor(verbose=-1, output_model="elsewhere.txt", **FEW).fit(X, Y), tmp_path / "m")
    settings = load_model(tmp_path / "m").get_params()
    assert "output_model" not in settings and settings["importance_type"] == "split"


WRAPPERS = {
    "pipeline": lambda model: make_pipeline(StandardScaler(), model),
    "search": lambda model: GridSearchCV(
        make_pipeline(StandardScaler(), model), {}, cv=2, scoring=lambda *_: 0
    ),
    "transform": lambda model: TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(
    "model",
    [
        BayesianRidge(),
        LGBMRegressor(verbose=-1, **FEW),
        XGBRegressor(objective="reg:quantileerror", quantile_alpha=ENDS, **FEW),
    ],
    ids=["deviation", "learns quantiles", "has quantiles"],
)
def test_cqr_takes_a_model_inside_any_wrapper(wrapper, model):
    repair = CalibratedRegressor(WRAPPERS[wrapper](model), method="cqr", level=LEVEL, calibration_share=0.6)
    lower, upper = repair.fit(NEW[NUMBERS], NEW["price"]).predict_interval(LATER[NUMBERS]).T
    assert np.mean((lower <= LATER["price"]) & (LATER["price"] <= upper)) == pytest.approx(LEVEL, abs=0.04)


def test_bounds_pass_through_a_target_transform_even_a_falling_one():
    model = TransformedTargetRegressor(BayesianRidge(), func=np.log, inverse_func=np.exp).fit(X, Y)
    np.testing.assert_allclose(forecast_of(model, X).bounds, np.exp(forecast_of(model.regressor_, X).bounds))
    quantile = LGBMRegressor(objective="quantile", alpha=LEVEL, verbose=-1, **FEW)
    model = TransformedTargetRegressor(quantile, func=np.negative, inverse_func=np.negative).fit(
        Z, TRAIN["price"]
    )
    forecast = forecast_of(model, Z, LEVEL)
    assert np.isposinf(forecast.upper).all()
    np.testing.assert_allclose(forecast.lower, model.predict(Z))


@pytest.mark.parametrize("library", ["mapie", "crepes"])
def test_codes_that_the_inner_model_knows_as_text_are_read_as_text(library, tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"shop": pd.Categorical(rng.choice(["01", "02", "10"], 1500)), "x": rng.random(1500)})
    y = 10 * rows["shop"].cat.codes + rng.normal(size=1500)
    inner = LGBMRegressor(learning_rate=0.3, verbose=-1, **FEW).fit(rows[:500], y[:500])
    if library == "mapie":
        model = SplitConformalRegressor(inner, 0.95, prefit=True).conformalize(rows[500:1000], y[500:1000])
    else:
        model = WrapRegressor(inner)
        model.calibrate(rows[500:1000], y[500:1000])
    rows.assign(y=y)[1000:].to_csv(tmp_path / "later.csv", index=False)
    from_file = audit_table(tmp_path / "later.csv", "y", model=model, repair=False)
    assert from_file.rmse == pytest.approx(audit(model, rows[1000:], y[1000:]).rmse)
