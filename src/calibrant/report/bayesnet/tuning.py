"""Tuning in words and tables."""

import pandas as pd

from calibrant.bayesnet import TuningResult
from calibrant.bayesnet.notation import assignment, probability_text
from calibrant.bayesnet.scores import WHOLE_CASE
from calibrant.core.wording import amount, counted, fraction, listing, signed
from calibrant.report.bayesnet import demands
from calibrant.report.page import Callout, Fact, Page, Section, Table, Tone
from calibrant.report.tables import frame_table

SHOWN = 15
_SIDE_EFFECTS = 5
_TRACED_STEPS = 12
_TYPED_DEMANDS = 3


def tuning_summary(result: TuningResult) -> Page:
    """The outcome, then demands, changes, the cost on cases and side effects."""
    changes = result.changes
    tone: Tone = "unsure" if _is_costly(result) else "good"
    sections = [
        Section("Demands", *demands.demand_blocks(result)),
        Section("Changes", change_table(result, SHOWN), _large_priors(changes)),
        Section("On your cases", _on_cases(result)),
        Section("Side effects", _side_effects(result)),
        Section("Descent", _trace(result)),
    ]
    tables = listing(list(changes["node"].unique()))
    next_step, command = _next_step(result)
    return Page(
        f"Tuning of {demands.network_name(result.network)}",
        _headline(result),
        " ".join([_outcome(result), *result.notes]),
        sections,
        tone if result.satisfied else "bad",
        _facts(result),
        where=f"The changes are in {tables}." if tables else "",
        why=demands.why_unmet(result) or _main_reason(result),
        next_step=next_step,
        command=command,
    )


def single_changes_page(table: pd.DataFrame) -> Page:
    """The parameters that can meet the demands alone, with digits enough to type into a network editor."""
    if table.empty:
        reason = "None is enough, or the demands are met already."
        return Page("Single changes", "No single parameter is listed", reason, tone="unsure")
    headings = {"parameter": "Parameter", "before": "Now", "after": "New value", "distance": "Size of change"}
    section = Section("Changes", frame_table(table, headings, before=fraction, after="{:.9g}".format))
    return Page("Single changes", "Each of these changes is enough alone", "The least is first.", [section])


def change_table(result: TuningResult, most: int) -> Table:
    """The changed rows, each with the numbers of the demands that it serves."""
    number = demands.numbering(result)

    def served(change: pd.Series) -> str:
        return ", ".join(number[demand] for demand in change["serves"]) or "its bounds"

    return demands.changed_rows(result.changes, most, {"For demand": served})


def _headline(result: TuningResult) -> str:
    total, all_soft = len(demands.numbering(result)), result.demands["soft"].all()
    if not result.satisfied:
        unmet = len(result.unmet)
        if total == 1:
            return "The demand is not met"
        return f"{unmet} of {total} demands {'is' if unmet == 1 else 'are'} not met"
    outcome = "The demand is met" if total == 1 else f"All {total} demands are met"
    if not result.demands["met"].all():
        hard = "The hard demands are met and the soft ones approached"
        outcome = "The demands are approached" if all_soft else hard
    if result.changes.empty:
        return f"{outcome} already"
    cost = ", but the cases are now predicted worse" if _is_costly(result) else ""
    return f"{outcome} by changing {counted(result.changes['row'].nunique(), 'table row')}{cost}"


def _outcome(result: TuningResult) -> str:
    if result.conflicts:
        kept = len(demands.numbering(result)) - len(result.unmet)
        if not kept:
            return "No allowed change was found that meets a demand. Below is how near one comes."
        return f"The largest set that can be met has {counted(kept, 'demand')}. The network below meets it."
    if result.changes.empty:
        return "Nothing had to change." if result.satisfied else ""
    first = result.changes.iloc[0]
    return (
        f"The largest change takes {first.parameter} from {fraction(first.before)} "
        f"to {fraction(first.after)}. The demands were checked by a fresh query of the tuned network."
    )


def _main_reason(result: TuningResult) -> str:
    if result.changes.empty or not (served := result.changes["serves"].iloc[0]):
        return ""
    before = result.demands.set_index("demand").loc[[served[0]], "before"].iloc[0]
    return f"The largest change serves the demand {served[0]}, where the network gave {fraction(before)}."


