"""A posterior's sensitivity in words and tables."""

import pandas as pd

from calibrant.bayesnet import SensitivityResult
from calibrant.core.wording import fraction, signed
from calibrant.report.bayesnet.demands import command, first_rows, network_name, network_path
from calibrant.report.page import Fact, Page, Section, Table


def sensitivity_summary(result: SensitivityResult, top: int = 15) -> Page:
    """The steepest parameters and the nearest tipping points."""
    parameters, tipping, leader = _once(result), result.tipping_points, result.most_probable_state
    size = len(result.network.values)
    facts = [
        Fact("Posterior", fraction(result.probability)),
        Fact("Most probable state", leader, f"of {result.target}"),
        Fact("Parameters with an effect", f"{len(result.parameters):,}", f"of {size:,}"),
    ]
    firmness = f"No single one can displace {leader} as the most probable state."
    if len(tipping):
        first = tipping.iloc[0]
        facts.append(Fact("Nearest tipping point", signed(first.change), "in one entry"))
        firmness = (
            f"The most probable state turns from {leader} to {first.new_state} when {first.parameter} "
            f"moves from {fraction(first.value)} past {fraction(first.tipping_point)}."
        )
    slopes = [
        (row.parameter, fraction(row.value), signed(row.derivative)) for row in parameters[:top].itertuples()
    ]
    tips = [
        (row.parameter, row.new_state, fraction(row.value), fraction(row.tipping_point))
        for row in tipping[:top].itertuples()
    ]
    captions = first_rows(top, len(parameters), "steepest"), first_rows(top, len(tipping), "nearest")
    steepest = Table(("Parameter", "Value", "Derivative"), slopes, captions[0])
    nearest = Table(("Parameter", "New state", "Value", "Tips at"), tips, captions[1], 2)
    sections = [
        Section("Steepest parameters", [steepest] if slopes else []),
        Section(f"Where the most probable state stops being {leader}", [nearest] if tips else []),
    ]
    where = why = ""
    if slopes:
        where = f"It depends most steeply on {slopes[0][0]}."
        why = f"A rise of 0.01 there moves it by about {signed(parameters['derivative'].iloc[0] / 100)}."
    return Page(
        f"Sensitivity of {network_name(result.network)}",
        f"{result.query} = {fraction(result.probability)}",
        f"{len(result.parameters):,} of {size:,} parameters affect it. {firmness}",
        "neutral",
        facts,
        sections,
        where=where,
        why=why,
        next_step="If you believe another value, find the least change that gives it.",
        command=command("bayesnet", "tune", network_path(result.network), f"{result.query} = VALUE"),
    )


def _once(result: SensitivityResult) -> pd.DataFrame:
    """The parameters, less the second of a row of two, which mirrors the first."""
    layout, entries = result.network.layout, result.parameters["parameter"].cat.codes.to_numpy()
    is_second = entries == layout.row_starts[layout.row_of_entry[entries]] + 1
    return result.parameters[~(is_second & (layout.cards[layout.node_of_entry[entries]] == 2))]
