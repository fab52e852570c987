"""From a method's fit to the finished `Repair`, with a check of it on the rows that calibrated it."""

import warnings
from dataclasses import dataclass, replace

import numpy as np

from calibrant.conformal import rows_needed, warn_if_too_few
from calibrant.core.arrays import Floats, Positions
from calibrant.core.budget import BUDGET
from calibrant.core.errors import CalibrantWarning
from calibrant.core.rows import Inputs, random_stream, thin
from calibrant.core.sample import Sample
from calibrant.forecasts import Intervals
from calibrant.forecasts.monitor import Monitor
from calibrant.models.claims import Claim, target_columns
from calibrant.models.default.model import Location
from calibrant.models.registry import DEFAULT, MODELS
from calibrant.models.tree_encoding import learn_tree_encoding
from calibrant.repair.categories import Categories
from calibrant.repair.methods import Fit, Method
from calibrant.repair.methods.method import Calibrated, candidate
from calibrant.repair.predictor import Repair
from calibrant.repair.shapes import Constant
from calibrant.repair.sources import ColumnSource, finite
from calibrant.repair.target import Candidate
from calibrant.repair.training_range import TrainingRange
from calibrant.tables import Encoding, as_frame

_CHECK_FOLDS = 20  # each leaves nearly all rows to calibrate with, as the saved repair has them
_MODEL_WORDS = {DEFAULT: "a blend of Gaussian processes and boosted trees", "predictions": "your predictions"}


@dataclass(frozen=True)
class Repairing:
    """A finished repair, and what was seen on the way."""

    repair: Repair
    sample: Sample
    """The held-out rows that calibrated it."""
    claims: list[Claim]
    targets: list[Calibrated]
    candidates: list[Candidate]

    @property
    def kept_given(self) -> bool:
        """Whether the user's intervals stand as they are."""
        return all(target.kept_given for target in self.targets)

    def as_given(self) -> Repair | None:
        """The repair that changes nothing, where the user brought intervals."""
        given = [target.given for target in self.targets if target.given is not None]
        if len(given) < len(self.targets):
            return None
        return replace(self.repair, targets=given, description="The given intervals, kept as they are.")

    def cross_checked(self) -> Intervals:
        """The first target's intervals, each from a model, a shape and thresholds that had not seen its row.

        This rehearses use on rows like these, not later ones.
        """
        found, level = self.targets[0], self.repair.level
        repair, units = found.repair, self.sample.units
        is_open = np.full(len(units), ~repair.certain(found.band))
        fold = (random_stream(0, "cross-check").permutation(units.max() + 1) % _CHECK_FOLDS)[units]
        thresholds: Floats = np.zeros((_CHECK_FOLDS, 2))
        if not found.kept_given:
            for number in np.unique(fold):
                others = repair.calibration.among(fold[is_open] != number)
                thresholds[number] = repair.thresholds(others, level)
        if repair.side is not None:
            thresholds[:, 1 - repair.side] = np.inf
        bounds = repair.bounds(found.band, thresholds[fold])
        return Intervals.between(bounds, level, self.claims[0].prediction)


def calibrate(
    method: Method, fit: Fit, sample: Sample, encoding: Encoding | None, remark: str = ""
) -> Repairing:
    """Learn each target's repair from the fit's held-out claims. `encoding` is None unless X is a table."""
    settings, held = method.settings, fit.held
    inputs = sample.X if method.calendar is None else method.calendar.inputs(sample.X)
    if encoding is not None:
        method = _with_inputs(method, fit, inputs)
    kept = _calibrating_rows(method, fit, sample)
    rows = held.rows[kept]
    tested, claims = replace(sample, X=inputs)[rows], finite([claim[kept] for claim in held.claims])
    if fit.own_predictions is not None:
        fit = replace(fit, own_predictions=fit.own_predictions[:, rows])
    targets = [
        method.calibrate(claim, replace(tested, y=y), fit, index)
        for index, (claim, y) in enumerate(zip(claims, target_columns(tested.y), strict=True))
    ]
    _warn_if_few(tested, settings.level)
    categories, monitor = None, Monitor()
    if settings.by is not None:
        categories = Categories.learn(settings.by, sample[rows].X, settings.level)
    if encoding is not None and sample.y.ndim == 1:
        monitor = Monitor.knowing(as_frame(sample.X), sample.y)
    repair = Repair(
        fit.source,
        [target.repair for target in targets],
        settings.level,
        inputs={} if encoding is None else dict(encoding.inputs),
        named=encoding is not None and encoding.named,
        joint=settings.joint and len(targets) > 1,
        categories=categories,
        plus=fit.plus,
        calendar=method.calendar,
        source_reads_calendar=fit.reads_calendar,
        training_range=method.training_range,
        monitor=monitor,
    )
    repair = replace(repair, description=_description(method, fit, sample, repair) + remark)
    return Repairing(repair, tested, claims, targets, _candidates(targets, claims, tested, settings.level))


