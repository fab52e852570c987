"""The outcome of an audit of probabilities."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from calibrant.auditing.columns import Column
from calibrant.auditing.effects import Effect
from calibrant.auditing.probabilities.claim import Claim
from calibrant.auditing.probabilities.places import Gap
from calibrant.auditing.probabilities.scores import Scores
from calibrant.auditing.probabilities.verdict import Judgement
from calibrant.auditing.ranges import rate_columns
from calibrant.auditing.result import RowAudit
from calibrant.core.results import Record, plain
from calibrant.forecasts import Comparison
from calibrant.forecasts.labels import Labels

_COLUMNS_SHOWN = 6


@dataclass(frozen=True)
class Change:
    """The `n` rows of a finding that a repair was checked on: what happened, and what was stated."""

    n: int
    observed: float
    before: float
    after: float


@dataclass(frozen=True)
class Costs:
    """The mean cost per row of always taking the decision of least expected cost."""

    n: int
    expected: float
    """What the stated probabilities lead one to expect."""
    stated: float
    """What deciding on them did cost."""
    repaired: float
    """What deciding on repaired ones would have cost, each from a fit that did not see its row."""
    saving_low: float
    saving_high: float
    """The 95% confidence limits of `stated` less `repaired`."""
    changed: float
    """The share of decisions that the repair changes."""


@dataclass(frozen=True, eq=False)
class Repair(Record):
    """A repair, and how the unrepaired probabilities fare on the very rows that it was checked on."""

    _derived = ("kept_given",)

    method: str
    """One of "none", "map", "recent" and "inputs"."""
    candidates: Mapping[str, float]
    """The held-out log loss of each method that was tried."""
    before: Scores
    comparison: Comparison
    """The log loss of "before" and "after", paired by row."""
    findings: tuple[Change, ...]
    level: float
    mean_set_size: float
    """Of the repair's prediction sets at `level`."""
    horizon: str = ""
    """For rows in time, how far ahead the repair was checked without updates."""
    log_loss_with_updates: float | None = None
    """On the same rows, when the repair is told the outcomes as they arrive."""

    @property
    def kept_given(self) -> bool:
        """Whether no repair was shown to be better, so that the probabilities stay as they are."""
        return self.method == "none"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ProbabilityAudit(RowAudit[Judgement, Gap]):
    """Whether probabilities hold, where and why they fail, and what a repair achieves.

    With two classes the rates are those of the `event`; with more, those of each row's likeliest class.
    `to_dict()` has the same keys, and the parts of `quality` beside them.
    """

    report_page: ClassVar[str] = "probabilities.page:audit_page"
    summary_page: ClassVar[str] = "probabilities.summary:summary_page"
    _derived = ("classes", "event", "expected", "observed", "slope", "p_value", "rows_needed", "by_class")

    claim: Claim = field(repr=False)
    confidence: float
    quality: Scores = field(repr=False)
    """The log loss, the AUC, and the Brier score with its parts."""
    avoidable: float
    """The share of the log loss that mending all causes removes, or that the repair does if that is more."""
    columns: list[Column] = field(repr=False)
    """The binned inputs, the most uneven first."""
    costs: Costs | None = None
    scores: pd.DataFrame | None = None
    """When forecasters are compared, a row for each, the best first. The audit is of that one."""
    effects: tuple[Effect, ...] = ()
    """For a model that the audit fitted, how the chance of `leading_class` moves with each input."""
    repaired: "ProbabilityAudit | None" = None
    """The audit of the repaired probabilities, each from a fit that did not see its row."""
    repair: Repair | None = None

    @property
    def classes(self) -> Labels:
        """The labels, in the order of the columns."""
        return self.claim.stated.classes

    @property
    def event(self) -> str | None:
        """Of two classes, the one that the rates are about."""
        return self.claim.label(self.claim.event)

    @property
    def leading_class(self) -> str:
        """The event, or else the commonest class."""
        return self.event or str(self.classes[np.bincount(self.claim.truth).argmax()])

    @property
    def expected(self) -> float:
        """The mean stated probability."""
        return self.judgement.overall.stated

    @property
    def observed(self) -> float:
        """How often it happened."""
        return self.judgement.overall.observed

    @property
    def slope(self) -> float:
        """The calibration slope: below 1 if the probabilities are too extreme, above if too timid."""
        cells = self.claim.questions[0].cells
        return cells.line[1] if len(cells.n) > 1 else float("nan")

    @property
    def log_loss(self) -> float:
        """The mean negative logarithm of the probability given to what happened."""
        return self.quality.log_loss

    @property
    def brier(self) -> float:
        """For two classes the event's mean squared error, and else the sum over the classes."""
        return self.quality.brier

    @property
    def auc(self) -> float:
        """The chance that an event was given more than a non-event; for many classes, their mean."""
        return self.quality.auc

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The isotonic reliability curve: `n`, `stated`, `observed`, and its band from `low` to `high`."""
        return self.claim.questions[0].cells.reliability_curve()

    @cached_property
    def ranges(self) -> dict[str, pd.DataFrame]:
        """The stated and observed rates along the most uneven columns."""
        return {
            column.name: pd.DataFrame(rate_columns(column, self.claim.checks(self.class_along(column.name))))
            for column in self.columns[:_COLUMNS_SHOWN]
        }

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """For each class, the rows that had it, its mean probability and how often it happened."""
        checks = (self.claim.checks(column) for column in range(len(self.classes)))
        rows = [(int(own.event.sum()), own.promised, own.observed) for own in checks]
        labels = pd.Index(self.classes, name="class")
        return pd.DataFrame(rows, labels, ["n", "expected", "observed"]).reset_index()

    def class_along(self, name: str) -> int | None:
        """The class whose rates are shown along an input: that of its finding, if it has one."""
        return next((gap.column for gap in self.findings if name in gap.columns), self.claim.event)

    def to_dict(self) -> dict[str, Any]:
        overall = self.judgement.overall
        figures = asdict(self.quality) | {"confidence_interval": (overall.low, overall.high)}
        figures |= {"tolerance": self.claim.tolerance, "stated_ranges": self.judgement.ranges}
        return {**super().to_dict(), **plain(figures)}
