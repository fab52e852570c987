"""`Repair`: a fitted repair as it is saved and used. The estimators are shells around it."""

from dataclasses import dataclass, field, replace
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from calibrant.conformal import Calibration, Nested, joint_scores, warn_if_too_few
from calibrant.core.arrays import Floats, Mask, Rows
from calibrant.core.errors import InputError, check_level
from calibrant.core.rows import Inputs, count_rows, time_codes
from calibrant.core.sample import Sample
from calibrant.forecasts import Intervals
from calibrant.forecasts.monitor import Monitor
from calibrant.models.claims import Claim, target_columns
from calibrant.repair.categories import Categories
from calibrant.repair.limits import NO_LIMITS
from calibrant.repair.sequence import adapted_thresholds
from calibrant.repair.shapes import encoded_inputs
from calibrant.repair.sources import Source
from calibrant.repair.target import TargetRepair
from calibrant.repair.time.calendar import Calendar
from calibrant.repair.training_range import TrainingRange
from calibrant.tables.words import Kind

_BREAK = 5.0  # standard deviations
_CAUTION = 2  # whole clusters miss more often than as many rows as they are worth would


class Plus(Protocol):
    """The models behind CV+ or jackknife+, which give bounds of their own."""

    def bounds(self, X: Inputs, residuals: list[Floats], levels: list[float], rows: Rows) -> Floats:
        """(rows, targets, 2), from each target's level and its residuals in the calibration `rows`."""


