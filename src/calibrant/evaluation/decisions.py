"""A classifier whose probabilities are repaired and whose decisions cost least."""

from calibrant.core.folds import Splits
from calibrant.forecasts.adapters import Model
from calibrant.learners.stand_in import StandIn
from calibrant.repair.classes.costs import CostMatrix, CostsLike, Decisions
from calibrant.repair.classes.estimator import CalibratedClassifier
from calibrant.repair.classes.predictor import ClassPredictor


class DecisionClassifier(CalibratedClassifier):
    """A `CalibratedClassifier` that decides by least expected cost.

    Parameters
    ----------
    estimator : classifier or None
        A copy is fitted, and repaired on out-of-fold predictions. None is the default classifier.
    costs : CostMatrix, frame or matrix, optional
        True classes down and decisions across; a matrix is in the order of the sorted labels. By default
        every mistake costs the same.
    cv : int, splitter or list of (train, test)
        The folds of those predictions.
    level, random_state, n_jobs
        As in `CalibratedClassifier`.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> model = DecisionClassifier(DummyClassifier(), costs=[[0, 9], [1, 0]])
    >>> model.fit([[0]] * 100, ["sick"] * 20 + ["well"] * 80).predict([[0]]).tolist()
    ['sick']
    """

    # A copy is always fitted, on the rows as they are given.
    prefit = False
    independent = True
    method = "auto"
    per_class = False

    def __init__(
        self,
        estimator: Model = None,
        *,
        costs: CostsLike = None,
        cv: Splits = 5,
        level: float = 0.95,
        random_state: int | None = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.estimator = estimator
        self.costs = costs
        self.cv = cv
        self.level = level
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _keep(self, predictor: ClassPredictor) -> None:
        super()._keep(Decisions(**vars(predictor), costs=CostMatrix.of(self.costs, predictor.classes)))

    @property
    def estimator_(self) -> StandIn:
        """The fitted model, without the repair."""
        return StandIn(self.estimator, self.predictor_.model, self.classes_)
