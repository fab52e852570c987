"""The outcome of an audit of forecasts."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd

from calibrant.auditing.quantiles.causes import ModelCause
from calibrant.auditing.quantiles.coverage import Lean, Level
from calibrant.auditing.quantiles.fan import Fan
from calibrant.auditing.quantiles.places import Shortfall
from calibrant.auditing.quantiles.ranking import Ranking
from calibrant.auditing.result import Audit
from calibrant.auditing.verdict import HARMFUL, Verdict
from calibrant.core.arrays import Positions
from calibrant.core.results import plain_fields


@dataclass(frozen=True, eq=False)
class ModelAudit:
    """One model's verdict and coverage. `main` is the level that headlines use; None for point forecasts."""

    name: str
    n: int
    n_origins: int
    verdict: Verdict
    wis: float
    levels: list[Level]
    main: Level | None
    lean: Lean | None
    rank_histogram: Positions | None = None

    @property
    def telling(self) -> Level | None:
        """The main level, unless only another shows the failure."""
        levels = (level for level in (self.main, *self.levels[::-1]) if level)
        return next((level for level in levels if level.verdict == self.verdict), self.main)

    def to_dict(self) -> dict[str, Any]:
        """Every figure."""
        figures = plain_fields(self, "n", "n_origins", "verdict", "wis", "lean", "rank_histogram", "levels")
        return {"model": self.name, **figures}


@dataclass(frozen=True, eq=False)
class RepairCheck:
    """The repair, replayed on the origins from `since` on. With updates, it is the audit's `repaired`."""

    since: str
    before: "ForecastAudit"
    """The same forecasts as they were given."""
    never_updated: "ForecastAudit"
    """The same, repaired with no outcome that became known after `since`."""
    changed: dict[str, float]
    """For each model, the share of those forecasts that the repair changed."""

    def to_dict(self) -> dict[str, Any]:
        """The first origin, the share changed, and both tables of scores."""
        tables = {"before": self.before.scores, "never_updated": self.never_updated.scores}
        return {"since": self.since, "changed": self.changed, **tables}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ForecastAudit(Audit):
    """Whether forecasts hold at every level, where and why they fail, and what a repair achieves.

    One forecast holds all quantiles of a model, series, origin and time. `n` counts those with an outcome.
    """

    report_page: ClassVar[str] = "forecasts.page:forecast_page"
    summary_page: ClassVar[str] = "forecasts.summary:forecast_summary"
    _derived = ("wis", "level", "coverage")

    verdict: Verdict
    """The worst of the models' verdicts."""
    models: list[ModelAudit]
    """The one that the headline is about comes first."""
    scores: pd.DataFrame
    """A row for each `model` and each value of the `by` columns, with `n`, `wis`, its parts and coverage."""
    by_horizon: pd.DataFrame
    by_series: pd.DataFrame
    """The worst first."""
    findings: list[Shortfall]
    """Where the forecasts fail."""
    causes: list[ModelCause]
    """Why they fail."""
    layout: str
    ranking: Ranking | None = None
    """How the models compare, if there are several."""
    by: tuple[str, ...] = field(default=(), repr=False)
    n_without_outcome: int = 0
    """Forecasts that were left out because no outcome was found."""
    n_crossed: int = 0
    fan: Fan | None = field(default=None, repr=False)
    """The first model's least covered series."""
    repaired: "ForecastAudit | None" = None
    """The audit of the repaired forecasts."""
    repair: RepairCheck | None = None
    """What the repair achieved on the later origins."""

    @property
    def fails(self) -> bool:
        return self.verdict in HARMFUL or any(model.main and model.main.alarming for model in self.models)

    @property
    def fails_in_places(self) -> bool:
        """Whether some horizon, series or value of a column was shown to fail."""
        return bool(self.findings)

    @property
    def wis(self) -> float:
        """The mean WIS of all forecasts."""
        return sum(model.wis * model.n for model in self.models) / self.n

    @property
    def level(self) -> float | None:
        """The main level of the first model."""
        return main.claim.level if (main := self.models[0].main) else None

    @property
    def coverage(self) -> float | None:
        """The coverage at that level, over all models that state it."""
        own = [model.main for model in self.models if model.main and model.main.claim.level == self.level]
        count = sum(main.judgement.n for main in own)
        return sum(main.coverage * main.judgement.n for main in own) / count if own else None
