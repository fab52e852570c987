"""The reports with pictures: each is its summary, with the graph and charts added."""

from collections.abc import Iterator, Sequence

from calibrant.bayesnet import LearningResult, SensitivityResult, TuningResult, analyse_sensitivity
from calibrant.bayesnet.tuning.demands import Condition
from calibrant.bayesnet.tuning.result import ChangedNetwork
from calibrant.core.wording import fraction
from calibrant.report.bayesnet import charts, learning, tuning
from calibrant.report.bayesnet.graph import graph
from calibrant.report.bayesnet.sensitivity import sensitivity_summary
from calibrant.report.page import Block, Chart, Page, Section, Text

_MOST_ROWS = 500
_ANALYSED_DEMANDS = 2
_CURVES = 3
_MARKED_AFTER_LEARNING = 6
_ARROWS = "Dashed arrows pass through nodes that are not shown."


def tuning_page(result: TuningResult) -> Page:
    """The graph with the changed nodes, the summary's tables, and what the demands depend on."""
    details = [Section("What the demands depend on", *_demand_charts(result), folded=True)]
    if result.trace is not None:
        chart = Chart(charts.descent(result.trace), "The distance from the demands at each step.")
        details.append(Section("Descent", chart))
    if result.changes["row"].nunique() > tuning.SHOWN:
        details.insert(0, Section("All changes", tuning.change_table(result, _MOST_ROWS), folded=True))
    picture = _changed_graph(result, list(result.changes["node"].unique()), "changed")
    return tuning.tuning_summary(result).extended(*details, first=picture)


def learning_page(result: LearningResult) -> Page:
    """The graph with the nodes that changed most, and the summary's tables."""
    changed = list(result.changes["node"].unique()[:_MARKED_AFTER_LEARNING])
    page = learning.learning_summary(result).extended(first=_changed_graph(result, changed, "changed most"))
    if result.changes["row"].nunique() <= learning.SHOWN:
        return page
    return page.extended(Section("All changes", learning.change_table(result, _MOST_ROWS), folded=True))


def sensitivity_page(result: SensitivityResult) -> Page:
    """Curves, the summary's tables, and the graph."""
    nodes = list(dict.fromkeys(charts.widest_swings(result)["node"].head(charts.BARS)))
    key = "Blue: the target. Grey: observed. Amber border: holds a parameter of the tornado plot."
    figure = graph(result.network, [result.target], result.observed, nodes)
    return sensitivity_summary(result).extended(
        Section("The part of the network involved", Chart(figure, f"{key} {_ARROWS}", wide=True)),
        first=Section("What it depends on", *_sensitivity_charts(result)),
    )


def _changed_graph(result: ChangedNetwork, changed: list[str], meaning: str) -> Section | None:
    names = result.network.layout.names
    terms = [term for condition in result.conditions for term in condition.terms]
    targets = list(dict.fromkeys(names[node] for term in terms for node in term.targets))
    observed = list(dict.fromkeys(names[node] for term in terms for node in term.evidence.nodes))
    if not targets and not changed:
        return None
    key = "Blue: a demand is about it. Grey: observed in a demand. " if targets else ""
    figure = graph(result.network, targets, observed, changed)
    return Section("The network", Chart(figure, f"Amber border: {meaning}. {key}{_ARROWS}", wide=True))


def _demand_charts(result: TuningResult) -> Iterator[Block]:
    """The original network's sensitivity for the demands about one state that it missed by most."""
    pairs = zip(result.conditions, result.demands["before"], strict=True)
    chosen: dict[str, Condition] = {}
    for condition, _ in sorted(pairs, key=lambda pair: -pair[0].shortfall(pair[1])):
        if len(condition.terms[0].targets) == 1 == condition.terms[0].event.sum():
            chosen.setdefault(condition.demand, condition)
    layout = result.original.layout
    for condition in list(chosen.values())[:_ANALYSED_DEMANDS]:
        term = condition.terms[0]
        [node] = term.targets
        state = layout.states[node][term.event.argmax()]
        analysis = analyse_sensitivity(result.original, layout.names[node], state, term.given)
        wanted = [condition.wanted] if condition.kind == "probability" else []
        if pictures := list(_sensitivity_charts(analysis, wanted)):
            line = " The dashed line is the demand." if wanted else ""
            yield Text(f"{term.text} was {fraction(analysis.probability)} before tuning.{line}")
            yield from pictures


def _sensitivity_charts(result: SensitivityResult, wanted: Sequence[float] = ()) -> Iterator[Chart]:
    swings = charts.widest_swings(result)
    if len(swings):
        caption = "The posterior when the odds of one parameter are halved or doubled."
        yield Chart(charts.tornado(swings, result.probability), caption)
    for k, name in enumerate(swings["parameter"].head(_CURVES)):
        curve = charts.curve(swings.iloc[[k]], result.probability, wanted)
        yield Chart(curve, f"Against {name}. The dot is its value.")
