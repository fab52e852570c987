"""The default repair: the best shape, kept true in time, beyond the data and at the target's limits."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd

from calibrant.conformal import Nested
from calibrant.core.arrays import Floats, Positions
from calibrant.core.parallel import one_thread
from calibrant.core.sample import Sample
from calibrant.forecasts import Checks, Intervals
from calibrant.forecasts.adapters import Model
from calibrant.models.claims import Claim, target_columns
from calibrant.models.default.fitting import fit_default
from calibrant.models.default.model import Location
from calibrant.models.heldout import HeldOut
from calibrant.models.registry import DEFAULT
from calibrant.models.table import TableRegressor
from calibrant.repair.given import given_repair, shown_better
from calibrant.repair.limits import Certainty, evident_limits, given_limits
from calibrant.repair.methods.local import FEWEST_TO_LEARN, Local, in_stretches
from calibrant.repair.methods.method import Calibrated, Fit, candidate, with_band
from calibrant.repair.shapes import Shape
from calibrant.repair.sources import ColumnSource, DefaultSource, RawModel
from calibrant.repair.target import TargetRepair
from calibrant.repair.time.calendar import Calendar
from calibrant.repair.time.learning import (
    for_refitted_model,
    opening_timeline,
    periods,
    rehearse,
    with_volatility,
)
from calibrant.repair.time.trend import at_latest_level
from calibrant.repair.training_range import Influence, TrainingRange
from calibrant.tables import as_frame, learn_encoding

# Beyond the training range, this share of a continued trend counts as a standard deviation. A model that
# levels off must still reach the trend; the default follows it, and its process adds doubt of its own.
_DOUBT, _DOUBT_OF_DEFAULT = 0.6, 0.15
_USUAL_SHARE = 0.99  # of the held-out rows, whose distance from the others counts as usual
_MOST_PHASES = 30  # the hours of a day, and fewer


class Auto(Local):
    """With no estimator it also brings the default model."""

    follows_time = True

    def fit(self, estimator: Model | None, sample: Sample) -> Fit:
        splitting, calendar = self.settings.splitting, self.calendar
        if splitting.is_users or not (estimator is None or isinstance(estimator, TableRegressor)):
            fit = super().fit(estimator, sample)
            if sample.time is None:
                return fit
            return replace(fit, own_predictions=fit.source.predict(sample.X).T)
        splitting.check(sample)
        steady = in_stretches(sample if calendar is None else _without_trend(sample, calendar))
        if estimator is None and len(sample) >= FEWEST_TO_LEARN:
            fit = self._default(steady)
        else:
            fit = super().fit(estimator, steady)
        if calendar is None:
            return fit
        return replace(fit, raw_model=RawModel([fit.raw_model], calendar), reads_calendar=True)

    def shapes(self, claim: Claim, sample: Sample, fit: Fit) -> list[tuple[Shape, Nested]]:
        return self.learned_shapes(claim, sample, fit) + self.plain_shapes(claim, sample)

    def calibrate(self, claim: Claim, sample: Sample, fit: Fit, target: int) -> Calibrated:
        if sample.time is None:
            found = self._within_limits(super().calibrate(claim, sample, fit, target), sample, fit)
            rows, repaired = np.arange(len(sample)), self.checked(found.repair, found.band, sample)
        else:
            found, rows, repaired = self._in_time(claim, sample, fit, target)
        if self.training_range is not None and not isinstance(fit.source, ColumnSource):
            repair = _with_distance(found.repair, self.training_range, claim, sample)
            found = replace(found, repair=repair)
        if isinstance(claim, Intervals) and fit.is_given and not self.settings.pools_scores:
            return self._unless_no_better(found, claim, sample, fit, rows, repaired)
        return found

    def _default(self, sample: Sample) -> Fit:
        splitting = self.settings.splitting
        with one_thread() if splitting.n_jobs in (None, 1) else nullcontext():
            fits = [fit_default(replace(sample, y=y), splitting.seed) for y in target_columns(sample.y)]
        models = [model for model, _ in fits]
        held = HeldOut(np.arange(len(sample)), [location for _, location in fits], "out-of-fold")
        usual = [_usual(location.isolation) for _, location in fits]
        return Fit(RawModel([model.process for model in models]), DefaultSource(models, usual), held, DEFAULT)

    def _within_limits(self, found: Calibrated, sample: Sample, fit: Fit) -> Calibrated:
        settings, y, band = self.settings, sample.y, found.band
        limits = evident_limits(y) if settings.limits is None else given_limits(settings.limits, y)
        repair = replace(found.repair, limits=limits)
        if not settings.pools_scores:
            thresholds = repair.calibration.thresholds(settings.level)
            certainty = Certainty.find(band, thresholds, y, limits, settings.level)
            if certainty is not None:
                open_rows = ~certainty.holds(band)
                calibration = self.calibration(band.scores(y)[open_rows], sample[open_rows], fit)
                repair = replace(repair, calibration=calibration, certainty=certainty)
        return replace(found, repair=repair)

    def _in_time(
        self, claim: Claim, sample: Sample, fit: Fit, target: int
    ) -> tuple[Calibrated, Positions, Checks]:
        """Follow the errors' level, shape what is left of them, and rehearse forecasts from the past."""
        assert sample.time is not None
        level, y, time, prediction = self.settings.level, sample.y, periods(sample.time), claim.prediction
        inputs, season = pd.DataFrame(), self.calendar.season if self.calendar else 0.0
        if self.calendar is not None and self.encoding is not None:
            inputs = as_frame(sample.X)[list(self.encoding.encoding.inputs)]
        opening = opening_timeline(inputs, time, prediction, y, season)
        places = opening.places(sample.X, time)
        steady = in_stretches(replace(sample, y=y - opening.follow_level(places, prediction, y)[1]))
        found = super().calibrate(claim, steady, fit, target)
        repair = found.repair
        for _ in range(2):  # the second pass takes its spreads from the calibration that the first one made
            expected = repair.expected(found.band, prediction, level)
            opening = with_volatility(opening, time, steady.y - expected.centre, expected.spread)
            last, moved = opening.follow(places, expected, y)
            repair = replace(repair, calibration=self.calibration(moved.scores(y), steady, fit))
        found = self._within_limits(replace(found, repair=repair, band=moved), replace(steady, y=y), fit)

        thresholds = found.repair.thresholds(found.repair.calibration, level)
        growth, shared, rows, bounds = rehearse(opening, places, expected, y, thresholds, level)
        if fit.own_predictions is not None:
            last = for_refitted_model(last, opening, places, fit.own_predictions[target], y)
        timeline = replace(last, growth=growth, miss_correlation=shared)
        found = replace(found, repair=replace(found.repair, timeline=timeline))
        return found, rows, Intervals.between(bounds, level).check(sample[rows])

    def _unless_no_better(
        self, found: Calibrated, claim: Intervals, sample: Sample, fit: Fit, rows: Positions, repaired: Checks
    ) -> Calibrated:
        given = given_repair(claim, sample.y, found.repair, self.settings.level)
        if given is None:
            return found
        shape, band = with_band(given.shape, claim)
        as_given = self.checked(given, band, sample)
        tried = [*found.candidates, candidate(fit.name, shape.name, as_given)]
        if shown_better(repaired, as_given[rows]):
            return replace(found, candidates=tried, given=given)
        return Calibrated(given, band, [{**option, "chosen": option is tried[-1]} for option in tried], given)


