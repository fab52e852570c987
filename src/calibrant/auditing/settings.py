"""The options of an audit. `audit_predictions` and `audit_probabilities` describe them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from calibrant.auditing.breakdown import By
from calibrant.auditing.verdict import resolve_tolerance
from calibrant.core.errors import check_level
from calibrant.core.rows import Inputs

if TYPE_CHECKING:
    from calibrant.repair.classes.costs import CostsLike


@dataclass(frozen=True, eq=False)
class Settings:
    """What every audit of rows takes."""

    confidence: float = 0.99
    tolerance: float | None = None
    random_state: int = 0
    by: By = ()
    X_train: Inputs = None
    y_train: ArrayLike | None = None

    def __post_init__(self) -> None:
        check_level(self.confidence, "confidence")
        if self.tolerance is not None:
            check_level(self.tolerance, "tolerance")

    def share_of_misses(self, level: float) -> float:
        """The tolerance in coverage, as a share of the misses that `level` promises."""
        return resolve_tolerance(level, self.tolerance) / (1 - level)


DEFAULTS = Settings()


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassSettings(Settings):
    """For probabilities. `level` and `per_class` are those of the repair's prediction sets."""

    event: object = None
    repair: bool = False
    costs: "CostsLike" = None
    level: float = 0.95
    per_class: bool = False

    @property
    def repairs(self) -> bool:
        """Whether a repair is fitted: costs are measured against one."""
        return self.repair or self.costs is not None

    @property
    def of_repair(self) -> dict[str, Any]:
        """The arguments that `CalibratedClassifier` takes."""
        return {"level": self.level, "per_class": self.per_class, "random_state": self.random_state}
