"""Probabilities from copies of a classifier, and noticing when a fitted one has seen the rows given."""

import warnings

import numpy as np

from calibrant.core.arrays import Floats, Positions
from calibrant.core.folds import fit_copy
from calibrant.core.parallel import parallel_map, safe_jobs
from calibrant.core.rows import take
from calibrant.core.sample import Sample
from calibrant.forecasts import Probabilities
from calibrant.forecasts.adapters import Model
from calibrant.forecasts.classes import chance_of_outcome
from calibrant.forecasts.labels import Labels, class_positions
from calibrant.learners import probabilities
from calibrant.models.heldout import Splitting
from calibrant.models.splits import CLASS_FOLDS, can_be_checked, class_folds
from calibrant.repair.own_rows import FLATTERED, MEMORISES, remembers

_LUCK = 2.0  # standard errors
_SKILL = 0.9  # of its copies' error: a model that learned from more rows is often this good


def from_copies(model: Model, sample: Sample, classes: Labels, splitting: Splitting) -> Probabilities:
    """Each row's probabilities by a copy fitted on other rows; NaN for a row that is never held out."""
    truth = class_positions(classes, sample.y)
    proba = np.full((len(sample), len(classes)), np.nan)

    def fill(fold: tuple[Positions, Positions]) -> None:
        train, test = fold
        if len(seen := np.unique(truth[train])) == 1:  # most classifiers refuse to fit one class
            proba[test] = np.arange(len(classes)) == seen[0]
            return
        stated = probabilities(fit_copy(model, sample, train), take(sample.X, test))
        proba[test] = stated.arranged(classes).proba

    folds = class_folds(sample, truth, splitting.seed, even=True, cv=splitting.cv)
    parallel_map(fill, folds, safe_jobs(model, splitting.n_jobs))
    return Probabilities(proba, classes)


def copies_if_seen(
    model: Model, sample: Sample, stated: Probabilities, seed: int, n_jobs: int | None
) -> Probabilities | None:
    """`from_copies`, if the model may have been trained on some of these rows.

    The rule is that for regressors, on the chance given to the outcome. But any good classifier gets right
    some rows that its copies get wrong, so the model is allowed what luck and more training rows would gain.
    """
    if not can_be_checked(sample):
        return None
    truth = stated.truth(sample.y)
    own = chance_of_outcome(stated.proba, truth)

    def by_copy_of(rows: Positions | None) -> Floats:
        copy = probabilities(fit_copy(model, sample, rows), sample.X)
        return chance_of_outcome(copy.arranged(stated.classes).proba, truth)

    many, few = class_folds(sample, truth, seed, even=True)[-1]
    try:
        with warnings.catch_warnings(action="ignore"):
            # One quick copy, of a third as many rows as the others learn from, clears most models.
            quick = by_copy_of(few)
            weak_error = 1 - quick[many].mean()
            memorises = 1 - quick[few].mean() < MEMORISES * weak_error
            if not memorises or 1 - own[many].mean() >= FLATTERED**2 * weak_error:
                return None
            inside = by_copy_of(None)
            copies = from_copies(model, sample, stated.classes, Splitting(CLASS_FOLDS, seed, n_jobs))
    except (ValueError, TypeError):  # a model that cannot be fitted on these rows was not
        return None
    if np.allclose(own, inside):
        return copies
    held = copies.stated
    own, outside = own[held], chance_of_outcome(copies.proba, truth)[held]
    gain = own - outside
    if gain.mean() <= _LUCK * gain.std() / np.sqrt(len(gain)):
        return None
    skill = min((1 - outside.mean()) / weak_error, _SKILL)  # what three times the rows gained, once more
    return copies if remembers(np.ones(len(own)), own, inside[held], outside, skill) else None
