"""Diversity, the split of the loss, decision maps and their reports."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from calibrant import ensemble
from calibrant.core.errors import InputError


def test_pairwise_measures_follow_their_definitions():
    # Both right 5 times, only the first 2, only the second 1, neither 2 (once with different labels).
    table = pd.DataFrame({"first": list("aaaaaaabbb"), "second": list("aaaaabbabc")})
    pair = ensemble.measure_diversity(table, list("aaaaaaaaaa")).pairs.iloc[0]
    assert pair["disagreement"] == pytest.approx(0.4)
    assert pair["double_fault"] == pytest.approx(0.2)
    assert pair["q"] == pytest.approx((5 * 2 - 2 * 1) / (5 * 2 + 2 * 1))
    assert pair["error_correlation"] == pytest.approx(np.corrcoef((table != "a").T)[0, 1])


def test_the_diversity_of_numbers_is_their_spread_around_the_mean():
    rng = np.random.default_rng(0)
    y, weights = rng.normal(size=200), np.array([0.5, 0.3, 0.2])
    table = y[:, None] + rng.normal(size=(200, 3)) * [1, 1, 5]
    result = ensemble.measure_diversity(table, y, weights=weights)
    mean = table @ weights
    assert result.diversity == pytest.approx(np.mean((table - mean[:, None]) ** 2 @ weights), abs=1e-10)
    without_last = np.mean((np.average(table[:, :2], 1, weights[:2]) - y) ** 2)
    assert result.members["contribution"].iloc[2] == pytest.approx(without_last - np.mean((mean - y) ** 2))
    assert result.matrix().iloc[0, 2] == pytest.approx(np.sqrt(np.mean((table[:, 0] - table[:, 2]) ** 2)))
    assert_allclose(result.matrix("error_correlation").fillna(1), np.corrcoef((table - y[:, None]).T))
    assert_allclose(
        result.sizes["loss"].iloc[[0, -1]], [result.members["loss"].mean(), np.mean((table.mean(1) - y) ** 2)]
    )


def test_a_vote_of_poor_members_has_negative_diversity():
    wrong = np.random.default_rng(0).random((500, 9)) < 0.7
    assert ensemble.measure_diversity(wrong, np.zeros(500, dtype=bool)).diversity < -0.1


def recorded(kind, monkeypatch):
    """Collects (members' predictions, ensemble's prediction) from each refit."""
    rounds, ask = [], kind.member_predictions

    def record(self, X):
        rounds.append((ask(self, X).to_numpy(), self.predict(X)))
        return ask(self, X)

    monkeypatch.setattr(kind, "member_predictions", record)
    return rounds


def test_squared_loss_splits_into_its_textbook_terms(numbers, regressors, monkeypatch):
    rounds, y = recorded(ensemble.VotingRegressor, monkeypatch), numbers[3]
    parts = ensemble.decompose_loss(ensemble.VotingRegressor(regressors), *numbers, n_rounds=5)
    said, combined = (np.array(part) for part in zip(*rounds, strict=True))
    expected = [
        np.mean((combined - y) ** 2),
        np.mean((said.mean(axis=0) - y[:, None]) ** 2),
        said.var(axis=0).mean(),
        said.var(axis=2).mean(),
    ]
    assert_allclose([parts.loss, parts.bias, parts.variance, parts.diversity], expected, rtol=0, atol=1e-10)
    assert parts.bias + parts.variance - parts.diversity == pytest.approx(parts.loss, abs=1e-10)


def test_the_error_rate_splits_into_signed_terms_that_sum_to_it(labels, monkeypatch):
    X, y, X_new, y_new = labels
    rounds, truth = recorded(ensemble.BaggingClassifier, monkeypatch), y_new == "red"
    parts = ensemble.decompose_loss(
        ensemble.BaggingClassifier(None, 5), X, y == "red", X_new, truth, n_rounds=5
    )
    said, combined = (np.array(part) for part in zip(*rounds, strict=True))
    bias = np.mean((said.mean(axis=0) > 0.5) != truth[:, None])
    assert_allclose([parts.bias, parts.variance], [bias, np.mean(said != truth[:, None]) - bias], atol=1e-10)
    assert parts.bias + parts.variance - parts.diversity == pytest.approx(
        np.mean(combined != truth), abs=1e-10
    )


def test_a_decision_map_holds_other_inputs_at_typical_values():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"town": ["a", "a", "b"] * 30, "width": rng.normal(size=90), "age": rng.integers(9, size=90)}
    )
    y = np.where(X["width"] > (X["town"] == "b"), "wide", "thin")
    member = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough"), LogisticRegression()
    )
    vote = ensemble.VotingClassifier([("linear", member)]).fit(X, y)
    found = ensemble.decision_map(vote, X, y, features=("width", "age"), resolution=20)
    line = pd.DataFrame({"town": "a", "width": found.across, "age": found.up[3]})
    assert_array_equal(found.classes[found.ensemble[3]], vote.predict(line))
    assert_array_equal(found.members["linear"], found.ensemble)
    assert found.to_html().count("<svg") == 2
    assert found.to_dict()["members"] == {"linear": found.ensemble.tolist()}
    with pytest.raises(InputError, match="numeric"):
        ensemble.decision_map(vote, X, y)


def test_the_comparison_report_keeps_names_as_text(numbers, regressors):
    members = [("<script>$x$", regressors[0][1]), regressors[1]]
    page = ensemble.compare_combiners(members, *numbers[:2], cv=2, scoring="neg_mean_squared_error").to_html()
    assert "<script>" not in page
    assert "&lt;script&gt;$x$" in page
    assert page.count("<svg") == 4


def test_members_that_never_err_are_reported_without_undefined_numbers():
    result = ensemble.measure_diversity(np.tile([[0], [1]], (5, 2)), [0, 1] * 5)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["pairs"][0]["q"] is None
    assert ">nan<" not in result.to_html()


def test_the_decomposition_report_leads_with_the_larger_part():
    parts = ensemble.Decomposition("regression", 100, 20, loss=3, bias=1, variance=4, diversity=2)
    assert "variance that members share" in parts.to_html()
