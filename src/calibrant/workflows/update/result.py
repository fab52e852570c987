"""The outcome of an update."""

from dataclasses import dataclass
from typing import Any, ClassVar

from calibrant.auditing.result import Audit
from calibrant.core.results import plain, plain_fields
from calibrant.forecasts.monitor import Period


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class UpdateResult(Audit):
    """How a model fared on new outcomes. `model` is the adapted model, with this `history` in it."""

    report_page: ClassVar[str] = "update.page:update_page"
    summary_page: ClassVar[str] = "update.summary:summary_page"

    n: int
    """The number of new outcomes."""
    n_repeated: int
    """Rows that the model had been given before, and that were passed over."""
    n_dropped: int
    audit: Audit | None
    """The audit of the model as it was, on the new rows; None if there were none."""
    history: tuple[Period, ...]
    """Every period so far, the oldest first."""
    alarm: bool
    """Whether these outcomes raised the alarm. If none was new, whether the last ones did."""
    event: str | None
    """What the history counts, if it is an outcome of a classifier and not a miss."""

    @property
    def fails(self) -> bool:
        return self.alarm

    def to_dict(self) -> dict[str, Any]:
        """Everything measured, as strict JSON data."""
        audit = {} if self.audit is None else plain(self.audit)
        history = [
            plain(period) | ({} if self.event else {"coverage": 1 - period.observed})
            for period in self.history
        ]
        shown = ("alarm", "headline", "target", "n", "n_repeated", "n_dropped", "notes")
        return plain_fields(self, *shown) | {
            "verdict": audit.get("verdict"),
            "coverage": audit.get("coverage"),
            "history": history,
            "audit": audit or None,
        }
