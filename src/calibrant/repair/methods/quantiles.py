"""Conformalised quantile regression (Romano, Patterson and Candès, 2019)."""

import numpy as np

from calibrant.conformal import Nested
from calibrant.core.errors import InputError
from calibrant.core.sample import Sample
from calibrant.forecasts import Intervals
from calibrant.forecasts.adapters import Model, adapter_of
from calibrant.models.claims import Claim
from calibrant.models.quantiles import QuantileModels
from calibrant.models.table import TableRegressor
from calibrant.repair.methods.method import Fit, with_band
from calibrant.repair.methods.split import Split
from calibrant.repair.shapes import Shape, Shifted


class ConformalisedQuantiles(Split):
    """The model's own bounds, each tail shifted by a constant."""

    separate_tails = True
    uses_own_bounds = True

    def unfitted(self, estimator: Model | None, sample: Sample) -> Model:
        if estimator is None:
            from sklearn.ensemble import HistGradientBoostingRegressor

            booster = HistGradientBoostingRegressor(
                max_leaf_nodes=8, random_state=self.settings.splitting.seed
            )
            return TableRegressor(QuantileModels(booster, self.settings.level), "quantile boosting")
        adapter, level = adapter_of(estimator), self.settings.level
        has_bounds = np.isclose(adapter.levels, level).any() and adapter.side_at(level) is None
        learns = not has_bounds and adapter.quantile_settings(0.5)
        return QuantileModels(estimator, level) if learns else estimator

    def shapes(self, claim: Claim, sample: Sample, fit: Fit) -> list[tuple[Shape, Nested]]:
        if not isinstance(claim, Intervals):
            raise InputError(
                "cqr needs bounds at this level: a model that learns quantiles or has its own bounds, or "
                'columns that hold them. Use gradient boosting with prefit=False, or method="local".'
            )
        return [with_band(Shifted(), claim)]
