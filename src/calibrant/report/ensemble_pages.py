"""Reports on ensembles: combiners compared, diversity, the split of the loss and decision maps."""

import pandas as pd

from calibrant.core.wording import amount, percent
from calibrant.ensemble import Comparison, DecisionMap, Decomposition, Diversity
from calibrant.ensemble.contest import BEST_MEMBER, combiner_names
from calibrant.report import ensemble_figures as figures
from calibrant.report.ensemble_figures import loss_name, score_name
from calibrant.report.page import Chart, Fact, Page, Section, Table, Text, Tone
from calibrant.report.tables import cut_short, frame_table

_MOST_ROWS = 30
_PAIRS = {
    "first": "Member",
    "second": "Member",
    "disagreement": "Disagreement",
    "q": "Q statistic",
    "double_fault": "Double fault",
    "error_correlation": "Error correlation",
}


def comparison_page(comparison: Comparison) -> Page:
    """Which combiner scores best, and why the members help each other."""
    words, sign = score_name(comparison.scoring)
    ranking, n_folds, heading = comparison.ranking(), len(comparison.folds), words.capitalize()
    headline, tone = _conclusion(comparison)
    choice = BEST_MEMBER if tone == "unsure" else comparison.best
    known = combiner_names(labels=comparison.diversity.task == "classification")
    facts = [Fact("Best combiner", amount(sign * ranking["score"].iloc[0]), f"{words}, {comparison.best}")]
    if BEST_MEMBER in comparison.scores:
        single = sign * comparison.scores[BEST_MEMBER].mean()
        facts.append(Fact("Best single member", amount(single), "chosen inside each fold"))
    facts.append(Fact("Members", f"{comparison.member_scores.shape[1]:,}"))
    facts.append(Fact("Rows", f"{comparison.n:,}", f"in {n_folds} folds"))
    headings = {"combiner": "Combiner", "score": heading, "std": "Spread over folds"}
    ranking = ranking.assign(score=sign * ranking["score"])
    if BEST_MEMBER in comparison.scores:
        headings["won"] = "Folds won"
        ranking["won"] = ranking["folds_won"].map(lambda won: f"{won} of {n_folds}")
        ranking.loc[ranking["combiner"] == BEST_MEMBER, "won"] = ""
    chart = Chart(figures.plot_scores(comparison), "Dots are folds; diamonds are their means.")
    winning = "A combiner wins a fold by scoring better than the best single member."
    members = comparison.member_scores.mean().sort_values(ascending=False).iloc[:_MOST_ROWS]
    rows = [
        [name, amount(sign * score), *(percent(weight, 0) for weight in comparison.weights[name])]
        for name, score in members.items()
    ]
    caption = "Each member alone, and the weight that each combiner gives it, averaged over the folds."
    weights = Table(["Member", heading, *comparison.weights.index], rows, caption)
    return Page(
        title="Combiners compared",
        headline=headline,
        summary="Weights, final models and the best member were learned inside each training fold, so no "
        "score has seen its own test rows. The top score of several is still a little lucky.",
        tone=tone,
        facts=facts,
        sections=[
            Section("Scores", chart, frame_table(ranking, headings, winning)),
            Section("Members and their weights", weights),
            *_diversity_sections(comparison.diversity),
        ],
        why=_why(comparison.diversity),
        next_step="Fit the winner on all rows." if tone != "unsure" else "Use the best member alone.",
        command=f'make_ensemble(members, "{choice}").fit(X, y)' if choice in known else "",
    )


def diversity_page(diversity: Diversity) -> Page:
    """How the members differ and what each of them adds."""
    best = diversity.members["loss"].min()
    helps = diversity.loss < best
    return Page(
        title="Diversity",
        headline="The ensemble beats every member" if helps else "The ensemble does not beat its best member",
        summary=(
            f"Its {loss_name(diversity.task)} is {amount(diversity.loss)}, against "
            f"{amount(diversity.member_loss)} for the average member and {amount(best)} for the best."
        ),
        tone="good" if helps else "unsure",
        facts=[
            Fact("Ensemble", amount(diversity.loss), loss_name(diversity.task)),
            Fact("Saved by diversity", amount(diversity.diversity), "against the average member"),
            Fact("Members", f"{len(diversity.members):,}"),
            Fact("Rows", f"{diversity.n:,}"),
        ],
        sections=_diversity_sections(diversity),
        why=_why(diversity),
    )


