"""The full report: the summary, with pictures and details."""

from collections.abc import Iterator

from calibrant.auditing.probabilities.result import ProbabilityAudit
from calibrant.core.wording import amount, chance, nominal, span
from calibrant.repair.classes.repairs import DESCRIPTIONS
from calibrant.report.audits import class_table, full_page
from calibrant.report.effects import effect_blocks
from calibrant.report.page import Block, Chart, Page, Section, Table, Text
from calibrant.report.probabilities.figures import plot_rates, plot_reliability
from calibrant.report.probabilities.summary import RATES, summary_page

_MORE_CHARTS = 4


def audit_page(result: ProbabilityAudit) -> Page:
    """The verdict, then where, why and the repair, then the detail."""
    return full_page(
        summary_page(result),
        _glance(result),
        _rules(result),
        Section("Which inputs matter", *effect_blocks(result.effects, f"chance of {result.leading_class}")),
        Section("The Brier score in parts", _brier(result)),
        Section("Each class", class_table(result.by_class, RATES) if result.event is None else None),
        Section("Along other inputs", *_other_inputs(result)),
        Section("By stated probability", _stated_ranges(result), folded=True),
        Section("Repairs that were compared", _candidates(result), folded=True),
    )


def _glance(result: ProbabilityAudit) -> Iterator[Chart]:
    curves = {"as given": result}
    if result.repaired is not None and result.repair is not None and not result.repair.kept_given:
        curves["repaired"] = result.repaired
    caption = (
        "Probabilities that hold follow the diagonal, and stay in the grey band nine times in ten at each "
        "point. The bars below show where the forecasts lie. A rate of 0 is drawn at the bottom."
    )
    yield Chart(plot_reliability(curves), caption)
    if result.ranges:
        which = "of the first finding" if result.findings else "along which the gaps vary most"
        figure = plot_rates(result, next(iter(result.ranges)))
        yield Chart(figure, f"The input {which}, with 95% confidence limits.")


def _brier(result: ProbabilityAudit) -> Table:
    quality = result.quality
    rows = [
        ["Uncertainty", "the score of always stating the base rate", amount(quality.uncertainty)],
        ["− Discrimination", "what telling rows apart gains", amount(quality.discrimination)],
        ["+ Miscalibration", "what wrong rates lose", amount(quality.miscalibration)],
        ["= Brier score", "the mean squared error; lower is better", amount(quality.brier)],
    ]
    caption = "Chance alone leaves a little miscalibration."
    if result.event is None:
        caption += " The figures are sums over the classes."
    return Table(["Part", "Meaning", "Value"], rows, caption, 2)


def _other_inputs(result: ProbabilityAudit) -> list[Block]:
    charts = [Chart(plot_rates(result, name)) for name in list(result.ranges)[1 : 1 + _MORE_CHARTS]]
    caption = (
        "Bars are 95% confidence limits, red where they exclude the probability that was given. A few "
        "will be red by chance: only the findings allow for the search."
    )
    return [Text(caption, quiet=True), *charts] if charts else []


def _rules(result: ProbabilityAudit) -> list[str]:
    return [
        "The verdict tests whether the odds are off overall, towards the extremes, or in some range of "
        f"probability. A failure must be clear with {nominal(result.confidence)} confidence over all these "
        f"tests, and change the odds by more than {nominal(result.claim.tolerance)}. The probabilities hold "
        "when their level and slope are surely within twice that.",
        "Findings are searched for on one half of the rows and confirmed on the other. If the "
        "probabilities are valid, the chance that a report raises any alarm is under 5%.",
    ]


def _stated_ranges(result: ProbabilityAudit) -> Table:
    rows = [
        [chance(rate.stated), f"{rate.n:,}", chance(rate.observed), span(rate.low, rate.high, chance)]
        for rate in result.judgement.ranges
    ]
    return Table(["Given, on average", "Rows", "Happened", f"{nominal(result.confidence)} limits"], rows)


def _candidates(result: ProbabilityAudit) -> Table | None:
    if (repair := result.repair) is None or len(repair.candidates) < 2:
        return None
    rows = [
        [DESCRIPTIONS[name] + (" (chosen)" if name == repair.method else ""), amount(loss)]
        for name, loss in repair.candidates.items()
    ]
    caption = "A repair is chosen only if it makes the held-out outcomes at least 20 times likelier."
    return Table(["Method", "Held-out log loss"], rows, caption)
