"""The audit of a table whose target is a number."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from calibrant.auditing.effects import input_effects
from calibrant.auditing.intervals.audit import audit_intervals
from calibrant.auditing.intervals.comparisons import audit_models, with_repair
from calibrant.auditing.intervals.predictions import level_from_names
from calibrant.auditing.intervals.result import AuditResult
from calibrant.auditing.intervals.training import Training, training_of
from calibrant.auditing.novelty import Novelty, find_novelty
from calibrant.auditing.settings import Settings
from calibrant.conformal import rows_needed
from calibrant.core.budget import BUDGET
from calibrant.core.errors import InputError
from calibrant.core.rows import thin
from calibrant.core.sample import Sample
from calibrant.core.wording import row_count
from calibrant.forecasts import Forecast, Intervals, Points
from calibrant.forecasts.adapters import adapter_of
from calibrant.forecasts.adapters.base import USUAL_LEVEL
from calibrant.forecasts.monitor import Monitor
from calibrant.learners import point
from calibrant.models.claims import lone_side
from calibrant.models.outside import for_table
from calibrant.models.registry import DEFAULT, make_model
from calibrant.models.table_sample import TableSample, table_sample
from calibrant.repair.own_rows import is_fitted
from calibrant.repair.shell import Repaired
from calibrant.repair.sources import ColumnSource
from calibrant.tables import find_column, find_columns
from calibrant.workflows.audit.fitted_model import FittedModel, own_level, with_its_rows
from calibrant.workflows.audit.procedures import FromColumns, FromModel, FromRepairAgain
from calibrant.workflows.audit.rehearsal import Rehearsal, rehearse
from calibrant.workflows.audit.request import Request
from calibrant.workflows.audit.rule_of_thumb import as_intervals, with_intervals

_Procedure = FromColumns | FromModel
_FEWEST_FITTED = 12
_COPIES = "Copies of an earlier row ({:,}) were kept with it, so that no tested row had been seen."


def audit_numbers(frame: pd.DataFrame, request: Request) -> AuditResult:
    """Audit the intervals that the table holds, or those of a model, and set a checked repair beside them."""
    rows, procedure = _from_columns(frame, request) if request.stated else _from_model(frame, request)
    notes: list[str] = []
    if isinstance(procedure, FromModel) and procedure.fits_model:
        result = _fit_then_audit(frame, rows, procedure, notes)
    else:
        result = _audit_then_repair(frame, rows, procedure, notes)
    result = replace(result, target=rows.target, n_dropped=result.n_dropped + rows.n_dropped)
    return replace(result, notes=(*notes, *result.notes, *rows.notes))


def _fit_then_audit(
    frame: pd.DataFrame, rows: TableSample, procedure: FromModel, notes: list[str]
) -> AuditResult:
    """There are no intervals yet, so the rehearsal gives both those to audit and the repaired ones."""
    sample, request = rows.sample, procedure.request
    rehearsal = with_intervals(rehearse(procedure, sample, request), sample, procedure.level, notes)
    notes += rehearsal.notes
    # A fit makes the same error on each copy of a row, so copies count once, as a group does.
    tested = replace(sample[rehearsal.checked.rows], copies=False)
    result = _audit(frame, tested, rehearsal.checked.before, request, _training(rehearsal, rows))
    effects = input_effects(partial(point, rehearsal.last.model), sample.X, request.random_state)
    result = replace(result, effects=effects)
    return _with_rehearsal(result, sample, rehearsal, rows, procedure) if request.repair else result


def _audit_then_repair(
    frame: pd.DataFrame, rows: TableSample, procedure: _Procedure, notes: list[str]
) -> AuditResult:
    """Columns or a fitted model give the intervals, so only the repair needs a rehearsal."""
    request, rehearsal = procedure.request, None
    result, sample = _audit_given(frame, rows.sample, procedure, notes)
    if request.repair:
        with request.optional_repair(notes):
            sample = _rows_to_repair(sample, result.level, request)
            rehearsal = rehearse(procedure, sample, request)
    if rehearsal is None:
        return result
    notes += rehearsal.notes
    rehearsal = with_intervals(rehearsal, sample, result.level, [])  # `_audit_given` made this note
    return _with_rehearsal(result, sample, rehearsal, rows, procedure)


def _from_columns(frame: pd.DataFrame, request: Request) -> tuple[TableSample, FromColumns]:
    roles = set(request.stated)
    if not roles & {"lower", "upper"} and roles != {"mean", "std"}:
        raise InputError(
            "Predictions need --lower and --upper (or one of them), or --mean and --std; got "
            f"--{' and --'.join(roles)}."
        )
    source = ColumnSource.of(frame, request.stated, USUAL_LEVEL)
    names = source.names
    if len({find_column(frame, request.roles.target), *names.values()}) <= len(names):
        raise InputError(
            f"The target and {' and '.join(names)} must be different columns. Check their names."
        )
    request = replace(request, stated=names)
    level = request.level or level_from_names(names.get("lower"), names.get("upper"))
    source = replace(source, level=level or USUAL_LEVEL)
    reserved = [*names.values(), *([] if request.compare is None else [find_column(frame, request.compare)])]
    rows = table_sample(frame, request.roles, reserved=reserved, claim=source.stated(frame))
    stated = {name: frame[name].to_numpy()[rows.sample.positions] for name in names.values()}
    sample = replace(rows.sample, X=rows.sample.X.assign(**stated))
    return replace(rows, sample=sample), FromColumns(source, request)


def _from_model(frame: pd.DataFrame, request: Request) -> tuple[TableSample, FromModel]:
    if request.compare is not None:
        raise InputError(
            "--compare ranks predictions that the table holds. Name them with --lower and --upper."
        )
    model = None if request.model == DEFAULT else request.model
    if model is None and not request.repair:  # the default model exists only with its repair
        model, request = "gp", replace(request, train_rows=request.train_rows or BUDGET.refitted)
    estimator = make_model(model, request.random_state) if isinstance(model, str) else model
    level, fitted = request.level or own_level(estimator), None
    procedure = FromModel(estimator, level, request, len(frame))
    if estimator is not None and is_fitted(estimator):
        fitted = with_its_rows(estimator, frame, request, table_sample, procedure.stated)
    rows = table_sample(frame, request.roles) if fitted is None else fitted.rows
    sample = rows.sample.for_splitting()
    rows.check_inputs("the predictions with --lower and --upper")
    if len(sample) < _FEWEST_FITTED:
        raise InputError(
            f"Fitting a model and testing it takes at least {_FEWEST_FITTED} rows with a target; got "
            f"{len(sample)}."
        )
    rows = replace(rows, sample=sample)
    if sample.copies:
        rows = replace(rows, notes=[_COPIES.format(sample.n_copies), *rows.notes])
    procedure = replace(procedure, n_rows=len(sample))
    if fitted is not None:
        return rows, _from_fitted(fitted, procedure)
    if isinstance(model, str | None):
        return rows, procedure
    side = adapter_of(estimator).side_at(level)
    return rows, replace(procedure, estimator=for_table(estimator, sample), side=side)


def _from_fitted(fitted: FittedModel, procedure: FromModel) -> FromModel:
    assert isinstance(fitted.stated, Intervals | Points)
    procedure = replace(procedure, side=lone_side(fitted.stated))
    if fitted.stand_in is None:
        return replace(procedure, estimator=fitted.model, fits_model=False)
    if isinstance(fitted.stand_in, Repaired):
        return FromRepairAgain(fitted.stand_in, procedure.level, procedure.request, procedure.n_rows)
    return replace(procedure, estimator=fitted.stand_in, kept=fitted.kept)


def _audit(
    frame: pd.DataFrame, sample: Sample, stated: Forecast, request: Request, training: Training | None = None
) -> AuditResult:
    assert isinstance(stated, Intervals)
    request.progress(f"Looking for where and why the intervals fail, on {row_count(len(sample))}")
    table = frame.iloc[sample.positions] if request.by or request.compare is not None else frame
    by = table[find_columns(frame, request.by)].reset_index(drop=True) if request.by else ()
    settings = Settings(request.confidence, request.tolerance, request.random_state, by)
    if request.compare is not None:
        return audit_models(sample, stated, table[find_column(frame, request.compare)].to_numpy(), settings)
    return audit_intervals(sample, stated, settings, training)


def _audit_given(
    frame: pd.DataFrame, sample: Sample, procedure: _Procedure, notes: list[str]
) -> tuple[AuditResult, Sample]:
    """Audit every row. Also gives the audited rows that a repair can learn from."""
    request = procedure.request
    if isinstance(procedure, FromModel):
        stated = as_intervals(procedure.stated(procedure.estimator, sample.X), sample, procedure.level, notes)
        result = _audit(frame, sample, stated, request, training_of(procedure.estimator, sample))
        return result, sample[~np.isnan(stated.lower + stated.prediction)]
    source = procedure.source
    inputs = replace(sample, X=sample.X.drop(columns=list(source.names.values())))
    result = _audit(frame, inputs, source.stated(sample.X), request)
    usable = ~np.isnan(source.claims(sample.X)[0].prediction)
    if result.n < len(sample):
        usable &= np.isin(sample.positions, result.positions)
    return result, sample if usable.all() else sample[usable]


def _rows_to_repair(sample: Sample, level: float, request: Request) -> Sample:
    """Enough rows, and no more than a repair learns from. In time the rehearsal picks the latest."""
    if len(sample) < (needed := 2 * rows_needed(level)):
        raise InputError(
            f"Learning a repair and checking it takes at least {row_count(needed)} with finite predictions, "
            f"and there are {len(sample):,}. Add rows, or lower --level."
        )
    asks_for_fewer = request.train_rows is not None and request.train_rows < BUDGET.shaped
    if sample.time is not None or asks_for_fewer or len(sample) <= BUDGET.shaped:
        return sample
    return sample[thin(np.arange(len(sample)), BUDGET.shaped, request.random_state)]


def _training(rehearsal: Rehearsal, rows: TableSample) -> Training | None:
    """The last fold's model speaks for the fits. Each row is compared with the rows that its own fold saw."""
    if not rehearsal.folds:
        return None
    sample, last = rows.sample, rehearsal.trials[-1].model
    training = training_of(getattr(last, "raw_model_", last), sample[rehearsal.folds[-1].test])
    X = sample.X.drop(columns=[rows.time] if rows.time in sample.X else [])
    found = [
        find_novelty(X.iloc[test], sample.y[test], X.iloc[train], sample.y[train])
        for train, test in rehearsal.folds
    ]
    order = np.argsort(np.concatenate([fold.test for fold in rehearsal.folds]))
    columns = np.concatenate([own.column for own in found])[order]
    targets = np.concatenate([own.target for own in found])[order]
    return replace(training, novelty=Novelty(columns, targets), seen=())


