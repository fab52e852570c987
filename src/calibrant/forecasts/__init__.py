"""What a model claims about each row, and that claim held against the outcomes."""

from calibrant.forecasts.adapters import Forecaster, forecast_of
from calibrant.forecasts.base import Forecast
from calibrant.forecasts.checks import Checks
from calibrant.forecasts.classes import Probabilities, Sets
from calibrant.forecasts.comparison import Comparison, compare
from calibrant.forecasts.numbers import Intervals, Points, Quantiles

__all__ = [
    "Checks",
    "Comparison",
    "Forecast",
    "Forecaster",
    "Intervals",
    "Points",
    "Probabilities",
    "Quantiles",
    "Sets",
    "compare",
    "forecast_of",
]
