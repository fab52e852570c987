"""Learning in words and tables."""

import math

from calibrant.bayesnet import LearningResult
from calibrant.core.wording import amount, counted, fraction, listing, signed, span
from calibrant.report.bayesnet import demands
from calibrant.report.page import Fact, Page, Section, Table, Tone

SHOWN = 10
# A sample that lacks the rare events shows a small gain with a narrow interval, even if the given network is
# right. But it is then 40 times likelier under another network at most once in 40.
_TELLING = math.log(40)


def learning_summary(result: LearningResult) -> Page:
    """The gain on held-out cases, then demands and the changes that matter most."""
    headline, tone = _verdict(result)
    hidden = counted(len(result.hidden), "hidden node") if result.hidden else ""
    facts = [Fact("Cases", f"{result.n:,.0f}", hidden)]
    if held := result.held_out:
        interval = "per case"
        if math.isfinite(held["low"]):
            interval += f"; 95% interval {span(held['low'], held['high'], signed)}"
        facts.append(Fact("Held-out gain", signed(held["gain"]), interval))
    facts.append(Fact("Iterations", f"{result.n_iterations:,}", "" if result.converged else "not converged"))
    if result.conditions:
        facts.append(demands.demands_met(result))
    sections = [
        Section("Demands", *demands.demand_blocks(result)),
        Section("Changes that affect the most cases", change_table(result, SHOWN)),
    ]
    tables = listing(list(result.changes["node"].unique()[:3]))
    return Page(
        f"Learning of {demands.network_name(result.network)}",
        headline,
        _held_out(result),
        sections,
        tone,
        facts,
        _remarks(result),
        where=f"The changes that affect the most cases are in {tables}." if tables else "",
        why=demands.why_unmet(result) or _main_reason(result),
        next_step="Check the learned probabilities on new cases, for the node that you care about.",
        command=demands.audit_command(result),
    )


def change_table(result: LearningResult, most: int) -> Table:
    """The changed rows, with the cases that reach each and what the old numbers were worth in cases."""
    extra = {"Cases": lambda row: amount(row.cases), "Resistance": lambda row: amount(row.resistance)}
    return demands.changed_rows(result.changes, most, extra)


def _verdict(result: LearningResult) -> tuple[str, Tone]:
    held = result.held_out
    if not result.satisfied:
        unmet = counted(len(result.unmet), "demand")
        return f"The network was learned without {unmet} that cannot be met", "bad"
    if held is None:
        return f"The network was learned from {counted(round(result.n), 'case')}", "neutral"
    is_telling = held["n"] * abs(held["gain"]) > _TELLING
    if held["high"] < 0 and is_telling and not held["impossible"]:
        return "The learned network predicts held-out cases worse than the given one", "bad"
    if (held["low"] > 0 and is_telling) or held["impossible"]:
        return "The learned network predicts held-out cases better than the given one", "good"
    return "The learned network predicts held-out cases about as well as the given one", "neutral"


def _held_out(result: LearningResult) -> str:
    held = result.held_out
    if held is None or math.isnan(held["gain"]):
        return "The gain was not measured on held-out cases."
    return (
        f"On {counted(round(held['n']), 'case')} held out from learning, the log loss per case goes from "
        f"{fraction(held['before'])} to {fraction(held['after'])}. The network itself learned from all cases."
    )


def _main_reason(result: LearningResult) -> str:
    if result.changes.empty:
        return ""
    first = result.changes.iloc[0]
    return (
        f"About {counted(round(first.cases), 'case')} reach {first.row}, and take {first.state} from "
        f"{fraction(first.before)} to {fraction(first.after)}."
    )


def _remarks(result: LearningResult) -> list[str]:
    remarks = list(result.notes)
    if result.hidden:
        hidden = listing(result.hidden)
        remarks.append(f"No case observes {hidden}, so the other nodes had to speak for them.")
    if not result.converged:
        remarks.append("Learning had not settled when it stopped. Raise max_iterations (--max-iterations).")
    if result.held_out and (impossible := round(result.held_out["impossible"])):
        remarks.append(f"The gain leaves out {counted(impossible, 'case')} that the given network rules out.")
    return remarks
