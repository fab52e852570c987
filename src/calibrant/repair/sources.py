"""Where a repair gets its predictions: from a model, or from columns of the table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
import pandas as pd

from calibrant.core.arrays import Floats
from calibrant.core.errors import InputError
from calibrant.core.rows import Inputs
from calibrant.forecasts import Intervals, Points
from calibrant.forecasts.adapters import Model
from calibrant.models.claims import Claim, claims_of, predictions_of
from calibrant.models.default.model import DefaultModel
from calibrant.repair.time.calendar import Calendar
from calibrant.tables import as_frame, find_column, numeric_column


class Source(Protocol):
    """What is repaired."""

    def predict(self, X: Inputs) -> Floats:
        """The predictions alone, (rows, targets)."""

    def claims(self, X: Inputs) -> list[Claim]:
        """All that it says of each target."""


@dataclass(frozen=True)
class ModelSource:
    """A fitted model. With a `level`, its own bounds are asked for too."""

    model: Model
    level: float | None = None
    abstains: bool = False
    """Whether it gives no bounds, on purpose, for rows far from all that it knows."""

    def predict(self, X: Inputs) -> Floats:
        return predictions_of(self.model, X)

    def claims(self, X: Inputs) -> list[Claim]:
        claims = claims_of(self.model, X, self.level)
        return claims if self.abstains else finite(claims)


@dataclass(frozen=True)
class DefaultSource:
    """The default model of each target, and how isolated its training rows were at most."""

    models: list[DefaultModel]
    usual_isolation: list[float]

    def predict(self, X: Inputs) -> Floats:
        return np.column_stack([model.predict(X) for model in self.models])

    def claims(self, X: Inputs) -> list[Claim]:
        """The process is dear, and matters only for isolated rows. For the others it adds no doubt."""
        claims: list[Claim] = []
        for model, usual in zip(self.models, self.usual_isolation, strict=True):
            encoded = model.encoding.transform(X)
            location = model.locate(encoded)
            mean, deviation = location.mean.copy(), np.zeros(len(encoded))
            assert location.isolation is not None
            if (isolated := location.isolation > usual).any():
                mean[isolated], deviation[isolated] = model.process.moments(encoded[isolated])
            claims.append(replace(location, process_mean=mean, process_std=deviation, encoded=encoded))
        return claims


@dataclass(frozen=True)
class ColumnSource:
    """Columns that hold predictions, by role: lower, upper, mean and std."""

    names: dict[str, str]
    level: float

    @classmethod
    def of(cls, frame: pd.DataFrame, named: Mapping[str, str | int | None], level: float) -> Self:
        """Find the columns that `named` gives for each role, and check that together they state something."""
        names = {role: find_column(frame, name) for role, name in named.items() if name is not None}
        if not names or ("std" in names and "mean" not in names):
            raise InputError(
                "Name the columns of predictions: lower and upper, or mean and std, or mean alone."
            )
        return cls(names, level)

    def stated(self, X: Inputs) -> Claim:
        """What the columns say, faults and all. The bound of a side that is not stated is infinite."""
        frame = as_frame(X)
        values = {role: numeric_column(frame, name) for role, name in self.names.items()}
        if "lower" in values or "upper" in values:
            lower = values.get("lower", np.full(len(frame), -np.inf))
            upper = values.get("upper", np.full(len(frame), np.inf))
            return Intervals(lower, upper, self.level, values.get("mean"), values.get("std"))
        if "std" in values:
            return Intervals.normal(values["mean"], values["std"], self.level)
        return Points(values["mean"])

    def predict(self, X: Inputs) -> Floats:
        return self.claims(X)[0].prediction[:, None]

    def claims(self, X: Inputs) -> list[Claim]:
        """Crossed bounds are put in order, a lone bound stands for both, and an unusable row is all NaN."""
        stated = self.stated(X)
        if isinstance(stated, Points):
            return [Points(np.where(np.isfinite(stated.mean), stated.mean, np.nan))]
        bounds = stated.bounds
        if (side := self.side) is not None:
            bounds[:, 1 - side] = bounds[:, side]
        elif "lower" not in self.names:
            bounds[bounds[:, 0] > bounds[:, 1]] = np.nan  # a negative deviation
        values = np.column_stack(
            [np.sort(bounds), bounds.mean(axis=1) if stated.mean is None else stated.mean]
        )
        values[~np.isfinite(values).all(axis=1)] = np.nan
        return [Intervals.between(values[:, :2], self.level, values[:, 2])]

    @property
    def side(self) -> int | None:
        """0 for a lower bound alone and 1 for an upper; None for anything else."""
        sides = [side for side, role in enumerate(("lower", "upper")) if role in self.names]
        return sides[0] if len(sides) == 1 else None


@dataclass(frozen=True)
class RawModel:
    """The model before repair, where it is no estimator: a part for each target, on a calendar's inputs."""

    models: list[Model]
    calendar: Calendar | None = None

    def predict_forecast(self, X: Inputs, level: float = 0.95) -> Intervals:
        """Its unrepaired intervals."""
        inputs = X if self.calendar is None else self.calendar.inputs(X)
        parts = [model.predict_forecast(inputs, level) for model in self.models]
        if len(parts) == 1:
            return parts[0]
        means, stds = [part.mean for part in parts], [part.std for part in parts]
        return Intervals.normal(np.column_stack(means), np.column_stack(stds), level)

    def predict(self, X: Inputs, return_std: bool = False) -> Floats | tuple[Floats, Floats | None]:
        """Its prediction, and on request a Gaussian process's standard deviation."""
        forecast = self.predict_forecast(X)
        return (forecast.prediction, forecast.std) if return_std else forecast.prediction

    def predict_interval(self, X: Inputs, level: float = 0.95) -> Floats:
        """Its unrepaired lower and upper bounds."""
        return self.predict_forecast(X, level).bounds


def finite(claims: list[Claim]) -> list[Claim]:
    """Refuse predictions that no interval can be built around."""
    for claim in claims:
        values = claim.bounds.sum(axis=1) + claim.prediction if isinstance(claim, Intervals) else claim.mean
        if count := int(np.count_nonzero(~np.isfinite(values))):
            raise InputError(
                f"The model gives missing or infinite values for {count:,} rows. Repair the model or "
                "those rows."
            )
    return claims
