"""`Evaluation`: the figures behind a recommendation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import ClassVar

import pandas as pd

from calibrant.auditing import AuditResult, ProbabilityAudit
from calibrant.core.results import Reportable, plain_fields
from calibrant.core.wording import counted
from calibrant.evaluation.choice import Choice
from calibrant.evaluation.comparison import Comparison
from calibrant.evaluation.estimates import Estimate
from calibrant.evaluation.leaks import Leak
from calibrant.evaluation.measures import ClassificationErrors, Measure, RegressionErrors
from calibrant.evaluation.recommendation.insight import Insight
from calibrant.evaluation.recommendation.metrics import Metric
from calibrant.evaluation.recommendation.plan import Repaired
from calibrant.evaluation.reliability import Reliability
from calibrant.evaluation.thresholds import Thresholds
from calibrant.models.families import FAMILIES
from calibrant.repair.classes.costs import CostMatrix

_KEYS = """headline recommendation target task inputs computed n n_dropped n_search n_test level winner name
    beats_baseline measure_name measure corrected leaderboard errors costs probabilities repaired threshold
    thresholds audit leaks comparison choice insight notes"""


@dataclass(frozen=True, eq=False)
class Tested:
    """What the winner, repair included, gave on the test rows. `audit` is None if no row got an interval."""

    errors: RegressionErrors | ClassificationErrors
    measure: Measure
    audit: AuditResult | ProbabilityAudit | None
    probabilities: Reliability | None = None
    repaired: Reliability | None = None
    thresholds: list[Thresholds] = field(default_factory=list)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Evaluation(Tested, Reportable):
    """The result of `evaluate_table`. Its `errors`, `measure` and `audit` are of the test rows.

    `model` is the winner as it was tested or, after `refit=True`, fitted in the same way on all rows.
    """

    report_page: ClassVar[str] = "evaluation.page:evaluation_page"
    summary_page: ClassVar[str] = "evaluation.summary:summary_page"

    target: str
    task: str
    inputs: list[str]
    computed: list[str]
    """The columns that are no inputs because they were computed from the target."""
    n: int
    n_dropped: int
    n_search: int
    level: float
    metric: Metric
    costs: CostMatrix | None
    words: dict[str, str]
    """Each model that was tried, as a sentence names it."""
    choice: Choice
    search_beats_baseline: bool
    comparison: Comparison | None
    leaks: list[Leak]
    relevance: pd.DataFrame
    explain: Callable[[], Insight]
    notes: list[str]
    model: Repaired
    command: str = ""
    """The command that made it, if one did, without the options that name its output."""
    saved_as: str = ""

    n_test = property(attrgetter("errors.n"))
    measure_name = property(attrgetter("metric.words"))
    name = property(attrgetter("choice.name"), doc="The winner's name, as `audit --model` takes it.")

    @cached_property
    def insight(self) -> Insight:
        """Curves, features and dimensions. They are worked out when first asked for."""
        return self.explain()

    @property
    def threshold(self) -> float | None:
        """With two classes, the chance of the rarer above which the model decides for it."""
        return self.thresholds[0].used if self.thresholds else None

    @property
    def corrected(self) -> Estimate:
        """The measure in the search, corrected for the winner's having been picked."""
        return self.choice.corrected.mapped(lambda loss: loss**self.metric.power)

    @property
    def beats_baseline(self) -> bool:
        """Whether the test rows show a gain over the trivial guess, or agree with one in the search."""
        return self.measure.beats_baseline or (self.search_beats_baseline and self.measure.gain.value > 0)

    @property
    def winner(self) -> str:
        """The recommended model and its setting."""
        setting = _setting(self.name, self.choice.trials.settings[self.choice.winner][1])
        plain_word = setting and self.name != "linear"  # which a penalty is not
        return f"{self.words[self.name]} ({setting})" if plain_word else self.words[self.name]

    @property
    def leaderboard(self) -> pd.DataFrame:
        """The winner at its own setting and each other model at its best, by development score."""
        table = self.choice.table.iloc[self.choice.trials.leaders(self.choice.winner)]
        table = table.sort_values("development", kind="stable", ignore_index=True)
        losses = {name: table[name] ** self.metric.power for name in ("training", "development")}
        table = table.assign(setting=list(map(_setting, table["model"], table["value"])), **losses)
        return table[["model", "setting", "training", "development", "chosen"]]

    @property
    def headline(self) -> str:
        """The recommendation in one sentence."""
        return f"{self.summary().headline}."

    @property
    def recommendation(self) -> str:
        """What to expect, and why this model, in a few sentences."""
        page = self.summary()
        return f"{page.summary} {page.why}"

    def __repr__(self) -> str:
        return f"{self.headline}\n{self.recommendation}"

    def to_dict(self) -> dict[str, object]:
        """Everything but the fitted model, as plain data."""
        return plain_fields(self, *_KEYS.split())


def _setting(family: str, value: float | None) -> str:
    """Such as "48 trees" or "degree 3"; empty for a model that tunes itself."""
    if value is None:
        return ""
    name = FAMILIES[family].setting
    if value == 1 and name.endswith("s"):
        return counted(1, name.removesuffix("s"))
    return f"{value:,} {name}" if name.endswith("s") else f"{name} {value:,g}"
