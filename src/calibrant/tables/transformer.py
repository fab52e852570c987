"""The scikit-learn transformer around an `Encoding`."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from calibrant.core.errors import InputError
from calibrant.core.rows import Inputs
from calibrant.tables.encoding import learn_encoding
from calibrant.tables.words import Kind


class TableEncoder(TransformerMixin, BaseEstimator):
    """Turn a frame or an array with text, booleans, dates and gaps into a finite float array.

    Numbers pass through. A gap becomes the training mean, flagged in a column of its own if the
    training rows had gaps. Dates become days, with weekday, hour and day of the year where they vary.
    Text becomes a column per category. The target is never used, so it cannot leak.

    Parameters
    ----------
    max_categories : int
        How many of a column's most frequent categories get a column each. The others share one.

    Attributes
    ----------
    encoding_ : Encoding
        All that was learned. The other attributes are read from it.
    sources_ : list of str
        The input column of each output column. The columns of an array are "1", "2", ...
    source_positions_ : array of int
        The same as positions, counted from zero.
    kinds_ : dict
        "number", "boolean", "date" or "text" for each input column.

    Examples
    --------
    >>> TableEncoder().fit_transform([[1.0, "red"], [3.0, "blue"]]).tolist()
    [[1.0, 1.0], [3.0, 0.0]]
    """

    def __init__(self, max_categories: int = 30) -> None:
        self.max_categories = max_categories

    def fit(self, X: Inputs, y: object = None) -> Self:
        """Learn each column's kind, mean and categories."""
        if not isinstance(self.max_categories, int | np.integer) or self.max_categories < 2:
            raise InputError(f"max_categories must be a whole number from 2; got {self.max_categories!r}.")
        self.encoding_ = learn_encoding(X, self.max_categories)
        return self

    def transform(self, X: Inputs) -> np.ndarray:
        """Encode rows. Columns are found by name, and read as the kind that they had in training."""
        check_is_fitted(self, "encoding_")
        return self.encoding_.transform(X)

    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> np.ndarray:
        """The name of each output column, such as "age", "age is missing" and "city = Oslo"."""
        check_is_fitted(self, "encoding_")
        names = list(self.kinds_ if input_features is None else input_features)
        if len(names) != self.n_features_in_:
            raise InputError(f"input_features should have length equal to {self.n_features_in_}.")
        return np.array(self.encoding_.output_names(names), dtype=object)

    @property
    def n_features_in_(self) -> int:
        """The number of input columns."""
        return len(self.encoding_.codings)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the input columns, if they had any."""
        if not self.encoding_.named:
            raise AttributeError("The training rows had no column names, so there is no feature_names_in_.")
        return np.array(list(self.kinds_), dtype=object)

    @property
    def kinds_(self) -> dict[str, Kind]:
        """The kind of each input column."""
        return self.encoding_.inputs

    @property
    def source_positions_(self) -> np.ndarray:
        """The position of each output column's input."""
        return self.encoding_.source_positions

    @property
    def sources_(self) -> list[str]:
        """The name of each output column's input."""
        return [self.encoding_.codings[position].name for position in self.source_positions_]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags
