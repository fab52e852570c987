"""Auditing a fitted model, by the kind of forecast that it makes."""

from dataclasses import replace
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from calibrant.auditing.breakdown import By
from calibrant.auditing.result import name_of
from calibrant.auditing.settings import Settings
from calibrant.core.errors import CalibrantError, InputError
from calibrant.core.rows import Inputs
from calibrant.core.sample import Sample
from calibrant.forecasts import Forecast, Intervals, Points, Probabilities, Sets, forecast_of
from calibrant.forecasts.adapters import Model

if TYPE_CHECKING:
    from calibrant.auditing import AuditResult, ProbabilityAudit, SetAudit


def audit(
    model: Model,
    X: Inputs,
    y: ArrayLike,
    level: float = 0.95,
    *,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    by: By = (),
    X_train: Inputs = None,
    y_train: ArrayLike | None = None,
    confidence: float = 0.99,
    tolerance: float | None = None,
    random_state: int = 0,
) -> "AuditResult | ProbabilityAudit | SetAudit":
    """Audit a fitted regressor's intervals, or a classifier's probabilities, on rows that it has not seen.

    Parameters
    ----------
    model
        One of Calibrant's, or of another library; also at the end of a pipeline or inside a search.
    X, y
        The inputs and outcomes of rows that took no part in the fit.
    level
        The share of outcomes that intervals promise to cover.
    sample_weight, groups, time, by, confidence, tolerance, random_state
        As in `audit_predictions`.
    X_train, y_train
        The training rows, to recognise extrapolation and overfitting. Gaussian processes and Calibrant's
        forests know their own training range.

    Returns
    -------
    Audit
        An `AuditResult` for intervals, and the matching result for probabilities or sets.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import BayesianRidge
    >>> X = np.random.default_rng(0).normal(size=(3000, 2))
    >>> y = X[:, 0] + np.random.default_rng(1).normal(size=3000)
    >>> audit(BayesianRidge().fit(X[:1000], y[:1000]), X[1000:], y[1000:]).verdict
    'holds'
    """
    sample = Sample.of(X, y, sample_weight=sample_weight, groups=groups, time=time)
    forecast = stated_forecast(model, sample.X, level)
    settings = Settings(confidence, tolerance, random_state, by, X_train, y_train)
    result: AuditResult | ProbabilityAudit | SetAudit
    # Late imports: an audit of one kind loads nothing of the others.
    if isinstance(forecast, Intervals):
        from calibrant.auditing.intervals.predictions import audit_regressor

        result = audit_regressor(model, sample, forecast, settings)
    elif isinstance(forecast, Probabilities):
        from calibrant.auditing.probabilities.training import audit_classifier

        result = audit_classifier(model, sample, forecast, settings)
    elif isinstance(forecast, Sets):
        from calibrant.auditing.probabilities.sets import audit_stated_sets

        result = audit_stated_sets(sample, forecast, settings)
    else:
        raise _no_intervals(model)
    return replace(result, target=name_of(y), source=result.source or type(model).__name__)


def model_intervals(model: Model, X: Inputs, level: float = 0.95) -> Intervals:
    """The `lower`, `upper`, `mean` and `std` that a fitted model states for one target at `level`.

    Parameters
    ----------
    model
        A fitted regressor that states its uncertainty.
    X, level
        As in `audit`.

    Examples
    --------
    >>> from sklearn.linear_model import BayesianRidge
    >>> model = BayesianRidge().fit([[0], [1], [2], [3]], [0.1, 0.9, 2.1, 2.9])
    >>> model_intervals(model, [[1.5]]).mean.round(1)
    array([1.5])
    """
    forecast = stated_forecast(model, X, level)
    if not isinstance(forecast, Intervals):
        raise _no_intervals(model)
    return forecast


def stated_forecast(model: Model, X: Inputs, level: float) -> Forecast:
    """What a fitted model claims about one target."""
    try:
        forecast = forecast_of(model, X, level)
    except CalibrantError:
        raise
    except (ValueError, AttributeError) as error:
        from sklearn.exceptions import NotFittedError  # late: a saved model needs no scikit-learn

        if isinstance(error, NotFittedError):
            name = type(model).__name__
            raise InputError(f"This {name} is not fitted yet. Fit it on other rows first.") from error
        raise
    if not isinstance(forecast, Intervals | Points) or forecast.prediction.ndim == 1:
        return forecast
    if forecast.prediction.shape[1] > 1:
        raise InputError(
            f"An audit takes one target, and the model predicts {forecast.prediction.shape[1]}. "
            "Pass each one's bounds to audit_predictions."
        )
    return forecast[:, 0]


def _no_intervals(model: Model) -> InputError:
    return InputError(
        f"{type(model).__name__} gives no intervals: it has neither predict_interval nor "
        "predict(return_std=True). Wrap it in CalibratedRegressor, or pass bounds to audit_predictions."
    )
