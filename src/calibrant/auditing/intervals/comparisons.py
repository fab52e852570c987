"""Intervals side by side on the same cases: those of several models, or before and after a repair."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from calibrant.auditing.breakdown import breakdown_values
from calibrant.auditing.intervals.audit import audit_intervals, drawn_rows, judge_claim
from calibrant.auditing.intervals.claim import Claim, complete_rows
from calibrant.auditing.intervals.coverage import CoverageTables
from calibrant.auditing.intervals.result import AuditResult, Change, Figures, Repair
from calibrant.auditing.settings import Settings
from calibrant.core.arrays import Floats, Positions
from calibrant.core.errors import InputError
from calibrant.core.rows import group_codes, one_per_row, row_hashes, take
from calibrant.core.sample import Sample
from calibrant.core.wording import quoted_listing, row_count
from calibrant.forecasts import Intervals, compare
from calibrant.tables import as_frame

MOST_MODELS = 200
_STILL_MATCHED = 0.5  # an input that leaves less of the cases in common describes the model, not the case


def audit_models(
    sample: Sample, intervals: Intervals, names: ArrayLike, settings: Settings, pit: Floats | None = None
) -> AuditResult:
    """Rank the models that `names` gives for each row by their interval score, and audit the best.

    Rows are the same case if they agree in outcome, time, group and inputs. The result's `scores` has a
    row for each model, and its `positions` are the rows of the best.
    """
    labels = one_per_row(pd.Series(names), len(sample), "compare")
    if missing := int(labels.isna().sum()):
        raise InputError(f"The model's name is missing in {row_count(missing)}. Fill it in or remove them.")
    codes, models = pd.factorize(labels.astype(str))
    if not 2 <= len(models) <= MOST_MODELS:
        raise InputError(
            f"Comparing takes 2 to {MOST_MODELS} models, and the column names {len(models):,}. "
            "Name the column that says which model made each row."
        )
    complete = np.arange(len(sample))[complete_rows(sample, intervals)]
    shared = complete[_shared_cases(sample[complete], codes[complete], len(models))]
    if not shared.size:
        raise InputError(
            f"No case was predicted by all of {quoted_listing(models)}, so they cannot "
            "be ranked fairly. To see each on its own rows, use --by."
        )
    whole = Claim(sample, intervals, settings, pit)
    claims = {name: whole[rows] for name, rows in zip(models, shared, strict=True)}
    scores = {name: claim.checks.score for name, claim in claims.items()}
    comparison = compare(scores, claims[models[0]].sample.dependence)
    table = pd.DataFrame(
        {"model": own.name, **asdict(_figures(claims[own.name])), **asdict(own)}
        for own in comparison.standings
    )
    best = np.flatnonzero(codes == models.get_loc(comparison.best.name))
    by = {name: take(values, best) for name, values in breakdown_values(sample, settings.by).items()}
    result = audit_intervals(sample[best], intervals[best], replace(settings, by=by), pit=take(pit, best))
    return replace(result, scores=table.drop(columns=["name", "score"]))


def _shared_cases(sample: Sample, model: Positions, n_models: int) -> Positions:
    """The rows of the cases that every model predicted, (models, cases)."""
    known = [values for values in (sample.y, sample.time, sample.groups) if values is not None]
    case = group_codes(row_hashes(np.column_stack(known)))
    loosely = _matched(case, model, n_models).size
    for _, values in () if sample.X is None else as_frame(sample.X).items():
        if (case.max() + 1) * n_models <= len(case) and np.bincount(case).max() <= n_models:
            break  # every case is already told apart
        finer = group_codes(case * len(case) + group_codes(row_hashes(values)))
        if _matched(finer, model, n_models).size >= _STILL_MATCHED * loosely:
            case = finer
    return _matched(case, model, n_models)


def _matched(case: Positions, model: Positions, n_models: int) -> Positions:
    """Equal cases of one model are paired with those of the others in their order."""
    turn = pd.Series(case).groupby(case * n_models + model).cumcount().to_numpy()
    unique = group_codes(case * len(case) + turn)
    rows = np.full((n_models, unique.max() + 1), -1)
    rows[model, unique] = np.arange(len(case))
    return rows[:, (rows >= 0).all(axis=0)]


def with_repair(
    result: AuditResult,
    sample: Sample,
    before: Intervals,
    after: Intervals,
    description: str,
    candidates: Sequence[Mapping[str, Any]] = (),
    *,
    kept_given: bool = False,
    updated: Intervals | None = None,
    horizon: str = "",
    random_state: int = 0,
) -> AuditResult:
    """Audit the intervals `after` a repair, on audited rows that took no part in it.

    For rows in time, `after` is what the saved repair gives with no updates, checked as far ahead as
    `horizon` says (such as "90 days"), and `updated` what it gives when it learns each outcome.
    """
    settings = Settings(result.judgement.confidence, result.judgement.tolerance, random_state)
    places = pd.Index(result.positions).get_indexer(sample.positions)
    rows = np.arange(len(sample))[complete_rows(sample, after)]
    rows = rows[places[rows] >= 0]
    places, sample = places[rows], sample[rows]
    was, now = Claim(sample, before[rows], settings), Claim(sample, after[rows], settings)

    changes = []
    for finding in result.findings:
        here = finding.segment.holds(places)
        changes.append(Change(int(here.sum()), 1 - was.checks[here].observed, 1 - now.checks[here].observed))
    scores = {"before": was.checks.score, "after": now.checks.score}
    repair = Repair(
        description=description,
        candidates=tuple(candidates),
        kept_given=kept_given,
        coverage_before=1 - was.checks.observed,
        mean_width_before=sample.dependence.mean(was.intervals.width),
        interval_score_before=was.checks.mean_score,
        comparison=compare(scores, sample.dependence, "before"),
        findings=tuple(changes),
        horizon=horizon,
        with_updates=None if updated is None else _figures(Claim(sample, updated[rows], settings)),
        ranges=CoverageTables([column[places] for column in result.columns], now.checks),
        drawn_before=drawn_rows(was),
    )
    repaired = audit_intervals(sample, now.intervals, settings)
    repaired = replace(repaired, target=result.target, source=result.source)
    return replace(result, repaired=repaired, repair=repair)


def _figures(claim: Claim) -> Figures:
    """The verdict and the main figures, with no search for where and why."""
    judgement = judge_claim(claim)[0]
    width = claim.sample.dependence.mean(claim.intervals.width)
    return Figures(len(claim), judgement.verdict, judgement.coverage, width, claim.checks.mean_score)