@dataclass(frozen=True)
class Repair:
    """A source of predictions and the repair of each of its targets. Scores are kept in order of time."""

    source: Source
    targets: list[TargetRepair]
    level: float
    inputs: dict[str, Kind | None]
    named: bool
    description: str = ""
    outcome: str | None = None
    """The name of the target's column, if it had one."""
    group: str | None = None
    """That of the groups' column, which updates then look for."""
    joint: bool = False
    categories: Categories | None = None
    plus: Plus | None = None
    calendar: Calendar | None = None
    source_reads_calendar: bool = False
    """Whether the source takes the calendar's inputs. A model of the user's gets the table as it is."""
    training_range: TrainingRange | None = None
    monitor: Monitor = field(default_factory=Monitor)

    def predict(self, X: Inputs) -> Floats:
        """The prediction, (n,) or (n, targets)."""
        predictions = self.source.predict(self._inputs(X) if self.source_reads_calendar else X).copy()
        for column, target in zip(predictions.T, self.targets, strict=True):
            if target.timeline is not None:
                column += target.timeline.follow_level(target.timeline.places(X, self._times(X)), column)[1]
                np.clip(column, *target.limits, out=column)
        return _flat(predictions)

    def predict_forecast(self, X: Inputs, level: float | None = None) -> Intervals:
        """Predictions with their intervals, at the repair's own level or another."""
        level = self._checked_level(level)
        _, predictions, bands = self._bands(X, self._times(X))
        return Intervals.between(_flat(self._bounds(X, bands, level)), level, _flat(predictions))

    def predict_interval(self, X: Inputs, level: float | None = None) -> Floats:
        """Lower and upper bounds, (n, 2) or (n, targets, 2)."""
        return self.predict_forecast(X, level).bounds

    def predict_quantiles(self, X: Inputs, levels: ArrayLike) -> Floats:
        """The values that outcomes stay under with the chances `levels`, (n, k) or (n, targets, k)."""
        shares = [check_level(share, "Each of levels") for share in np.ravel(levels).tolist()]
        if any(target.side is not None for target in self.targets):
            raise InputError("This repair is of one bound alone. Ask predict_interval for it at each level.")
        bands, columns = self._bands(X, self._times(X))[2], []
        for share in shares:
            bounds = self._bounds(X, bands, self._checked_level(max(abs(2 * share - 1), 1e-9)))
            columns.append(bounds.mean(axis=-1) if share == 0.5 else bounds[..., int(share > 0.5)])
        return _flat(np.stack(columns, axis=-1))

    def bounds_of_claims(self, claims: list[Claim], level: float | None = None) -> Floats:
        """The bounds for what the source has already claimed, where the shapes need no inputs."""
        bands = [target.shape.band(None, claim) for target, claim in zip(self.targets, claims, strict=True)]
        return _flat(self._bounds(None, bands, self._checked_level(level)))

    def predict_sequence(self, sample: Sample, level: float | None = None) -> Floats:
        """Bounds for later rows, each from earlier outcomes only. Outcomes may be missing."""
        level, outcomes = self._checked_level(level), self._outcomes(sample)
        time = self._later_times(sample)
        bands = self._bands(sample.X, time, outcomes)[2]
        moments = time_codes(time)
        codes, columns = None, []
        if self.categories is not None:
            codes = self.categories.codes, self.categories.codes_of(sample.X)
        for target, calibration, band, scores, y in zip(
            self.targets, self._calibrations(), bands, self._scores(bands, outcomes), outcomes, strict=True
        ):
            thresholds = adapted_thresholds(
                calibration.scores, scores, moments, level, target.side, self.joint, codes
            )
            # A limit is trusted until a row has been seen to pass it.
            passed = moments[(y < target.limits[0]) | (y > target.limits[1])].min(initial=len(y))
            unlimited = replace(target, limits=NO_LIMITS).bounds(band, thresholds)
            columns.append(np.where((moments <= passed)[:, None], target.bounds(band, thresholds), unlimited))
        return _flat(np.stack(columns, axis=1))

    def updated(self, sample: Sample) -> Self:
        """The repair after new outcomes: its level, widths and calibration follow them. The model stays."""
        time = self._later_times(sample)
        sample, time = sample[np.argsort(time, kind="stable")], np.sort(time)
        outcomes = self._outcomes(sample)
        targets, _, bands = self._bands(sample.X, time, outcomes)
        scores = [band.scores(y) for band, y in zip(bands, outcomes, strict=True)]
        usable = np.isfinite(np.sum(scores, axis=(0, 2)))
        for target, band in zip(targets, bands, strict=True):
            usable &= ~target.certain(band)
        if not usable.any():
            return replace(self, targets=targets)
        weight = sample[usable].weight
        targets = [
            target.recalibrated(own[usable], y[usable], weight, self.level)
            for target, own, y in zip(targets, scores, outcomes, strict=True)
        ]
        categories = self.categories
        if self.joint or categories is not None:  # both need the same rows for every target
            kept = slice(-min(len(target.calibration) for target in targets), None)
            targets = [replace(target, calibration=target.calibration.among(kept)) for target in targets]
            if categories is not None:
                codes = np.append(categories.codes, categories.codes_of(sample.X)[usable])
                categories = replace(categories, codes=codes[kept])
        return replace(self, targets=targets, categories=categories, plus=None)

    def redundancy(self, forecast: Intervals, y: Floats) -> float:
        """How many of these new rows count as one, since they share a group or the error of a level in time.

        Errors that are mostly far beyond what the intervals allow are no bad luck with the level.
        """
        target = self.targets[0]
        clustered = 1 + _CAUTION * (target.calibration.redundancy - 1)
        if target.timeline is None:
            return clustered
        beyond = np.maximum(forecast.lower - y, y - forecast.upper)
        deviation = np.abs(forecast.bounds - forecast.prediction[:, None])
        deviation = deviation.mean(axis=1) if target.side is None else deviation[:, target.side]
        normal = special.ndtri((1 + self.level) / 2)
        broken = np.mean(beyond > (_BREAK / normal - 1) * deviation) > 0.5
        return 1.0 if broken else max(clustered, 1 + (len(y) - 1) * target.timeline.miss_correlation)

    def certain(self, X: Inputs) -> Mask:
        """Which rows have an outcome that is all but sure."""
        certain = np.zeros(count_rows(X), dtype=bool)
        if any(target.certainty is not None for target in self.targets):
            for target, band in zip(self.targets, self._bands(X, self._times(X))[2], strict=True):
                certain |= target.certain(band)
        return certain

    def unusual(self, X: Inputs) -> NDArray[np.object_]:
        """For each row, how it differs from the training rows; empty if it does not."""
        reasons = np.full(count_rows(X), "", dtype=object)
        if self.training_range is not None:
            reasons = self.training_range.reasons(self._inputs(X))
        timeline = self.targets[0].timeline
        if self.calendar is not None and timeline is not None:
            times = self.calendar.times(X)
            late = times > timeline.level.time + timeline.horizon + timeline.step
            reasons[late & (reasons == "")] = f"{self.calendar.column}: further ahead than was checked"
            reasons[np.isnan(times)] = f"{self.calendar.column}: missing"
        return reasons

    def _inputs(self, X: Inputs) -> Inputs:
        return X if self.calendar is None else self.calendar.inputs(X)

    def _times(self, X: Inputs) -> Floats | None:
        return None if self.calendar is None else self.calendar.times(X)

    def _later_times(self, sample: Sample) -> Floats:
        """The rows' times. Unless the table holds them, they are moved to follow the last known outcome."""
        timeline, stated = self.targets[0].timeline, self._times(sample.X)
        if timeline is None:
            return np.arange(float(len(sample))) if sample.time is None else sample.time
        if stated is not None:
            return timeline.times(stated, len(sample))
        time: Floats = timeline.step * np.arange(float(len(sample))) if sample.time is None else sample.time
        if sample.time is not None and time.min() > timeline.level.time:
            return time
        return time + (timeline.level.time + timeline.step - time.min())

    def _outcomes(self, sample: Sample) -> Floats:
        outcomes = target_columns(sample.y.astype(float))
        if len(outcomes) != len(self.targets):
            raise InputError(f"The model has {len(self.targets)} targets but y has {len(outcomes)}.")
        return outcomes

    def _checked_level(self, level: float | None) -> float:
        level = check_level(self.level if level is None else level)
        if self.plus is None:  # the plus methods warn for themselves
            warn_if_too_few(len(self.targets[0].calibration), level)
        return level

    def _bands(
        self, X: Inputs, time: Floats | None, outcomes: Floats | None = None
    ) -> tuple[list[TargetRepair], Floats, list[Nested]]:
        inputs = self._inputs(X)
        claims = self.source.claims(inputs if self.source_reads_calendar else X)
        known, distances = self.training_range, None
        if known is not None and self.targets[0].influence is not None:
            distances = known.distances(inputs, encoded_inputs(known.encoding, inputs, claims[0]))
        found = [
            target.band(
                inputs, claim, self.level, distances, time, None if outcomes is None else outcomes[index]
            )
            for index, (target, claim) in enumerate(zip(self.targets, claims, strict=True))
        ]
        targets, predictions, bands = zip(*found, strict=True)
        return list(targets), np.column_stack(predictions), list(bands)

    def _bounds(self, X: Inputs, bands: list[Nested], level: float) -> Floats:
        calibrations = self._calibrations()
        if self.plus is not None:
            residuals = [calibration.scores.max(axis=1) for calibration in calibrations]
            levels = [calibration.raised(level) for calibration in calibrations]
            return self.plus.bounds(X, residuals, levels, _by_weight(calibrations[0].weight))
        columns = []
        for target, calibration, band in zip(self.targets, calibrations, bands, strict=True):
            if self.categories is None:
                thresholds = target.thresholds(calibration, level)
            else:
                codes = self.categories.codes_of(X)
                thresholds = self.categories.thresholds(target.thresholds, calibration, codes, level)
            columns.append(target.bounds(band, thresholds))
        return np.stack(columns, axis=1)

    def _calibrations(self) -> list[Calibration]:
        own = [target.calibration for target in self.targets]
        if not self.joint:
            return own
        scores = [calibration.scores for calibration in own]
        pairs = zip(own, joint_scores(scores, scores), strict=True)
        return [replace(calibration, scores=shared, separate=False) for calibration, shared in pairs]

    def _scores(self, bands: list[Nested], outcomes: Floats) -> list[Floats]:
        """Missing for certain rows, which must not lend their coverage to the others."""
        scores = [band.scores(y) for band, y in zip(bands, outcomes, strict=True)]
        for target, band, own in zip(self.targets, bands, scores, strict=True):
            own[target.certain(band)] = np.nan
        if not self.joint:
            return scores
        return joint_scores(scores, [target.calibration.scores for target in self.targets])


def _by_weight(weight: Floats | None) -> Rows:
    """As many rows as there are, each repeated in proportion to its weight (systematic resampling)."""
    if weight is None:
        return slice(None)
    return np.searchsorted(np.cumsum(weight) / weight.mean(), np.arange(len(weight)) + 0.5)


def _flat(values: Floats) -> Floats:
    """Without the axis of the targets, if there is only one."""
    return values[:, 0] if values.shape[1] == 1 else values
