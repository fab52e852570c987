"""Between scikit-learn's kernels and our own family: amplitude × (RBF or Matérn) + noise."""

from copy import copy
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.gaussian_process import kernels
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Kernel, KernelOperator, Matern, WhiteKernel

from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError
from calibrant.gp.composite import Composite
from calibrant.gp.family import LONGEST_SCALE, Family, default_family
from calibrant.gp.solvers.base import Solver
from calibrant.gp.solvers.combined import Combined
from calibrant.gp.stationary import Stationary

_ORDERS = {0.5: 1, 1.5: 3, 2.5: 5, np.inf: 0}


def default_kernel(n_inputs: int, order: int = 5) -> Kernel:
    """`default_family` as scikit-learn's kernel."""
    family = default_family(n_inputs)
    amplitude, scale, noise = ((float(family.low[i]), float(family.high[i])) for i in (0, 1, -1))
    shape = Matern(family.start[1:-1], scale, nu=order / 2 or np.inf)
    return ConstantKernel(family.start[0], amplitude) * shape + WhiteKernel(family.start[-1], noise)


def fitted_kernel(kernel: Kernel | None, solver: Solver, input_scale: Floats) -> Kernel:
    """The user's kernel, or the default one, with a solver's parameters."""
    covariance = solver.covariance
    if isinstance(covariance, Composite):
        return covariance.kernel
    assert isinstance(covariance, Stationary)
    if kernel is not None:
        return with_values(kernel, covariance.values)
    whole = _on_columns(covariance, input_scale)
    if isinstance(solver, Combined):
        return _on_columns(solver.local.covariance, input_scale).k1 + whole
    return whole


def _on_columns(covariance: Stationary, input_scale: Floats) -> Kernel:
    scales = np.minimum(covariance.column_scales(input_scale), LONGEST_SCALE)
    values = np.r_[covariance.amplitude, scales, covariance.noise]
    return with_values(default_kernel(len(scales), covariance.order), values)


def is_periodic(kernel: Kernel | None) -> bool:
    """Whether any part of the kernel has a period."""
    if isinstance(kernel, KernelOperator):
        return is_periodic(kernel.k1) or is_periodic(kernel.k2)
    if isinstance(kernel, kernels.Exponentiation):
        return is_periodic(kernel.kernel)
    return isinstance(kernel, kernels.ExpSineSquared)


def recognise(kernel: Kernel | None, n_inputs: int) -> Family | None:
    """The kernel, or else the default one, as a `Family` with no prior; None if it needs the general path."""
    if kernel is None:
        return replace(default_family(n_inputs), inputs=None)
    signal, noise = _split(kernel, kernels.Sum, WhiteKernel(0.0, "fixed"))
    shape, amplitude = _split(signal, kernels.Product, ConstantKernel(1.0, "fixed"))
    nu = shape.nu if type(shape) is Matern else np.inf
    if type(shape) not in (RBF, Matern) or nu not in _ORDERS:
        return None
    if np.size(shape.length_scale) not in (1, n_inputs):
        raise InputError(
            f"The kernel has {np.size(shape.length_scale)} length scales but X has {n_inputs} inputs. "
            "Give one length scale, or one for each input."
        )
    rows = [
        _rows(amplitude.constant_value, amplitude.constant_value_bounds),
        _rows(shape.length_scale, shape.length_scale_bounds),
        _rows(noise.noise_level, noise.noise_level_bounds),
    ]
    start, low, high = np.vstack(rows).T.copy()
    if not (np.isfinite(start).all() and (start[:-1] > 0).all() and start[-1] >= 0 and (low <= high).all()):
        raise InputError(
            f"The parameters of {kernel} must be positive, and each lower bound below its upper."
        )
    free = low < high  # open-ended bounds become wide ones
    low[free], high[free] = np.maximum(low[free], 1e-30), np.minimum(high[free], 1e30)
    return Family(_ORDERS[nu], start, low, high)


def _split(kernel: Kernel, operator: type[Kernel], neutral: Kernel) -> tuple[Kernel, Kernel]:
    """The kernel as two operands, the second of the type of `neutral`, which stands in if there is none."""
    if type(kernel) is operator:
        if type(kernel.k2) is type(neutral):
            return kernel.k1, kernel.k2
        if type(kernel.k1) is type(neutral):
            return kernel.k2, kernel.k1
    return kernel, neutral


def _rows(value: Floats | float, bounds: ArrayLike) -> Floats:
    table = np.empty((np.size(value), 3))
    table[:] = np.reshape(value, (-1, 1))
    if not isinstance(bounds, str):
        table[:, 1:] = bounds
    return table


def with_values(kernel: Kernel, values: Floats) -> Kernel:
    """A recognised kernel with these parameters."""
    # scikit-learn's clone_with_theta inspects signatures, which takes longer than a whole small fit.
    kernel = copy(kernel)
    if isinstance(kernel, KernelOperator):
        kernel.k1, kernel.k2 = with_values(kernel.k1, values), with_values(kernel.k2, values)
    elif isinstance(kernel, ConstantKernel):
        kernel.constant_value = float(values[0])
    elif isinstance(kernel, WhiteKernel):
        kernel.noise_level = float(values[-1])
    else:
        kernel.length_scale = values[1:-1].copy() if len(values) > 3 else float(values[1])
    return kernel
