"""How intervals are made and repaired in an audit: from columns, from a fitted model, or by fitting one.

Time and groups have been looked for by then, so the estimators are told not to look again.
"""

import warnings
from dataclasses import dataclass

import numpy as np

from calibrant.auditing.fitted import stated_forecast
from calibrant.core.errors import CalibrantWarning, InputError
from calibrant.core.folds import fit_copy
from calibrant.core.rows import Inputs
from calibrant.core.sample import Sample
from calibrant.forecasts import Intervals, Points
from calibrant.forecasts.adapters import Model
from calibrant.models.claims import Claim
from calibrant.models.default.model import Location
from calibrant.repair import CalibratedRegressor, PredictionRepair
from calibrant.repair.methods.local import FEWEST_TO_LEARN
from calibrant.repair.regressor import SIDES
from calibrant.repair.shell import Repaired
from calibrant.repair.sources import ColumnSource
from calibrant.workflows.audit.rehearsal import Checked, Trial
from calibrant.workflows.audit.request import Request


@dataclass(frozen=True)
class FromColumns:
    """The table holds the predictions."""

    source: ColumnSource
    request: Request
    checks_itself = True
    fits_model = False

    def fit(self, sample: Sample) -> Trial:
        names, request = dict(self.source.names), self.request
        if "lower" in names or "upper" in names:  # the bounds are what was audited
            names.pop("std", None)
        repair = PredictionRepair(
            level=self.source.level,
            limits=request.limits,
            independent=True,
            random_state=request.random_state,
        )
        repair.set_params(**names).vouched_inputs = tuple(sample.X.columns)
        return _trial(repair, sample, self.unrepaired(None, sample.X))

    def unrepaired(self, model: Model, X: Inputs) -> Claim:
        return self.source.stated(X)


@dataclass(frozen=True)
class FromModel:
    """A model makes them: the default for None, or an estimator, which comes fitted unless `fits_model`."""

    estimator: Model | None
    level: float
    request: Request
    n_rows: int
    fits_model: bool = True
    side: int | None = None
    """Set where the model states one bound alone."""
    kept: Model | None = None
    """A fitted model that has seen the rows. Copies stand in for it in checks, and it is what is saved."""

    @property
    def checks_itself(self) -> bool:
        is_default_model = self.estimator is None and self.n_rows >= FEWEST_TO_LEARN
        return self.request.repair and (is_default_model or not self.fits_model)

    def fit(self, sample: Sample) -> Trial:
        request = self.request
        if not request.repair:
            return Trial(fit_copy(self.estimator, sample))
        repair = CalibratedRegressor(
            self.estimator,
            level=self.level,
            prefit=None if self.fits_model else True,
            side=None if self.side is None else SIDES[self.side],
            limits=request.limits,
            independent=True,
            random_state=request.random_state,
        )
        if self.kept is not None and len(sample) == self.n_rows:
            with warnings.catch_warnings(action="ignore", category=CalibrantWarning):  # the audit says it
                return _trial(repair.set_params(estimator=self.kept), sample, None)
        return _trial(repair, sample, None if self.fits_model else self.stated(self.estimator, sample.X))

    def unrepaired(self, model: Model, X: Inputs) -> Claim:
        return self.stated(model.raw_model_ if self.request.repair else model, X)

    def stated(self, model: Model, X: Inputs) -> Claim:
        """The model's own intervals, or else its predictions."""
        forecast = stated_forecast(model, X, self.level)
        if not isinstance(forecast, Intervals | Points):
            raise InputError("This model predicts classes, and the target is a number. Check --target.")
        return forecast


@dataclass(frozen=True)
class FromRepairAgain(FromModel):
    """`estimator` is a repair that has learned from these rows, so it is made again by its own settings."""

    checks_itself = False

    def fit(self, sample: Sample) -> Trial:
        assert isinstance(self.estimator, Repaired)
        settings = self.estimator.get_params(deep=False) | {"level": self.level, "independent": True}
        settings["limits"] = self.request.limits or settings["limits"]
        return _trial(type(self.estimator)(**settings), sample, None)

    def unrepaired(self, model: Model, X: Inputs) -> Claim:
        return self.stated(model, X)


def _trial(repair: Repaired, sample: Sample, before: Claim | None) -> Trial:
    """Fit the repair. Rows whose outcome is certain stay in the check here; the audit sets them aside."""
    repairing = repair.fit_sample(sample)
    claim, level = repairing.claims[0], repairing.repair.level
    rows = np.searchsorted(sample.positions, repairing.sample.positions)
    unrepaired = None if before is None else before[rows]
    if isinstance(claim, Location):  # the default model: its Gaussian process is the "before"
        unrepaired = claim.process(level)
    if sample.time is not None or unrepaired is None:
        return Trial(repair, None, repairing)
    return Trial(repair, Checked(rows, unrepaired, repairing.cross_checked()), repairing)
