"""The names of the arrays that cross package borders."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]
Mask = NDArray[np.bool_]
Outcomes = NDArray[np.generic]
"""Numbers, or class labels of any type."""
Rows = Positions | Mask | slice
"""Any way to pick rows of an array."""
