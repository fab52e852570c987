"""`Audit`: what the results of all kinds of audit share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pandas as pd

from calibrant.auditing.cause import Cause
from calibrant.auditing.findings import Finding
from calibrant.auditing.verdict import HARMFUL, Judgement, Verdict
from calibrant.core.results import Record, Reportable, plain_fields
from calibrant.forecasts.adapters import Model

if TYPE_CHECKING:
    from calibrant.auditing.probabilities.verdict import Judgement as OddsJudgement

Judged = TypeVar("Judged", bound="Judgement | OddsJudgement", covariant=True)
Place = TypeVar("Place", bound=Finding, covariant=True)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Audit(Record, Reportable):
    """A result holds figures. Its sentences come from `summary_page`."""

    n: int
    """The number of rows or forecasts that were audited."""
    notes: tuple[str, ...] = ()
    target: str = "outcome"
    source: str = field(default="", repr=False)
    """What was audited, for a title."""
    command: str = field(default="", repr=False)
    """The command that made it, if one did, without the options that name its output."""
    saved_as: str = field(default="", repr=False)
    """The file that the repair was written to."""
    model: Model = field(default=None, repr=False)
    """The repaired model, from `audit_table(..., keep_model=True)`."""

    @property
    def headline(self) -> str:
        """The verdict in plain words."""
        return self.summary().headline

    @property
    def explanation(self) -> str:
        """A few sentences to follow the headline."""
        return self.summary().summary

    @property
    def tone(self) -> str:
        """One of "good", "bad" or "unsure", for colouring the headline."""
        return self.summary().tone

    @property
    def fails(self) -> bool:
        """Whether `--strict` stops on it: the confidence fails, or probably does, and grossly."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """Everything measured, as strict JSON data. Numbers that are not finite become None."""
        return plain_fields(self, "verdict", "headline") | super().to_dict()

    def __repr__(self) -> str:
        page = self.summary()
        return "\n".join([f"{page.headline}.", page.summary, *map(": ".join, page.answers)])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RowAudit(Audit, Generic[Judged, Place]):
    """An audit of one claim for each row: an interval, probabilities or a set."""

    n_dropped: int
    """Rows that lack an outcome or a claim."""
    judgement: Judged = field(repr=False)
    """The verdict, and the rates, limits and tests behind it."""
    findings: list[Place]
    """Where the claim fails, the most harmful first."""
    causes: list[Cause]
    """Why it fails, by the share of the harm that mending each alone removes."""
    predictable: bool
    """Whether the inputs, taken together, tell in which rows it fails."""
    by: Mapping[str, pd.DataFrame]
    """The main figures for each value of the columns that were asked for."""

    @property
    def verdict(self) -> Verdict:
        """One of "holds", "inconclusive", "overconfident" and "underconfident".

        Counts and probabilities can also be "biased", and probabilities "miscalibrated".
        """
        return self.judgement.verdict

    @property
    def p_value(self) -> float:
        """For the claim being exactly right. Only the verdict allows for the tolerance."""
        return self.judgement.p_value

    @property
    def rows_needed(self) -> int | None:
        """When inconclusive, about how many rows would settle it."""
        return self.judgement.rows_needed

    @property
    def fails(self) -> bool:
        return self.verdict in HARMFUL or self.judgement.alarming

    @property
    def fails_in_places(self) -> bool:
        """Whether a finding, or the inputs taken together, show that the claim fails somewhere."""
        return bool(self.findings) or self.predictable


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class CoverageAudit(RowAudit[Judgement, Place]):
    """An audit of intervals or sets, which promise to hold a share of the outcomes."""

    _derived = ("level", "coverage", "confidence_interval", "p_value", "rows_needed")

    @property
    def level(self) -> float:
        """The coverage that was promised."""
        return self.judgement.level

    @property
    def coverage(self) -> float:
        """The share of outcomes that their interval or set holds. One that lies on a bound is held."""
        return self.judgement.coverage

    @property
    def confidence_interval(self) -> tuple[float, float]:
        """The confidence limits of the coverage."""
        return self.judgement.low, self.judgement.high


def name_of(y: object) -> str:
    """The name of a series of outcomes, if it has one."""
    name = getattr(y, "name", None)
    return "outcome" if name in (None, "") else str(name)
