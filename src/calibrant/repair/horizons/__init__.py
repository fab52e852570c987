"""Repairing forecasts by horizon, pooled over series, from the outcomes known at each origin."""
