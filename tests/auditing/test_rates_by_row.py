"""The parts that every kind of forecast shares, where each row promises a rate of its own."""

import numpy as np
import pandas as pd
import pytest

from calibrant.auditing.evidence import Evidence
from calibrant.auditing.findings import find_places
from calibrant.auditing.order import find_drift, find_runs
from calibrant.auditing.probabilities.places import OddsChecks
from calibrant.auditing.ranges import rate_columns
from calibrant.core.sample import Sample


def evidence_of(seed, factor, n=20_000):
    """Risks from 1% to 20% that follow `risk`, and are off by `factor(X)`."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"risk": rng.uniform(0.01, 0.2, n), "region": rng.choice(list("abcde"), n)})
    rate = X["risk"].to_numpy()
    event = rng.random(n) < rate * factor(X)
    sample = Sample.of(X, event)
    return Evidence.of(sample, OddsChecks(event, rate, np.zeros(n), sample.dependence))


def test_a_high_risk_that_was_promised_is_no_alarm():
    def alarm(evidence):
        places = find_places(evidence, 0.99, both_directions=True)
        return bool(places.fails or find_drift(evidence, False, both_directions=True) or find_runs(evidence))

    assert np.mean([alarm(evidence_of(seed, lambda X: 1, 3000)) for seed in range(60)]) <= 0.05


@pytest.mark.parametrize("factor", [0.4, 2.0])
def test_a_region_is_found_whichever_way_it_is_off(factor):
    evidence = evidence_of(0, lambda X: np.where(X["region"] == "c", factor, 1))
    finding = find_places(evidence, 0.99, both_directions=True).findings[0]
    assert finding.where == "region = c" and np.sign(finding.excess) == np.sign(factor - 1)
    assert finding.observed / finding.promised == pytest.approx(factor, rel=0.15)
    assert find_places(evidence, 0.99).fails == (factor > 1)


def test_the_table_of_rates_equals_a_group_by():
    evidence = evidence_of(0, lambda X: 1)
    plain = evidence.sample.X.assign(event=evidence.sample.y).groupby("region").mean()
    table = pd.DataFrame(rate_columns(evidence.columns[1], evidence.checks))
    assert table[["promised", "observed"]].to_numpy() == pytest.approx(plain.to_numpy())
