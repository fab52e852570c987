"""What an audit states about its repair is what the saved model delivers."""

import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.delivery import stated_and_delivered
from benchmarks.delivery_cases import CASES
from calibrant import audit_table, load_model, save_model, update
from calibrant.core.errors import InputError
from calibrant.models.table_sample import Roles, table_sample
from calibrant.repair import PredictionRepair
from calibrant.stats.scores import covered, interval_score


@pytest.mark.parametrize("name", CASES)
def test_the_saved_model_delivers_what_was_stated_and_is_not_merely_wide(name):
    runs = []
    for seed in range(3):
        past, later, options = CASES[name](np.random.default_rng(seed))
        result, bounds = stated_and_delivered(past, later, **options)
        y, truth = later["y"].to_numpy(), later[["true_low", "true_high"]].to_numpy().T
        ours, best = (interval_score(y, *own, 0.95).mean() for own in (bounds, truth))
        runs.append([result.repaired.coverage, covered(y, *bounds).mean(), ours / best])
    stated, delivered, relative_score = np.mean(runs, axis=0)
    assert delivered >= max(0.91, stated - 0.035)
    assert relative_score < (4 if name == "larger_inputs" else 1.4)


def test_a_prediction_follows_the_trend_and_its_interval_widens_with_time():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"week": np.arange(330), "y": 0.5 * np.arange(330) + rng.normal(size=330).cumsum()})
    for model in (None, "boosting"):
        repair = audit_table(table[:300], "y", time="week", model=model, keep_model=True).model
        prediction, (lower, upper) = repair.predict(table), repair.predict_interval(table).T
        assert ((lower <= prediction) & (prediction < upper)).all()
        assert prediction[-1] - prediction[300] > 7 and (np.diff((upper - lower)[300:]) > 0).all()
        assert np.abs(prediction - table["y"])[:300].mean() < 2


def test_noticing_is_said_and_can_be_turned_off():
    past, _, _ = CASES["repeat_customers"](np.random.default_rng(0))
    noticed, vouched = (audit_table(past, "y", independent=flag, keep_model=True) for flag in (False, True))
    assert any("same customer" in note for note in noticed.notes)
    assert "customer" not in noticed.model.feature_names_in_ and "customer" in vouched.model.feature_names_in_
    assert vouched.repaired.mean_width < 0.4 * noticed.repaired.mean_width


def test_harmless_dates_and_categories_leave_the_split_alone():
    changed = 0
    for rng in np.random.default_rng(0).spawn(40):
        table = pd.DataFrame({"x": rng.normal(size=400), "town": rng.choice(list("abcdefghij"), 400)})
        table = table.assign(day=pd.date_range("2024-01-01", periods=400), shop_id=rng.integers(30, size=400))
        table["y"] = np.sin(2 * table["x"]) + (table["town"] < "d") + 0.3 * rng.normal(size=400)
        found = table_sample(table, Roles(target="y"))
        changed += (found.time, found.group) != (None, None)
    assert changed <= 2


def test_shops_that_return_stay_an_input_of_a_table_in_time():
    rng = np.random.default_rng(0)
    day, shop = np.divmod(np.arange(3000), 15)
    table = pd.DataFrame(
        {"day": pd.Timestamp(2024, 1, 1) + pd.to_timedelta(day, "D"), "shop_id": shop.astype(str)}
    )
    table["y"] = rng.normal(0, 5, 15)[shop] + rng.normal(size=200).cumsum()[day] + rng.normal(size=3000)
    found = table_sample(table, Roles(target="y"))
    assert (found.time, found.group, "shop_id" in found.sample.X) == ("day", None, True)


DERIVED = {
    "error": lambda t: t["y"] - t["guess"],
    "absolute error": lambda t: (t["y"] - t["guess"]).abs().round(2),
    "percentage error": lambda t: (100 * (t["guess"] / t["y"] - 1)).round(1),
    "rounded error": lambda t: (t["y"] - t["guess"]).round(),
    "error with gaps": lambda t: (t["y"] - t["guess"]).abs().round(1).where(t.index % 3 == 0),
    "per unit": lambda t: (t["y"] / t["size"]).round(3),
    "squared error": lambda t: (t["y"] - t["guess"]) ** 2,
    "logarithm": lambda t: np.log(t["y"]).round(4),
    "other units": lambda t: t["y"] / 1000,
    "band": lambda t: pd.cut(t["y"], [0, 40, 60, 999], labels=["low", "mid", "high"]).astype(str),
    "hit": lambda t: np.where(t["y"].between(t["low"], t["high"]), "yes", "no"),
}


