"""Which inputs matter and how the prediction moves with them, for every audit that fits a model."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from calibrant.auditing.effects import Effect
from calibrant.core.wording import amount, column_name, percent
from calibrant.report.page import Block, Chart, Table, Text
from calibrant.report.style import BLUE, SMALL, drawing, labelled_rows

MOST_INPUTS = 8


def effect_blocks(effects: Sequence[Effect], target: str) -> list[Block]:
    """A table of the leading inputs, and a curve for the first few. `target` names what is predicted."""
    used = [effect for effect in effects if effect.importance > 0]
    if not used:
        return []
    total = sum(effect.importance for effect in used)
    rows = [
        [column_name(effect.column), amount(effect.importance), percent(effect.importance / total, 0)]
        for effect in used[:MOST_INPUTS]
    ]
    curves = [effect for effect in used if effect.values]
    predictions = [value for effect in curves for value in effect.predictions]
    low, high = min(predictions), max(predictions)
    margin = 0.06 * (high - low) or max(1.0, abs(high))
    moves = "How far the prediction moves, on average, when the input is taken from another row."
    caution = (
        f"The mean prediction of {column_name(target)} when one input is set to each value. This describes "
        "the model, and not what would happen if you changed that input."
    )
    return [
        Table(["Input", "Moves the prediction by", "Share"], rows, moves),
        *(Chart(_figure(effect, (low - margin, high + margin))) for effect in curves),
        Text(caution, quiet=True),
    ]


def _figure(effect: Effect, limits: tuple[float, float]) -> Figure:
    name, mean = column_name(effect.column), "mean prediction"
    if isinstance(effect.values[0], str):
        order = np.arange(len(effect.values)) if effect.ordered else np.argsort(effect.predictions)[::-1]
        with labelled_rows([effect.values[row] for row in order], mean, name, size=SMALL) as (figure, axes):
            axes.plot(np.take(effect.predictions, order), range(len(order)), "o", color=BLUE, markersize=5)
            axes.set_xlim(limits)
    else:
        with drawing(name, mean, name, size=SMALL) as (figure, axes):
            axes.plot(effect.values, effect.predictions, "o-", color=BLUE, markersize=3)
            axes.set_ylim(limits)
    return figure
