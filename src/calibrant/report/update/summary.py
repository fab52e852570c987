"""An update in words, as the terminal shows it too."""

from calibrant.core.wording import amount, column_name, nominal, percent, row_count
from calibrant.forecasts.monitor import FALSE_ALARMS, Period
from calibrant.report.audits import use_saved
from calibrant.report.page import Fact, Page, Section, Table, Tone
from calibrant.workflows.update.result import UpdateResult

_MOST_LISTED = 24


def summary_page(result: UpdateResult) -> Page:
    """The alarm first, then what the audit of the new rows found, and the latest periods."""
    audit = None if result.audit is None else result.audit.summary()
    if audit is None:
        headline = "Nothing new"
        summary = "The model had been given all of these outcomes before, and stays as it is."
    elif result.alarm:
        headline = "Alarm: the model's confidence no longer holds"
        summary = f"{audit.headline}. Chance does not explain this, even over many checks."
    else:
        headline = "No alarm: the model's record is in line with what it promised"
        summary = f"On the new outcomes alone: {audit.headline[0].lower()}{audit.headline[1:]}."
        if result.audit is not None and result.audit.fails:
            summary += " A sound model has such periods now and then, above all if its rows miss together."
    calm: Tone = "neutral" if audit is None else "good"
    next_step, command = _next_step(result)
    return Page(
        title=f"Update of {column_name(result.target)}{f', {result.source}' if result.source else ''}",
        headline=headline,
        summary=summary,
        tone="bad" if result.alarm else calm,
        where=audit.where if audit and result.alarm else "",
        why=audit.why if audit and result.alarm else "",
        next_step=next_step,
        command=command,
        facts=[*(audit.facts if audit else ()), Fact("Periods", f"{len(result.history):,}", _alarms(result))],
        sections=[Section("Period by period", _history(result))],
        notes=_notes(result),
    )


def shown_rates(result: UpdateResult, period: Period) -> tuple[float, float, float, float]:
    """Observed, its limits, and promised: as coverage for intervals, and as they are for an event."""
    if result.event:
        return period.observed, period.low, period.high, period.promised
    return 1 - period.observed, 1 - period.high, 1 - period.low, 1 - period.promised


def _alarms(result: UpdateResult) -> str:
    count = sum(period.alarm for period in result.history)
    return f"{count:,} with an alarm" if count else "none with an alarm"


def _next_step(result: UpdateResult) -> tuple[str, str]:
    if not result.saved_as:
        command = result.command and f"{result.command} --save FILE"
        return "Save the adapted model, so that it keeps this history.", command
    _, command = use_saved(result.saved_as)
    if not result.alarm:
        return "Go on with the saved model.", command
    advice = "The saved model has adapted to these outcomes, so use it now."
    return f"{advice} To learn what changed, audit a table that includes them.", command


def _history(result: UpdateResult) -> Table:
    rows = []
    for period in result.history[-_MOST_LISTED:]:
        observed, low, high, promised = map(percent, shown_rates(result, period))
        cells = [f"{period.n:,}", observed, f"{low} to {high}", promised, amount(period.score)]
        rows.append([period.label, *cells, "alarm" if period.alarm else ""])
    rate = "Happened" if result.event else "Coverage"
    header = ["Period", "Rows", rate, "95% limits", "Promised", "Score", ""]
    return Table(header, rows, "Each period is judged on the model as it was before those outcomes came in.")


def _notes(result: UpdateResult) -> list[str]:
    notes = []
    if result.n_repeated:
        notes.append(f"Passed over {row_count(result.n_repeated)} that the model had been given before.")
    if result.n_dropped:
        notes.append(f"Left out {row_count(result.n_dropped)} with no outcome.")
    rule = (
        f"A model that keeps its promise raises an alarm with a chance of at most {nominal(FALSE_ALARMS)}, "
        "however often it is checked."
    )
    return [*notes, *result.notes, rule]
