import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from calibrant.stats.estimates import holm
from calibrant.study import StudyResult
from calibrant.study.coverage import flagged_by_chance
from calibrant.study.progress import Clock


def test_the_headline_follows_from_the_counts(unbroken):
    rows = unbroken.to_frame()
    coverage = (rows["hits"] / rows["n_test"]).to_numpy(float)
    p = np.array([stats.binomtest(row.hits, row.n_test, 0.95).pvalue for row in rows.itertuples()])
    assert unbroken.mean_coverage == pytest.approx(coverage.mean())
    assert unbroken.share_below_level == np.mean(coverage < 0.95)
    assert unbroken.share_overconfident == np.mean((coverage < 0.95) & (p < 0.01)) > 0
    assert unbroken.share_underconfident == np.mean((coverage > 0.95) & (p < 0.01))
    expected = sorted(np.abs(coverage[p < 0.01] - 0.95), reverse=True)[:10]
    assert (unbroken.farthest()["coverage"] - 0.95).abs().tolist() == pytest.approx(expected)
    assert unbroken.near_certain()["models"].sum() == np.sum(coverage > 0.99)


def test_the_breakdowns_add_up(unbroken):
    by_inputs = unbroken.by("input_set")
    assert by_inputs[["input_set", "models"]].to_numpy().tolist() == [["1", 64], ["2", 96], ["all", 16]]
    assert np.average(by_inputs["mean_coverage"], weights=by_inputs["models"]) == pytest.approx(
        unbroken.mean_coverage
    )
    counts = unbroken.significance().set_index("correction")
    assert set(counts.sum(axis=1)) == {176} and counts["fine"].is_monotonic_increasing
    assert set(unbroken.ranges()["models"]) == {48}  # age has four values, so it has no ten ranges


def test_causes_are_counted_once_per_model(tmp_path):
    listed = [["bias", "skew"], ["bias"], []]
    models = pd.DataFrame(
        {"causes": map(json.dumps, listed), "coverage": [0.8, 0.95, 1.0], "p_value": [0.0, 1.0, 0.0]}
    )
    tally = StudyResult(tmp_path, 3, {"level": 0.95}, models.assign(error=None)).causes().set_index("cause")
    assert tally.T.to_dict("list") == {"bias": [2, 1, 1, 0], "skew": [1, 1, 0, 0], "none found": [1, 0, 0, 1]}


def test_holm_rejects_what_the_stepwise_rule_does():
    p = np.random.default_rng(0).uniform(size=40) ** 6
    rejected = []
    for step, value in enumerate(sorted(p)):
        if value >= 0.01 / (len(p) - step):
            break
        rejected.append(value)
    assert rejected and sorted(p[holm(p) < 0.01]) == rejected


@pytest.mark.parametrize(("train", "test"), [(30, 200), (1000, 3898)])
def test_chance_matches_a_simulation(train, test):
    rng = np.random.default_rng(0)
    samples = rng.normal(size=(4000, train))
    mean, half = samples.mean(axis=1), stats.norm.ppf(0.975) * samples.std(axis=1)
    hits = rng.binomial(test, stats.norm.cdf(mean + half) - stats.norm.cdf(mean - half))
    flagged = [count for count in set(hits) if stats.binomtest(count, test, 0.95).pvalue < 0.01]
    simulated = [np.mean(np.isin(hits, flagged) & side) for side in (hits < 0.95 * test, hits > 0.95 * test)]
    assert flagged_by_chance(train, test) == pytest.approx(simulated, abs=0.02)


def test_one_test_row_is_never_flagged():
    assert flagged_by_chance(10, 1) == (0, 0)


def test_the_time_left_follows_the_pace(monkeypatch):
    now, said = [0.0], []
    monkeypatch.setattr("calibrant.study.progress.time", type("Time", (), {"monotonic": lambda: now[0]}))
    clock = Clock(said.append, planned=1000, finished=0, cost=1000.0)
    for _ in range(100):
        now[0] += 2
        clock.advance(tasks=1, cost=1.0)
        clock.report()
    assert said[-1].endswith("of 1,000 models, about 30 minutes left") and len(said) < 50
