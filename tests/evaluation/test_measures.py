import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.estimator_checks import parametrize_with_checks

from calibrant.core.errors import InputError
from calibrant.evaluation import (
    CostMatrix,
    DecisionClassifier,
    check_probabilities,
    classification_errors,
    read_costs,
    regression_errors,
)


def test_errors_for_numbers():
    rng = np.random.default_rng(0)
    y = rng.normal(size=200)
    predicted = y + rng.normal(0, 0.5, 200)
    errors = regression_errors(y, predicted, y_train=[0, 0, 3])
    assert errors.rmse.model.value == pytest.approx(metrics.root_mean_squared_error(y, predicted))
    assert errors.mae.model.value == pytest.approx(metrics.mean_absolute_error(y, predicted))
    assert errors.mse.baseline.value == pytest.approx(np.mean((y - 1) ** 2))
    assert errors.rmse.gain.value == pytest.approx(errors.rmse.baseline.value - errors.rmse.model.value)
    assert errors.mse.beats_baseline


def test_intervals_cover_the_true_error_when_rows_come_in_groups():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(60), 10)
    held = []
    for _ in range(200):
        y = rng.normal(size=60)[groups]
        mse = regression_errors(y, np.zeros(600), groups=groups).mse.model
        rate = classification_errors(y > 0.5, np.zeros(600, bool), groups=groups).error_rate.model
        held.append([mse.low <= 1 <= mse.high, rate.low <= stats.norm.sf(0.5) <= rate.high])
    assert (np.mean(held, axis=0) >= 0.91).all()


def test_errors_for_string_labels():
    rng = np.random.default_rng(0)
    y, predicted = rng.choice(["cat", "dog", "eel"], 90), rng.choice(["cat", "dog"], 90)
    errors = classification_errors(y, predicted, costs=1 - np.eye(3))
    np.testing.assert_array_equal(errors.confusion, metrics.confusion_matrix(y, predicted))
    assert errors.cost == errors.error_rate
    cat, _, eel = errors.by_class
    assert cat.sensitivity.value == metrics.recall_score(y == "cat", predicted == "cat")
    assert cat.specificity.value == metrics.recall_score(y != "cat", predicted != "cat")
    assert cat.precision.value == metrics.precision_score(y == "cat", predicted == "cat")
    assert np.isnan(eel.precision.value)
    exact = stats.binomtest(int((y != predicted).sum()), 90).proportion_ci()
    assert (errors.error_rate.model.low, errors.error_rate.model.high) == pytest.approx(exact)


def test_missing_predictions_are_refused():
    with pytest.raises(InputError, match="missing in 1 rows"):
        regression_errors([1, 2], [1, np.nan])


def test_decisions_minimise_expected_cost_and_ties_favour_no_label():
    costs = CostMatrix(["sick", "well"], [[0, 9], [1, 0]])
    assert costs.decide([[0.11, 0.89], [0.09, 0.91]]).tolist() == ["sick", "well"]
    tied = CostMatrix.of(None, ["a", "b"]).decide(np.full((1000, 2), 0.5))
    assert 0.45 < (tied == "a").mean() < 0.55


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("true,b,a\na,5,0\nb,0,1\n", ["a", "b"]),
        (",0,1\n0,0,5\n1,1,0\n", [0.0, 1.0]),
        ("truth;no;yes\nyes;1;0\nno;0;5\n", [False, True]),
    ],
)
def test_costs_from_a_file_are_matched_by_label(tmp_path, text, classes):
    (tmp_path / "costs.csv").write_text(text)
    costs = read_costs(tmp_path / "costs.csv")
    assert CostMatrix.of(costs, classes).values.tolist() == [[0, 5], [1, 0]]
    with pytest.raises(InputError, match="one row for the class 'other'"):
        CostMatrix.of(costs, ["other"])


@pytest.mark.parametrize(
    ("slope", "shift", "n", "verdict"),
    [
        (1, 0, 5000, "holds"),
        (3, 0, 5000, "overconfident"),
        (0.4, 0, 5000, "underconfident"),
        (0.9, 0.6, 5000, "miscalibrated"),
        (1, 0, 60, "inconclusive"),
    ],
)
def test_verdicts_on_probabilities(slope, shift, n, verdict):
    rng = np.random.default_rng(0)
    logit = rng.normal(0, 1.5, n)
    y, proba = rng.random(n) < special.expit(logit), special.expit(slope * logit + shift)
    result = check_probabilities(y, proba)
    assert result.verdict == verdict
    assert result.brier.model.value == pytest.approx(2 * metrics.brier_score_loss(y, proba))
    assert (result.rows_needed or n + 1) > n


def test_right_probabilities_are_rarely_faulted():
    rng, faulted = np.random.default_rng(0), 0
    for _ in range(50):
        proba = rng.dirichlet([1, 1, 1], 200)
        faulted += check_probabilities(rng.multinomial(1, proba).argmax(axis=1), proba).verdict not in (
            "holds",
            "inconclusive",
        )
    assert faulted <= 2


def test_the_repair_mends_an_overconfident_classifier_and_costs_steer_it():
    rng = np.random.default_rng(0)
    y = rng.choice(["sick", "well"], 6000)
    X = pd.DataFrame(np.tile(rng.normal(y == "sick")[:, None], 6))  # one symptom, counted six times
    train, test = (X[:2000], y[:2000]), X[2000:]
    plain = DecisionClassifier(GaussianNB()).fit(*train)
    assert check_probabilities(y[2000:], plain.estimator_.predict_proba(test)).verdict == "overconfident"
    assert check_probabilities(y[2000:], plain.predict_proba(test)).verdict == "holds"
    costs = [[0, 9], [1, 0]]
    careful = DecisionClassifier(GaussianNB(), costs=costs).fit(*train)
    paid = [
        classification_errors(y[2000:], m.predict(test), costs=costs).cost.model for m in (careful, plain)
    ]
    assert paid[0].high < paid[1].low


def test_a_list_of_rows_settles_ties_as_its_array_does():
    costs, rows = CostMatrix.of(None, ["a", "b"]), np.arange(20.0)[:, None]
    even = np.full((20, 2), 0.5)
    assert costs.decide(even, rows.tolist()).tolist() == costs.decide(even, rows).tolist()


def test_decisions_refuse_splits_of_other_rows():
    with pytest.raises(InputError, match="from 0 to 19"):
        DecisionClassifier(cv=[(range(10), range(10, 30))]).fit([[0]] * 20, [0, 1] * 10)


def test_the_default_model_inside_decisions_predicts_alone():
    X = np.linspace(-1, 1, 80)[:, None]
    model = DecisionClassifier().fit(X, X[:, 0] > 0)
    assert model.estimator_.predict([[-0.9], [0.9]]).tolist() == [False, True]


@parametrize_with_checks(
    [DecisionClassifier(LogisticRegression(), cv=2)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "repeated rows would fall into other folds"
        for kind in ("dense", "sparse")
    },
)
def test_estimator_contract(estimator, check):
    check(estimator)
