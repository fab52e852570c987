"""`Claim`: the probabilities under audit beside their outcomes, read as yes-or-no questions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from calibrant.auditing.findings import Finding
from calibrant.auditing.probabilities.verdict import Question
from calibrant.core.arrays import Floats, Positions
from calibrant.core.sample import Sample
from calibrant.core.wording import chance, quoted
from calibrant.forecasts import Checks, Probabilities
from calibrant.forecasts.classes import log_losses


@dataclass(frozen=True, eq=False)
class Claim:
    """Complete rows. `event` is the column that the report is about; None for more than two classes."""

    sample: Sample
    stated: Probabilities
    event: int | None
    tolerance: float

    def __len__(self) -> int:
        return len(self.sample)

    @cached_property
    def truth(self) -> Positions:
        """The column of each outcome."""
        return self.stated.truth(self.sample.y)

    @cached_property
    def losses(self) -> Floats:
        """Each row's log loss."""
        return log_losses(self.stated.proba, self.truth)

    @cached_property
    def questions(self) -> list[Question]:
        """The event; or the likeliest class, and then each class."""
        columns = [None, *range(len(self.stated.classes))] if self.event is None else [self.event]
        return [Question.of(column, self.checks(column)) for column in columns]

    def checks(self, column: int | None) -> Checks:
        """Whether the class in `column` happened, or with None the likeliest class of each row."""
        proba = self.stated.proba
        if column is None:
            event, rate = self.truth == proba.argmax(axis=1), proba.max(axis=1)
        else:
            event, rate = self.truth == column, np.ascontiguousarray(proba[:, column])
        return Checks(event, rate, self.losses, self.sample.dependence, self.tolerance)

    def label(self, column: int | None) -> str | None:
        """The class in a column, as text."""
        return None if column is None else str(self.stated.classes[column])


def subject(label: str | None) -> str:
    """What a rate is about, for a sentence."""
    if label is None:
        return "the likeliest class"
    if label == "True":
        return "the event"
    return f"class {label}" if label.isdigit() else quoted(label)


def rates_clause(rates: Checks | Finding) -> str:
    """Such as "given 4.0% and happened in 11%"."""
    return f"given {chance(rates.promised)} and happened in {chance(rates.observed)}"
