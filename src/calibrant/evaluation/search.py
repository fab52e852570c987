"""Every setting of every candidate model, tried on the same folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from calibrant.core.arrays import Floats, Positions
from calibrant.core.dependence import Dependence
from calibrant.core.folds import Fold
from calibrant.core.parallel import map_fits
from calibrant.core.results import Progress, silent
from calibrant.core.rows import random_stream, take, thin
from calibrant.core.sample import Sample
from calibrant.evaluation.estimates import UNKNOWN, Estimate
from calibrant.evaluation.losses import Loss
from calibrant.evaluation.reuse import Candidate, fit_sweep
from calibrant.evaluation.sampling import independent_units

_RESAMPLES = 500
SEEN_ROWS = 500
"""Training rows behind a training loss, which is only shown."""


@dataclass(frozen=True)
class Trials:
    """Out-of-fold `losses` of shape (settings, tested rows). The rows come fold after fold."""

    settings: list[tuple[Candidate, Any]]
    sample: Sample
    folds: Sequence[Fold]
    losses: Floats
    training_losses: Floats

    @classmethod
    def joined(cls, parts: Sequence["Trials"]) -> "Trials":
        """The settings of several runs on the same folds."""
        settings = [setting for part in parts for setting in part.settings]
        losses, training = zip(*((part.losses, part.training_losses) for part in parts), strict=True)
        return cls(settings, parts[0].sample, parts[0].folds, np.vstack(losses), np.concatenate(training))

    @cached_property
    def rows(self) -> Positions:
        """The tested rows."""
        return np.concatenate([fold.test for fold in self.folds])

    @cached_property
    def dependence(self) -> Dependence:
        """That of the tested rows. A row that repeated folds test twice is still one row."""
        own = self.sample.dependence[self.rows]
        repeated = len(np.unique(self.rows)) < len(self.rows)
        return Dependence(self.rows, own.stretches, own.weight) if repeated and own.groups is None else own

    @cached_property
    def means(self) -> Floats:
        """Each setting's mean loss; infinite if it failed."""
        return np.nan_to_num(self.dependence.weighted(self.losses).mean(axis=1), nan=np.inf, posinf=np.inf)

    @property
    def fold_losses(self) -> Floats:
        """Mean losses of shape (settings, folds)."""
        sizes = np.array([len(fold.test) for fold in self.folds])
        weighted = self.dependence.weighted(self.losses)
        return np.add.reduceat(weighted, np.cumsum(sizes) - sizes, axis=1) / sizes

    def best(self) -> int:
        """The setting with the least mean loss."""
        return int(self.means.argmin())

    def leaders(self, winner: int) -> list[int]:
        """The `winner`, and the best setting of each other candidate."""
        first: dict[str, int] = {}
        for at in [winner, *np.argsort(self.means, kind="stable").tolist()]:
            first.setdefault(self.settings[at][0].name, at)
        return list(first.values())

    def simplest(self, tolerance: float = np.inf) -> int:
        """The first setting within one standard error of the best: of its loss, and of their difference.

        Its loss must also exceed the best by no more than the share `tolerance`.
        """
        best, error = self.best(), self.dependence.standard_error
        allowed = min(
            error(self.losses[best])[0], tolerance * abs(self.means[best]) if self.means[best] else 0
        )
        excess = self.means - self.means[best]
        close = np.flatnonzero(excess <= allowed).tolist()
        return next((at for at in close if excess[at] <= error(self.losses[at] - self.losses[best])[0]), best)

    def corrected(self, level: float, seed: int) -> Estimate:
        """The loss of picking the best: pick on resampled rows, and score on the rows left out.

        This is the bootstrap bias-corrected cross-validation of Tsamardinos and others (2018).
        """
        units, weighted = independent_units(self.dependence, len(self.rows)), self.dependence.weighted
        sizes = np.bincount(units, weighted(np.ones(len(units))))
        totals = np.stack([np.bincount(units, weighted(row)) for row in self.losses[np.isfinite(self.means)]])
        rng, outcomes = random_stream(seed, "corrected loss"), []
        for _ in range(_RESAMPLES):
            drawn = np.bincount(rng.integers(len(sizes), size=len(sizes)), minlength=len(sizes))
            if (unseen := drawn == 0).any():
                outcomes.append(totals[(totals @ drawn).argmin()] @ unseen / (sizes @ unseen))
        if not outcomes:
            return UNKNOWN
        low, high = np.quantile(outcomes, [0.5 - level / 2, 0.5 + level / 2])
        return Estimate(float(np.mean(outcomes)), float(low), float(high))


def run_trials(
    candidates: Sequence[Candidate],
    sample: Sample,
    folds: Sequence[Fold],
    loss: Loss,
    n_jobs: int | None = -1,
    progress: Progress = silent,
) -> Trials:
    """Fit each candidate on each fold, once for all its values where the model allows it."""
    X, y, per_row = sample.X, sample.y, sample.per_row
    if sample.dated:  # a model may look for the column of X that holds these dates
        per_row["time"] = pd.to_datetime(sample.time, unit="D").round("ms").to_numpy()

    def try_fold(candidate: Candidate, fold: Fold) -> tuple[Floats, Floats]:
        sweep = fit_sweep(candidate, X, y, fold.train, **per_row)
        seen = thin(fold.train, SEEN_ROWS)
        tested, training = (loss.of_sweep(sweep, take(X, rows), y[rows]) for rows in (fold.test, seen))
        return tested, sample.dependence[seen].weighted(training).mean(axis=1)

    runs = []
    for candidate in candidates:
        progress(f"Trying {candidate.name}")
        parts = map_fits(partial(try_fold, candidate), folds, candidate.estimator, n_jobs)
        tested, training = zip(*parts, strict=True)
        settings = [(candidate, value) for value in candidate.param_range]
        runs.append(Trials(settings, sample, folds, np.hstack(tested), np.mean(training, axis=0)))
    return Trials.joined(runs)
