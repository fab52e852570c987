"""The models that the default mixes."""

from dataclasses import dataclass

import numpy as np

from calibrant.core.arrays import Floats
from calibrant.gp.neighbour_process import Local, NeighbourProcess
from calibrant.gp.predictor import GPPredictor
from calibrant.models.default.linear import Additive
from calibrant.models.default.process_inputs import ProcessInputs
from calibrant.models.default.smooth_inputs import SmoothInputs
from calibrant.trees import Trees


@dataclass(frozen=True, eq=False)
class Members:
    """Each predicts the warped target less the trend."""

    smooth: SmoothInputs
    inputs: ProcessInputs
    process: GPPredictor | None
    """None where `local` stands in for it."""
    local: NeighbourProcess
    trees: list[Trees]
    """Each fold's."""
    correction: Trees
    """Trees for the errors of the process."""
    linear: Additive

    def predict(self, encoded: Floats) -> tuple[Floats, Floats, Local]:
        """Each member's predictions, (rows, members); one fold's boosting; all that the neighbours say."""
        smooth = self.smooth.transform(encoded)
        inputs = self.inputs.transform(smooth)
        local = self.local.predict(inputs)
        process = local.mean if self.process is None else self.process.predict(inputs)
        folds = np.hstack([fold.predict(encoded) for fold in self.trees])
        corrected = process + self.correction.predict(encoded)[:, 0]
        predictions = [process, local.mean, folds.mean(axis=1), corrected, self.linear.predict(smooth)]
        return np.column_stack(predictions), folds[:, 0], local
