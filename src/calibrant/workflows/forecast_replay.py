"""Checking a repair of forecasts by using it as its owner will: on later origins."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from calibrant.auditing.quantiles.causes import whole_series
from calibrant.auditing.quantiles.result import ForecastAudit, RepairCheck
from calibrant.core.budget import BUDGET
from calibrant.core.wording import counted
from calibrant.forecasts.layouts.table import ForecastTable
from calibrant.repair.horizons.history import History
from calibrant.repair.horizons.repair import ForecastRepair


def with_repair_checked(
    result: ForecastAudit,
    forecasts: ForecastTable,
    audit: Callable[[ForecastTable], ForecastAudit],
    seed: int,
) -> ForecastAudit:
    """Save a repair halfway through the origins, and audit what it then gives, with and without updates."""
    saved: ForecastRepair = result.model
    table = forecasts[History.of(forecasts).recent]
    if len(table) > BUDGET.replayed:
        table = table[whole_series(table, BUDGET.replayed, seed)]
        sampled = f"The repair was replayed on {counted(len(table), 'forecast')} of series drawn at random."
        result = replace(result, notes=(*result.notes, sampled))
    origins = np.unique(table.origin[~np.isnan(table.y)])
    if len(origins) < 2:
        note = "One origin is too few to check a repair on later ones."
        return replace(result, notes=(*result.notes, note))
    since = origins[len(origins) // 2]
    earlier, later = table[table.origin < since], table[table.origin >= since]

    updated = replace(saved, history=History.of(earlier)).repair(later)
    known_then = replace(earlier, y=np.where(earlier.known <= since, earlier.y, np.nan))
    blind = replace(later, y=np.full(len(later), np.nan))
    frozen = replace(saved, history=History.of(known_then)).repair(blind)

    judged = ~np.isnan(later.y)
    changed = {name: float(np.mean(updated.weight[rows] > 0)) for name, rows in later.rows_by_model()}
    repaired, never_updated = (audit(own.in_place_of(later)[judged]) for own in (updated, frozen))
    label = table.calendar.label(since if table.layout.origin else later.time.min())
    check = RepairCheck(label, audit(later[judged]), never_updated, changed)
    return replace(result, repaired=repaired, repair=check)