def _with_distance(repair: TargetRepair, known: TrainingRange, claim: Claim, sample: Sample) -> TargetRepair:
    """The repair that widens intervals for rows beyond the training rows."""
    if not isinstance(claim, Location):
        return replace(repair, influence=Influence.learn(known, sample, claim.prediction, _DOUBT))
    influence = Influence.learn(known, sample, claim.prediction, _DOUBT_OF_DEFAULT)
    return replace(repair, influence=influence, usual_process_variance=_usual(claim.process_std) ** 2)


def _usual(values: Floats | None) -> float:
    assert values is not None
    return float(np.quantile(values, _USUAL_SHARE))


def _without_trend(sample: Sample, calendar: Calendar) -> Sample:
    """Rows in time as a model of ours is fitted on them: with the calendar's inputs, at the latest level."""
    assert sample.time is not None
    X = calendar.inputs(sample.X)
    # Within a stretch, each phase of a cycle is a category of its own: a season is no straight line.
    phases = {
        name: str
        for name in X.columns
        if name not in as_frame(sample.X).columns and X[name].nunique() <= _MOST_PHASES
    }
    plain = X.astype(phases)
    inputs = learn_encoding(plain).transform(plain)
    y: Floats = np.column_stack(
        [at_latest_level(inputs, own, sample.time) for own in target_columns(sample.y)]
    )
    return replace(sample, X=X, y=y.reshape(sample.y.shape))
