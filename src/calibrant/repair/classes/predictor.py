"""`ClassPredictor`: a model, the repair of its probabilities, and its prediction sets."""

from dataclasses import dataclass, field, replace
from typing import Self

from calibrant.conformal.sets import SetCalibration
from calibrant.core.arrays import Mask
from calibrant.core.errors import check_level
from calibrant.core.rows import Inputs
from calibrant.core.sample import Sample
from calibrant.forecasts import Probabilities, Sets
from calibrant.forecasts.labels import Labels
from calibrant.forecasts.monitor import Monitor
from calibrant.learners import Predictor, probabilities
from calibrant.learners.predictor import unusual
from calibrant.repair.classes.repairs import Repair
from calibrant.repair.classes.updating import Adjustment, adjust
from calibrant.tables.words import Kind


@dataclass(frozen=True, eq=False)
class ClassPredictor:
    """The root part of a `CalibratedClassifier`, and of a saved repair of probabilities."""

    model: Predictor
    classes: Labels
    """The model's, with any that only the calibration rows had."""
    repair: Repair
    calibration: SetCalibration
    level: float = 0.95
    per_class: bool = False
    """Whether sets cover each class at the level, unless a call says otherwise."""
    adjustment: Adjustment = field(default_factory=Adjustment)
    outcome: str | None = None
    """The name of the target's column, if it had one."""
    monitor: Monitor = field(default_factory=Monitor)
    description: str = ""

    @property
    def inputs(self) -> dict[str, Kind | None]:
        """The model's columns, and those that the repair reads."""
        correction = self.repair.correction
        return {**self.model.inputs, **({} if correction is None else correction.encoding.encoding.inputs)}

    @property
    def named(self) -> bool:
        """Whether the training rows had column names."""
        return self.model.named

    def predict_forecast(self, X: Inputs, level: float | None = None) -> Probabilities:
        """The repaired probabilities."""
        repaired = self._repaired(X)
        return replace(repaired, proba=self.adjustment.repair(None, repaired.proba))

    def predict_set(self, X: Inputs, level: float | None = None, per_class: bool | None = None) -> Mask:
        """(n, classes) Which classes are in each row's set."""
        return self.sets_of(self.predict_forecast(X), level, per_class).members

    def sets_of(
        self, forecast: Probabilities, level: float | None = None, per_class: bool | None = None
    ) -> Sets:
        """The sets for probabilities that `predict_forecast` gave."""
        level = check_level(self.level if level is None else level)
        per_class = self.per_class if per_class is None else per_class
        members = self.calibration.sets(forecast.proba, level, per_class)
        return Sets(members, forecast.classes, level, forecast.rest)

    def unusual(self, X: Inputs) -> Labels:
        """For each row, a category or gap that training never had; empty if there is none."""
        correction = self.repair.correction
        return unusual(self.model, X) if correction is None else correction.encoding.encoding.unusual(X)

    def updated(self, sample: Sample) -> Self:
        """Adapted to new outcomes: the probabilities move only if these show them to be off."""
        adjustment, calibration = adjust(self.adjustment, self.calibration, self._repaired(sample.X), sample)
        return replace(self, adjustment=adjustment, calibration=calibration)

    def unrepaired(self, X: Inputs) -> Probabilities:
        """What the model itself states."""
        return probabilities(self.model, X).arranged(self.classes)

    def _repaired(self, X: Inputs) -> Probabilities:
        stated = self.unrepaired(X)
        return replace(stated, proba=self.repair(X, stated.proba))
