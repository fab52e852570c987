"""The ready-made stacks."""

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from calibrant.core.rows import Seed
from calibrant.ensemble.boosting import BoostingClassifier, BoostingRegressor
from calibrant.ensemble.forest import ForestClassifier, ForestRegressor
from calibrant.ensemble.stacking import StackingClassifier, StackingRegressor
from calibrant.gp import GPRegressor
from calibrant.tables import TableEncoder

# Both matter only on large tables, where they keep the fit quick and the fitted model small.
_INDUCING_POINTS = 300
_LEAF_SHARE = 1 / 20_000


def default_stack(random_state: Seed = 0) -> StackingRegressor:
    """A Gaussian process, extremely randomised trees and gradient boosting, in a corrected mean.

    It takes numeric inputs. Each member is fitted once and supplies its own left-out predictions.

    Parameters
    ----------
    random_state
        The seed.

    Examples
    --------
    >>> len(default_stack().estimators)
    3
    """
    gp = GPRegressor(n_inducing=_INDUCING_POINTS, random_state=random_state)
    forest = ForestRegressor(splitter="random", min_samples_leaf=_LEAF_SHARE, random_state=random_state)
    members = [("gp", gp), ("forest", forest), ("boosting", BoostingRegressor(random_state=random_state))]
    return StackingRegressor(members, "corrected", passthrough=True, shuffle=True, random_state=random_state)


def class_stack(random_state: int | None = 0) -> StackingClassifier:
    """A learned mix of logistic regression, a forest and boosting."""
    # Only behind the encoder does a pipeline have a plain form, which the stack needs to be saved as parts.
    linear = make_pipeline(TableEncoder(), StandardScaler(), LogisticRegression(max_iter=300))
    members = [
        ("linear", linear),
        ("forest", ForestClassifier(splitter="random", random_state=random_state)),
        ("boosting", BoostingClassifier(cv=2, random_state=random_state)),
    ]
    return StackingClassifier(members, "learned", cv=3, shuffle=True, random_state=random_state)
