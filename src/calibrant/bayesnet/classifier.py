"""A network as a model of one node, in the form that audits, repairs and saved files take."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from calibrant.bayesnet.cases.states import intervals_of
from calibrant.bayesnet.cases.table import Cases, encode_cases
from calibrant.bayesnet.inference.batches import run_cases
from calibrant.bayesnet.model import Model, Node
from calibrant.core.arrays import Floats
from calibrant.core.rows import Inputs
from calibrant.forecasts import Probabilities
from calibrant.tables import as_frame
from calibrant.tables.words import Kind


@dataclass(frozen=True, eq=False)
class NodePredictor:
    """The posterior of the `target`, given the columns in `inputs`. The other fields are the network."""

    names: list[str]
    states: list[list[str]]
    parents: list[list[str]]
    levels: list[list[float]]
    aliases: list[dict[str, str]]
    tables: list[Floats]
    target: str
    inputs: dict[str, Kind | None]
    named: bool = True
    level: float | None = None

    @classmethod
    def of(cls, network: Model, target: str, observed: list[str]) -> Self:
        """`observed` are the nodes that cases have columns for."""
        nodes = list(network.nodes.values())
        return cls(
            names=list(network.nodes),
            states=[list(node.states) for node in nodes],
            parents=[list(node.parents) for node in nodes],
            levels=[list(node.levels) for node in nodes],
            aliases=[dict(node.aliases) for node in nodes],
            tables=[node.table for node in nodes],
            target=target,
            inputs={name: None if intervals_of(network.nodes[name]) else "text" for name in observed},
        )

    @cached_property
    def network(self) -> Model:
        return Model(
            Node(*part, levels=self.levels[k], aliases=self.aliases[k])
            for k, part in enumerate(zip(self.names, self.states, self.tables, self.parents, strict=True))
        )

    def predict_forecast(self, X: Inputs, level: float | None = None) -> Probabilities:
        """The posterior in each row."""
        cases = encode_cases(self.network, as_frame(X)[list(self.inputs)])
        return node_forecast(self.network, cases, self.network.layout.node(self.target))


def node_forecast(network: Model, cases: Cases, node: int) -> Probabilities:
    """A node's posterior in each case, from the other nodes."""
    batch = run_cases(network, cases.without([node]), [node]).checked()
    return Probabilities(batch.per_case.T, np.array(network.layout.states[node], dtype=object))
