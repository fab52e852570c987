"""Observations, checked against a network."""

from collections.abc import Collection, Iterable, Mapping, Sized
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from calibrant.bayesnet.layout import Layout
from calibrant.bayesnet.notation import StateSet, assignment, membership, node_text, parse_evidence
from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError

EvidenceLike = Mapping[str, object] | str | None


@runtime_checkable
class _Keyed(Protocol):
    """A mapping or a pandas Series."""

    def items(self) -> Iterable[tuple[str, object]]: ...


class ImpossibleEvidenceError(InputError):
    """Observations to which the network gives probability zero."""


@dataclass(frozen=True)
class Evidence:
    """Observed states, and likelihoods with a weight for each state, by node number."""

    states: dict[int, int]
    likelihoods: dict[int, Floats]

    @property
    def nodes(self) -> list[int]:
        return [*self.states, *self.likelihoods]

    def only(self, nodes: Collection[int]) -> "Evidence":
        """The part that concerns these nodes."""
        return Evidence(
            {node: self.states[node] for node in nodes if node in self.states},
            {node: self.likelihoods[node] for node in nodes if node in self.likelihoods},
        )

    def without(self, node: int) -> "Evidence":
        """The part that concerns other nodes."""
        return self.only([other for other in self.nodes if other != node])

    def weights(self, node: int, layout: Layout) -> Floats:
        """An observed node's likelihood, which is 0 or 1 if its state is known."""
        return self.likelihoods.get(node, 1.0 * (np.arange(layout.cards[node]) == self.states.get(node)))

    def describe(self, layout: Layout) -> str:
        """As it would be typed."""
        words = [assignment(layout.names[node], layout.states[node][k]) for node, k in self.states.items()]
        for node, weights in self.likelihoods.items():
            name, states = layout.names[node], layout.states[node]
            if np.isin(weights, (0, 1)).all():
                words.append(membership(name, [states[k] for k in np.flatnonzero(weights)], states))
            else:
                words.append(f"{node_text(name)}=[{', '.join(f'{weight:g}' for weight in weights)}]")
        return ", ".join(words)


NO_EVIDENCE = Evidence({}, {})


def read_evidence(layout: Layout, evidence: EvidenceLike) -> Evidence:
    """Check a mapping from node to state, set of states or likelihood, or the same as text."""
    if evidence is None:
        return NO_EVIDENCE
    if isinstance(evidence, str):
        evidence = parse_evidence(evidence)
    if not isinstance(evidence, dict | _Keyed):
        raise InputError(f'Evidence maps nodes to states, as in {{"Smoker": "yes"}}; got {evidence!r}.')
    states, likelihoods = {}, {}
    for name, observed in evidence.items():
        node = layout.node(name)
        if isinstance(observed, str):
            states[node] = layout.state(node, observed)
            continue
        if isinstance(observed, set | frozenset):
            observed = StateSet(tuple(map(str, observed)))
        if isinstance(observed, Sized):
            likelihoods[node] = _likelihood(layout, node, observed)
        elif len(possible := layout.states_in(node, observed)) == 1:
            states[node] = possible[0]
        else:
            likelihoods[node] = np.bincount(possible, minlength=layout.cards[node]).astype(float)
    return Evidence(states, likelihoods)


def _likelihood(layout: Layout, node: int, observed: Sized) -> Floats:
    states = layout.states[node]
    if isinstance(observed, _Keyed):
        by_state = {layout.state(node, state): weight for state, weight in observed.items()}
        observed = [by_state.get(k, 0.0) for k in range(len(states))]
    try:
        weights = np.array(observed, dtype=float)
    except (TypeError, ValueError):
        weights = np.empty(0)
    if weights.shape != (len(states),) or not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        raise InputError(
            f"A likelihood for {layout.names[node]!r} needs {len(states)} weights, one for each of "
            f"{', '.join(states)}, none negative and not all zero; got {observed!r}."
        )
    return weights
