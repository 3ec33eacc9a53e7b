"""The array types of the model. Unless a name says otherwise, an array has one entry for each node.

For a thousand nodes, numpy's `any`, `min` and `max` spend most of their time before they read the array. The functions
here take a third as long, and are for code that runs for every pod.
"""

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]


def has_any(mask: Mask) -> bool:
    return True in mask.tobytes()


def smallest(values: Ints) -> int:
    return values.item(values.argmin())


def largest(values: Ints) -> int:
    return values.item(values.argmax())
