"""From a table and the roles of its columns to a `Sample`, by the rules that every command follows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from calibrant.core.arrays import Floats
from calibrant.core.copies import stamp_columns
from calibrant.core.errors import InputError
from calibrant.core.sample import Sample
from calibrant.core.wording import listing
from calibrant.models.claims import Claim
from calibrant.models.leaks import computed_from_outcome
from calibrant.models.structure import Evidence, errors_of, indicator, notice
from calibrant.tables import find_column, find_columns, select_columns

Name = str | int

_NAMES_A_BOUND = re.compile(
    r"(?i)^(?P<model>.*?)[\W_]?(?<![a-z])(lo|hi|low|high|lower|upper|lwr|upr)([\W_]?\d+(\.\d+)?%?)?$"
)
_BOUNDS_THE_OUTCOME = 0.3  # of the rows at least; prices' lows and highs of another day bound far fewer


@dataclass(frozen=True)
class Roles:
    """What the user said of a table's columns."""

    target: Name
    features: Iterable[Name] | None = None
    exclude: Iterable[Name] = ()
    group: Name | None = None
    time: Name | None = None
    weight: Name | None = None
    independent: bool = False
    """Whether the user vouches that the rows are independent, so that no time or group is looked for."""


@dataclass(frozen=True)
class TableSample:
    """The rows that have a target. `sample.positions` are their places in the table."""

    sample: Sample
    target: str
    group: str | None
    time: str | None
    left_out: dict[str, str]
    """The columns that are no inputs, and why."""
    n_dropped: int
    notes: list[str]

    def check_inputs(self, instead: str = "") -> None:
        """Refuse to fit a model on no inputs. `instead` is what the user could name in their place."""
        if self.sample.X.shape[1] == 0:
            other = f", or name {instead}" if instead else ""
            raise InputError(
                f"No column is left to predict {self.target!r} from. Name the inputs with --features{other}."
            )


def table_sample(
    frame: pd.DataFrame,
    roles: Roles,
    *,
    reserved: Iterable[str] = (),
    claim: Claim | None = None,
    classes: bool = False,
    event: object = None,
) -> TableSample:
    """Choose the inputs, leave out those that give the outcome away, and notice copies, time and groups.

    `reserved` columns hold predictions or the like, and `claim` is what they state of every row of the
    frame. With `classes` the target is labels, and a claim is the chance of `event`.
    """
    if roles.independent and (roles.group is not None or roles.time is not None):
        raise InputError("--independent contradicts --group and --time. Give one or the other.")
    excluded = [roles.exclude] if isinstance(roles.exclude, int) else roles.exclude
    exclude = [*find_columns(frame, excluded), *reserved]
    select = partial(
        select_columns,
        frame,
        roles.target,
        features=roles.features,
        exclude=exclude,
        weight=roles.weight,
        numeric_target=not classes,
    )
    chosen = select(group=roles.group, time=roles.time)
    outcome = indicator(chosen.y, event) if classes else chosen.y
    claim = None if claim is None else claim[chosen.rows]
    unfit = {} if roles.features is not None else _unfit_inputs(chosen.X, outcome, claim)
    group, time = (None if name is None else find_column(frame, name) for name in (roles.group, roles.time))
    notes = []
    if not roles.independent:
        spoken_for = {chosen.target, *exclude, *unfit, group, time}
        candidates = frame.iloc[chosen.rows][[name for name in frame.columns if name not in spoken_for]]
        candidates = candidates.reset_index(drop=True).assign(
            **{name: chosen.X[name] for name in chosen.X if name not in spoken_for}
        )
        evidence = Evidence(
            candidates, chosen.X.drop(columns=list(unfit)), outcome, errors_of(outcome, claim)
        )
        vouched = [] if roles.features is None else list(chosen.X)
        new_group, new_time = notice(evidence, chosen.groups, chosen.time, vouched)
        notes = _notes_on(new_group, new_time)
        if notes:
            group, time = group or new_group, time or new_time
            chosen = select(group=group, time=time)

    X = chosen.X.drop(columns=list(unfit), errors="ignore")
    may_be_input = roles.features is None or roles.time is not None
    if time is not None and may_be_input and time not in (*X, *exclude):
        X = X.assign(**{time: chosen.time})
    sample = Sample.of(X, chosen.y, sample_weight=chosen.weights, groups=chosen.groups, time=chosen.time)
    if unfit:
        listed = listing([f"{name} ({reason})" for name, reason in unfit.items()], 10)
        notes.append(f"Not used as inputs: {listed}. Name a column in --features to use it.")
    sample, left_out = replace(sample, positions=chosen.rows), chosen.left_out | unfit
    return TableSample(sample, chosen.target, group, time, left_out, chosen.n_dropped, notes + chosen.notes)


def _unfit_inputs(X: pd.DataFrame, y: Floats, claim: Claim | None) -> dict[str, str]:
    unfit = {
        name: f"computed from the outcome: {what}"
        for name, what in computed_from_outcome(X, y, claim).items()
    }
    unfit |= dict.fromkeys(_other_claims(X, y) if claim is not None else (), "another prediction")
    stamps = stamp_columns(X.drop(columns=list(unfit)), y)
    return unfit | dict.fromkeys(stamps, "it only tells copied rows apart")


def _other_claims(X: pd.DataFrame, y: Floats) -> list[str]:
    """Bounds of other models or levels, and those models' predictions: claims, which are never inputs."""
    pairs: dict[tuple[str, str], list[str]] = {}
    for name in X.select_dtypes("number"):
        if named := _NAMES_A_BOUND.match(name):
            pairs.setdefault((named["model"], named[3] or ""), []).append(name)
    claims = []
    for (model, _), names in pairs.items():
        low, high = X[names].min(axis=1).to_numpy(), X[names].max(axis=1).to_numpy()
        if len(names) == 2 and np.mean((low <= y) & (y <= high)) >= _BOUNDS_THE_OUTCOME:
            claims += [*names, *([model] if model in X else [])]
    return claims


def _notes_on(group: str | None, time: str | None) -> list[str]:
    notes = []
    if time is not None:
        notes.append(f"The errors depend on {time}, so it was taken as the time: checks use later rows only.")
    if group is not None:
        notes.append(f"Rows with the same {group} have similar errors, so they were held out together.")
    if notes:
        notes[-1] += " If new rows will be a random mix of these, pass --independent."
    return notes
