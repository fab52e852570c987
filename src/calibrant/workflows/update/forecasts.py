"""What some outcomes say about a repair of forecast tables."""

from dataclasses import replace

import numpy as np
import pandas as pd

from calibrant.auditing.quantiles.audit import audit_quantiles
from calibrant.auditing.quantiles.overlap import Overlap
from calibrant.core.dependence import Dependence
from calibrant.core.errors import InputError
from calibrant.core.rows import row_hashes
from calibrant.core.sample import Sample
from calibrant.forecasts import Checks
from calibrant.forecasts.claims import claims_of, main_claim
from calibrant.forecasts.layouts.table import ForecastTable
from calibrant.repair.horizons.repair import ForecastRepair
from calibrant.tables import find_column
from calibrant.workflows.update.news import Columns, News, periods_of


def news_of_forecasts(
    part: ForecastRepair, frame: pd.DataFrame, columns: Columns, truth: pd.DataFrame | None
) -> News:
    """Hold the repaired forecasts, as they were before these outcomes, against those that are new."""
    if any(name is not None for name in (columns.group, columns.time, columns.weight)):
        raise InputError(
            "A repair of forecasts knows its series and dates. Leave out --group, --time and --weight."
        )
    if columns.target is not None and not isinstance(columns.target, str | int):
        raise InputError("For a repair of forecasts, name the column of outcomes, or give them as `truth`.")
    reader = part
    if columns.target is not None:
        target = find_column(frame if truth is None else truth, columns.target)
        reader = replace(part, layout=replace(part.layout, target=target))
    history, given = reader.history_after(frame, truth)
    if np.isnan(given).all():
        raise InputError(
            "No forecast found an outcome. Give the forecasts with their outcomes in the rows, or in a "
            "second file with --truth."
        )
    whole = history.as_table(part.layout, part.calendar)
    is_new = ~np.isnan(history.y)
    is_new[: len(part.history)] &= np.isnan(part.history.y)
    ids = {"model": whole.model, "series": whole.series, "origin": whole.origin, "time": whole.time}
    marks = row_hashes(pd.DataFrame(ids))
    is_new &= ~np.isin(marks, part.monitor.seen)  # those that the history has since let go of
    n_given = int(np.count_nonzero(~np.isnan(given)))
    n_repeated = max(n_given - int(is_new.sum()), 0)
    outcome = reader.layout.target or "outcome"
    news = News(part.with_history(history), outcome, n_repeated, len(given) - n_given, marks[is_new])
    if not is_new.any():
        return news

    new = whole[is_new]
    judged = part.repair(replace(new, y=np.full(len(new), np.nan))).in_place_of(new)
    audit, claims = audit_quantiles(judged, level=part.level), claims_of(judged.quantiles)
    if not claims:
        return replace(news, audit=audit)
    claim = main_claim(claims, part.level)
    fell = claim.outcomes(judged.quantiles, judged.y)
    checks = Checks(fell.outside, np.full(len(new), claim.rate), judged.scores(), Dependence())
    sample = Sample(None, new.y, np.arange(len(new)), time=new.time, dated=part.calendar.dated)
    periods = periods_of(sample, np.flatnonzero(fell.stated), new.keys, len(part.monitor.periods))
    redundancy = _redundancy(whole[~np.isnan(whole.y) & ~is_new])
    watched = [(label, [checks[rows]], redundancy) for label, rows in periods]
    return replace(news, audit=audit, periods=watched)


def _redundancy(table: ForecastTable) -> float:
    """How many forecasts count as one. Only the past can show what one period shares with the next."""
    if len(table) < 2:
        return 1.0
    sizes = pd.Series(np.abs(table.y - table.quantiles.centre))
    ranks = sizes.groupby([table.model, table.series, table.horizon]).rank(pct=True)
    return Overlap.of(table).effect(ranks.to_numpy(), confidence=0.5)
