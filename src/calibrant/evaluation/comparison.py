"""Is one algorithm better than another on this table? "No clear winner" is an answer too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from numbers import Integral
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics import check_scoring
from sklearn.utils import check_random_state

from calibrant.core.errors import InputError, check_level
from calibrant.core.folds import Fold, Splits, fit_rows, make_folds
from calibrant.core.parallel import map_fits
from calibrant.core.results import Reportable, plain, plain_fields
from calibrant.core.rows import Inputs, Seed, take
from calibrant.core.sample import Sample
from calibrant.core.wording import listing
from calibrant.evaluation.estimates import Estimate
from calibrant.evaluation.scoring import Scoring, resolve_scoring
from calibrant.evaluation.search import Trials
from calibrant.forecasts.comparison import SIGNIFICANCE, compare
from calibrant.stats.estimates import holm

# Repeating folds adds no data. With splits − 1 degrees of freedom, five repeats of five folds called
# two equal nearest-neighbour rules different in 9% of simulated runs; with this cap, in 5%.
_MOST_FREEDOM = 8
_PAIR_COLUMNS = ["first", "second", "difference", "low", "high", "p_value"]


@dataclass(frozen=True)
class PairedTests(Reportable):
    """The tests of `pairs` of models. `contenders` are the leader and all that it does not clearly beat."""

    pairs: pd.DataFrame
    contenders: list[str]
    level: float

    @property
    def winner(self) -> str | None:
        """The model that clearly beats every other, if there is one."""
        return self.contenders[0] if len(self.contenders) == 1 else None

    def describe(self) -> str:
        """The result in one sentence."""
        leader, *others = map(str, self.contenders)
        if not others:
            return f"The clear winner is {leader}."
        return f"No clear winner: {leader} leads, but not clearly over {listing(others, joint='or')}."


@dataclass(frozen=True)
class Comparison(PairedTests):
    """`scores` has a row per split and a column per model, the best first; higher is better.

    `pairs` has the difference for each pair with its confidence interval, and a p-value that allows
    for the number of pairs. `winner` is the model that clearly beats every other, if there is one.
    """

    report_page: ClassVar[str] = "evaluation.steps:comparison_page"

    scores: pd.DataFrame

    def to_dict(self) -> dict[str, object]:
        """The comparison as plain data."""
        figures = plain_fields(self, "winner", "contenders", "level", "pairs")
        return {"description": self.describe(), "mean_scores": plain(self.scores.mean()), **figures}


def compare_models(
    models: Mapping[str, BaseEstimator],
    X: Inputs,
    y: ArrayLike,
    *,
    cv: Splits = 5,
    repeats: int = 5,
    scoring: Scoring | None = None,
    level: float = 0.95,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
) -> Comparison:
    """Score named models on the same repeated folds, and apply the corrected resampled t-test.

    Folds in time order and those of a splitter are not repeated.

    Parameters
    ----------
    models
        A dictionary of unfitted models, by name.
    cv
        A number of folds, or a scikit-learn splitter.
    repeats
        How many times the folds are drawn.
    scoring
        A scikit-learn scorer, or its name.
    X, y, level, groups, time, random_state, n_jobs
        As in `choose_model`.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> compare_models({"light": Ridge(1), "heavy": Ridge(1000)}, X, y, repeats=2).winner
    'light'
    """
    kinds = {is_classifier(model) for model in models.values()}
    if len(models) < 2 or len(kinds) > 1 or repeats < 1:
        raise InputError(
            "Give at least two models, all classifiers or all regressors, and repeats of 1 or more."
        )
    check_level(level)
    rounds = repeats if isinstance(cv, Integral) and time is None else 1
    classes, sample = kinds.pop(), Sample.of(X, y, groups=groups, time=time)
    seeds = check_random_state(random_state).randint(2**31 - 1, size=rounds)
    folds = [fold for seed in seeds for fold in make_folds(sample, cv, seed, stratify=classes)]

    def scores_of(model: BaseEstimator) -> list[float]:
        scorer = check_scoring(model, resolve_scoring(model, scoring))

        def score(fold: Fold) -> float:
            fitted = fit_rows(model, X, y, fold.train, groups=groups, time=time)
            return scorer(fitted, take(X, fold.test), take(y, fold.test))

        return map_fits(score, folds, model, n_jobs)

    scores = pd.DataFrame({name: scores_of(model) for name, model in models.items()})
    return compare_scores(scores, folds, level)


def compare_scores(scores: pd.DataFrame, folds: Sequence[Fold], level: float = 0.95) -> Comparison:
    """Compare models whose scores on the same folds are already known.

    Parameters
    ----------
    scores
        A frame with a row for each fold and a column for each model. Higher is better.
    folds
        The folds that gave those scores.
    level
        The confidence of the limits that are reported.

    Examples
    --------
    >>> from sklearn.model_selection import KFold
    >>> folds = list(KFold(4).split(range(100)))
    >>> scores = pd.DataFrame({"tree": [0.70, 0.72, 0.69, 0.71], "forest": [0.81, 0.82, 0.80, 0.83]})
    >>> compare_scores(scores, folds).winner
    'forest'
    """
    ratio = float(np.mean([len(test) / len(train) for train, test in folds]))
    scores = scores[scores.mean().sort_values(ascending=False, kind="stable").index]
    rows = []
    for first, second in combinations(scores.columns, 2):
        lead, p_value = corrected_t_test(scores[first] - scores[second], ratio, level)
        rows.append((first, second, lead.value, lead.low, lead.high, p_value))
    pairs = pd.DataFrame(rows, columns=_PAIR_COLUMNS)
    return Comparison(*judge_pairs(pairs, scores.columns[0], level), level, scores)


def compare_with_winner(trials: Trials, winner: int, power: float = 1.0) -> Comparison | None:
    """Each other candidate at its best against the `winner`, row by row, in units of mean loss ** `power`.

    Folds share training rows, so a fit's luck is not in the spread of the rows. Nadeau and Bengio's
    allowance for that is made here too, by stretching each model's losses about their mean.
    """
    leaders = [at for at in trials.leaders(winner) if np.isfinite(trials.means[at])]
    if len(leaders) < 2:
        return None
    names, means = [trials.settings[at][0].name for at in leaders], trials.means[leaders]
    stretch = np.sqrt(1 + len(trials.rows) / max(len(fold.train) for fold in trials.folds))
    losses = means[:, None] + stretch * (trials.losses[leaders] - means[:, None])
    reference = None if means.argmin() == 0 else names[0]  # `compare` allows for having picked the best
    standings = compare(dict(zip(names, losses, strict=True)), trials.dependence, reference)
    rows = []
    for own in (standings[name] for name in names[1:]):
        unit = (own.score**power - means[0] ** power) / own.difference if power != 1 and own.difference else 1
        lead = (unit * figure for figure in (own.difference, own.low, own.high))
        rows.append((names[0], own.name, *lead, own.p_value, own.differs))
    pairs = pd.DataFrame(rows, columns=[*_PAIR_COLUMNS, "clear"])
    contenders = [names[0], *pairs["second"][~pairs["clear"] | (pairs["difference"] < 0)]]
    scores = pd.DataFrame(-(trials.fold_losses[leaders].T ** power), columns=names)
    return Comparison(pairs, contenders, 1 - SIGNIFICANCE, scores)


def corrected_t_test(
    differences: ArrayLike, test_to_train: float, level: float = 0.95
) -> tuple[Estimate, float]:
    """The mean difference over resampled splits, and its two-sided p-value.

    Splits share training rows, so their differences are not independent. Nadeau and Bengio (2003)
    allow for that by adding the ratio of test rows to training rows to the usual 1 / splits.

    Parameters
    ----------
    differences
        One model's score minus the other's, on each split.
    test_to_train
        The number of test rows over the number of training rows.
    level
        The confidence of the limits that are reported.

    Examples
    --------
    >>> gain, p_value = corrected_t_test([0.11, 0.10, 0.12, 0.09, 0.11], test_to_train=0.25)
    >>> bool(p_value < 0.01)
    True
    """
    differences = np.asarray(differences, dtype=float)
    count = len(differences)
    if count < 2 or not np.isfinite(differences).all():
        raise InputError("The test needs a finite score for every model on each of at least 2 splits.")
    mean = float(differences.mean())
    error = float(np.sqrt(differences.var(ddof=1) * (1 / count + test_to_train)))
    if not error:
        return Estimate(mean, mean, mean), float(mean == 0)
    freedom = min(count - 1, _MOST_FREEDOM)
    half = error * float(special.stdtrit(freedom, 0.5 + level / 2))
    return Estimate(mean, mean - half, mean + half), float(2 * special.stdtr(freedom, -abs(mean) / error))


def judge_pairs(
    pairs: pd.DataFrame, leader: str, level: float, allowed: bool = True
) -> tuple[pd.DataFrame, list[str]]:
    """Adjust the p-values for their number, mark the clear differences, and name the leader's equals."""
    adjusted = holm(pairs["p_value"].to_numpy())
    pairs = pairs.assign(p_value=adjusted, clear=(adjusted < 1 - level) & allowed)
    return pairs, [leader, *pairs["second"][(pairs["first"] == leader) & ~pairs["clear"]]]
