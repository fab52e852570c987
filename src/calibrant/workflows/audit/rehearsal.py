"""Checking a repair by rehearsing its use: the procedure that is saved, on rows that it has not seen.

Intervals and probabilities share this. Each brings its `Procedure`, in `procedures.py` and `classes.py`.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from calibrant.core.arrays import Positions
from calibrant.core.budget import BUDGET
from calibrant.core.dependence import stretches_of
from calibrant.core.errors import InputError
from calibrant.core.folds import Fold, holdout, later_folds, make_folds
from calibrant.core.rows import Inputs, thin
from calibrant.core.sample import Sample
from calibrant.core.wording import duration, row_count
from calibrant.forecasts import Forecast
from calibrant.forecasts.adapters import Model
from calibrant.repair.calibrating import Repairing
from calibrant.workflows.audit.request import Request

_FOLDS = 5
_FEWEST_GROUPS = 3  # one to fit on, one to calibrate and one to check
_TEST_SHARE = 0.2
_WINDOW = 1 / 9  # of the rows: the last is then as long as the horizon that a timeline is fitted for
_WINDOWS = 4
_UPDATES_PER_WINDOW = 10


@dataclass(frozen=True)
class Checked:
    """Some `rows` of a sample, and what was stated of them, before and after repair, without seeing them."""

    rows: Positions
    before: Forecast
    after: Forecast | None = None
    updated: Forecast | None = None
    """In time: the same with the model updated as the outcomes came in."""


@dataclass(frozen=True)
class Trial:
    """One run of a procedure. `model.predictor_` has `predict_forecast` and `updated`, if it is a repair."""

    model: Model
    checked: Checked | None = None
    """Its own training rows, cross-fitted, if the fit gives that."""
    repairing: Repairing | None = None
    """For intervals: what was seen while the repair was learned."""


class Procedure(Protocol):
    """How one kind of forecast is fitted and repaired."""

    @property
    def checks_itself(self) -> bool:
        """Whether `fit` cross-fits every step, so that one fit serves as its own check."""

    @property
    def fits_model(self) -> bool:
        """Whether it makes the predictions, and does not only repair given ones."""

    def fit(self, sample: Sample) -> Trial:
        """Run it."""

    def unrepaired(self, model: Model, X: Inputs) -> Forecast:
        """What the model of a trial stated before its repair."""


@dataclass(frozen=True)
class Rehearsal:
    """The check, the trials behind it, and the trial on all rows if there is one."""

    checked: Checked
    folds: list[Fold]
    trials: list[Trial]
    final: Trial | None
    horizon: str = ""
    """In time: how far ahead the rows without updates were."""
    notes: list[str] = field(default_factory=list)

    @property
    def last(self) -> Trial:
        """The trial that speaks for the procedure."""
        return self.final or self.trials[-1]


def rehearse(procedure: Procedure, sample: Sample, request: Request) -> Rehearsal:
    """Check the procedure on unseen rows, and run it on all rows if its result is wanted."""
    most = request.train_rows or BUDGET.trained
    subject = "The model" if procedure.fits_model else "The repair"
    final: Trial | None = None
    if request.repair and sample.n_independent < _FEWEST_GROUPS:
        raise InputError(
            f"A repair cannot be both learned and checked on only {sample.n_independent} groups. "
            "Use finer groups, or audit alone with --no-repair."
        )
    everything = _capped(procedure, sample, np.arange(len(sample)), most)
    leaves_rows_to_test = request.train_rows is not None and len(sample) > most
    if procedure.checks_itself and sample.time is None and not leaves_rows_to_test:
        request.progress(f"{_doing(procedure, request)} on {row_count(len(everything))}")
        final = procedure.fit(sample[everything])
        assert final.checked is not None
        checked = replace(final.checked, rows=everything[final.checked.rows])
        note = (
            f"{subject} learned from {row_count(len(everything))}, and was checked on "
            f"{len(checked.rows):,} of them, each by a fold of the fit that had not seen it."
        )
        return Rehearsal(checked, [], [], final, notes=[note])

    folds = [
        Fold(_capped(procedure, sample, train, most), test)
        for train, test in _folds(procedure, sample, request)
    ]
    trials, parts = [], []
    for number, fold in enumerate(folds, 1):
        turn = f" ({number} of {len(folds)})" if len(folds) > 1 else ""
        request.progress(f"{_doing(procedure, request)} on {row_count(len(fold.train))}{turn}")
        trials.append(procedure.fit(sample[fold.train]))
        parts.append(_checked_in_use(procedure, trials[-1].model, sample, fold.test, request.repair))
    notes = [_how_checked(subject, sample, folds)]
    if len(folds) == 1 and sample.time is None and len(folds[0].train) == len(everything):
        final = trials[0]
    elif request.keep_model or not procedure.fits_model:
        request.progress(f"Fitting what is saved on {row_count(len(everything))}")
        final = procedure.fit(sample[everything])
        notes.append(f"What is saved was fitted in the same way on {row_count(len(everything))}.")
    if sample.time is None:
        return Rehearsal(_joined(parts), folds, trials, final, notes=notes)
    lead = max(sample.time[fold.test].max() - sample.time[fold.train].max() for fold in folds)
    if request.repair:
        every = duration(max(lead / _UPDATES_PER_WINDOW, np.diff(np.unique(sample.time)).min()), sample.dated)
        notes.append(
            f"For the figure with updates, the outcomes were given to the model about every {every}."
        )
    return Rehearsal(_joined(parts), folds, trials, final, duration(lead, sample.dated), notes)


def _folds(procedure: Procedure, sample: Sample, request: Request) -> list[Fold]:
    """Windows of later rows; or folds in which every row is tested; or, on many rows, one split."""
    n, seed = len(sample), request.random_state
    if sample.moments is not None:
        cheap = n <= (BUDGET.refitted if procedure.fits_model else BUDGET.shaped)
        folds = later_folds(sample.moments, _WINDOWS if cheap else 1, _WINDOW, sample.groups)
        return [Fold(train, thin(test, BUDGET.tested)) for train, test in folds]
    if n <= BUDGET.refitted:
        return make_folds(sample, _FOLDS, seed)
    share = max(_TEST_SHARE, 1 - (request.train_rows or n) / n)
    return [holdout(sample, min(share, BUDGET.tested / n), seed)]


def _capped(procedure: Procedure, sample: Sample, rows: Positions, most: int) -> Positions:
    """A model samples the whole past, and a repair of given predictions takes the latest rows."""
    if sample.time is None or procedure.fits_model:
        return thin(rows, most)
    return np.sort(rows[np.argsort(sample.time[rows], kind="stable")[-most:]])


def _checked_in_use(
    procedure: Procedure, model: Model, sample: Sample, rows: Positions, repaired: bool
) -> Checked:
    """Use the model on these rows as `predict` would, and in time also as `update` would."""
    if sample.time is not None:
        rows = rows[np.argsort(sample.time[rows], kind="stable")]
    test = sample[rows]
    before = procedure.unrepaired(model, test.X)
    if not repaired:
        return Checked(rows, before)
    predictor = model.predictor_
    after = predictor.predict_forecast(test.X, predictor.level)
    if test.moments is None:
        return Checked(rows, before, after)
    periods, parts = stretches_of(test.moments, _UPDATES_PER_WINDOW), []
    for period in np.unique(periods):
        news = test[periods == period]
        parts.append(predictor.predict_forecast(news.X, predictor.level))
        predictor = predictor.updated(news)
    return Checked(rows, before, after, type(after).joined(parts))


def _joined(parts: list[Checked]) -> Checked:
    """The folds' rows in the order of the table."""
    rows = np.concatenate([part.rows for part in parts])
    order = np.argsort(rows)

    def joined(name: str) -> Any:
        forecasts = [getattr(part, name) for part in parts]
        return None if forecasts[0] is None else type(forecasts[0]).joined(forecasts)[order]

    return Checked(rows[order], joined("before"), joined("after"), joined("updated"))


def _doing(procedure: Procedure, request: Request) -> str:
    if not procedure.fits_model:
        return "Repairing"
    return "Fitting and repairing" if request.repair else "Fitting"


def _how_checked(subject: str, sample: Sample, folds: list[Fold]) -> str:
    trained, tested = len(folds[-1].train), sum(len(fold.test) for fold in folds)
    if sample.time is not None:
        fits = "once" if len(folds) == 1 else f"{len(folds)} times"
        return (
            f"{subject} was fitted {fits}, on up to {row_count(trained)}, and used on the rows that came "
            f"next: {tested:,} later rows of {len(sample):,} in all."
        )
    if len(folds) > 1:
        return (
            f"{subject} was fitted {len(folds)} times, by cross-validation, on up to {row_count(trained)}. "
            "Every row was tested by a fit that had not seen it."
        )
    return (
        f"{subject} was trained on a subset, {trained:,} of the {len(sample):,} rows, and tested on "
        f"{tested:,} others."
    )
