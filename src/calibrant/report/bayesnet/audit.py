"""The audit of a network: the report of its probabilities, which also speaks of its tables."""

import shlex
from dataclasses import replace
from pathlib import Path

from calibrant.auditing.networks import CONTRADICTED, NetworkAudit
from calibrant.bayesnet.contradictions import MOST_FOUND
from calibrant.core.wording import counted
from calibrant.report.bayesnet.demands import learn_command
from calibrant.report.page import Page
from calibrant.report.probabilities.summary import summary_page


def audit_summary(result: NetworkAudit) -> Page:
    """The part that the terminal shows."""
    return _with_tables(summary_page(result), result)


def audit_page(result: NetworkAudit) -> Page:
    """The whole report."""
    from calibrant.report.probabilities import page  # this one draws

    return _with_tables(page.audit_page(result), result)


def _with_tables(page: Page, result: NetworkAudit) -> Page:
    """A wrong row need not harm this target, and its remedy is learning rather than a map of posteriors."""
    if not result.contradictions:
        return page
    alone = summary_page(replace(result, causes=[c for c in result.causes if c.kind != CONTRADICTED]))
    found = len(result.contradictions)
    rows = f"{'at least ' if found == MOST_FOUND else ''}{counted(found, 'table row')}"
    joint = ", but" if alone.tone == "good" else ";"
    tone = "unsure" if page.tone == "good" else page.tone
    page = replace(page, headline=f"{alone.headline}{joint} the cases contradict {rows}", tone=tone)
    if result.saved_as:
        return page
    typed = {Path(word).name: word for word in shlex.split(result.command)}
    cases = typed.get(result.source or "", result.source or "CASES")
    next_step = "Let the network learn from the cases, then audit it on other cases."
    return replace(page, next_step=next_step, command=learn_command(result.network, cases))
