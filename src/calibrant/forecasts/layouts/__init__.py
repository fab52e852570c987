"""Forecasts as they are published: recognising a table's layout, reading it, and joining the outcomes."""
