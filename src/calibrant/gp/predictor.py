"""A fitted Gaussian process regression as plain data, which predicts without scikit-learn."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from calibrant.core.arrays import Floats, Positions
from calibrant.core.errors import InputError
from calibrant.forecasts import Intervals
from calibrant.gp.process import Known, Process
from calibrant.gp.sites import distinct_rows
from calibrant.gp.solvers.base import Uncached

if TYPE_CHECKING:
    from calibrant.tables import Encoding

_WORTH_SORTING = 500  # new rows from which looking for repeats can pay


@dataclass(frozen=True, eq=False)
class GPPredictor(Uncached):
    """One process for each target, on standardised inputs.

    `encoding` is there if training had text, dates or gaps, and `names` if it had column names.
    """

    processes: list[Process]
    input_offset: Floats
    input_scale: Floats
    names: list[str] | None = None
    encoding: "Encoding | None" = None

    level = None

    @property
    def named(self) -> bool:
        """Whether training had column names."""
        return self.names is not None

    @property
    def inputs(self) -> dict[str, str]:
        """The kind of each input, by name."""
        if self.encoding is not None:
            return dict(self.encoding.inputs)
        return dict.fromkeys(self.names or map(str, range(1, len(self.input_scale) + 1)), "number")

    @cached_property
    def _numbers(self) -> "Encoding":
        from pandas import DataFrame

        from calibrant.tables import learn_encoding  # imports pandas

        return learn_encoding(DataFrame([self.input_offset], columns=self.names))

    def standardised(self, X: ArrayLike) -> Floats:
        """Rows as the processes see them."""
        if self.encoding is not None:
            X = self.encoding.transform(X)
        elif self.names is not None and not isinstance(X, np.ndarray | list):
            X = self._numbers.transform(X)
        values = np.asarray(X, dtype=float, order="C")
        if values.shape[1:] != self.input_scale.shape:
            raise InputError(f"The model takes {len(self.input_scale):,} inputs; got shape {values.shape}.")
        if not np.isfinite(values).all():
            raise InputError("The inputs have gaps or infinities. Fill them, or drop those rows.")
        return (values - self.input_offset) / self.input_scale

    def moments(
        self, inputs: Floats, with_std: bool = True, latent: bool = False, known: Known = None
    ) -> tuple[Floats, Floats]:
        """Mean and standard deviation at standardised inputs."""
        first, rows = self.processes[0], None
        if known is None and len(inputs) > _WORTH_SORTING and 30 < len(first.sites) < 0.9 * len(first.y):
            inputs, rows = distinct_rows(inputs)  # inputs that repeated in training will repeat here
        parts = []
        for process in self.processes:
            noise = process.noise_variance(inputs, known, latent) if with_std else None
            parts.append(process.predict(inputs, noise))
        mean, std = by_target(parts)
        return (mean, std) if rows is None else (mean[rows], std[rows])

    def predict(self, X: ArrayLike) -> Floats:
        """The mean alone."""
        return self.moments(self.standardised(X), with_std=False)[0]

    def leave_one_out(self, groups: Positions | None = None) -> tuple[Floats, Floats]:
        """Mean and standard deviation of each training row, without it or without its group."""
        return by_target([process.leave_one_out(groups) for process in self.processes])

    def predict_forecast(self, X: ArrayLike, level: float = 0.95) -> Intervals:
        """The normal distribution of a new observation, with its central interval."""
        return Intervals.normal(*self.moments(self.standardised(X)), level)


def by_target(pairs: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """Each target's two results, with the targets along a last axis if there are several."""
    if len(pairs) == 1:
        return pairs[0]
    first, second = zip(*pairs, strict=True)
    return np.stack(first, axis=-1), np.stack(second, axis=-1)
