"""The global, deterministic search for one length scale: scan all, then climb each peak that could win."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from calibrant.core.arrays import Floats
from calibrant.gp.family import Family
from calibrant.gp.plan import Plan, threads_for
from calibrant.gp.search.peak import next_probe
from calibrant.gp.search.profile import Geometry, Point, Profile
from calibrant.gp.sites import Sites

_STEP = math.log(2)
_ROUGH, _FINE = 0.2, 1e-3
_RIPPLE = 150.0  # isolated rows come within reach one by one as the length scale grows

Scan = list[Point | None]
"""Points from long to short length scales; None where the plan cannot afford one."""


def scan(targets: list[Sites], family: Family, plan: Plan) -> list[Floats | None]:
    """The best parameters of each target at the same sites; None if the plan cannot afford them."""
    geometry = Geometry(targets, family.order, plan)
    bounds = math.log(family.low[1]), math.log(family.high[1])
    found: list[Floats | None] = []
    for target, sites in enumerate(targets):
        profile = Profile(geometry, target, family)
        with threads_for(len(sites)):
            point = _best_peak(profile, _subdivided(profile, _walk(profile, *bounds)), *bounds)
        if point is None:
            found.append(None)
            continue
        scale = family.low[1] if point.diagonal else math.exp(point.log_scale)
        parameters = np.array([point.amplitude, scale, point.ratio * point.amplitude - sites.known_noise])
        found.append(np.clip(parameters, family.low, family.high))
    return found


def _grid(low: float, high: float, diameter: float) -> Iterator[float]:
    """Log length scales from long to short. Far beyond the data's extent the likelihood changes slowly."""
    probe, extent = high, math.log(max(diameter, 1e-300))
    while probe > low + _STEP / 4:
        yield probe
        probe -= _STEP * max(1.0, min((probe - extent) / 1.5, 3.0))
    yield low


def _walk(profile: Profile, low: float, high: float) -> Scan:
    points: Scan = []
    ratio, rival = 1.0, -1e300
    for log_scale in _grid(low, high, profile.geometry.diameter):
        points.append(point := profile.at(log_scale, ratio, _ROUGH, rival))
        if point is not None:
            ratio, rival = point.ratio, max(rival, point.value)
            if point.diagonal:  # shorter scales change nothing: only identical inputs correlate
                break
    return points


def _ceiling(points: Scan, first: int, last: int) -> float:
    """How high the likelihood might rise between some points, judged by the steps around them.

    Inputs on a lattice give cliffs with a narrow peak on top, which only the cliff betrays.
    """
    values = [point.value for point in points[max(first - 1, 0) : last + 2] if point is not None]
    steps = [abs(a - b) for a, b in pairwise(values) if math.isfinite(a - b)]
    return max(point.value for point in points[first : last + 1] if point) + 0.4 * max(steps, default=0.0)


def _subdivided(profile: Profile, points: Scan) -> Scan:
    """Halve each step that might hide a better peak, unless the likelihood is flat there."""
    rival = max((point.value for point in points if point), default=math.inf)
    finer = points[:1]
    for index, (longer, shorter) in enumerate(pairwise(points)):
        if longer and shorter:
            better = max(longer, shorter)
            if _ceiling(points, index, index + 1) > max(rival - 1, better.value + 0.01):
                middle = (longer.log_scale + shorter.log_scale) / 2
                finer.append(profile.at(middle, better.ratio, _ROUGH, rival))
        finer.append(shorter)
    return finer


def _best_peak(profile: Profile, points: Scan, low: float, high: float) -> Point | None:
    peaks = []
    for index, point in enumerate(points):
        around = points[max(index - 1, 0) : index + 2]
        if point and all(point.value >= other.value for other in around if other):
            peaks.append((point, _ceiling(points, index, index) + 3 * _ROUGH, None not in around))
    best = None
    for peak, ceiling, enclosed in sorted(peaks, reverse=True):
        if best is None or ceiling > best.value:
            top = _climb(profile, peak, low, high) if enclosed else None
            if top is None and (best is None or peak.value > best.value):
                return None
            if top is not None and (best is None or top.value > best.value + 1e-6):
                best = top
    return best


def _climb(profile: Profile, peak: Point, low: float, high: float) -> Point | None:
    probes, values = np.empty(30), np.empty(30)
    points: list[Point] = []
    probe, best = peak.log_scale, peak
    while not math.isnan(probe):
        if (point := profile.at(probe, best.ratio, _FINE)) is None:
            return None
        probes[len(points)], values[len(points)] = probe, point.value
        points.append(point)
        best = max(points)
        probe = next_probe(probes, values, len(points), low, high, _STEP / 4, _FINE, _RIPPLE)
    return best
