"""How much better one set of tables predicts cases than another."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from calibrant.bayesnet.cases.states import GAP
from calibrant.bayesnet.cases.table import Cases
from calibrant.bayesnet.inference.batches import run_cases
from calibrant.bayesnet.model import Model
from calibrant.core.arrays import Floats

_CONFIDENCE = 0.95
WHOLE_CASE = "whole case"


def compare_scores(before: Floats, after: Floats, cases: Cases) -> dict[str, float]:
    """Mean log losses of the same cases, and the `gain` between them with a 95% interval.

    Cases that either network rules out are counted as `impossible`, and left out of the means.
    """
    finite = np.isfinite(before) & np.isfinite(after)
    impossible = cases.counts[~finite].sum()
    before, after, counts = before[finite], after[finite], cases.counts[finite]
    n = units = counts.sum()
    shares = counts / n if n else np.full(len(counts), np.nan)
    gain = shares @ (after - before)
    spread = shares @ (after - before - gain) ** 2
    if cases.groups is not None:
        totals = np.bincount(cases.groups[finite], shares * (after - before - gain))
        units = len(np.unique(cases.groups[finite]))
        spread = max(spread * (units - 1) / max(n - 1, 1), units * totals @ totals)
    reach = stdtrit(units - 1, (1 + _CONFIDENCE) / 2) * np.sqrt(spread / (units - 1)) if units > 1 else np.nan
    return {
        "n": float(n),
        "before": float(-shares @ before),
        "after": float(-shares @ after),
        "gain": float(gain),
        "low": float(gain - reach),
        "high": float(gain + reach),
        "impossible": float(impossible),
    }


def score_table(original: Model, changed: Model, cases: Cases, targets: Sequence[int]) -> pd.DataFrame:
    """`compare_scores` for whole cases, and for each target that they observe, given the other nodes."""

    def log_probabilities(seen: Cases) -> Floats:
        return np.array([run_cases(network, seen).log_probabilities for network in (original, changed)])

    whole = log_probabilities(cases)
    rows = [{"predicting": WHOLE_CASE, **compare_scores(whole[0], whole[1], cases)}]
    for node, states in zip(cases.nodes.tolist(), cases.states, strict=True):
        seen = (states != GAP) & np.isfinite(whole).all(axis=0)
        if node in targets and seen.any():
            before, after = whole[:, seen] - log_probabilities(cases.take(seen).without([node]))
            scores = compare_scores(before, after, cases.take(seen))
            rows.append({"predicting": original.layout.names[node], **scores})
    return pd.DataFrame(rows)
