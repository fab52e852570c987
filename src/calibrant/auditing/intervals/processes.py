"""What a fitted Gaussian process, ours or scikit-learn's, says about itself."""

from dataclasses import replace

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Kernel, Sum, WhiteKernel

from calibrant.auditing.intervals.process_draws import sample_functions
from calibrant.auditing.intervals.training import GPFacts, input_name
from calibrant.core.rows import Inputs
from calibrant.forecasts.adapters import Model
from calibrant.gp import GPRegressor
from calibrant.learners.internals import target_scale


def process_of(estimator: Model, inputs: Inputs, names: list[str] | None) -> GPFacts | None:
    """The facts of an estimator that is a Gaussian process, with draws from it if it is ours."""
    if isinstance(estimator, GaussianProcessRegressor) and hasattr(estimator, "kernel_"):
        return _facts_from_sklearn(estimator, names)
    if not isinstance(estimator, GPRegressor):
        return None
    summary = estimator.summary_
    if isinstance(summary, list):
        return GPFacts.of(summary[0], names)
    return replace(GPFacts.of(summary, names), draws=sample_functions(estimator, inputs, names=names))


def _facts_from_sklearn(model: GaussianProcessRegressor, names: list[str] | None) -> GPFacts:
    """The facts of scikit-learn's GP, whose intervals hold a WhiteKernel's noise but not `alpha`."""
    kernel = model.kernel_
    white = _white_noise(kernel)
    free = [
        (parameter.name, index if parameter.n_elements > 1 else None)
        for parameter in kernel.hyperparameters
        if not parameter.fixed
        for index in range(parameter.n_elements)
    ]
    at_bound = tuple(
        (name, input_name(index, names), side)
        for (name, index), value, bounds in zip(free, kernel.theta, kernel.bounds, strict=True)
        for side, bound in zip(("lower", "upper"), bounds, strict=True)
        if abs(value - bound) < 0.01
    )
    alpha = float(np.mean(model.alpha))
    rows = np.column_stack([model.X_train_, model.y_train_])
    return GPFacts(
        description=f"The model is scikit-learn's Gaussian process {kernel} on {len(rows):,} rows.",
        exact=True,
        noise_std=float(np.sqrt(max(white, alpha)) * target_scale(model)),
        noise_in_interval=white > 0 and white >= alpha,
        at_bound=at_bound,
        n_rows=len(rows),
        n_repeated=len(rows) - len(np.unique(rows, axis=0)),
    )


def _white_noise(kernel: Kernel) -> float:
    if isinstance(kernel, Sum):
        return _white_noise(kernel.k1) + _white_noise(kernel.k2)
    if isinstance(kernel, WhiteKernel):
        return float(kernel.noise_level)
    nested = [part for part in kernel.get_params().values() if isinstance(part, WhiteKernel)]
    return float(sum(part.noise_level for part in nested))
