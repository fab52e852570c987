"""The audit of forecasts that state several quantiles, for several series, horizons and models."""
