"""Where a model's intervals fail: at which horizons, in which series, and for which values of a column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from calibrant.auditing.quantiles.trial import Trial
from calibrant.core.arrays import Mask, Positions
from calibrant.core.dependence import at_least
from calibrant.core.results import Record
from calibrant.core.wording import counted, nominal, percent
from calibrant.forecasts.claims import Claim
from calibrant.forecasts.layouts.keys import labels_of

_MOST_PER_COLUMN = 5
_HORIZON_CUTS = 4


@dataclass(frozen=True)
class Shortfall(Record):
    """Forecasts of one model that cover less than promised, and less than its others do."""

    _derived = ("description",)

    model: str
    columns: tuple[str, ...]
    where: str
    n: int
    level: float
    coverage: float
    coverage_elsewhere: float
    excess: float
    """How many more misses there are than promised."""
    p_value: float
    """Adjusted for all the places that were tried."""

    @property
    def description(self) -> str:
        """The place and its figures."""
        return (
            f"For {self.where}, {percent(self.coverage, 0)} of {counted(self.n, 'forecast')} are covered, "
            f"against {percent(self.coverage_elsewhere, 0)} elsewhere and {nominal(self.level)} promised."
        )


def find_shortfalls(
    model: str, trial: Trial, claim: Claim, by: Sequence[str], tolerance: float, significance: float
) -> list[Shortfall]:
    """The places that fail, the most harmful first. The chance of any false one is `significance`."""
    outcomes = trial.outcomes(claim)
    trial = trial if outcomes.stated.all() else trial[outcomes.stated]
    search = _Search(trial, outcomes.outside[outcomes.stated], claim.rate * (1 + tolerance), claim.rate)
    layout = trial.table.layout
    columns = [name for name in by if (name,) != layout.series and name not in (layout.model, "horizon")]
    places = [*search.horizons(), *search.series(), *(own for name in columns for own in search.values(name))]
    found = []
    for named, where, inside, p_value in places:
        if (p_value := p_value * (2 + len(columns))) <= significance:
            here, elsewhere = search.miss[inside], search.miss[~inside]
            excess = float(here.sum() - claim.rate * len(here))
            coverages = 1 - float(here.mean()), 1 - float(elsewhere.mean())
            found.append(Shortfall(model, named, where, len(here), claim.level, *coverages, excess, p_value))
    return sorted(found, key=lambda place: -place.excess)


_Places = Iterator[tuple[tuple[str, ...], str, Mask, float]]


@dataclass(frozen=True, eq=False)
class _Search:
    trial: Trial
    miss: Mask
    tolerated: float
    promised: float

    def horizons(self) -> _Places:
        """The most telling cut into near and far."""
        horizon = self.trial.table.horizon
        distinct = np.unique(horizon)
        cuts = np.unique(np.geomspace(1, max(len(distinct) - 1, 1), _HORIZON_CUTS).round().astype(int))
        sides = {}
        for cut in cuts[cuts < len(distinct)]:
            more = " or more" if cut < len(distinct) - 1 else ""
            less = " or less" if cut > 1 else ""
            sides[f"horizon {distinct[cut]:g}{more}"] = horizon >= distinct[cut]
            sides[f"horizon {distinct[cut - 1]:g}{less}"] = horizon < distinct[cut]
        if p_values := {where: self._fails(inside) for where, inside in sides.items()}:
            where = min(p_values, key=p_values.__getitem__)
            yield ("horizon",), where, sides[where], p_values[where] * len(sides)

    def series(self) -> _Places:
        """One series has too few stretches of time to measure its own dependence, so all series do."""
        table = self.trial.table
        if not table.layout.series:
            return
        effect, count = self.trial.overlap.effect_within_series(self.miss), len(np.unique(table.series))
        for code in self._suspects(table.series):
            inside = table.series == code
            rate = max(self.promised, float(self.miss[~inside].mean()))
            worth = inside.sum() / effect
            p_value = at_least(self.miss[inside].mean() * worth, worth, rate)
            yield table.layout.series, f"series {table.series_names[code]}", inside, p_value * count

    def values(self, name: str) -> _Places:
        """The values of a column to report by."""
        codes, labels = labels_of(self.trial.table.keys[name])
        for code in self._suspects(codes):
            yield (name,), f"{name} = {labels[code]}", codes == code, self._fails(codes == code) * len(labels)

    def _suspects(self, codes: Positions) -> Positions:
        sizes, misses = np.bincount(codes), np.bincount(codes, self.miss)
        beyond = np.flatnonzero((misses > self.tolerated * sizes) & (sizes < len(codes)))
        surprise = (misses - self.miss.mean() * sizes)[beyond] / np.sqrt(sizes[beyond])
        return beyond[np.argsort(-surprise)[:_MOST_PER_COLUMN]]

    def _fails(self, inside: Mask) -> float:
        here, overlap = self.miss[inside], self.trial.overlap
        if here.mean() <= max(self.tolerated, self.miss[~inside].mean() + self.tolerated - self.promised):
            return 1.0
        exact = at_least(here.sum(), len(here), self.promised)
        too_many = overlap[inside].above_zero(here - self.promised)
        return max(exact, too_many, overlap.rise_together(inside, self.miss))