@pytest.mark.parametrize("kind", DERIVED)
def test_a_column_computed_from_the_outcome_is_no_input_unless_it_is_named(kind):
    rng = np.random.default_rng(0)
    size = rng.uniform(30, 80, 400)
    table = pd.DataFrame({"size": size, "guess": size.round(1), "low": size - 2, "high": size + 2})
    table["y"] = (size + rng.normal(0, 2, 400)).round(2)
    table["extra"] = DERIVED[kind](table)
    options = {"lower": "low", "upper": "high", "mean": "guess", "keep_model": True}
    assert "extra" not in audit_table(table, "y", **options).model.feature_names_in_
    assert "extra" in audit_table(table, "y", features=["size", "extra"], **options).model.feature_names_in_
    if kind != "hit":
        assert list(table_sample(table.drop(columns=["low", "high"]), Roles(target="y")).left_out) == [
            "extra"
        ]


def test_strong_inputs_are_not_taken_for_leaks():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"a": rng.uniform(size=500), "b": rng.uniform(size=500), "kind": rng.choice(["p", "q"], 500)}
    )
    table["c"] = rng.normal(0, 0.2, 500)
    for y in (
        table["a"] + 0.001 * rng.normal(size=500),
        table["a"] + table["b"],
        table["a"] + table["c"],
        table["a"] + 0.5 * table["c"] + 0.001 * rng.normal(size=500),
        table["a"] * table["b"],
        table["a"] * table["b"],
        (table["a"] * table["b"]).round(2),
        table["a"] + 9 * (table["kind"] == "p"),
    ):
        assert table_sample(table.assign(y=y), Roles(target="y")).left_out == {}


def test_other_models_bounds_are_no_inputs():
    rng = np.random.default_rng(0)
    level = rng.normal(50, 10, 300)
    table = pd.DataFrame({"y": level + rng.normal(size=300)})
    for name, width in (("ets", 1.0), ("naive", 3.0)):
        table = table.assign(**{name: level, f"{name}-lo-80": level - width, f"{name}-hi-80": level + width})
    result = audit_table(table, "y", lower="ets-lo-80", upper="ets-hi-80", keep_model=True)
    assert result.level == 0.8 and not any("naive" in name for name in result.model.feature_names_in_)


def test_valid_intervals_are_kept_and_the_report_says_so():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 3, 300)
    table = pd.DataFrame({"x": x, "low": -1.96 * x, "high": 1.96 * x, "y": rng.normal(0, x)})
    result = audit_table(table, "y", lower="low", upper="high", keep_model=True)
    assert result.repair.kept_given and result.repaired.interval_score == result.interval_score
    np.testing.assert_allclose(result.model.predict_interval(table), table[["low", "high"]], rtol=1e-12)
    assert (np.diff(result.model.predict_interval(table, 0.8)) < np.diff(table[["low", "high"]])).all()


@pytest.mark.parametrize("side", ["lower", "upper"])
def test_a_lone_bound_is_repaired_on_its_side(side):
    rng = np.random.default_rng(0)
    demand = rng.uniform(20, 100, 4000)
    table = pd.DataFrame(
        {"bound": demand + (2 if side == "upper" else -2), "y": rng.normal(demand, 0.1 * demand)}
    )
    result, (lower, upper) = stated_and_delivered(table[:1000], table[1000:], **{side: "bound"})
    assert result.verdict == "overconfident" and np.isinf(lower if side == "upper" else upper).all()
    assert covered(table["y"][1000:], lower, upper).mean() == pytest.approx(0.95, abs=0.02)


def test_weights_decide_whose_coverage_counts():
    rng = np.random.default_rng(0)
    large = rng.random(6000) < 0.2
    table = pd.DataFrame(
        {"low": -2.0, "high": 2.0, "w": np.where(large, 12.0, 1.0), "y": rng.normal(0, 1 + 2 * large)}
    )
    result, bounds = stated_and_delivered(table[:2000], table[2000:], lower="low", upper="high", weight="w")
    assert result.coverage < 0.7 and result.judgement.effective_n < 800
    assert np.average(covered(table["y"][2000:], *bounds), weights=table["w"][2000:]) == pytest.approx(
        0.95, abs=0.025
    )


def test_each_series_of_a_panel_is_followed_and_a_new_one_is_learned(tmp_path):
    rng = np.random.default_rng(0)
    day, shop = np.divmod(np.arange(220 * 30), 30)
    table = pd.DataFrame({"day": pd.Timestamp(2024, 1, 1) + pd.to_timedelta(day, "D"), "shop": shop})
    table["y"] = rng.normal(size=(220, 30)).cumsum(axis=0).ravel() + rng.normal(size=len(day))
    table = table.assign(guess=0.0, aisle=rng.choice(list("abc"), len(day)))
    past, soon = table[(day < 200) & (shop > 0)], table[(day >= 200) & (day < 210)]
    model = PredictionRepair(mean="guess").fit(past.drop(columns="y"), past["y"], time=past["day"])
    save_model(model, tmp_path / "model", parts_only=True)
    lower, upper = load_model(tmp_path / "model").predict_interval(soon).T
    is_new = soon["shop"].to_numpy() == 0
    assert "each shop," in model.describe() and covered(soon["y"], lower, upper).mean() > 0.9
    assert (upper - lower)[~is_new].mean() < 14 < 30 < (upper - lower)[is_new].mean()
    assert np.diff(update(model, soon).model.predict_interval(table[day == 210])).max() < 10


