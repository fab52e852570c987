"""The audit of a table whose target is a class."""

import os
import warnings
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from calibrant.auditing.effects import Effect, input_effects
from calibrant.auditing.probabilities.audit import audit_classes
from calibrant.auditing.probabilities.comparisons import with_repair
from calibrant.auditing.probabilities.given import audit_columns, beside_inputs
from calibrant.auditing.probabilities.result import ProbabilityAudit
from calibrant.auditing.probabilities.sets import SetAudit, audit_stated_sets, read_sets
from calibrant.auditing.settings import ClassSettings, Settings
from calibrant.core.errors import CalibrantWarning, InputError
from calibrant.core.rows import Inputs
from calibrant.core.sample import Sample
from calibrant.core.wording import row_count
from calibrant.forecasts import Probabilities, Sets, forecast_of
from calibrant.forecasts.adapters import Model
from calibrant.forecasts.adapters.base import USUAL_LEVEL
from calibrant.forecasts.labels import Labels, distinct_labels
from calibrant.forecasts.probability_columns import read_forecasters
from calibrant.learners import probabilities
from calibrant.models.outside import for_table
from calibrant.models.registry import DEFAULT, make_classifier
from calibrant.models.table_sample import TableSample
from calibrant.repair.classes.costs import read_costs
from calibrant.repair.classes.estimator import CalibratedClassifier
from calibrant.repair.own_rows import is_fitted
from calibrant.tables import find_column, find_columns
from calibrant.workflows.audit.class_columns import class_rows, probability_columns
from calibrant.workflows.audit.class_periods import notes_on_periods
from calibrant.workflows.audit.fitted_model import own_level, with_its_rows
from calibrant.workflows.audit.rehearsal import Checked, Rehearsal, Trial, rehearse
from calibrant.workflows.audit.request import Request

_DEFAULT_MODEL = "The table holds no probabilities, so they come from the default classifier."
_STATES_SETS = "This model states sets, which are audited alone. To save a repair, give the classifier in it."
_FEWEST_ROWS = 20  # to learn anything on three folds and check it on the fourth


@dataclass(frozen=True)
class ClassProcedure:
    """How probabilities are made and repaired: by the default classifier for None, or by `estimator`."""

    estimator: Model
    fits_model: bool
    labels: Labels
    """Every class of the table, since a window of time may lack some."""
    settings: ClassSettings
    kept: Model | None = None
    """A fitted model that has seen the rows. Copies stand in for it, except in the fit on all `n_rows`."""
    n_rows: int = 0
    checks_itself = True

    def fit(self, sample: Sample) -> Trial:
        model = CalibratedClassifier(
            self.estimator, prefit=not self.fits_model, independent=True, **self.settings.of_repair
        )
        with warnings.catch_warnings():
            if self.kept is not None and len(sample) == self.n_rows:
                model.set_params(estimator=self.kept, prefit=None)
                warnings.simplefilter("ignore", CalibrantWarning)  # the audit says it
            fit = model.fit_sample(sample, self.labels)
        rows = np.searchsorted(sample.positions, fit.checked.positions)
        return Trial(model, Checked(rows, fit.before, fit.after))

    def unrepaired(self, model: Model, X: Inputs) -> Probabilities:
        stated: Probabilities = model.predictor_.unrepaired(X)
        return stated


def audit_labels(frame: pd.DataFrame, request: Request) -> ProbabilityAudit | SetAudit:
    """Audit the probabilities or sets that the table holds, or those of a model, and check a repair."""
    if request.stated or request.compare is not None or request.limits is not None:
        raise InputError(
            "Bounds, --compare and limits are for a target of numbers. For classes, name the columns of "
            "probabilities with --probability; several forecasters are then ranked."
        )
    if request.classes.sets is not None:
        return _audit_sets(frame, request)
    columns = probability_columns(frame, request)
    return _from_columns(frame, columns, request) if columns else _from_model(frame, request)


def class_settings(frame: pd.DataFrame, request: Request) -> ClassSettings:
    """What the request asks of an audit of probabilities."""
    costs = request.classes.costs
    return ClassSettings(
        event=request.classes.event,
        by=frame[find_columns(frame, request.by)],
        confidence=request.confidence,
        tolerance=request.tolerance,
        random_state=request.random_state,
        repair=request.repair,
        costs=read_costs(costs) if isinstance(costs, str | os.PathLike) else costs,
        level=request.level or USUAL_LEVEL,
        per_class=request.classes.per_class,
    )


def _from_columns(frame: pd.DataFrame, columns: list[str], request: Request) -> ProbabilityAudit:
    settings = class_settings(frame, request)
    y = frame[find_column(frame, request.roles.target)].to_numpy()
    readers = read_forecasters(frame[columns], y, event=settings.event)
    rows = class_rows(frame, request.roles, columns, next(iter(readers.values())).predict_forecast(frame))
    request.progress(f"Looking for where and why the probabilities fail, on {row_count(len(rows.sample))}")
    result, reader = audit_columns(rows.sample, frame[columns], readers, settings)
    sample = beside_inputs(result.claim.sample, frame[reader.columns])
    procedure = ClassProcedure(reader, False, distinct_labels(sample.y), settings)
    result = with_checked_repair(replace(result, target=rows.target), procedure, sample, request)
    return _with_rows(result, rows)


