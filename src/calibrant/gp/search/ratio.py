"""The best amplitude and noise for a fixed length scale.

With correlations C, the covariance is amplitude × (C + ratio × I). The best amplitude follows from the
ratio in closed form, so the search has one dimension. C comes as a band: tridiagonal after a low-rank
reduction, when each ratio costs O(rank); or wide, when each costs a Cholesky factorisation.
"""

import math

import numpy as np
from llvmlite.binding import add_symbol
from numba import types
from numba.extending import get_cython_function_address

from calibrant.core.arrays import Floats
from calibrant.core.jit import compiled
from calibrant.gp.linalg import LOG_2PI
from calibrant.gp.search.peak import MOST_PROBES, highest, next_probe

# Entries of `problem`. OUTSIDE is the sum of squares that the band does not see. With REDUCED, the band is
# the Gram matrix of features and OUTSIDE is the target's whole sum of squares.
ROWS, OUTSIDE, REDUCED, AMPLITUDE_LOW, AMPLITUDE_HIGH, NOISE_LOW, NOISE_HIGH = range(7)


def _routine(library: str, name: str, arguments: int) -> types.ExternalFunction:
    # Linked by name rather than by address, so that Numba can cache the code that calls it.
    add_symbol(f"calibrant_{name}", get_cython_function_address(f"scipy.linalg.cython_{library}", name))
    return types.ExternalFunction(f"calibrant_{name}", types.void(*[types.voidptr] * arguments))


_dpbtrf = _routine("lapack", "dpbtrf", 6)
_dpotrf = _routine("lapack", "dpotrf", 5)
_dtbsv = _routine("blas", "dtbsv", 9)
_LOWER, _NO = (np.frombuffer(letter, dtype=np.uint8) for letter in (b"L", b"N"))


@compiled()
def _narrow_terms(band: Floats, y: Floats, ratio: float) -> tuple[float, float]:
    """log |M| and yᵀM⁻¹y for a diagonal or tridiagonal M = band + ratio × I."""
    log_determinant, quadratic, running, taken, carried = 0.0, 0.0, 1.0, 0.0, 0.0
    for i in range(len(y)):
        pivot, error = band[i, 0] + ratio - taken, y[i] - carried
        if not pivot > 0:
            return math.inf, 0.0
        quadratic += error * error / pivot
        if band.shape[1] > 1:
            multiplier = band[i, 1] / pivot
            taken, carried = multiplier * band[i, 1], multiplier * error
        running *= pivot
        if not 1e-200 < running < 1e200:
            log_determinant, running = log_determinant + math.log(running), 1.0
    return log_determinant + math.log(running), quadratic


@compiled()
def _wide_terms(band: Floats, y: Floats, ratio: float, factor: Floats, white: Floats) -> tuple[float, float]:
    """The same for any band, leaving its Cholesky factor and L⁻¹y behind."""
    size, width = band.shape
    for j in range(size):
        source, target = band[j], factor[j]
        for i in range(min(width, size - j)):
            target[i] = source[i]
        target[0] += ratio
        white[j] = y[j]
    numbers = np.empty(5, dtype=np.int32)
    numbers[0], numbers[1], numbers[2], numbers[3] = size, min(width, size) - 1, width, 1
    n, diagonals, stride = numbers[0:].ctypes, numbers[1:].ctypes, numbers[2:].ctypes
    one, failed = numbers[3:].ctypes, numbers[4:].ctypes
    if width > size:  # a band this wide has the very layout of a square matrix
        _dpotrf(_LOWER.ctypes, n, factor.ctypes, n, failed)
    else:
        _dpbtrf(_LOWER.ctypes, n, diagonals, factor.ctypes, stride, failed)
    if numbers[4] != 0:
        return math.inf, 0.0
    _dtbsv(_LOWER.ctypes, _NO.ctypes, _NO.ctypes, n, diagonals, factor.ctypes, stride, white.ctypes, one)
    log_determinant, quadratic = 0.0, 0.0
    for j in range(size):
        log_determinant += 2 * math.log(factor[j, 0])
        quadratic += white[j] * white[j]
    return log_determinant, quadratic


@compiled()
def _likelihood(terms: tuple[float, float], size: int, ratio: float, problem: Floats) -> tuple[float, float]:
    """The log likelihood at the best amplitude that the bounds allow, and that amplitude."""
    log_determinant, quadratic = terms
    if problem[REDUCED]:
        quadratic = max(problem[OUTSIDE] - quadratic, 1e-15 * problem[OUTSIDE]) / ratio
    else:
        quadratic += problem[OUTSIDE] / ratio
    rows = problem[ROWS]
    amplitude = min(max(quadratic / rows, problem[NOISE_LOW] / ratio), problem[NOISE_HIGH] / ratio)
    amplitude = min(max(amplitude, problem[AMPLITUDE_LOW]), problem[AMPLITUDE_HIGH])
    log_determinant += (rows - size) * math.log(ratio) + rows * math.log(amplitude)
    return -0.5 * (quadratic / amplitude + log_determinant + rows * LOG_2PI), amplitude


