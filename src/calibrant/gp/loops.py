"""Compiled loops that evaluate RBF and Matérn correlations, one row at a time, with no temporary matrix.

Points are already divided by their length scales. `columns` holds them transposed, (inputs, points), so
that every inner loop runs over adjacent numbers and is vectorised. `order` is 2ν for a Matérn kernel
and 0 for the RBF. `caps` holds each input's largest squared gap: any two categories are equally far apart.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from calibrant.core.arrays import Floats, Positions
from calibrant.core.jit import compiled

Pairs = tuple[Floats, Floats, Floats, int]
"""The points of some rows, the columns of others, the caps and the order."""

FUSED = {"contract"}
SUMS = {"contract", "reassoc", "nsz"}
_FAR = 1e6  # a squared distance with no correlation left; an infinite one would give NaN
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13, -1, -1))
_ROUNDER = 1.5 * 2.0**52 + 1023  # adding it leaves a rounded, biased exponent in the low bits


@intrinsic
def _low_bits_as_exponent(context: Any, value: Any) -> Any:
    def generate(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integer = target.get_value_type(types.int64)
        shifted = builder.shl(builder.bitcast(arguments[0], integer), integer(52))
        return builder.bitcast(shifted, arguments[0].type)

    return types.float64(types.float64), generate


@compiled(inner=True, fastmath=FUSED, forceinline=True)
def _decay(x: float) -> float:
    """exp(−x) to the last digit or two. Unlike the C library's, it vectorises."""
    rounded = _ROUNDER - x * 1.4426950408889634
    halvings = rounded - _ROUNDER
    rest = (-x - halvings * 0.6931471803691238) - halvings * 1.9082149292705877e-10
    c = _TAYLOR
    series = (((c[0] * rest + c[1]) * rest + c[2]) * rest + c[3]) * rest + c[4]
    series = (series * rest + c[5]) * rest + c[6]
    series = ((((series * rest + c[7]) * rest + c[8]) * rest + c[9]) * rest + c[10]) * rest + c[11]
    series = (series * rest + c[12]) * rest + c[13]
    # Below 1e-24 the result is zero, so that no slow subnormal numbers arise from it in LAPACK.
    return series * _low_bits_as_exponent(rounded) if x < 55.0 else 0.0


@compiled(inner=True, fastmath=FUSED)
def _distances(point: Floats, columns: Floats, caps: Floats, first: int, out: Floats) -> None:
    """Squared distances from a point to the points from `first` on."""
    for i in range(len(out)):
        out[i] = 0.0
    for k in range(len(point)):
        centre, values, cap = point[k], columns[k, first:], caps[k]
        for i in range(len(out)):
            gap = values[i] - centre
            out[i] += min(gap * gap, cap)


@compiled(fastmath=FUSED)
def correlate(row: Floats, order: int, amplitude: float) -> None:
    """Turn squared distances into covariances, in place."""
    if order == 0:
        for i in range(len(row)):
            row[i] = amplitude * _decay(0.5 * row[i])
    else:
        linear, square = (1.0 if order > 1 else 0.0), (1 / 3 if order == 5 else 0.0)
        for i in range(len(row)):
            r = math.sqrt(order * min(row[i], _FAR))
            row[i] = amplitude * (1.0 + r * (linear + r * square)) * _decay(r)


@compiled(fastmath=FUSED)
def to_slopes(row: Floats, order: int, amplitude: float) -> None:
    """Turn squared distances into g, where ∂k/∂log ℓ = g × (that input's squared distance)."""
    if order == 0:
        correlate(row, order, amplitude)
    elif order == 1:
        for i in range(len(row)):
            r = math.sqrt(row[i])
            row[i] = amplitude * _decay(r) / max(r, 1e-150)
    else:
        height, linear = (3.0, 0.0) if order == 3 else (5 / 3, 1.0)
        for i in range(len(row)):
            r = math.sqrt(order * row[i])
            row[i] = amplitude * height * (1.0 + linear * r) * _decay(r)


@compiled()
def fill(pairs: Pairs, amplitude: float, triangle: bool, out: Floats) -> None:
    """Covariances of each point with each column; with `triangle`, only from the diagonal on."""
    points, columns, caps, order = pairs
    for j in range(len(points)):
        first = j if triangle else 0
        row = out[j, first:]
        _distances(points[j], columns, caps, first, row)
        correlate(row, order, amplitude)


