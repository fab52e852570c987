"""A table's layout, from what the user says about its columns and from their names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

import pandas as pd

from calibrant.core.errors import InputError, check_level
from calibrant.core.wording import nominal, quoted_listing
from calibrant.forecasts.adapters.base import USUAL_LEVEL
from calibrant.forecasts.layouts.layout import ONLY_MODEL, Layout, Stated
from calibrant.forecasts.layouts.published import (
    ORIGINS,
    OUTCOMES,
    TIMES,
    first_of,
    interval_columns,
    published_layout,
    stated_by_name,
)
from calibrant.tables import find_column

# A column that errs this many times more than the best, and by half the outcomes' size, is no forecast.
_FAR = 5.0


@dataclass(frozen=True, kw_only=True)
class ColumnRoles:
    """The columns that the user named. `audit_forecasts` describes each."""

    target: str | None = None
    quantile: str | None = None
    value: str | None = None
    samples: Sequence[str] = ()
    lower: str | None = None
    upper: str | None = None
    mean: str | None = None
    series: Sequence[str] = ()
    origin: str | None = None
    time: str | None = None
    compare: str | None = None
    by: Sequence[str] = ()


def layout_of(
    frame: pd.DataFrame, roles: ColumnRoles, level: float | None = None
) -> tuple[Layout, list[str]]:
    """The layout, and notes on what was assumed. Named columns override those of a published layout."""
    notes: list[str] = []
    named = {"origin": roles.origin, "time": roles.time, "model": roles.compare}
    found = {role: find_column(frame, name) for role, name in named.items() if name}
    series = tuple(find_column(frame, name) for name in roles.series)
    free = [name for name in frame.columns if name not in {*found.values(), *series}]

    layout = published_layout(frame.columns) or Layout()
    layout = replace(
        layout,
        target=roles.target or first_of(OUTCOMES, free),
        model=found.get("model", first_of(("model_id", "model"), free)),
        series=series or layout.series,
        origin=found.get("origin", first_of(ORIGINS, free)),
        time=found.get("time", first_of(TIMES, free)),
        horizon=first_of(("horizon",), free),
    )
    if roles.value or roles.quantile:
        layout = _with_long_values(layout, frame, roles)
    elif stated := _named_columns(frame, roles, level, notes):
        layout = replace(layout, stated=tuple(stated), value=None, kind=None, quantile=None, sample=None)
    elif layout.name == "Prophet" and len(layout.stated) > 1:
        layout = _with_prophet_level(layout, level, notes)
    elif not layout.value:
        unclaimed = [name for name in free if name not in roles.by and not name.lower().startswith("unnamed")]
        layout = _with_recognised_columns(layout, frame, unclaimed, notes)
    return _with_dates(layout, frame, notes), notes


def _with_long_values(layout: Layout, frame: pd.DataFrame, roles: ColumnRoles) -> Layout:
    if roles.lower or roles.upper or roles.mean or len(roles.samples) + bool(roles.quantile) > 1:
        raise InputError(
            "--value is for a table with one stated value in each row. Give it either --quantile COLUMN "
            "or --samples COLUMN (the samples' numbers), and none of --lower, --upper and --mean."
        )
    if not (roles.value or layout.value):
        raise InputError("--quantile names the column of levels. Name the quantiles too: --value COLUMN.")
    layout = replace(layout, value=find_column(frame, roles.value or layout.value or ""), stated=())
    if roles.quantile:
        return replace(layout, quantile=find_column(frame, roles.quantile))
    return replace(layout, sample=find_column(frame, roles.samples[0])) if roles.samples else layout


def _named_columns(
    frame: pd.DataFrame, roles: ColumnRoles, level: float | None, notes: list[str]
) -> list[Stated]:
    names = (roles.lower, roles.upper, roles.mean)
    lower, upper, mean = (find_column(frame, name) if name else None for name in names)
    stated = [Stated(name, member=True) for name in _member_columns(frame, roles)]
    if lower or upper:
        by_name = stated_by_name([name for name in (lower, upper) if name])
        if level is None and len(by_name) == bool(lower) + bool(upper):
            stated += [Stated(own.column, level=own.level) for own in by_name]
        else:
            if level is None:
                notes.append(f"Took the bounds to promise {nominal(USUAL_LEVEL)}. If not, give --level.")
            stated += interval_columns(lower, upper, USUAL_LEVEL if level is None else check_level(level))
    elif mean and not stated:  # the quantiles that go with it may be known by their names
        own = [found for found in stated_by_name(frame.columns) if found.model in (mean, ONLY_MODEL)]
        stated = [Stated(found.column, level=found.level) for found in own if found.column != mean]
    return [*stated, Stated(mean)] if mean else stated


def _member_columns(frame: pd.DataFrame, roles: ColumnRoles) -> list[str]:
    """Each name is a column, a pattern such as `member_*`, or what numbered columns start with."""
    others = [name for name in frame.columns if name != roles.target]
    members: list[str] = []
    for wanted in roles.samples:
        numbered = re.compile(rf"{re.escape(wanted)}[ ._-]?\d+")
        matching = [name for name in others if fnmatchcase(name, wanted) or numbered.fullmatch(name)]
        members += [wanted] if wanted in others else matching or [find_column(frame, wanted)]
    if len(members) == 1:
        raise InputError(
            f"--samples names one column, {members[0]!r}. Name a column for each member, or, if each row "
            "holds one sample, give --samples the column that numbers them and --value the samples."
        )
    return list(dict.fromkeys(members))


def _with_prophet_level(layout: Layout, level: float | None, notes: list[str]) -> Layout:
    if level is None:
        notes.append("Took the bounds to promise 80%, which is Prophet's default. If not, give --level.")
        return layout
    bounds = interval_columns("yhat_lower", "yhat_upper", check_level(level))
    return replace(layout, stated=(layout.stated[0], *(replace(own, model="Prophet") for own in bounds)))


def _with_recognised_columns(
    layout: Layout, frame: pd.DataFrame, free: list[str], notes: list[str]
) -> Layout:
    stated = list(layout.stated) or stated_by_name(free)
    if not layout.stated:
        models = {own.model for own in stated}
        stated += [Stated(name, name) for name in free if name in models]
        if "mean" in free and models == {ONLY_MODEL}:
            stated.append(Stated("mean"))
        if not stated and layout.origin == "cutoff":  # a backtest with its own id_col, time_col or target_col
            stated = [Stated(name, name) for name in free if name not in layout.keys]
    kept = tuple(
        own
        for own in stated
        if own.column in free
        and own.column not in (layout.target, layout.horizon)
        and (own.level is not None or frame[own.column].dtype.kind in "iuf")
    )
    if not kept:
        raise InputError(
            "No column of forecasts was recognised. Name them: --quantile and --value for a row per "
            "quantile, --lower and --upper for bounds, --samples for members, or --mean for point forecasts."
        )
    if inputs := _inputs(frame, kept, layout.target):
        notes.append(f"Left out {quoted_listing(inputs)}: too far from the outcomes to be forecasts.")
    return replace(layout, stated=tuple(own for own in kept if own.column not in inputs))


def _inputs(frame: pd.DataFrame, stated: Sequence[Stated], target: str | None) -> list[str]:
    """The libraries give bounds to all models or none, so a column without may be an input, not a model."""
    bounded = {own.model for own in stated if own.level is not None}
    if not bounded or target not in frame or frame[target].dtype.kind not in "iuf":
        return []
    points = [own for own in stated if own.level is None]
    errors = {own.column: (frame[own.column] - frame[target]).abs().mean() for own in points}
    best = min((error for error in errors.values() if error > 0), default=0.0)
    lone = (own.column for own in points if own.model not in bounded)
    return [name for name in lone if errors[name] > max(_FAR * best, frame[target].abs().mean() / 2)]


def _with_dates(layout: Layout, frame: pd.DataFrame, notes: list[str]) -> Layout:
    """Of two dates, the earlier is when a forecast was made and the later what it is about."""
    known = [name for name in (layout.origin, layout.time) if name]
    dates = [name for name in frame.columns if frame[name].dtype.kind == "M"]
    spare = [name for name in dates if name not in layout.keys]
    if not known and len(spare) == 1:
        notes.append(f"Took {spare[0]!r} as the moment that each forecast is about.")
        return replace(layout, time=spare[0])
    both = known + spare
    if not spare or len(both) != 2 or not set(both) <= set(dates):
        return layout
    first, second = (pd.to_datetime(frame[name], utc=True) for name in both)
    later, earlier = (second > first).any(), (second < first).any()
    origin, time = both if later else both[::-1]
    if later == earlier or layout.origin == time:
        return layout
    notes.append(f"Took {origin!r} as when each forecast was made, and {time!r} as what it is about.")
    return replace(layout, origin=origin, time=time)
