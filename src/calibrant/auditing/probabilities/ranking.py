"""Several forecasters of the same rows, ranked by Brier score with paired tests."""

from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
import pandas as pd

from calibrant.auditing.probabilities.audit import claim_of
from calibrant.auditing.probabilities.scores import score
from calibrant.auditing.probabilities.verdict import judge
from calibrant.auditing.settings import ClassSettings
from calibrant.core.arrays import Floats
from calibrant.core.sample import Sample
from calibrant.forecasts import Probabilities, compare
from calibrant.stats.estimates import holm


def rank_forecasters(
    sample: Sample, forecasts: Mapping[str, Probabilities], settings: ClassSettings
) -> pd.DataFrame:
    """A row for each, the best first, with its scores on its own `n` rows.

    Forecasters with gaps are compared pair by pair on the rows that both have, so that skipping hard days
    gains nothing. `difference`, its limits and `p_value` set each against the best on `n_shared` rows.
    """
    figures, errors = {}, {}
    for name, stated in forecasts.items():
        claim, _ = claim_of(sample, stated, settings)
        judgement = judge(claim.questions, settings.confidence, claim.tolerance)
        quality = score(claim.stated.proba, claim.truth, claim.sample.dependence)
        figures[name] = {"model": name, "n": len(claim), "verdict": judgement.verdict, **asdict(quality)}
        squares = np.square(stated.proba[:, 1] - (stated.truth(sample.y) == 1))
        errors[name] = np.where(pd.isna(sample.y), np.nan, squares)

    def against(name: str, other: str) -> dict[str, float]:
        shared = ~np.isnan(errors[name] + errors[other])
        pair = {own: errors[own][shared] for own in (name, other)}
        return {"n_shared": int(shared.sum())} | asdict(compare(pair, sample.dependence[shared], other)[name])

    def mean_lead(name: str) -> float:
        return float(np.nanmean([_difference(errors[name], other, sample) for other in errors.values()]))

    ranked = sorted(errors, key=mean_lead)
    table = pd.DataFrame([figures[name] | against(name, ranked[0]) for name in ranked])
    # The best was picked by the same rows, so every pair that it won counts as a test.
    table.loc[1:, "p_value"] = np.minimum(holm(table["p_value"][1:]) * len(ranked) / 2, 1.0)
    return table.drop(columns=["name", "score", "relative"])


def _difference(first: Floats, second: Floats, sample: Sample) -> float:
    shared = ~np.isnan(first + second)
    return sample.dependence[shared].mean((first - second)[shared])
