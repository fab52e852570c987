"""The column of a table that holds the time, and the cycles that a model can learn from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from calibrant.core.arrays import Floats
from calibrant.core.clock import row_clock
from calibrant.core.errors import InputError
from calibrant.core.rows import Inputs
from calibrant.core.sample import Sample
from calibrant.tables import as_frame, find_column

_YEAR = 365.2425
DATED_CYCLES = {"time of day": 1.0, "day of the week": 7.0, "time of year": _YEAR}
_FEWEST_REPEATS = 1.5  # with fewer, a cycle cannot be told from a trend
_FEWEST_REPEATS_TO_FIND = 3
_CHANCE_OF_A_FALSE_CYCLE = 0.001


@dataclass(frozen=True)
class Calendar:
    """`cycles` gives the period of each cycle that the training rows went through."""

    column: str
    dated: bool
    cycles: dict[str, float]

    @classmethod
    def find(cls, sample: Sample) -> Self | None:
        """The calendar of a table that holds its time among its inputs."""
        if sample.time is None:
            return None
        for name, values in as_frame(sample.X).items():
            if _holds(values.iloc[:5], sample.time[:5]) and _holds(values, sample.time):
                return cls(str(name), sample.dated, _cycles(sample))
        return None

    @property
    def season(self) -> float:
        """The longest period; 0 if there is none."""
        return max(self.cycles.values(), default=0.0)

    def times(self, X: Inputs) -> Floats:
        """Each row's time; NaN where it is missing."""
        frame = as_frame(X)
        values = frame[find_column(frame, self.column)]
        if not self.dated and pd.api.types.is_numeric_dtype(values):  # a few may look like dates by chance
            return values.to_numpy(float, na_value=np.nan)
        known, times = values.notna().to_numpy(), np.full(len(frame), np.nan)
        if known.any():
            times[known], dated = row_clock(values[known])
            if dated != self.dated:
                kind = "dates" if self.dated else "numbers"
                raise InputError(
                    f"Column {self.column!r} held {kind} in training. Write each as it was then."
                )
        return times

    def inputs(self, X: Inputs) -> pd.DataFrame:
        """The table with the phase of each cycle, and with the time, which no later row repeats, blanked."""
        frame, times = as_frame(X), self.times(X)
        # Months differ in length, so the phase of a year is rounded to keep each month's start together.
        phases = {
            f"{self.column}, {name}": np.round(times % period / period, 2) % 1
            for name, period in self.cycles.items()
        }
        return frame.assign(**{find_column(frame, self.column): 0.0}, **phases)


def _holds(values: pd.Series, time: Floats) -> bool:
    if values.isna().any():
        return False
    if pd.api.types.is_numeric_dtype(values) and np.array_equal(values, time):
        return True
    clock, dated = row_clock(values)
    return dated and np.array_equal(clock, time)


def _cycles(sample: Sample) -> dict[str, float]:
    assert sample.time is not None
    moments, codes = np.unique(sample.time, return_inverse=True)
    if len(moments) < 2 * _FEWEST_REPEATS_TO_FIND + 2:
        return {}
    step, span = float(np.median(np.diff(moments))), float(np.ptp(moments))
    if sample.dated:
        return {
            name: period
            for name, period in DATED_CYCLES.items()
            if 2 * step < period <= span / _FEWEST_REPEATS
        }
    means = np.bincount(codes, sample.y.reshape(len(sample), -1)[:, 0]) / np.bincount(codes)
    steps = _strongest_cycle(np.interp(moments[0] + step * np.arange(len(moments)), moments, means))
    return {"cycle": steps * step} if steps else {}


def _strongest_cycle(series: Floats) -> int:
    """The whole number of steps with which a series plainly repeats; 0 if there is none."""
    from scipy.ndimage import median_filter

    power = np.abs(np.fft.rfft(np.diff(series) - np.diff(series).mean())) ** 2
    # Against its neighbours, each frequency's power is exponential unless there is a cycle.
    usual = median_filter(power, size=max(len(power) // 5, 15), mode="mirror") / np.log(2)
    peaks = np.flatnonzero(
        power > 2 * np.log(len(power) / _CHANCE_OF_A_FALSE_CYCLE) * usual + 1e-12 * power.max()
    )
    peaks = peaks[peaks >= _FEWEST_REPEATS_TO_FIND]
    if not len(peaks):
        return 0
    # The slowest peak is the cycle itself, and the others its harmonics.
    nearby = peaks[peaks <= peaks[0] + 2]
    return round((len(series) - 1) / np.average(nearby, weights=power[nearby]))
