"""The mends that are worth a trial: one or two for each cause that probabilities commonly have."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from calibrant.auditing.columns import Column, bin_column
from calibrant.auditing.evidence import Evidence
from calibrant.auditing.probabilities.claim import Claim
from calibrant.auditing.probabilities.mends import Mend, Trial
from calibrant.auditing.probabilities.places import Gap
from calibrant.auditing.probabilities.verdict import range_of
from calibrant.auditing.segments import Segment
from calibrant.conformal.probability_map import ProbabilityMap
from calibrant.core.arrays import Floats, Positions
from calibrant.repair.classes.link import as_scores

_COLUMNS_TRIED = 2
_LARGEST_PART = 2 / 3  # a larger "place" is the base rate in disguise
_FOLLOWS_TIME = 0.95  # a correlation above which an input is a clock


def suspects(
    claim: Claim, trial: Trial, evidence: Evidence, gaps: Sequence[Gap], clock: Column | None
) -> list[Mend]:
    """Global mends, then those for the findings, the most uneven inputs and the `clock`."""
    mends = list(_global_mends(claim, trial))
    level = mends[0].apply(mends[1].apply(trial))  # so that unevenness is not a global fault in disguise
    clocks = {column.name for column in evidence.columns if _is_clock(column, clock, trial.rows)}
    for gap in gaps:
        kind = "drift" if set(gap.columns) <= clocks else "ignored_input"
        mends.append(_in_segment(kind, gap.segment, gap.column, len(evidence.columns)))
    # An input that the model leans on is hidden by those mends, so the plainest before them is tried too.
    tried = _most_uneven(evidence.columns, level, _COLUMNS_TRIED) | _most_uneven(evidence.columns, trial, 1)
    for column, output in (tried | _most_uneven([] if clock is None else [clock], level, 1)).items():
        kind = "drift" if column is clock or column.name in clocks else "ignored_input"
        choices = (1 if column is clock else len(evidence.columns)) * len(trial.scores)
        output = output if claim.event is None else claim.event
        mends += _by_ranges(kind, column, level, output, choices)
        mends += [
            _in_segment(kind, end, output, choices * column.n_bins) for end in _ends(column, level, output)
        ]
    return mends


def clock_of(claim: Claim, drifts: bool) -> Column | None:
    """The time as a column; or the row's number, if the rows drift in their order."""
    sample = claim.sample
    if sample.time is None:
        return bin_column("row", sample.positions + 1.0) if drifts else None
    return bin_column("time", (sample.time * 86_400).astype("datetime64[s]") if sample.dated else sample.time)


def by_shape(claim: Claim, trial: Trial) -> Mend:
    """An offset for each range of the event's probability; for many classes, the repair's smooth map."""
    if claim.event is not None:
        parts = range_of(claim.questions[0].cells.checks.rate[trial.rows])
        return Mend("shape", lambda now: _offsets(now, claim.event, parts), len(np.unique(parts)))

    def towards_map(now: Trial) -> Floats:
        fitted = ProbabilityMap.fit(now.chance.T, claim.truth[now.rows], now.weight)
        return as_scores(fitted.logits(now.chance.T)).T - now.scores

    return Mend("shape", towards_map, len(trial.scores) + 3)


def _global_mends(claim: Claim, trial: Trial) -> Iterator[Mend]:
    outputs = len(trial.scores)

    def base_rates(now: Trial) -> Floats:
        surplus = now.surplus.sum(axis=1)
        steps = surplus / (now.variance.sum(axis=1) + np.abs(surplus) / 2 + 1e-9)
        return np.sign(steps)[:, None] if outputs == 1 else steps[:, None]

    yield Mend("base_rate", base_rates, max(outputs - 1, 1))
    # Odds may be stretched away from the base rates, from their own mean, or from even odds.
    counts = np.bincount(claim.truth[trial.rows], trial.weight, len(claim.stated.classes)) + 0.5
    mean = (trial.scores @ trial.weight)[:, None] / len(trial.rows)
    for pivot in (as_scores(np.log(counts[None])).T, mean, 0 * mean):
        yield Mend("slope", partial(_away_from, pivot), choices=3)
    if outputs > 1:
        worst = int(np.argmax(np.square(trial.surplus.sum(axis=1)) / (trial.variance.sum(axis=1) + 1)))
        yield Mend("base_rate", lambda now: _towards(now, worst), choices=outputs, column=worst)


