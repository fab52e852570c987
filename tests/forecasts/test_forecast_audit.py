"""Verdicts, findings, causes and rankings, on backtests whose truth is known."""

import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.forecast_cases import FAULTS, backtest, bounds_of, count_backtest, planted, restated
from calibrant import audit_forecasts
from calibrant.report.forecasts.figures import plot_series


def audit(frame, **options):
    return audit_forecasts(frame, repair=False, **options)


def test_valid_overlapping_forecasts_with_shared_shocks_seldom_raise_an_alarm():
    results = [audit(backtest(seed, series=8, origins=40, horizons=6, levels=(80,))) for seed in range(60)]
    alarms = [r.verdict not in ("holds", "inconclusive") or r.findings or r.causes for r in results]
    assert sum(map(bool, alarms)) <= 3
    judged = [result.models[0].main.judgement for result in results]
    assert sum(own.low <= 0.8 <= own.high for own in judged) >= 58


def test_enough_valid_forecasts_hold():
    assert audit(backtest(series=60, origins=150, horizons=2, shared=0.1)).verdict == "holds"


def test_widths_that_ignore_the_horizon_are_named_with_no_horizon_column():
    results = [audit(planted(backtest(seed, series=12, horizons=6), "horizon")) for seed in range(10)]
    assert sum(result.causes[0].kind == "horizon" for result in results if result.causes) >= 9
    assert {place.columns for result in results for place in result.findings} == {("horizon",)}
    assert sum("grow too slowly with the horizon" in result.headline for result in results) >= 9


@pytest.mark.parametrize("fault", FAULTS)
def test_the_planted_cause_comes_first(fault):
    result = audit(planted(backtest(series=15, origins=60, horizons=4, shared=0.3), fault))
    assert result.causes[0].kind == fault
    assert result.verdict == {"too_wide": "underconfident", "bias": "biased"}.get(fault, "overconfident")


def test_a_share_is_the_loss_that_mending_the_cause_removes_and_the_larger_leads():
    valid = backtest(series=15, origins=60, horizons=4, shared=0.3)
    both = audit(planted(planted(valid, "bias"), "drift"))
    without_bias = audit(planted(valid, "drift")).scores["scaled_wis"][0]
    assert [cause.kind for cause in both.causes[:2]] == ["bias", "drift"]
    assert both.causes[0].share == pytest.approx(1 - without_bias / both.scores["scaled_wis"][0], abs=0.06)


def test_a_failing_series_and_a_failing_value_of_a_column_are_found():
    frame = backtest(series=12, origins=100, horizons=2, shared=0.2)
    result = audit(restated(frame, np.where(frame["unique_id"] == "s3", 0.3, 1.0)))
    assert [place.where for place in result.findings] == ["series s3"]
    assert result.by_series["series"][0] == "s3"
    sale = np.where(frame["ds"].dt.day % 4 == 0, "yes", "no")
    result = audit(
        restated(frame, np.where(sale == "yes", 0.3, 1.0)).assign(sale=sale), by=["sale", "horizon"]
    )
    assert result.findings[0].where == "sale = yes"
    assert result.scores[["sale", "horizon"]].to_numpy().tolist() == [
        ["no", 1],
        ["no", 2],
        ["yes", 1],
        ["yes", 2],
    ]


@pytest.mark.parametrize("usual", [0.2, 2.0])
def test_an_exact_poisson_model_holds_and_one_that_predicts_half_is_biased(usual):
    exact = audit(count_backtest(origins=120, horizons=1, series=100, usual=usual))
    assert (exact.verdict, exact.findings, exact.causes) == ("holds", [], [])
    assert audit(count_backtest(usual=usual, stated=0.5)).verdict == "biased"


def test_four_dates_need_more_dates_and_a_large_gap_is_not_passed_over():
    frame = backtest(series=5000, origins=4, horizons=1, shared=0, levels=(95,))
    result = audit(restated(frame, np.array([0.15, 0.3, 0.55, 0.7])[frame["cutoff"].dt.day - 1]))
    assert result.verdict == "inconclusive"
    assert "look overconfident" in result.headline
    assert "there are 4 dates. More dates" in result.explanation
    assert audit(restated(frame, 0.39)).verdict == "overconfident"


