"""The full report: the summary, with pictures and details."""

import math
from collections.abc import Iterator
from itertools import islice

import pandas as pd

from calibrant.auditing.error_budget import ERROR_BUDGET
from calibrant.auditing.intervals.result import AuditResult
from calibrant.core.wording import amount, column_name, nominal, percent, span
from calibrant.report.audits import full_page
from calibrant.report.effects import effect_blocks
from calibrant.report.intervals import band, figures, process_figures
from calibrant.report.intervals.summary import summary_page
from calibrant.report.page import Block, Callout, Chart, Page, Section, Table, Text
from calibrant.report.tables import frame_table

MOST_CHARTS = 3
MOST_TABULATED = 100


def audit_page(result: AuditResult) -> Page:
    """The verdict, then where, why and the repair, then the detail."""
    return full_page(
        summary_page(result),
        at_a_glance(result),
        _rules(result),
        Section("Coverage by range", *_ranges(result)),
        Section("Which inputs matter", *effect_blocks(result.effects, result.target)),
        Section("Every level, not only " + nominal(result.level), *_distribution(result)),
        Section("Coverage for every column", _all_ranges(result), folded=True),
        Section("Repairs that were compared", _candidates(result), folded=True),
        Section("Inside the Gaussian process", *_samples(result), folded=True),
    )


def at_a_glance(result: AuditResult) -> Iterator[Block]:
    """The finding that matters most, and the intervals before and after their repair."""
    column, repair, after = band.band_axis(result), result.repair, result.repaired
    versions = {"": result.drawn}
    if repair is not None and after is not None and not repair.kept_given:
        versions = {"As they are": repair.drawn_before, "Repaired": after.drawn}
    drawn = len(next(iter(versions.values())).y)
    captions = [
        f"{f'{drawn:,} random rows' if result.n > drawn else 'All tested rows'}. Red outcomes were missed.",
        "The same rows, none of which the repair learned from.",
    ]
    charts = list(map(Chart, band.band_figures(versions, column, result.target), captions))
    if _leads_with_ranges(result):
        place = "the column of the first finding" if result.findings else "the column where it varies most"
        chart = Chart(figures.plot_coverage_by_range(result), f"Coverage along {place}. {_key(result)}")
        charts = [chart, charts[0]] if result.findings else [charts[0], chart]
    yield from charts
    if result.approximate:
        detail = "It uses inducing points instead of the exact solution. The audit measures it as it is."
        yield Callout("The Gaussian process is an approximation", [detail], "unsure")


def _leads_with_ranges(result: AuditResult) -> bool:
    """Whether coverage by range is a main picture: if there is room, or the band cannot show the finding."""
    unrepaired = result.repair is None or result.repair.kept_given
    hidden = bool(result.findings) and band.band_axis(result) not in (band.TIME, *result.findings[0].columns)
    return bool(result.ranges) and (unrepaired or hidden)


def _key(result: AuditResult) -> str:
    repaired = " Green diamonds show the coverage after repair." if result.repair else ""
    promised = nominal(result.level)
    return f"Bars are 95% confidence limits, red if below the promised {promised} (dashed).{repaired}"


def _ranges(result: AuditResult) -> list[Block]:
    names = list(result.ranges)[_leads_with_ranges(result) :][:MOST_CHARTS]
    charts = [Chart(figures.plot_coverage_by_range(result, name, small=True)) for name in names]
    caption = (
        f"The columns along which coverage varies most. {_key(result)} A few ranges will be red by chance: "
        "only the findings allow for the search."
    )
    return [Text(caption, quiet=True), *charts] if charts else []


def _distribution(result: AuditResult) -> Iterator[Block]:
    if (distribution := result.distribution) is None:
        return
    subject = "The unrepaired predictions" if result.repair else "The predictions"
    text = f"{subject} are distributions, which promise every level."
    if math.isfinite(distribution.crps):
        text += (
            f" Their CRPS is {amount(distribution.crps)} and their log score "
            f"{amount(distribution.log_score)}; for both, lower is better."
        )
    yield Text(text)
    yield Chart(figures.plot_calibration_curve(result), "On the diagonal, every level holds.")
    yield Chart(figures.plot_pit(result), "Flat when right. High ends mean overconfidence; a slope, bias.")


def _rules(result: AuditResult) -> list[str]:
    judgement = result.judgement
    points = f"{100 * judgement.tolerance:.3g} percentage point{'' if judgement.tolerance == 0.01 else 's'}"
    return [
        f"The verdict is over- or underconfident when the {nominal(judgement.confidence)} "
        f"Clopper–Pearson interval of the coverage excludes {nominal(result.level)} and the estimate is off "
        f"by more than {points}. The intervals hold when it lies within twice that distance.",
        "Findings are searched for on one half of the rows and confirmed on the other. If the "
        f"intervals are valid, the chance that a report shows any finding or cause is at most "
        f"{nominal(round(sum(ERROR_BUDGET.values()) + 1 - judgement.confidence, 4))}.",
    ]


def _all_ranges(result: AuditResult) -> Table:
    rows = []
    for name, table in islice(result.ranges.items(), MOST_TABULATED):
        if len(table) > figures.MOST_CATEGORIES:
            table = table.nsmallest(figures.MOST_CATEGORIES, "high").sort_index()
        for place, (label, _, n, _, coverage, low, high) in enumerate(table.to_numpy().tolist()):
            first = "" if place else column_name(name)
            rows.append([first, label, f"{n:,}", percent(coverage), span(low, high)])
    caption = (
        f"At most {MOST_TABULATED} columns, the most uneven first, and the {figures.MOST_CATEGORIES} "
        "least covered categories of each. The JSON output holds all of them."
    )
    return Table(["Column", "Range", "Rows", "Coverage", "95% limits"], rows, caption, 2)


def _candidates(result: AuditResult) -> Table | None:
    if result.repair is None or len(result.repair.candidates) < 2:
        return None
    table = pd.DataFrame(result.repair.candidates)
    table.loc[table["chosen"], "method"] += " (chosen)"
    names = {"model": "Model", "method": "Method", "interval_score": "Interval score", "coverage": "Coverage"}
    caption = "Scored on left-out training rows, to choose among them. The figures above are from other rows."
    return frame_table(table, names, caption, 2)


def _samples(result: AuditResult) -> list[Block]:
    if (samples := result.gp_samples) is None:
        return []
    others = ", with the other inputs at their medians" if samples.n_inputs > 1 else ""
    along = f"along {column_name(samples.column)}{others}"
    charts = [Chart(figure) for figure in process_figures.sample_figures(samples, result.target)]
    return [Text(f"Draws from the fitted model before and after it sees the data, {along}."), *charts]
