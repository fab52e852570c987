"""A Gaussian process's own intervals, stretched to hold on its leave-one-out errors."""

from dataclasses import replace

from calibrant.conformal import Nested
from calibrant.core.errors import InputError
from calibrant.core.sample import Sample
from calibrant.forecasts import Intervals
from calibrant.forecasts.adapters import Model
from calibrant.gp import GPRegressor
from calibrant.models.claims import Claim
from calibrant.models.heldout import held_out
from calibrant.models.table import behind_encoder, model_name
from calibrant.repair.methods.method import Fit, Method, with_band
from calibrant.repair.shapes import Constant, Shape, Stretched


class LeaveOneOut(Method):
    """The closed form, which usually needs no further fit."""

    uses_own_bounds = True
    needs_model = True

    def unfitted(self, estimator: Model | None, sample: Sample) -> Model:
        if estimator is not None and not isinstance(behind_encoder(estimator)[0], GPRegressor):
            raise InputError(
                f'method="loo" is the closed form for GPRegressor; got {model_name(estimator)}. '
                'Use method="jackknife+" or "auto".'
            )
        return super().unfitted(estimator, sample)

    def on_own_rows(self, model: Model, sample: Sample) -> Fit:
        splitting = replace(self.settings.splitting, cv=None)
        return self.fit_of(model, held_out(model, sample, self.settings.level, splitting))

    def shapes(self, claim: Claim, sample: Sample, fit: Fit) -> list[tuple[Shape, Nested]]:
        shape = Stretched.of(claim, sample.y) if isinstance(claim, Intervals) else Constant()
        return [with_band(shape, claim)]
