import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from calibrant import CalibratedClassifier, CalibratedRegressor, audit_table, load_model, save_model, update
from calibrant.core.dependence import Dependence
from calibrant.core.errors import InputError
from calibrant.forecasts import Checks
from calibrant.forecasts.monitor import Monitor
from calibrant.repair import PredictionRepair


def rows(n, seed, noise=1.0, bias=0.0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 10, n).round(3)
    return pd.DataFrame({"x": x, "y": (2 * x + bias + noise * rng.normal(size=n)).round(3)})


def covered(model, table):
    lower, upper = model.predict_interval(table).T
    return table["y"].between(lower, upper).mean()


@pytest.fixture(scope="module")
def model():
    return audit_table(rows(1000, 0), "y", keep_model=True).model


def first_alarm(rates, rng):
    monitor = Monitor()
    for month, rate in enumerate(rates):
        checks = Checks(rng.random(200) < rate, np.full(200, 0.05), np.zeros(200), Dependence())
        if (monitor := monitor.after("", [checks])).periods[-1].alarm:
            return month
    return None


def test_five_valid_years_seldom_raise_an_alarm_and_a_late_fall_is_caught_soon():
    rng = np.random.default_rng(0)
    alarms = [first_alarm([0.05] * 60 + [0.15] * 3, rng) for _ in range(60)]
    assert np.mean([month is not None and month < 60 for month in alarms]) <= 0.05
    assert np.mean([month is not None and month >= 60 for month in alarms]) >= 0.9


@pytest.mark.parametrize("change", [{"noise": 2}, {"bias": 2}])
def test_a_change_raises_the_alarm_and_is_then_followed(model, change):
    later = rows(3000, 2, **change)
    result = update(model, rows(400, 1, **change))
    assert result.alarm and result.audit.verdict == "overconfident"
    assert covered(model, later) < 0.75 and 0.92 < covered(result.model, later) < 0.98
    assert not update(result.model, later[:200]).alarm


def test_the_same_outcomes_count_once(model):
    january, february = rows(200, 1), rows(150, 2)
    first = update(model, january)
    again = update(first.model, january.sample(frac=1, random_state=0).assign(exported="today"))
    assert (again.n, again.n_repeated, again.history) == (0, 200, first.history)
    np.testing.assert_array_equal(
        again.model.predict_interval(february), first.model.predict_interval(february)
    )
    everything = update(first.model, pd.concat([rows(1000, 0), january, february]))
    assert (everything.n, [period.n for period in everything.history]) == (150, [200, 150])


def test_equal_rows_of_a_coarse_table_are_new_cases():
    tables = [rows(400, seed).floordiv(4) for seed in range(3)]
    model = CalibratedRegressor(Ridge()).fit(tables[0][["x"]], tables[0]["y"])
    first = update(model, tables[1])
    assert (
        first.n >= 398 and update(first.model, tables[2]).n >= 398 and update(first.model, tables[1]).n == 0
    )


def test_in_time_an_update_moves_the_level_and_narrows_the_next_intervals():
    rng = np.random.default_rng(0)
    table = rows(700, 0).assign(day=pd.date_range("2024-01-01", periods=700))
    table["y"] += rng.normal(size=700).cumsum()
    model = audit_table(table[:500], "y", keep_model=True).model
    result = update(model, table[500:690])
    assert [period.label for period in result.history][:2] == ["2025-05", "2025-06"]
    stale, fresh = (own.predict_interval(table[690:]) for own in (model, result.model))
    assert np.diff(fresh).mean() < 0.4 * np.diff(stale).mean() and covered(result.model, table[690:]) >= 0.8


def test_a_classifier_is_watched_too():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=3000)})
    y = pd.Series(
        np.where(rng.logistic(size=3000) < X["x"] - 2 + 1.5 * (np.arange(3000) >= 2000), "bad", "good")
    )
    calm = update(CalibratedClassifier().fit(X[:1500], y[:1500]), X[1500:2000], y[1500:2000])
    assert not calm.alarm and update(calm.model, X[2000:], y[2000:]).alarm


