"""Bias and variance, from refitting on many training sets."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import check_random_state

from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError
from calibrant.core.parallel import parallel_map, safe_jobs
from calibrant.core.results import Reportable, plain_fields
from calibrant.core.rows import Inputs, Seed, count_rows
from calibrant.evaluation.reuse import Candidate, fit_sweep
from calibrant.evaluation.reuse.base import Sweep
from calibrant.evaluation.sampling import bootstrap_rows, independent_units
from calibrant.evaluation.targets import as_column, as_numbers, checked_sample, class_index
from calibrant.forecasts.labels import Labels

_BATCH = 16  # rounds whose predictions are held at once


@dataclass(frozen=True)
class BiasVariance(Reportable):
    """Terms of shape (values, test rows), with `bias + variance + noise == loss` in every cell.

    Where the noise is not known, `noise` is None and `bias` holds bias plus noise. For squared loss,
    `bias` is the squared bias. For 0-1 loss, `variance` is signed: where the usual prediction is wrong,
    varying from it helps. `spread` is the unsigned variance.
    """

    report_page: ClassVar[str] = "evaluation.steps:bias_variance_page"

    loss_name: str
    param_name: str | None
    param_range: Sequence[object]
    n_rounds: int
    loss: Floats
    bias: Floats
    variance: Floats
    noise: Floats | None
    spread: Floats

    @property
    def bias_name(self) -> str:
        """What the `bias` term may be called."""
        return "bias plus noise" if self.noise is None else "bias"

    @property
    def table(self) -> pd.DataFrame:
        """The mean of each term at each value."""
        terms = {"loss": self.loss, self.bias_name: self.bias, "variance": self.variance, "noise": self.noise}
        means = {name: term.mean(axis=1) for name, term in terms.items() if term is not None}
        return pd.DataFrame({"value": pd.Series(self.param_range, dtype=object), **means})

    def to_dict(self) -> dict[str, object]:
        """The mean terms as plain data."""
        return plain_fields(self, "loss_name", "param_name", "n_rounds", "table")


def bias_variance(
    estimator: BaseEstimator,
    X_train: Inputs,
    y_train: ArrayLike,
    X_test: Inputs,
    y_test: ArrayLike,
    *,
    param_name: str | None = None,
    param_range: Sequence[object] = (),
    n_rounds: int = 50,
    truth: ArrayLike | None = None,
    noise: ArrayLike | None = None,
    draw: Callable[[np.random.RandomState], tuple[Inputs, ArrayLike]] | None = None,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
) -> BiasVariance:
    """Split a regressor's squared loss, or a classifier's 0-1 loss, on each test row.

    Training sets are bootstrap samples of rows, of `groups` or of stretches of `time`; in a simulation,
    `draw(rng)` can give a fresh (X, y) instead. The noise is known if you give `truth` (the noise-free
    value or the best label of each test row) or, for squared loss, its variance as `noise`.

    Parameters
    ----------
    estimator
        An unfitted scikit-learn model.
    X_train, y_train
        The inputs and outcomes to train on.
    X_test, y_test
        Those of other rows, to test on.
    param_name, param_range
        The parameter to vary, and its values.
    n_rounds
        How many times to fit again.
    truth
        The noise-free outcome of each test row.
    noise
        The variance of the noise.
    draw
        A function that makes a fresh training set from a random generator.
    groups, time, random_state, n_jobs
        As in `choose_model`.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> split = bias_variance(Ridge(), X[:70], y[:70], X[70:], y[70:], n_rounds=10)
    >>> len(split.table)
    1
    """
    candidate, classes = Candidate("", estimator, param_name, param_range), is_classifier(estimator)
    if n_rounds < 2:
        raise InputError(f"Variance needs at least 2 rounds; got n_rounds={n_rounds}.")
    if noise is not None and (classes or truth is not None):
        raise InputError("noise is a variance, for squared loss without truth. Give only truth.")
    train = checked_sample(X_train, y_train, classes, groups, time, "y_train")
    observed = checked_sample(X_test, y_test, classes, None, None, "y_test").y
    column = as_column if classes else as_numbers
    ideal = observed if truth is None else column(truth, "truth", len(observed))
    units, rng = independent_units(train.dependence, len(train)), check_random_state(random_state)
    shape = len(candidate.param_range), len(observed)

    def next_fit() -> Callable[[], Sweep]:
        """The training set is drawn here, before threads start, so that they cannot change it."""
        if draw is None:
            rows = bootstrap_rows(units, rng)
            return partial(fit_sweep, candidate, train.X, train.y, rows, groups=groups, time=time)
        X, y = draw(rng)
        return partial(fit_sweep, candidate, X, np.asarray(y), np.arange(count_rows(y)))

    def predictions() -> Iterator[Labels]:
        jobs = safe_jobs(estimator, n_jobs)
        for done in range(0, n_rounds, _BATCH):
            fits = [next_fit() for _ in range(min(_BATCH, n_rounds - done))]
            yield from parallel_map(lambda fit: fit().answer(X_test, "predict").reshape(shape), fits, jobs)

    if classes:
        labels = np.unique(np.concatenate([train.y, observed, ideal]))
        loss, bias, variance, spread = _zero_one_terms(predictions(), shape[0], observed, ideal, labels)
    else:
        loss, bias, variance = _squared_terms(predictions(), observed, ideal)
        spread = variance
    rest = None if truth is None else loss - bias - variance
    if noise is not None:
        rest = np.broadcast_to(as_numbers(np.broadcast_to(noise, shape[1]), "noise"), shape)
        bias = bias - rest
    name = "0-1" if classes else "squared"
    return BiasVariance(name, param_name, candidate.param_range, n_rounds, loss, bias, variance, rest, spread)


def _squared_terms(rounds: Iterator[Floats], observed: Floats, ideal: Floats) -> tuple[Floats, ...]:
    """The loss, the squared bias and the variance, by Welford's running update."""
    mean = next(rounds).astype(float)
    squares = np.zeros_like(mean)
    for count, predicted in enumerate(rounds, start=2):
        step = predicted - mean
        mean += step / count
        squares += step * (predicted - mean)
    variance = squares / count
    return (mean - observed) ** 2 + variance, (mean - ideal) ** 2, variance


def _zero_one_terms(
    rounds: Iterable[Labels], n_values: int, observed: Labels, ideal: Labels, classes: Labels
) -> tuple[Floats, ...]:
    """The loss, the bias, and the signed and the unsigned variance."""
    rows = np.arange(len(observed))
    votes = np.zeros((n_values, len(rows), len(classes)), dtype=np.int32)
    cells = votes.reshape(-1, len(classes))
    for predicted in rounds:
        cells[np.arange(len(cells)), class_index(predicted.ravel(), classes)] += 1
    count, most = cells[0].sum(), votes.max(axis=-1)
    usual = votes == most[..., None]  # classes that tie share the usual prediction
    loss = 1 - votes[:, rows, class_index(observed, classes)] / count
    best = class_index(ideal, classes)
    bias = 1 - usual[:, rows, best] / usual.sum(axis=-1)
    return loss, bias, 1 - votes[:, rows, best] / count - bias, 1 - most / count
