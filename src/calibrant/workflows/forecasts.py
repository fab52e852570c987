"""The audit of a table of forecasts, from reading it to checking the repair."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from calibrant.auditing.quantiles.audit import audit_quantiles
from calibrant.auditing.quantiles.result import ForecastAudit
from calibrant.core.errors import InputError, check_level
from calibrant.core.files import PathLike
from calibrant.core.results import Progress, silent
from calibrant.core.rows import Inputs
from calibrant.core.wording import counted, listing, nominal
from calibrant.forecasts.adapters.base import USUAL_LEVEL
from calibrant.forecasts.claims import claims_of
from calibrant.forecasts.layouts.options import ColumnRoles, layout_of
from calibrant.forecasts.layouts.published import usual_names
from calibrant.forecasts.layouts.reading import read_forecasts
from calibrant.forecasts.layouts.table import ForecastTable
from calibrant.repair.horizons.repair import ForecastRepair
from calibrant.tables import find_column
from calibrant.workflows.forecast_replay import with_repair_checked
from calibrant.workflows.given_table import frame_of, name_list, source_of

_REPAIRED_VALUES = ("calibrant_value", "calibrant_predicted")  # what `predict` adds to a hub's file


def audit_forecasts(
    table: PathLike | Inputs,
    target: str | None = None,
    *,
    quantile: str | None = None,
    value: str | None = None,
    samples: str | Sequence[str] | None = None,
    lower: str | None = None,
    upper: str | None = None,
    mean: str | None = None,
    truth: PathLike | Inputs = None,
    series: str | Sequence[str] | None = None,
    origin: str | None = None,
    time: str | None = None,
    compare: str | None = None,
    by: str | Sequence[str] | None = None,
    level: float | None = None,
    confidence: float = 0.99,
    tolerance: float | None = None,
    repair: bool = True,
    random_state: int = 0,
    progress: Progress = silent,
) -> ForecastAudit:
    """Check forecasts at every level, rank their models, find where and why they fail, and repair them.

    The layouts of hubverse, scoringutils, statsforecast, mlforecast and Prophet's cross-validation need no
    column to be named. The result's `model` is the repair, for `save_model` or its `predict_columns`.

    Parameters
    ----------
    table
        The forecasts: a path, or a frame of any library.
    target
        The column of outcomes, in `table` or in `truth`.
    quantile, value
        With a row for each quantile: the column of levels, and the column of stated values.
    samples
        The columns of an ensemble's members, or a pattern such as "member_*". With `value`, the column that
        numbers the samples.
    lower, upper
        Columns of bounds that promise `level`. One alone is a one-sided bound.
    mean
        The column of point forecasts.
    truth
        A second table with the outcomes. It is joined on the columns that identify a series and a time.
    series
        The columns that say what is forecast, such as a location.
    origin
        When each forecast was made.
    time
        The moment that it is about. Its outcome counts as known from then on.
    compare
        The column that names each forecast's model.
    by
        Columns to split `scores` by. "horizon" needs no column.
    level
        What `lower` and `upper` promise, and what point forecasts' new intervals will. Among several stated
        levels, the one that the headline uses.
    confidence
        How sure a verdict must be.
    tolerance
        The error in coverage at that level that does not matter. By default a fifth of the miss rate.
    repair
        Whether to build the repair and replay it on the later half of the origins.
    random_state
        Breaks ties among samples, and picks the series where there are too many.
    progress
        Called with a few words at each stage.

    Examples
    --------
    >>> from calibrant.workflows.demos import weekly_sales
    >>> result = audit_forecasts(weekly_sales(), repair=False)
    >>> result.verdict, result.causes[0].kind
    ('overconfident', 'horizon')
    """
    check_level(confidence, "confidence")
    for name, share in (("level", level), ("tolerance", tolerance)):
        if share is not None:
            check_level(share, name)
    progress("Reading")
    frame, notes = _frame(table)
    frame = frame.set_axis(usual_names(frame.columns), axis="columns")
    derived = ("horizon", "model")
    by = [name if name in derived and name not in frame else find_column(frame, name) for name in _names(by)]
    by = [name for name in dict.fromkeys(by) if name in frame or name == "horizon"]
    roles = ColumnRoles(
        target=target if target is None or truth is not None else find_column(frame, target),
        quantile=quantile,
        value=value,
        samples=_names(samples),
        lower=lower,
        upper=upper,
        mean=mean,
        series=_names(series),
        origin=origin,
        time=time,
        compare=compare,
        by=by,
    )
    layout, assumed = layout_of(frame, roles, level)
    if layout.target is None and truth is None:
        raise InputError(
            "The forecasts have no outcomes. Name their column with --target, or give the file that holds "
            "them with --truth."
        )
    if value is None and (repaired := next((name for name in _REPAIRED_VALUES if name in frame), None)):
        notes.append(
            f"This audit is of the values as they were given. For the repaired ones, pass --value {repaired} "
            "and name the column of levels with --quantile."
        )
    outcomes, remarks = (None, []) if truth is None else _frame(truth)
    reading = read_forecasts(frame, layout, truth=outcomes, by=[name for name in by if name in frame])
    forecasts, notes = reading.table, [*notes, *remarks, *assumed, *reading.notes]
    del frame, reading  # a long table is many times the size of its forecasts
    judged = _with_outcomes(forecasts)
    _check_stated(judged, level)

    progress(f"Auditing {counted(len(judged), 'forecast')}")

    audit = partial(
        audit_quantiles, by=by, level=level, confidence=confidence, tolerance=tolerance, seed=random_state
    )
    waiting = len(forecasts) - len(judged)
    crossed = int(forecasts.quantiles.crossed.sum())
    result = replace(
        audit(judged),
        n_without_outcome=waiting,
        n_crossed=crossed,
        notes=(*notes, *_remarks(forecasts, waiting, crossed)),
        source=source_of(table),
    )
    if not repair or _outcome_times_unknown(forecasts):
        return result
    progress("Replaying the repair")
    model = ForecastRepair.of(forecasts, level or USUAL_LEVEL)
    judge = partial(audit, explain=False)
    return with_repair_checked(replace(result, model=model), forecasts, judge, random_state)


def _frame(table: PathLike | Inputs) -> tuple[pd.DataFrame, list[str]]:
    frame = frame_of(table)
    return frame, list(frame.attrs["notes"]) if source_of(table) else []


def _names(names: str | Sequence[str] | None) -> list[str]:
    return [str(name) for name in name_list(names) or ()]


def _with_outcomes(forecasts: ForecastTable) -> ForecastTable:
    known = ~np.isnan(forecasts.y)
    if not known.any():
        raise InputError(
            f"None of the {counted(len(forecasts), 'forecast')} has an outcome. Check that the outcomes "
            "cover these dates, and that both tables spell the series alike."
        )
    return forecasts if known.all() else forecasts[known]


def _check_stated(forecasts: ForecastTable, level: float | None) -> None:
    stated = sorted({claim.level for claim in claims_of(forecasts.quantiles)})
    unstated = level and stated and not np.isclose(stated, level, atol=5e-3).any()
    if level and unstated and not forecasts.points_only.any():
        raise InputError(
            f"These forecasts state the levels {listing([nominal(own) for own in stated], 12)}, and not "
            f"{nominal(level)}. All of them are audited: leave out --level, or pick one for the headline."
        )


def _outcome_times_unknown(forecasts: ForecastTable) -> bool:
    layout = forecasts.layout
    return bool(layout.origin and not (layout.time or layout.horizon))


def _remarks(forecasts: ForecastTable, waiting: int, crossed: int) -> list[str]:
    layout, remarks = forecasts.layout, []
    if waiting:
        total = counted(len(forecasts), "forecast")
        remarks.append(f"Found no outcome for {waiting:,} of {total}; left them out.")
    if crossed:
        remarks.append(
            f"The quantiles cross in {counted(crossed, 'forecast')}: a higher level has a lower value. "
            "They are scored as stated, and the repair puts them in order."
        )
    if _outcome_times_unknown(forecasts):
        remarks.append("There is no repair, since nothing says when each outcome became known. Give --time.")
    elif not (layout.origin or layout.time):
        remarks.append("No column holds dates, so the order of the rows stands in for time. See --time.")
    elif not (layout.origin or layout.horizon):
        remarks.append("Took each forecast to be made one step before its time. If earlier, give --origin.")
    return remarks
