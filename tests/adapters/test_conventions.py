"""A user's own `predict_interval` is asked for the right level, or refused."""

import numpy as np
import pytest
from sklearn.svm import LinearSVC

from calibrant import CalibratedClassifier, audit
from calibrant.auditing import model_intervals
from calibrant.core.errors import InputError
from calibrant.forecasts import Probabilities, forecast_of

ROWS = np.zeros((3, 1))


def uniform(level):
    """The central interval of a uniform distribution, whose width is its level."""
    return np.tile([0.5 - level / 2, 0.5 + level / 2], (len(ROWS), 1))


def model_with(predict_interval, **attributes):
    return type("Mine", (), {"predict_interval": predict_interval, **attributes})()


@pytest.mark.parametrize(
    "predict_interval",
    [
        lambda self, X, alpha=0.1: uniform(1 - alpha),
        lambda self, X, alpha: uniform(1 - alpha),
        lambda self, X, alpha=0.9: uniform(alpha),
        lambda self, X, coverage=0.9: uniform(coverage),
        lambda self, X, quantiles=(0.05, 0.95), **options: uniform(quantiles[1] - quantiles[0]),
        lambda self, X, quantiles=(5, 95): uniform((quantiles[1] - quantiles[0]) / 100),
        lambda self, X, level=90: uniform(level / 100),
        lambda self, X, *, confidence=0.5: tuple(uniform(confidence).T),
    ],
)
def test_the_level_reaches_the_model_under_its_own_name(predict_interval):
    np.testing.assert_allclose(forecast_of(model_with(predict_interval), ROWS, 0.8).width, 0.8)


@pytest.mark.parametrize(
    "predict_interval",
    [
        lambda self, X, percent=90: uniform(percent / 100),
        lambda self, X, between=(0.05, 0.95): uniform(between[1] - between[0]),
        lambda self, X, p: uniform(p),
    ],
)
def test_an_argument_that_may_set_another_level_is_not_passed_over(predict_interval):
    with pytest.raises(InputError, match="Cannot tell which level"):
        forecast_of(model_with(predict_interval), ROWS)


def test_a_level_that_is_fixed_or_unclear_is_refused():
    fixed = model_with(lambda self, X: uniform(self.coverage), coverage=0.9)
    np.testing.assert_allclose(forecast_of(fixed, ROWS, 0.9).width, 0.9)
    with pytest.raises(InputError, match="built for 90% intervals, not 95%"):
        forecast_of(fixed, ROWS)
    with pytest.raises(InputError, match="Cannot tell which level"):
        forecast_of(model_with(lambda self, X, q=0.9: uniform(q)), ROWS)


@pytest.mark.parametrize("shape", [(3,), (3, 1)])
@pytest.mark.parametrize("known", [{}, {"classes_": ["no", "yes"]}])
def test_one_column_of_probabilities_is_that_of_the_second_class(shape, known):
    model = type("Mine", (), {"predict_proba": lambda self, X: np.full(shape, 0.25), **known})()
    forecast = forecast_of(model, ROWS)
    assert forecast.proba.tolist() == [[0.75, 0.25]] * 3
    assert forecast.classes.tolist() == known.get("classes_", [0, 1])


def test_a_model_that_knows_one_class_keeps_its_one_column():
    model = type("Mine", (), {"predict_proba": lambda self, X: np.ones((3, 1)), "classes_": ["only"]})()
    assert forecast_of(model, ROWS).prediction.tolist() == ["only"] * 3


def test_a_forecaster_of_classes_needs_no_predict_proba():
    class Coin:
        classes_ = np.array(["heads", "tails"])

        def predict_forecast(self, X, level=0.95):
            return Probabilities(np.full((len(X), 2), 0.5), self.classes_)

    assert audit(Coin(), np.zeros((400, 1)), ["heads", "tails"] * 200).brier == pytest.approx(0.25)


@pytest.mark.parametrize("labels", [[0, 1], ["no", "yes"]])
def test_a_classifier_without_probabilities_is_refused_everywhere(labels):
    X, y = np.random.default_rng(0).normal(size=(100, 2)), labels * 50
    model = LinearSVC().fit(X, y)
    for use in (audit, lambda model, X, y: model_intervals(model, X)):
        with pytest.raises(InputError, match="LinearSVC states no probabilities"):
            use(model, X, y)
    with pytest.raises(InputError, match="LinearSVC states no probabilities"):
        CalibratedClassifier(LinearSVC()).fit(X, y)
