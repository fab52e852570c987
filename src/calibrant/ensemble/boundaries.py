"""What an ensemble and its members predict over the plane of two inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier

from calibrant.core.arrays import Floats, Outcomes
from calibrant.core.errors import InputError, LimitError, check_choice
from calibrant.core.results import Record, Reportable
from calibrant.core.rows import Inputs
from calibrant.ensemble.sampling import check_count
from calibrant.ensemble.training import training_rows
from calibrant.tables import as_frame

MAX_RESOLUTION = 1000


@dataclass(frozen=True, eq=False)
class DecisionMap(Record, Reportable):
    """Predictions on a grid. Grids are (up, across); for classes they and `y` hold positions in `classes`."""

    report_page: ClassVar[str] = "ensemble_pages:decision_page"

    features: tuple[str, str]
    across: Floats
    up: Floats
    ensemble: Outcomes
    members: dict[str, Outcomes]
    classes: Outcomes | None
    points: Floats
    y: Outcomes
    n_fixed: int
    """How many other inputs are held at their median or commonest value."""


def decision_map(
    ensemble: BaseEstimator,
    X: Inputs,
    y: ArrayLike,
    *,
    features: Sequence[str | int] = (0, 1),
    resolution: int = 120,
    max_members: int = 8,
) -> DecisionMap:
    """A fitted ensemble and its first members over two numeric inputs, given by name or position.

    Parameters
    ----------
    ensemble
        A fitted ensemble.
    X, y
        The inputs and the outcome of each row.
    features
        The two inputs that span the map.
    resolution
        The number of points along each side.
    max_members
        The most members to draw.

    Examples
    --------
    >>> from calibrant.ensemble import ForestClassifier
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> y = X[:, 0] > 0
    >>> plane = decision_map(ForestClassifier(5).fit(X, y), X, y, resolution=20)
    """
    if check_count("resolution", resolution) > MAX_RESOLUTION:
        raise LimitError(f"resolution can be at most {MAX_RESOLUTION:,}; got {resolution:,}.")
    if not hasattr(ensemble, "member_predictions"):
        raise InputError("A decision map needs a bag, forest, vote or stack from calibrant.ensemble.")
    rows = training_rows(X, y, labels=is_classifier(ensemble))
    named = hasattr(rows.X, "columns")
    frame = as_frame(rows.X)
    places = _places(frame, features)
    points = frame.iloc[:, places].to_numpy(dtype=float, na_value=np.nan)
    across, up = (_axis(values, resolution) for values in points.T)

    typical = pd.concat([_typical(column) for _, column in frame.items()], axis=1)
    grid = typical.iloc[np.zeros(resolution**2, int)]
    for place, values in zip(places, np.meshgrid(across, up), strict=True):
        grid.isetitem(place, values.ravel())
    inputs = grid.set_axis(rows.X.columns, axis=1).reset_index(drop=True) if named else grid.to_numpy()
    combined = ensemble.predict(inputs)
    classes = None if rows.classes is None else np.union1d(rows.classes, ensemble.classes_)

    def coded(values: ArrayLike) -> Outcomes:
        return np.asarray(values) if classes is None else np.searchsorted(classes, values)

    members = ensemble.member_predictions(inputs).iloc[:, : check_count("max_members", max_members)]
    first, second = (str(rows.X.columns[place]) if named else f"input {place + 1}" for place in places)
    return DecisionMap(
        features=(first, second),
        across=across,
        up=up,
        members={name: coded(own).reshape(resolution, -1) for name, own in members.items()},
        ensemble=coded(combined).reshape(resolution, -1),
        classes=classes,
        points=points,
        y=coded(rows.y),
        n_fixed=frame.shape[1] - 2,
    )


def _places(frame: pd.DataFrame, features: Sequence[str | int]) -> list[int]:
    places = []
    for feature in features:
        check_choice("input", feature, frame.columns if isinstance(feature, str) else range(frame.shape[1]))
        places.append(frame.columns.get_loc(feature) if isinstance(feature, str) else int(feature))
    are_numeric = all(dtype.kind in "iuf" for dtype in frame.dtypes.iloc[places])
    if len(places) != 2 or places[0] == places[1] or not are_numeric:
        raise InputError(f"features must name two different numeric inputs; got {list(features)}.")
    return places


def _axis(values: Floats, resolution: int) -> Floats:
    low, high = np.nanmin(values), np.nanmax(values)
    margin = 0.05 * (high - low) or 1
    return np.linspace(low - margin, high + margin, resolution)


def _typical(column: pd.Series) -> pd.Series:
    """One value of the column's own type: the median of numbers, else the commonest."""
    known = column.dropna() if column.notna().any() else column
    if column.dtype.kind in "iufM":
        return known.sort_values().iloc[[len(known) // 2]].reset_index(drop=True)
    return known.mode(dropna=False).iloc[:1]
