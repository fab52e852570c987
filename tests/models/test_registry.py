import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from calibrant.core.sample import Sample
from calibrant.models.families import FAMILIES
from calibrant.models.registry import CLASSIFIERS, MODELS, NamedModel, make_classifier, make_model
from calibrant.models.textbook import TextbookClassifier, TextbookRegressor
from calibrant.store import load_model, save_model


def table(n=300, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n), "c": rng.choice(["x", "y"], n)})
    return X, (3 * X["a"] + (X["c"] == "x") + rng.normal(size=n)).to_numpy()


@pytest.mark.parametrize("name", FAMILIES)
def test_a_named_model_tunes_itself_and_survives_saving(name, tmp_path):
    (X, y), (new, truth) = table(), table(seed=1)
    model = make_model(name).fit(X, 1e-9 * y)
    assert np.std(1e9 * model.predict(new) - truth) < 1.5
    save_model(model, tmp_path / "model")
    np.testing.assert_array_equal(load_model(tmp_path / "model").predict(new), model.predict(new))


@pytest.mark.parametrize("name", FAMILIES)
def test_a_textbook_models_intervals_hold_on_new_rows(name):
    (X, y), (new, truth) = table(400), table(2000, seed=1)
    lower, upper = make_model(name).fit(X, y).predict_interval(new, 0.8).T
    assert np.mean((lower <= truth) & (truth <= upper)) == pytest.approx(0.8, abs=0.06)


def test_copies_of_rows_do_not_narrow_a_textbook_models_intervals():
    (X, y), (new, truth) = table(200), table(2000, seed=1)
    thrice = np.tile(np.arange(200), 3)
    model = make_model("neighbours").set_params(estimator__setting=1).fit(X.iloc[thrice], y[thrice])
    lower, upper = model.predict_interval(new, 0.8).T
    assert np.mean((lower <= truth) & (truth <= upper)) > 0.74


@pytest.mark.parametrize("name", CLASSIFIERS)
@pytest.mark.parametrize("cuts", [[0], [-1, 2]])
def test_every_classifier_gives_probabilities(name, cuts):
    (X, y), (new, truth) = table(100), table(seed=1)
    labels = np.array(["p", "q", "r"])
    model = make_classifier(name).fit(X, labels[np.digitize(y, cuts)])
    np.testing.assert_allclose(model.predict_proba(new).sum(axis=1), 1)
    assert np.mean(model.predict(new) == labels[np.digitize(truth, cuts)]) > 0.65


@pytest.mark.parametrize("family", FAMILIES)
def test_one_fit_answers_as_a_fit_for_each_value(family):
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = X[:, 0] * X[:, 1] + X[:, 2]
    model, sample = TextbookRegressor(family), Sample.of(X, y)
    values = model.values(len(y), sample)
    together = model.fit_values(sample, values).answers(X + 0.1)
    for at in (0, -1) if family not in ("random-forest", "gradient-boosting", "tree") else (-1,):
        alone = TextbookRegressor(family, values[at]).fit(X, y)
        np.testing.assert_allclose(together[at], alone.predict(X + 0.1), atol=1e-8)


@pytest.mark.parametrize(
    ("family", "values", "peer"),
    [
        ("linear", [30, 1], make_pipeline(StandardScaler(), Ridge(30))),
        ("tree", [6, 20], DecisionTreeRegressor(max_leaf_nodes=6)),
        ("neighbours", [4, 9], make_pipeline(StandardScaler(), KNeighborsRegressor(4))),
    ],
)
def test_families_agree_with_scikit_learn(family, values, peer):
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = X[:, 0] ** 2 + X[:, 2]
    ours = TextbookRegressor(family).fit_values(Sample.of(X, y), values).answers(X + 0.1)[0]
    np.testing.assert_allclose(ours, peer.fit(X, y).predict(X + 0.1), atol=1e-9)


@pytest.mark.parametrize("family", sorted(set(FAMILIES) - {"neighbours"}))
def test_weights_reach_the_fit(family):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 2)), rng.random(400) < 0.5
    model = TextbookClassifier(family).fit(X, y, sample_weight=np.where(y, 9.0, 1.0))
    assert model.predict_proba(rng.normal(size=(400, 2)))[:, 1].mean() > 0.7


def test_a_named_model_needs_no_seed(monkeypatch):
    monkeypatch.setitem(
        MODELS, "plain", NamedModel("a line", "models.quantiles:QuantileModels", arguments=(Ridge(),))
    )
    assert isinstance(make_model("plain").estimator.estimator, Ridge)
