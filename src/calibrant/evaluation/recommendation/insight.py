"""The parts of an evaluation that explain the result. None of them sees the test rows or picks the winner."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from calibrant.core.arrays import Floats, Mask
from calibrant.core.budget import BUDGET
from calibrant.core.parallel import parallel_map
from calibrant.core.sample import Sample
from calibrant.evaluation import dimensions
from calibrant.evaluation.curves import Curve, learning_curve
from calibrant.evaluation.decomposition import BiasVariance, bias_variance
from calibrant.evaluation.description import DescriptionLength, description_length
from calibrant.evaluation.recommendation.plan import Plan
from calibrant.evaluation.reuse import Candidate
from calibrant.evaluation.sampling import varied_folds
from calibrant.models.families import scaling_of
from calibrant.models.textbook import textbook
from calibrant.tables import learn_encoding

_ROUNDS = 8  # resamples: enough for a picture of bias and variance
_TEST_SHARE = 0.3  # of the studied rows, on which those two are measured
_LISTED = 10  # features that the report names for each direction of selection


@dataclass(frozen=True)
class Insight:
    """`decomposed` names the model of the first two parts. A part is None if `notes` says why."""

    n: int
    decomposed: str
    learning_curve: Curve | None
    bias_variance: BiasVariance | None
    description_length: list[DescriptionLength] | None
    relevance: pd.DataFrame
    selection: dict[str, list[str]] | None
    reduction: pd.DataFrame | None
    noise: pd.DataFrame | None
    distances: pd.DataFrame | None
    cubes: pd.DataFrame | None
    notes: list[str]


def ordering(sample: Sample, seed: int) -> dict[str, Any]:
    """The arguments by which a step that takes arrays splits its rows."""
    return {"groups": sample.groups, "time": sample.time, "random_state": seed}


def explain(
    search: Sample,
    studied: Sample,
    swept: Candidate,
    value: float | None,
    plan: Plan,
    relevance: pd.DataFrame,
) -> Insight:
    """The learning curve on the encoded rows of the `search`, and everything else on the `studied` ones."""
    classes, seed = plan.classes, plan.seed
    encoding = learn_encoding(studied.X)
    rows = replace(studied, X=encoding.transform(studied.X))
    X, y, options = rows.X, rows.y, ordering(rows, seed)
    near = textbook("neighbours", classes, seed, setting=int(np.clip(len(rows) // 12, 1, 10)))
    linear = textbook("linear", classes, seed, setting=1.0)
    task = "classes" if classes else "numbers"
    parts: dict[str, Callable[[], object]] = {  # the slowest first
        "bias_variance": partial(_bias_variance, rows, swept, plan),
        "learning_curve": partial(_learning_curve, search, swept, value, plan),
        "reduction": partial(dimensions.reduction_curve, near, X, y, **options),
        "description_length": lambda: [
            description_length(X, y, family, task=task) for family in ("polynomial", "linear", "tree")
        ],
        "noise": partial(dimensions.noise_curve, {"neighbours": near, "linear": linear}, X, y, **options),
        "selection": partial(_selection, rows, np.array(encoding.output_names()), classes),
        "distances": partial(dimensions.distance_concentration, X, random_state=seed),
        "cubes": partial(dimensions.cube_curve, X, y if classes else _halves(y), **options),
    }
    notes = []

    def attempt(name: str) -> Any:
        try:
            return parts[name]()
        except ValueError as error:  # such as a resample with one class; the recommendation stands without it
            notes.append(
                f"Left out the part on {name.replace('_', ' ')}: {str(error).strip().splitlines()[0]}"
            )
            return None

    with warnings.catch_warnings(action="ignore"):  # they concern models that are only shown
        found = dict(zip(parts, parallel_map(attempt, parts), strict=True))
    return Insight(len(rows), swept.name, relevance=relevance, notes=sorted(notes), **found)


def _learning_curve(rows: Sample, swept: Candidate, value: float | None, plan: Plan) -> Curve:
    scoring = "accuracy" if plan.classes else "neg_root_mean_squared_error"
    folds, options = varied_folds(rows, 5, plan.seed, plan.classes)[-2:], ordering(rows, plan.seed)
    return learning_curve(swept.at(value), rows.X, rows.y, cv=folds, scoring=scoring, **options)


def _bias_variance(rows: Sample, swept: Candidate, plan: Plan) -> BiasVariance:
    train, test = plan.split(rows, _TEST_SHARE)
    train = plan.at_most(train, BUDGET.compared_slowly)
    split = partial(bias_variance, swept.estimator, train.X, train.y, test.X, test.y, n_rounds=_ROUNDS)
    return split(param_name=swept.param_name, param_range=swept.param_range, **ordering(train, plan.seed))


def _selection(rows: Sample, names: NDArray[np.str_], classes: bool) -> dict[str, list[str]]:
    scaled = replace(rows, X=scaling_of(rows.X).transform(rows.X))
    return {way: names[order].tolist() for way, order in dimensions.linear_orders(scaled, classes, _LISTED)}


def _halves(y: Floats) -> Mask:
    """A numeric target as two classes, cut at its median."""
    median = np.median(y)
    return y > median if median < y.max() else y >= median