def test_a_trend_that_bends_is_followed():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"day": np.arange(900), "guess": 0.0})
    y = (table["day"] / 70) ** 2 + 4 * rng.normal(size=900)
    model = PredictionRepair(mean="guess").fit(table[:800], y[:800], time=table["day"][:800])
    assert model.predict(table[899:])[0] == pytest.approx((899 / 70) ** 2, abs=2.5)


def test_shuffled_numbers_are_an_identifier_under_any_name_and_a_measurement_is_none():
    rng = np.random.default_rng(0)
    who, age = rng.permutation(np.arange(80).repeat(10)), rng.integers(20, 80, 800)
    table = pd.DataFrame({"ref": rng.permutation(9000)[who], "age": age})
    table["y"] = np.sin(age / 8) + 0.2 * rng.normal(size=800)
    assert table_sample(table, Roles(target="y")).group is None
    assert (
        table_sample(table.assign(y=table["y"] + rng.normal(size=80)[who]), Roles(target="y")).group == "ref"
    )


def test_copies_are_seen_through_a_timestamp_that_differs_in_every_row():
    rng = np.random.default_rng(0)
    export = pd.DataFrame(rng.normal(size=(100, 3)), columns=["a", "b", "y"])
    table = pd.concat([export.assign(batch=k) for k in range(3)], ignore_index=True)
    table["loaded"] = pd.date_range("2024-01-01", periods=300, freq="s")
    sample = table_sample(table, Roles(target="y")).sample
    assert list(sample.X) == ["a", "b"] and sample.with_copies_grouped().n_independent == 100


def test_strict_stops_on_a_gross_gap_over_few_groups(run, tmp_path):
    rng = np.random.default_rng(0)
    site = np.arange(8).repeat(100)
    y = rng.normal(size=800) + 3.5 * (site < 3)
    pd.DataFrame({"site": site, "low": -2, "high": 2, "y": y}).to_csv(tmp_path / "sites.csv", index=False)
    options = ["--target", "y", "--lower", "low", "--upper", "high", "--group", "site", "--no-repair"]
    done = run("audit", tmp_path / "sites.csv", *options, "--strict", "--json", "--no-report")
    assert (json.loads(done.out)["verdict"], done.status) == ("inconclusive", 1)


def test_two_terms_of_a_sum_stay_inputs_unless_one_is_called_an_error():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["a", "b"]).eval("y = a + b")
    assert table_sample(table, Roles(target="y")).left_out == {}
    assert list(table_sample(table.rename(columns={"b": "residual"}), Roles(target="y")).left_out) == [
        "residual"
    ]


def drifting(periods, rows_each):
    rng, period = np.random.default_rng(0), np.repeat(np.arange(periods), rows_each)
    x = rng.normal(size=len(period))
    return period, pd.DataFrame(
        {"x": x, "y": 2 * x + rng.normal(size=periods).cumsum()[period] + rng.normal(size=len(x))}
    )


@pytest.mark.parametrize(("spelling", "step"), [("%Y%m%d", "D"), ("%Y%m", "MS")])
def test_dates_written_as_digits_give_the_same_intervals_as_dates(spelling, step):
    period, table = drifting(100, 4)
    dates = pd.date_range("2015-11-01", periods=100, freq=step)[period]
    tables = [table.assign(OrderDate=own) for own in (dates, dates.strftime(spelling).astype(int))]
    models = [audit_table(own[:360], "y", model="linear", keep_model=True).model for own in tables]
    np.testing.assert_allclose(
        *(model.predict_interval(own[360:]) for model, own in zip(models, tables, strict=True))
    )
    with pytest.raises(InputError, match="Write each as it was then"):
        models[1].predict_interval(tables[1][360:].assign(OrderDate=0))


def test_numbers_are_noticed_as_the_time_only_where_they_read_as_one():
    period, table = drifting(40, 10)

    def noticed(rows):
        return table_sample(rows, Roles(target="y")).time

    assert noticed(table.assign(date=45_000 + period)) == "date"
    assert noticed(table.assign(timestamp=1.7e9 + 3600 * period)) == "timestamp"
    assert noticed(table.assign(Year=1980 + period)) == "Year"
    assert noticed(table.assign(Year=1980 + period).sample(frac=1, random_state=0)) is None
    assert noticed(table.assign(year_built=1980 + period)) is None
    assert noticed(table.assign(sales_to_date=500 * period, curing_time=period)) is None
    assert noticed(table.assign(month=202_001 + period // 12 * 100 + period % 12)) == "month"
    assert noticed(table.assign(event_time=1.7e9 + 3600 * period)) == "event_time"
    assert noticed(table.assign(time=1980 + period / 12)) == "time"
    assert noticed(table.assign(time=9000 + period).sample(frac=1, random_state=0)) is None
    for amount in ("calories_per_day", "lap_time", "CycleTime", "balance_to_date", "PaidToDate"):
        assert noticed(table.assign(**{amount: 2000 + 20 * period})) is None
