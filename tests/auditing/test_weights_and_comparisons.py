import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from calibrant import audit_predictions
from calibrant.auditing.effects import input_effects
from calibrant.auditing.intervals.audit import audit_intervals
from calibrant.auditing.intervals.comparisons import with_repair
from calibrant.core.errors import InputError
from calibrant.core.sample import Sample
from calibrant.forecasts import Intervals


@pytest.fixture
def rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"load": rng.random(3000), "shop": rng.integers(300, size=3000)})
    scale = np.where(X["load"] > 0.7, 2.0, 1.0)
    return X, scale * rng.normal(size=3000), scale


def test_a_weight_counts_like_copies_of_a_row_but_adds_no_certainty(rows):
    X, y, _ = rows
    weight = np.random.default_rng(1).integers(4, size=3000)
    weighted = audit_predictions(y, mean=0, std=1, X=X, sample_weight=weight)
    copied = audit_predictions(y.repeat(weight), mean=0, std=1)
    for name in ("coverage", "interval_score", "rmse"):
        assert getattr(weighted, name) == pytest.approx(getattr(copied, name))
    assert weighted.distribution.crps == pytest.approx(copied.distribution.crps)
    assert weighted.judgement.effective_n == pytest.approx(weight.sum() ** 2 / (weight @ weight))
    assert weighted.findings[0].columns == ("load",)


def test_results_by_each_value_of_a_column(rows):
    X, y, _ = rows
    weight, y = 1 + X["load"], np.where(np.arange(3000) < 5, np.nan, y)
    frame = X.assign(weight=weight, hit=weight * (np.abs(y) <= 2))[5:].groupby("shop")
    for by in ("shop", {"shop": X["shop"]}):
        result = audit_predictions(y, -2, 2, X=X, by=by, sample_weight=weight)
        table = result.by["shop"]
        assert list(table["n"]) == list(frame.size())
        assert list(table["coverage"]) == pytest.approx(list(frame["hit"].sum() / frame["weight"].sum()))
    assert len(result.to_dict()["by"]["shop"]) == 300 and "least covered 40 of 300" in result.to_html()
    with pytest.raises(InputError, match="Did you mean 'shop'"):
        audit_predictions(y, -2, 2, X=X, by="shops")


def test_models_are_ranked_on_shared_cases_in_any_order_of_rows(rows):
    X, y, scale = rows
    y = np.round(y)  # so that the outcome alone cannot tell the cases apart
    stated = {"plain": 1.3, "right": scale, "hard cases skipped": np.where(scale > 1, np.nan, 2.0)}
    parts = [X.assign(y=y, std=std, model=name, trained_for=len(name)) for name, std in stated.items()]
    long = pd.concat(parts).sample(frac=1, random_state=0)
    inputs = long[["trained_for", "shop", "load"]]
    result = audit_predictions(long["y"], mean=0, std=long["std"], X=inputs, compare=long["model"])

    easy = y[scale == 1]
    halves = 1.959964 * np.array([[1.0], [1.3], [2.0]])
    scores = 2 * halves + 40 * np.maximum(np.abs(easy) - halves, 0)
    order = np.argsort(scores.mean(axis=1))
    assert list(result.scores["model"]) == list(np.array(["right", "plain", "hard cases skipped"])[order])
    assert list(result.scores["n"]) == [len(easy)] * 3
    assert list(result.scores["interval_score"]) == pytest.approx(list(scores.mean(axis=1)[order]))
    limits = stats.ttest_rel(scores[order[1]], scores[order[0]]).confidence_interval()
    assert tuple(result.scores.loc[1, ["low", "high"]]) == pytest.approx(tuple(limits), rel=1e-4)
    assert set(long["model"].iloc[result.positions]) == {result.scores["model"][0]}
    assert "scores best" in result.to_html()


def test_models_with_no_case_in_common_are_refused():
    with pytest.raises(InputError, match="No case was predicted by all"):
        audit_predictions([1.0, 2.0], 0, 3, compare=["a", "b"])


def test_a_repair_in_time_states_its_figures_with_and_without_updates(rows):
    X, y, scale = rows
    sample = Sample.of(X, y, time=np.arange(3000))
    before, after, updated = (
        Intervals.normal(np.zeros(3000), own, 0.95) for own in (scale**0, scale**0.5, scale)
    )
    later = slice(1500, None)
    checked = (sample[later], before[later], after[later], "Wider where noisy.")
    result = with_repair(
        audit_intervals(sample, before), *checked, updated=updated[later], horizon="1,500 days"
    )

    was, now, then = (np.mean((np.abs(y) <= own.upper)[later]) for own in (before, after, updated))
    repair = json.loads(json.dumps(result.to_dict()))["repair"]
    stated = (repair["coverage_before"], result.repaired.coverage, repair["with_updates"]["coverage"])
    assert stated == pytest.approx((was, now, then))
    assert result.repair.comparison["after"].differs and not repair["kept_given"]
    document = result.to_html()
    assert f"cover {now:.1%} of 1,500 later rows" in document and f"they cover {then:.1%}" in document
    assert "1,500 days ahead" in document

    kept = with_repair(result, sample, before, before, "As given.", kept_given=True)
    assert "the given intervals are kept" in kept.to_html() and "Save" not in kept.summary().next_step


def test_input_effects_recover_a_known_model():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"idle": rng.random(500), "x": rng.random(500), "kind": rng.choice(["a", "b"], 500)})
    slope, step, idle = input_effects(lambda rows: 6 * rows["x"] + (rows["kind"] == "b"), X)
    assert [effect.column for effect in (slope, step, idle)] == ["x", "kind", "idle"]
    assert (slope.importance, step.importance, idle.importance) == pytest.approx((2, 0.5, 0), rel=0.2)
    assert np.diff(slope.predictions) == pytest.approx(6 * np.diff(slope.values))
    means = dict(zip(step.values, step.predictions, strict=True))
    assert means["b"] - means["a"] == pytest.approx(1)
    result = replace(audit_predictions(X["x"], 0, 1), effects=(slope, step, idle))
    assert "Which inputs matter" in result.to_html() and result.to_dict()["effects"][0]["column"] == "x"
