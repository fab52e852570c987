"""Small versions of the simulations in benchmarks/audit.py."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks import audit_cases as cases
from calibrant.auditing import audit_predictions, quick_causes
from calibrant.auditing.error_budget import ERROR_BUDGET
from calibrant.auditing.evidence import Evidence
from calibrant.auditing.segments import search_segments
from calibrant.core.sample import Sample
from calibrant.forecasts import Intervals


def test_the_budget_and_the_verdict_fit_in_five_percent():
    assert sum(ERROR_BUDGET.values()) + 0.01 <= 0.05


def test_valid_intervals_rarely_raise_an_alarm():
    rng = np.random.default_rng(0)
    alarms = [
        cases.raises_alarm(audit_predictions(**case(rng, n, 5)))
        for case in cases.VALID
        for n in (30, 300, 3000) * 6
    ]
    assert np.mean(alarms) <= 0.05


def test_ten_segments_of_thirty_rows_one_without_a_miss_give_no_finding():
    misses = [0, 1, 2, 1, 3, 2, 1, 2, 1, 2]
    y = np.concatenate([3.0 * (np.arange(30) < count) for count in misses])
    X = pd.DataFrame({"segment": np.repeat(list("abcdefghij"), 30)})
    assert not any(audit_predictions(y, -2, 2, X=X, random_state=seed).findings for seed in range(10))


def test_two_hundred_valid_rows_with_ten_columns_give_no_finding():
    rng = np.random.default_rng(1)
    assert not any(audit_predictions(**cases.valid_normal(rng, 200, 10)).findings for _ in range(15))


def test_failing_equally_everywhere_is_no_finding():
    rng = np.random.default_rng(0)
    results = [
        audit_predictions(rng.normal(size=4000), mean=0, std=0.7, X=cases.inputs(rng, 4000, 3))
        for _ in range(20)
    ]
    assert {result.verdict for result in results} == {"overconfident"}
    assert np.mean([result.fails_in_places for result in results]) <= 0.05


@pytest.mark.parametrize("shape", cases.SEGMENTS)
def test_a_planted_segment_is_found_and_named(shape):
    rng = np.random.default_rng(0)
    results = [audit_predictions(**cases.planted_segment(rng, shape)) for _ in range(10)]
    assert np.mean([cases.names_segment(result, shape) for result in results]) >= 0.9
    assert np.mean([result.predictability.predictable for result in results]) >= 0.9
    assert np.median([result.findings[0].coverage for result in results]) == pytest.approx(0.8, abs=0.04)


def test_the_search_never_sees_the_outcomes_that_confirm_it():
    arguments = cases.planted_segment(np.random.default_rng(0), "category")
    sample = Sample.of(arguments["X"], arguments["y"])
    checks = Intervals(arguments["lower"], arguments["upper"], 0.95).check(sample)
    evidence = Evidence.of(sample, checks)
    changed = checks.event.copy()
    changed[evidence.halves[1]] = True
    sides = (evidence, replace(evidence, checks=replace(checks, event=changed)))
    first, second = ([own.bins for own in search_segments(side)] for side in sides)
    assert first and first == second


def test_the_prediction_is_searched_when_there_are_no_inputs():
    rng = np.random.default_rng(0)
    mean = rng.uniform(0, 10, 4000)
    result = audit_predictions(mean + rng.normal(size=4000) * np.where(mean > 8, 2, 1), mean=mean, std=1)
    assert result.findings[0].columns == ("prediction",)


@pytest.mark.parametrize("name", cases.PLANTED)
def test_a_planted_cause_is_named_with_evidence_and_remedy(name):
    rng = np.random.default_rng(0)
    for _ in range(3):
        causes = {cause.kind: cause for cause in audit_predictions(**cases.planted_cause(rng, name)).causes}
        cause = causes[cases.PLANTED[name][0]]
        assert cause.evidence and cause.remedy and len(causes) <= 3


def test_no_cause_is_said_in_words():
    result = audit_predictions(**cases.valid_normal(np.random.default_rng(0), 3000, 3))
    assert result.causes == [] and "No cause found" in repr(result)


def test_quick_causes():
    rng = np.random.default_rng(0)
    X, noise = rng.random((8000, 3)), rng.normal(size=8000)
    assert quick_causes(noise, -1.96, 1.96, X=X) == []
    assert quick_causes(noise, -1, 1, X=X) == ["noise_left_out"]
    assert quick_causes(noise * (0.2 + 2 * X[:, 1]), -1.96, 1.96, X=X) == ["heteroscedastic_noise"]
    total = X[:, 0] + X[:, 2]
    assert quick_causes(total, total - 0.01, total + 0.01, X=X) == ["determined_target"]