def decomposition_page(parts: Decomposition) -> Page:
    """The loss as bias plus variance minus diversity."""
    mostly_bias = parts.bias >= parts.loss / 2
    remedy = (
        "More members will not lower bias and noise. Try more flexible members or better inputs."
        if mostly_bias
        else "More members, more varied members or more rows should lower it."
    )
    return Page(
        title="Bias, variance and diversity",
        headline=f"Most of the loss is {'bias and noise' if mostly_bias else 'variance that members share'}",
        next_step=remedy,
        summary=f"Measured on {parts.n:,} test rows over {parts.n_rounds} resampled training sets.",
        facts=[
            Fact("Loss", amount(parts.loss), loss_name(parts.task)),
            Fact("Bias", amount(parts.bias), "noise included"),
            Fact("Variance", amount(parts.variance), "of a member"),
            Fact("Diversity", amount(parts.diversity), "won back by combining"),
        ],
        sections=[Section("The split", Chart(figures.plot_decomposition(parts)))],
    )


def decision_page(decisions: DecisionMap) -> Page:
    """The members' decision boundaries beside the ensemble's."""
    summary = "The background is the prediction; the dots are rows, coloured by their true value."
    if decisions.n_fixed:
        summary += " The other inputs are held at their median or commonest value."
    charts = [Chart(figures.plot_decisions(decisions, member)) for member in [None, *decisions.members]]
    headline = f"Predictions over {' and '.join(decisions.features)}"
    return Page("Decision map", headline, summary, [Section("The ensemble and its members", *charts)])


def _conclusion(comparison: Comparison) -> tuple[str, Tone]:
    if BEST_MEMBER not in comparison.scores:
        return f"The {comparison.best} combiner scores best", "neutral"
    top = comparison.ranking().iloc[0]
    if top["score"] <= comparison.scores[BEST_MEMBER].mean() + 1e-12 * abs(top["score"]):
        return "No combiner beats the best single member", "unsure"
    won, n_folds = top["folds_won"], len(comparison.folds)
    headline = f"The {comparison.best} combiner beats the best member in {won} of {n_folds} folds"
    gain = comparison.losses[comparison.best]
    if gain.differs and gain.difference < 0:
        return headline, "good"
    return f"{headline}, which could be chance", "unsure"


def _why(diversity: Diversity) -> str:
    correlation = diversity.pairs["error_correlation"].mean()
    if pd.isna(correlation):
        return ""
    return (
        "Combining helps as far as the members make different mistakes. On average their errors have a "
        f"correlation of {amount(correlation)}, where 1 would leave nothing to gain."
    )


def _diversity_sections(diversity: Diversity) -> list[Section]:
    if diversity.pairs.empty:
        return []
    places = (
        "Members that predict alike lie close together. Their distance to the right of the truth is "
        "error that they share, which no average removes; differences in height cancel."
    )
    charts = [
        Chart(figures.plot_diversity_map(diversity), places),
        Chart(figures.plot_pairs(diversity), "Errors that correlate little cancel in the ensemble."),
        Chart(figures.plot_size_curve(diversity), "Equal weights. The band holds 80% of the random choices."),
    ]
    members, loss = diversity.members.sort_values("contribution", ascending=False), loss_name(diversity.task)
    if len(members) > _MOST_ROWS:
        members = members.iloc[[*range(_MOST_ROWS // 2), *range(-_MOST_ROWS // 2, 0)]]
    rule = "vote" if diversity.task == "classification" else "mean"
    meaning = Text(
        f"A contribution is how much the {loss} of the members' {rule} rises when that member is left out. "
        f"Below zero, the {rule} is better without it."
    )
    headings = {"member": "Member", "loss": loss.capitalize(), "contribution": "Contribution"}
    caption = cut_short(len(members), len(diversity.members), "most helpful or harmful")
    pairs = diversity.pairs.sort_values("disagreement")
    measures = {name: heading for name, heading in _PAIRS.items() if name in pairs}
    pair_table = frame_table(pairs, measures, text_columns=2, most=_MOST_ROWS, which="most similar")
    return [
        Section("How the members differ", *charts),
        Section("What each member adds", meaning, frame_table(members, headings, caption)),
        Section("Pairs of members", pair_table, folded=True),
    ]
