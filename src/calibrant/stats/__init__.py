"""Estimates, scores and the tie rule, as pure functions of arrays."""
