"""Simple ways to mend probabilities, each for one cause, and the log loss that each would remove."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from calibrant.auditing.error_budget import EXPLANATION
from calibrant.auditing.probabilities.claim import Claim
from calibrant.auditing.segments import Partition
from calibrant.core.arrays import Floats, Positions
from calibrant.core.budget import BUDGET
from calibrant.core.dependence import Dependence
from calibrant.core.rows import thin
from calibrant.forecasts.classes import LEAST_PROBABILITY
from calibrant.repair.classes.link import as_scores, indicators, losses_and_residuals

_STEPS = 12
_SETTLED = 0.05  # nats
# What a further cause must still gain, as a share of the first: more if the others explain most of it.
_SLIGHT, _MATERIAL = 0.02, 0.1
_PLAINER = 0.8  # a mend with more freedom can imitate a plain one, and must do clearly better to come first


@dataclass(frozen=True, eq=False)
class Trial:
    """Some `rows` of the audit with their present scores and outcomes, both (outputs, n)."""

    rows: Positions
    scores: Floats
    wanted: Floats
    dependence: Dependence

    @classmethod
    def of(cls, claim: Claim, seed: int) -> "Trial":
        """A large audit is thinned class by class and weighted back, so that rare classes keep their rows."""
        n_classes, truth, dependence = len(claim.stated.classes), claim.truth, claim.sample.dependence
        rows = np.arange(len(claim))
        if len(rows) > (most := min(BUDGET.searched, BUDGET.probabilities // n_classes)):
            kept = [thin(np.flatnonzero(truth == k), most // n_classes, seed) for k in range(n_classes)]
            rows = np.sort(np.concatenate(kept))
            weight = (np.bincount(truth, minlength=n_classes) / [len(own) or 1 for own in kept])[truth[rows]]
            dependence = dependence[rows]
            dependence = replace(dependence, weight=dependence.weighted(weight).astype(float))
        scores = as_scores(np.log(np.maximum(claim.stated.proba[rows], LEAST_PROBABILITY))).T
        return cls(rows, np.ascontiguousarray(scores), indicators(truth[rows], len(scores)), dependence)

    @cached_property
    def weight(self) -> Floats:
        return np.asarray(self.dependence.weighted(np.ones(len(self.rows))), dtype=float)

    @cached_property
    def _fit(self) -> tuple[Floats, Floats]:
        return losses_and_residuals(self.scores, self.wanted)

    @property
    def losses(self) -> Floats:
        return self._fit[0]

    @cached_property
    def loss(self) -> float:
        """Summed over the rows."""
        return float(self.losses @ self.weight)

    @cached_property
    def chance(self) -> Floats:
        return self._fit[1] + self.wanted

    @cached_property
    def surplus(self) -> Floats:
        """Outcomes less probabilities, weighted."""
        return -self._fit[1] * self.weight

    @cached_property
    def variance(self) -> Floats:
        return self.chance * (1 - self.chance) * self.weight

    def moved(self, direction: Floats) -> "Trial":
        """The scores moved along `direction` for as long as the loss falls (damped Newton steps)."""
        trial, reach = self, 1.0
        for _ in range(_STEPS):
            along = trial.chance * direction
            curvature = ((along * direction).sum(axis=0) - np.square(along.sum(axis=0))) @ self.weight
            slope = float((trial.surplus * direction).sum())
            step = reach * float(np.clip(slope / max(curvature, 1e-9), -4, 4))
            if step * slope < _SETTLED:
                break
            tried = replace(trial, scores=trial.scores + step * direction)
            trial, reach = (tried, 1.0) if tried.loss < trial.loss else (trial, reach / 3)
        return trial


@dataclass(frozen=True, eq=False)
class Mend:
    """A direction in which to move the scores, with `freedom` numbers to fit, picked from among `choices`."""

    kind: str
    direction: Callable[[Trial], Floats]
    freedom: int = 1
    choices: int = 1
    column: int | None = None
    """The class that it moves, if it is one."""
    place: Partition | None = None
    """For a local mend, the parts of the rows that it moves apart."""

    @property
    def columns(self) -> tuple[str, ...]:
        return () if self.place is None else self.place.names

    def apply(self, trial: Trial) -> Trial:
        """The trial, mended. A direction that stands for several numbers is taken again from where it led."""
        for _ in range(1 if self.freedom == 1 else 2):
            trial = trial.moved(self.direction(trial))
        return trial

    def overlaps(self, other: "Mend") -> bool:
        """Whether the two are versions of one cause."""
        same_inputs = bool({*self.columns} & {*other.columns})
        return self.kind == other.kind and (same_inputs or self.kind != "ignored_input")


@dataclass(frozen=True, eq=False)
class Gain:
    """The log loss that a mend `removed`, the `nats` of it beyond luck, and the chance of as much by luck."""

    mend: Mend
    mended: Trial
    removed: float
    nats: float
    p_value: float

    @classmethod
    def of(cls, mend: Mend, trial: Trial) -> "Gain":
        mended = mend.apply(trial)
        gain = trial.loss - mended.loss
        if gain <= 0:
            return cls(mend, mended, 0.0, 0.0, 1.0)
        # For independent rows and right probabilities, the variance of a gain is twice the gain.
        error = trial.dependence.standard_error(trial.losses - mended.losses)[0] * len(trial.rows)
        inflation = max(error**2 / (2 * gain), float(trial.dependence.weight is None), 1e-3)
        p_value = float(special.chdtrc(mend.freedom, 2 * gain / inflation)) * mend.choices
        by_luck = min(inflation, gain) * (mend.freedom / 2 + math.log(mend.choices))
        return cls(mend, mended, gain, gain - by_luck, p_value)

    @property
    def merit(self) -> float:
        plain = self.mend.place is None and self.mend.freedom == 1
        return self.nats * (1.0 if plain else _PLAINER)


def needed_mends(trial: Trial, mends: Sequence[Mend], last: Mend) -> tuple[list[Gain], float]:
    """What each needed mend gains alone, and what they gain together.

    The best is applied first. Another is needed only if it still gains something after that, so a pattern
    that one cause explains is not a second cause. `last` takes up what the others leave.
    """
    alone = {mend: Gain.of(mend, trial) for mend in mends}
    needed: list[Gain] = []
    left, now = list(alone.values()), trial
    while left := [gain for gain in left if _counts(gain, alone[gain.mend], needed)]:
        best = max(left, key=lambda gain: gain.merit)
        needed.append(alone[best.mend] if alone[best.mend].nats > 0 else best)
        now = best.mended
        for earlier in needed[:-1]:  # each was fitted with the later faults still in
            now = earlier.mend.apply(now)
        untried = [mend for mend in mends if not any(mend.overlaps(own.mend) for own in needed)]
        left = [Gain.of(mend, now) for mend in untried]
    rest = Gain.of(last, now)
    if rest.p_value <= EXPLANATION and _counts(rest, rest, needed):
        needed, now = [*needed, rest], rest.mended
    return needed, trial.loss - now.loss


def _counts(gain: Gain, alone: Gain, needed: list[Gain]) -> bool:
    if not needed:  # the failure is established, and needs some cause
        return gain.nats > 1
    bar = _SLIGHT if gain.nats > alone.nats / 2 else _MATERIAL
    return gain.p_value <= EXPLANATION and gain.nats >= bar * needed[0].nats
