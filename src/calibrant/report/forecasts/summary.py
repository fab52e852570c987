"""The part of the report that the terminal shows too: no pictures, and no matplotlib."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from calibrant.auditing.quantiles.result import ForecastAudit, ModelAudit
from calibrant.core.wording import amount, counted, nominal, p_value, percent, span
from calibrant.report.audits import MOST_LISTED, audit_summary, tone_of
from calibrant.report.causes import why_blocks
from calibrant.report.forecasts import wording
from calibrant.report.page import Block, Callout, Fact, Page, Section, Table, Text
from calibrant.report.tables import frame_table

_MOST_FINDINGS = 5


def forecast_summary(result: ForecastAudit) -> Page:
    """The verdict, then the models, where, why, the repair and the notes."""
    causes = [replace(own, title=wording.about(result, own.model, own.title)) for own in result.causes]
    first = result.models[0]
    return audit_summary(
        result,
        wording,
        tone_of(result),
        _facts(result),
        Section("Models", _models(result)),
        Section("Every level", level_table(result, first) if len(first.levels) > 1 else None),
        Section("Where", *_where(result)),
        Section("Why", *why_blocks(causes, wording.HARM) or [Text(wording.why(result))]),
        Section("Repair", *_repair(result)),
        Section(f"By {', '.join(result.by)}", scores_table(result, {"wis": "WIS"}) if result.by else None),
        of="forecasts of ",
    )


def _facts(result: ForecastAudit) -> list[Fact]:
    model, facts = result.models[0], []
    whose = f" of {model.name}" if len(result.models) > 1 else ""
    if level := model.telling:
        judged = level.judgement
        ties = level.coverage - judged.coverage
        limits = span(round(judged.low + ties, 3), round(min(judged.high + ties, 1), 3))
        sure, among = nominal(judged.confidence), f"one of {counted(len(model.levels), 'level')}"
        facts.append(Fact("Coverage", percent(level.coverage), f"{limits}, with {sure} confidence"))
        facts.append(Fact("Promised", nominal(round(level.claim.level, 3)), among))
    sizes = f"{result.by_series['series'].nunique():,} series, {counted(model.n_origins, 'origin')}"
    horizons = counted(result.by_horizon["horizon"].nunique(), "horizon")
    return [
        *facts,
        Fact("Forecasts", f"{result.n:,}", f"{sizes}, {horizons}"),
        Fact("WIS" if model.levels else "Mean error", amount(model.wis), f"the loss{whose}; lower is better"),
    ]


def _models(result: ForecastAudit) -> Table | None:
    if len(result.models) < 2:
        return None
    ranking = result.ranking
    skill = ranking.relative_skill if ranking else {}
    comparison = ranking.comparison if ranking else None
    against = {
        own.name: f"{percent(own.relative - 1, 0)}{'*' if own.differs else ''}" if place else "best"
        for place, own in enumerate(comparison.standings if comparison else ())
    }
    order = [*against, *skill, *(model.name for model in result.models)]
    rows = [
        [
            model.name,
            model.verdict if model.main else "points only",
            _coverage(model, result.level),
            amount(model.wis),
            amount(skill[model.name]) if model.name in skill else "",
            against.get(model.name, ""),
        ]
        for model in sorted(result.models, key=lambda model: order.index(model.name))
    ]
    caption = "Skill compares each pair of models on the forecasts that they share; below 1 is better."
    if ranking and comparison:
        caption += (
            f" The last column uses the {comparison.n:,} forecasts that all share, with {ranking.score} "
            "scaled so that small series count. A star marks a gap that a paired test confirms."
        )
    return Table(["Model", "Verdict", "Coverage", "WIS", "Skill", "Behind by"], rows, caption, 2)


def _coverage(model: ModelAudit, usual: float | None) -> str:
    if model.main is None:
        return ""
    level = model.main.claim.level
    return percent(model.main.coverage) + ("" if level == usual else f" of {nominal(round(level, 3))}")


def level_table(result: ForecastAudit, model: ModelAudit) -> Table:
    """One model's coverage, and the side of its misses, at each level."""
    rows = [
        [wording.claim_name(own.claim), own.verdict, *map(percent, (own.coverage, own.below, own.above))]
        for own in model.levels
    ]
    corner = model.name if len(result.models) > 1 else "Level"
    return Table([corner, "Verdict", "Coverage", "Below", "Above"], rows, "", 2)


def _where(result: ForecastAudit) -> list[Block]:
    callouts = []
    for place in result.findings:
        excess = f"That is about {place.excess:,.0f} more misses than promised ({p_value(place.p_value)})."
        callouts.append(Callout(wording.about(result, place.model, place.description), [excess], "bad"))
    first, more = callouts[:_MOST_FINDINGS], callouts[_MOST_FINDINGS:]
    if not first:
        return [Text(wording.where(result))]
    return [*first, Section(f"Further places ({len(more)})", *more)]


def _repair(result: ForecastAudit) -> list[Block]:
    check, after = result.repair, result.repaired
    if check is None or after is None:
        return []
    method = (
        f"Replayed on the {counted(after.n, 'forecast')} from {check.since} on, each repaired from the "
        "outcomes known at its origin."
    )
    stages = [{own.name: own for own in audit.models} for audit in (check.before, check.never_updated, after)]
    rows = []
    for name in (model.name for model in result.models if model.name in stages[0]):
        models = [stage[name] for stage in stages]
        if models[0].main and all(own.wis == models[0].wis for own in models):
            continue
        if main := models[-1].main:
            label = f"Coverage of the {wording.claim_name(main.claim)}"
            coverages = (percent(own.main.coverage) if own.main else "" for own in models)
            rows.append([wording.about(result, name, label), *coverages])
            label = f"{name}: WIS" if len(result.models) > 1 else "WIS"
            rows.append([label, *(amount(own.wis) if own.main else "" for own in models)])
    caption = "All columns come from the same forecasts. Updates pass on each outcome once it is known."
    header = ["", "As given", "Never updated", "With updates"]
    return [Callout(wording.repair_outcome(result), [method]), Table(header, rows, caption)]


def scores_table(result: ForecastAudit, measures: Mapping[str, str], caption: str = "") -> Table:
    """Some scores and the coverage, for each model and each value of the columns to report by."""
    if result.level:
        coverage = f"coverage_{nominal(result.level)[:-1]}"
        measures = {**measures, coverage: f"{nominal(round(result.level, 3))} covers"}
    return first_rows(result, result.scores, result.by, measures, caption)


def first_rows(
    result: ForecastAudit, frame: pd.DataFrame, by: Sequence[str], measures: Mapping[str, str], caption: str
) -> Table:
    """The top of a table of scores. `measures` gives the heading of each."""
    labels = ["model", *by] if len(result.models) > 1 or not by else by
    headings = {name: name.capitalize() for name in labels} | {"n": "Forecasts"}
    headings |= {name: heading for name, heading in measures.items() if name in frame}
    if len(frame) > MOST_LISTED:
        caption = f"The JSON output holds all. {caption}"
    return frame_table(frame, headings, caption, len(labels), most=MOST_LISTED)
