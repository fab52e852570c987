"""What is recorded about one fitted model, from its forecasts of the test rows."""

import json
from dataclasses import replace
from functools import lru_cache

import numpy as np

from calibrant.auditing import coverage_by_range, judge_coverage, quick_causes
from calibrant.auditing.probabilities.audit import audit_classes
from calibrant.auditing.settings import ClassSettings
from calibrant.core.arrays import Floats, Positions
from calibrant.core.errors import InputError
from calibrant.core.sample import Sample
from calibrant.forecasts import Checks, Intervals, Probabilities
from calibrant.study.coverage import SIGNIFICANCE
from calibrant.study.methods import Forecasts
from calibrant.study.splits import Split
from calibrant.study.tasks import N_RANGES, Outcome

_judge = lru_cache(maxsize=4096)(judge_coverage)  # the same counts recur throughout a study


def outcome_of(forecasts: Forecasts, split: Split, one_real_input: bool, blocks: Positions | None) -> Outcome:
    """The figures of one task. With each test row's block, also what a ranking needs."""
    raw, test = forecasts.raw, split.test
    checks, figures = _figures(raw, test)
    outcome = {"n_train": len(split.train), "n_test": len(test), **figures}
    if forecasts.repaired is not None:
        outcome |= {f"repaired_{name}": own for name, own in _figures(forecasts.repaired, test)[1].items()}
    if blocks is not None:
        if isinstance(raw, Intervals) and raw.side != "both":
            raise InputError("A lone bound cannot be ranked against intervals. Study this model by itself.")
        outcome["block_scores"] = _block_scores(checks.score, blocks)
    if isinstance(raw, Intervals):
        outcome |= _interval_details(raw, forecasts, split)
        if one_real_input:
            ranges = coverage_by_range(np.asarray(test.X)[:, 0], ~checks.event, N_RANGES)
            if len(ranges) == N_RANGES:  # an input with few values has fewer
                outcome["range_coverage"] = json.dumps(ranges["coverage"].round(5).tolist())
    return outcome


def _figures(forecast: Intervals | Probabilities, test: Sample) -> tuple[Checks, Outcome]:
    stated = forecast.bounds if isinstance(forecast, Intervals) else forecast.proba
    if missing := int(np.isnan(stated).any(axis=1).sum()):
        kind = "interval" if isinstance(forecast, Intervals) else "probabilities"
        raise InputError(f"The model gave no {kind} for {missing:,} of {len(test):,} test rows.")
    checks = forecast.check(test)
    if isinstance(forecast, Probabilities):
        audit = audit_classes(replace(test, X=None), forecast, ClassSettings())
        return checks, {
            "p_value": audit.judgement.p_value,
            "verdict": audit.judgement.verdict,
            "log_loss": checks.mean_score,
            "brier": audit.brier,
            "accuracy": float(np.mean(forecast.prediction == test.y)),
            "causes": json.dumps([cause.kind for cause in audit.causes]),
        }
    hits = len(test) - int(checks.event.sum())
    effects = test.dependence.design_effects(checks.event, 1 - SIGNIFICANCE)
    judged = _judge(hits, len(test), forecast.level, design_effects=effects)
    return checks, {
        "hits": hits,
        "coverage": hits / len(test),
        "p_value": float(judged.p_value),
        "verdict": str(judged.verdict),
        "mean_width": float(np.mean(forecast.upper - forecast.lower)),
        "interval_score": checks.mean_score,
    }


def _interval_details(raw: Intervals, forecasts: Forecasts, split: Split) -> Outcome:
    (train, test), process = split[:2], forecasts.process
    summary = None if process is None else process.summary_
    causes = quick_causes(
        test.y,
        raw.lower,
        raw.upper,
        mean=raw.mean,
        std=raw.std,
        X=test.X,
        X_train=train.X,
        summary=summary,
        level=raw.level,
    )
    details: Outcome = {"causes": json.dumps(causes), "target_std": float(np.std(train.y))}
    if forecasts.intervals_added:
        details["intervals_added"] = 1
    if raw.mean is not None:
        details["rmse"] = float(np.sqrt(np.mean((test.y - raw.mean) ** 2)))
    if process is not None and summary is not None:
        details["noise_std"] = float(summary.noise_std)
        details["log_likelihood"] = float(process.log_marginal_likelihood_value_)
        if len(summary.length_scales) == 1:
            details["length_scale"] = float(summary.length_scales[0])
    return details


def _block_scores(scores: Floats, blocks: Positions) -> str:
    """For each block that has test rows: its number, its rows, and their mean score."""
    rows, totals = np.bincount(blocks), np.bincount(blocks, scores)
    filled = np.flatnonzero(rows).tolist()
    return json.dumps([[at, int(rows[at]), float(f"{totals[at] / rows[at]:.6g}")] for at in filled])
