"""The types of array that the solvers pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Floats = NDArray[Any]  # in single or double precision
Index = NDArray[np.intp]
Mask = NDArray[np.bool_]
Codes = NDArray[np.int8]  # one of a few named values for each reading
