"""Questions about one case: what explains it, what to observe next, and what each finding does."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import entr

from calibrant.bayesnet.evidence import NO_EVIDENCE, Evidence
from calibrant.bayesnet.inference.engine import Query
from calibrant.bayesnet.inference.explanation import most_probable_entries
from calibrant.bayesnet.inference.posteriors import marginals, posterior
from calibrant.bayesnet.model import Model
from calibrant.bayesnet.notation import as_names, assignment
from calibrant.core.errors import InputError
from calibrant.core.results import Record, Reportable

# A finding is in conflict when the others make it this many times less likely than it was without them.
_CONFLICTING = 2.0


@dataclass(frozen=True)
class Explanation(Record, Reportable):
    """The `states` that are most probable together, and their `probability` given the `evidence`."""

    report_page: ClassVar[str] = "bayesnet.questions:explanation_page"

    evidence: str
    states: dict[str, str]
    probability: float
    log_probability: float


@dataclass(frozen=True, eq=False)
class FindingsResult(Record, Reportable):
    """How the findings take the probability of an `event` from its `prior` to its `probability`.

    `findings` has a row for each, strongest first: the probability `without` it, the `change` that it makes
    and that change in log-odds (`weight`), the probability given it `alone`, its own chance before any
    finding (`expected`) and given the others (`expected_from_others`), and whether it `conflicts` with them.
    `conflict` is log(Π P(finding) / P(all findings)), which is above zero when they fit together badly.
    """

    report_page: ClassVar[str] = "bayesnet.questions:findings_page"

    event: str
    prior: float
    probability: float
    conflict: float
    findings: pd.DataFrame


def most_probable(network: Model, evidence: Evidence, nodes: str | Sequence[str] | None) -> Explanation:
    """See `Network.most_probable`."""
    layout = network.layout
    log_evidence = Query(network, (), evidence).run().log_probability
    if nodes is None:
        entries, log_joint = most_probable_entries(network, evidence)
        likeliest = map(layout.own_state, entries.tolist())
        states = {name: state for name, state in likeliest if layout.index[name] not in evidence.states}
        logarithm = min(log_joint - log_evidence, 0.0)
    else:
        names = as_names(nodes)
        joint = posterior(network, names, evidence)
        best = joint.idxmax()
        states = dict(zip(names, best if len(names) > 1 else [best], strict=True))
        logarithm = math.log(joint.max())
    return Explanation(evidence.describe(layout), states, math.exp(logarithm), logarithm)


def value_of_information(
    network: Model, target: str, evidence: Evidence, candidates: Sequence[str] | None
) -> pd.DataFrame:
    """See `Network.value_of_information`."""
    layout = network.layout
    node = layout.node(target)
    if node in evidence.states:
        raise InputError(f"{target!r} is observed, so there is nothing to learn about it. Name another node.")
    belief = Query(network, (node,), evidence).run().posterior
    others = evidence.without(node)
    joint = np.zeros((len(belief), layout.state_starts[-1]))  # the target's state, by each state of each node
    for state in np.flatnonzero(belief).tolist():
        supposed = Evidence({**others.states, node: state}, others.likelihoods)
        joint[state] = belief[state] * marginals(network, supposed).probabilities

    starts, entropy = layout.state_starts[:-1], entr(belief).sum()
    left = np.add.reduceat(entr(joint).sum(axis=0) - entr(joint.sum(axis=0)), starts)
    information = np.where(entropy - left > 1e-12, entropy - left, 0.0)
    overturned = joint.max(axis=0) > joint[belief.argmax()] * (1 + 1e-9)
    table = pd.DataFrame(
        {
            "node": layout.names,
            "bits": information / math.log(2),
            "share": information / entropy if entropy > 0 else 0.0,
            "changes_answer": np.add.reduceat(joint.sum(axis=0) * overturned, starts),
            "chance_right": np.add.reduceat(joint.max(axis=0), starts),
        }
    )
    names = layout.names if candidates is None else as_names(candidates)
    chosen = sorted({layout.node(name) for name in names} - {node, *evidence.states})
    return table.iloc[chosen].sort_values("bits", ascending=False, kind="stable", ignore_index=True)


def weigh_findings(network: Model, target: str, state: str | None, evidence: Evidence) -> FindingsResult:
    """See `Network.weigh_findings`."""
    layout = network.layout
    node = layout.node(target)
    if not evidence.nodes or node in evidence.states:
        raise InputError(f"Give one or more findings as evidence, on other nodes than {target!r}.")
    whole = Query(network, (node,), evidence).run()
    chosen = int(whole.posterior.argmax()) if state is None else layout.state(node, state)
    rows, conflict = [], -whole.log_probability
    for finding in evidence.nodes:
        own = evidence.only([finding])
        alone = Query(network, (node,), own).run()
        rest = Query(network, (node,), evidence.without(finding)).run()
        expected, from_others = alone.log_probability, whole.log_probability - rest.log_probability
        conflict += expected
        rows.append(
            {
                "finding": own.describe(layout),
                "without": rest.posterior[chosen],
                "change": whole.posterior[chosen] - rest.posterior[chosen],
                "weight": _log_odds_ratio(whole.posterior, rest.posterior, chosen),
                "alone": alone.posterior[chosen],
                "expected": math.exp(expected),
                "expected_from_others": math.exp(from_others),
                "conflicts": expected - from_others > math.log(_CONFLICTING),
            }
        )
    return FindingsResult(
        event=assignment(target, layout.states[node][chosen]),
        prior=float(Query(network, (node,), NO_EVIDENCE).run().posterior[chosen]),
        probability=float(whole.posterior[chosen]),
        conflict=conflict,
        findings=pd.DataFrame(sorted(rows, key=lambda row: -abs(row["weight"]))),
    )


def _log_odds_ratio(after: np.ndarray, before: np.ndarray, state: int) -> float:
    """Infinite where a finding settles the matter, and zero where it was settled without it."""
    above = after[state] * np.delete(before, state).sum()
    below = before[state] * np.delete(after, state).sum()
    with np.errstate(divide="ignore"):
        return 0.0 if math.isclose(above, below, rel_tol=1e-12) else float(np.log(above) - np.log(below))
