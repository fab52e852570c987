"""The options of `calibrant audit`, a class for each panel of its help."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cyclopts import Group, Parameter

from calibrant.cli.options import METHOD, Columns, Flag


@Parameter(name="*", group=Group("If the table already holds predictions", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class ClaimOptions:
    """The columns of given predictions of a number."""

    lower: str | None = None
    """The column of lower bounds."""
    upper: str | None = None
    """The column of upper bounds."""
    mean: str | None = None
    """The column of predictions."""
    std: str | None = None
    """The column of their standard deviations."""
    compare: str | None = None
    """The column that says which model made each row's prediction. The models are ranked."""


@Parameter(name="*", group=Group("If the target is a class", sort_key=2.5))
@dataclass(frozen=True, kw_only=True)
class ClassOptions:
    """Probabilities and prediction sets."""

    probability: Columns = None
    """The column of an event's chance, a column for each class, or one for each of several forecasters."""
    event: str | None = None
    """The class that one column is the chance of. By default 1, true or yes."""
    sets: Columns = None
    """The column of prediction sets, such as cat|dog, or a column of true and false for each class."""
    classes: Flag = False
    """The target's numbers stand for classes."""
    costs: Path | None = None
    """A table of what each decision (across) costs for each true class (down)."""
    per_class: Flag = False
    """Let the saved prediction sets cover each class at the level."""


@Parameter(name="*", group=METHOD)
@dataclass(frozen=True, kw_only=True)
class MethodOptions:
    """How to audit and repair."""

    by: Columns = None
    """Columns to break the result down by."""
    model: str | None = None
    """In place of the default model: a name (linear, forest, boosting, gp, stack and others), a saved model,
    your own as package.module:name, or the file of a Bayesian network."""
    level: float | None = None
    """The share of outcomes that the intervals promise to cover: 0.95, unless the bounds' names say."""
    lowest: float | None = None
    """A value that the target cannot fall below. Repaired bounds stop there."""
    highest: float | None = None
    """A value that the target cannot rise above."""
    confidence: float = 0.99
    """How sure the verdict must be."""
    tolerance: float | None = None
    """The error that does not matter: by default a fifth of the miss rate, or of a probability's odds."""
    train_rows: int | None = None
    """The most rows that a model or a repair learns from."""
    no_repair: Flag = False
    """Only audit."""
    seed: int = 0
    """Fixes the splits and the fits."""

    def arguments(self) -> dict[str, Any]:
        """Everything but the model, as `audit_table` takes it."""
        limits = (self.lowest, self.highest)
        return {
            "by": self.by or (),
            "level": self.level,
            "limits": None if limits == (None, None) else limits,
            "confidence": self.confidence,
            "tolerance": self.tolerance,
            "train_rows": self.train_rows,
            "repair": not self.no_repair,
            "random_state": self.seed,
        }


NO_CLAIMS = ClaimOptions()
NO_CLASSES = ClassOptions()
DEFAULT_METHOD = MethodOptions()
