"""Any scikit-learn kernel and its derivatives, on one triangle of the rows' pairs.

scikit-learn measures the distances anew at each step and builds an (n, n, parameters) array for every sum
and product. Here the distances are kept, and the weights of the pairs are passed down to each term.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import kernels

from calibrant.core.arrays import Floats, Positions

Pullback = Callable[[Floats], list[float]]
"""From the pairs' weights W to Σ W × ∂k/∂θ, for each free log parameter θ."""
Term = tuple[Floats | float, dict[str, Floats | float]]
"""A kernel's values, and the derivative of their logarithm by each log parameter."""


@dataclass(frozen=True)
class Pairs:
    """Each row with itself and every later row: the order of LAPACK's packed lower triangle."""

    X: Floats

    def __len__(self) -> int:
        return len(self.X) * (len(self.X) + 1) // 2

    @cached_property
    def entries(self) -> Positions:
        """Each pair's position in a flattened square matrix."""
        return np.flatnonzero(np.triu(np.ones((len(self.X),) * 2, dtype=bool)))

    @cached_property
    def same(self) -> Floats:
        """One for a row with itself."""
        return np.eye(len(self.X)).take(self.entries)

    @cached_property
    def squares(self) -> Floats:
        """Squared distances."""
        return cdist(self.X, self.X, "sqeuclidean").take(self.entries)

    @cached_property
    def distances(self) -> Floats:
        """Distances."""
        return np.sqrt(self.squares)

    @cached_property
    def products(self) -> Floats:
        """Inner products."""
        return blas.dgemm(1.0, self.X, self.X, trans_b=True).T.take(self.entries)


def differentiate(kernel: kernels.Kernel, pairs: Pairs) -> tuple[Floats | float, Pullback]:
    """The kernel's value for each pair, and the way to its gradient."""
    if type(kernel) in (kernels.Sum, kernels.Product):
        left, pull_left = differentiate(kernel.k1, pairs)
        right, pull_right = differentiate(kernel.k2, pairs)
        if type(kernel) is kernels.Sum:
            return left + right, lambda W: pull_left(W) + pull_right(W)
        return left * right, lambda W: pull_left(W * right) + pull_right(W * left)
    if type(kernel) is kernels.DotProduct:
        free = not kernel.hyperparameter_sigma_0.fixed
        return pairs.products + kernel.sigma_0**2, lambda W: [2 * kernel.sigma_0**2 * W.sum()] * free
    if (term := _term(kernel, pairs)) is None:
        matrix, slopes = kernel(pairs.X, eval_gradient=True)
        slopes = slopes.reshape(matrix.size, slopes.shape[-1]).take(pairs.entries, axis=0)
        return matrix.take(pairs.entries), lambda W: list(np.einsum("i,ij->j", W, slopes))
    values, relative = term
    wanted = [relative[parameter.name] for parameter in kernel.hyperparameters if not parameter.fixed]

    def pull_back(W: Floats) -> list[float]:
        W = W * values
        return [blas.ddot(W, slope) if np.ndim(slope) else slope * W.sum() for slope in wanted]

    return values, pull_back


def _term(kernel: kernels.Kernel, pairs: Pairs) -> Term | None:
    if type(kernel) is kernels.ConstantKernel:
        return float(kernel.constant_value), {"constant_value": 1.0}
    if type(kernel) is kernels.WhiteKernel:
        return kernel.noise_level * pairs.same, {"noise_level": 1.0}
    if type(kernel) is kernels.RBF and not kernel.anisotropic:
        squares = pairs.squares * np.squeeze(kernel.length_scale) ** -2.0
        return _decay(0.5 * squares), {"length_scale": squares}
    if type(kernel) is kernels.RationalQuadratic:
        excess = pairs.squares * (0.5 / (kernel.alpha * kernel.length_scale**2))
        exponent = kernel.alpha * np.log1p(excess)
        share = kernel.alpha * excess / (1 + excess)
        return _decay(exponent), {"length_scale": 2 * share, "alpha": share - exponent}
    if type(kernel) is kernels.ExpSineSquared:
        # With t = tan(angle), sin² = t² / (1 + t²) and sin × cos = t / (1 + t²): one slow function, not two.
        angle = pairs.distances * (np.pi / kernel.periodicity)
        tangent = np.tan(angle)
        both = tangent / (1 + tangent**2) * (4 / kernel.length_scale**2)
        squares = both * tangent
        return _decay(0.5 * squares), {"length_scale": squares, "periodicity": both * angle}
    return None


def _decay(exponent: Floats) -> Floats:
    """exp(−x), kept clear of the subnormal numbers that slow LAPACK down."""
    return np.exp(-np.minimum(exponent, 60.0))
