"""The reports with pictures: each is its summary, with the graph and charts added."""

from collections.abc import Sequence
from dataclasses import replace

from calibrant.bayesnet import LearningResult, SensitivityResult, TuningResult, analyse_sensitivity
from calibrant.bayesnet.tuning.demands import Condition
from calibrant.bayesnet.tuning.result import ChangedNetwork
from calibrant.core.wording import fraction
from calibrant.report.bayesnet import charts, learning, tuning
from calibrant.report.bayesnet.graph import graph
from calibrant.report.bayesnet.sensitivity import sensitivity_summary
from calibrant.report.page import Block, Chart, Charts, Page, Section, Text

_MOST_ROWS = 500
_ANALYSED_DEMANDS = 2
_CURVES = 3
_MARKED_AFTER_LEARNING = 6
_ARROWS = "Dashed arrows pass through nodes that are not shown."


def tuning_page(result: TuningResult) -> Page:
    """The graph with the changed nodes, the summary's tables, and what the demands depend on."""
    page = tuning.tuning_summary(result)
    sections = [_changed_graph(result, list(result.changes["node"].unique()), "changed"), *page.sections]
    if result.trace is not None:
        chart = Chart(charts.descent(result.trace), "The distance from the demands at each step.")
        sections[-1] = replace(sections[-1], blocks=[Charts([chart]), *sections[-1].blocks])
    if result.changes["row"].nunique() > tuning.SHOWN:
        sections.append(Section("All changes", tuning.change_blocks(result, _MOST_ROWS), folded=True))
    sections.append(Section("What the demands depend on", _demand_charts(result), folded=True))
    return replace(page, sections=sections)


def learning_page(result: LearningResult) -> Page:
    """The graph with the nodes that changed most, and the summary's tables."""
    page = learning.learning_summary(result)
    changed = list(result.changes["node"].unique()[:_MARKED_AFTER_LEARNING])
    sections = [_changed_graph(result, changed, "changed most"), *page.sections]
    if result.changes["row"].nunique() > learning.SHOWN:
        sections.append(Section("All changes", learning.change_blocks(result, _MOST_ROWS), folded=True))
    return replace(page, sections=sections)


def sensitivity_page(result: SensitivityResult) -> Page:
    """Curves, the summary's tables, and the graph."""
    page = sensitivity_summary(result)
    nodes = list(dict.fromkeys(charts.widest_swings(result)["node"].head(charts.BARS)))
    key = "Blue: the target. Grey: observed. Amber border: holds a parameter of the tornado plot."
    picture = Chart(graph(result.network, [result.target], result.observed, nodes), f"{key} {_ARROWS}")
    sections = [
        Section("What it depends on", _sensitivity_charts(result)),
        *page.sections,
        Section("The part of the network involved", [Charts([picture], "wide")]),
    ]
    return replace(page, sections=sections)


def _changed_graph(result: ChangedNetwork, changed: list[str], meaning: str) -> Section:
    names = result.network.layout.names
    terms = [term for condition in result.conditions for term in condition.terms]
    targets = list(dict.fromkeys(names[node] for term in terms for node in term.targets))
    observed = list(dict.fromkeys(names[node] for term in terms for node in term.evidence.nodes))
    if not targets and not changed:
        return Section("The network", [])
    key = "Blue: a demand is about it. Grey: observed in a demand. " if targets else ""
    caption = f"Amber border: {meaning}. {key}{_ARROWS}"
    picture = Chart(graph(result.network, targets, observed, changed), caption)
    return Section("The network", [Charts([picture], "wide")])


def _demand_charts(result: TuningResult) -> list[Block]:
    """The original network's sensitivity for the demands about one state that it missed by most."""
    pairs = zip(result.conditions, result.demands["before"], strict=True)
    chosen: dict[str, Condition] = {}
    for condition, _ in sorted(pairs, key=lambda pair: -pair[0].shortfall(pair[1])):
        if len(condition.terms[0].targets) == 1 == condition.terms[0].event.sum():
            chosen.setdefault(condition.demand, condition)
    layout = result.original.layout
    blocks: list[Block] = []
    for condition in list(chosen.values())[:_ANALYSED_DEMANDS]:
        term = condition.terms[0]
        [node] = term.targets
        state = layout.states[node][term.event.argmax()]
        analysis = analyse_sensitivity(result.original, layout.names[node], state, term.given)
        wanted = [condition.wanted] if condition.kind == "probability" else []
        if pictures := _sensitivity_charts(analysis, wanted):
            line = " The dashed line is the demand." if wanted else ""
            blocks.append(Text(f"{term.text} was {fraction(analysis.probability)} before tuning.{line}"))
            blocks += pictures
    return blocks


def _sensitivity_charts(result: SensitivityResult, wanted: Sequence[float] = ()) -> list[Block]:
    swings = charts.widest_swings(result)
    if swings.empty:
        return []
    caption = "The posterior when the odds of one parameter are halved or doubled."
    pictures = [Chart(charts.tornado(swings, result.probability), caption)]
    for k, name in enumerate(swings["parameter"].head(_CURVES)):
        curve = charts.curve(swings.iloc[[k]], result.probability, wanted)
        pictures.append(Chart(curve, f"Against {name}. The dot is its value."))
    return [Charts(pictures)]
