"""Set test rows aside, choose among the models, and test the winner once, as it would be saved."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from calibrant.core.budget import BUDGET
from calibrant.core.errors import InputError, LimitError
from calibrant.core.results import silent
from calibrant.core.sample import Sample
from calibrant.core.wording import listing
from calibrant.evaluation.choice import Choice
from calibrant.evaluation.comparison import compare_with_winner
from calibrant.evaluation.leaks import find_leaks
from calibrant.evaluation.recommendation.contest import Contest
from calibrant.evaluation.recommendation.entries import Entry, entries_of
from calibrant.evaluation.recommendation.insight import explain, ordering
from calibrant.evaluation.recommendation.judging import beats_baseline, judge
from calibrant.evaluation.recommendation.plan import Plan
from calibrant.evaluation.recommendation.result import Evaluation
from calibrant.evaluation.recommendation.screening import WIDE, screened_inputs
from calibrant.evaluation.relevance import find_irrelevant
from calibrant.evaluation.sampling import varied_folds
from calibrant.evaluation.search import Trials
from calibrant.models.families import FAMILIES
from calibrant.models.registry import DEFAULT, MODELS
from calibrant.models.table_sample import TableSample
from calibrant.tables import learn_encoding

MAX_WIDTH = 5000

_SIMPLICITY = 0.01  # the share by which a simpler model's measure may exceed the best
_LUCK = 4  # and this many rows' share more: about what tuning on the same rows gains a flexible model
_SEARCH_CELLS = 2_000_000


def recommend(rows: TableSample, plan: Plan) -> Evaluation:
    """The whole evaluation of a table's rows."""
    sample, classes, seed, metric = rows.sample, plan.classes, plan.seed, plan.metric
    task = "classes" if classes else "numbers"
    entries, unsuited = entries_of(plan.models, sample, classes, seed)
    development, test = plan.split(sample, plan.test_share)
    limit = _search_limit(development, entries)
    search = plan.at_most(development, plan.max_rows or limit)
    # The repair will lift a tree's chances of zero, so they must not decide the search.
    loss = replace(plan.loss, least_chance=0.5 / len(search))
    contest = Contest(search, varied_folds(search, plan.cv, seed, classes), loss, plan)
    entries, notes = _screened(entries, search, classes, seed)
    entries, skipped = _suited(entries, unsuited, contest)
    notes += skipped if plan.models else []
    if len(search) < len(development):
        notes.append(
            f"Models were compared on {len(search):,} of the {len(development):,} training rows "
            "(--max-rows changes that). The winner was then fitted on all of them."
        )

    trials = contest.run(entries)
    winner = trials.simplest((1 + _SIMPLICITY + _LUCK / len(trials.rows)) ** (1 / metric.power) - 1)
    candidate, setting = trials.settings[winner]
    entry = next(entry for entry in entries if entry.name == candidate.name)
    estimator = entry.at(setting)
    plan.progress(f"Testing the winner, {entry.words}")
    development, test = entry.rows(development), entry.rows(test)
    if entry.name in contest.fitted and len(search) == len(development):
        model = contest.fitted[entry.name]
    else:
        model = plan.fit(estimator, development)
    tested = judge(model, development, test, rows.target, plan)
    if plan.refit:
        plan.progress("Fitting the winner on all rows")
        model = plan.fit(estimator, entry.rows(sample))
    model.predictor_ = replace(model.predictor_, outcome=rows.target)

    plan.progress("Looking at the features")
    plan = replace(plan, progress=silent)  # the result holds the plan, and must pickle
    choice = Choice(trials, winner, plan.repair(estimator), metric.loss, trials.corrected(plan.level, seed))
    studied = plan.at_most(search, min(BUDGET.studied, max(limit // 2, BUDGET.compared_slowly // 2)))
    relevance = find_irrelevant(
        studied.X, studied.y, task=task, n_jobs=plan.n_jobs, **ordering(studied, seed)
    )
    textbook, value = _best_textbook(trials, winner, entries)
    swept, encoded = contest.candidate(textbook), contest.encoded(textbook)
    return Evaluation(
        **vars(tested),
        target=rows.target,
        task=task,
        inputs=list(sample.X.columns),
        computed=[name for name, reason in rows.left_out.items() if "the outcome" in reason],
        n=len(sample),
        n_dropped=rows.n_dropped,
        n_search=len(search),
        level=plan.level,
        metric=metric,
        costs=plan.costs,
        words={entry.name: entry.words for entry in entries},
        choice=choice,
        search_beats_baseline=beats_baseline(choice, contest.loss),
        comparison=compare_with_winner(trials, winner, metric.power),
        leaks=find_leaks(studied.X, studied.y, task=task, groups=studied.groups, random_state=seed),
        relevance=relevance,
        explain=partial(explain, encoded, textbook.rows(studied), swept, value, plan, relevance),
        notes=[*rows.notes, *notes],
        model=model,
    )


def _search_limit(sample: Sample, entries: Sequence[Entry]) -> int:
    width = len(learn_encoding(sample.X).source_positions)
    if width > MAX_WIDTH:
        raise LimitError(
            f"The inputs come to {width:,} columns with categories spelt out; the limit is {MAX_WIDTH:,}. "
            "Choose fewer with --features or --exclude."
        )
    if any(entry.name in ("gp", "classic-gp", "stack") for entry in entries):
        return BUDGET.compared_slowly
    return int(np.clip(_SEARCH_CELLS // width, BUDGET.compared_slowly, BUDGET.compared))


def _screened(
    entries: list[Entry], search: Sample, classes: bool, seed: int
) -> tuple[list[Entry], list[str]]:
    """On a very wide table, our flexible models get only the inputs that matter. Also a note that says so."""
    flexible = [
        entry.name for entry in entries if entry.name in (*MODELS, DEFAULT) and entry.name != "linear"
    ]
    if search.X.shape[1] <= WIDE or not flexible:
        return entries, []
    inputs = screened_inputs(search, classes, seed)
    note = (
        f"Of the {search.X.shape[1]:,} inputs, {listing(flexible, len(flexible))} got only the {len(inputs)} "
        f"that did better than shuffled copies in the training rows: {listing(inputs, len(inputs))}."
    )
    return [replace(own, inputs=inputs) if own.name in flexible else own for own in entries], [note]


def _suited(entries: list[Entry], unsuited: list[str], contest: Contest) -> tuple[list[Entry], list[str]]:
    """The entries that can be tried, and a note on each other one."""
    reasons = dict.fromkeys(unsuited, "numeric targets only")
    if any(own.name == "polynomial" and len(contest.candidate(own).param_range) < 2 for own in entries):
        reasons["polynomial"] = "too many terms for so many inputs"
    entries = [entry for entry in entries if entry.name not in reasons]
    listed = [f"{name}: {reason}" for name, reason in reasons.items()]
    if not entries:
        raise InputError(f"Cannot try {'; '.join(listed)}. Name other --models.")
    return entries, [f"Did not try {own}." for own in listed]


def _best_textbook(trials: Trials, winner: int, entries: list[Entry]) -> tuple[Entry, float | None]:
    """The model that is refitted to explain the table: the winner, or else the best textbook model."""
    textbook = {entry.name: entry for entry in entries if entry.name in FAMILIES}
    ranked = (trials.settings[at] for at in trials.leaders(winner))
    found = ((textbook[own.name], value) for own, value in ranked if own.name in textbook)
    return next(found, (Entry("tree", None, entries[0].inputs), None))
