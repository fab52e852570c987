"""A table and a target in; a recommended model, and scores that can be believed, out."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral

import numpy as np

from calibrant.core.errors import CalibrantWarning, InputError, check_level, check_seed
from calibrant.core.files import PathLike
from calibrant.core.results import Progress, silent
from calibrant.core.rows import Inputs
from calibrant.evaluation.recommendation.entries import Models
from calibrant.evaluation.recommendation.metrics import metric_for
from calibrant.evaluation.recommendation.plan import Plan
from calibrant.evaluation.recommendation.result import Evaluation
from calibrant.evaluation.recommendation.rows import MIN_ROWS, checked_rows
from calibrant.evaluation.recommendation.running import recommend
from calibrant.evaluation.targets import holds_classes
from calibrant.models.table_sample import Name, Roles, table_sample
from calibrant.repair.classes.costs import CostMatrix, CostsLike, read_costs
from calibrant.tables import find_column
from calibrant.workflows.audit.class_columns import class_rows
from calibrant.workflows.given_table import frame_of, name_list


def evaluate_table(
    table: PathLike | Inputs,
    target: Name,
    *,
    task: str = "auto",
    features: Iterable[Name] | None = None,
    exclude: Iterable[Name] = (),
    group: Name | None = None,
    time: Name | None = None,
    weight: Name | None = None,
    independent: bool = False,
    models: Models = None,
    metric: str | None = None,
    costs: PathLike | CostsLike = None,
    cv: int | float = 5,
    test_share: float = 0.2,
    max_rows: int | None = None,
    level: float = 0.95,
    refit: bool = False,
    random_state: int = 0,
    n_jobs: int | None = -1,
    progress: Progress = silent,
) -> Evaluation:
    """Set test rows aside, pick the simplest model that is as good as the best, then test and audit it.

    Parameters
    ----------
    table, target, features, exclude, group, time, weight, independent
        The rows and the roles of their columns, as in `audit_table`.
    task : {"auto", "numbers", "classes"}
        How to take the target. By default text and any two values are classes.
    models : list or dict, optional
        Names from `MODELS`, "default" for the usual set, "all", or your own estimators; a dict labels these.
    metric : str, optional
        For numbers "rmse" or "mae"; for classes "log-loss", "brier", "error", "auc" or "cost". By default
        the first, or "cost" if there are costs.
    costs : path, frame or matrix, optional
        What each decision (across) costs for each true class (down). The winner decides by them.
    cv : int or float
        A number of folds, or a share for one development set.
    test_share : float
        The share of rows that is set aside first and used once, for the winner.
    max_rows : int, optional
        The most rows on which models are compared.
    level : float
        Of the confidence intervals, and of the winner's intervals or sets.
    refit : bool
        Whether the result's `model` is fitted again on all rows.
    random_state, n_jobs, progress
        The seed, the threads, and a function that receives the name of each stage.

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 200))
    >>> evaluate_table(pd.DataFrame({"x": x, "y": 2 * x + noise}), "y", models=["linear", "tree"]).headline
    'Use a linear model to predict y.'
    """
    _check_options(cv, test_share, max_rows, level, random_state)
    frame = frame_of(table, group)
    classes = holds_classes(frame[find_column(frame, target)], task)
    if costs is not None and not classes:
        raise InputError(
            "A cost matrix applies to classes, and this target is a number. Pass --task classes."
        )
    measure = metric_for(metric, classes, costs is not None)
    if measure.loss == "ranking" and weight is not None:
        raise InputError("--metric auc takes no weights. Choose log-loss or brier, or leave out --weight.")
    roles = Roles(target, name_list(features), exclude, group, time, weight, independent)
    rows = checked_rows(class_rows(frame, roles) if classes else table_sample(frame, roles), classes)
    labels = np.unique(rows.sample.y) if classes else None
    costs = read_costs(costs) if isinstance(costs, str | os.PathLike) else costs
    plan = Plan(
        labels=labels,
        costs=None if costs is None or labels is None else CostMatrix.of(costs, labels),
        models=models,
        metric=measure,
        cv=cv,
        test_share=test_share,
        max_rows=max_rows,
        level=level,
        refit=refit,
        seed=int(random_state),
        n_jobs=n_jobs,
        progress=progress,
    )
    # Each fold would repeat the same remarks; other libraries' warnings concern models that lose anyway.
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = recommend(rows, plan)
    warned = [str(own.message) for own in caught if issubclass(own.category, CalibrantWarning)]
    return replace(result, notes=list(dict.fromkeys([*result.notes, *warned])))


def _check_options(cv: int | float, test_share: float, max_rows: int | None, level: float, seed: int) -> None:
    check_level(level, "--level")
    if not 0 < test_share <= 0.5:
        raise InputError(f"--test-share must be above 0 and at most 0.5; got {test_share!r}.")
    if not (0 < cv <= 0.5 if isinstance(cv, float) else isinstance(cv, Integral) and 2 <= int(cv) <= 50):
        raise InputError(
            f"--cv is 2 to 50 folds, or a share of at most 0.5 for a development set; got {cv!r}."
        )
    if max_rows is not None and max_rows < MIN_ROWS:
        raise InputError(f"--max-rows must be at least {MIN_ROWS}; got {max_rows}.")
    check_seed(seed)
