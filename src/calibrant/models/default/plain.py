"""The default model's Gaussian process alone: what an audit shows as the state before the repair."""

from dataclasses import dataclass

from calibrant.core.arrays import Floats
from calibrant.core.rows import Inputs
from calibrant.forecasts import Intervals
from calibrant.gp.neighbour_process import NeighbourProcess
from calibrant.gp.predictor import GPPredictor
from calibrant.models.default.pilot import Trend
from calibrant.models.default.process_inputs import ProcessInputs
from calibrant.models.default.smooth_inputs import SmoothInputs
from calibrant.models.default.warp import Warp
from calibrant.models.tree_encoding import TreeEncoding


@dataclass(frozen=True, eq=False)
class PlainProcess:
    """A process on the unwarped target, with normal errors. It predicts what the `trend` leaves."""

    encoding: TreeEncoding
    smooth: SmoothInputs
    process_inputs: ProcessInputs
    trend: Trend
    fitted: GPPredictor | NeighbourProcess
    units: Warp
    """It only standardises."""
    widening: float
    """The factor on its deviation that makes the training rows' held-out errors likeliest."""

    def predict_forecast(self, X: Inputs, level: float = 0.95) -> Intervals:
        """The normal distribution of a new observation, with its central interval."""
        return Intervals.normal(*self.moments(self.encoding.transform(X)), level)

    def moments(self, encoded: Floats) -> tuple[Floats, Floats]:
        """Mean and standard deviation for rows as trees take them."""
        inputs = self.process_inputs.transform(self.smooth.transform(encoded))
        if isinstance(self.fitted, NeighbourProcess):
            mean, std, _ = self.fitted.predict(inputs)
        else:
            mean, std = self.fitted.moments(self.fitted.standardised(inputs))
        return self.in_units(encoded, mean, std)

    def in_units(self, encoded: Floats, mean: Floats, std: Floats) -> tuple[Floats, Floats]:
        """What `fitted` says of these rows, in the target's units."""
        return self.units.back(self.trend.predict(encoded) + mean), self.units.scale * self.widening * std
