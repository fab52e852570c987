"""A discrete Bayesian network and the questions that it answers.

The methods import their work when called, so that reading a file needs neither pandas nor Numba.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from calibrant.bayesnet.evidence import EvidenceLike, read_evidence
from calibrant.bayesnet.explicit import explicit_nodes
from calibrant.bayesnet.formats.files import Source, parse_file, write_network
from calibrant.bayesnet.limits import MEMORY_LIMIT_GB
from calibrant.bayesnet.model import Model, Node
from calibrant.core.files import PathLike

if TYPE_CHECKING:
    import pandas as pd

    from calibrant.bayesnet.diagnosis import Explanation, FindingsResult
    from calibrant.bayesnet.inference.posteriors import Marginals
    from calibrant.bayesnet.inspection import Differences
    from calibrant.core.rows import Inputs


class Network(Model):
    """An immutable discrete Bayesian network.

    Parameters
    ----------
    nodes
        The nodes, in any order. Rows that miss a sum of one only by rounding are normalised.
    name
        The name that files and reports show.
    memory_limit_gb
        Inference that would need more memory than this is refused before it starts.

    Examples
    --------
    >>> rain = Node("Rain", ["yes", "no"], [0.2, 0.8])
    >>> wet = Node("Wet", ["yes", "no"], [[0.9, 0.1], [0.15, 0.85]], parents=["Rain"])
    >>> Network([rain, wet]).query("Rain", "Wet=yes").round(2).to_dict()
    {'yes': 0.6, 'no': 0.4}
    """

    source: Source | None = None
    """The file that the network was read from."""

    def query(self, target: str | Sequence[str], evidence: EvidenceLike = None) -> "pd.Series":
        """The posterior of a node by state, or the joint posterior of a list of nodes.

        Parameters
        ----------
        target
            A node, or a list of nodes.
        evidence
            What is observed: a mapping of node to state, or text such as "Pain=rest, Age!=young".

        Examples
        --------
        >>> net = read_network("examples/chest-pain.net")
        >>> net.query("ECG", "Angina=yes").round(2).tolist()
        [0.68, 0.32]
        """
        from calibrant.bayesnet.inference.posteriors import posterior

        return posterior(self, target, read_evidence(self.layout, evidence))

    def marginals(self, evidence: EvidenceLike = None) -> "Marginals":
        """The posterior of every node, as a mapping of node to Series. `evidence` is as for `query`.

        Examples
        --------
        >>> net = read_network("examples/chest-pain.net")
        >>> net.marginals("Angina=yes")["ECG"].round(2).tolist()
        [0.68, 0.32]
        """
        from calibrant.bayesnet.inference.posteriors import marginals

        return marginals(self, read_evidence(self.layout, evidence))

    def evidence_probability(self, evidence: EvidenceLike, *, log: bool = False) -> float:
        """P(evidence), which is zero for impossible evidence. Its natural `log` never underflows.

        `evidence` is as for `query`.
        """
        from calibrant.bayesnet.inference.engine import Propagation, Query

        query = Query(self, (), read_evidence(self.layout, evidence))
        logarithm = Propagation(query, self.values).log_probability
        return logarithm if log else float(np.exp(logarithm))

    def posteriors(self, cases: "Inputs", targets: str | Sequence[str] | None = None) -> "pd.DataFrame":
        """Each case's posteriors, with a column for each node and state.

        Parameters
        ----------
        cases
            A table of state names with a column for each observed node, and gaps anywhere.
        targets
            The nodes to predict from the other columns; their own columns are not used. One name gives a
            column for each state. By default every node is given, and an observed state has probability 1.

        Examples
        --------
        >>> rain = Node("Rain", ["yes", "no"], [0.2, 0.8])
        >>> wet = Node("Wet", ["yes", "no"], [[0.9, 0.1], [0.15, 0.85]], parents=["Rain"])
        >>> Network([rain, wet]).posteriors({"wet": ["Yes", None]}, "Rain")["yes"].round(2).tolist()
        [0.6, 0.2]
        """
        from calibrant.bayesnet.inference.batches import posteriors

        return posteriors(self, cases, targets)

    def log_likelihoods(self, cases: "Inputs") -> "pd.Series":
        """The natural logarithm of each case's probability, which is -inf for an impossible case.

        The `cases` are as for `posteriors`.
        """
        from calibrant.bayesnet.inference.batches import log_likelihoods

        return log_likelihoods(self, cases)

    def sample(self, n: int, *, missing: float = 0.0, random_state: int | None = 0) -> "pd.DataFrame":
        """`n` cases drawn with the seed `random_state`, with the share `missing` of the cells left empty.

        Examples
        --------
        >>> net = read_network("examples/chest-pain.net")
        >>> len(net.sample(100, missing=0.2))
        100
        """
        from calibrant.bayesnet.sampling import sample

        return sample(self, n, missing, random_state)

    def most_probable(
        self, evidence: EvidenceLike = None, nodes: str | Sequence[str] | None = None
    ) -> "Explanation":
        """The most probable explanation: the likeliest joint state of `nodes`, or of all unobserved ones.

        `evidence` is as for `query`.
        """
        from calibrant.bayesnet.diagnosis import most_probable

        return most_probable(self, read_evidence(self.layout, evidence), nodes)

    def value_of_information(
        self, target: str, evidence: EvidenceLike = None, candidates: Sequence[str] | None = None
    ) -> "pd.DataFrame":
        """What observing each node, or each of `candidates`, would tell about the target; best first.

        The columns are the mutual information in `bits`, its `share` of the target's entropy, the chance
        that the observation `changes_answer` (the most probable state), and the `chance_right` afterwards.
        `evidence` is as for `query`.
        """
        from calibrant.bayesnet.diagnosis import value_of_information

        return value_of_information(self, target, read_evidence(self.layout, evidence), candidates)

    def weigh_findings(
        self, target: str, state: str | None = None, evidence: EvidenceLike = None
    ) -> "FindingsResult":
        """Which findings drove the posterior of a state (by default the likeliest), and which conflict.

        `evidence` is as for `query`.
        """
        from calibrant.bayesnet.diagnosis import weigh_findings

        return weigh_findings(self, target, state, read_evidence(self.layout, evidence))

    def intervene(self, settings: EvidenceLike) -> "Network":
        """The network in which nodes are set from outside, do(A=a): each loses its parents.

        Unlike an observation, this says nothing about a node's causes. Weights give a distribution.

        Examples
        --------
        >>> rain = Node("Rain", ["yes", "no"], [0.2, 0.8])
        >>> wet = Node("Wet", ["yes", "no"], [[0.9, 0.1], [0.15, 0.85]], parents=["Rain"])
        >>> Network([rain, wet]).intervene("Wet=yes").query("Rain").round(2).to_dict()
        {'yes': 0.2, 'no': 0.8}
        """
        chosen, nodes = read_evidence(self.layout, settings), list(self.nodes.values())
        for node in chosen.nodes:
            weights = chosen.weights(node, self.layout)
            nodes[node] = replace(nodes[node], table=weights / weights.sum(), parents=())
        return self._rebuilt(nodes)

    def table(self, node: str) -> "pd.DataFrame":
        """A node's table, with a row for each combination of its parents' states."""
        import pandas as pd

        own = self.nodes[self.layout.names[self.layout.node(node)]]
        given = [self.nodes[parent].states for parent in own.parents]
        index = pd.MultiIndex.from_product(given, names=own.parents) if given else None
        columns = pd.Index(own.states, name=own.name)
        return pd.DataFrame(own.table.reshape(-1, len(columns)), index, columns, copy=True)

    def differences(self, other: "Network", tolerance: float = 1e-12) -> "Differences":
        """How `other` differs from this network, in its graph and by more than `tolerance` in its numbers."""
        from calibrant.bayesnet.inspection import differences

        return differences(self, other, tolerance)

    def derivatives(self, target: str, state: str, evidence: EvidenceLike = None) -> "pd.Series":
        """The derivative of P(target=state | evidence) for each parameter, in the order of `values`.

        `evidence` is as for `query`.
        """
        from calibrant.bayesnet.sensitivity import derivatives

        return derivatives(self, target, state, read_evidence(self.layout, evidence))

    def sensitivity(self, target: str, state: str, evidence: EvidenceLike = None) -> "pd.DataFrame":
        """A row per parameter t, steepest first, with P(target=state | evidence) = (αt + β)/(γt + δ).

        `evidence` is as for `query`.
        """
        from calibrant.bayesnet.sensitivity import sensitivity

        return sensitivity(self, target, state, read_evidence(self.layout, evidence))

    def tipping_points(self, target: str, evidence: EvidenceLike = None) -> "pd.DataFrame":
        """The values, nearest first, at which one parameter changes the target's most probable state.

        `evidence` is as for `query`.
        """
        from calibrant.bayesnet.sensitivity import tipping_points

        return tipping_points(self, target, read_evidence(self.layout, evidence))

    def with_explicit_parameters(self, parameters: Mapping[str, str] | Sequence[str]) -> "Network":
        """An equivalent network in which the parameters are the priors of new parent nodes."""
        return self._rebuilt(explicit_nodes(self, parameters))

    def write(self, path: PathLike) -> None:
        """Save in the format that the ending names: .bif, .net, .xdsl or .xmlbif, with or without .gz."""
        write_network(self, self.source, path)

    def _rebuilt(self, nodes: Sequence[Node]) -> "Network":
        rebuilt = Network(nodes, self.name, memory_limit_gb=self.memory_limit_gb)
        # The file's text no longer fits, but its path is still guarded against being overwritten.
        rebuilt.source = self.source and replace(self.source, format="")
        return rebuilt


def read_network(
    path: PathLike, *, encoding: str | None = None, memory_limit_gb: float = MEMORY_LIMIT_GB
) -> Network:
    """Read a network.

    Parameters
    ----------
    path
        A .bif, .net, .xdsl, .xmlbif or .dne file, gzipped or not.
    encoding
        The text encoding, if it is not UTF-8, UTF-16 or Windows-1252.
    memory_limit_gb
        Inference that would need more memory than this is refused before it starts.

    Examples
    --------
    >>> "Angina" in read_network("examples/chest-pain.net").nodes
    True
    """
    network, source = parse_file(path, encoding, partial(Network, memory_limit_gb=memory_limit_gb))
    network.source = source
    return network
