"""Probabilities as people hand them over: one column or one per class, as shares or as percentages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from calibrant.core.arrays import Floats, Positions
from calibrant.core.errors import InputError
from calibrant.core.rows import Inputs
from calibrant.core.wording import amount, counted, listing, quoted, quoted_listing, row_count
from calibrant.forecasts.classes import Probabilities
from calibrant.forecasts.labels import (
    Labels,
    class_position,
    class_positions,
    distinct_labels,
    spelt_alike,
    with_rest,
)
from calibrant.tables import as_frame, numeric_column
from calibrant.tables.frames import match_columns

_SLACK = 1e-6  # of single precision
_ROUNDED_SUM = 0.005  # how far each column, rounded to whole percentages, can move a row's sum
_MOST_STRAYS = 0.05  # with a larger share of impossible values, these are no probabilities at all
NAMES_A_PROBABILITY = re.compile(
    r"\W*(?:calibrant\d*_)?(?:probability|proba|prob|pred|p)[\W_]+(?:of[\W_])?", re.IGNORECASE
)


@dataclass(frozen=True, eq=False)
class ProbabilityColumns:
    """A model that reads its probabilities from a table. Make it with `ProbabilityColumns.of`."""

    columns: list[str]
    classes: Labels
    places: Positions
    """The class of each column. A class that has none gets what the others leave."""
    scale: float = 1.0
    """100 for percentages."""
    rest: bool = False
    """Whether the first class stands for every label but the second."""

    named = True
    level = None

    @classmethod
    def of(
        cls, table: Inputs, y: Labels, *, event: object = None, classes: ArrayLike | None = None
    ) -> "ProbabilityColumns":
        """Work out what each column of `table` is the probability of.

        One column is the chance of `event`. Several are matched to the labels in `y` by name; columns with
        no names follow `classes`, or else the sorted labels.
        """
        frame, labels = as_frame(table), distinct_labels(spelt_alike(np.asarray(y)))
        names, values = list(frame.columns), _values(frame, list(frame.columns))
        if not len(labels):
            raise InputError("Every outcome is missing. Give rows whose outcome is known.")
        if labels.dtype.kind == "f" and len(labels) > max(len(names), 2):
            raise InputError(
                f"The outcomes must be classes, but they are measurements such as {amount(labels[1])}. "
                "Give what happened as a label, or as 0 or 1."
            )
        if len(names) == 1:
            known = labels if classes is None else np.asarray(classes)
            if classes is not None and event is None and len(known) == 2:
                event = known[1]
            ordered, place, rest = _one_column(names[0], known, event)
            reader = cls(names, ordered, np.array([place]), _scale(values[:, 0]), rest)
        else:
            totals = values.sum(axis=1)
            scale = 100.0 if np.count_nonzero(totals > 2) > np.count_nonzero(totals <= 2) else 1.0
            reader = cls(names, *columns_by_class(table, labels, classes), scale)
        reader._refuse_other_numbers(values)
        return reader

    @property
    def inputs(self) -> dict[str, str]:
        """The columns that a table must have."""
        return dict.fromkeys(self.columns, "number")

    def predict_forecast(self, X: Inputs, level: float | None = None) -> Probabilities:
        """The probabilities in `X`. A row with a gap or an impossible value has no forecast."""
        frame = as_frame(X)
        values = _values(frame, match_columns(self.columns, list(frame.columns)))
        return Probabilities(self._proba(values), self.classes, self.rest)

    def notes(self, X: Inputs) -> tuple[str, ...]:
        """What a reader should know about how the columns were read."""
        notes = [] if self.scale == 1 else ["The probabilities were read as percentages."]
        if strays := self._strays(_values(as_frame(X), self.columns)):
            notes.append(f"Impossible probabilities in {row_count(strays)} were treated as missing.")
        return tuple(notes)

    def _proba(self, values: Floats) -> Floats:
        shares = values.T / self.scale
        total, slack = shares.sum(axis=0), _ROUNDED_SUM * len(shares) + _SLACK
        possible = ((shares >= -_SLACK) & (shares <= 1 + _SLACK)).all(axis=0) & (total <= 1 + slack)
        proba = np.empty((len(self.classes), len(total)))
        if len(shares) < len(proba):
            proba[:] = 1 - total
        else:
            possible &= total >= max(1 - slack, 0.5)
        proba[self.places] = shares
        np.clip(proba, 0, 1, out=proba)
        proba[:, ~possible] = np.nan
        return (proba if len(shares) == 1 else proba / proba.sum(axis=0)).T

    def _strays(self, values: Floats) -> int:
        return int(np.count_nonzero(np.isnan(self._proba(values)[:, 0]) & ~np.isnan(values).any(axis=1)))

    def _refuse_other_numbers(self, values: Floats) -> None:
        names, complete = quoted_listing(self.columns), values[~np.isnan(values).any(1)]
        if not len(complete):
            raise InputError(f"No row has a number in {names}. Give the columns that hold probabilities.")
        if (strays := self._strays(complete)) <= _MOST_STRAYS * len(complete):
            return
        if len(self.columns) == 1:
            impossible = complete[np.isnan(self._proba(complete)[:, 0])]
            if strays < len(complete) and (impossible == impossible[0]).all():
                return  # a code for "no forecast", such as -999
            raise InputError(
                f"Probabilities lie between 0 and 1, or 0 and 100 as percentages, but {names} runs from "
                f"{amount(complete.min())} to {amount(complete.max())}. Convert scores or log odds first."
            )
        raise InputError(
            f"The probabilities of all classes lie between 0 and 1 and sum to 1, but {names} do not in "
            f"{row_count(strays)}. Give a column for every class, and convert scores or log odds first."
        )


def read_forecasters(
    table: Inputs, y: Labels, *, event: object = None, classes: ArrayLike | None = None
) -> dict[str, ProbabilityColumns]:
    """One reader for all the columns; or, if they are rival chances of one event, a reader for each."""
    frame = as_frame(table)
    try:
        return {listing(list(frame.columns)): ProbabilityColumns.of(table, y, event=event, classes=classes)}
    except InputError:
        labels, names = distinct_labels(spelt_alike(y)), list(frame.columns)
        totals = _values(frame, names).sum(axis=1)
        whole = np.isclose(totals, 1, atol=0.02) | np.isclose(totals, 100, atol=2)
        named = set(class_positions(labels, names).tolist()) == set(range(len(labels)))
        by_class = whole.mean() > 0.5 or named or _is_numbered(table) or classes is not None
        if by_class or (len(labels) > 2 and event is None):
            raise
    stating = [name for name in names if frame[name].notna().any()] or names
    return {name: ProbabilityColumns.of(frame[[name]], y, event=event) for name in stating}


def _class_names(columns: Sequence[str]) -> list[str]:
    """Column names without the words that they share: "p_cat" and "p_dog" give "cat" and "dog"."""
    if all(NAMES_A_PROBABILITY.match(name) for name in columns):
        return [NAMES_A_PROBABILITY.sub("", name, count=1).removesuffix(")") for name in columns]
    start, end = _shared_start(columns), _shared_start([name[::-1] for name in columns])
    return [name[start : len(name) - end] for name in columns]


def _shared_start(names: Sequence[str]) -> int:
    """The length of the whole words with which all the names begin."""
    ends = (mark.end() for mark in re.finditer(r"[\W_]", names[0]))
    return max((end for end in ends if all(name.startswith(names[0][:end]) for name in names)), default=0)


def _values(frame: pd.DataFrame, columns: list[str]) -> Floats:
    return np.array([numeric_column(frame, name) for name in columns], dtype=float).T


def _scale(values: Floats) -> float:
    """100 if values above 1 are more than a few slips, and too large for a linear model's overshoot."""
    above = values[(values > 1 + _SLACK) & (values <= 100)]
    return 100.0 if len(above) > max(1, len(values) // 200) and above.max() > 2 else 1.0


def _is_numbered(table: Inputs) -> bool:
    """Whether the columns have no names, as those of an array or of a frame just made from one."""
    if isinstance(table, pd.DataFrame):
        return table.columns.tolist() == list(range(table.shape[1]))
    return isinstance(table, np.ndarray | list | tuple)


def _one_column(name: str, labels: Labels, event: object) -> tuple[Labels, int, bool]:
    """The two classes, the place of the event, and whether the other class stands for all the rest."""
    if set(class_positions([0, 1], labels).tolist()) <= {0, 1} and labels.dtype.kind in "bi":
        labels = np.array([0, 1], dtype=labels.dtype)  # a rare event may not have happened yet
    elif event is None and len(labels) == 1 and class_positions(labels, [0])[0] == 0:
        event = "yes"
    if event is not None:
        if len(labels) == 1 and class_positions(labels, [event])[0] < 0:
            return np.array([labels[0], event], dtype=object), 1, False
        place = class_position(labels, event)
    else:
        # Only a name that says "probability of" is taken at its word: "model_0" names no class.
        meant = None if name.isdigit() else name
        if NAMES_A_PROBABILITY.match(name):
            meant = _class_names([name])[0]
        place = int(class_positions(labels, [meant])[0])
        if place < 0 and len(labels) <= 2:
            place = int(class_positions(labels, [1])[0])
        if place < 0:
            raise InputError(
                "One column of probabilities must be about one class, and the outcomes are "
                f"{quoted_listing(labels)}. Name it with event= (--event), or give a "
                "column for each class."
            )
    if len(labels) == 2:
        return labels, place, False
    return with_rest(labels[place]), 1, True


def columns_by_class(table: Inputs, labels: Labels, classes: ArrayLike | None) -> tuple[Labels, Positions]:
    """The classes, with those that never happened, and the class of each column."""
    columns = list(as_frame(table).columns)
    if classes is None and _is_numbered(table):
        counts_columns = labels.dtype.kind in "bi" and labels.min() >= 0 and labels.max() < len(columns)
        classes = np.arange(len(columns)).astype(labels.dtype) if counts_columns else labels
    if classes is not None:
        ordered = np.asarray(classes)
        if len(columns) != len(ordered):
            raise InputError(
                f"There are {counted(len(columns), 'column')} of probabilities for the classes "
                f"{quoted_listing(ordered)}. Name the columns after their classes, "
                "or pass classes=model.classes_."
            )
        return ordered, np.arange(len(ordered))
    spellings = [columns, _class_names(columns), [re.sub(r"^\D+", "", name) for name in columns]]
    names = max(spellings, key=lambda names: len(set(class_positions(labels, names).tolist()) - {-1}))
    places = class_positions(labels, names)
    found = places[places >= 0]
    if len(set(found.tolist())) < max(len(found), len(labels) - 1, min(len(labels), 2)):
        raise InputError(
            f"The columns {quoted_listing(columns)} must be named after the classes "
            f"{quoted_listing(labels)}. Rename them, or give their order with classes=."
        )
    unseen = [name for name, place in zip(names, places, strict=True) if place < 0]
    if unseen and len(found) < len(labels):
        lacking = np.delete(labels, found)[0]
        raise InputError(
            f"No column is named after the class {quoted(lacking)}, and no outcome is {quoted(unseen[0])}. "
            "Spell them alike."
        )
    places[places < 0] = len(labels) + np.arange(len(unseen))
    return (np.array([*labels, *unseen], dtype=object) if unseen else labels), places