def _next_step(result: TuningResult) -> tuple[str, str]:
    """The advice, and its command."""
    if not result.satisfied:
        advice = "Weaken a demand, end one in [priority 1] to keep it or in [weight 1] to make it soft, "
        return advice + "or add --partial to save the network as it is here.", ""
    if _is_costly(result):
        soft = [text if text.endswith("]") else f"{text} [weight 5]" for text in demands.numbering(result)]
        typed = soft if len(soft) <= _TYPED_DEMANDS else ["DEMANDS"]
        advice = "Question the demands, or make them soft with [weight 5] and let the cases have a say."
        return advice, demands.learn_command(result.original, "CASES", *typed)
    advice = "Check whether the tuned probabilities hold."
    if result.on_cases is None:
        advice = (
            "Meeting demands does not make a network right. Check it on real cases, or tune with --cases."
        )
    return advice, demands.audit_command(result)


def _facts(result: TuningResult) -> list[Fact]:
    changes = result.changes
    scale = "in log-odds" if result.measure == "log-odds" else "in probability"
    tables = counted(changes["node"].nunique(), "table")
    facts = [
        demands.demands_met(result),
        Fact("Rows changed", f"{changes['row'].nunique():,}", f"in {tables}"),
        Fact("Size of the change", amount(result.distance), scale),
    ]
    if result.on_cases is not None:
        cost = signed(-result.on_cases["gain"].iloc[0])
        facts.append(Fact("Log loss on cases", cost, "per case; lower is better"))
    elif len(result.side_effects):
        largest = result.side_effects.iloc[0]
        facts.append(Fact("Largest side effect", signed(largest.change), f"on {largest.node}"))
    return facts


def _is_costly(result: TuningResult) -> bool:
    """Whether the cases show anything to be predicted worse, beyond chance."""
    return result.on_cases is not None and bool((result.on_cases["high"] < 0).any())


def _large_priors(changes: pd.DataFrame) -> Callout | None:
    lines = [
        f"{change.parameter} moves from {fraction(change.before)} to {fraction(change.after)}."
        for change in changes[changes["large_prior"]].drop_duplicates("node").itertuples()
    ]
    advice = "A prior says how common something is, so every query feels it. If you know it, lock it."
    return Callout("A large change to a prior", [*lines, advice], "unsure") if lines else None


def _on_cases(result: TuningResult) -> Table | None:
    if result.on_cases is None:
        return None
    rows = []
    for row in result.on_cases.itertuples():
        name = "the whole case" if row.predicting == WHOLE_CASE else row.predicting
        interval = "" if pd.isna(row.low) else f" ({signed(-row.high)} to {signed(-row.low)})"
        cost = signed(row.after - row.before) + interval
        rows.append((name, f"{row.n:,.0f}", amount(row.before), amount(row.after), cost))
    caption = "Log loss per case, with a 95% interval for the cost."
    caption += " Above zero, the demands make predictions worse."
    if impossible := result.on_cases["impossible"].iloc[0]:
        caption += f" Left out as impossible: {counted(round(impossible), 'case')}."
    return Table(("Predicting", "Cases", "Before", "After", "Cost"), rows, caption)


def _side_effects(result: TuningResult) -> Table:
    effects = result.side_effects
    names = [probability_text(assignment(row.node, row.state), row.evidence) for row in effects.itertuples()]
    headings = {"name": "Posterior", "before": "Before", "after": "After", "change": "Shift"}
    caption = "Other nodes' largest shifts, with no evidence or with that of a demand."
    named = effects.assign(name=names)
    return frame_table(named, headings, caption, most=_SIDE_EFFECTS, show=fraction)


def _trace(result: TuningResult) -> Table | None:
    """The first steps of a descent, and its last."""
    if result.trace is None:
        return None
    shown = result.trace.loc[:, ~result.trace.columns.str.startswith("gradient ")].iloc[:, :6]
    shown = shown[(shown["step"] < _TRACED_STEPS) | (shown["step"] == shown["step"].max())]
    rows = [(str(row[0]), *map(fraction, row[1:])) for row in shown.itertuples(index=False)]
    return Table([name[0].upper() + name[1:] for name in shown.columns], rows)
