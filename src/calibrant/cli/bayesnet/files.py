"""The commands that print, compare, sample and convert network files."""

from pathlib import Path

from calibrant.cli import output
from calibrant.cli.bayesnet.options import (
    USUAL,
    NetworkFile,
    NetworkOptions,
    Nodes,
    Report,
    Texts,
    check_files,
    joined,
)
from calibrant.core.wording import counted, fraction


def table(network: NetworkFile, /, *nodes: Nodes, options: NetworkOptions = USUAL) -> None:
    """Print the tables of some nodes, or of all."""
    net, tables = options.read(network), {}
    for name in nodes or net.nodes:
        frame, node = net.table(name), net.nodes[name]
        rows = list(zip(frame.index if node.parents else [()], frame.to_numpy().tolist(), strict=True))
        if options.json:
            listed = [{"given": given, "probabilities": row} for given, row in rows]
            tables[name] = {"parents": node.parents, "states": node.states, "rows": listed}
        else:
            output.heading(f"P({name} | {', '.join(node.parents)})" if node.parents else f"P({name})")
            cells = [(*given, *map(fraction, row)) for given, row in rows]
            output.table([*node.parents, *node.states], cells, len(node.parents))
    if options.json:
        output.print_json({"tables": tables})


def diff(
    network: NetworkFile,
    other: Path,
    /,
    *,
    tolerance: float = 1e-12,
    report: Report = None,
    options: NetworkOptions = USUAL,
) -> None:
    """List the differences between two networks.

    Parameters
    ----------
    other
        The second network, in any format.
    tolerance
        Smaller differences between probabilities are ignored.
    """
    check_files([network, other], None, report)
    options.show(options.read(network).differences(options.read(other), tolerance), report)


def sample(
    network: NetworkFile,
    /,
    n: int = 1000,
    *,
    out: Path,
    missing: float = 0.0,
    do: Texts = None,
    seed: int = 0,
    options: NetworkOptions = USUAL,
) -> None:
    """Draw cases from a network.

    Parameters
    ----------
    n
        The number of cases.
    out
        The table to write: .csv, .tsv, .csv.gz, .parquet or .xlsx.
    missing
        The share of cells to leave empty, at random.
    do
        Interventions such as Smoker=no.
    seed
        The same seed gives the same cases.
    """
    from calibrant.tables import check_table_path, write_table

    check_table_path(out)
    net = options.read(network, out).intervene(joined(do))
    write_table(net.sample(n, missing=missing, random_state=seed), out)
    options.print({"out": out, "n": n}, f"Wrote {counted(n, 'case')} to {out}")


def convert(network: NetworkFile, /, out: Path, *, options: NetworkOptions = USUAL) -> None:
    """Save a network in another format.

    Parameters
    ----------
    out
        The new file. Its ending names the format: .bif, .net, .xdsl or .xmlbif, with or without .gz.
    """
    check_files([network], out)
    net = options.read(network)
    net.write(out)
    nodes, entries = len(net.nodes), len(net.values)
    sentence = f"Wrote {counted(nodes, 'node')} and {counted(entries, 'parameter')} to {out}"
    options.print({"out": out, "n_nodes": nodes, "n_parameters": entries}, sentence)
