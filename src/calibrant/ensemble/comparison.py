"""Every way of combining a set of members, scored on shared fits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import get_scorer, get_scorer_names

from calibrant import forecasts
from calibrant.core.errors import InputError, check_choice
from calibrant.core.folds import Fold, Splits
from calibrant.core.results import Progress, Reportable, plain, silent
from calibrant.core.rows import Inputs, Seed, group_codes
from calibrant.ensemble.columns import column_members, holds_labels, is_precomputed
from calibrant.ensemble.composite import with_classes_of
from calibrant.ensemble.contest import BEST_MEMBER, Contest, Scorer, are_classifiers, combiner_names
from calibrant.ensemble.diversity import Diversity, measure_diversity
from calibrant.ensemble.members import Estimators, fit_members, named_members
from calibrant.ensemble.training import training_rows

Combiners = Sequence[str] | Mapping[str, str | BaseEstimator]


@dataclass(frozen=True, eq=False)
class Comparison(Reportable):
    """Cross-validated scores of combiners and of their members. Higher is better."""

    report_page: ClassVar[str] = "ensemble_pages:comparison_page"

    scoring: str
    n: int
    scores: pd.DataFrame
    """A row per fold and a column per combiner."""
    member_scores: pd.DataFrame
    """A row per fold and a column per member."""
    weights: pd.DataFrame
    """A row per combiner that learns weights and a column per member; the mean over folds."""
    diversity: Diversity
    """Of the members' out-of-fold predictions."""
    losses: forecasts.Comparison
    """Each combiner's squared errors or wrong classes, tested row by row against those of the best member."""
    folds: Sequence[Fold] = field(repr=False)

    @property
    def best(self) -> str:
        """The combiner with the highest mean score."""
        return str(self.ranking()["combiner"].iloc[0])

    def ranking(self) -> pd.DataFrame:
        """The combiners, best first, with the number of folds in which each beat the best single member."""
        table = pd.DataFrame({"score": self.scores.mean(), "std": self.scores.std()})
        if BEST_MEMBER in self.scores:
            table["folds_won"] = self.scores.gt(self.scores[BEST_MEMBER], axis=0).sum()
        return table.sort_values("score", ascending=False, kind="stable").reset_index(names="combiner")

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON."""
        return plain(
            {
                "scoring": self.scoring,
                "n": self.n,
                "best": self.best,
                "ranking": self.ranking(),
                "scores": self.scores.to_dict(orient="list"),
                "member_scores": self.member_scores.to_dict(orient="list"),
                "weights": self.weights.to_dict(orient="index"),
                "diversity": self.diversity,
                "losses": self.losses,
            }
        )


def compare_combiners(
    estimators: Estimators,
    X: Inputs,
    y: ArrayLike,
    *,
    combiners: Combiners | None = None,
    scoring: str | Scorer | None = None,
    cv: Splits = 5,
    inner_cv: Splits = None,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    prefit: bool = False,
    task: str = "auto",
    n_jobs: int | None = -1,
    random_state: Seed = 0,
    progress: Progress = silent,
) -> Comparison:
    """Cross-validate combiners, fitting each member once per fold for all of them.

    Weights, final models and the choice of the best member are learned by `inner_cv` inside each training
    fold. `combiners` lists names, or maps labels to names or to final estimators for stacking.

    Parameters
    ----------
    estimators, prefit, n_jobs, random_state
        As in `VotingRegressor`.
    X, y, sample_weight, groups, time
        As in its `fit`.
    combiners
        The ways of combining to try; by default all.
    scoring
        A scikit-learn scorer, or its name.
    cv
        A number of folds, or a scikit-learn splitter.
    inner_cv
        The folds inside each training fold.
    task
        "regression" or "classification"; "auto" decides from `y`.
    progress
        Called with news of the work as it goes.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.tree import DecisionTreeRegressor
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> members = [("ridge", Ridge()), ("tree", DecisionTreeRegressor(random_state=0))]
    >>> comparison = compare_combiners(members, X, y, combiners=["mean", "learned"], cv=3)
    >>> comparison.best
    'learned'
    """
    table = is_precomputed(estimators)
    labels = holds_labels(X, y, task) if table else are_classifiers(estimators)
    rows = training_rows(X, y, sample_weight, groups, time, labels=labels).with_copies_together(cv, inner_cv)
    members = column_members(rows) if table else named_members(estimators, prefit=prefit)
    if labels:
        rows = with_classes_of([one for one in members.values() if isinstance(one, FrozenEstimator)], rows)
    entrants = _entrants(combiners, labels)
    scoring = scoring or ("accuracy" if labels else "r2")
    if not callable(scoring):
        check_choice("scoring", scoring, get_scorer_names())
    scorer = get_scorer(scoring)

    folds = rows.folds(cv, random_state)
    scores, member_scores, weights, predictions, member_predictions = [], [], [], [], []
    for number, fold in enumerate(folds, start=1):
        progress(f"Fold {number} of {len(folds)}")
        # Listed inner splits number the rows of this fold.
        train = replace(rows[fold.train], positions=np.arange(len(fold.train)), n_given=len(fold.train))
        test, fitted = rows[fold.test], fit_members(members, train, n_jobs)
        contest = Contest(fitted, train, test, inner_cv, n_jobs, random_state, precomputed=table)
        combined = {name: contest.combined(entrant, scorer) for name, entrant in entrants.items()}
        alone = dict(zip(members, contest.members(contest.outputs), strict=True))
        scores.append({name: own.scored_by(scorer, test) for name, own in combined.items()})
        member_scores.append({name: own.scored_by(scorer, test) for name, own in alone.items()})
        weights.append({name: own.weights for name, own in combined.items() if own.weights is not None})
        predictions.append(pd.DataFrame({name: own.predictions for name, own in combined.items()}))
        member_predictions.append(pd.DataFrame({name: own.predictions for name, own in alone.items()}))

    mean_weights = {name: np.mean([own[name] for own in weights], axis=0) for name in weights[0]}
    tested = rows[np.concatenate([fold.test for fold in folds])]
    losses = {
        str(name): (own.to_numpy() != tested.y) * 1.0 if labels else (own.to_numpy() - tested.y) ** 2
        for name, own in pd.concat(predictions).items()
    }
    # Splitters that repeat test a row several times, and it must still count once.
    groups = tested.positions if tested.groups is None and tested.time is None else tested.groups
    dependence = replace(tested, groups=None if groups is None else group_codes(groups)).dependence
    return Comparison(
        scoring=scoring if isinstance(scoring, str) else getattr(scoring, "__name__", "score"),
        n=len(rows),
        scores=pd.DataFrame(scores),
        member_scores=pd.DataFrame(member_scores),
        weights=pd.DataFrame(mean_weights, list(members)).T,
        diversity=measure_diversity(
            pd.concat(member_predictions),
            tested.y,
            task="classification" if labels else "regression",
            sample_weight=tested.weight,
        ),
        losses=forecasts.compare(losses, dependence, BEST_MEMBER if BEST_MEMBER in losses else None),
        folds=[Fold(rows.positions[train], rows.positions[test]) for train, test in folds],
    )


def _entrants(combiners: Combiners | None, labels: bool) -> dict[str, str | BaseEstimator]:
    known = combiner_names(labels)
    if isinstance(combiners, str):
        combiners = [combiners]
    chosen = known if combiners is None else combiners
    entrants = dict(chosen) if isinstance(chosen, Mapping) else {str(name): name for name in chosen}
    if not entrants:
        raise InputError(f"combiners is empty. Choose from {', '.join(known)}.")
    for entrant in entrants.values():
        if not hasattr(entrant, "fit"):
            check_choice("combiner", entrant, known)
    return entrants
