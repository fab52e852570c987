"""The options of `calibrant audit` for a table of forecasts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import Group, Parameter

from calibrant.cli.options import Columns
from calibrant.cli.reading import ReadOptions
from calibrant.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from calibrant.auditing.quantiles.result import ForecastAudit
    from calibrant.core.results import Progress

# The options that forecasts take too. Without a forecast option, one of `_CLAIMS` means ordinary rows.
_CLAIMS = ("lower", "upper", "mean")
_SHARED = (*_CLAIMS, "time", "compare", "by", "level", "confidence", "tolerance", "repair", "random_state")


@Parameter(name="*", group=Group("If the table holds forecasts (the usual layouts need none)", sort_key=2.7))
@dataclass(frozen=True, kw_only=True)
class ForecastOptions:
    """Forecasts of several levels, series and horizons."""

    series: Columns = None
    """The columns that say what is forecast, such as a location."""
    origin: str | None = None
    """When each forecast was made. --time is then the moment that it is about."""
    truth: Path | None = None
    """A second file that holds the outcomes."""
    quantile: str | None = None
    """With a row for each quantile, the column of levels."""
    value: str | None = None
    """The column of stated values, for --quantile or --samples."""
    samples: Columns = None
    """The columns of an ensemble's members, or a pattern for them; with --value, the samples' numbers."""

    def is_forecast_table(self, columns: Iterable[str], options: Mapping[str, Any]) -> bool:
        """Whether a table is audited as forecasts, given its columns and the options of `audit_table`."""
        from calibrant.forecasts.layouts.published import published_layout, usual_names

        if any(vars(self).values()):
            return True
        ordinary = _not_for_forecasts(options) or any(options[name] for name in _CLAIMS)
        return not ordinary and published_layout(usual_names(list(columns))) is not None

    def audit(
        self,
        frame: "pd.DataFrame",
        target: str | None,
        options: Mapping[str, Any],
        reading: ReadOptions,
        progress: "Progress",
    ) -> "ForecastAudit":
        """Audit `frame` as forecasts, with those of `audit_table`'s options that apply."""
        from calibrant.workflows.forecasts import audit_forecasts

        if unsuited := _not_for_forecasts(options):
            option = "lowest or --highest" if unsuited[0] == "limits" else unsuited[0].replace("_", "-")
            raise InputError(f"--{option} does not apply to a table of forecasts. Leave it out.")
        spelling = ReadOptions(decimal=reading.decimal, dayfirst=reading.dayfirst)
        truth = self.truth and spelling.read(self.truth)
        arguments: dict[str, Any] = vars(self) | {name: options[name] for name in _SHARED} | {"truth": truth}
        result = audit_forecasts(frame, target, **arguments, progress=progress)
        if options["keep_model"] and result.model is None:
            remedy = (
                "Give --time, from when each outcome is known"
                if options["repair"]
                else "Leave out --no-repair"
            )
            raise InputError(f"There is no repair for --save to write. {remedy}.")
        return result


NO_FORECASTS = ForecastOptions()


def _not_for_forecasts(options: Mapping[str, Any]) -> list[str]:
    return [name for name, value in options.items() if value and name not in (*_SHARED, "keep_model")]
