"""The commands that ask about one case, or one posterior."""

import math
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from calibrant.cli.bayesnet.options import (
    USUAL,
    Findings,
    NetworkFile,
    NetworkOptions,
    Nodes,
    Report,
    Texts,
    check_files,
    joined,
    note_written,
)
from calibrant.core.errors import InputError
from calibrant.core.wording import log_fraction

_LARGEST_LOG = 700  # of a float; likelihoods above 1 can pass it
Top = Annotated[int, Parameter(help="How many to list.", validator=validators.Number(gte=1))]
Target = Annotated[
    str, Parameter(help="NODE=STATE, or NODE for its most probable state, or a whole 'P(A=a | C=c)'.")
]


def query(
    network: NetworkFile,
    /,
    *nodes: Nodes,
    target: Texts = None,
    evidence: Findings = None,
    do: Texts = None,
    options: NetworkOptions = USUAL,
) -> None:
    """Print the posteriors of some nodes, or of all.

    Parameters
    ----------
    target
        The same as NODES.
    do
        Interventions such as Smoker=no: the node is set from outside, which says nothing about its causes.
    """
    from calibrant.report.bayesnet.questions import posteriors_page

    net, observed, wanted = options.read(network), joined(evidence), [*nodes, *(target or ())]
    net = net.intervene(joined(do)) if do else net
    named = {name: net.query(name, observed).to_dict() for name in wanted}
    posteriors = named or net.marginals(observed).to_dict()
    logarithm = net.evidence_probability(observed, log=True)
    probability = math.exp(min(logarithm, _LARGEST_LOG))
    chance = {"evidence_probability": probability, "log_evidence_probability": logarithm}
    data = {"evidence": observed, "do": joined(do), **chance, "posteriors": posteriors}
    summary = f"P({observed}) = {log_fraction(logarithm)}" if observed else "Nothing is observed."
    options.print(data, posteriors_page(posteriors, summary))


def explain(
    network: NetworkFile,
    /,
    *nodes: str,
    evidence: Findings = None,
    report: Report = None,
    options: NetworkOptions = USUAL,
) -> None:
    """Find the most probable explanation of the findings.

    Parameters
    ----------
    nodes
        The nodes that the explanation is made of. All unobserved ones by default.
    """
    options.show(options.read(network, report).most_probable(joined(evidence), nodes or None), report)


def findings(
    network: NetworkFile,
    /,
    target: Target,
    *,
    evidence: Findings = None,
    report: Report = None,
    options: NetworkOptions = USUAL,
) -> None:
    """Show which findings drove a posterior, and which conflict with the others."""
    from calibrant.bayesnet.notation import parse_target

    net = options.read(network, report)
    options.show(net.weigh_findings(*parse_target(target, joined(evidence))), report)


def next_(
    network: NetworkFile,
    /,
    target: str,
    *,
    evidence: Findings = None,
    among: Texts = None,
    top: Top = 10,
    options: NetworkOptions = USUAL,
) -> None:
    """Rank the observations that could be made next by their value of information.

    Parameters
    ----------
    target
        The node that you want to know about.
    among
        The nodes that can be observed. All by default.
    """
    from calibrant.report.bayesnet.questions import information_page

    table = options.read(network).value_of_information(target, joined(evidence), among)
    data = {"target": target, "evidence": joined(evidence), "observations": table[:top]}
    options.print(data, information_page(table, target, top))


def sensitivity(
    network: NetworkFile,
    /,
    target: Target,
    *,
    evidence: Findings = None,
    top: Top = 10,
    explicit: Texts = None,
    save: Path | None = None,
    out: Path | None = None,
    report: Report = None,
    options: NetworkOptions = USUAL,
) -> None:
    """Rank the parameters by their effect on one posterior.

    Parameters
    ----------
    explicit
        Parameters such as 'P(B=b | A=a)' to turn into parent nodes in the network that --save writes.
    save
        Where to write the network with explicit parameters.
    out
        Write every parameter with an effect to this table (.csv or .parquet).
    """
    from calibrant.bayesnet import analyse_sensitivity
    from calibrant.bayesnet.notation import parse_target
    from calibrant.report.bayesnet.sensitivity import sensitivity_summary
    from calibrant.tables import check_table_path, write_table

    if bool(explicit) != bool(save):
        raise InputError("--explicit names the parameters and --save the file for them. Give both.")
    check_files([network], save, report, out)
    if out:
        check_table_path(out)
    net = options.read(network)
    result = analyse_sensitivity(net, *parse_target(target, joined(evidence)))
    if explicit and save:
        net.with_explicit_parameters(explicit).write(save)
    if out:
        write_table(result.parameters.astype({"parameter": str, "node": str}), out)
    if report:
        result.to_html(report)
    options.print(result.to_dict(top), sensitivity_summary(result, top))
    note_written(save, out, report)
