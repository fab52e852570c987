"""What the steps of the migration share."""

from collections.abc import Callable
from typing import Any

from sklearn.base import BaseEstimator

from calibrant.learners import Chain, Learner, Predictor, Wrapped, part_of
from calibrant.learners.neighbours import Neighbours
from calibrant.store.building import restored
from calibrant.store.parts import Fields, part_class

Step = Callable[[Fields], object] | str
"""From the stored attributes of an old object, themselves already migrated, to today's object.

The stable name of a part stands for that part with the same attributes.
"""


def as_part(name: str, fields: Fields) -> Any:
    """The part with this stable name and these attributes."""
    return restored(part_class(name), fields)


def exact_part(model: BaseEstimator) -> Predictor:
    """The model's plain form, unless it would choose otherwise among equally near neighbours."""
    part = part_of(model)
    last = part.last if isinstance(part, Chain) else part
    return Wrapped(model) if isinstance(last, Learner) and isinstance(last.scores, Neighbours) else part


def without(old: Fields, *names: str) -> Fields:
    """The other attributes."""
    return {name: value for name, value in old.items() if name not in names}
