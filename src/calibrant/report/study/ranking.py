"""The ranking of several methods, in words and tables."""

import math

import numpy as np
import pandas as pd

from calibrant.core.wording import counted, listing, nominal, p_value, percent
from calibrant.models.registry import DEFAULT
from calibrant.report.page import Fact, Table, Text
from calibrant.study import StudyResult
from calibrant.study.coverage import well_below
from calibrant.study.tasks import TASK_COLUMNS


def named(label: str) -> str:
    """A method in a sentence."""
    return "the default model" if label == DEFAULT else label


def score_name(result: StudyResult) -> str:
    """What the ranking goes by."""
    if result.intervals.empty:
        return "log loss"
    return "interval score" if len(result.intervals) == result.models else "interval score or log loss"


def verdict(result: StudyResult, ranking: pd.DataFrame) -> tuple[str, str]:
    """The headline, and a summary that says how sure it is."""
    best, others = ranking["model"].iloc[0], ranking.iloc[1:]
    unclear = [named(model) for model in others.loc[~others["worse"], "model"]]
    headline = f"Of {len(ranking)} methods, {named(best)} ranks first"
    gaps = [f"{own.model} ({_gap(own.relative_score)})" for own in others.itertuples()]
    summary = f"By {score_name(result)} on the same splits, where lower is better, then come {listing(gaps)}."
    if unclear:
        tables = result.fitted["table"].nunique()
        doubt = f"On tables other than these {tables}, it might not" if tables > 1 else "It does not clearly"
        summary += f" {doubt} beat {listing(unclear, 3, 'or') if len(unclear) < 4 else 'the others'}."
    else:
        headline += ", clearly ahead of the rest"
    if unranked := [model for model in result.methods if model not in set(ranking["model"])]:
        summary += f" Too few fits finished to rank {listing(unranked)}."
    return headline, summary


def where(best: str, by_table: pd.DataFrame) -> str:
    """The tables on which the winner leads, and those on which it clearly does not."""
    leaders = by_table[by_table["rank"] == 1].set_index("table")["model"]
    if len(leaders) < 2:
        return f"On {listing(leaders.index.tolist())} alone. Other tables may rank the methods otherwise."
    lost = by_table[(by_table["model"] == best) & by_table["worse"]]
    beaten = [f"{named(leaders[table])} on {table}" for table in lost["table"]]
    rest = listing(beaten) if beaten else "on none"
    return f"It leads on {(leaders == best).sum()} of {len(leaders)} tables, and is clearly behind {rest}."


def why(result: StudyResult, ranking: pd.DataFrame) -> str:
    """Scores reward claims that hold and that are sharp; this says which of the two set the winner apart."""
    best, second = ranking["model"].iloc[:2]
    means = _means(result)
    if result.intervals.empty:
        failing = result.probabilities().groupby("model")["share_failing"].mean()
        return (
            f"An audit rejects its probabilities in {percent(failing[best], 0)} of fits, and those of "
            f"{named(second)} in {percent(failing[second], 0)}. The two pick the right class in "
            f"{percent(means['accuracy'][best])} and {percent(means['accuracy'][second])} of rows."
        )
    widths = result.intervals.pivot(index=TASK_COLUMNS, columns="model", values="mean_width")
    ratios = (widths[best] / widths[second]).dropna() if {best, second} <= set(widths) else []
    if not len(ratios):
        return ""
    ratio, covered = float(np.median(ratios)), means["coverage"]
    text = (
        f"Its {nominal(result.level)} intervals cover {percent(covered[best])} and are typically "
        f"{percent(abs(ratio - 1), 0)} {'narrower' if ratio < 1 else 'wider'} than those of "
        f"{named(second)}, which cover {percent(covered[second])}."
    )
    short = covered[covered < well_below(result.level)].drop([best, second], errors="ignore")
    listed = [f"{model} ({percent(share)})" for model, share in short.items()]
    return text + (f" Coverage falls short for {listing(listed)}." if listed else "")


def facts(result: StudyResult) -> list[Fact]:
    """The size of the comparison."""
    return [
        Fact("Methods", f"{len(result.methods):,}", "on the same splits"),
        Fact("Tables", f"{result.fitted['table'].nunique():,}", "each counts equally"),
        Fact("Fits", f"{result.models:,}", f"of {result.planned:,} planned"),
    ]


def ranking_table(result: StudyResult, ranking: pd.DataFrame) -> Table:
    """A row for each method, the best first."""
    means = _means(result)
    failed = result.finished["error"].notna().groupby(result.finished["model"]).sum()
    columns = {"Coverage": "coverage", "Accuracy": "accuracy"}
    columns = {title: name for title, name in columns.items() if means[name].notna().any()}
    rows = [
        [
            f"{own.rank}. {own.model}",
            _ratio(own.relative_score),
            "" if own.rank == 1 else _limits(own.low, own.high),
            "" if own.rank == 1 else f"{'worse' if own.worse else 'unclear'}, {p_value(own.p_value)}",
            f"{own.wins:,}",
            *(percent(means[name][own.model]) for name in columns.values()),
            *([f"{failed[own.model]:,}"] if result.failed else []),
        ]
        for own in ranking.itertuples()
    ]
    header = ["Method", "Score", "95% limits", "Paired test", "Wins", *columns]
    if result.failed:
        header.append("Failed")
    caption = (
        f"Each {score_name(result)} is relative to the first method's, over the "
        f"{counted(ranking['tasks'].iloc[0], 'task')} that all finished. The limits allow for tasks that "
        "share a table. The test is stricter: it also allows for picking the best of several methods."
    )
    return Table(header, rows, caption)


def borrowed_intervals(result: StudyResult) -> Text | None:
    """Which methods state no intervals themselves."""
    lacking = listing(sorted(set(result.fitted.dropna(subset="intervals_added")["model"])))
    text = (
        f"For lack of any, {lacking} got intervals from CalibratedRegressor. That also corrects the errors "
        "that it can learn, so the score is that of both together."
    )
    return Text(text, quiet=True) if lacking else None


def table_scores(ranking: pd.DataFrame, by_table: pd.DataFrame) -> Table:
    """Each table's own ranking, with the methods in the order of the overall one."""
    cells = {
        (own.table, own.model): "best" if own.rank == 1 else _ratio(own.relative_score) + " *" * own.worse
        for own in by_table.itertuples()
    }
    models = ranking["model"].tolist()
    rows = [[own, *(cells.get((own, model), "") for model in models)] for own in by_table["table"].unique()]
    return Table(["Table", *models], rows, "Scores relative to each table's best. * marks a clear gap.")


def _means(result: StudyResult) -> pd.DataFrame:
    """With each table counting equally, as in the ranking."""
    by_table = result.fitted.groupby(["model", "table"])[["coverage", "accuracy"]].mean()
    return by_table.groupby("model").mean()


def _gap(ratio: float) -> str:
    return f"+{percent(ratio - 1, 0 if ratio >= 1.1 else 1)}" if math.isfinite(ratio) else "infinite"


def _ratio(ratio: float) -> str:
    return f"{ratio:,.2f}" if math.isfinite(ratio) else "infinite"


def _limits(low: float, high: float) -> str:
    return f"{_ratio(low)} to {_ratio(high)}" if math.isfinite(high) else "too few splits"
