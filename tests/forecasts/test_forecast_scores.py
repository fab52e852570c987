"""Scores agree with scoringrules, and with those that were published for the public files."""

import numpy as np
import pandas as pd
import pytest

from calibrant import audit_forecasts
from calibrant.forecasts.members import Members
from calibrant.stats.scores import ensemble_crps, weighted_interval_score

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


def test_wis_and_crps_agree_with_scoringrules():
    rules = pytest.importorskip("scoringrules")
    rng = np.random.default_rng(0)
    y, members = rng.normal(size=200), rng.normal(size=(200, 17)).round(1)
    quantiles = np.sort(members[:, :5], axis=1)
    expected = rules.crps_quantile(y, quantiles, LEVELS, backend="numpy")
    np.testing.assert_allclose(weighted_interval_score(y, quantiles, LEVELS), expected, rtol=0, atol=1e-10)
    intervals = rules.interval_score(
        y, quantiles[:, :2], quantiles[:, :2:-1], 2 * LEVELS[:2], backend="numpy"
    )
    from_intervals = (np.abs(y - quantiles[:, 2]) / 2 + intervals @ LEVELS[:2]) / 2.5
    np.testing.assert_allclose(expected, from_intervals, rtol=0, atol=1e-10)
    expected = rules.crps_ensemble(y, members, estimator="nrg", backend="numpy")
    np.testing.assert_allclose(ensemble_crps(y, members), expected, rtol=0, atol=1e-10)


def test_what_is_not_stated_is_not_scored():
    assert weighted_interval_score([3.0], [[1.0, np.nan]], [0.1, 0.9]) == pytest.approx(0.4)
    assert ensemble_crps([2.0], [[1.0, np.nan, 3.0]]) == pytest.approx(0.5)


def test_valid_samples_of_counts_have_a_flat_rank_histogram():
    counts = np.random.default_rng(0).poisson(0.5, (24_000, 12)).astype(float)
    histogram = Members(counts[:, 1:]).rank_histogram(counts[:, 0])
    np.testing.assert_allclose(histogram, np.full(12, 2000), rtol=0.07)


def test_the_european_hubs_published_scores(data_folder):
    result = audit_forecasts(data_folder / "forecasts/european-hub.csv.gz", by="target_type", repair=False)
    scores = result.scores.set_index(["target_type", "model"])
    published = {
        ("Cases", "EuroCOVIDhub-ensemble"): (17_900, 0.391, 0.805),
        ("Cases", "EuroCOVIDhub-baseline"): (28_500, 0.328, 0.820),
        ("Cases", "epiforecasts-EpiNow2"): (20_800, 0.469, 0.789),
        ("Deaths", "EuroCOVIDhub-ensemble"): (41.4, 0.875, 1),
        ("Deaths", "EuroCOVIDhub-baseline"): (159, 0.664, 1),
        ("Deaths", "epiforecasts-EpiNow2"): (66.6, 0.420, 0.908),
        ("Deaths", "UMass-MechBayes"): (52.7, 0.461, 0.875),
    }
    ours = scores[["wis", "coverage_50", "coverage_90"]].map(lambda value: float(f"{value:.3g}"))
    assert {key: tuple(row) for key, row in ours.iterrows()} == published
    parts = scores[["dispersion", "overprediction", "underprediction"]]
    np.testing.assert_allclose(parts.sum(axis=1), scores["wis"])
    assert result.n == 887


def test_hubverses_published_scores(data_folder):
    folder = data_folder / "forecasts"
    result = audit_forecasts(folder / "hubverse-output.csv.gz", truth=folder / "hubverse-oracle.csv.gz")
    scores = result.scores
    assert not any("read as missing" in note for note in result.notes)
    assert scores["wis"].round(4).tolist() == [329.4545, 315.2393, 227.9527]
    assert scores["coverage_90"].tolist() == [0.125, 0.5625, 0.5]
    assert scores["crps"].notna().all()


def test_flusight_is_joined_as_a_plain_merge_joins_it(data_folder):
    paths = [data_folder / f"forecasts/{name}.csv.gz" for name in ("flusight", "flusight-truth")]
    rows, truth = (pd.read_csv(path, dtype={"location": str}) for path in paths)
    truth = truth.rename(columns={"date": "target_end_date", "value": "y"})
    rows = rows[rows["type"] == "quantile"].merge(truth)
    error = rows["y"] - rows["value"]
    expected = (2 * error * (rows["quantile"] - (error < 0))).groupby(rows["model"]).mean()
    result = audit_forecasts(paths[0], truth=paths[1], repair=False)
    np.testing.assert_allclose(result.scores.set_index("model")["wis"], expected)
    assert result.by_series["series"].nunique() == 54


def test_the_range_of_eleven_members_promises_83_percent(data_folder):
    path = data_folder / "forecasts/innsbruck-rain.csv.gz"
    result = audit_forecasts(path, "rain", samples="rainfc.*", repair=False)
    assert (round(result.level, 3), round(result.coverage, 3)) == (0.833, 0.576)
    assert result.verdict == "biased"
