"""What one evaluation is asked to do, how it splits rows, and how it repairs the models that it fits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from sklearn.base import BaseEstimator

from calibrant.core.folds import holdout
from calibrant.core.results import Progress
from calibrant.core.sample import Sample
from calibrant.evaluation.decisions import DecisionClassifier
from calibrant.evaluation.losses import Loss
from calibrant.evaluation.recommendation.entries import Models
from calibrant.evaluation.recommendation.metrics import Metric
from calibrant.evaluation.sampling import subset
from calibrant.forecasts.labels import Labels
from calibrant.repair import CalibratedClassifier, CalibratedRegressor
from calibrant.repair.classes.costs import CostMatrix

Repaired = CalibratedRegressor | CalibratedClassifier

FEW_GROUPS = 20
"""With fewer, the error on a new group is known only roughly."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The arguments of `evaluate_table`, which describes them. `labels` is None for numbers."""

    labels: Labels | None
    costs: CostMatrix | None
    models: Models
    metric: Metric
    cv: int | float
    test_share: float
    max_rows: int | None
    level: float
    refit: bool
    seed: int
    n_jobs: int | None
    progress: Progress

    @property
    def classes(self) -> bool:
        """Whether the target is a class."""
        return self.labels is not None

    @property
    def loss(self) -> Loss:
        """The loss of each row under the metric."""
        costs = self.costs if self.metric.loss == "cost" else None
        return Loss(self.metric.loss, None if self.labels is None else CostMatrix.of(costs, self.labels))

    def split(self, sample: Sample, share: float) -> list[Sample]:
        """The rows to keep, and the `share` to hold out."""
        return [sample[rows] for rows in holdout(sample, share, self.seed, stratify=self.classes)]

    def at_most(self, sample: Sample, size: int) -> Sample:
        """A `subset`, but where that would leave few groups, every group is thinned instead."""
        if len(sample) <= size:
            return sample
        fewer = sample[subset(sample, size, self.seed, self.classes)]
        if fewer.n_independent < FEW_GROUPS:
            return sample[subset(replace(sample, groups=None), size, self.seed, self.classes)]
        return fewer

    def repair(self, estimator: BaseEstimator | None) -> Repaired:
        """The unfitted model, with the intervals or probabilities that it would be saved with."""
        make: Callable[..., Repaired] = CalibratedClassifier if self.classes else CalibratedRegressor
        if self.costs is not None:
            make = partial(DecisionClassifier, costs=self.costs)
        return make(estimator, level=self.level, random_state=self.seed, n_jobs=self.n_jobs)

    def fit(self, estimator: BaseEstimator | None, sample: Sample) -> Repaired:
        """The model and its repair, on these rows."""
        model = self.repair(estimator)
        if isinstance(model, CalibratedClassifier):
            model.fit_sample(sample, self.labels)
        else:
            model.fit_sample(sample)
        return model
