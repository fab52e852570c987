"""How wrong predictions are, with confidence intervals and beside a trivial guess."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from calibrant.core.arrays import Floats
from calibrant.core.dependence import Dependence
from calibrant.core.errors import check_level
from calibrant.core.results import Record, Reportable
from calibrant.core.sample import Sample
from calibrant.evaluation.estimates import Estimate, loss_estimate, mean_estimate, share_estimate
from calibrant.evaluation.targets import as_column, as_numbers, class_index
from calibrant.forecasts.labels import Labels
from calibrant.repair.classes.costs import CostMatrix, CostsLike


@dataclass(frozen=True)
class Measure:
    """One measure of error for the model and for the trivial guess, and how much lower the model's is."""

    model: Estimate
    baseline: Estimate
    gain: Estimate

    @property
    def beats_baseline(self) -> bool:
        """Whether the whole confidence interval of the gain is above zero."""
        return self.gain.low > 0


@dataclass(frozen=True)
class RegressionErrors(Record, Reportable):
    """The trivial guess is the training mean, or for the absolute error the training median."""

    report_page: ClassVar[str] = "evaluation.steps:errors_page"

    n: int
    level: float
    mse: Measure
    rmse: Measure
    mae: Measure


@dataclass(frozen=True)
class ClassRates:
    """One class against all others."""

    label: object
    n: int
    sensitivity: Estimate
    specificity: Estimate
    precision: Estimate


@dataclass(frozen=True)
class ClassificationErrors(Record, Reportable):
    """The trivial guess is the one decision that does best on the training labels.

    `confusion[i, j]` counts the rows of `classes[i]` that were predicted as `classes[j]`.
    """

    report_page: ClassVar[str] = "evaluation.steps:errors_page"

    n: int
    level: float
    classes: Labels
    confusion: NDArray[np.intp]
    error_rate: Measure
    cost: Measure | None
    by_class: list[ClassRates]


def regression_errors(
    y: ArrayLike,
    predicted: ArrayLike,
    *,
    y_train: ArrayLike | None = None,
    level: float = 0.95,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
) -> RegressionErrors:
    """MSE, RMSE and MAE on held-out rows. Without `y_train`, the trivial guess is made from `y`.

    Parameters
    ----------
    predicted
        The prediction for each row.
    y_train
        The training outcomes, from which the trivial guess is made.
    y, level, groups, time
        As in `choose_model`.

    Examples
    --------
    >>> regression_errors([1, 2, 3, 4], [1, 2, 3, 6]).mae.model.value
    0.5
    """
    test = Sample.of(None, as_numbers(y, "y"), groups=groups, time=time)
    train = test if y_train is None else Sample.of(None, as_numbers(y_train, "y_train"))
    return errors_of_numbers(test, as_numbers(predicted, "predicted", len(test)), train, check_level(level))


def errors_of_numbers(test: Sample, predicted: Floats, train: Sample, level: float) -> RegressionErrors:
    """`regression_errors` for samples."""
    y, residual, dependence = test.y, test.y - predicted, test.dependence
    mse = compare_losses(residual**2, (y - train.dependence.mean(train.y)) ** 2, dependence, level)
    model, baseline = mse.model.mapped(np.sqrt), mse.baseline.mapped(np.sqrt)
    total = (model.value + baseline.value) or 1.0  # a² − b² = (a − b)(a + b)
    rmse = Measure(model, baseline, mse.gain.mapped(lambda gain: gain / total))
    median = np.quantile(train.y, 0.5, weights=train.weight, method="inverted_cdf")
    mae = compare_losses(np.abs(residual), np.abs(y - median), dependence, level)
    return RegressionErrors(len(y), level, mse, rmse, mae)


def classification_errors(
    y: ArrayLike,
    predicted: ArrayLike,
    *,
    y_train: ArrayLike | None = None,
    costs: CostsLike = None,
    level: float = 0.95,
    groups: ArrayLike | None = None,
    time: ArrayLike | None = None,
) -> ClassificationErrors:
    """Error rate, confusion matrix and rates per class on held-out rows; with `costs`, the mean cost.

    Parameters
    ----------
    predicted, y_train
        As in `regression_errors`.
    y, costs, level, groups, time
        As in `choose_model`.

    Examples
    --------
    >>> classification_errors(list("aabb"), list("abbb")).error_rate.model.value
    0.25
    """
    test = Sample.of(None, as_column(y, "y"), groups=groups, time=time)
    train = test if y_train is None else Sample.of(None, as_column(y_train, "y_train"))
    decisions = as_column(predicted, "predicted", len(test))
    return errors_of_classes(test, decisions, train, costs, check_level(level))


def errors_of_classes(
    test: Sample, predicted: Labels, train: Sample, costs: CostsLike, level: float
) -> ClassificationErrors:
    """`classification_errors` for samples."""
    y, known, dependence = test.y, train.y, test.dependence
    classes = np.unique(np.concatenate([pd.unique(y), pd.unique(known)]))
    if (predicted.dtype.kind in "biuf") == (y.dtype.kind in "biuf"):
        classes = np.union1d(classes, pd.unique(predicted))
    actual, decided = class_index(y, classes), class_index(predicted, classes)
    count = len(classes)
    shares = np.bincount(class_index(known, classes), train.weight, count)

    def measure(costs: CostsLike) -> Measure:
        prices = CostMatrix.of(costs, classes).values
        always = int((shares @ prices).argmin())
        return compare_losses(prices[actual, decided], prices[actual, always], dependence, level)

    def rates(position: int, label: object) -> ClassRates:
        is_it, called = actual == position, decided == position
        return ClassRates(
            label,
            int(is_it.sum()),
            sensitivity=share_estimate(called[is_it], dependence[is_it], level),
            specificity=share_estimate(~called[~is_it], dependence[~is_it], level),
            precision=share_estimate(is_it[called], dependence[called], level),
        )

    return ClassificationErrors(
        len(y),
        level,
        classes,
        np.bincount(actual * count + decided, minlength=count**2).reshape(count, count),
        measure(None),
        None if costs is None else measure(costs),
        [rates(position, label) for position, label in enumerate(classes.tolist())],
    )


def compare_losses(model: Floats, baseline: Floats, dependence: Dependence, level: float) -> Measure:
    """The two mean losses, and their difference paired by row."""
    return Measure(
        loss_estimate(model, dependence, level),
        loss_estimate(baseline, dependence, level),
        mean_estimate(baseline - model, dependence, level),
    )
