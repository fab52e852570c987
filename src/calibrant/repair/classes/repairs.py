"""The repairs of probabilities, and the choice among them by held-out log loss."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from calibrant.conformal.probability_map import ProbabilityMap, softmax
from calibrant.core.arrays import Floats, Positions
from calibrant.core.dependence import Dependence
from calibrant.core.rows import Inputs, take
from calibrant.core.sample import Sample
from calibrant.forecasts.classes import log_losses
from calibrant.models.splits import FoldPairs, can_be_checked, class_folds
from calibrant.repair.classes.correction import Correction, fit_correction
from calibrant.repair.classes.link import as_proba, as_scores

Method = Literal["none", "map", "recent", "inputs"]

DESCRIPTIONS = {
    "none": "The probabilities as they are",
    "map": "One smooth curve for all rows",
    "recent": "One smooth curve that follows the latest rows",
    "inputs": "One smooth curve, then a correction that depends on the inputs",
}

EVIDENCE = math.log(20)
"""A repair must make the held-out outcomes 20 times likelier, which luck does one time in 20 at most."""

_TUNING = 1.5  # what choosing the rounds, penalty and mix on held-out rows adds to their log likelihood
_HALF_LIFE = 0.1  # of the rows, for the map that follows recent ones


@dataclass(frozen=True, eq=False)
class Repair:
    """A global `map` and then a `correction` by the inputs. With neither, probabilities stay as given."""

    method: Method = "none"
    map: ProbabilityMap | None = None
    correction: Correction | None = None

    def __call__(self, X: Inputs, proba: Floats) -> Floats:
        """The repaired probabilities."""
        if self.map is None:
            return proba
        if self.correction is None:
            return self.map(proba)
        return as_proba(self.correction(X, as_scores(self.map.logits(proba))))


@dataclass(frozen=True, eq=False)
class Choice:
    """A repair, and its probabilities for some `rows`, each from a fit that did not see that row."""

    repair: Repair
    rows: Positions
    proba: Floats
    losses: dict[Method, float] = field(default_factory=dict)
    """The held-out log loss of each method that was tried."""


def choose_repair(
    sample: Sample, truth: Positions, proba: Floats, methods: Sequence[Method], seed: int = 0
) -> Choice:
    """The best of `methods` on held-out rows. If "none" is one, any other must be shown to beat it."""
    if not can_be_checked(sample):
        return Choice(Repair(), np.arange(len(sample)), proba)
    folds = class_folds(sample, truth, seed)
    rows = np.unique(np.concatenate([test for _, test in folds]))
    tried: dict[Method, tuple[Repair, Floats]] = {"none": (Repair(), proba)}
    if "map" in methods or "inputs" in methods:
        whole, logits = _cross_fitted_map(sample, truth, proba, folds)
        tried["map"] = Repair("map", whole), softmax(logits)
    if "inputs" in methods:
        correction, added = fit_correction(sample, truth, as_scores(whole.logits(proba)), folds, seed=seed)
        tried["inputs"] = Repair("inputs", whole, correction), as_proba(as_scores(logits) + added)
    if "recent" in methods:
        whole, logits = _cross_fitted_map(sample, truth, proba, folds, recent=True)
        tried["recent"] = Repair("recent", whole), softmax(logits)

    dependence = sample.dependence[rows]
    losses = {name: log_losses(own[rows], truth[rows]) for name, (_, own) in tried.items()}
    means = {name: dependence.mean(own) for name, own in losses.items()}
    if "inputs" in losses:
        losses["inputs"] += _TUNING / len(rows)
    shown = list(methods)
    if "none" in methods:
        better = [own for own in methods if evidence(losses["none"], losses[own], dependence) > EVIDENCE]
        shown = ["none", *better]
    repair, held_out = tried[min(shown, key=lambda name: dependence.mean(losses[name]))]
    return Choice(repair, rows, held_out[rows], means)


def evidence(before: Floats, after: Floats, dependence: Dependence) -> float:
    """The log likelihood ratio of two sets of row losses, counted in independent rows."""
    gains = before - after
    return dependence.mean(gains) * len(gains) / dependence.design_effect(gains)


def _cross_fitted_map(
    sample: Sample, truth: Positions, proba: Floats, folds: FoldPairs, recent: bool = False
) -> tuple[ProbabilityMap, Floats]:
    """The map of all rows, and each row's logits by the map of the fold that held it out."""

    def fitted(rows: Positions) -> ProbabilityMap:
        weight = take(sample.weight, rows)
        if recent and sample.time is not None:
            time = sample.time[rows]
            later = len(rows) - np.searchsorted(np.sort(time), time, side="right")
            weight = 0.5 ** (later / (_HALF_LIFE * len(sample))) * (1 if weight is None else weight)
        return ProbabilityMap.fit(proba[rows], truth[rows], weight)

    logits = np.full(proba.shape, np.nan)
    for train, test in folds:
        logits[test] = fitted(train).logits(proba[test])
    return fitted(np.arange(len(truth))), logits
