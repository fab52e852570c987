"""An ensemble's expected loss as bias plus variance minus diversity."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils import check_random_state

from calibrant.core.arrays import Floats, Outcomes
from calibrant.core.errors import InputError
from calibrant.core.folds import fit_copy
from calibrant.core.results import Progress, Record, Reportable, silent
from calibrant.core.rows import Inputs, Seed
from calibrant.ensemble.copies import seeded_settings
from calibrant.ensemble.diversity import row_losses
from calibrant.ensemble.rules import one_hot, shares
from calibrant.ensemble.sampling import MAX_SEED, check_count, make_sampler
from calibrant.ensemble.training import training_rows


@dataclass(frozen=True)
class Decomposition(Record, Reportable):
    """`loss = bias + variance − diversity`. For the error rate the last two are signed."""

    report_page: ClassVar[str] = "ensemble_pages:decomposition_page"

    task: str
    n: int
    n_rounds: int
    loss: float
    """The ensemble's mean squared error or error rate, averaged over training sets."""
    bias: float
    """The loss of a member's mean (or commonest) prediction over training sets. It includes the noise."""
    variance: float
    """What a member loses by depending on its training set."""
    diversity: float
    """What the ensemble wins back because its members differ."""


def decompose_loss(
    ensemble: BaseEstimator,
    X: Inputs,
    y: ArrayLike,
    X_test: Inputs,
    y_test: ArrayLike,
    *,
    n_rounds: int = 20,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    random_state: Seed = 0,
    progress: Progress = silent,
) -> Decomposition:
    """Refit an ensemble on bootstrap samples of the rows, groups or time blocks, and split its test loss.

    A model with no `member_predictions`, such as a booster, counts as its own only member.

    Parameters
    ----------
    ensemble
        An unfitted ensemble.
    X, y
        The inputs and the outcome of each row.
    X_test, y_test
        Those of other rows, to test on.
    n_rounds
        How many times to fit again.
    groups, time
        As in an ensemble's `fit`.
    random_state
        The seed.
    progress
        Called with news of the work as it goes.

    Examples
    --------
    >>> from calibrant.ensemble import ForestRegressor
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> parts = decompose_loss(ForestRegressor(5), X[:70], y[:70], X[70:], y[70:], n_rounds=3)
    """
    if check_count("n_rounds", n_rounds) < 2:
        raise InputError("Variance needs at least two training sets. Raise n_rounds.")
    labels = is_classifier(ensemble)
    train = training_rows(X, y, None, groups, time, labels=labels)
    test = training_rows(X_test, y_test, labels=labels)
    classes = np.union1d(train.y, test.y) if labels else None
    truth = test.y if classes is None else np.searchsorted(classes, test.y)
    sampler, rng = make_sampler(train), check_random_state(random_state)
    if groups is None and time is None and hasattr(ensemble, "cv"):
        train = replace(train, groups=train.units)  # the copies of a row stay together in inner folds

    def as_scores(predicted: Outcomes) -> Floats:
        if classes is None:
            return predicted.astype(float)
        return one_hot(np.searchsorted(classes, predicted), len(classes))

    def losses(members: Floats) -> Floats:
        return np.array([row_losses(own, truth).mean() for own in members])

    ensemble_losses, member_losses, weights = [], [], []
    totals = np.zeros(1)
    for number in range(1, n_rounds + 1):
        progress(f"Training set {number} of {n_rounds}")
        model = fit_copy(_reseeded(ensemble, rng), train, sampler.draw(rng).rows)
        combined = np.ravel(model.predict(test.X))[None]
        several = hasattr(model, "member_predictions")
        outputs = as_scores(model.member_predictions(test.X).to_numpy().T if several else combined)
        weights.append(shares(getattr(model, "weights_", None) if several else None, len(outputs)))
        ensemble_losses.append(losses(as_scores(combined))[0])
        member_losses.append(weights[-1] @ losses(outputs))
        totals = totals + outputs

    loss, member_loss = float(np.mean(ensemble_losses)), float(np.mean(member_losses))
    bias = float(np.mean(weights, axis=0) @ losses(totals / n_rounds))
    task = "classification" if labels else "regression"
    return Decomposition(task, len(test), n_rounds, loss, bias, member_loss - bias, member_loss - loss)


def _reseeded(ensemble: BaseEstimator, rng: np.random.RandomState) -> BaseEstimator:
    """A clone with fresh seeds: a member's own chance is part of its variance."""
    model = clone(ensemble)
    return model.set_params(**{name: rng.randint(MAX_SEED) for name in seeded_settings(model)})
