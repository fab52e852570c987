"""What `evaluate` recommends, and that the saved winner gives what was stated."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge

from calibrant import evaluate_table
from calibrant.core.errors import InputError
from calibrant.store import load_model, save_model


def rows(n, seed=0, classes=False):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n), "c": rng.choice(["x", "y"], n)})
    y = 2 * frame["a"] + (frame["c"] == "x") + rng.normal(size=n)
    return frame.assign(y=np.where(y > 1.5, "sick", "well") if classes else y)


@pytest.mark.parametrize(
    ("kind", "models"), [("numbers", "default"), ("classes", "default"), ("costs", "linear")]
)
def test_each_command_takes_what_another_gives(run, tmp_path, monkeypatch, kind, models):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["train.csv", "new.csv"]):
        rows(400, seed, kind != "numbers").to_csv(name, index=False)
    (tmp_path / "costs.csv").write_text("truth,well,sick\nsick,4,0\nwell,0,1\n")

    def result(*arguments):
        done = run(*arguments, "--json")
        assert done.status == 0, done.err
        return json.loads(done.out)

    costs = ["--costs", "costs.csv"] * (kind == "costs")
    chosen = result("evaluate", "train.csv", "--target", "y", "--models", models, "--save", "winner", *costs)
    assert chosen["audit"]["n"] == chosen["n_test"]
    assert result("audit", "train.csv", "--target", "y", "--model", chosen["name"])["n"] == 400
    audited = result("audit", "new.csv", "--target", "y", "--model", "winner")
    assert audited["verdict"] in ("holds", "inconclusive")
    assert run("predict", "winner", "new.csv", "--out", "out.csv").status == 0
    score = "interval_score" if kind == "numbers" else "log_loss"
    assert result("audit", "out.csv", "--target", "y")[score] == pytest.approx(audited[score], rel=1e-4)
    news = result("update", "winner", "new.csv", "--save", "updated")
    assert (news["n"], news["alarm"]) == (400, False)
    assert run("predict", "updated", "new.csv", "--out", "again.csv").status == 0
    if costs:
        again = pd.read_csv("again.csv")
        assert chosen["threshold"] == pytest.approx(0.2)
        assert ((again["probability_sick"] > 0.2) == (again["prediction"] == "sick")).all()


def test_a_rare_class_is_judged_by_a_proper_score(data_folder):
    result = evaluate_table(data_folder / "probabilities/lending-table.csv.gz", "Class", max_rows=2000)
    assert (result.measure_name, result.beats_baseline) == ("log loss", True)
    assert result.thresholds[0].event == "bad"
    assert result.thresholds[0].auc > 0.7


def test_a_large_lead_is_clear(data_folder):
    result = evaluate_table(
        data_folder / "tables/concrete.txt", 9, models=["linear", "tree", "gradient-boosting"]
    )
    assert result.comparison.winner == "gradient-boosting"
    assert "clearly better than each" in result.recommendation


def test_the_winner_keeps_up_with_a_default_booster_on_many_categories(data_folder):
    frame = pd.read_csv(data_folder / "tables/ames.csv.gz").sample(frac=1, random_state=0)
    frame = frame.astype(dict.fromkeys(frame.select_dtypes(exclude="number"), "category"))
    train, (X, y) = frame[:1000], (frame[1000:].drop(columns="Sale_Price"), frame["Sale_Price"][1000:])
    ours = evaluate_table(train, "Sale_Price", refit=True).model
    peer = HistGradientBoostingRegressor().fit(train[X.columns], train["Sale_Price"])
    errors = [metrics.root_mean_squared_error(y, model.predict(X)) for model in (ours, peer)]
    assert errors[0] < 1.03 * errors[1]


def test_curves_agree_with_scikit_learn_and_with_the_decisions():
    frame = rows(1000, classes=True).assign(day=np.arange(1000))
    result = evaluate_table(frame, "y", time="day", models="linear", costs=[[0, 3], [1, 0]])
    test, (curve,) = frame[800:], result.thresholds
    chance, sick = result.model.predict_proba(test[result.inputs])[:, 0], test["y"] == "sick"
    assert curve.auc == pytest.approx(metrics.roc_auc_score(sick, chance))
    used = curve.table.set_index("threshold").loc[0.25]
    assert used["precision"] == pytest.approx(metrics.precision_score(sick, chance > 0.25))
    assert used["recall"] == pytest.approx(result.errors.by_class[0].sensitivity.value)
    assert used["cost"] == pytest.approx(result.measure.model.value)
    page = result.to_html()
    assert all(words in page for words in ("ROC", "Precision and recall", "threshold of 0.25", "Your costs"))


@pytest.mark.parametrize(
    ("metric", "name"), [("auc", "1 − AUC"), ("accuracy", "error rate"), ("brier", "Brier score")]
)
def test_a_metric_chooses_and_is_reported(metric, name):
    result = evaluate_table(rows(300, classes=True), "y", metric=metric)
    assert (result.measure_name, result.beats_baseline) == (name, True)
    assert (
        result.measure.model.low < result.corrected.high and result.corrected.low < result.measure.model.high
    )


def test_classes_get_a_polynomial():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    frame["y"] = rng.random(400) < special.expit(4 * frame["a"] * frame["b"])
    assert evaluate_table(frame, "y", models="linear,polynomial,tree").winner == "a polynomial (degree 2)"


def test_groups_are_noticed_and_new_ones_get_what_was_stated():
    def sites(seed):
        rng, site = np.random.default_rng(seed), np.repeat(np.arange(150), 8)
        size, x = rng.normal(size=150)[site], rng.normal(size=1200)
        y = x + 2 * rng.normal(size=150)[site] + rng.normal(0, 0.3, 1200)
        return pd.DataFrame({"site_id": [f"s{seed}-{own}" for own in site], "size": size, "x": x, "y": y})

    models, new = ["linear", "gradient-boosting"], sites(1)
    result = evaluate_table(sites(0), "y", models=models, refit=True)
    stated = result.model.predict_forecast(new[result.inputs])
    assert result.measure.model.low < np.std(stated.prediction - new["y"]) < result.measure.model.high
    assert new["y"].between(stated.lower, stated.upper).mean() > 0.9
    mixed = evaluate_table(sites(0), "y", models=models, independent=True)
    assert (result.name, mixed.name) == ("linear", "gradient-boosting")  # which only recalls the sites


def test_time_is_noticed_and_later_rows_get_what_was_stated():
    frame = rows(1100).assign(date=pd.date_range("2020-01-01", periods=1100))
    frame["y"] += 0.02 * np.arange(1100)
    result, later = evaluate_table(frame[:1000], "y", cv=2, refit=True), frame[1000:]
    assert "200 later rows" in result.recommendation
    stated = result.model.predict_forecast(later[result.inputs])
    assert metrics.root_mean_squared_error(later["y"], stated.prediction) < 1.15 * result.measure.model.high
    assert later["y"].between(stated.lower, stated.upper).mean() > 0.88


def test_a_column_computed_from_the_outcome_is_no_input():
    frame = rows(200).assign(exp_y=lambda own: np.exp(own["y"]))
    result = evaluate_table(frame, "y", models="linear")
    assert result.inputs == ["a", "b", "c"]
    assert "Left out as computed from y: exp_y." in result.recommendation
    assert evaluate_table(frame, "y", models="linear", features=["a", "exp_y"]).leaks[0].columns == ("exp_y",)


def test_a_very_wide_table_is_screened_and_the_winner_gives_what_was_stated():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 200))).add_prefix("x")
    y = X["x3"] ** 2 + X["x150"] + np.random.default_rng(1).normal(size=1500)
    result = evaluate_table(
        X.assign(y=y)[:500], "y", models="linear,polynomial,gradient-boosting", refit=True
    )
    stated = result.model.predict_forecast(X[500:])
    assert (
        result.measure.model.low < np.std(stated.prediction - y[500:]) < min(result.measure.model.high, 1.15)
    )
    assert y[500:].between(stated.lower, stated.upper).mean() > 0.92


def test_weights_count_in_the_fit_and_in_the_score():
    frame = rows(600)
    heavy = np.arange(600) % 2 == 0
    frame = frame.assign(y=frame["y"].where(heavy, -frame["y"]), w=np.where(heavy, 1000, 1))
    assert evaluate_table(frame, "y", models="linear", weight="w").measure.model.value < 1.3
    assert not evaluate_table(frame, "y", models="linear", exclude=["w"]).beats_baseline


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize(
    ("library", "family", "settings"),
    [
        ("lightgbm", "LGBM", {"verbose": -1, "n_estimators": 30, "n_jobs": 1}),
        ("xgboost", "XGB", {"n_estimators": 10, "n_jobs": 1}),
        (
            "catboost",
            "CatBoost",
            {"iterations": 20, "verbose": 0, "thread_count": 1, "allow_writing_files": False},
        ),
    ],
)
def test_a_boosting_library_can_win_and_be_saved(library, family, settings, classes, tmp_path):
    make = getattr(pytest.importorskip(library), family + ("Classifier" if classes else "Regressor"))
    frame = rows(200, classes=classes)
    frame["y"] = (frame["y"] == "sick").astype(int) if classes else frame["y"]
    result = evaluate_table(frame, "y", models=[make(**settings)], cv=2)
    assert result.beats_baseline
    save_model(result.model, tmp_path / "winner", parts_only=True)
    X = frame[result.inputs]
    np.testing.assert_allclose(load_model(tmp_path / "winner").predict(X), result.model.predict(X), atol=1e-5)


def test_your_own_model_competes(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows(200).to_csv("rows.csv", index=False)
    done = run(
        "evaluate",
        "rows.csv",
        "--target",
        "y",
        "--models",
        "tree",
        "sklearn.linear_model:Ridge",
        "--save",
        "own",
        "--no-report",
    )
    assert done.out.startswith("Use Ridge to predict y.")
    again = run("evaluate", "rows.csv", "--target", "y", "--models", "tree", "own", "--no-report")
    assert again.out.startswith("Use own to predict y.")
    assert evaluate_table(rows(200), "y", models={"linear": Ridge()}).name == "your linear"
    with pytest.raises(InputError, match="predicts classes"):
        evaluate_table(rows(200), "y", models=[LogisticRegression()])


def test_a_result_pickles_whatever_reported_its_progress():
    result = evaluate_table(rows(100), "y", models="linear", progress=lambda stage: None)
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
