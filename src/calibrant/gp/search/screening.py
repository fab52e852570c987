"""Dropping the inputs that do not matter, which makes later steps and every prediction cheaper."""

import numpy as np

from calibrant.gp.family import Family, to_theta
from calibrant.gp.search.newton import Objective

_TRIALS = 8
_IGNORED = 40.0  # a log length scale at which an input has no effect
_HARMLESS = 0.5  # nats that the smaller set may lose


def screened(likelihood: Objective, family: Family, least: int) -> Family:
    """The family on its `least` or more inputs of shortest length scale that give the best likelihood."""
    theta = to_theta(family.start)
    ranked = np.argsort(theta[1:-1], kind="stable")
    if len(ranked) <= least:
        return family
    counts = np.unique(np.geomspace(least, len(ranked), _TRIALS).round().astype(int))
    values = np.empty(len(counts))
    for trial, count in enumerate(counts):
        without = theta.copy()
        without[1 + ranked[count:]] = _IGNORED
        values[trial] = likelihood(without)[0]
    count = counts[np.argmax(values >= values.max() - _HARMLESS)]
    return family if count == len(ranked) else family.on_inputs(np.sort(ranked[:count]))
