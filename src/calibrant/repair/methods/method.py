"""`Method`: a way to repair. It gets forecasts of held-out rows, and turns them into a `TargetRepair`."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn.multioutput import MultiOutputRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from calibrant.conformal import Calibration, Nested, redundancy
from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError
from calibrant.core.folds import fit_copy
from calibrant.core.sample import Sample
from calibrant.forecasts import Checks, Intervals
from calibrant.forecasts.adapters import Model, adapter_of
from calibrant.learners import Chain, part_of
from calibrant.models.claims import Claim, target_columns
from calibrant.models.heldout import HeldOut, Splitting, held_out
from calibrant.models.registry import make_model
from calibrant.models.table import TableRegressor, model_name
from calibrant.models.tree_encoding import TreeEncoding
from calibrant.repair.own_rows import errors_of_copies, is_process_of, warn_of_own_rows
from calibrant.repair.predictor import Plus, Repair
from calibrant.repair.shapes import Constant, Shape
from calibrant.repair.sources import ModelSource, RawModel, Source
from calibrant.repair.target import Candidate, TargetRepair
from calibrant.repair.time.calendar import Calendar
from calibrant.repair.training_range import TrainingRange


@dataclass(frozen=True)
class Settings:
    """The user's choices. `CalibratedRegressor` describes them."""

    level: float
    splitting: Splitting
    calibration_share: float = 0.25
    by: str | int | None = None
    joint: bool = False
    limits: tuple[float | None, float | None] | None = None
    side: int | None = None

    @property
    def pools_scores(self) -> bool:
        """Whether thresholds are found by category or across targets. Both need every row's score."""
        return self.by is not None or self.joint


@dataclass(frozen=True)
class Fit:
    """A fitted model, and what it claimed of rows that it had not seen."""

    raw_model: Model
    source: Source
    held: HeldOut
    name: str
    plus: Plus | None = None
    reads_calendar: bool = False
    """Whether the model was fitted on the calendar's inputs, and to the target without its trend."""
    own_predictions: Floats | None = None
    """(targets, rows). What the model predicts for its training rows, where its errors in time need it."""

    @property
    def is_given(self) -> bool:
        """Whether the claims came from columns or a fitted model, and not from folds of ours."""
        return self.held.how == "given"


@dataclass(frozen=True)
class Calibrated:
    """One target's repair, with the band of the rows that calibrated it and the shapes that were tried."""

    repair: TargetRepair
    band: Nested
    candidates: list[Candidate]
    given: TargetRepair | None = None
    """The repair that leaves the user's intervals as they are."""

    @property
    def kept_given(self) -> bool:
        """Whether that is the one chosen."""
        return self.repair is self.given


