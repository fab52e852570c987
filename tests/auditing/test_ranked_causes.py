"""The cause and the finding that matter come first, and the figures add up for a reader."""

import os

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

from benchmarks import audit_cases as cases
from benchmarks import audit_real_cases as real
from calibrant import audit, audit_predictions
from calibrant.auditing.intervals.predictions import level_from_names
from calibrant.report import figures


def kinds(result):
    return [cause.kind for cause in result.causes]


@pytest.mark.parametrize("seed", range(3))
def test_noise_that_grows_with_size_comes_first_in_a_file_sorted_by_price(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"size": rng.lognormal(4.5, 0.45, 4000), "age": rng.uniform(0, 80, 4000)})
    mean = 3000 * X["size"].to_numpy()
    price = mean + 100 * X["size"].to_numpy() ** 1.3 * rng.normal(size=4000)
    half, order = np.quantile(np.abs(price - mean), 0.91), np.argsort(price)
    bounds = (mean - half)[order], (mean + half)[order]
    result = audit_predictions(price[order], *bounds, X=X.iloc[order], X_train=X[:1000])
    assert kinds(result)[0] == "heteroscedastic_noise" and result.causes[0].share > 0.8
    assert not {"drift", "dependence"} & set(kinds(result))
    assert all(cause.minor for cause in result.causes[1:])
    assert result.summary().why.startswith("Noise changes with size")


def test_rows_sorted_by_the_column_that_matters_do_not_drift():
    x = np.linspace(0, 1, 4000)
    y = np.random.default_rng(0).normal(size=4000) * np.where(x > 0.75, 2.5, 1)
    assert kinds(audit_predictions(y, -1.96, 1.96, X=pd.DataFrame({"x": x}))) == ["heteroscedastic_noise"]


def test_a_date_among_the_inputs_does_not_hide_drift():
    days = pd.date_range("2020-01-01", periods=3000)
    y = np.random.default_rng(0).normal(size=3000) + np.linspace(0, 1.5, 3000)
    assert kinds(audit_predictions(y, -1.96, 1.96, X=pd.DataFrame({"day": days}), time=days))[0] == "drift"


def test_later_rows_are_not_blamed_on_a_counter_of_time_that_is_beyond_its_range():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"day": np.arange(4000), "load": rng.random(4000)})
    y = rng.normal(size=3000) * np.where(X["load"][1000:] > 0.7, 3, 1)
    result = audit_predictions(y, -1.96, 1.96, X=X[1000:], X_train=X[:1000], time=X["day"][1000:])
    assert kinds(result) == ["heteroscedastic_noise", "extrapolation"] and result.causes[1].share is None


def test_a_share_is_what_mending_the_cause_alone_removes():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.random(20_000), "b": rng.random(20_000)})
    noise, shift, scale = rng.normal(size=20_000), 2.0 * (X["a"] > 0.8), np.where(X["b"] > 0.8, 1.6, 1)

    def excess(errors):
        return np.mean(np.abs(errors) > 1.96) - 0.05

    whole = excess(shift + scale * noise)
    result = audit_predictions(shift + scale * noise, -1.96, 1.96, X=X)
    assert kinds(result) == ["bias", "heteroscedastic_noise"]
    expected = [1 - excess(scale * noise) / whole, 1 - excess(shift + noise) / whole]
    assert [cause.share for cause in result.causes] == pytest.approx(expected, abs=0.06)


def test_the_halves_do_not_follow_a_users_draws_from_the_same_seed():
    rng = np.random.default_rng(0)
    site = rng.choice(list("abcd"), 4000)
    y = rng.normal(size=4000) * np.where(site == "d", 3.8, 1)
    assert audit_predictions(y, -1.96, 1.96, X=pd.DataFrame({"site": site})).findings[0].where == "site = d"


class QuantilePair:
    def __init__(self, X, y):
        options = {"loss": "quantile", "max_iter": 60, "min_samples_leaf": 5, "max_leaf_nodes": 15}
        self.models = [HistGradientBoostingRegressor(quantile=q, **options).fit(X, y) for q in (0.05, 0.95)]

    def predict_interval(self, X, level):
        return np.column_stack([model.predict(X) for model in self.models])


