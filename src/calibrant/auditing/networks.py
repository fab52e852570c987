"""The audit of a Bayesian network: that of its probabilities for one node, and the table rows at fault."""

from dataclasses import dataclass, field, fields, replace
from typing import ClassVar

from calibrant.auditing.cause import Cause
from calibrant.auditing.probabilities.result import ProbabilityAudit
from calibrant.bayesnet import Network
from calibrant.bayesnet.cases.table import Cases
from calibrant.bayesnet.contradictions import Contradiction, find_contradictions
from calibrant.core.wording import chance, listing, p_value, quoted

# The chance of naming a row of a network that is right. With the audit's own tests, it stays within 5%.
_ERROR_RATE = 0.005
_MOST_TABLES = 5
CONTRADICTED = "contradicted_row"
_REMEDY = "Let the network learn from the cases. If this remains, the graph lacks an arc or a node."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NetworkAudit(ProbabilityAudit):
    """An audit of probabilities whose `causes` begin with the tables that hold `contradictions`."""

    report_page: ClassVar[str] = "bayesnet.audit:audit_page"
    summary_page: ClassVar[str] = "bayesnet.audit:audit_summary"

    contradictions: tuple[Contradiction, ...]
    """The table rows, anywhere in the network, that the cases contradict beyond chance."""
    network: Network = field(repr=False)


def with_contradictions(result: ProbabilityAudit, network: Network, cases: Cases, seed: int) -> NetworkAudit:
    """Add the table rows that the cases contradict."""
    found = find_contradictions(network, cases, _ERROR_RATE, seed)
    figures = {own.name: getattr(result, own.name) for own in fields(result)}
    by_table: dict[str, list[Contradiction]] = {}
    for one in found:
        by_table.setdefault(one.node, []).append(one)
    tables = [_as_cause(network, *rows) for rows in by_table.values()][:_MOST_TABLES]
    # The usual remedies speak of training, which a network has not had.
    others = [cause if cause.misleading else replace(cause, remedy=_REMEDY) for cause in result.causes]
    figures["causes"] = [*tables, *others]
    return NetworkAudit(**figures, contradictions=tuple(found), network=network)


def _as_cause(network: Network, found: Contradiction, *others: Contradiction) -> Cause:
    more = f" They also contradict {listing([other.row for other in others], 3)}." if others else ""
    state = max(found.stated, key=lambda own: round(abs(found.found[own] - found.stated[own]), 9))
    return Cause(
        kind=CONTRADICTED,
        title=f"The cases contradict the table row {found.row}",
        evidence=(
            f"It gives {quoted(state)} {chance(found.stated[state])}, but the cases that reach it (about "
            f"{found.n:,.0f}) point to {chance(found.found[state])}; {p_value(found.p_value)}.{more}"
        ),
        remedy="Ask the expert about this row, or update the tables with: calibrant bayesnet learn.",
        columns=(found.node, *network.nodes[found.node].parents),
    )
