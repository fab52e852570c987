"""Which table entries may change, how far, and at what cost."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from calibrant.bayesnet.layout import Layout
from calibrant.bayesnet.model import Model
from calibrant.bayesnet.notation import as_names
from calibrant.core.arrays import Floats, Mask
from calibrant.core.errors import InputError, check_choice

Selectors = str | Iterable[str]
Resistances = Mapping[str, float] | None
Bounds = Mapping[str, Sequence[float]] | None


@dataclass(frozen=True)
class Freedom:
    """A value for each entry of the `network`, and the `measure` of its change.

    `free` entries are the parameters. The other `movable` entries of their rows follow in proportion.
    """

    network: Model
    measure: str
    free: Mask
    movable: Mask
    resistance: Floats
    low: Floats
    high: Floats
    forced: Mask
    """The entries that are out of bounds, and so have to move whatever the demands."""


def read_freedom(
    network: Model,
    parameters: Selectors | None,
    resistance: Resistances,
    bounds: Bounds,
    locked: Selectors,
    free_zeros: bool | Selectors,
    measure: str = "log-odds",
) -> Freedom:
    """Check and combine the options of `tune` that name parameters."""
    check_choice("measure", measure, ("log-odds", "squared"))
    layout, values = network.layout, network.values
    freed = np.full(layout.size, free_zeros) if isinstance(free_zeros, bool) else _marked(layout, free_zeros)
    movable = ((values > 0) | freed) & ~_marked(layout, locked)
    movable &= _count_in_row(layout, movable) > 1
    free = movable if parameters is None else movable & _marked(layout, parameters)
    if parameters is not None and not free.any():
        raise InputError(
            "None of the parameters can change: each is zero, is locked, or has only zeros and locked "
            "entries beside it. Name others, or let zeros change with free_zeros (--free-zeros)."
        )

    weights = read_resistance(layout, resistance)
    # Two entries that can only trade with each other are one parameter under two names.
    pairs = np.flatnonzero(movable & (_count_in_row(layout, movable) == 2)).reshape(-1, 2)
    weights[pairs] = np.where(np.isnan(weights[pairs]), weights[pairs[:, ::-1]], weights[pairs])

    low, high = np.zeros(layout.size), np.ones(layout.size)
    for selector, entries, limits in _narrowest_last(layout, bounds, "bounds"):
        low[entries], high[entries] = _checked_bounds(selector, limits)
        is_held = len(entries) == 1 and not movable[entries[0]]
        if is_held and not low[entries] <= values[entries] <= high[entries]:
            raise InputError(
                f"{selector} is {values[entries[0]]:g}, outside its bounds, and cannot change. "
                "Unlock it, free its zeros, or widen the bounds."
            )
    forced = movable & ((values < low) | (values > high))
    return Freedom(network, measure, free, movable, np.nan_to_num(weights, nan=1.0), low, high, forced)


def read_resistance(layout: Layout, resistance: Resistances, least: float = math.ulp(0)) -> Floats:
    """Each entry's resistance, with NaN where none is given."""
    weights = np.full(layout.size, np.nan)
    for selector, entries, weight in _narrowest_last(layout, resistance, "resistance"):
        if not isinstance(weight, Real) or not least <= float(weight) < math.inf:
            raise InputError(
                f"The resistance of {selector} must be a number {'above zero' if least else 'of 0 or more'}; "
                f"got {weight!r}. To hold a parameter fixed, lock it."
            )
        weights[entries] = weight
    return weights


def _marked(layout: Layout, selectors: Selectors) -> Mask:
    marks = np.zeros(layout.size, dtype=bool)
    for selector in as_names(selectors):
        marks[layout.select(str(selector))] = True
    return marks


def _count_in_row(layout: Layout, marks: Mask) -> np.ndarray:
    return np.bincount(layout.row_of_entry, marks)[layout.row_of_entry]


def _narrowest_last(
    layout: Layout, settings: Mapping[str, object] | None, option: str
) -> list[tuple[str, np.ndarray, object]]:
    """A setting for one entry overrides that of its row or node."""
    if settings is not None and not isinstance(settings, Mapping):
        raise InputError(f"{option} must map parameters or nodes to their values; got {settings!r}.")
    selected = [(name, layout.select(str(name)), value) for name, value in (settings or {}).items()]
    return sorted(selected, key=lambda item: -len(item[1]))


def _checked_bounds(selector: str, limits: object) -> tuple[float, float]:
    try:
        low, high = np.array(limits, dtype=float).reshape(2)
    except (TypeError, ValueError):
        low = high = math.nan
    if not 0 <= low <= high <= 1:
        message = f"The bounds of {selector} must be a low and a high value from 0 to 1; got {limits!r}."
        raise InputError(message)
    return low, high
