"""Ridge penalties share one Gram matrix; polynomial degrees share one expansion and its factors."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.utils import check_array, check_X_y

from calibrant.core.arrays import Floats
from calibrant.core.rows import Inputs
from calibrant.evaluation.reuse.base import Candidate, Sweep

# Beyond these condition numbers a shortcut's rounding would show in the ninth digit of a score.
_EIGEN_CONDITION = 1e5
_CHOLESKY_CONDITION = 1e8
_QR_CONDITION = 1e4


def penalty_of(model: BaseEstimator) -> float | None:
    """The ridge penalty of a plain least-squares model; None for any other model."""
    if type(model) is LinearRegression and not model.positive:
        return 0.0
    direct = type(model) is Ridge and not model.positive and model.solver in ("auto", "cholesky", "svd")
    return float(model.alpha) if direct and np.ndim(model.alpha) == 0 else None


def as_doubles(X: Inputs, y: ArrayLike | None) -> tuple[Floats, Floats] | None:
    """Dense arrays, or None for data that scikit-learn would solve iteratively or in single precision."""
    if sparse.issparse(X):
        return None
    X, target = check_X_y(X, y, dtype=[np.float64, np.float32], y_numeric=True, multi_output=True)
    return (X, target.astype(float)) if X.dtype == np.float64 else None


def centre(values: Floats, model: BaseEstimator) -> Floats:
    """What the model's intercept takes off each column."""
    return values.mean(axis=0) if model.fit_intercept else np.zeros(values.shape[1:])


def ridge_penalties(ridge: Candidate, X: Inputs, y: Floats) -> Sweep | None:
    """One eigendecomposition gives the coefficients at every penalty."""
    if penalty_of(ridge.estimator) is None or (data := as_doubles(X, y)) is None:
        return None
    x_mean, y_mean = (centre(values, ridge.estimator) for values in data)
    inputs, target = data[0] - x_mean, data[1] - y_mean
    wide = inputs.shape[1] > len(inputs)
    gram, moment = (inputs @ inputs.T, target) if wide else (inputs.T @ inputs, inputs.T @ target)
    spectrum, basis = np.linalg.eigh(gram)
    rotated = basis.T @ moment

    def slopes(penalty: float) -> Floats | None:
        if spectrum[-1] + penalty < _EIGEN_CONDITION * (spectrum[0] + penalty):
            solution = basis @ (rotated / (spectrum + penalty))
        elif (solution := _solve_penalised(gram, moment, penalty)) is None:
            return None
        return inputs.T @ solution if wide else solution

    return _linear_sweep(ridge, X, y, slopes, (x_mean, y_mean), partial(check_array, dtype=np.float64))


def polynomial_degrees(polynomial: Candidate, X: Inputs, y: Floats) -> Sweep | None:
    """Terms come in order of degree, so each lower degree is a leading block of the highest."""
    pipeline = polynomial.at(max(polynomial.param_range))
    expansion, model = pipeline[:-1], pipeline[-1]
    penalty = penalty_of(model)
    if penalty is None or any(type(step) is not StandardScaler for _, step in pipeline.steps[1:-1]):
        return None
    if (data := as_doubles(expansion.fit_transform(X), y)) is None:
        return None
    terms, y = data
    x_mean, y_mean = centre(terms, model), centre(y, model)
    centred = np.column_stack([terms - x_mean, y - y_mean])
    factor = centred.T @ centred if penalty else np.asarray(np.linalg.qr(centred, mode="r"))
    term_degrees = expansion[0].powers_.sum(axis=1)

    def slopes(degree: float) -> Floats | None:
        width = int((term_degrees <= degree).sum())
        block, moment = factor[:width, :width], factor[:width, -1]
        solution = _solve_penalised(block, moment, penalty) if penalty else _solve_plain(block, moment, model)
        return None if solution is None else np.pad(solution, (0, len(x_mean) - width))

    return _linear_sweep(polynomial, X, y, slopes, (x_mean, y_mean), expansion.transform)


def _linear_sweep(
    candidate: Candidate,
    X: Inputs,
    y: Floats,
    slopes_at: Callable[[float], Floats | None],
    means: tuple[Floats, Floats],
    terms_of: Callable[[Inputs], ArrayLike],
) -> Sweep:
    """Predictions from each value's slopes. A value without any is so ill-conditioned that it is refitted."""
    x_mean, y_mean = means
    slopes, refitted = np.zeros((len(candidate.param_range), len(x_mean))), {}
    for position, value in enumerate(candidate.param_range):
        if (solution := slopes_at(value)) is None:
            refitted[position] = candidate.at(value).fit(X, y)
        else:
            slopes[position] = solution
    intercepts = (y_mean - slopes @ x_mean)[:, None]

    def answer(rows: Inputs, method: str) -> Floats:
        predicted = slopes @ np.asarray(terms_of(rows)).T
        predicted += intercepts
        for position, model in refitted.items():
            predicted[position] = model.predict(rows)
        return predicted

    return Sweep(answer)


def _solve_penalised(gram: Floats, moment: Floats, penalty: float) -> Floats | None:
    """Ridge coefficients by Cholesky, which unequal units do not harm; None if columns are too alike."""
    system = gram + penalty * np.eye(len(gram))
    scale = np.sqrt(system.diagonal())
    if not scale.all():
        return None
    system /= np.outer(scale, scale)
    factor, solution, failed = linalg.lapack.dposv(system, moment / scale)
    if failed or linalg.lapack.dpocon(factor, np.abs(system).sum(axis=0).max())[0] < 1 / _CHOLESKY_CONDITION:
        return None
    return solution / scale


def _solve_plain(triangle: Floats, moment: Floats, model: BaseEstimator) -> Floats | None:
    """Least squares from a QR factor; None if a direction is neither clearly present nor clearly absent."""
    solution, _, rank, singular = np.linalg.lstsq(triangle, moment, rcond=1e-14)
    cut = max(1 / _QR_CONDITION, 10 * getattr(model, "tol", 0))
    clear = type(model) is LinearRegression and rank > 0 and singular[rank - 1] > cut * singular[0]
    return np.asarray(solution, float) if clear else None
