"""Bagging of any learner."""

from dataclasses import KW_ONLY, dataclass

from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.metaestimators import available_if

from calibrant.core.arrays import Floats
from calibrant.core.rows import Inputs, Seed
from calibrant.ensemble.bag import Bag, ClassifierBag, RegressorBag
from calibrant.ensemble.copies import Copies


@dataclass(eq=False, repr=False)
class _Bagging(Bag):
    estimator: BaseEstimator | None = None
    n_estimators: int = 10
    _: KW_ONLY
    max_features: float = 1.0
    bootstrap_features: bool = False
    random_state: Seed = None

    def _template(self) -> BaseEstimator:
        if self.estimator is not None:
            return self.estimator
        return DecisionTreeClassifier() if isinstance(self, ClassifierBag) else DecisionTreeRegressor()

    def _columns_drawn(self) -> tuple[float, bool]:
        return self.max_features, self.bootstrap_features


class BaggingRegressor(_Bagging, RegressorBag):
    """The mean of copies of one regressor, each fitted on its own draw of rows and columns.

    The arguments are scikit-learn's, and the same `random_state` gives the same members. With `groups`
    or `time` in `fit`, whole groups or blocks of `block_size` moments are drawn in place of rows.

    As in scikit-learn: `max_samples`, `bootstrap`, `oob_score`, `warm_start`, `verbose`, `max_features`,
    `bootstrap_features`.

    Parameters
    ----------
    estimator
        The model to copy; a tree by default.
    n_estimators
        The number of members.
    block_size
        With `time`, how many successive moments are drawn together.
    n_jobs
        The number of threads; -1 uses every core.
    random_state
        The seed.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> BaggingRegressor(Ridge(), random_state=0).fit(X, y).predict_interval(X[:5]).shape
    (5, 2)
    """


class BaggingClassifier(_Bagging, ClassifierBag):
    """The mean probability of copies of one classifier.

    The parameters are those of `BaggingRegressor`.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = X[:, 0] > 0
    >>> BaggingClassifier(GaussianNB(), random_state=0).fit(X, y).predict([[2, 0, 0]])
    array([ True])
    """

    calibrate = False

    @available_if(lambda bag: hasattr(bag.estimator, "decision_function"))
    def decision_function(self, X: Inputs) -> Floats:
        """The mean of the members' scores, in the order of `classes_`."""
        X = self._new_inputs(X)
        assert isinstance(self._members, Copies)  # a tree has no scores
        scores = self._members.each(X, "decision_function").mean(axis=1)
        return (scores[:, 1] - scores[:, 0]) / 2 if len(self.classes_) == 2 else scores