def test_overfitted_quantiles_are_named_and_not_faulted_for_a_shape_they_never_claimed():
    rng = np.random.default_rng(0)
    X = rng.random((3500, 5))
    y = 3 * X[:, 0] + rng.standard_t(3, 3500)
    model = QuantilePair(X[:500], y[:500])
    result = audit(model, X[500:], y[500:], level=0.9)
    assert kinds(result)[0] == "overfitting"
    assert not {"heavy_tails", "skew", "noise_left_out"} & set(kinds(result))
    known = audit(model, X[500:], y[500:], level=0.9, X_train=X[:500], y_train=y[:500])
    assert "of the training rows" in known.causes[0].evidence


def test_findings_come_in_the_order_of_their_harm_and_the_picture_shows_the_first():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"rare": rng.random(10_000) < 0.015, "broad": rng.random(10_000)})
    y = rng.normal(size=10_000) * np.where(X["rare"], 50, np.where(X["broad"] > 0.55, 1.25, 1))
    result = audit_predictions(y, -1.96, 1.96, X=X)
    assert [finding.columns for finding in result.findings] == [("broad",), ("rare",)]
    assert figures.plot_band(result).axes[0].get_xlabel() == "broad" == next(iter(result.ranges))


def test_a_reader_can_reproduce_the_counts_of_a_finding():
    arguments = cases.planted_segment(np.random.default_rng(0), "category")
    result = audit_predictions(**arguments)
    here = (arguments["X"]["x4"] == "c").to_numpy()
    missed = ((arguments["y"] < arguments["lower"]) | (arguments["y"] > arguments["upper"]))[here]
    finding = result.findings[0]
    assert finding.description == f"x4 = c: {1 - missed.mean():.0%} of {here.sum()} rows"
    assert (finding.share, finding.n_below + finding.n_above) == (here.mean(), missed.sum())
    assert f"Confirmed on the {finding.n_confirming} of them" in result.to_html()


def test_four_dates_need_more_dates_and_a_large_gap_is_not_passed_over():
    days = np.repeat(pd.date_range("2024-01-01", periods=4), 5000)
    y = np.random.default_rng(0).normal(size=20_000) + np.repeat([0.3, 3, -1, 2.5], 5000)
    result = audit_predictions(y, -1.96, 1.96, time=days)
    assert result.verdict == "inconclusive" and result.to_dict()["lacking"]["unit"] == "dates"
    assert "look overconfident" in result.headline and result.tone == "bad"
    assert "only 4 dates" in result.explanation and "rows would settle" not in result.explanation


def test_few_groups_are_named_as_what_is_lacking():
    result = audit_predictions(**cases.valid_few_groups(np.random.default_rng(0), 7000, 3))
    assert result.verdict == "inconclusive" and "only 12 groups" in result.explanation


def test_the_remedy_for_drift_is_a_command():
    y = np.random.default_rng(0).normal(size=2000) + np.linspace(0, 1.5, 2000)
    assert "calibrant update" in audit_predictions(y, -1.96, 1.96, time=np.arange(2000)).causes[0].remedy


@pytest.mark.parametrize(
    ("lower", "upper", "level"),
    [
        ("lo-80", "hi-80", 0.8),
        ("AutoETS-lo-99.5", "AutoETS-hi-99.5", 0.995),
        ("q0.025", "q0.975", 0.95),
        ("q025", "q975", 0.95),
        ("p10", "p90", 0.8),
        ("Lo 80", "Hi 80", 0.8),
        ("2.5%", "97.5%", 0.95),
        (None, "var_99", 0.99),
        ("q05", None, 0.95),
        (None, "hi-80", None),
        ("lower_2024", "upper_2024", None),
        ("lower_1", "upper_1", None),
        ("lo-80", "hi-95", None),
        ("lower", "upper", None),
    ],
)
def test_the_level_in_the_names_of_the_bounds(lower, upper, level):
    assert level_from_names(lower, upper) == level


@pytest.mark.skipif("CALIBRANT_DATA" not in os.environ, reason="needs the public tables")
def test_a_fault_planted_in_a_real_table_comes_first_alone_and_beside_a_smaller_one():
    rng, names = np.random.default_rng(0), list(real.FAULTS)
    mixtures = [{name: 0.12} for name in names]
    mixtures += [{name: 0.12, names[index - 2]: 0.04} for index, name in enumerate(names)]
    first = [
        kinds(audit_predictions(**real.planted(rng, table, scaled=1, losses=losses)))[0]
        == real.FAULTS[next(iter(losses))][0]
        for table in ("ames", "deliveries")
        for losses in mixtures
    ]
    assert np.mean(first) >= 0.9
