"""Ordinary inputs that other ensembles get wrong."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from calibrant import ensemble, load_model, save_model
from calibrant.core.errors import CalibrantWarning, InputError

TWO = [("ridge", Ridge()), ("neighbours", KNeighborsRegressor())]
SMALL_REGRESSORS = [
    ensemble.BaggingRegressor(random_state=0),
    ensemble.ForestRegressor(10),
    ensemble.BoostingRegressor(5, cv=2),
    ensemble.AdaBoostRegressor(n_estimators=3, cv=2),
    ensemble.VotingRegressor(TWO),
    ensemble.VotingRegressor(TWO, weights="greedy"),
    ensemble.StackingRegressor(TWO),
    ensemble.StackingRegressor(TWO, "corrected", passthrough=True),
]
SMALL_CLASSIFIERS = [
    ensemble.BaggingClassifier(KNeighborsClassifier(1), random_state=0),
    ensemble.ForestClassifier(10),
    ensemble.BoostingClassifier(5, cv=2),
    ensemble.AdaBoostClassifier(n_estimators=5, cv=2),
    ensemble.VotingClassifier([("bayes", GaussianNB())], voting="soft", weights="learned"),
    ensemble.StackingClassifier([("bayes", GaussianNB())]),
    ensemble.StackingClassifier([("bayes", GaussianNB())], "learned"),
]


@pytest.mark.parametrize("kind", [LogisticRegression, DecisionTreeClassifier])
def test_class_weights_name_the_original_labels(labels, kind):
    X, y, X_new, _ = labels
    y, member = np.where(y == "red", 1, 2), kind(class_weight={1: 50, 2: 1}, random_state=0)
    if kind is DecisionTreeClassifier:
        member.set_params(max_depth=2)
    alone = clone(member).fit(X, y).predict(X_new)
    assert_array_equal(ensemble.VotingClassifier([("only", member)]).fit(X, y).predict(X_new), alone)
    assert_array_equal(ensemble.BaggingClassifier(member, 1, bootstrap=False).fit(X, y).predict(X_new), alone)


def test_fitted_members_keep_their_labels_and_are_not_refitted(labels):
    X, y, X_new, y_new = labels
    member = LogisticRegression().fit(X, y)
    learned, some = member.coef_.copy(), y_new != "blue"
    vote = ensemble.VotingClassifier([("a", member)], prefit=True).fit(X_new[some], y_new[some])
    stack = ensemble.StackingClassifier([("a", member)], cv="prefit").fit(X_new, y_new)
    assert_array_equal(vote.predict(X), member.predict(X))
    assert_array_equal(vote.transform(X)[:, 0], member.predict(X))
    assert stack.estimators_[0] is member
    assert set(stack.predict(X)) == set(y)
    assert_array_equal(member.coef_, learned)


def test_the_trees_of_a_bag_speak_in_the_original_labels(labels):
    X, y, *_ = labels
    assert set(ensemble.ForestClassifier(3).fit(X, y).member_predictions(X).to_numpy().ravel()) == set(y)


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("model", SMALL_CLASSIFIERS, ids=repr)
def test_a_class_missing_from_a_sample_or_fold_keeps_its_column(model):
    y = np.array(["a"] + ["b"] * 40 + ["c"] * 40)
    X = np.random.default_rng(0).normal(size=(81, 1)) + 10 * np.unique(y, return_inverse=True)[1][:, None]
    proba = clone(model).fit(X, y).predict_proba([[10], [20]])
    assert_array_equal(proba.argmax(axis=1), [1, 2])
    assert_allclose(proba.sum(axis=1), 1)


def test_a_sample_with_one_class_does_not_stop_a_bag():
    X, y = np.arange(20.0)[:, None], np.arange(20) == 19
    bag = ensemble.BaggingClassifier(make_pipeline(LogisticRegression()), random_state=0).fit(X, y)
    assert any(isinstance(member, DummyClassifier) for member in bag.estimators_)
    assert bag.predict_proba(X).shape == (20, 2)


def test_rows_never_out_of_bag_are_left_out(numbers):
    X, y, *_ = numbers
    bag = ensemble.BaggingRegressor(Ridge(), 3, oob_score=True, random_state=0).fit(X, y + 100)
    always_drawn = np.all([np.isin(np.arange(len(y)), rows) for rows in bag.estimators_samples_], axis=0)
    assert_array_equal(np.isnan(bag.oob_prediction_), always_drawn)
    assert bag.oob_score_ == r2_score(y[~always_drawn] + 100, bag.oob_prediction_[~always_drawn]) > 0.5


@pytest.mark.parametrize("voting", ["hard", "soft", "borda"])
def test_ties_favour_no_label_and_ignore_the_batch(labels, voting):
    X, y, X_new, _ = labels
    members = [
        (label, DummyClassifier(strategy="constant", constant=label)) for label in np.unique(y).tolist()
    ]
    vote = ensemble.VotingClassifier(members, voting=voting).fit(X, y)
    winners = vote.predict(X_new)
    assert_allclose(np.unique(winners, return_counts=True)[1] / len(winners), [1 / 3] * 3, atol=0.06)
    assert_array_equal(vote.predict(X_new[::-7]), winners[::-7])


def test_a_tied_vote_goes_to_the_more_probable_class(labels):
    X, y, X_new, _ = labels
    members = [("linear", LogisticRegression()), ("bayes", GaussianNB())]
    hard, soft = (
        ensemble.VotingClassifier(members, voting=rule).fit(X, y == "red") for rule in ("hard", "soft")
    )
    assert (hard.member_predictions(X_new).nunique(axis=1) == 2).any()
    assert_array_equal(hard.predict(X_new), soft.predict(X_new))


@pytest.mark.parametrize("model", SMALL_REGRESSORS, ids=repr)
def test_zero_weight_rows_are_as_good_as_dropped(numbers, model):
    X, y, X_new, _ = numbers
    kept = np.arange(len(y)) % 3 > 0
    weighted = clone(model).fit(X, np.where(kept, y, 1e6), sample_weight=kept)
    assert_array_equal(
        weighted.predict_interval(X_new), clone(model).fit(X[kept], y[kept]).predict_interval(X_new)
    )


@pytest.mark.parametrize("model", SMALL_CLASSIFIERS, ids=repr)
def test_a_class_of_zero_weight_is_as_good_as_dropped(labels, model):
    X, y, X_new, _ = labels
    kept = y != "green"
    weighted = clone(model).fit(X, y, sample_weight=kept)
    assert_array_equal(weighted.predict_proba(X_new), clone(model).fit(X[kept], y[kept]).predict_proba(X_new))


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "model",
    [
        ensemble.ForestRegressor(20),
        ensemble.BaggingRegressor(Ridge(), 20, max_features=2, random_state=0),
        ensemble.AdaBoostRegressor(n_estimators=2, cv=2),
        ensemble.VotingRegressor([("ridge", Ridge())]),
    ],
    ids=["forest", "bag", "adaboost", "vote"],
)
def test_an_arrow_table_gives_what_a_frame_gives(model, numbers, tmp_path):
    frame, y = pd.DataFrame(numbers[0]).add_prefix("x"), numbers[1]
    table = pa.Table.from_pandas(frame)
    save_model(clone(model).fit(table, y), tmp_path / "model")
    expected = clone(model).fit(frame, y).predict_interval(frame)
    assert_allclose(load_model(tmp_path / "model").predict_interval(table), expected)


def by_name():
    return make_pipeline(
        make_column_transformer((OneHotEncoder(), ["town"]), ("passthrough", ["size"])), Ridge()
    )


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(
    "model",
    [
        ensemble.BaggingRegressor(by_name(), 4, random_state=0),
        ensemble.VotingRegressor([("named", by_name())], cv=2),
        ensemble.StackingRegressor([("named", by_name())], cv=2),
    ],
    ids=["bag", "vote", "stack"],
)
def test_pipelines_pick_columns_by_name_and_survive_saving(model, frame, tmp_path):
    rng = np.random.default_rng(0)
    town, size = rng.choice(["north", "south"], 80), rng.normal(size=80)
    X, y = frame({"size": size, "town": town}), 2 * size + 3 * (town == "north")
    model = clone(model).fit(X, y)
    save_model(model, tmp_path / "model.skops")
    copied, loaded = pickle.loads(pickle.dumps(model)), load_model(tmp_path / "model.skops")
    assert model.score(X, y) > 0.98
    assert_allclose(copied.predict_interval(X, 0.8), model.predict_interval(X, 0.8))
    assert_allclose(loaded.predict_interval(X, 0.8), model.predict_interval(X, 0.8))


@pytest.mark.parametrize("model", SMALL_REGRESSORS[1:] + SMALL_CLASSIFIERS[1:], ids=repr)
def test_every_ensemble_can_be_saved(numbers, model, tmp_path):
    X, y, *_ = numbers
    X, labelled = pd.DataFrame(X, columns=list("abcde")), hasattr(model, "predict_proba")
    model = clone(model).fit(X, np.where(y > 14, "high", "low") if labelled else y)
    save_model(model, tmp_path / "model.skops")
    method = "predict_proba" if labelled else "predict_interval"
    assert_array_equal(getattr(load_model(tmp_path / "model.skops"), method)(X), getattr(model, method)(X))


def test_members_can_read_raw_text():
    texts, y = ["good fine", "bad poor", "fine", "poor"] * 5, ["yes", "no"] * 10
    member = make_pipeline(CountVectorizer(), MultinomialNB())
    for model in (
        ensemble.StackingClassifier([("words", member)]),
        ensemble.BaggingClassifier(member, 3, random_state=0),
    ):
        assert model.fit(texts, y).predict(["good", "bad"]).tolist() == ["yes", "no"]


def test_intervals_do_not_depend_on_later_changes_to_the_data(numbers):
    X, y, X_new, _ = numbers
    for model in (ensemble.VotingRegressor(TWO), ensemble.ForestRegressor(10)):
        expected, inputs, target = clone(model).fit(X, y).predict_interval(X_new), X.copy(), y.copy()
        model.fit(inputs, target)
        inputs[:], target[:] = 0, 0
        assert_array_equal(model.predict_interval(X_new), expected)


def test_members_can_be_tuned_by_name(numbers):
    search = GridSearchCV(ensemble.VotingRegressor(TWO), {"ridge__alpha": [0.1, 1e6]}, cv=2).fit(*numbers[:2])
    assert search.best_estimator_.named_estimators_["ridge"].alpha == 0.1


def test_too_few_rows_give_infinite_bounds_and_say_how_many_are_needed(numbers):
    X, y, *_ = numbers
    with pytest.warns(CalibrantWarning, match="19"):
        assert np.isinf(ensemble.VotingRegressor(TWO).fit(X[:12], y[:12]).predict_interval(X)).all()


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (ensemble.VotingRegressor([Ridge()]), {}, "pairs"),
        (ensemble.VotingRegressor([("a", Ridge()), ("a", Ridge())]), {}, "name of its own"),
        (ensemble.VotingRegressor([("a", GaussianNB())]), {}, "is a classifier"),
        (ensemble.VotingRegressor(TWO, weights=[1]), {}, "each of the 2 members"),
        (ensemble.VotingRegressor(TWO, weights="gredy"), {}, "greedy"),
        (ensemble.VotingRegressor(TWO), {"sample_weight": np.arange(150)}, "'neighbours' takes no"),
        (ensemble.StackingRegressor(TWO, "learned", passthrough=True), {}, "passthrough"),
        (ensemble.StackingRegressor(TWO), {"groups": [1, 2]}, "groups needs one value"),
        (ensemble.StackingRegressor(TWO), {"groups": np.ones(150)}, "at least 2 groups"),
        (ensemble.BaggingRegressor(max_samples=1.5), {}, "max_samples"),
        (ensemble.BaggingRegressor(n_estimators=0), {}, "n_estimators"),
        (ensemble.BaggingRegressor(bootstrap=False, oob_score=True), {}, "No row is ever out of bag"),
        (ensemble.ForestRegressor(), {"sample_weight": -np.ones(150)}, "negative"),
    ],
)
def test_bad_input_is_explained(numbers, model, arguments, message):
    with pytest.raises(InputError, match=message):
        model.fit(*numbers[:2], **arguments)
