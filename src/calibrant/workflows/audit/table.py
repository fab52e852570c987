"""`audit_table`: read the table, see what kind of confidence it states, and audit that."""

import os
from collections.abc import Iterable
from dataclasses import replace

from calibrant.auditing.result import Audit
from calibrant.bayesnet import Network, read_cases, read_network
from calibrant.bayesnet.formats.files import is_network_file
from calibrant.core.files import PathLike
from calibrant.core.results import Progress, silent
from calibrant.core.rows import Inputs
from calibrant.forecasts.adapters import Model
from calibrant.models.table_sample import Name, Roles
from calibrant.repair.classes.costs import CostsLike
from calibrant.workflows.audit.class_columns import is_about_classes
from calibrant.workflows.audit.classes import audit_labels
from calibrant.workflows.audit.intervals import audit_numbers
from calibrant.workflows.audit.predicted import with_predicted_bounds
from calibrant.workflows.audit.request import ClassRequest, Request
from calibrant.workflows.given_table import frame_of, name_list, source_of


def audit_table(
    table: PathLike | Inputs,
    target: Name,
    *,
    features: Iterable[Name] | None = None,
    exclude: Iterable[Name] = (),
    model: str | Model | None = None,
    lower: Name | None = None,
    upper: Name | None = None,
    mean: Name | None = None,
    std: Name | None = None,
    probability: Name | Iterable[Name] | None = None,
    event: object = None,
    sets: Name | Iterable[Name] | None = None,
    classes: bool = False,
    costs: PathLike | CostsLike = None,
    per_class: bool = False,
    compare: Name | None = None,
    by: Iterable[Name] = (),
    group: Name | None = None,
    time: Name | None = None,
    weight: Name | None = None,
    independent: bool = False,
    level: float | None = None,
    limits: tuple[float | None, float | None] | None = None,
    confidence: float = 0.99,
    tolerance: float | None = None,
    train_rows: int | None = None,
    repair: bool = True,
    keep_model: bool = False,
    random_state: int = 0,
    progress: Progress = silent,
) -> Audit:
    """Audit the confidence stated about `target`, repair it, and check the repair as it will be used.

    Parameters
    ----------
    table : path or frame
        The rows. Columns are named, or counted from one.
    target : str or int
        The column of outcomes.
    features, exclude : list, optional
        The inputs, or columns that are none. By default identifiers, and columns that were computed from
        the outcome, are left out.
    model : str or estimator, optional
        What makes the predictions if the table has none: a name, a model, fitted or not, or a Bayesian
        network or its file. The rows are then cases, and the target is a node.
    lower, upper, mean, std : str or int, optional
        Given predictions: both bounds or one, or a mean and a standard deviation.
    probability, event : optional
        Given probabilities: the column of the chance of `event`, a column per class, or one per forecaster.
    sets : str or list, optional
        Given prediction sets: a column of texts such as "cat|dog", or a column of booleans per class.
    classes : bool
        Whether a target of numbers stands for classes. Labels, and just two numbers, always do.
    costs : path, frame or matrix, optional
        What each decision (across) costs for each true class (down), to price the miscalibration.
    per_class : bool
        Whether a repaired classifier's sets cover each class at the level.
    compare : str or int, optional
        A column that says which model made each row's prediction. The best is audited.
    by : list, optional
        Columns to break the result down by.
    group, time, weight : str or int, optional
        Columns that mark rows that belong together, order them, and say how much each counts. A date or
        an identifier that the errors depend on is noticed, unless the rows are declared `independent`.
    level : float, optional
        The share of outcomes to cover: by default what the bounds' names say, or else 0.95.
    limits : (low, high), optional
        Values that the target cannot pass.
    confidence, tolerance : float
        How sure the verdict must be, and the error that does not matter.
    train_rows : int, optional
        The most rows that a model or a repair learns from; by default a million, and 40,000 for a repair
        of given intervals.
    repair, keep_model : bool
        Whether to repair, and whether `result.model` is then the repaired model, ready for `save_model`.
    random_state : int
        Fixes the splits and the fits.
    progress : callable
        Receives the name of each stage.

    Examples
    --------
    >>> import numpy as np
    >>> y = np.random.default_rng(0).normal(size=2000)
    >>> result = audit_table(pd.DataFrame({"y": y, "low": -1, "high": 1}), "y", lower="low", upper="high")
    >>> result.verdict, result.repaired.verdict
    ('overconfident', 'holds')
    """
    given = {"lower": lower, "upper": upper, "mean": mean, "std": std}
    request = Request(
        roles=Roles(target, name_list(features), exclude, group, time, weight, independent),
        model=model,
        stated={role: name for role, name in given.items() if name is not None},
        classes=ClassRequest(name_list(probability), event, name_list(sets), classes, costs, per_class),
        compare=compare,
        by=name_list(by) or [],
        level=level,
        limits=limits,
        confidence=confidence,
        tolerance=tolerance,
        train_rows=train_rows,
        repair=repair,
        keep_model=keep_model,
        random_state=random_state,
        progress=progress,
    )
    if isinstance(model, str | os.PathLike) and is_network_file(model):
        model = read_network(model)
    if isinstance(model, Network):
        from calibrant.workflows.audit.networks import audit_cases  # this one loads Numba

        frame = read_cases(table, model) if source_of(table) else frame_of(table)
        result: Audit = audit_cases(frame, model, request)
    else:
        frame = frame_of(table, group, compare)
        request, notes = with_predicted_bounds(frame, request)
        result = (audit_labels if is_about_classes(frame, request) else audit_numbers)(frame, request)
        result = replace(result, notes=(*notes, *result.notes))
    return replace(result, source=source_of(table), notes=(*result.notes, *frame.attrs.get("notes", ())))
