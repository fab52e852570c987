"""How a posterior depends on each parameter when the rest of its row varies in proportion."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from calibrant.bayesnet.evidence import Evidence, EvidenceLike, read_evidence
from calibrant.bayesnet.inference.engine import SMALLEST_SAFE, Propagation, Query
from calibrant.bayesnet.limits import check_memory
from calibrant.bayesnet.model import Model
from calibrant.bayesnet.notation import assignment, probability_text
from calibrant.core.errors import InputError
from calibrant.core.jit import compiled
from calibrant.core.results import Reportable, plain

if TYPE_CHECKING:
    from calibrant.bayesnet.network import Network

_BYTES_PER_NAMED_PARAMETER = 400


@dataclass(frozen=True)
class Lines:
    """P(event, e) and P(e) as lines in each parameter, both divided by the present P(e).

    Moving a parameter by d gives the posterior (posterior + joint · d) / (1 + evidence · d).
    """

    posterior: float
    joint: np.ndarray
    evidence: np.ndarray

    def at(self, entries: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """The posterior after each move; NaN where the move makes the evidence impossible."""
        below = 1 + self.evidence[entries] * moves
        return (self.posterior + self.joint[entries] * moves) / np.where(below > 1e-9, below, np.nan)


def slopes(
    query: Query, run: Propagation, weights: np.ndarray, shares: np.ndarray | None = None
) -> np.ndarray:
    """The slope of Σ weights · P(targets, e) / present P(e) in every parameter.

    The rest of a row takes up a move in proportion to `shares`, by default the entries themselves.
    """
    network, layout = query.network, query.network.layout
    gradient = np.zeros(layout.size)
    gradient[query.entries] = run.gradient(weights, at_zeros=True)
    if shares is None:
        shares = network.values.view()
    shares.flags.writeable = False  # one compiled version serves both cases
    _covary(gradient, shares, query.plan.nodes, layout.offsets, layout.cards)
    return gradient


def lines(query: Query, run: Propagation, event: np.ndarray, shares: np.ndarray | None = None) -> Lines:
    """The sensitivity functions of an event, given as ones and zeros over the targets' states."""
    joint = slopes(query, run, event, shares)
    return Lines(float(run.posterior @ event), joint, slopes(query, run, np.ones(len(event)), shares))


@compiled()
def _covary(
    gradient: np.ndarray, shares: np.ndarray, nodes: np.ndarray, offsets: np.ndarray, cards: np.ndarray
) -> None:
    """Subtract from each entry's derivative the weighted mean of the others in its row, in place.

    Sums over the others are built from both ends, since a total less the entry would cancel near 1.
    """
    for node in nodes:
        length = cards[node]
        after = np.zeros((length + 1, 3), np.float64)
        for first in range(offsets[node], offsets[node + 1], length):
            for k in range(length - 1, -1, -1):
                after[k, 0] = after[k + 1, 0] + shares[first + k]
                after[k, 1] = after[k + 1, 1] + shares[first + k] * gradient[first + k]
                after[k, 2] = after[k + 1, 2] + gradient[first + k]
            mass = weighted = plain = 0.0
            for k in range(length):
                own = gradient[first + k]
                if mass + after[k + 1, 0] > 0:
                    others = (weighted + after[k + 1, 1]) / (mass + after[k + 1, 0])
                else:  # an entry of 1: the zeros beside it share equally
                    others = (plain + after[k + 1, 2]) / (length - 1) if length > 1 else own
                gradient[first + k] = own - others
                mass += shares[first + k]
                weighted += shares[first + k] * own
                plain += own


def derivatives(network: Model, target: str, state: str, evidence: Evidence) -> pd.Series:
    """See `Network.derivatives`."""
    names = _names(network)[0].categories
    query, run, event = _propagate(network, target, state, evidence)
    gradient = slopes(query, run, event - run.posterior @ event)
    return pd.Series(_without_rounding(query, gradient), names.view(), name="derivative", copy=False)


def sensitivity(network: Model, target: str, state: str, evidence: Evidence) -> pd.DataFrame:
    """See `Network.sensitivity`."""
    parameter_names, node_names = _names(network)
    query, run, event = _propagate(network, target, state, evidence)
    found = lines(query, run, event)
    derivative = _without_rounding(query, found.joint - found.posterior * found.evidence)
    moving = derivative != 0
    steep = np.flatnonzero(moving)
    order = np.concatenate([steep[np.argsort(-np.abs(derivative[steep]))], np.flatnonzero(~moving)])
    # Only the ratio of the two lines matters, so an unrepresentable P(e) is scaled to one.
    scale = np.exp(run.log_probability) if abs(run.log_probability) < -np.log(SMALLEST_SAFE) else 1.0
    value, alpha, gamma = network.values[order], scale * found.joint[order], scale * found.evidence[order]
    nodes = network.layout.node_of_entry[order]
    columns = {
        "parameter": pd.Categorical.from_codes(order, dtype=parameter_names, validate=False),
        "node": pd.Categorical.from_codes(nodes, dtype=node_names, validate=False),
        "value": value,
        "derivative": derivative[order],
        "alpha": alpha,
        "beta": scale * found.posterior - alpha * value,
        "gamma": gamma,
        "delta": scale - gamma * value,
    }
    return pd.DataFrame(columns, copy=False)


