"""A posterior's sensitivity in words and tables."""

import pandas as pd

from calibrant.bayesnet import SensitivityResult
from calibrant.core.wording import fraction, signed
from calibrant.report.bayesnet.demands import command, network_name, network_path
from calibrant.report.page import Fact, Page, Section
from calibrant.report.tables import frame_table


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
    slopes = {"parameter": "Parameter", "value": "Value", "derivative": "Derivative"}
    steepest = frame_table(parameters, slopes, most=top, which="steepest", show=fraction)
    tips = {"parameter": "Parameter", "new_state": "New state", "value": "Value", "tipping_point": "Tips at"}
    nearest = frame_table(tipping, tips, text_columns=2, most=top, which="nearest", show=fraction)
    sections = [
        Section("Steepest parameters", steepest),
        Section(f"Where the most probable state stops being {leader}", nearest),
    ]
    where = why = ""
    if len(parameters):
        where = f"It depends most steeply on {parameters['parameter'].iloc[0]}."
        why = f"A rise of 0.01 there moves it by about {signed(parameters['derivative'].iloc[0] / 100)}."
    return Page(
        f"Sensitivity of {network_name(result.network)}",
        f"{result.query} = {fraction(result.probability)}",
        f"{len(result.parameters):,} of {size:,} parameters affect it. {firmness}",
        sections,
        facts=facts,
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
