"""Networks to and from pgmpy and pyAgrum, neither of which Calibrant needs for anything else."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from calibrant.bayesnet.model import Node
from calibrant.bayesnet.network import Network
from calibrant.core.errors import InputError, MissingExtraError

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork
    from pyagrum import BayesNet


def to_pgmpy(network: Network) -> "DiscreteBayesianNetwork":
    """The network as a pgmpy `DiscreteBayesianNetwork`.

    Parameters
    ----------
    network
        The network.

    Examples
    --------
    >>> from calibrant.bayesnet import read_network
    >>> net = read_network("examples/chest-pain.net")
    >>> to_pgmpy(net).check_model()
    True
    """
    model = _library("pgmpy.models").DiscreteBayesianNetwork()
    table_class = _library("pgmpy.factors.discrete").TabularCPD
    nodes = network.nodes
    model.add_nodes_from(nodes)
    model.add_edges_from([(parent, name) for name, node in nodes.items() for parent in node.parents])
    for name, node in nodes.items():
        table = table_class(
            name,
            len(node.states),
            node.table.reshape(-1, len(node.states)).T.copy(),
            evidence=list(node.parents) or None,
            evidence_card=list(node.table.shape[:-1]) or None,
            state_names={member: list(nodes[member].states) for member in (name, *node.parents)},
        )
        model.add_cpds(table)
    return model


def from_pgmpy(model: "DiscreteBayesianNetwork") -> Network:
    """A pgmpy `DiscreteBayesianNetwork` as a network. Names become text.

    Parameters
    ----------
    model
        A pgmpy network of discrete nodes.

    Examples
    --------
    >>> from calibrant.bayesnet import read_network
    >>> net = read_network("examples/chest-pain.net")
    >>> back = from_pgmpy(to_pgmpy(net))
    >>> set(back.nodes) == set(net.nodes)
    True
    """
    tables = {table.variable: table for table in model.get_cpds()}
    for name in model.nodes():
        if not isinstance(tables.get(name), _library("pgmpy.factors.discrete").DiscreteFactor):
            raise InputError(f"Node {name!r} has no table of probabilities. Give it a TabularCPD.")
    nodes = []
    for name in model.nodes():
        table = tables[name]
        parents = table.variables[1:]
        values = np.moveaxis(np.asarray(table.values), 0, -1)
        for axis, parent in enumerate(parents):  # each pgmpy table has its own order of a parent's states
            listed, own = list(table.state_names[parent]), tables[parent].state_names[parent]
            if set(listed) != set(own):
                message = f"The tables of {name!r} and {parent!r} disagree on the states of {parent!r}."
                raise InputError(message)
            values = values.take([listed.index(state) for state in own], axis)
        nodes.append(Node(name, table.state_names[name], values, parents))
    return Network(nodes, model.name or "unnamed")


def to_pyagrum(network: Network) -> "BayesNet":
    """The network as a pyAgrum `BayesNet`, in full precision.

    Parameters
    ----------
    network
        The network.

    Examples
    --------
    >>> from calibrant.bayesnet import read_network
    >>> net = read_network("examples/chest-pain.net")
    >>> "Angina" in to_pyagrum(net).names()
    True
    """
    agrum = _library("pyagrum")
    model = agrum.BayesNet(network.name)
    for name, node in network.nodes.items():
        model.add(agrum.LabelizedVariable(name, node.label or name, list(node.states)))
    for name, node in network.nodes.items():
        for parent in reversed(node.parents):  # in pyAgrum the parent added first varies fastest
            model.addArc(parent, name)
        model.cpt(name).fillWith(node.table.ravel().tolist())
    return model


def from_pyagrum(model: "BayesNet") -> Network:
    """A pyAgrum `BayesNet` as a network.

    Parameters
    ----------
    model
        A pyAgrum network.

    Examples
    --------
    >>> from calibrant.bayesnet import read_network
    >>> net = read_network("examples/chest-pain.net")
    >>> back = from_pyagrum(to_pyagrum(net))
    >>> set(back.nodes) == set(net.nodes)
    True
    """
    nodes = []
    for number in sorted(model.nodes()):
        variable, table = model.variable(number), model.cpt(number)
        parents = [table.variable(axis).name() for axis in range(table.nbrDim() - 1, 0, -1)]
        label = variable.description() if variable.description() != variable.name() else ""
        nodes.append(Node(variable.name(), variable.labels(), table.toarray(), parents, label=label))
    return Network(nodes, model.propertyWithDefault("name", "unnamed"))


def _library(module: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise MissingExtraError(f"This needs {package}. Run: pip install {package}") from error
