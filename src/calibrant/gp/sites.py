"""Training rows collapsed to their distinct inputs, which loses nothing when the noise is equal."""

from dataclasses import dataclass, replace

import numpy as np

from calibrant.core.arrays import Floats, Positions
from calibrant.gp.linalg import LOG_2PI

JITTER = 1e-10
"""The least noise variance on the diagonal, as in scikit-learn."""


@dataclass(frozen=True)
class Sites:
    """Distinct inputs with the number of rows at each, their mean target and their scatter about it."""

    X: Floats
    counts: Floats
    means: Floats
    scatter: Floats
    known_noise: Floats | float

    def __len__(self) -> int:
        return len(self.X)

    def noise(self, white: Floats | float) -> Floats:
        """The noise variance of each site's mean."""
        return (white + self.known_noise) / self.counts

    def within(self, white: Floats | float) -> float:
        """What the scatter inside sites adds to the log likelihood of their means."""
        variance = white + self.known_noise
        normalisers = (self.counts - 1) * (np.log(variance) + LOG_2PI)
        return -0.5 * float((self.scatter / variance + normalisers + np.log(self.counts)).sum())

    def within_slope(self, white: float) -> tuple[float, float]:
        """The derivative of `within` by log(white), and its expected curvature."""
        variance = white + self.known_noise
        share, repeats = white / variance, self.counts - 1
        slope = share * (self.scatter / variance - repeats)
        return 0.5 * float(slope.sum()), 0.5 * float((share**2 * repeats).sum())

    def take(self, chosen: Positions) -> "Sites":
        """Some of the sites."""
        known = self.known_noise[chosen] if isinstance(self.known_noise, np.ndarray) else self.known_noise
        return Sites(self.X[chosen], self.counts[chosen], self.means[chosen], self.scatter[chosen], known)

    def sample(self, size: int, seed: int) -> "Sites":
        """At most `size` sites. With one seed, a smaller sample is part of a larger one."""
        if size >= len(self):
            return self
        return self.take(np.random.default_rng(seed).permutation(len(self))[:size])


def distinct_rows(X: Floats) -> tuple[Floats, Positions]:
    """The distinct rows, and each row's position among them."""
    first = np.sort(X[:, 0])
    if (first[1:] != first[:-1]).all():
        return X, np.arange(len(X))
    order = np.lexsort(X.T)
    ordered = X[order]
    new = np.concatenate([[True], (ordered[1:] != ordered[:-1]).any(axis=1)])
    position = np.empty(len(X), dtype=np.intp)
    position[order] = np.cumsum(new) - 1
    return ordered[new], position


def collapse(distinct: Floats, position: Positions, y: Floats, known_noise: Floats | float) -> Sites:
    """The sites of rows that lie at `distinct[position]`."""
    counts = np.bincount(position).astype(float)
    means = np.bincount(position, y) / counts
    scatter = np.bincount(position, (y - means[position]) ** 2).astype(float)
    return Sites(distinct, counts, means, scatter, known_noise)


def count_copies_once(sites: Sites) -> Sites:
    """Count a row that was copied as one observation.

    Copies look like repeated measurements without noise, so the fitted noise would collapse. Rows are
    taken for copies when the target never varies at four in five repeated inputs; a coarse target that
    merely happens to repeat varies at many more.
    """
    repeated = sites.counts > 1
    copied = repeated & (sites.scatter <= 1e-24 * sites.counts * (1 + sites.means**2))
    if copied.sum() < 0.8 * repeated.sum():
        return sites
    return replace(sites, counts=np.where(copied, 1.0, sites.counts))


def standard_units(rows: Floats, wanted: bool = True) -> tuple[Floats, Floats]:
    """The offset and the scale that standardise each row, if `wanted`. A constant one becomes zero."""
    if not wanted:
        return np.zeros(len(rows)), np.ones(len(rows))
    constant = rows.min(axis=1) == rows.max(axis=1)
    offset = np.where(constant, rows[:, 0], rows.mean(axis=1))
    return offset, np.where(constant, np.where(offset == 0, 1.0, np.abs(offset)), rows.std(axis=1))