@compiled()
def _log_ratio_bounds(problem: Floats) -> tuple[float, float]:
    least, most = problem[NOISE_LOW] / problem[AMPLITUDE_HIGH], problem[NOISE_HIGH] / problem[AMPLITUDE_LOW]
    return math.log(least), math.log(most)


@compiled()
def _next_ratio(
    probes: Floats, values: Floats, count: int, problem: Floats, step: float, accuracy: float
) -> float:
    """`next_probe`, and then any nearby kink, where amplitude and noise reach their bounds together."""
    low, high = _log_ratio_bounds(problem)
    probe = next_probe(probes, values, count, low, high, step, accuracy, 0.0)
    if not math.isnan(probe) or count == len(probes):
        return probe
    best = probes[highest(values, count)]
    for kink in (problem[NOISE_LOW] / problem[AMPLITUDE_LOW], problem[NOISE_HIGH] / problem[AMPLITUDE_HIGH]):
        probe = math.log(kink)
        if low < probe < high and abs(probe - best) < step and _new(probe, probes, count):
            return probe
    return math.nan


@compiled()
def _new(probe: float, probes: Floats, count: int) -> bool:
    nearest = math.inf
    for i in range(count):
        nearest = min(nearest, abs(probes[i] - probe))
    return nearest > 1e-9


@compiled()
def narrow_search(band: Floats, y: Floats, problem: Floats, accuracy: float) -> tuple[float, float, float]:
    """Log likelihood, ratio and amplitude at the global optimum, for a band of one or two diagonals."""
    low, high = _log_ratio_bounds(problem)
    steps = min(math.ceil((high - low) / 1.5), 40)
    probes, values, amplitudes = np.empty(MOST_PROBES), np.empty(MOST_PROBES), np.empty(MOST_PROBES)
    probe, count = low, 0
    while not math.isnan(probe):
        ratio = math.exp(probe)
        probes[count] = probe
        values[count], amplitudes[count] = _likelihood(_narrow_terms(band, y, ratio), len(y), ratio, problem)
        count += 1
        if count <= steps:
            probe = high - (high - low) * (steps - count) / steps
        else:
            probe = _next_ratio(probes, values, count, problem, 1.0, accuracy)
    best = highest(values, count)
    return values[best], math.exp(probes[best]), amplitudes[best]


@compiled()
def wide_search(
    band: Floats, y: Floats, problem: Floats, start: float, rival: float, accuracy: float
) -> tuple[float, float, float]:
    """Log likelihood, ratio and amplitude at the optimum near `start`; rough if far below `rival`."""
    low, high = _log_ratio_bounds(problem)
    size = len(y)
    factor, white, variances = np.empty(band.shape), np.empty(size), np.empty((size, 1))
    probes, values, amplitudes = np.empty(MOST_PROBES), np.empty(MOST_PROBES), np.empty(MOST_PROBES)
    step = min(4 * math.sqrt(math.sqrt(accuracy) / problem[ROWS]) + 0.03, 0.7)
    probe, count, guessing = min(max(math.log(start), low), high), 0, True
    while not math.isnan(probe):
        ratio = math.exp(probe)
        probes[count] = probe
        terms = _wide_terms(band, y, ratio, factor, white)
        value, amplitudes[count] = _likelihood(terms, size, ratio, problem)
        values[count] = value
        count += 1
        if count == 1 and value == -math.inf and probe < high:  # too little noise to factorise
            probe, count = min(probe + 3.0, high), 0
            continue
        if guessing and value > -math.inf and highest(values, count) == count - 1:
            # The factor holds each site's error and variance when predicted from the sites before it.
            # Holding those predictions fixed gives a cheap estimate of what any other ratio would score.
            for j in range(size):
                variances[j, 0] = max(factor[j, 0] ** 2 - ratio, 0.0)
                white[j] *= factor[j, 0]
            ceiling, proposal, _ = narrow_search(variances, white, problem, 0.05)
            if value + 3 * (ceiling - value) + 3 + 0.02 * size < rival:
                return ceiling, proposal, amplitudes[count - 1]
            promising = ceiling > value + (0.05 if abs(math.log(proposal) - probe) > 1 else 3.0)
            if promising and count < 4 and _new(math.log(proposal), probes, count):
                probe = math.log(proposal)
                continue
        guessing = False
        probe = _next_ratio(probes, values, count, problem, step, accuracy)
    best = highest(values, count)
    return values[best], math.exp(probes[best]), amplitudes[best]
