"""The rows on which a fitted model is audited: with its own columns, and without those that it has seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import pandas as pd
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import check_array

from calibrant.core.errors import CalibrantError, InputError
from calibrant.core.rows import Inputs
from calibrant.core.wording import counted, listing
from calibrant.forecasts import Forecast, Forecaster
from calibrant.forecasts.adapters import Model, adapter_of
from calibrant.learners import part_of
from calibrant.models.outside import cause_of
from calibrant.models.table import model_name
from calibrant.models.table_sample import Roles, TableSample
from calibrant.repair.classes.estimator import CalibratedClassifier
from calibrant.repair.own_rows import can_be_copied
from calibrant.repair.shell import Repaired
from calibrant.tables import find_column, find_columns
from calibrant.tables.frames import match_columns
from calibrant.workflows.audit.request import Request
from calibrant.workflows.audit.seen_rows import stand_in_if_seen, without_known_rows
from calibrant.workflows.predict_columns import WholeTablePredictor

Select = Callable[[pd.DataFrame, Roles], TableSample]


@dataclass(frozen=True)
class FittedModel:
    """A fitted model with the rows for it, and what it states of them."""

    model: Model
    rows: TableSample
    stated: Forecast
    stand_in: Model | None = None
    """If the model has seen the rows: an unfitted one like it, whose fits are tested in its place."""

    @property
    def kept(self) -> Model | None:
        """The model, if it can be repaired by the errors of its own copies."""
        is_repair = isinstance(self.stand_in, Repaired | CalibratedClassifier)
        return self.model if can_be_copied(self.model) and not is_repair else None


def with_its_rows(
    model: Model,
    frame: pd.DataFrame,
    request: Request,
    select: Select,
    state: Callable[[Model, Inputs], Forecast],
) -> FittedModel:
    """`select` chooses the rows of a table as for any model, and `state` asks the model about them."""
    part = part_of(model, convert=False)
    if isinstance(part, WholeTablePredictor):
        raise InputError("This is a repair of forecasts. Run calibrant predict with it, and audit that file.")
    rows = without_known_rows(_with_columns(model, frame, request.roles, select), model)
    is_plain = can_be_copied(model) and not isinstance(model, Forecaster | FrozenEstimator)
    if is_plain and part.inputs and not part.named:
        as_array = FunctionTransformer(check_array, kw_args={"dtype": None, "ensure_all_finite": False})
        model = Pipeline([("array", as_array.fit(rows.sample.X)), ("model", model)])
    try:
        stated = state(model, rows.sample.X)
    except CalibrantError:
        raise
    except Exception as error:  # each library has its own kinds of error
        raise InputError(
            f"{model_name(model)} cannot predict these rows: {cause_of(error)} Check that the columns "
            f"({listing(list(rows.sample.X), 10)}) are those of its training, and hold the same."
        ) from error
    stand_in, notes = stand_in_if_seen(model, rows.sample.with_copies_grouped(), request.random_state)
    return FittedModel(model, replace(rows, notes=[*notes, *rows.notes]), stated, stand_in)


def own_level(model: Model) -> float:
    """The level that a model was made for."""
    level = part_of(model, convert=False).level if isinstance(model, Forecaster) else None
    return level or adapter_of(model).natural_level


def _with_columns(model: Model, frame: pd.DataFrame, roles: Roles, select: Select) -> TableSample:
    """The model's inputs by name; or, where they had none, the table's inputs in order."""
    part, target = part_of(model, convert=False), find_column(frame, roles.target)
    taken = find_columns(
        frame, [name for name in (target, roles.group, roles.time, roles.weight) if name is not None]
    )
    excluded = find_columns(frame, roles.exclude)
    named = None if roles.features is None else find_columns(frame, roles.features)
    if part.named:
        names = list(part.inputs)
        found = match_columns(names, list(frame.columns))
        if target in found:
            raise InputError(f"{target!r} is an input of this model. Name the column that it predicts.")
        if set(found) != set(named or found) - set(excluded):
            raise InputError("A fitted model has its own inputs, so leave out --features and --exclude.")
    else:
        names = found = named or [name for name in frame.columns if name not in (*taken, *excluded)]
        if len(found) != len(part.inputs):
            rows = select(frame, roles)
            if part.inputs and rows.sample.X.shape[1] != len(part.inputs):
                raise InputError(
                    f"The model was fitted on {counted(len(part.inputs), 'unnamed input')}, and the table "
                    f"has {len(found)}. Name them in order with --features."
                )
            return rows
    free = [name for name in found if name not in taken]
    rows = select(frame, replace(roles, features=free or None))
    X = frame[found].iloc[rows.sample.positions].set_axis(names, axis="columns").reset_index(drop=True)
    return replace(rows, sample=replace(rows.sample, X=X))
