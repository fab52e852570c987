"""The full report: the summary, with pictures and details."""

from collections.abc import Iterator
from itertools import islice

from calibrant.auditing.quantiles.result import ForecastAudit
from calibrant.core.wording import nominal
from calibrant.report.audits import full_page
from calibrant.report.forecasts import figures
from calibrant.report.forecasts.summary import first_rows, forecast_summary, level_table, scores_table
from calibrant.report.page import Chart, Page, Section

_MOST_HISTOGRAMS = 4
_MOST_REPAIRS = 2
_SERIES_TO_DRAW = 4
_BRIEF = {"coverage": "Coverage", "wis": "WIS", "scaled_wis": "Scaled WIS"}
_PARTS = {"dispersion": "Width", "overprediction": "Too high", "underprediction": "Too low"}
_SCORES = {"wis": "WIS", **_PARTS, "crps": "CRPS", "scaled_wis": "Scaled WIS"}
_METHOD = (
    "WIS, the weighted interval score, is twice the mean pinball loss over the stated levels. It is in the "
    "outcome's units, and for a point forecast it is the absolute error.",
    "Forecasts that share a date or an outcome err together, and every limit and test allows for that. So "
    "many series on few dates say less than their number suggests.",
    "A failure counts only if it holds up among all the levels and models that were tried.",
)


def forecast_page(result: ForecastAudit) -> Page:
    """The verdict and its pictures, then where, why and the repair, then the detail."""
    parts = "Width, too high and too low add up to WIS. Scaled WIS is over each series' usual change."
    series = first_rows(result, result.by_series, ["series"], _BRIEF, "The least covered come first.")
    others = [level_table(result, model) for model in result.models[1:]]
    return full_page(
        forecast_summary(result),
        _glance(result),
        _METHOD,
        Section("Repair", *islice(_repair(result), _MOST_REPAIRS)),
        Section("Scores", scores_table(result, _SCORES, parts)),
        Section("Ranks among the members", *_ranks(result)),
        Section("Every horizon", first_rows(result, result.by_horizon, ["horizon"], _BRIEF, ""), folded=True),
        Section("Every series", series, folded=True),
        Section("Every level of the other models", *others, folded=True),
    )


def _glance(result: ForecastAudit) -> list[Chart]:
    model = result.models[0]
    whose = f" of {model.name}" if len(result.models) > 1 else ""
    caption = f"Forecasts{whose} over time, and what happened."
    charts = [Chart(figures.plot_fan(result.fan, result.target), caption)] if result.fan else []
    if model.main is None:
        return charts
    if result.by_horizon["horizon"].nunique() > 1:
        caption = f"The shade gives the {nominal(model.main.judgement.confidence)} confidence limits{whose}."
        first = result.findings and result.findings[0].columns == ("horizon",)
        charts.insert(0 if first else 1, Chart(figures.plot_horizons(result), caption))
    n_series = (result.by_series["model"] == model.name).sum()
    if result.fan and result.fan.series and n_series >= _SERIES_TO_DRAW:
        caption = f"Coverage{whose} by series. Some lie low by chance alone; those that fail are under Where."
        charts.append(Chart(figures.plot_series(result), caption))
    if len(model.levels) > 1:
        charts.append(Chart(figures.plot_levels(result), "Below the dashed line, intervals are too narrow."))
    return charts


def _repair(result: ForecastAudit) -> Iterator[Chart]:
    check, after = result.repair, result.repaired
    if check is None or after is None or after.by_horizon["horizon"].nunique() < 2:
        return
    repaired = {model.name for model in after.models if model.main and model.main.claim.level == after.level}
    for model in result.models:
        if model.name in repaired and (check.changed[model.name] or not model.main):
            caption = f"{model.name}, on the later origins." if len(result.models) > 1 else ""
            yield Chart(figures.plot_repair(result, model.name), caption)


def _ranks(result: ForecastAudit) -> Iterator[Chart]:
    caption = "Flat is right. A U means too little spread, and a slope means bias."
    for model in result.models[:_MOST_HISTOGRAMS]:
        if model.rank_histogram is not None:
            title = model.name if len(result.models) > 1 else "Rank histogram"
            yield Chart(figures.plot_ranks(model.rank_histogram, title), caption)
