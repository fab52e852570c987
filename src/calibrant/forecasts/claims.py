"""What quantiles promise: a central interval for each pair, and a bound for each that has no partner."""

from dataclasses import dataclass

import numpy as np

from calibrant.core.arrays import Floats, Mask
from calibrant.forecasts.numbers import Quantiles, Side

# The level that headlines and pictures use, or the nearest that is stated.
_USUAL_LEVEL = 0.9


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Where each outcome fell. Counts often equal a bound, and a quantile promises nothing about those."""

    claim: "Claim"
    stated: Mask
    below: Mask
    above: Mask
    on_lower: Mask
    on_upper: Mask

    @property
    def outside(self) -> Mask:
        """The misses. For a valid forecast they are at most as common as promised."""
        return self.below | self.above

    @property
    def not_inside(self) -> Mask:
        """The misses and the ties. For a valid forecast they are at least as common as promised."""
        return self.outside | self.on_lower | self.on_upper

    @property
    def covered(self) -> Floats:
        """1 where the closed bounds hold the outcome, 0 where not, and NaN where they are not stated."""
        return np.where(self.stated, ~self.outside, np.nan)

    def share(self, rows: Mask) -> float:
        """Some rows as a share of those that make the claim."""
        return float(rows.sum() / self.stated.sum())


@dataclass(frozen=True)
class Claim:
    """The chance `level` of the outcome lying between the columns `lower` and `upper`. None is no bound."""

    level: float
    lower: int | None
    upper: int | None

    @property
    def rate(self) -> float:
        """The promised share of misses."""
        return 1 - self.level

    @property
    def side(self) -> Side:
        """Which bounds are stated."""
        if self.lower is None:
            return "upper"
        return "lower" if self.upper is None else "both"

    def bounds(self, quantiles: Quantiles) -> tuple[Floats, Floats]:
        """Infinite on a side that has none."""
        nowhere = np.full(len(quantiles), np.inf)
        return (
            -nowhere if self.lower is None else np.ascontiguousarray(quantiles.values[:, self.lower]),
            nowhere if self.upper is None else np.ascontiguousarray(quantiles.values[:, self.upper]),
        )

    def outcomes(self, quantiles: Quantiles, y: Floats) -> Outcomes:
        """The claim held against `y`."""
        lower, upper = self.bounds(quantiles)
        stated = ~(np.isnan(lower) | np.isnan(upper))
        sides = (y < lower, y > upper, y == lower, y == upper)
        return Outcomes(self, stated, *(stated & side for side in sides))


def claims_of(quantiles: Quantiles) -> list[Claim]:
    """The claims that some row makes, the lowest level first. The median is none: it only shows bias."""
    levels, stated = quantiles.levels, ~np.isnan(quantiles.values)
    pairs = [(low, high) for low, high in quantiles.pairs if (stated[:, low] & stated[:, high]).any()]
    claims = [Claim(round(float(levels[high] - levels[low]), 7), low, high) for low, high in pairs]
    paired = {column for pair in pairs for column in pair}
    for column in np.flatnonzero(stated.any(axis=0)).tolist():
        level = float(levels[column])
        if column not in paired and level > 0.5:
            claims.append(Claim(level, None, column))
        elif column not in paired and level < 0.5:
            claims.append(Claim(round(1 - level, 7), column, None))
    return sorted((claim for claim in claims if claim.level < 1), key=lambda claim: claim.level)


def main_claim(claims: list[Claim], level: float | None) -> Claim:
    """The claim nearest to `level`; of two as near, an interval, and then the higher."""
    wanted = _USUAL_LEVEL if level is None else level
    return min(claims[::-1], key=lambda claim: (round(abs(claim.level - wanted), 7), claim.side != "both"))
