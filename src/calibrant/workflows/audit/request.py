"""Everything that the user asked of an audit."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from calibrant.core.errors import InputError, check_level, check_seed
from calibrant.core.files import PathLike
from calibrant.core.results import Progress
from calibrant.forecasts.adapters import Model
from calibrant.models.table_sample import Name, Roles
from calibrant.repair.classes.costs import CostsLike

_FEWEST_TRAINED = 10


@dataclass(frozen=True, eq=False)
class ClassRequest:
    """The arguments that only a target of classes has."""

    probability: Sequence[Name] | None = None
    event: object = None
    sets: Sequence[Name] | None = None
    classes: bool = False
    costs: PathLike | CostsLike = None
    per_class: bool = False

    @property
    def given(self) -> bool:
        """Whether the user gave any, and so said that the target is a class."""
        optional = (self.probability, self.event, self.sets, self.costs)
        return self.classes or self.per_class or any(value is not None for value in optional)


@dataclass(frozen=True, kw_only=True)
class Request:
    """The arguments of `audit_table`, which describes them."""

    roles: Roles
    model: str | Model | None
    stated: Mapping[str, Name]
    """The columns of given predictions, by role: lower, upper, mean and std."""
    classes: ClassRequest = ClassRequest()
    compare: Name | None
    by: Sequence[Name]
    level: float | None
    limits: tuple[float | None, float | None] | None
    confidence: float
    tolerance: float | None
    train_rows: int | None
    repair: bool
    keep_model: bool
    random_state: int
    progress: Progress

    def __post_init__(self) -> None:
        for name in ("level", "confidence", "tolerance"):
            if getattr(self, name) is not None:
                check_level(getattr(self, name), name)
        if self.stated and self.model is not None:
            raise InputError(
                "--model makes new predictions, but the table already holds some. Give one or the other."
            )
        if self.keep_model and not self.repair:
            raise InputError("--save writes the repaired model, so it cannot be combined with --no-repair.")
        if self.train_rows is not None and self.train_rows < _FEWEST_TRAINED:
            raise InputError(f"--train-rows must be at least {_FEWEST_TRAINED}; got {self.train_rows}.")
        check_seed(self.random_state)

    @contextmanager
    def optional_repair(self, notes: list[str]) -> Iterator[None]:
        """The audit stands even where the rows allow no repair, unless one is to be saved."""
        try:
            yield
        except InputError as error:
            if self.keep_model:
                raise InputError(f"There is no repair to save. {error}") from error
            notes.append(f"No repair was made. {error}")