def _with_rehearsal(
    result: AuditResult, sample: Sample, rehearsal: Rehearsal, rows: TableSample, procedure: _Procedure
) -> AuditResult:
    """Add the figures after repair, and settle what is saved. `sample` is the part of `rows` rehearsed on."""
    request, audits_a_repair = procedure.request, isinstance(procedure, FromRepairAgain)
    checked, model, repairing = rehearsal.checked, rehearsal.last.model, rehearsal.last.repairing
    tested, before, after, updated = sample[checked.rows], checked.before, checked.after, checked.updated
    assert isinstance(before, Intervals) and isinstance(after, Intervals) and repairing is not None
    assert updated is None or isinstance(updated, Intervals)
    kept_given, notes = repairing.kept_given, []
    if (given := repairing.as_given()) is not None and not (kept_given or audits_a_repair):
        # The rehearsal has the last word: a repair that did worse there is not saved.
        kept_given = after.check(tested).mean_score > before.check(tested).mean_score
        model.predictor_ = given if kept_given else model.predictor_
    if kept_given and not audits_a_repair:
        after = before
    model.predictor_ = replace(model.predictor_, outcome=rows.target, group=rows.group)
    if request.keep_model and len(sample) < len(rows.sample):  # an update must pass over every audited row
        model.predictor_ = replace(model.predictor_, monitor=Monitor.knowing(rows.sample.X, rows.sample.y))

    certain = model.predictor_.certain(tested.X)
    if certain.any() and not certain.all():
        tested, before, after = tested[~certain], before[~certain], after[~certain]
        updated = None if updated is None else updated[~certain]
        notes.append(
            f"In {row_count(int(certain.sum()))} the outcome is all but certain. They are nearly always "
            "covered, so the repair is calibrated and checked on the other rows alone."
        )
    inputs = tested.X.drop(columns=list(request.stated.values()))
    result = with_repair(
        replace(result, target=rows.target),
        replace(tested, X=inputs),
        before,
        after,
        model.describe(),
        model.candidates_,
        kept_given=kept_given or audits_a_repair,
        updated=updated,
        horizon=rehearsal.horizon,
        random_state=request.random_state,
    )
    return replace(result, notes=(*result.notes, *notes), model=model if request.keep_model else None)