@compiled()
def fill_band(pairs: Pairs, ends: Positions, scale: Floats, band: Floats) -> None:
    """LAPACK's lower band: band[j, i] = scale[j] × correlation(j, j + i) × scale[j + i], up to ends[j]."""
    points, columns, caps, order = pairs
    for j in range(len(points)):
        row, others = band[j, : ends[j] - j], scale[j:]
        _distances(points[j], columns, caps, j, row)
        correlate(row, order, scale[j])
        for i in range(len(row)):
            row[i] *= others[i]


@compiled(fastmath=SUMS)
def square_gradient(
    pairs: Pairs, amplitude: float, weights: Floats, precision: Floats, gradient: Floats, moved: Floats
) -> None:
    """For each input's D = ∂K/∂log ℓ, add ½ tr((ααᵀ − K⁻¹) D) to `gradient` and Dα to `moved`.

    `weights` is α, and `precision[j, j:]` holds K⁻¹.
    """
    points, columns, caps, order = pairs
    scratch = np.empty(len(points))
    for j in range(len(points) - 1):
        slope, own, others, inverse = scratch[j + 1 :], weights[j], weights[j + 1 :], precision[j, j + 1 :]
        _distances(points[j], columns, caps, j + 1, slope)
        to_slopes(slope, order, amplitude)
        for k in range(len(columns)):
            centre, values, pushed = points[j, k], columns[k, j + 1 :], moved[k, j + 1 :]
            pulled, trace, cap = 0.0, 0.0, caps[k]
            for i in range(len(slope)):
                gap = values[i] - centre
                change = slope[i] * min(gap * gap, cap)
                pulled += change * others[i]
                trace += change * inverse[i]
                pushed[i] += change * own
            moved[k, j] += pulled
            gradient[k] += own * pulled - trace


@compiled(fastmath=SUMS)
def cross_gradient(pairs: Pairs, amplitude: float, adjoint: Floats, gradient: Floats) -> None:
    """For each input, add the sum of adjoint × ∂K/∂log ℓ over a rectangular K to `gradient`."""
    points, columns, caps, order = pairs
    slope = np.empty(columns.shape[1])
    for j in range(len(points)):
        _distances(points[j], columns, caps, 0, slope)
        to_slopes(slope, order, amplitude)
        for k in range(len(columns)):
            centre, values, cap, row, total = points[j, k], columns[k], caps[k], adjoint[j], 0.0
            for i in range(len(slope)):
                gap = values[i] - centre
                total += slope[i] * row[i] * min(gap * gap, cap)
            gradient[k] += total


@compiled(fastmath=FUSED)
def pivoted_cholesky(pairs: Pairs, tolerance: float, features: Floats, pivots: Positions) -> int:
    """Fill rows of `features` until featuresᵀ features is within `tolerance` of the correlations.

    Returns the rank, or one more than the room in `features` if the tolerance is not reached.
    """
    points, columns, caps, order = pairs
    count = len(points)
    left = np.empty(count)
    for i in range(count):
        left[i] = 1.0
    pivot = 0
    for rank in range(len(features)):
        row = features[rank]
        pivots[rank] = pivot
        _distances(points[pivot], columns, caps, 0, row)
        correlate(row, order, 1.0)
        for k in range(0, rank - 3, 4):  # four earlier rows per pass, to spare memory traffic
            a, b, c, d = features[k], features[k + 1], features[k + 2], features[k + 3]
            wa, wb, wc, wd = a[pivot], b[pivot], c[pivot], d[pivot]
            for i in range(count):
                row[i] -= (wa * a[i] + wb * b[i]) + (wc * c[i] + wd * d[i])
        for k in range(rank - rank % 4, rank):
            a = features[k]
            wa = a[pivot]
            for i in range(count):
                row[i] -= wa * a[i]
        root = math.sqrt(left[pivot])
        scale = 1.0 / root
        for i in range(count):
            row[i] *= scale
            left[i] -= row[i] * row[i]
        row[pivot], left[pivot] = root, 0.0
        largest = 0.0
        for i in range(count):
            if left[i] > largest:
                pivot, largest = i, left[i]
        if largest <= tolerance:
            return rank + 1
    return len(features) + 1
