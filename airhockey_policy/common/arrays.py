"""Array types. A shape written (..., n) allows any leading batch axes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating]
Complexes = NDArray[np.complexfloating]
Bools = NDArray[np.bool_]
Ints = NDArray[np.integer]
# One number, or an array of them that is treated element by element.
Real = Any
