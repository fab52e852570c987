"""Progress and the time left, in words."""

import time

from calibrant.core.results import Progress
from calibrant.core.wording import duration

_DAY = 86_400  # seconds


class Clock:
    """Reports twice a second at first, and every ten seconds once a run has proved long."""

    def __init__(self, progress: Progress, planned: int, finished: int, cost: float) -> None:
        self._progress, self._planned, self._finished, self._cost_left = progress, planned, finished, cost
        self._start = self._next_report = time.monotonic()
        self._history: list[tuple[float, float]] = []  # (time, cost left) at each report after a result
        self._has_result, self._last_words = False, ""

    def advance(self, tasks: int, cost: float) -> None:
        """Count a finished job."""
        self._finished += tasks
        self._cost_left -= cost
        self._has_result = True

    def report(self) -> None:
        """Say how far the run is, if it is time to."""
        now = time.monotonic()
        if now < self._next_report and self._finished < self._planned:
            return
        self._next_report = now + min(max((now - self._start) / 10, 0.5), 10)
        words = f"{self._finished:,} of {self._planned:,} models"
        if self._has_result and self._finished < self._planned:
            self._history.append((now, self._cost_left))
            # The pace of the later half, since the long jobs at the start say little about the others.
            then, cost_then = self._history[(len(self._history) - 1) // 2]
            if cost_then > self._cost_left:
                seconds = self._cost_left * (now - then) / (cost_then - self._cost_left)
                words += f", about {duration(seconds / _DAY, dated=True)} left"
        if words != self._last_words:
            self._last_words = words
            self._progress(words)
