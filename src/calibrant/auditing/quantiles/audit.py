"""The audit of a table of forecasts: scores, one verdict, where, why, and which model is best."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from calibrant.auditing.error_budget import ERROR_BUDGET
from calibrant.auditing.quantiles.causes import ModelCause, find_causes
from calibrant.auditing.quantiles.coverage import FAILURES, find_lean, judge_claim, judge_level, worst
from calibrant.auditing.quantiles.fan import fan_of
from calibrant.auditing.quantiles.places import Shortfall, find_shortfalls
from calibrant.auditing.quantiles.ranking import rank_models
from calibrant.auditing.quantiles.result import ForecastAudit, ModelAudit
from calibrant.auditing.quantiles.scores import forecast_scores, mean_scores, series_units
from calibrant.auditing.quantiles.trial import Trial
from calibrant.auditing.verdict import Verdict
from calibrant.core.wording import nominal
from calibrant.forecasts.checks import TOLERANCE
from calibrant.forecasts.claims import claims_of, main_claim
from calibrant.forecasts.layouts.table import ForecastTable

_HORIZONS_WITH_LIMITS = 30


def audit_quantiles(
    table: ForecastTable,
    *,
    by: Sequence[str] = (),
    level: float | None = None,
    confidence: float = 0.99,
    tolerance: float | None = None,
    explain: bool = True,
    seed: int = 0,
) -> ForecastAudit:
    """Audit forecasts that all have outcomes. Without `explain`, only judge and score them.

    `level` picks the level of headlines and findings. `tolerance` is the error in coverage that does not
    matter there; other levels get the same share of their misses.
    """
    unit = series_units(table)
    claims = claims_of(table.quantiles)
    share = TOLERANCE if tolerance is None or not claims else tolerance / main_claim(claims, level).rate
    rows = dict(table.rows_by_model())
    whole = Trial(table, unit)
    trials = {name: whole[own] if len(rows) > 1 else whole for name, own in rows.items()}
    scores, main_covered = forecast_scores(table, unit), np.full(len(table), np.nan)
    wis = scores["wis"].to_numpy()

    models: list[ModelAudit] = []
    findings: list[Shortfall] = []
    causes: list[ModelCause] = []
    for name, trial in trials.items():
        mean_wis = float(wis[rows[name]].mean())
        model = _judge_model(name, trial, mean_wis, level, confidence, share, (1 - confidence) / len(trials))
        if (members := trial.table.members) is not None and members.sizes.any():
            model = replace(model, rank_histogram=members.rank_histogram(trial.table.y, seed))
        if model.main:
            main_covered[rows[name]] = trial.outcomes(model.main.claim).covered
        if model.main and explain:
            budget = ERROR_BUDGET["findings"] / len(trials)
            places = find_shortfalls(name, trial, model.main.claim, by, share, budget)
            failed = model.verdict in FAILURES or bool(places) or model.main.alarming
            found = find_causes(name, trial, failed, len(trials), seed)
            model = replace(model, verdict=_explained_verdict(model, places, found))
            findings, causes = findings + places, causes + found
        models.append(model)

    verdict = worst([model.verdict for model in models if model.levels])
    models.sort(key=lambda model: _interest(model, verdict, causes, findings))
    first = models[0]
    causes.sort(key=lambda cause: (cause.model != first.name, -(cause.share or 0)))
    findings.sort(key=lambda place: (place.model != first.name, -place.excess))

    brief = scores[["wis", "scaled_wis"]].assign(coverage=main_covered)
    horizon = pd.Series(pd.to_numeric(table.horizon, downcast="integer"))
    by_horizon = mean_scores(table, brief, {"horizon": horizon})
    series = pd.Series(pd.Categorical.from_codes(table.series, pd.RangeIndex(len(table.series_names))))
    by_series = mean_scores(table, brief, {"series": series})
    by_series = by_series.sort_values(["coverage", "scaled_wis"], ascending=[True, False], ignore_index=True)
    worst_series = int(by_series["series"][by_series["model"] == first.name].iloc[0])
    by_series["series"] = table.series_names[by_series["series"].to_numpy(int)]
    for claim in claims:
        side = "" if claim.side == "both" else f"_{claim.side}"
        scores[f"coverage_{nominal(claim.level)[:-1]}{side}"] = whole.outcomes(claim).covered
    taken = {"model", "n", *scores}
    columns = {
        f"by_{name}" if name in taken else name: table.keys.get(name, horizon)
        for name in by
        if not name == table.layout.model == "model"
    }
    result = ForecastAudit(
        n=len(table),
        verdict=verdict,
        models=models,
        scores=mean_scores(table, scores, columns),
        by_horizon=by_horizon,
        by_series=by_series,
        findings=findings,
        causes=causes,
        layout=table.layout.name,
        target=table.layout.target or "outcome",
        by=tuple(columns),
    )
    if not explain:
        return result
    return replace(
        result,
        ranking=rank_models(table, unit),
        by_horizon=_with_limits(by_horizon, trials[first.name], first, confidence),
        fan=fan_of(trials[first.name], first.main.claim if first.main else None, worst_series),
    )


def _judge_model(
    name: str, trial: Trial, wis: float, level: float | None, confidence: float, tolerance: float, risk: float
) -> ModelAudit:
    # The main level has a model's whole risk, and the other levels and the lean share as much again. Nested
    # intervals fail together, so the total stays far below the sum.
    claims = trial.claims
    first = main_claim(claims, level) if claims else None
    levels = [
        judge_level(trial, claim, confidence, tolerance, risk if claim == first else risk / len(claims))
        for claim in claims
    ]
    lean = find_lean(trial)
    verdicts = [own.verdict for own in levels]
    if lean and abs(lean.excess) > tolerance and lean.p_value <= risk / (len(claims) + 1):
        verdicts.append("biased")
    main = None if first is None else levels[claims.index(first)]
    return ModelAudit(name, len(trial.table), trial.overlap.n_dates, worst(verdicts), wis, levels, main, lean)


def _explained_verdict(model: ModelAudit, places: list[Shortfall], causes: list[ModelCause]) -> Verdict:
    """The verdict, in the light of where and why.

    A probable shortfall is established once a test has shown where it lies. Intervals that miss because they
    stand in the wrong place are biased, not too narrow.
    """
    located = places or any(cause.kind == "horizon" for cause in causes)
    if model.verdict == "inconclusive" and model.main and model.main.alarming and located:
        return "overconfident"
    misplaced = model.verdict in FAILURES and model.lean and causes and causes[0].kind == "bias"
    return "biased" if misplaced else model.verdict


def _interest(
    model: ModelAudit, verdict: Verdict, causes: list[ModelCause], findings: list[Shortfall]
) -> tuple[bool, bool, float, bool, float]:
    """Sorts first the model that shows the overall verdict and has the most to gain."""
    share = max((cause.share or 0.0 for cause in causes if cause.model == model.name), default=0.0)
    sound = all(place.model != model.name for place in findings)
    gap = model.main.judgement.coverage - model.main.claim.level if model.main else 0.0
    if model.verdict not in FAILURES and model.main and model.main.alarming:
        share = 1 - gap
    return not model.levels, model.verdict != verdict, -share, sound, gap


def _with_limits(table: pd.DataFrame, trial: Trial, model: ModelAudit, confidence: float) -> pd.DataFrame:
    """Confidence limits for one model's coverage, at evenly spread horizons if there are many."""
    limits = np.full((len(table), 2), np.nan)
    if model.main:
        outcomes = trial.outcomes(model.main.claim)
        own = np.flatnonzero((table["model"] == model.name) & table["coverage"].notna())
        for row in own[:: -(-len(own) // _HORIZONS_WITH_LIMITS)]:
            inside = trial.table.horizon == table["horizon"].iloc[row]
            judged = judge_claim(trial, outcomes, (inside, trial.overlap[inside]), confidence, TOLERANCE)
            ties = table["coverage"].iloc[row] - judged.coverage
            limits[row] = judged.low + ties, min(judged.high + ties, 1.0)
    return table.assign(low=limits[:, 0], high=limits[:, 1])
