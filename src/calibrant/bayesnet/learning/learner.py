"""Expectation–maximisation, from cases with gaps and hidden nodes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from calibrant.bayesnet.cases.states import GAP
from calibrant.bayesnet.cases.table import Cases, checked_cases
from calibrant.bayesnet.dependence import design_effect, with_groups
from calibrant.bayesnet.inference.batches import CaseEngine
from calibrant.bayesnet.learning.maximiser import Maximiser, most_likely
from calibrant.bayesnet.learning.prior import CANDIDATES, Prior, Resistance, given_weights, observed_shares
from calibrant.bayesnet.learning.result import LearningResult
from calibrant.bayesnet.network import Network
from calibrant.bayesnet.notation import as_names
from calibrant.bayesnet.scores import compare_scores
from calibrant.bayesnet.tuning.conflicts import Solution, solve
from calibrant.bayesnet.tuning.demands import parse_demands
from calibrant.bayesnet.tuning.freedom import Bounds, Selectors, read_freedom
from calibrant.bayesnet.tuning.problem import checked_problem
from calibrant.bayesnet.tuning.result import outcome
from calibrant.bayesnet.tuning.space import Space
from calibrant.core.arrays import Floats, Positions
from calibrant.core.budget import BUDGET
from calibrant.core.clock import as_clock
from calibrant.core.dependence import stretches_of
from calibrant.core.errors import InputError
from calibrant.core.results import Progress, silent
from calibrant.core.rows import Inputs, as_seed, random_stream, time_codes
from calibrant.tables import as_frame, find_column

_FOLDS = 5
# Further folds are held out only until this many cases have been: more would hardly narrow the interval.
_ENOUGH_HELD_OUT = 2000
# EM cannot leave zero, so a freed zero starts here.
_FREED_ZERO = 1e-6


def learn(
    network: Network,
    cases: Inputs,
    demands: str | Iterable[str] = (),
    parameters: Selectors | None = None,
    *,
    resistance: Resistance = None,
    bounds: Bounds = None,
    locked: Selectors = (),
    free_zeros: bool | Selectors = False,
    group: str | None = None,
    time: str | None = None,
    max_iterations: int = 500,
    tolerance: float = 1e-5,
    held_out: bool = True,
    random_state: int | None = 0,
    progress: Progress = silent,
) -> LearningResult:
    """Update a copy of a network's tables from cases, with its present numbers as the prior.

    Parameters
    ----------
    network
        The graph, and the expert's numbers.
    cases
        A table of state names with a column for each observed node, and gaps anywhere.
    demands, parameters, bounds, locked, free_zeros
        As for `tune`. They hold after every iteration.
    resistance
        How many cases the present numbers of a row are worth: one number for all, or a mapping by row or
        node. Whatever is left out is estimated from the cases. 0 gives maximum likelihood.
    group, time
        A column that marks cases that belong together, and one that orders them. Whole groups, or the
        latest cases, are then held out. Copies and identifiers are noticed without being named.
    max_iterations, tolerance
        Learning stops when an iteration changes the log-likelihood per case by less than `tolerance`.
    held_out
        Whether to measure the gain on cases that were held out. The result always learns from all.
    random_state
        The seed for holding out cases, and for the search among demands.
    progress
        Receives the name of each stage.

    Examples
    --------
    >>> from calibrant.bayesnet import Network, Node
    >>> coin = Network([Node("Coin", ["heads", "tails"], [0.5, 0.5])])
    >>> learned = learn(coin, {"Coin": ["heads"] * 8 + ["tails"] * 2}, resistance=10)
    >>> round(learned.network.parameter("P(Coin=heads)"), 3)
    0.65
    """
    if max_iterations < 1 or not tolerance >= 0:
        raise InputError("max_iterations must be 1 or more, and the tolerance 0 or more.")
    layout, random = network.layout, random_stream(as_seed(random_state), "learning")
    frame = as_frame(cases)
    observed, notes = with_groups(network, frame, checked_cases(network, frame), group)
    observed, moments = observed.counted(observed.counts), None
    if time is not None:
        moments = time_codes(as_clock(frame[find_column(frame, time)].iloc[observed.positions])[0])
        notes.append(f"The cases that were held out are the latest by {time}.")
    seen = observed.nodes[observed.states.max(axis=1, initial=GAP) != GAP]
    if not len(seen):
        raise InputError("The cases observe nothing: every cell of a node's column is empty. Check the file.")
    hidden = np.setdiff1d(np.arange(len(layout.names)), seen)

    freedom = read_freedom(network, parameters, None, bounds, locked, free_zeros)
    space = Space(freedom, np.ones(layout.size, dtype=bool))
    texts = as_names(demands)
    conditions = parse_demands(network, texts) if texts else []
    solution = None
    if conditions:
        progress("Meeting the demands")
        solution = solve(checked_problem(conditions, freedom), None, random)

    weights, informed = given_weights(layout, resistance), layout.ancestors(seen.tolist())
    learner = _Learner(network, observed, informed, space, solution, weights, max_iterations, tolerance)
    learner.break_symmetry(hidden, random)
    progress("Learning from the cases")
    fit = learner.fit(observed)
    gain = None
    if held_out and observed.counts.sum() >= _FOLDS:
        progress("Checking on held-out cases")
        gain = learner.held_out_gain(moments, random)

    return LearningResult(
        **outcome(network, fit.values, conditions, solution),
        notes=tuple(notes),
        n=float(observed.counts.sum()),
        hidden=tuple(layout.names[node] for node in hidden),
        held_out=gain,
        log_likelihoods=tuple(fit.log_likelihoods),
        converged=fit.converged,
        row_counts=np.add.reduceat(fit.counts, layout.row_starts[:-1]),
        row_weights=fit.weights,
    )


@dataclass(frozen=True)
class _Fit:
    values: Floats
    counts: Floats
    weights: Floats
    log_likelihoods: list[float]
    converged: bool


@dataclass
class _Learner:
    """What the fit to all cases and those to each fold share."""

    network: Network
    cases: Cases
    informed: list[int]
    """The observed nodes and their ancestors. The cases say nothing about any other table."""
    space: Space
    solution: Solution | None
    given_weights: Floats
    max_iterations: int
    tolerance: float

    def __post_init__(self) -> None:
        space, self.centre = self.space, self.network.values
        if (freed := space.origin == 0).any() or not np.array_equal(space.start, space.origin):
            self.centre = space.values(most_likely(space, space.start + _FREED_ZERO * freed))
        self.start = self.centre
        self.engine = CaseEngine(self.network.with_values(self.centre), self.cases, self.informed)
        self.engine.run(self.centre, self.cases).checked()
        self.shares = observed_shares(self.engine, self.centre, self.cases)
        self.design_effect = design_effect(self.cases)

    def break_symmetry(self, hidden: np.ndarray, random: Generator) -> None:
        """Shake the tables below a hidden node if they treat its states alike, or EM never parts them."""
        layout, nodes = self.network.layout, list(self.network.nodes.values())
        shaken = np.zeros(layout.size, dtype=bool)
        for node in np.intersect1d(hidden, self.informed).tolist():
            children = {c: layout.parents[c].index(node) for c in self.informed if node in layout.parents[c]}
            if not any(np.ptp(nodes[child].table, axis).any() for child, axis in children.items()):
                shaken |= np.isin(layout.node_of_entry, list(children)) & (layout.cards[node] > 1)
        if shaken.any():
            noisy = self.centre * np.where(shaken, random.lognormal(size=layout.size), 1)
            self.start = self.space.values(most_likely(self.space, self.space.variables(noisy)))
            # Such tables hold no knowledge that could be worth many cases.
            unset = shaken[layout.row_starts[:-1]] & np.isnan(self.given_weights)
            self.given_weights = np.where(unset, CANDIDATES[1], self.given_weights)

    def fit(self, cases: Cases) -> _Fit:
        layout = self.network.layout
        prior = Prior(layout, self.centre, self.given_weights, self.shares, self.design_effect)
        maximise = Maximiser(self.space, self.solution.point if self.solution else None)
        values = self.start
        batch = self.engine.run(values, cases, count=True)
        history = [float(cases.counts @ batch.log_probabilities)]
        for _ in range(self.max_iterations):
            weights = prior.weights(batch.expected_counts, values)
            values = maximise(batch.expected_counts + weights[layout.row_of_entry] * self.centre)
            batch = self.engine.run(values, cases, count=True)
            history.append(float(cases.counts @ batch.log_probabilities))
            if converged := abs(history[-1] - history[-2]) <= self.tolerance * cases.counts.sum():
                break
        return _Fit(values, batch.expected_counts, weights, history, bool(converged))

    def held_out_gain(self, moments: Positions | None, random: Generator) -> dict[str, float] | None:
        """Cross-validation, with as many folds as it takes to hold out enough cases."""
        cases, scores = self.cases, []
        for held in _held_out_counts(cases, moments, random):
            if held.any() and (cases.counts > held).any():
                # A count of zero spares a copy of the table.
                values = self.fit(replace(cases, counts=cases.counts - held)).values
                test = cases.counted(held)
                before, after = (
                    self.engine.run(v, test).log_probabilities for v in (self.network.values, values)
                )
                scores.append((np.flatnonzero(held), test.counts, before, after))
            if sum(counts.sum() for _, counts, _, _ in scores) >= _ENOUGH_HELD_OUT:
                break
        if not scores:
            return None
        rows, counts, old, new = map(np.concatenate, zip(*scores, strict=True))
        tested = cases.take(rows).counted(counts)
        if moments is not None and tested.groups is None:
            tested = replace(tested, groups=stretches_of(time_codes(moments[rows])))
        return compare_scores(old, new, tested)


def _held_out_counts(cases: Cases, moments: Positions | None, random: Generator) -> Iterator[Floats]:
    """For each fold, how many of each row's cases it holds: the latest, whole groups, or any."""
    left = cases.counts
    n_folds = max(_FOLDS, round(left.sum() / BUDGET.tested))
    if moments is not None:
        yield left * (moments >= max(np.quantile(moments, 1 - 1 / n_folds), moments.min() + 1))
    elif cases.groups is not None:
        fold_of_case = random.permutation(cases.groups.max() + 1)[cases.groups] % n_folds
        yield from (left * (fold_of_case == fold) for fold in range(n_folds))
    else:
        for share in 1 / np.arange(n_folds, 0, -1):  # the cases of one row are dealt out one by one
            held = left % 1 * (random.random(len(left)) < share) + random.binomial(left.astype(int), share)
            left = left - held
            yield held
