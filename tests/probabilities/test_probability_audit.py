"""Scores against peers and published figures; the verdict, places and causes by simulation."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from calibrant import audit, audit_probabilities, audit_sets, audit_table
from calibrant.core.errors import InputError
from calibrant.evaluation import check_probabilities


def alarmed(result):
    return result.judgement.fails or result.fails_in_places or bool(result.causes)


def test_scores_equal_scikit_learns_with_ties_and_weights(risks):
    rows = risks(2000)
    y, p, weight = rows.outcomes(0.3), rows.p.round(2).clip(0.01, 0.99), rows.rng.exponential(size=2000)
    result = audit_probabilities(y, p, sample_weight=weight)
    mapped = IsotonicRegression().fit(p, y, weight).predict(p)
    logits = np.log(p / (1 - p))[:, None]
    brier = metrics.brier_score_loss(y, p, sample_weight=weight)
    assert result.brier == pytest.approx(brier)
    assert result.log_loss == pytest.approx(metrics.log_loss(y, p, sample_weight=weight))
    assert result.auc == pytest.approx(metrics.roc_auc_score(y, p, sample_weight=weight))
    assert result.quality.miscalibration == pytest.approx(
        brier - np.average((mapped - y) ** 2, weights=weight)
    )
    assert result.slope == pytest.approx(
        LogisticRegression(C=1e9).fit(logits, y, weight).coef_[0, 0], abs=0.005
    )


def test_published_scores(data_folder):
    rain, hpc = (
        pd.read_csv(data_folder / "probabilities" / name) for name in ("niamey-rain.csv", "hpc.csv.gz")
    )
    emos = audit_probabilities(rain["obs"], rain["EMOS"]).quality
    parts = emos.brier, emos.miscalibration, emos.discrimination, emos.uncertainty
    assert parts == pytest.approx((0.232, 0.0183, 0.0305, 0.244), rel=0.002)
    assert audit_probabilities(hpc["obs"], hpc[["VF", "F", "M", "L"]]).brier == pytest.approx(2 * 0.21083946)


@pytest.mark.parametrize(
    ("given", "events", "verdict"),
    [(0.0001, 2395, "biased"), (0.01, 2964, "biased"), (0.001, 400, "biased"), (0.5, 51_000, "holds")],
)
def test_the_tolerance_is_relative_to_the_risk(given, events, verdict):
    y = np.random.default_rng(0).permutation(100_000) < events
    assert audit_probabilities(y, np.full(100_000, given)).verdict == verdict
    old = check_probabilities(y, np.full(100_000, given))
    assert json.loads(json.dumps(old.to_dict()))["verdict"] == verdict.replace("biased", "miscalibrated")


@pytest.mark.parametrize("kind", ["common", "rare", "groups", "weights", "copies", "classes"])
def test_valid_probabilities_seldom_raise_an_alarm(risks, kind):
    alarms = 0
    for seed in range(30):
        rows = risks(600, centre=-4.5 if kind == "rare" else -1, seed=seed)
        y, p, X, options = rows.outcomes(), rows.p, rows.X, {}
        if kind == "groups":  # the rows of a group share their luck
            options["groups"] = np.arange(600) // 10
            y = rows.rng.random(60).repeat(10) < p
        elif kind == "weights":
            options["sample_weight"] = rows.rng.lognormal(size=600)
        elif kind == "copies":
            y, p, X = np.tile(y[:150], 4), np.tile(p[:150], 4), pd.concat([X[:150]] * 4)
        elif kind == "classes":
            logits = X[["a", "b"]].to_numpy() @ rows.rng.normal(size=(2, 6))
            y, p = (logits + rows.rng.gumbel(size=logits.shape)).argmax(axis=1), softmax(logits, axis=1)
        alarms += alarmed(audit_probabilities(y, p, X, **options))
    assert alarms <= 3


def test_a_doubled_risk_is_found_with_a_hundred_expected_events(risks):
    for seed in range(10):
        rows = risks(10_000, centre=-5.2, seed=seed)
        assert audit_probabilities(rows.outcomes(np.log(2)), rows.p).judgement.fails


def test_a_segment_is_found_and_is_not_also_a_change_of_base_rate(risks):
    rows = risks(10_000, centre=-3)
    result = audit_probabilities(rows.outcomes(1.2 * (rows.X["age"] >= 70)), rows.p, rows.X)
    finding = result.findings[0]
    assert finding.columns == ("age",)
    assert finding.observed > 2 * finding.promised
    assert [(cause.kind, cause.columns) for cause in result.causes] == [("ignored_input", ("age",))]


def test_a_fault_everywhere_is_no_place(risks):
    rows = risks(30_000, centre=-3)
    result = audit_probabilities(rows.outcomes(1.0), rows.p, rows.X)
    assert (result.verdict, result.findings) == ("biased", [])
    assert [cause.kind for cause in result.causes] == ["base_rate"]


@pytest.mark.parametrize(
    ("shift", "kind"),
    [
        (lambda rows: -0.45 * rows.logit, "too_extreme"),
        (lambda rows: 0.7 * rows.logit, "too_timid"),
        (lambda rows: -2 * rows.logit, "reversed"),
        (lambda rows: 0.5 * rows.X["noise"], "ignored_input"),
        (lambda rows: np.linspace(-0.9, 0.9, len(rows.X)), "drift"),
    ],
)
def test_the_planted_cause_comes_first(risks, shift, kind):
    rows = risks(6000)
    causes = audit_probabilities(rows.outcomes(shift(rows)), rows.p, rows.X).causes
    assert causes[0].kind == kind
    assert causes[0].share > 0.8


def test_shares_are_those_of_the_true_mends(risks):
    rows = risks(40_000)
    effect = 0.4 * rows.X["noise"].to_numpy()
    y = rows.outcomes(0.7 + effect)
    stated, level, local, both = (
        metrics.log_loss(y, expit(rows.logit + own)) for own in (0, 0.7, effect, 0.7 + effect)
    )
    shares = {cause.kind: cause.share for cause in audit_probabilities(y, rows.p, rows.X).causes}
    truth = {
        "base_rate": (stated - level) / (stated - both),
        "ignored_input": (stated - local) / (stated - both),
    }
    assert shares == pytest.approx(truth, abs=0.06)


def test_one_class_of_many_is_named():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(8000, 5))
    y = np.array(list("abcde"))[(logits + np.eye(5)[3] + rng.gumbel(size=logits.shape)).argmax(axis=1)]
    cause = audit_probabilities(y, softmax(logits, axis=1)).causes[0]
    assert (cause.kind, cause.title) == ("one_class", "The class 'd' is given too little")


def test_a_large_gap_in_few_groups_is_not_passed_over_and_is_repaired(risks):
    rows = risks(3000)
    result = audit_probabilities(rows.outcomes(1.5), rows.p, groups=np.arange(3000) % 4, repair=True)
    assert (result.verdict, result.tone, result.repair.method) == ("inconclusive", "bad", "map")
    assert "more groups" in result.headline


def test_a_file_sorted_by_outcome_is_not_drift(risks):
    rows = risks(3000)
    y = rows.outcomes()
    order = np.argsort(y)
    assert not alarmed(audit_probabilities(y[order], rows.p[order], rows.X.iloc[order]))


def test_the_band_holds_the_curve_of_right_probabilities(risks):
    inside = []
    for seed in range(20):
        rows = risks(1000, seed=seed)
        curve = audit_probabilities(rows.outcomes(), rows.p).curve
        inside.append(np.average(curve["observed"].between(curve["low"], curve["high"]), weights=curve["n"]))
    assert 0.85 < np.mean(inside) < 0.96


def test_a_classifier_with_class_weights_from_audit_to_report(risks):
    rows = risks(6000, centre=-2.5)
    X, y = rows.X[["a", "b"]], pd.Series(np.where(rows.outcomes(), "<bad>", "good"), name="loan")
    model = LogisticRegression(class_weight="balanced").fit(X[:3000], y[:3000])
    result = audit(model, X[3000:], y[3000:])
    figures = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (figures["verdict"], figures["event"], figures["causes"][0]["kind"]) == (
        "biased",
        "<bad>",
        "base_rate",
    )
    assert {"n", "findings", "repaired", "log_loss", "brier"} <= set(figures)
    page = result.to_html()
    assert "too high" in page and "<bad>" not in page


def test_costs_are_those_of_deciding_on_the_true_probabilities(risks):
    rows = risks(20_000)
    y = rows.outcomes(-1.5)

    def paid(p):
        return np.where(p > 0.2, 1 - y, 4 * y).mean()

    costs = audit_probabilities(y, rows.p, costs=[[0, 1], [4, 0]]).costs
    assert costs.stated == pytest.approx(paid(rows.p))
    assert costs.repaired == pytest.approx(paid(expit(rows.logit - 1.5)), rel=0.02)
    assert costs.saving_low > 0


def test_sets_that_leave_out_a_rare_class(risks):
    rows = risks(5000, centre=-2)
    result = audit_sets(rows.outcomes(), np.column_stack([rows.p < 0.9, rows.p > 0.4]), rows.X)
    assert (result.verdict, result.causes[0].kind) == ("overconfident", "one_class")
    assert "left out too often" in result.to_html()


def test_the_training_rows_show_overfitting_seen_rows_and_extrapolation(risks):
    rows = risks(4000)
    X, y = rows.X[["a", "b", "noise"]], rows.outcomes()
    training = {"X_train": X[:1000], "y_train": y[:1000]}
    tree = DecisionTreeClassifier(min_samples_leaf=4, random_state=0).fit(X[:1000], y[:1000])
    fresh = audit(tree, X[1000:], y[1000:], **training)
    assert "overfits" in fresh.causes[0].evidence and not fresh.notes
    assert "300 rows also occur" in audit(tree, X[700:], y[700:], **training).notes[0]
    assert "noise, lies beyond" in audit(tree, X[1000:].add([0, 0, 3]), y[1000:], **training).notes[0]


def test_sets_are_broken_down_by_a_column(risks):
    rows = risks(900)
    y, west = rows.outcomes(), rows.X["region"] == "west"
    result = audit_sets(y, np.column_stack([np.ones(900, bool), ~west]), rows.X, by="region")
    table = result.by["region"].set_index("value")
    assert table["coverage"].tolist() == pytest.approx([1, 1, 1 - y[west].mean()])
    assert table["mean_size"].tolist() == [2, 2, 1]
    assert "By region" in result.to_html() and len(result.to_dict()["by"]["region"]) == 3


def test_no_cause_claims_what_only_the_repair_explains(risks):
    rows = risks(6000)
    y = rows.outcomes(0.6 + 2.0 * np.sin(3 * rows.X["a"] * rows.X["b"] + 3 * rows.X["noise"] ** 2))
    result = audit_probabilities(y, rows.p, rows.X, repair=True)
    alone = audit_probabilities(y, rows.p, rows.X)
    assert result.avoidable >= 1 - result.repair.comparison["after"].relative > alone.avoidable
    assert result.causes[0].share * result.avoidable == pytest.approx(alone.causes[0].share * alone.avoidable)


def test_outcomes_in_mixed_case_are_one_class(risks):
    rows = risks(600)
    y = rows.outcomes()
    spelt = np.where(y, rows.rng.choice(["Lost", "lost", "LOST "], 600), "kept")
    assert audit_probabilities(spelt, rows.p, event="lost").observed == pytest.approx(y.mean())
    assert len(audit_table(rows.X.assign(y=spelt), "y").classes) == 2


def test_a_large_table_of_two_classes_keeps_its_coarse_inputs():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(0, 4, (60_000, 5)), columns=list("abcde"))
    table = table.assign(y=rng.random(len(table)) < 0.1 + 0.2 * table["a"], p=0.4)
    assert audit_table(table, "y", probability=["p"], repair=False).findings[0].columns == ("a",)


def test_sets_that_stop_a_strict_run_are_shown_as_failing():
    groups = np.arange(3000) % 4
    result = audit_sets(["cat"] * 2999 + ["dog"], np.where(groups == 0, "dog", "cat"), groups=groups)
    assert (result.verdict, result.fails, result.tone) == ("inconclusive", True, "bad")


@pytest.mark.parametrize("labels", [[0, 1], ["no", "yes"]])
def test_a_classifier_that_only_labels_is_refused_with_the_remedy(labels):
    X, y = np.arange(40.0)[:, None], np.repeat(labels, 20)
    with pytest.raises(InputError, match="Give a classifier with predict_proba"):
        audit(LinearSVC().fit(X, y), X, y)


def test_sets_without_inputs_do_not_claim_that_places_were_searched():
    y, sets = ["cat", "dog"] * 200, ["cat", "dog"] * 190 + ["dog", "cat"] * 10
    assert "give the inputs too" in audit_sets(y, sets).summary().where
    assert "No range" in audit_sets(y, sets, pd.DataFrame({"age": np.arange(400) % 7})).summary().where


@pytest.mark.parametrize("event", ["cat", "fox"])
def test_an_event_among_three_classes_is_set_against_the_rest(event):
    rng, classes = np.random.default_rng(0), np.array(["cat", "dog", "fox"])
    logits = rng.normal(size=(3000, 3))
    y = classes[(logits + rng.gumbel(size=logits.shape)).argmax(axis=1)]
    stated = pd.DataFrame(softmax(2 * logits, axis=1), columns=classes)
    result = audit_probabilities(y, stated, event=event, repair=True)
    alone = audit_probabilities(y == event, stated[event].to_numpy())
    assert result.classes.tolist() == [f"not {event}", event] and result.observed == np.mean(y == event)
    assert result.verdict == alone.verdict == "overconfident"
    assert (result.log_loss, result.brier) == pytest.approx((alone.log_loss, alone.brier))
    assert result.repaired.event == event and result.repaired.brier < result.brier
