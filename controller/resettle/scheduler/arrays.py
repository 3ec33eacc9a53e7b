"""The array types of the model. Unless a name says otherwise, an array has one entry for each node."""

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


def has_any(mask: Mask) -> bool:
    """For a thousand nodes this takes a third of the time of `mask.any()`, and planning asks it all the time."""
    return bool(np.count_nonzero(mask))
