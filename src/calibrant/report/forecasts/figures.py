"""The pictures of an audit of forecasts."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from calibrant.auditing.quantiles.fan import Fan
from calibrant.auditing.quantiles.result import ForecastAudit
from calibrant.core.arrays import Positions
from calibrant.core.wording import nominal
from calibrant.report.style import (
    BLUE,
    GREEN,
    INK,
    MUTED,
    PROMISE,
    RED,
    SERIES,
    drawing,
    percent_tick,
    shorten,
)

_MOST_SERIES = 12


def plot_fan(fan: Fan, target: str) -> Figure:
    """One series over time: the intervals, the outcomes, and the misses in red."""
    frame = fan.frame
    time, missed = frame["time"].to_numpy(), frame["missed"].to_numpy()
    with drawing() as (figure, axes):
        for number, rows in enumerate(frame.groupby("run").indices.values()):
            for level, (lower, upper) in sorted(fan.bands.items(), reverse=True):
                look = {"color": BLUE, "label": None if number else nominal(round(level, 3))}
                if np.isinf(lower).all() or np.isinf(upper).all():
                    bound = upper if np.isinf(lower).all() else lower
                    axes.plot(time[rows], bound[rows], linestyle="--", **look)
                else:
                    shade = 0.18 if level == max(fan.bands) else 0.32
                    axes.fill_between(time[rows], lower[rows], upper[rows], alpha=shade, lw=0, **look)
            axes.plot(time[rows], frame["centre"].iloc[rows], color=BLUE, linewidth=1)
        axes.plot(time[~missed], frame["y"][~missed], "o", color=INK, markersize=2.5, label="outcome")
        if missed.any():
            axes.plot(time[missed], frame["y"][missed], "x", color=RED, markersize=5, label="missed")
        if time.dtype.kind == "M":
            locator = AutoDateLocator(minticks=3, maxticks=7)
            axes.xaxis.set_major_locator(locator)
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))
        ahead = "every horizon" if fan.horizon is None else f"horizon {fan.horizon:g}"
        title = f"{shorten(fan.series)}, {ahead}" if fan.series else ahead.capitalize()
        axes.set(title=title, xlabel="Time", ylabel=shorten(target))
        figure.legend(loc="outside lower center", ncols=4)
    return figure


def plot_horizons(result: ForecastAudit) -> Figure:
    """Coverage at each horizon for each model, with limits for the first."""
    with drawing() as (figure, axes):
        shown = [own for own in result.models if own.main and own.main.claim.level == result.level]
        for model, colour in zip(shown, SERIES, strict=False):
            rows = result.by_horizon[result.by_horizon["model"] == model.name]
            label = shorten(model.name, 22) if len(result.models) > 1 else "as given"
            axes.plot(rows["horizon"], rows["coverage"], "o-", color=colour, markersize=3, label=label)
            known = rows.reindex(columns=["horizon", "low", "high"]).dropna()  # a repair's stages have none
            axes.fill_between(known["horizon"], known["low"], known["high"], color=colour, alpha=0.12, lw=0)
        _finish_by_horizon(figure, axes, result, "Coverage by horizon")
    return figure


def plot_repair(result: ForecastAudit, name: str) -> Figure:
    """One model's coverage at each horizon on the later origins, before and after the repair."""
    assert result.repair is not None and result.repaired is not None
    stages = (
        ("as given", result.repair.before, MUTED),
        ("never updated", result.repair.never_updated, BLUE),
        ("with updates", result.repaired, GREEN),
    )
    with drawing() as (figure, axes):
        for label, audit, colour in stages:
            rows = audit.by_horizon[audit.by_horizon["model"] == name].dropna(subset="coverage")
            if len(rows):
                axes.plot(rows["horizon"], rows["coverage"], "o-", color=colour, markersize=3, label=label)
        _finish_by_horizon(figure, axes, result.repaired, "Before and after the repair")
    return figure


def plot_levels(result: ForecastAudit) -> Figure:
    """Coverage against the promised level for each model."""
    with drawing() as (figure, axes):
        axes.plot([0, 1], [0, 1], **PROMISE, label="as promised")
        for model, colour in zip((own for own in result.models if own.levels), SERIES, strict=False):
            promised = [own.claim.level for own in model.levels]
            covered = [own.judgement.coverage for own in model.levels]
            label = shorten(model.name, 22) if len(result.models) > 1 else "as given"
            axes.plot(promised, covered, "o-", color=colour, markersize=3, label=label)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(percent_tick)
        axes.set(title="Coverage at every level", xlabel="Promised", ylabel="Covered")
        figure.legend(loc="outside lower center", ncols=2)
    return figure


def plot_series(result: ForecastAudit) -> Figure:
    """The first model's least covered series, the worst on top."""
    rows = result.by_series[result.by_series["model"] == result.models[0].name].head(_MOST_SERIES)
    with drawing() as (figure, axes):
        axes.plot(rows["coverage"], range(len(rows)), "o", color=BLUE)
        axes.axvline(result.level, **PROMISE)
        axes.set_yticks(range(len(rows)), [shorten(name, 22) for name in rows["series"]])
        axes.invert_yaxis()
        axes.xaxis.set_major_formatter(percent_tick)
        axes.set(title="The least covered series", xlabel="Covered (dashed: promised)")
    return figure


def plot_ranks(counts: Positions, title: str) -> Figure:
    """The rank histogram of the outcomes among the members."""
    with drawing() as (figure, axes):
        axes.bar(np.arange(1, len(counts) + 1), counts / counts.sum(), color=BLUE)
        axes.axhline(1 / len(counts), **PROMISE)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.yaxis.set_major_formatter(percent_tick)
        axes.set(title=shorten(title, 44), ylabel="Share of outcomes")
        axes.set_xlabel("The outcome's rank, from lowest to highest")
    return figure


def _finish_by_horizon(figure: Figure, axes: Axes, result: ForecastAudit, title: str) -> None:
    level = result.level or 0.0
    promised = f"promised ({nominal(round(level, 3))})"
    axes.axhline(level, **PROMISE, label=promised)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(percent_tick)
    axes.set(title=title, xlabel="Horizon (steps ahead)", ylabel="Covered")
    figure.legend(loc="outside lower center", ncols=2)