@dataclass(frozen=True)
class Method:
    """The plain way: fit on all rows, hold each out in turn, and give intervals of one width.

    An estimator calls `check`, then `fit` or `keep`; `repair/calibrating.py` calls `calibrate` per target.
    They also set `calendar`, `encoding` and `training_range`, which describe the inputs.
    """

    settings: Settings
    calendar: Calendar | None = None
    encoding: TreeEncoding | None = None
    training_range: TrainingRange | None = None

    words: ClassVar[str] = ""
    """The intervals, for a sentence; by default the chosen shape says it."""
    separate_tails: ClassVar[bool] = False  # each bound gets its own threshold
    uses_own_bounds: ClassVar[bool] = False  # claims hold the model's bounds, if it has any
    learns_from_inputs: ClassVar[bool] = False  # which is slow, so `BUDGET.shaped` caps the rows
    follows_time: ClassVar[bool] = False  # time and groups are noticed for it, and it gets a `calendar`
    needs_model: ClassVar[bool] = False  # so `PredictionRepair` does not offer it

    def check(self, sample: Sample) -> None:
        """Refuse settings and rows that this method cannot serve."""

    def fit(self, estimator: Model | None, sample: Sample) -> Fit:
        """Fit copies of an unfitted estimator; for None, the default Gaussian process."""
        self.settings.splitting.check(sample)
        return self.on_own_rows(fit_copy(self.unfitted(estimator, sample), sample), sample)

    def keep(self, model: Model, vouched: bool, sample: Sample) -> Fit:
        """Keep a fitted model. Unless the user `vouched` for the rows, see if it was trained on them."""
        if is_process_of(model, sample):
            return self.on_own_rows(model, sample)
        source, outcomes = self.source(model), target_columns(sample.y)
        claims = source.claims(sample.X)
        if len(claims) != len(outcomes):
            raise InputError(f"The model predicts {len(claims)} targets but y has {len(outcomes)}.")
        predictions = np.array([claim.prediction for claim in claims])
        # The default model's process cannot be copied, but an ordinary one behaves as it does.
        like = self.unfitted(None, sample) if isinstance(model, RawModel) else model
        if not vouched:
            copies = errors_of_copies(like, sample, predictions, source.level, self.settings.splitting)
            if copies is not None:
                warn_of_own_rows(stacklevel=4)
                return self.fit_of(model, copies)
        return self.fit_of(model, HeldOut(np.arange(len(sample)), claims, "given"))

    def unfitted(self, estimator: Model | None, sample: Sample) -> Model:
        """The unfitted model to make copies of."""
        if estimator is None:
            return make_model("gp", self.settings.splitting.seed)
        one_at_a_time = (
            hasattr(estimator, "__sklearn_tags__") and not get_tags(estimator).target_tags.multi_output
        )
        return MultiOutputRegressor(estimator) if sample.y.ndim > 1 and one_at_a_time else estimator

    def on_own_rows(self, model: Model, sample: Sample) -> Fit:
        """The fit of a model that was trained on the whole sample."""
        return self.fit_of(model, held_out(model, sample, self.source(model).level, self.settings.splitting))

    def source(self, model: Model) -> ModelSource:
        """The model, asked for its own bounds if this method has a use for them."""
        saved = as_saved(model)
        level = self.settings.level if self.uses_own_bounds else None
        return ModelSource(saved, level, abstains=isinstance(saved, Repair))

    def fit_of(self, model: Model, held: HeldOut) -> Fit:
        """The `Fit` of a model that made the claims in `held`."""
        return Fit(model, self.source(model), held, model_name(model))

    def shapes(self, claim: Claim, sample: Sample, fit: Fit) -> list[tuple[Shape, Nested]]:
        """The shapes to choose from, each with its band for these held-out rows."""
        return [with_band(Constant(), claim)]

    def calibration(self, scores: Floats, sample: Sample, fit: Fit) -> Calibration:
        """The calibration on the scores of these rows."""
        worth = redundancy(scores, sample.groups, sample.weight)
        return Calibration(scores, self.separate_tails, fit.held.tuned, worth, sample.weight)

    def calibrate(self, claim: Claim, sample: Sample, fit: Fit, target: int) -> Calibrated:
        """Calibrate each shape on held-out rows of one target, and keep the one that scores best."""
        options, tried = [], []
        for shape, band in self.shapes(claim, sample, fit):
            calibration = self.calibration(band.scores(sample.y), sample, fit)
            repair = TargetRepair(shape, calibration, side=self.settings.side)
            options.append((repair, band))
            tried.append(candidate(fit.name, shape.name, self.checked(repair, band, sample)))
        best = min(range(len(tried)), key=lambda index: tried[index]["interval_score"])
        tried[best]["chosen"] = True
        return Calibrated(*options[best], tried)

    def checked(self, repair: TargetRepair, band: Nested, sample: Sample) -> Checks:
        """The repaired intervals of these rows, held against their outcomes."""
        bounds = repair.bounds(band, repair.thresholds(repair.calibration, self.settings.level))
        return Intervals.between(bounds, self.settings.level).check(sample)


def as_saved(model: Model) -> Model:
    """A model behind our encoder as its plain arrays. Any other stays the object that it is."""
    if isinstance(repair := getattr(model, "predictor_", None), Repair):
        return repair
    # Plain arrays would forget that they are a quantile.
    is_plain = isinstance(model, TableRegressor | Pipeline) and not adapter_of(model).levels
    return part if is_plain and isinstance(part := part_of(model), Chain) else model


def with_band(shape: Shape, claim: Claim) -> tuple[Shape, Nested]:
    """A shape that needs no inputs, with its band."""
    return shape, shape.band(None, claim)


def candidate(model: str, method: str, checks: Checks) -> Candidate:
    """The record of one way to repair."""
    return Candidate(
        model=model,
        method=method,
        interval_score=checks.mean_score,
        coverage=1 - checks.observed,
        chosen=False,
    )
