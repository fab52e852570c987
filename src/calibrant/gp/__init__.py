"""Gaussian process regression: the estimator on top, searches and solvers below."""

from typing import TYPE_CHECKING

from calibrant.core.lazy import lazy_names

if TYPE_CHECKING:
    from calibrant.gp.estimator import GPRegressor, classic_gp
    from calibrant.gp.summary import GPSummary

__all__ = ["GPRegressor", "GPSummary", "classic_gp"]

__getattr__ = lazy_names(__name__)