@pytest.mark.parametrize("side", ["lower", "upper"])
def test_a_bound_alone_is_audited_and_repaired_on_its_side(side):
    frame = backtest(series=40, origins=120, horizons=2, shared=0.1, levels=(80,))
    column = "M-lo-80" if side == "lower" else "M-hi-80"
    assert audit(frame, **{side: column}).verdict == "holds"
    result = audit_forecasts(restated(frame, 0.3), **{side: column})
    assert (result.verdict, result.level, result.models[0].main.claim.side) == ("overconfident", 0.9, side)
    assert result.repaired.coverage == pytest.approx(0.9, abs=0.03)


def test_models_are_ranked_on_the_forecasts_that_they_share():
    frame = backtest(series=10, origins=60, horizons=2, shared=0.2)
    small = frame.groupby("unique_id")["y"].transform("mean") < frame["y"].median()
    rows = pd.concat([frame.assign(method="good"), restated(frame, 4.0)[small].assign(method="lucky")])
    result = audit(rows, compare="method")
    comparison, skill = result.ranking.comparison, result.ranking.relative_skill
    assert (comparison.best.name, comparison.n, comparison["lucky"].differs) == ("good", small.sum(), True)
    ratio = audit(frame[small]).wis / audit(restated(frame, 4.0)[small]).wis
    assert skill["good"] == pytest.approx(ratio**0.5)


def test_equally_good_models_are_seldom_told_apart():
    def differ(seed):
        frame = backtest(seed, series=6, origins=40, horizons=4, levels=(80,))
        shift = (frame["M-hi-80"] - frame["M"]) / 4
        rows = pd.concat(restated(frame, shift=sign * shift).assign(model=str(sign)) for sign in (1, -1))
        return audit(rows).ranking.comparison.standings[1].differs

    assert sum(map(differ, range(30))) <= 3


def test_an_outcome_forecast_from_four_origins_is_no_copy_and_other_models_are_no_inputs():
    frame = backtest(series=4, horizons=4)
    other = {name.replace("M", "Other"): frame[name] + 1 for name in ["M", *bounds_of(frame)]}
    result = audit_forecasts(frame.assign(**other), lower="M-lo-80", upper="M-hi-80")
    assert (result.n, result.notes, result.causes) == (len(frame), (), [])
    assert list(result.model.inputs) == ["unique_id", "cutoff", "ds", "M-lo-80", "M-hi-80"]


def test_results_are_strict_json_and_names_stay_text_in_the_report():
    frame = planted(backtest(series=4, origins=60, horizons=3, shared=0), "horizon")
    result = audit_forecasts(frame.assign(unique_id="<b>$" + frame["unique_id"]))
    data = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert {"n", "verdict", "findings", "causes", "repaired"} <= set(data)
    assert {"model", "n", "wis"} <= set(data["scores"][0])
    page = result.to_html()
    assert "<b>$" not in page
    assert all(title in page for title in ("Coverage by horizon", "least covered series", "missed"))


def test_flat_widths_are_named_even_where_the_series_move_as_one():
    flat = (planted(backtest(seed, series=6, horizons=4, shared=0.9), "horizon") for seed in range(20))
    assert sum(cause.kind == "horizon" for frame in flat for cause in audit(frame).causes[:1]) >= 17


def test_the_summary_says_so_if_one_large_series_would_pick_another_model():
    frame = backtest(series=6, horizons=1, levels=(80,))
    large = frame["unique_id"] == "s0"
    frame.loc[large, frame.columns[3:]] *= 1000
    other = restated(frame, np.where(large, 1, 4)).filter(like="M").rename(columns=lambda name: f"N{name}")
    result = audit(restated(frame, np.where(large, 4, 1)).join(other))
    assert "M scores best" in result.explanation
    assert "own units, NM is best" in result.explanation


def test_ticks_of_coverage_are_labelled_with_their_exact_values():
    result = audit(planted(backtest(series=8, origins=50, horizons=4, shared=0.3), "horizon"))
    axes = plot_series(result).axes[0]
    labelled = [float(label.get_text().removesuffix("%")) for label in axes.get_xticklabels()]
    assert labelled == pytest.approx(100 * axes.get_xticks())


def test_the_audit_of_the_repaired_forecasts_has_a_report_of_its_own():
    result = audit_forecasts(planted(backtest(series=4, origins=60, horizons=3, shared=0), "horizon"))
    assert "Coverage by horizon" in result.repaired.to_html()
