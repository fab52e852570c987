"""Format 2: stable names, versions, and checks of what compiled code will read."""

import json
import sys
import zipfile
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

from calibrant import ensemble
from calibrant.core.errors import InputError
from calibrant.gp.tuning import tune
from calibrant.learners import learner, part_of, point
from calibrant.store import load_model, load_predictor, outside, parts, save_model
from calibrant.tables import TableEncoder

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(80, 2)), columns=["a", "b"])
y = X["a"].to_numpy() + rng.normal(size=80) / 4


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.calibrant"


@pytest.fixture
def table_of_parts(monkeypatch):
    """Changes a line of the table for one test."""

    def change(name, entry):
        monkeypatch.setitem(parts.PARTS, name, entry)
        parts.part_class.cache_clear()

    yield change
    parts.part_class.cache_clear()


def test_each_name_in_the_table_has_a_class_of_its_own():
    assert [parts.part_name(parts.part_class(name)) for name in parts.PARTS] == list(parts.PARTS)


def test_a_renamed_class_opens_its_old_files(path, table_of_parts, monkeypatch):
    @dataclass(frozen=True, eq=False)
    class Affine(learner.Linear):
        pass

    model = Ridge().fit(X, y)
    save_model(part_of(model), path)
    monkeypatch.delattr(learner, "Linear")
    monkeypatch.setattr(learner, "Affine", Affine, raising=False)
    table_of_parts("learner.linear", (1, "learners.learner:Affine"))
    scores = load_model(path).scores
    assert type(scores) is Affine
    assert_array_equal(scores.slopes[:, 0], model.coef_)


def test_an_older_part_is_upgraded_and_a_newer_one_refused(path, table_of_parts, monkeypatch):
    part, newer = part_of(Ridge().fit(X, y)), path.with_name("newer")
    save_model(part, path)
    table_of_parts("learner.linear", (2, "learners.learner:Linear"))
    monkeypatch.setitem(parts.UPGRADES, ("learner.linear", 1), lambda old: old | {"slopes": -old["slopes"]})
    assert_array_equal(load_predictor(path).scores.slopes, -part.scores.slopes)
    save_model(part, newer)
    table_of_parts("learner.linear", (1, "learners.learner:Linear"))
    with pytest.raises(InputError, match=r"newer Calibrant.*version 2 of learner\.linear.*Upgrade"):
        load_predictor(newer)


@pytest.mark.parametrize(
    ("field", "value"),
    [("children", 10**6), ("children", 0), ("roots", -5), ("output", 3), ("category_set", 0)],
)
def test_flat_trees_that_point_outside_themselves_are_refused(field, value, path):
    part = part_of(RandomForestRegressor(2, random_state=0).fit(X, y))
    getattr(part.scores, field)[0] = value
    save_model(part, path)
    with pytest.raises(InputError, match="damaged"):
        load_predictor(path)


def test_flat_trees_never_read_a_column_that_is_not_there(path):
    part = part_of(RandomForestRegressor(2, random_state=0).fit(X, y))
    part.scores.feature[0] = 10**6
    save_model(part, path)
    with pytest.raises(ValueError, match="columns"):
        point(load_predictor(path), X)


def test_a_plain_estimator_tells_the_kinds_of_its_inputs(path):
    rows = X.assign(code=rng.choice(["007", "x"], 80))
    save_model(make_pipeline(TableEncoder(), Ridge()).fit(rows, y), path)
    part = load_predictor(path)
    assert (part.inputs, part.named, part.level) == (
        {"a": "number", "b": "number", "code": "text"},
        True,
        None,
    )
    assert part.unusual(rows[:2].assign(code=["x", "new"])).tolist() == ["", "code: new category"]
    save_model(make_pipeline(OneHotEncoder(), Ridge()).fit(rows[["code"]], y), path)
    assert load_predictor(path).inputs == {"code": "text"}
    save_model(LinearSVC().fit(X.to_numpy(), rows["code"]), path)
    part = load_predictor(path)
    assert (part.inputs, part.named) == ({"1": None, "2": None}, False)
    assert set(part.predict_forecast(X.to_numpy()).prediction) <= {"007", "x"}


def test_parts_only_keeps_every_answer_in_a_smaller_file(path):
    members = [("forest", ensemble.ForestRegressor(20)), ("boosting", ensemble.BoostingRegressor(9, cv=2))]
    model, whole = ensemble.StackingRegressor(members, cv=2).fit(X, y), path.with_name("whole")
    save_model(model, path, parts_only=True)
    save_model(model, whole)
    assert path.stat().st_size < 0.6 * whole.stat().st_size
    loaded = load_model(path)
    np.testing.assert_allclose(loaded.predict_interval(X), model.predict_interval(X), atol=1e-12)
    assert loaded.member_predictions(X).equals(model.member_predictions(X))
    assert_array_equal(loaded.estimators_[0].feature_importances_, model.estimators_[0].feature_importances_)
    assert_array_equal(clone(loaded).fit(X, y).predict(X), model.predict(X))
    assert clone(loaded.final_estimator_).fit(X, y).coef_.shape == (2,)


def test_parts_only_leaves_a_model_with_no_plain_form_whole(path):
    members = [("near", KNeighborsClassifier()), ("boost", ensemble.AdaBoostClassifier(n_estimators=3))]
    model = ensemble.VotingClassifier(members, voting="soft").fit(X, y > 0)
    save_model(model, path, parts_only=True)
    assert_array_equal(load_model(path).predict_proba(X), model.predict_proba(X))


class Untagged:
    """A model that follows scikit-learn's conventions without its base class."""

    def get_params(self, deep=True):
        return {}

    def fit(self, X, y):
        self.intercept_ = float(np.mean(y))
        return self

    def predict(self, X):
        return np.full(len(X), self.intercept_)


@pytest.mark.parametrize("parts_only", [False, True])
@pytest.mark.parametrize("base", [Ridge, Untagged])
def test_an_outside_model_is_stored_in_its_own_format(path, monkeypatch, base, parts_only):
    class Constant(base):
        __module__ = "json"  # any installed library

    def build(stored):
        return Constant().fit(X, np.full(80, json.loads(stored["text"])))

    def take_apart(model):
        return {"text": json.dumps(model.intercept_).encode()}

    monkeypatch.setitem(outside.OUTSIDE, "json", "constant_format")
    monkeypatch.setitem(
        sys.modules, "calibrant.constant_format", SimpleNamespace(build=build, take_apart=take_apart)
    )
    save_model(Constant().fit(X, np.full(80, 2.5)), path, parts_only=parts_only)
    assert "Constant" not in zipfile.ZipFile(path).read("predictor.json").decode()
    assert load_model(path).predict(X[:1]).tolist() == [2.5]


def test_inducing_points_are_saved_without_their_factors(path):
    inputs = rng.normal(size=(700, 6))
    target = np.sin(inputs).sum(axis=1) + rng.normal(size=700) / 10
    process = tune(inputs, target, solver="inducing", rows=150).condition(inputs, target)
    save_model(process, path)
    assert path.stat().st_size < 4 * inputs.nbytes
    before, after = (own.predict_forecast(2 * inputs[:50]) for own in (process, load_predictor(path)))
    assert_array_equal(after.mean, before.mean)
    np.testing.assert_allclose(after.std, before.std, rtol=1e-9)
