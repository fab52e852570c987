"""The tornado plot, sensitivity curves and the course of a descent."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from calibrant.bayesnet import SensitivityResult
from calibrant.report.style import AMBER, BLUE, INK, PROMISE, drawing, shorten

BARS = 7


def widest_swings(result: SensitivityResult) -> pd.DataFrame:
    """The posterior when each parameter's odds are halved and doubled, widest first, one entry per row."""
    table = result.parameters
    value = table["value"].to_numpy()[:, None]
    odds = np.array([0.5, 2.0])
    halved, doubled = _posterior_at(table, value * odds / (value * odds + 1 - value)).T
    table = table.assign(halved=halved, doubled=doubled, swing=np.abs(doubled - halved).round(12))
    table = table[table["swing"] > 0].sort_values(["swing", "value"], ascending=[False, True])
    rows = result.network.layout.row_of_entry[table["parameter"].cat.codes]
    return table[~pd.Index(rows).duplicated()]


def tornado(swings: pd.DataFrame, probability: float) -> Figure:
    """A bar for each of the widest swings, with its name above it so that long names fit."""
    shown = swings.head(BARS)
    key = {"▮ odds halved": AMBER, "▮ odds doubled": BLUE}
    with drawing("posterior", size=(5.0, 0.9 + 0.38 * len(shown)), key=key) as (figure, axes):
        places = -np.arange(len(shown))
        for column, colour in (("halved", AMBER), ("doubled", BLUE)):
            axes.barh(places, shown[column] - probability, 0.36, left=probability, color=colour)
        for place, name in zip(places, shown["parameter"], strict=True):
            axes.text(0.005, place + 0.25, shorten(name, 72), transform=axes.get_yaxis_transform(), size=8.5)
        axes.vlines([probability] * len(shown), places - 0.22, places + 0.22, color=INK, linewidth=1)
        axes.use_sticky_edges = False
        axes.set(yticks=[], ylim=(0.5 - len(shown), 0.75))
        axes.spines["left"].set_visible(False)
    return figure


def curve(parameter: pd.DataFrame, probability: float, wanted: Sequence[float] = ()) -> Figure:
    """The posterior as one parameter goes from 0 to 1."""
    values = np.linspace(0, 1, 201)
    with drawing("parameter", "posterior") as (figure, axes):
        axes.plot(values, _posterior_at(parameter, values[None, :])[0], color=BLUE)
        axes.plot(parameter["value"], [probability], "o", color=INK, clip_on=False)
        for level in wanted:
            axes.axhline(level, **PROMISE)
        axes.set(xlim=(0, 1), ylim=(-0.02, 1.02))
    return figure


def descent(trace: pd.DataFrame) -> Figure:
    """The distance at each step."""
    with drawing("step", "distance, as a power of ten", whole="x") as (figure, axes):
        axes.plot(trace["step"], np.log10(trace["distance"].clip(lower=1e-20)))
    return figure


def _posterior_at(table: pd.DataFrame, values: np.ndarray) -> np.ndarray:
    """The sensitivity functions in `table` at `values`, a row of them for each parameter or one for all."""
    alpha, beta, gamma, delta = table[["alpha", "beta", "gamma", "delta"]].to_numpy().T[..., None]
    below = gamma * values + delta
    return (alpha * values + beta) / np.where(below > 1e-9 * (np.abs(gamma) + np.abs(delta)), below, np.nan)