def _with_inputs(method: Method, fit: Fit, inputs: Inputs) -> Method:
    """Columns of predictions are the claim, and no input."""
    if isinstance(fit.source, ColumnSource):
        inputs = as_frame(inputs).drop(columns=list(fit.source.names.values()))
        if inputs.shape[1] == 0:
            return method
    with warnings.catch_warnings(action="ignore", category=CalibrantWarning):  # the first encoding told
        encoding = learn_tree_encoding(inputs)
        return replace(method, encoding=encoding, training_range=TrainingRange.of(encoding, inputs))


def _calibrating_rows(method: Method, fit: Fit, sample: Sample) -> Positions:
    """Places among the held-out rows, in order of time. A shape needs only so many."""
    places = np.arange(len(fit.held.rows))
    if method.learns_from_inputs:
        places = thin(places, BUDGET.shaped, method.settings.splitting.seed)
    if sample.time is None or fit.plus is not None:
        return places
    return places[np.argsort(sample.time[fit.held.rows[places]], kind="stable")]


def _warn_if_few(tested: Sample, level: float) -> None:
    if not warn_if_too_few(len(tested), level) and tested.n_independent < rows_needed(level):
        warnings.warn(
            f"The calibration rows form only {tested.n_independent} groups or distinct rows, and "
            f"{rows_needed(level)} are needed to vouch for new ones at this level. Add more.",
            CalibrantWarning,
            stacklevel=5,
        )


def _candidates(
    targets: list[Calibrated], claims: list[Claim], tested: Sample, level: float
) -> list[Candidate]:
    listed: list[Candidate] = []
    for index, (target, claim, y) in enumerate(zip(targets, claims, target_columns(tested.y), strict=True)):
        own = list(target.candidates)
        if isinstance(claim, Location) and tested.time is None:
            own.append(candidate("gp", "unrepaired", claim.process(level).check(replace(tested, y=y))))
        listed += own if len(targets) == 1 else [{**option, "target": index} for option in own]
    return listed


def _description(method: Method, fit: Fit, sample: Sample, repair: Repair) -> str:
    model = MODELS[fit.name].words if fit.name in MODELS else _MODEL_WORDS.get(fit.name, fit.name)
    shapes = {target.shape.words for target in repair.targets}
    shape = method.words or (shapes.pop() if len(shapes) == 1 else "intervals shaped for each target")
    if repair.targets[0].timeline is not None and shape == Constant.words:
        shape = "intervals of one width for the rows of a moment"
    first, held_out = repair.targets[0], not fit.is_given
    in_order = sample.time is not None and (fit.own_predictions is not None or not method.follows_time)
    remarks = {
        "each predicted from earlier rows only": held_out and in_order,
        "whole groups held out": held_out and sample.groups is not None and not sample.copies,
        "repeated rows held out together": held_out and sample.copies,
        f"separately for each category of {method.settings.by!r}": method.settings.by is not None,
        "for all targets at once": repair.joint,
    }
    parts = [
        f"{model[0].upper()}{model[1:]}, with {shape}",
        f"calibrated on {len(first.calibration):,} {fit.held.how} rows",
    ]
    sentence = ", ".join(parts + [remark for remark, applies in remarks.items() if applies]) + "."
    if (timeline := first.timeline) is not None:
        each = "" if timeline.series is None else f" of each {' and '.join(timeline.series.columns)}"
        sentence += (
            f" The intervals follow the recent errors{each}, and widen with the time since the last outcome."
        )
    return sentence
