"""Functions drawn from a Gaussian process, along one input."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError, check_choice
from calibrant.core.rows import Inputs
from calibrant.forecasts.adapters import Model


@dataclass(frozen=True, eq=False)
class GPSamples:
    """Draws before and after seeing the data, shape (points, draws), the other inputs at their medians."""

    column: str
    grid: Floats
    prior: Floats
    posterior: Floats
    n_inputs: int


def sample_functions(
    model: Model,
    X: ArrayLike,
    column: str | int | None = None,
    *,
    names: Sequence[str] | None = None,
    n_samples: int = 6,
    random_state: int = 0,
) -> GPSamples:
    """Draw from a fitted GPRegressor along `column`; by default the input that moves its prediction most.

    Parameters
    ----------
    model
        A fitted `GPRegressor`.
    X
        The inputs, with a row for each case.
    column
        The input to vary.
    names
        The names of the inputs, if `X` has none.
    n_samples
        The number of functions to draw.
    random_state
        The seed.

    Examples
    --------
    >>> from calibrant import GPRegressor
    >>> X = np.linspace(0, 6, 30)[:, None]
    >>> model = GPRegressor().fit(X, np.sin(X[:, 0]))
    >>> draws = sample_functions(model, X, n_samples=3)
    """
    names = [str(name) for name in (getattr(X, "columns", []) if names is None else names)]
    values = np.asarray(X, dtype=float)
    if values.ndim != 2 or values.size == 0:
        raise InputError(
            f"X needs a row for each point and a column for each input; got shape {values.shape}."
        )
    names = names or [f"input {index + 1}" for index in range(values.shape[1])]
    typical, least, most = np.sort(values, axis=0)[[(len(values) - 1) // 2, 0, -1]]

    def along(index: int, points: int) -> Floats:
        line = np.tile(typical, (points, 1))
        line[:, index] = np.linspace(least[index], most[index], points)
        return line

    def as_given(rows: Floats) -> Inputs:
        fitted_names = getattr(model, "feature_names_in_", None)
        return rows if fitted_names is None else pd.DataFrame(rows, columns=fitted_names)

    if column is None:
        lines = np.concatenate([along(index, 5) for index in range(len(names))])
        movement = np.ptp(model.predict(as_given(lines)).reshape(len(names), -1), axis=1)
        continuous = ((least < values) & (values < most)).any(axis=0)
        index = int(np.lexsort([movement, continuous])[-1])
    else:
        check_choice("column", column, range(len(names)) if isinstance(column, int) else names)
        index = column if isinstance(column, int) else names.index(column)
    line = along(index, 80)
    prior, posterior = (
        model.sample_y(as_given(line), n_samples, random_state, prior=prior, latent=True)
        for prior in (True, False)
    )
    return GPSamples(names[index], line[:, index], prior, posterior, len(names))
