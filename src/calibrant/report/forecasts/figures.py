"""The pictures of an audit of forecasts."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from calibrant.auditing.quantiles.fan import Fan
from calibrant.auditing.quantiles.result import ForecastAudit, ModelAudit
from calibrant.core.arrays import Positions
from calibrant.core.wording import listing, nominal
from calibrant.report import style
from calibrant.report.style import BLUE, INK, PROMISE, RED, SERIES, drawing, labelled_rows, shorten

_MOST_SERIES = 12


def plot_fan(fan: Fan, target: str) -> Figure:
    """One series over time: the intervals, the outcomes, and the misses in red."""
    frame = fan.frame
    time, missed = frame["time"].to_numpy(), frame["missed"].to_numpy()
    ahead = "every horizon" if fan.horizon is None else f"horizon {fan.horizon:g}"
    title = f"{shorten(fan.series)}, {ahead}" if fan.series else ahead.capitalize()
    levels = listing([nominal(round(level, 3)) for level in sorted(fan.bands)])
    with drawing("time", target, title, key={f"▮ {levels}": BLUE} if levels else None) as (figure, axes):
        for rows in frame.groupby("run").indices.values():
            for level, (lower, upper) in sorted(fan.bands.items(), reverse=True):
                if np.isinf(lower).all() or np.isinf(upper).all():
                    bound = upper if np.isinf(lower).all() else lower
                    axes.plot(time[rows], bound[rows], linestyle="--", color=BLUE)
                else:
                    shade = 0.18 if level == max(fan.bands) else 0.32
                    axes.fill_between(time[rows], lower[rows], upper[rows], alpha=shade, lw=0, color=BLUE)
            axes.plot(time[rows], frame["centre"].iloc[rows], color=BLUE, linewidth=1)
        axes.plot(time[~missed], frame["y"][~missed], "o", color=INK, markersize=2.5, label="● outcome")
        if missed.any():
            axes.plot(time[missed], frame["y"][missed], "x", color=RED, markersize=5, label="× missed")
        if time.dtype.kind == "M":
            style.date_ticks(axes)
    return figure


def plot_horizons(result: ForecastAudit) -> Figure:
    """Coverage at each horizon for each model, with limits for the first."""
    shown = [own for own in result.models if own.main and own.main.claim.level == result.level]
    lines = [(_label(result, model), _horizons_of(result, model.name)) for model in shown]
    return _by_horizon(lines, result.level, "Coverage by horizon")


def plot_repair(result: ForecastAudit, name: str) -> Figure:
    """One model's coverage at each horizon on the later origins, before and after the repair."""
    check, after = result.repair, result.repaired
    assert check is not None and after is not None
    stages = {"as given": check.before, "never updated": check.never_updated, "with updates": after}
    lines = [(label, _horizons_of(audit, name)) for label, audit in stages.items()]
    return _by_horizon(lines, after.level, "Before and after the repair")


def plot_levels(result: ForecastAudit) -> Figure:
    """Coverage against the promised level for each model."""
    with drawing("promised", "covered", "Coverage at every level", percent="xy") as (figure, axes):
        axes.plot([0, 1], [0, 1], **PROMISE)
        for model in [own for own in result.models if own.levels][: len(SERIES)]:
            promised = [own.claim.level for own in model.levels]
            covered = [own.judgement.coverage for own in model.levels]
            axes.plot(promised, covered, "o-", markersize=3, label=_label(result, model))
    return figure


def plot_series(result: ForecastAudit) -> Figure:
    """The first model's least covered series, the worst on top."""
    rows = result.by_series[result.by_series["model"] == result.models[0].name].head(_MOST_SERIES)
    with labelled_rows(rows["series"], "covered", "The least covered series", percent="x") as (figure, axes):
        axes.plot(rows["coverage"], range(len(rows)), "o", color=BLUE)
        axes.axvline(result.level or 0.0, **PROMISE, label="- - promised")
    return figure


def plot_ranks(counts: Positions, title: str) -> Figure:
    """The rank histogram of the outcomes among the members."""
    rank = "the outcome's rank, from lowest to highest"
    with drawing(rank, "share of outcomes", title, percent="y", whole="x") as (figure, axes):
        axes.bar(np.arange(1, len(counts) + 1), counts / counts.sum(), color=BLUE)
        axes.axhline(1 / len(counts), **PROMISE)
    return figure


def _label(result: ForecastAudit, model: ModelAudit) -> str:
    return shorten(model.name, 22) if len(result.models) > 1 else "as given"


def _horizons_of(result: ForecastAudit, name: str) -> pd.DataFrame:
    """The limits are missing for all but the first model, and for the stages of a repair."""
    rows = result.by_horizon[result.by_horizon["model"] == name]
    return rows.reindex(columns=["horizon", "coverage", "low", "high"]).dropna(subset="coverage")


def _by_horizon(lines: list[tuple[str, pd.DataFrame]], level: float | None, title: str) -> Figure:
    with drawing("horizon (steps ahead)", "covered", title, percent="y", whole="x") as (figure, axes):
        for (label, rows), colour in zip(lines, SERIES, strict=False):
            if len(rows):
                axes.plot(rows["horizon"], rows["coverage"], "o-", color=colour, markersize=3, label=label)
                horizon, _, low, high = rows.dropna().to_numpy(float).T
                axes.fill_between(horizon, low, high, color=colour, alpha=0.12, lw=0)
        if level:
            axes.axhline(level, **PROMISE, label=f"- - promised ({nominal(round(level, 3))})")
    return figure
