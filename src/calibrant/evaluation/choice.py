"""Choosing a model and its hyperparameters, with a score that allows for the choice."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.model_selection import ParameterGrid

from calibrant.core.arrays import Positions
from calibrant.core.errors import InputError, check_choice, check_level
from calibrant.core.folds import Fold, Splits, fit_rows, holdout
from calibrant.core.results import Progress, Reportable, plain_fields, silent
from calibrant.core.rows import Inputs, Seed, as_seed
from calibrant.evaluation.curves import simple_first
from calibrant.evaluation.estimates import Estimate, loss_estimate
from calibrant.evaluation.losses import Loss
from calibrant.evaluation.reuse import Candidate, shortcut_for
from calibrant.evaluation.sampling import search_folds
from calibrant.evaluation.search import Trials, run_trials
from calibrant.evaluation.targets import checked_sample
from calibrant.repair.classes.costs import CostsLike

Grid = Mapping[str, Sequence[object]]

_MOST_INNER_FOLDS = 4  # what is left of the usual five; more would multiply the cost of a nested search


@dataclass(frozen=True)
class Choice(Reportable):
    """The winner of a search, and what to expect of it. All figures are mean losses: lower is better.

    `corrected` allows for the winner's having been picked. `test` comes from rows that were set aside
    first and used once.
    """

    report_page: ClassVar[str] = "evaluation.steps:choice_page"

    trials: Trials = field(repr=False)
    winner: int
    estimator: BaseEstimator
    loss: str
    corrected: Estimate
    test: Estimate | None = None
    fixed: Mapping[str, object] = field(default_factory=dict)
    """The parameters of a grid that the winning candidate holds at one value."""

    @property
    def name(self) -> str:
        """That of the winning candidate."""
        return self.trials.settings[self.winner][0].name

    @property
    def params(self) -> dict[str, object]:
        """The winner's parameters, of those that were searched."""
        candidate, value = self.trials.settings[self.winner]
        swept = {} if candidate.param_name is None else {candidate.param_name: value}
        return {**swept, **self.fixed}

    @property
    def development_loss(self) -> float:
        """The winner's own loss in the search, which flatters it."""
        return float(self.trials.means[self.winner])

    @property
    def reported(self) -> Estimate:
        """The figure to quote: from the test rows if there are any, else the corrected one."""
        return self.test or self.corrected

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each setting."""
        trials, positions = self.trials, np.arange(len(self.trials.settings))
        return pd.DataFrame(
            {
                "model": [candidate.name for candidate, _ in trials.settings],
                "parameter": [candidate.param_name for candidate, _ in trials.settings],
                "value": pd.Series([value for _, value in trials.settings], dtype=object),
                "training": trials.training_losses,
                "development": trials.means,
                "standard_error": [trials.dependence.standard_error(losses)[0] for losses in trials.losses],
                "best": positions == trials.best(),
                "chosen": positions == self.winner,
            }
        )

    def to_dict(self) -> dict[str, object]:
        """The choice as plain data."""
        return plain_fields(self, "name", "params", "loss", "development_loss", "corrected", "test", "table")


def choose_model(
    candidates: Sequence[Candidate],
    X: Inputs,
    y: ArrayLike,
    *,
    cv: Splits | float = 5,
    test_share: float = 0.0,
    loss: str | None = None,
    costs: CostsLike = None,
    rule: str = "best",
    correction: str = "nested",
    level: float = 0.95,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    refit: bool = True,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
    progress: Progress = silent,
) -> Choice:
    """Pick among candidates, given from the simplest on, and their values.

    The winner is refitted on all but the test rows.

    Parameters
    ----------
    candidates
        A `Candidate` for each model, with the values to try.
    X
        The inputs, with a row for each case.
    y
        The outcome of each row.
    cv
        A number of folds, a splitter, or a share such as 0.25 for one development set.
    test_share
        The share of rows to set aside first, and test the winner on.
    loss
        "squared" or "absolute"; for classes "error", "cost", "brier", "log" or "ranking".
    costs
        A `CostMatrix`: what each decision costs for each true class.
    rule
        "best", or "simplest" for the first setting within one standard error of the best.
    correction
        How the winner's loss allows for its having been picked: "nested" repeats the search without each
        fold, and "bootstrap" needs no further fits and removes most of the optimism.
    level
        The confidence of the limits that are reported.
    groups
        A label for each row. Rows with the same label belong together.
    time
        When each row happened, if rows follow one another.
    refit
        Whether to fit the winner again at the end.
    random_state
        The seed.
    n_jobs
        The number of threads; -1 uses every core.
    progress
        Called with news of the work as it goes.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> ridge = Candidate("ridge", Ridge(), "alpha", [1000.0, 1.0])
    >>> choose_model([ridge], X, y).params
    {'alpha': 1.0}
    """
    check_choice("rule", rule, ("best", "simplest"))
    check_choice("correction", correction, ("nested", "bootstrap"))
    check_level(level)
    kinds = {is_classifier(candidate.estimator) for candidate in candidates}
    if len(kinds) != 1:
        raise InputError("Give at least one candidate, and either all classifiers or all regressors.")
    classes = kinds.pop()
    sample = checked_sample(X, y, classes, groups, time)
    measure = Loss.of(loss, sample.y, classes, costs)
    rows, test_rows = np.arange(len(sample)), None
    if test_share:
        rows, test_rows = holdout(
            sample, check_level(test_share, "test_share"), random_state, stratify=classes
        )
        if isinstance(cv, Sequence):
            raise InputError(
                "A list of splits covers all rows, so it cannot go with test_share. Pass a splitter."
            )

    def search(rows: Positions, cv: Splits | float, progress: Progress = silent) -> tuple[Trials, int]:
        within = search_folds(sample[rows], cv, random_state, classes)
        folds = [Fold(rows[train], rows[test]) for train, test in within]
        trials = run_trials(candidates, sample, folds, measure, n_jobs, progress)
        return trials, trials.best() if rule == "best" else trials.simplest()

    trials, winner = search(rows, cv, progress)
    if len(trials.settings) == 1:
        corrected = loss_estimate(trials.losses[0], trials.dependence, level)
    elif correction == "nested":
        progress("Repeating the search without each fold")
        # Each fold scores the setting that a search of its training rows alone picks.
        inner = cv if isinstance(cv, float) else min(max(len(trials.folds) - 1, 2), _MOST_INNER_FOLDS)
        picks = [search(fold.train, inner)[1] for fold in trials.folds]
        setting = np.repeat(picks, [len(fold.test) for fold in trials.folds])
        corrected = loss_estimate(trials.losses[setting, np.arange(len(setting))], trials.dependence, level)
    else:
        corrected = trials.corrected(level, as_seed(random_state))

    candidate, value = trials.settings[winner]
    model, test = candidate.at(value), None
    if refit or test_rows is not None:
        model = fit_rows(model, sample.X, sample.y, rows, groups=groups, time=time)
    if test_rows is not None:
        held = sample[test_rows]
        test = loss_estimate(measure.of_model(model, held), held.dependence, level)
    return Choice(trials, winner, model, measure.name, corrected, test)


def tune_model(
    estimator: BaseEstimator, X: Inputs, y: ArrayLike, param_grid: Grid | Iterable[Grid], **options: Any
) -> Choice:
    """`choose_model` over a grid of parameters, written as for scikit-learn's `GridSearchCV`.

    Parameters
    ----------
    estimator
        An unfitted scikit-learn model.
    param_grid
        The values to try for each parameter.
    X, y, **options
        As in `choose_model`.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> tune_model(Ridge(), X, y, {"alpha": [1.0, 1000.0]}).params
    {'alpha': 1.0}
    """
    candidates, fixed = [], {}
    for grid in [param_grid] if isinstance(param_grid, Mapping) else param_grid:
        sweeps = {name: Candidate("", estimator, name, values) for name, values in grid.items()}
        grid = {
            name: [own.param_range[at] for at in simple_first(name, own.param_range)]
            for name, own in sweeps.items()
        }
        # One parameter is swept within each candidate: one that needs no refitting, if there is any.
        swept = max(grid, key=lambda name: (bool(shortcut_for(sweeps[name])), len(grid[name])), default=None)
        for others in ParameterGrid({name: values for name, values in grid.items() if name != swept}):
            label = ", ".join(f"{name}={value}" for name, value in others.items()) or type(estimator).__name__
            model = clone(estimator).set_params(**clone(others, safe=False))
            candidates.append(Candidate(label, model, swept, grid[swept] if swept else [None]))
            fixed[id(candidates[-1])] = others
    choice = choose_model(candidates, X, y, **options)
    winner, _ = choice.trials.settings[choice.winner]
    return replace(choice, fixed=fixed[id(winner)])