def test_the_command_keeps_the_history_and_is_a_gate(model, run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(model, "0.model")
    rows(200, 1).to_csv("calm.csv", index=False)
    rows(300, 2, noise=2).to_csv("wild.csv", index=False, sep=";", decimal=",")
    assert run("update", "0.model", "calm.csv", "--save", "1.model", "--strict", "--no-report").status == 0
    done = run(
        "update", "1.model", "wild.csv", "--save", "2.model", "--strict", "--json", "--report", "r.html"
    )
    assert done.status == 1 and [period["alarm"] for period in json.loads(done.out)["history"]] == [
        False,
        True,
    ]
    assert (
        len(load_model("2.model").predictor_.monitor.periods) == 2
        and "<svg" in (tmp_path / "r.html").read_text()
    )
    assert run("update", "1.model", "wild.csv", "--save", "1.model").status == 2


def test_a_plain_model_or_a_missing_target_names_the_remedy(model):
    table = rows(50, 0)
    with pytest.raises(InputError, match="Repair it first"):
        update(Ridge().fit(table[["x"]], table["y"]), table)
    with pytest.raises(InputError, match="no column 'y'"):
        update(model, table[["x"]])


def test_new_cases_that_equal_old_ones_by_chance_count_and_a_growing_file_counts_once():
    tables = [rows(n, seed).round(1) for seed, n in enumerate([3000, 200, 200])]
    model = PredictionRepair(mean="x").fit(tables[0][["x"]], tables[0]["y"])
    first = update(model, tables[1])
    assert tables[1].merge(tables[0].drop_duplicates()).shape[0] > 60 and first.n == 200
    assert update(first.model, pd.concat(tables)).n == pytest.approx(200, abs=2)


def wandering(seed, n):
    rng = np.random.default_rng(seed)
    y = 1.5 * rng.normal(size=n).cumsum() + 4 * rng.normal(size=n)
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=n), "guess": 0.0, "y": y})
    return table, PredictionRepair(mean="guess").fit(table[["day", "guess"]][:800], table["y"][:800])


def test_a_wandering_level_raises_no_alarm_but_a_break_does():
    for seed in range(3):
        table, model = wandering(seed, 1190)
        for start in range(800, 1160, 30):
            result = update(model, table[start : start + 30])
            model = result.model
            assert not result.alarm
        assert update(model, table[1160:].eval("y = y + 100")).alarm


def test_an_update_remembers_the_groups():
    rng = np.random.default_rng(0)
    who = np.arange(200).repeat(10)
    table = pd.DataFrame({"patient_id": who, "low": -1.0, "high": 1.0, "y": rng.normal(size=200)[who]})
    table["y"] += 0.1 * rng.normal(size=2000)
    model = audit_table(table[:1000], "y", lower="low", upper="high", keep_model=True).model
    assert update(model, table[1000:]).audit.judgement.effective_n < 250


def test_valid_given_intervals_whose_rows_miss_by_the_day_raise_no_alarm():
    rng = np.random.default_rng(1)
    day = np.arange(260).repeat(40)
    table = pd.DataFrame({"day": day, "low": -1.96, "high": 1.96})
    table["y"] = 0.8 * rng.normal(size=260)[day] + 0.6 * rng.normal(size=len(day))
    past = table[day < 200]
    model = PredictionRepair("low", "high").fit(past.drop(columns="y"), past["y"], time=past["day"])
    assert model.method_ == "as given"
    for today in range(200, 230):
        result = update(model, table[day == today])
        model = result.model
        assert not result.alarm


@pytest.mark.parametrize("most", [None, 42_000])
def test_a_long_file_names_the_rows_that_its_repair_learned_from_and_none_of_its_rows_is_news(most):
    table = rows(45_000, 3).assign(low=lambda own: 2 * own.x - 1, high=lambda own: 2 * own.x + 1)
    result = audit_table(table, "y", lower="low", upper="high", train_rows=most, keep_model=True)
    assert result.n == 45_000 and any("learned from 40,000 rows" in note for note in result.notes)
    assert update(result.model, table).n_repeated == 45_000
