"""Faults in how wide the forecasts are."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from calibrant.auditing.cause import Cause
from calibrant.auditing.quantiles.faults import Mended
from calibrant.auditing.quantiles.trial import Trial
from calibrant.core.arrays import Floats
from calibrant.core.wording import nominal, percent, times
from calibrant.forecasts.checks import TOLERANCE
from calibrant.forecasts.numbers import Quantiles

_REPAIR = "The repair does this from past outcomes."


def widths(trial: Trial, significance: float) -> Mended | None:
    """All intervals are too narrow, or all too wide."""
    given, fell = trial.table.quantiles, [trial.outcomes(claim) for claim in trial.claims]
    too_many = sum(own.outside - own.claim.rate * own.stated for own in fell)
    too_few = sum(own.claim.rate * own.stated - own.not_inside for own in fell)
    if 2 * min(trial.above_zero(np.asarray(terms)) for terms in (too_many, too_few)) > significance:
        return None
    factor = float(np.exp(trial.best(lambda log: given.rescaled(np.exp(log)))))
    kind, change = ("narrow", "wider") if factor > 1 else ("wide", "narrower")
    return given.rescaled(factor), Cause(
        f"too_{kind}",
        f"The intervals are too {kind} throughout",
        f"They would score best if they were {times(max(factor, 1 / factor))} {change}.",
        f"Size the intervals by the errors of a backtest, not by those of the fit. {_REPAIR}",
    )


def horizon(trial: Trial, significance: float) -> Mended | None:
    """The widths do not grow as the errors do."""
    ahead = trial.table.horizon
    log = np.log(ahead - min(ahead.min() - 1, 0))
    sizes, views = _ranked_sizes(trial), trial.views(horizons=3)
    slowly, fast = (
        len(views) * min(overlap.rise_together(sign * log[rows], sizes[rows]) for rows, overlap in views)
        for sign in (1, -1)
    )
    # Each test's share of the risk. Widths seldom grow too fast, so that gets least.
    if min(_grows_at_first_step(trial) / 0.5, slowly / 0.4, fast / 0.1) > significance:
        return None
    quantiles, growth = _tilted(trial, log)
    slow = growth > 1
    return quantiles, Cause(
        "horizon",
        f"The widths grow too {'slowly' if slow else 'fast'} with the horizon",
        f"Measured in stated widths, errors are {times(growth if slow else 1 / growth)} "
        f"{'larger' if slow else 'smaller'} at horizon {ahead.max():g} than at horizon {ahead.min():g}.",
        f"Size the intervals for each horizon separately. {_REPAIR}",
        ("horizon",),
    )


def _grows_at_first_step(trial: Trial) -> float:
    """The p-value for errors, in stated widths, being larger at the second horizon than at the first.

    Each error at the second is held against the two at the first that cover the same days. The shocks of
    those days then cancel, and neighbouring dates are nearly independent, so a few dates suffice.
    """
    ahead, overlap = trial.table.horizon, trial.overlap
    if len(horizons := np.unique(ahead)) < 2:
        return 1.0
    near, far = (np.flatnonzero(ahead == own) for own in horizons[:2])
    near_size, far_size = (_limited(trial.error[rows] ** 2) for rows in (near, far))
    cell = overlap.series * (overlap.date.max() + 2) + overlap.date
    relative = pd.Series(near_size / near_size.mean()).groupby(cell[near]).mean()
    matched = pd.DataFrame({step: relative.reindex(cell[far] + step).to_numpy() for step in (0, 1)})
    noise = far_size / far_size.mean() - matched.mean(axis="columns").fillna(1.0).to_numpy()
    pairs = replace(overlap[far], span=np.maximum(overlap.span[far] - 1, 1))
    return pairs.above_zero(noise - noise.mean() + np.log(far_size.mean() / near_size.mean()))


def drift(trial: Trial, significance: float) -> Mended | None:
    """The errors have grown or shrunk over time, and the widths have not."""
    date, sizes = trial.overlap.date.astype(float), _ranked_sizes(trial)
    if 2 * min(trial.overlap.rise_together(sign * date, sizes) for sign in (1, -1)) > significance:
        return None
    quantiles, growth = _tilted(trial, date)
    return quantiles, Cause(
        "drift",
        f"The errors have {'grown' if growth > 1 else 'shrunk'} over time, and the widths have not",
        f"Measured in stated widths, errors are {times(max(growth, 1 / growth))} "
        f"{'larger' if growth > 1 else 'smaller'} at the last origin than at the first.",
        "Size the intervals by recent errors, and keep the repair current with calibrant update.",
    )


def series_widths(trial: Trial, significance: float) -> Mended | None:
    """Some series are given too little width, and others too much."""
    if trial.persists(_ranked_sizes(trial)) > significance:
        return None
    roots = _roots(trial)
    factor = (1 + trial.other_half(roots / roots.mean() - 1)) ** 2
    low, high = np.quantile(factor, [0.05, 0.95])
    choices = (trial.table.quantiles.rescaled(factor / fixed) for fixed in (low, 1.0, high))
    return min(choices, key=trial.loss), Cause(
        "series_widths",
        "The widths suit some series and not others",
        f"Measured in stated widths, errors are {times(high / low)} larger in some than in others.",
        f"Size each series' intervals by its own errors. {_REPAIR}",
        trial.table.layout.series or (),
    )


def heavy_tails(trial: Trial, significance: float) -> Mended | None:
    """With the inner interval put right, the outer one is still missed too often."""
    given, intervals = trial.table.quantiles, [claim for claim in trial.claims if claim.side == "both"]
    if len(intervals) < 2:
        return None
    inner, outer = intervals[(len(intervals) - 1) // 2], intervals[-1]
    lower, upper = inner.bounds(given)
    with np.errstate(invalid="ignore", divide="ignore"):
        reach = np.abs(trial.table.y - (lower + upper) / 2) / ((upper - lower) / 2)
    factor = np.quantile(reach[np.isfinite(reach)], inner.level) if np.isfinite(reach).any() else 1.0
    fell = outer.outcomes(given.rescaled(factor), trial.table.y)
    if trial.above_zero(fell.outside - outer.rate * (1 + TOLERANCE) * fell.stated) > significance:
        return None
    normal_scores = np.abs(special.ndtri(np.clip(given.levels, 1e-4, 1 - 1e-4)))
    beyond = np.maximum(normal_scores - special.ndtri(0.5 + inner.level / 2), 0)

    def stretched(log: float) -> Quantiles:
        centre = given.centre[:, None]
        return replace(given, values=centre + (given.values - centre) * np.exp(np.clip(log, 0, 0.5) * beyond))

    return stretched(trial.best(stretched, (0.0, 0.5))), Cause(
        "heavy_tails",
        "Large errors are commoner than the outer quantiles allow",
        f"Even with the {nominal(inner.level)} intervals put right, the {nominal(outer.level)} intervals "
        f"would cover {percent(1 - fell.share(fell.outside))}.",
        f"Take the quantiles from past errors, not from a normal distribution. {_REPAIR}",
    )


def _ranked_sizes(trial: Trial) -> Floats:
    return pd.Series(np.abs(trial.error)).rank(pct=True).to_numpy()


def _roots(trial: Trial) -> Floats:
    """Square roots of the errors' sizes, whose mean a few wild errors move little."""
    return _limited(np.sqrt(np.abs(trial.error)))


def _limited(sizes: Floats) -> Floats:
    """Above zero, and with the largest hundredth cut back."""
    return np.minimum(sizes, np.quantile(sizes, 0.99)) + 1e-9


def _tilted(trial: Trial, along: Floats) -> tuple[Quantiles, float]:
    """The widths made to follow the errors `along` a quantity, and how much they grow from end to end.

    They are held fixed where that scores best: at the start, the middle or the end.
    """
    along, roots = (along - along.min()) / np.ptp(along), _roots(trial)
    bins = (along * 20).astype(int)
    sizes = np.bincount(bins)
    place, mean = (np.bincount(bins, own)[sizes > 0] / sizes[sizes > 0] for own in (along, roots))
    slope = 2 * np.polyfit(place, np.log(mean), 1, w=np.sqrt(sizes[sizes > 0]))[0]
    given = trial.table.quantiles
    choices = (given.rescaled(np.exp(slope * (along - fixed))) for fixed in (0, along.mean(), 1))
    return min(choices, key=trial.loss), float(np.exp(slope))
