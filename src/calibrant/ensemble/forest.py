"""Random forests: bags of scikit-learn's trees that choose among random inputs at each split."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from calibrant.core.arrays import Floats
from calibrant.ensemble.bag import Bag, ClassifierBag, RegressorBag
from calibrant.ensemble.members import learner_like
from calibrant.ensemble.training import ClassWeight, Training


@dataclass(eq=False, repr=False)
class _Forest(Bag):
    n_estimators: int = 100
    _: KW_ONLY
    criterion: str = "squared_error"
    splitter: str = "best"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    max_features: float | str | None = 1.0
    max_leaf_nodes: int | None = None

    def _finish(self, rows: Training) -> None:
        super()._finish(rows)
        self._weigh_features()

    def _weigh_features(self) -> None:
        # A draw of one class gives a constant member, which has no importances.
        total = sum(getattr(tree, "feature_importances_", 0) for tree in self.estimators_)
        self.feature_importances_ = total / (np.sum(total) or 1)

    def _template(self) -> BaseEstimator:
        tree = DecisionTreeClassifier if isinstance(self, ClassifierBag) else DecisionTreeRegressor
        return learner_like(self, tree, random_state=None)

    def _member_seeds(self, seed: int, rng: np.random.RandomState, count: int) -> list[int]:
        return [seed]  # as scikit-learn's forests seed their trees


class ForestRegressor(_Forest, RegressorBag):
    """A random forest with jackknife+-after-bootstrap intervals.

    The same settings and `random_state` give the trees of scikit-learn's `RandomForestRegressor`.
    `splitter="random"` gives extremely randomised trees.

    As in scikit-learn: `max_samples`, `bootstrap`, `oob_score`, `warm_start`, `verbose`, `criterion`,
    `splitter`, `max_depth`, `min_samples_split`, `min_samples_leaf`, `max_features`, `max_leaf_nodes`.

    Parameters
    ----------
    n_estimators
        The number of trees.
    block_size, n_jobs, random_state
        As in `BaggingRegressor`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = 3 * X[:, 0] + np.sin(9 * X[:, 1])
    >>> ForestRegressor(20).fit(X, y).predict_interval(X[:5]).shape
    (5, 2)
    """

    @property
    def oof_prediction_(self) -> Floats | None:
        """`oob_prediction_` where it can stand in for cross-validation, else None.

        It cannot when trees have seen later rows, or when too few trees leave a row out.
        """
        check_is_fitted(self)
        return self.oob_prediction_ if self._rows.time is None and self._many_left_out() else None

    def _finish(self, rows: Training) -> None:
        super()._finish(rows)
        X = check_array(rows.X, accept_sparse="csr", dtype=float, ensure_all_finite=False)
        if sparse.issparse(X):
            self.input_range_ = np.vstack([X.min(axis=0).toarray(), X.max(axis=0).toarray()])
        else:
            self.input_range_ = np.vstack([np.fmin.reduce(X), np.fmax.reduce(X)])
        self.target_range_ = np.array([rows.y.min(axis=0), rows.y.max(axis=0)])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@dataclass(eq=False, repr=False)
class ForestClassifier(_Forest, ClassifierBag):
    """A random forest whose probabilities are calibrated on its out-of-bag rows.

    "auto" calibrates from about 40 trees on; with fewer, out-of-bag rows understate the forest's skill.
    With `calibrate=False` the probabilities are those of scikit-learn's `RandomForestClassifier`.

    It has the parameters of `ForestRegressor`, and two more.

    Parameters
    ----------
    class_weight
        As in scikit-learn.
    calibrate
        True, False or "auto".

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = X[:, 0] > 0
    >>> ForestClassifier(20).fit(X, y).predict([[2, 0, 0]])
    array([ True])
    """

    _: KW_ONLY
    criterion: str = "gini"
    max_features: float | str | None = "sqrt"
    class_weight: ClassWeight = None
    calibrate: bool | str = "auto"