def _away_from(pivot: Floats, trial: Trial) -> Floats:
    return trial.scores - pivot


def _towards(trial: Trial, column: int | None) -> Floats:
    """The direction that raises the odds of a class, or with None of each row's likeliest."""
    if len(trial.scores) == 1:
        return np.full((1, 1), 1.0 if column else -1.0)
    raised = trial.scores.argmax(axis=0) if column is None else np.array([column])
    return (np.arange(len(trial.scores))[:, None] == raised).astype(float)


def _sums(trial: Trial, column: int | None, parts: Positions) -> tuple[Floats, Floats]:
    """For each part, the events of a class beyond those expected, and their variance."""
    towards = _towards(trial, column)
    surplus = (trial.surplus * towards).sum(axis=0)
    variance = (trial.variance * np.abs(towards)).sum(axis=0)
    return np.bincount(parts, surplus).astype(float), np.bincount(parts, variance).astype(float)


def _offsets(trial: Trial, column: int | None, parts: Positions, centred: bool = False) -> Floats:
    surplus, variance = _sums(trial, column, parts)
    offsets = surplus / (variance + np.abs(surplus) / 2 + 1)  # a Newton step that cannot overshoot by much
    if centred:
        offsets -= offsets @ (variance + 1e-9) / (variance + 1e-9).sum()
    return _towards(trial, column) * offsets[parts]


def _most_uneven(columns: Sequence[Column], trial: Trial, count: int) -> dict[Column, int]:
    """The columns along which the gaps differ most, each with the output that shows it."""
    found = {}
    for column in columns:
        parts = column.parts(trial.rows)
        surplus = np.array([np.bincount(parts, own) for own in trial.surplus])
        variance = np.array([np.bincount(parts, own) for own in trial.variance])
        beyond_chance = np.sum((np.square(surplus) - variance) / (variance + 1), axis=1)
        found[column] = beyond_chance.max(), int(beyond_chance.argmax())
    return {column: found[column][1] for column in sorted(found, key=found.__getitem__, reverse=True)[:count]}


def _is_clock(column: Column, clock: Column | None, rows: Positions) -> bool:
    if clock is None or not column.ordered or clock.name != "time":
        return column.dated
    codes = np.array([column.codes[rows], clock.codes[rows]], dtype=float)
    return bool(codes.std(axis=1).all() and abs(np.corrcoef(codes)[0, 1]) > _FOLLOWS_TIME)


def _in_segment(kind: str, segment: Segment, column: int | None, choices: int) -> Mend:
    def inside(now: Trial) -> Floats:
        return _towards(now, column) * segment.parts(now.rows)

    return Mend(kind, inside, choices=choices, column=column, place=segment)


def _by_ranges(kind: str, column: Column, trial: Trial, output: int, choices: int) -> list[Mend]:
    """An offset for each range of the column; and for a number, a steady rise from range to range."""
    parts = column.parts(trial.rows)
    rise = (parts - parts.mean()) / (parts.std() or 1.0)
    offsets = partial(_offsets, column=output, parts=parts, centred=True)
    free = Mend(kind, offsets, max(len(np.unique(parts)) - 1, 1), choices, output, column)
    rising = replace(free, direction=lambda now: _towards(now, output) * rise, freedom=1)
    return [free, rising] if column.ordered else [free]


def _ends(column: Column, trial: Trial, output: int) -> Iterator[Segment]:
    """The two sides of the cut at which the gaps differ most. One offset then stands for many."""
    sums = _sums(trial, output, column.codes[trial.rows].astype(np.intp))
    surplus, variance = (np.cumsum(own[: column.n_bins]) for own in sums)
    if not column.ordered or len(surplus) < 2:
        return
    below = variance[:-1] / (variance[-1] + 1e-9)
    cut = int(np.argmax(np.square(surplus[:-1]) / (variance[:-1] * (1 - below) + 1)))
    for bins, share in ((range(cut + 1), below[cut]), (range(cut + 1, column.n_bins), 1 - below[cut])):
        if share <= _LARGEST_PART:
            yield Segment({column: bins})
