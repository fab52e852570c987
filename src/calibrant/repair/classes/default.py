"""The default classifier: the correction by inputs, grown from the base rates."""

from dataclasses import dataclass, replace

import numpy as np

from calibrant.core.arrays import Floats, Positions
from calibrant.core.rows import Inputs, count_rows, group_codes, take
from calibrant.core.sample import Sample
from calibrant.forecasts import Probabilities
from calibrant.forecasts.labels import Labels
from calibrant.models.splits import FoldPairs, class_folds
from calibrant.repair.classes.correction import GROWTH, Correction, fit_correction
from calibrant.repair.classes.link import as_proba, as_scores
from calibrant.tables.words import Kind

_ROWS_PER_LEAF = 300
_MOST_LEAVES = 63
_LATEST_FOLDS = 2  # in time each takes a whole fit, and the latest are most like the model that is kept


@dataclass(frozen=True, eq=False)
class DefaultClassifier:
    """Boosted trees mixed with an additive logistic model."""

    classes: Labels
    base: Floats
    """The scores of the base rates."""
    correction: Correction

    level = None

    @property
    def inputs(self) -> dict[str, Kind]:
        """The kind of each input column."""
        return self.correction.encoding.encoding.inputs

    @property
    def named(self) -> bool:
        """Whether the training rows had column names."""
        return self.correction.encoding.encoding.named

    def predict_forecast(self, X: Inputs, level: float | None = None) -> Probabilities:
        """The chance of each class."""
        scores = self.correction(X, np.tile(self.base, (count_rows(X), 1)))
        return Probabilities(as_proba(scores), self.classes)

    def unusual(self, X: Inputs) -> Labels:
        """For each row, a category or gap that training never had."""
        return self.correction.encoding.encoding.unusual(X)


def fit_default(
    sample: Sample, classes: Labels, truth: Positions, folds: FoldPairs, seed: int = 0
) -> tuple[DefaultClassifier, Floats]:
    """The classifier, and each row's probabilities when it is held out; NaN if it never is."""
    if sample.time is None:
        return _fit(sample, classes, truth, folds, seed)
    # Tuned on forward folds, of which the first know little, it would stop learning far too soon.
    proba = np.full((len(sample), len(classes)), np.nan)
    for train, test in folds[-_LATEST_FOLDS:]:
        earlier = _fit_across_time(sample[train], classes, truth[train], seed)
        proba[test] = earlier.predict_forecast(take(sample.X, test)).proba
    return _fit_across_time(sample, classes, truth, seed), proba


def _fit_across_time(sample: Sample, classes: Labels, truth: Positions, seed: int) -> DefaultClassifier:
    """Tuned on folds that keep each group together, or else each stretch of time."""
    together = sample.dependence.stretches if sample.groups is None or sample.copies else sample.groups
    groups = group_codes(together) if together is not None and together.any() else None
    folds = class_folds(replace(sample, time=None, groups=groups), truth, seed)
    return _fit(sample, classes, truth, folds, seed)[0]


def _fit(
    sample: Sample, classes: Labels, truth: Positions, folds: FoldPairs, seed: int
) -> tuple[DefaultClassifier, Floats]:
    counts = np.bincount(truth, sample.relative_weight, len(classes))
    scores = np.tile(as_scores(np.log(counts[None] + 0.5)), (len(truth), 1))
    leaves = int(np.clip(len(truth) // _ROWS_PER_LEAF, GROWTH.leaves, _MOST_LEAVES))
    growth = replace(GROWTH, rounds=1000, leaves=leaves, l2=3.0, tolerance=0.001)
    correction, added = fit_correction(sample, truth, scores, folds, growth, seed)
    return DefaultClassifier(classes, scores[0], correction), as_proba(scores + added)
