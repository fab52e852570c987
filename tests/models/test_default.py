"""The default model with its spread: honest held-out errors, and sane results on awkward tables."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtri

from calibrant import CalibratedRegressor
from calibrant.conformal import conformal_quantile
from calibrant.core.sample import Sample
from calibrant.models.default.fitting import fit_default
from calibrant.models.tree_encoding import learn_tree_encoding
from calibrant.repair.spread import fit_spread
from calibrant.store import load_model, save_model


def fitted(X, y, **per_row):
    """The model, the held-out rows' scores, and a function from new rows to their band."""
    sample = Sample.of(X, y, **per_row)
    model, held = fit_default(sample, 0)
    spread, band = fit_spread(
        model.encoding.transform(X),
        held.mean,
        held.features,
        sample,
        0.95,
        0,
        model.encoding.categorical,
        cross_fitted=True,
    )

    def band_of(new):
        found = model.locate(model.encoding.transform(new))
        return spread.band(model.encoding.transform(new), found.mean, found.features)

    return model, band.scores(sample.y).max(axis=1), band_of


def interval(scores, band, level=0.95):
    return band.bounds([conformal_quantile(scores, level)] * 2).T


def shop(n, seed):
    """Numbers, text, a date and gaps. Returns the table, the target, and its true mean and deviation."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": rng.uniform(size=n),
            "town": rng.choice(list("abcdefgh"), n),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
            "age": np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
            "noise": rng.normal(size=n),
        }
    )
    mean = (3 * np.sin(5 * X["size"]) + 2 * X["town"].isin(list("adf")) + X["age"].fillna(2)).to_numpy()
    std = 0.2 + X["size"].to_numpy()
    return X, mean + std * rng.normal(size=n), mean, std


@pytest.mark.parametrize("n", [800, 4000])
def test_every_level_holds_and_the_width_is_near_the_true_one(n):
    model, scores, band_of = fitted(*shop(n, 0)[:2])
    X, y, _, std = shop(4000, 1)
    band = band_of(X)
    for level in (0.5, 0.8, 0.95):
        lower, upper = interval(scores, band, level)
        assert np.mean((lower <= y) & (y <= upper)) == pytest.approx(
            level, abs=3 * np.sqrt(level * (1 - level) / 700)
        )
    assert np.mean(upper - lower) < 1.2 * np.mean(2 * ndtri(0.975) * std)
    assert np.corrcoef(upper - lower, std)[0, 1] > 0.8
    assert model.importance[4] < 0.2 * model.importance[[0, 1, 3]].min()
    assert model.importance.sum() == pytest.approx(1)


def test_held_out_errors_are_not_flattered_by_tuning_on_a_small_wide_table():
    held, new = [], []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X, y = pd.DataFrame(rng.normal(size=(560, 40))), rng.normal(size=560)
        model, location = fit_default(Sample.of(X[:60], y[:60]), seed)
        held.append(np.mean((location.mean - y[:60]) ** 2) / np.mean(y[:60] ** 2))
        new.append(np.mean((model.predict(X[60:]) - y[60:]) ** 2) / np.mean(y[60:] ** 2))
    assert np.mean(held) > 0.9 * np.mean(new)


@pytest.mark.parametrize("groups_count", [60, 300])
def test_groups_are_held_out_whole(groups_count):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(groups_count), 10)
    X = pd.DataFrame(rng.normal(size=(groups_count, 3))[groups] + rng.normal(0, 0.01, (len(groups), 3)))
    y = rng.normal(size=groups_count)[groups] + rng.normal(0, 0.1, len(groups))
    _, location = fit_default(Sample.of(X, y, groups=groups), 0)
    assert np.std(y - location.mean) > 0.9 * y.std()
    assert np.std(y - location.process_mean) > 0.9 * y.std()


@pytest.mark.parametrize("n", [30, 500, 3000])
def test_a_straight_line_goes_on_beyond_the_data(n):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(0, 10, n), "other": rng.normal(size=n)})
    model, _ = fit_default(Sample.of(X, 5 + 3 * X["x"] + rng.normal(size=n)), 0)
    np.testing.assert_allclose(model.predict(pd.DataFrame({"x": [-10, 30], "other": 0})), [-25, 95], atol=4)


def test_rows_whose_target_is_certain_get_next_to_no_width():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"hour": rng.integers(24, size=3000), "cloud": rng.uniform(size=3000)})
    sun = np.maximum(np.cos((X["hour"].to_numpy() - 12.2) * np.pi / 12), 0)
    y = 100 * sun * (1 - X["cloud"].to_numpy() / 2) * rng.lognormal(0, 0.2, 3000)
    lower, upper = CalibratedRegressor().fit(X[:1000], y[:1000]).predict_interval(X[1000:]).T
    night, inside = sun[1000:] == 0, (lower <= y[1000:]) & (y[1000:] <= upper)
    assert inside[night].all()
    assert (upper - lower)[night].max() < 0.01
    assert inside[~night].mean() == pytest.approx(0.95, abs=0.025)


TARGETS = {
    "constant": lambda rng, n: np.full(n, 7e8),
    "zero": lambda rng, n: np.zeros(n),
    "rare ones": lambda rng, n: 1.0 * (rng.random(n) < 0.03),
    "counts": lambda rng, n: 1.0 * rng.poisson(0.7, n),
    "tiny": lambda rng, n: 1e-12 * rng.lognormal(size=n),
    "far from zero": lambda rng, n: 1e12 + rng.normal(size=n),
    "wild": lambda rng, n: rng.standard_cauchy(n),
}


@pytest.mark.parametrize("n", [2, 10, 300])
@pytest.mark.parametrize("kind", TARGETS)
def test_awkward_targets_get_finite_rising_quantiles_near_their_range(kind, n):
    rng = np.random.default_rng(n)
    X = pd.DataFrame(
        {
            "x": rng.normal(size=n + 50),
            "same": 1.0,
            "id": [f"row {k}" for k in range(n + 50)],
            "empty": np.nan,
            "text": rng.choice(["a", "b"], n + 50),
        }
    )
    y = TARGETS[kind](rng, n)
    _, scores, band_of = fitted(X[:n], y)
    band = band_of(X[n:])
    assert np.diff(band.quantiles).min() > 0
    reach = 20 * np.ptp(y) + 1e-6 * (np.abs(y).max() or 1)
    assert np.abs(band.bounds([scores.max(initial=0)] * 2) - y.mean()).max() < reach


def test_a_mistyped_target_is_ignored_and_a_rare_large_one_is_learned():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=3000), "rare": np.arange(3000) % 100 == 0})
    y = np.sin(2 * X["x"].to_numpy()) + 30 * X["rare"].to_numpy() + rng.normal(0, 0.2, 3000)
    typed = np.where(np.arange(1000) == 1, 5000, y[:1000])
    model = CalibratedRegressor().fit(X[:1000], typed)
    assert np.std(model.predict(X[1000:]) - y[1000:]) < 0.5
    assert np.median(np.diff(model.predict_interval(X[1000:]))) < 1.3 * 3.92 * 0.2


def test_weights_move_the_prediction():
    rng = np.random.default_rng(0)
    X, y = pd.DataFrame(rng.normal(size=(600, 2))), rng.normal(size=600)
    weight = np.where(y > 0, 20.0, 1.0)
    model, _ = fit_default(Sample.of(X, y, sample_weight=weight), 0)
    assert model.predict(X).mean() == pytest.approx(np.average(y, weights=weight), abs=0.15)


def test_a_saved_model_and_its_plain_process_predict_the_same(tmp_path):
    X, y, mean, _ = shop(300, 0)
    model, _ = fit_default(Sample.of(X, np.exp(y / 2)), 0)
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    encoded = model.encoding.transform(X)
    np.testing.assert_array_equal(loaded.locate(encoded).features, model.locate(encoded).features)
    np.testing.assert_array_equal(
        loaded.process.predict_forecast(X).bounds, model.process.predict_forecast(X).bounds
    )
    assert np.corrcoef(model.process.predict_forecast(X).mean, np.exp(mean / 2))[0, 1] > 0.8


def test_a_row_is_encoded_alike_alone_and_among_many():
    X = shop(200, 0)[0].assign(
        size_class=pd.Categorical([1, 2, None, 4] * 50), note=["a", None, "B ", "c", "d"] * 40, blank=np.nan
    )
    encoding = learn_tree_encoding(X[:150])
    X.loc[3, "town"] = "new"
    alone = np.vstack([encoding.transform(X[row : row + 1]) for row in range(10)])
    np.testing.assert_array_equal(alone, encoding.transform(X)[:10])


def test_the_plain_process_keeps_the_inputs_that_the_trend_took_from_a_warped_target():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 20))
    y = np.exp(X[:, :16].sum(axis=1) / 6 + 0.15 * rng.normal(size=1500))
    model, _ = fit_default(Sample.of(X[:500], y[:500]), 0)
    assert model.warp.power < 1
    assert np.std(y[500:] - model.process.predict_forecast(X[500:]).mean) < 0.65 * y[500:].std()
