"""Do no harm: intervals that the user brought stand until a repair is shown to be better."""

from dataclasses import replace

import numpy as np

from calibrant.conformal import Calibration
from calibrant.core.arrays import Floats
from calibrant.forecasts import Checks, Intervals, compare
from calibrant.forecasts.comparison import SIGNIFICANCE
from calibrant.repair.shapes import Given
from calibrant.repair.target import TargetRepair

_COVERAGE_IS_OFF = 0.005  # in either direction, which makes the 1% of the verdict


def given_repair(claim: Intervals, y: Floats, rival: TargetRepair, level: float) -> TargetRepair | None:
    """The repair that changes nothing at `level`. Other levels follow these rows; None if too few.

    Its side is that of its `rival`, and so is the worth of a row, which the alarm of an update needs.
    """
    shape = Given.of(claim, y)
    calibration = Calibration(shape.band(None, claim).scores(y), redundancy=rival.calibration.redundancy)
    offset = calibration.threshold(-1 if rival.side is None else rival.side, level)
    if not np.isfinite(offset):
        return None
    return TargetRepair(shape, replace(calibration, scores=calibration.scores - offset), side=rival.side)


def shown_better(repaired: Checks, given: Checks) -> bool:
    """Whether the repair scores better, and either clearly so or the given coverage is clearly off."""
    given = replace(given, dependence=repaired.dependence)
    scores = {"given": given.score, "repaired": repaired.score}
    standing = compare(scores, given.dependence, "given")["repaired"]
    chances = (side.dependence.exceeds(side.event, side.rate) for side in (given, given.opposite()))
    is_clear = standing.p_value / 2 <= SIGNIFICANCE or min(chances) <= _COVERAGE_IS_OFF
    return standing.difference < 0 and is_clear