def _from_model(frame: pd.DataFrame, request: Request) -> ProbabilityAudit | SetAudit:
    settings = class_settings(frame, request)
    model = None if request.model == DEFAULT else request.model
    estimator = make_classifier(model, request.random_state) if isinstance(model, str) else model
    fitted = None
    if estimator is not None and is_fitted(estimator):
        settings = replace(settings, level=request.level or own_level(estimator))
        fitted = with_its_rows(
            estimator, frame, request, class_rows, partial(forecast_of, level=settings.level)
        )
    rows = class_rows(frame, request.roles) if fitted is None else fitted.rows
    if fitted is not None and isinstance(fitted.stated, Sets):
        if request.keep_model:
            raise InputError(_STATES_SETS)
        return _audited_sets(frame, rows, fitted.stated, request)
    sample = rows.sample.with_copies_grouped()
    rows.check_inputs("the probabilities with --probability")
    procedure = ClassProcedure(estimator, True, distinct_labels(sample.y), settings)
    if fitted is not None and fitted.stand_in is None:
        result = audit_classes(sample, probabilities(fitted.model, sample.X), settings)
        procedure = replace(procedure, estimator=fitted.model, fits_model=False)
        result = replace(result, target=rows.target)
        return _with_rows(with_checked_repair(result, procedure, result.claim.sample, request), rows)
    if fitted is not None:
        procedure = replace(procedure, estimator=fitted.stand_in, kept=fitted.kept, n_rows=len(sample))
    elif not isinstance(model, str | None):
        procedure = replace(procedure, estimator=for_table(estimator, sample))

    rehearsal = _rehearsed(procedure, sample, request)
    before = rehearsal.checked.before
    assert isinstance(before, Probabilities)
    result = audit_classes(sample[rehearsal.checked.rows], before, settings)
    notes = [_DEFAULT_MODEL, *rehearsal.notes] if estimator is None else rehearsal.notes
    effects = _effects(rehearsal.last.model, result, request.random_state)
    result = replace(result, target=rows.target, effects=effects, notes=(*notes, *result.notes))
    result = _with_rehearsal(result, sample, rehearsal, procedure) if settings.repairs else result
    return _with_rows(result, rows)


def _with_rows(result: ProbabilityAudit, rows: TableSample) -> ProbabilityAudit:
    """With what was found, and left out, in reading the table."""
    return replace(result, n_dropped=result.n_dropped + rows.n_dropped, notes=(*result.notes, *rows.notes))


def with_checked_repair(
    result: ProbabilityAudit, procedure: ClassProcedure, sample: Sample, request: Request
) -> ProbabilityAudit:
    """For probabilities that were audited as given: rehearse a repair, and add its figures."""
    rehearsal = None
    notes: list[str] = []
    if procedure.settings.repairs:
        with request.optional_repair(notes):
            rehearsal = _rehearsed(procedure, sample, request)
    if rehearsal is None:
        return replace(result, notes=(*notes, *result.notes))
    result = _with_rehearsal(result, sample, rehearsal, procedure)
    return replace(result, notes=(*result.notes, *rehearsal.notes))


def _with_rehearsal(
    result: ProbabilityAudit, sample: Sample, rehearsal: Rehearsal, procedure: ClassProcedure
) -> ProbabilityAudit:
    checked, model = rehearsal.checked, rehearsal.last.model
    before, after, updated, tested = checked.before, checked.after, checked.updated, sample[checked.rows]
    assert isinstance(before, Probabilities) and isinstance(after, Probabilities)
    # The rehearsal has the last word: a repair that gained nothing there is not saved.
    if model.method_ != "none" and after.check(tested).mean_score >= before.check(tested).mean_score:
        model.set_params(method="none").fit_sample(sample, model.classes_)
    after = before if model.method_ == "none" else after
    result = with_repair(result, model, tested, before, after, procedure.settings)
    if not isinstance(updated, Probabilities) or result.repair is None:
        return result
    in_time = replace(
        result.repair, horizon=rehearsal.horizon, log_loss_with_updates=updated.check(tested).mean_score
    )
    notes = notes_on_periods(procedure, sample, procedure.settings.level)
    return replace(result, repair=in_time, notes=(*notes, *result.notes))


def _rehearsed(procedure: ClassProcedure, sample: Sample, request: Request) -> Rehearsal:
    if len(sample) < _FEWEST_ROWS:
        raise InputError(
            f"Learning from outcomes and checking the result takes at least {row_count(_FEWEST_ROWS)}; "
            f"got {len(sample)}. Add rows."
        )
    return rehearse(procedure, sample, replace(request, repair=True))


def _effects(model: CalibratedClassifier, result: ProbabilityAudit, seed: int) -> tuple[Effect, ...]:
    column = list(map(str, model.classes_)).index(result.leading_class)
    return input_effects(lambda X: model.predict_proba(X)[:, column], result.claim.sample.X, seed)


def _audit_sets(frame: pd.DataFrame, request: Request) -> SetAudit:
    if request.keep_model or request.classes.probability or request.model is not None:
        raise InputError("--sets audits sets alone. To make or save new ones, give --probability or a model.")
    columns = find_columns(frame, request.classes.sets or ())
    rows = class_rows(frame, request.roles, columns)
    sets = read_sets(frame[columns].iloc[rows.sample.positions], rows.sample.y, request.level or USUAL_LEVEL)
    return _audited_sets(frame, rows, sets, request)


def _audited_sets(frame: pd.DataFrame, rows: TableSample, sets: Sets, request: Request) -> SetAudit:
    by = frame[find_columns(frame, request.by)]
    settings = Settings(request.confidence, request.tolerance, request.random_state, by)
    result = audit_stated_sets(rows.sample, sets, settings)
    return replace(result, target=rows.target, notes=(*result.notes, *rows.notes))
