"""Joining outcomes from a second table to the forecasts."""

from dataclasses import replace

import numpy as np
import pandas as pd

from calibrant.core.arrays import Floats, Positions
from calibrant.core.errors import InputError
from calibrant.core.rows import group_codes, numbers
from calibrant.core.wording import quoted_listing
from calibrant.forecasts.layouts.calendar import Calendar, clock_of
from calibrant.forecasts.layouts.cells import describe_row
from calibrant.forecasts.layouts.keys import combined, labels_of, united_codes
from calibrant.forecasts.layouts.layout import Layout
from calibrant.forecasts.layouts.published import OUTCOMES, TIMES, first_of
from calibrant.tables.frames import match_name


def join_outcomes(
    keys: pd.DataFrame, layout: Layout, truth: pd.DataFrame, calendar: Calendar
) -> tuple[Floats, str, list[str]]:
    """Each forecast's outcome or NaN, the name of their column, and notes. No forecast is ever repeated."""
    target = _outcome_column(truth, layout, keys)
    if "output_type" in truth:  # for these types, a hub's oracle holds probabilities of 0 and 1
        truth = truth[~truth["output_type"].isin(["pmf", "cdf"])]
    outcomes, notes = numbers(truth[target], f"The outcomes' column {target!r}"), []
    if (times := outcome_times(layout, truth)) is not None:
        keys, layout = _with_times(keys, layout, times, calendar), replace(layout, time=str(times.name))
        outcomes = np.where(times.isna(), np.nan, outcomes)
        notes.append("Took each forecast to be about its origin plus its horizon, in the outcomes' steps.")
    pairs = _join_columns(keys, layout, truth.drop(columns=target))
    notes.insert(0, f"Joined the outcomes ({target!r}) on {quoted_listing(pairs, 8)}.")
    truth, outcomes = truth[np.isfinite(outcomes)], outcomes[np.isfinite(outcomes)]

    dates = (layout.origin, layout.time)
    shared = (_shared_codes(keys[ours], truth[theirs], ours in dates) for ours, theirs in pairs.items())
    wanted, offered = np.split(combined(shared, len(keys) + len(truth)), [len(keys)])
    current = np.isin(offered, wanted)
    if "as_of" in truth:
        version = pd.Series(clock_of(truth["as_of"])[0]).fillna(np.inf)
        current &= (version == version.groupby(offered).transform("max")).to_numpy()
        notes.append("Where an outcome has several versions ('as_of'), took the latest.")
    rows = np.flatnonzero(current)
    found = np.full(len(keys) + len(truth), np.nan)
    found[offered[rows]] = outcomes[rows]
    if len(clashes := rows[found[offered[rows]] != outcomes[rows]]):
        example = describe_row(truth[list(pairs.values())], clashes[0])
        raise InputError(
            f"The outcomes have several different rows for {example}, so the join would repeat forecasts. "
            "Keep one outcome for each, or give the column that tells them apart one name in both tables."
        )
    if unmatched := [name for name in layout.series or () if name not in pairs and keys[name].nunique() > 1]:
        notes.append(f"The outcomes have no column {unmatched[0]!r}, so all its values share them.")
    return found[wanted], target, notes


def outcome_times(layout: Layout, truth: pd.DataFrame) -> pd.Series | None:
    """The outcomes' dates, if they alone say what forecasts with an origin and a horizon are about."""
    if layout.time or not (layout.origin and layout.horizon) or match_name(layout.horizon, truth.columns):
        return None
    name = _date_column(truth, [name for name in truth.columns if name not in (layout.origin, "as_of")])
    return truth[name] if name else None


def _with_times(keys: pd.DataFrame, layout: Layout, times: pd.Series, calendar: Calendar) -> pd.DataFrame:
    """The forecasts with the outcomes' date that lies within half a step of their origin plus horizon."""
    _, time, horizon = calendar.place(keys, layout)
    if np.abs(horizon).min() > 1:
        raise InputError(
            f"The horizons start at {horizon.min():g}, so they may not count the outcomes' steps. Add the "
            "moment that each forecast is about as the column 'target_end_date'."
        )
    written = times.dropna().drop_duplicates()
    dates = pd.Series(written.to_numpy(), clock_of(written)[0]).sort_index()
    nearest = dates.reindex(time, method="nearest", tolerance=0.49 * calendar.step)
    return keys.assign(**{str(times.name): nearest.to_numpy()})


def _date_column(truth: pd.DataFrame, spare: list[str]) -> str | None:
    dates = [name for name in spare if truth[name].dtype.kind == "M"]
    return first_of(TIMES, spare) or (dates[0] if len(dates) == 1 else None)


def _outcome_column(truth: pd.DataFrame, layout: Layout, keys: pd.DataFrame) -> str:
    named = match_name(layout.target, truth.columns) if layout.target else None
    if found := named or first_of((*OUTCOMES, "value"), truth.columns):
        return found
    numeric: list[str] = [name for name in truth if truth[name].dtype.kind in "iuf" and name not in keys]
    if len(numeric) != 1:
        raise InputError(
            f"Which column of the outcomes holds them? It has {quoted_listing(truth.columns, 12)}. "
            "Name it with --target."
        )
    return numeric[0]


def _join_columns(keys: pd.DataFrame, layout: Layout, truth: pd.DataFrame) -> dict[str, str]:
    """The forecasts' columns to join on, and their names among the outcomes."""
    candidates = (name for name in layout.keys if name != layout.model)
    pairs = {name: match for name in candidates if (match := match_name(name, truth.columns))}
    spare = [name for name in truth.columns if name not in {*pairs.values(), "as_of"}]
    if layout.time and layout.time not in pairs and (date := _date_column(truth, spare)):
        pairs[layout.time] = date
    by_horizon = layout.origin in pairs and (layout.horizon in pairs or not (layout.horizon or layout.time))
    if not pairs or ((layout.time or layout.origin) and layout.time not in pairs and not by_horizon):
        raise InputError(
            "The outcomes cannot be matched with the moment that each forecast is about. The forecasts have "
            f"{quoted_listing(keys.columns, 8) or 'no identifying column'}, and the outcomes "
            f"{quoted_listing(truth.columns, 8) or 'none'}. Give that column the same name in "
            "both, and name it with --time."
        )
    return pairs


def _shared_codes(ours: pd.Series, theirs: pd.Series, dates: bool) -> Positions:
    """Codes for both columns, one after the other, however each file spelled or stored the values."""
    if dates:
        return group_codes(np.concatenate([clock_of(ours)[0], clock_of(theirs)[0]]))
    (our_codes, our_labels), (their_codes, their_labels) = labels_of(ours), labels_of(theirs)
    codes = united_codes(our_labels, their_labels)
    return np.concatenate([codes[our_codes], codes[len(our_labels) + their_codes]])