def tipping_points(network: Model, target: str, evidence: Evidence) -> pd.DataFrame:
    """See `Network.tipping_points`."""
    layout, values = network.layout, network.values
    node = layout.node(target)
    query = Query(network, (node,), evidence)
    run = query.run()
    leader = int(run.posterior.argmax())
    states = np.arange(len(run.posterior))
    evidence_slope = slopes(query, run, np.ones(len(states)))
    # The nearest crossing below the present value (row 0) and above it (row 1), and who takes over.
    distance = np.full((2, layout.size), np.inf)
    successor = np.zeros((2, layout.size), dtype=int)
    for rival in np.delete(states, leader):
        gain = _without_rounding(query, slopes(query, run, 1.0 * (states == rival) - (states == leader)))
        entries = np.flatnonzero(gain)
        move = (run.posterior[leader] - run.posterior[rival]) / gain[entries]
        side = (gain[entries] > 0).astype(int)
        crossing = values[entries] + move
        nearer = (crossing > 1e-12) & (crossing < 1 - 1e-12) & (1 + evidence_slope[entries] * move > 1e-12)
        nearer &= np.abs(move) < distance[side, entries]
        distance[side[nearer], entries[nearer]] = np.abs(move[nearer])
        successor[side[nearer], entries[nearer]] = rival
    side, entries = np.nonzero(np.isfinite(distance))
    change = (2 * side - 1) * distance[side, entries]
    table = pd.DataFrame(
        {
            "parameter": _names(network)[0].categories[entries],
            "value": values[entries],
            "tipping_point": values[entries] + change,
            "change": change,
            "new_state": np.array(layout.states[node], dtype=object)[successor[side, entries]],
        }
    )
    return table.sort_values("change", key=np.abs, kind="stable", ignore_index=True)


def _propagate(
    network: Model, target: str, state: str, evidence: Evidence
) -> tuple[Query, Propagation, np.ndarray]:
    node = network.layout.node(target)
    event = np.zeros(network.layout.cards[node])
    event[network.layout.state(node, state)] = 1
    query = Query(network, (node,), evidence)
    return query, query.run(), event


def _without_rounding(query: Query, gradient: np.ndarray) -> np.ndarray:
    """Tables that the evidence cuts off from the target get exactly zero."""
    for node in query.plan.cut_off_nodes:
        gradient[query.network.layout.span(node)] = 0
    return gradient


def _names(network: Model) -> tuple[pd.CategoricalDtype, pd.CategoricalDtype]:
    """The names of all parameters and nodes, made once for a layout."""
    layout = network.layout
    if "names" not in layout.cache:
        task = f"A table of {layout.size:,} parameters"
        check_memory(task, _BYTES_PER_NAMED_PARAMETER * layout.size, network.memory_limit_gb)
        layout.cache["names"] = tuple(
            pd.CategoricalDtype(pd.Index(names, dtype=object)) for names in (layout.labels(), layout.names)
        )
    return layout.cache["names"]


@dataclass(frozen=True, eq=False)
class SensitivityResult(Reportable):
    """`parameters` holds the rows of `Network.sensitivity` whose derivative is not zero."""

    report_page: ClassVar[str] = "bayesnet.pages:sensitivity_page"
    summary_page: ClassVar[str] = "bayesnet.sensitivity:sensitivity_summary"

    network: "Network"
    query: str
    target: str
    observed: tuple[str, ...]
    probability: float
    most_probable_state: str
    parameters: pd.DataFrame
    tipping_points: pd.DataFrame

    def to_dict(self, top: int | None = None) -> dict[str, Any]:
        """Plain data, with the `top` rows of each table."""
        return {
            "query": self.query,
            "probability": self.probability,
            "most_probable_state": self.most_probable_state,
            "n_parameters": self.network.layout.size,
            "n_influential": len(self.parameters),
            "parameters": plain(self.parameters.iloc[:top]),
            "tipping_points": plain(self.tipping_points.iloc[:top]),
        }


def analyse_sensitivity(
    network: "Network", target: str, state: str | None = None, evidence: EvidenceLike = None
) -> SensitivityResult:
    """Which table entries a posterior depends on, and where its most probable state changes.

    Parameters
    ----------
    network, target, state, evidence
        The posterior P(target=state | evidence). The state is the most probable one by default.

    Examples
    --------
    >>> from calibrant.bayesnet import Network, Node
    >>> rain = Node("Rain", ["yes", "no"], [0.2, 0.8])
    >>> wet = Node("Wet", ["yes", "no"], [[0.9, 0.1], [0.15, 0.85]], parents=["Rain"])
    >>> analyse_sensitivity(Network([rain, wet]), "Rain", "yes", "Wet=yes").parameters["node"].iloc[0]
    'Wet'
    """
    if not isinstance(target, str):
        raise InputError(f"Name one node as the target; got {target!r}.")
    layout = network.layout
    posterior = network.query(target, evidence)
    state = str(posterior.idxmax() if state is None else state)
    table = network.sensitivity(target, state, evidence)
    observed = read_evidence(layout, evidence)
    return SensitivityResult(
        network,
        probability_text(assignment(target, state), observed.describe(layout)),
        target,
        tuple(layout.names[node] for node in observed.nodes),
        float(posterior[state]),
        str(posterior.idxmax()),
        table[table["derivative"] != 0],
        network.tipping_points(target, evidence),
    )
