"""The broken line by which a scheduler's configuration turns utilization into a score."""

from itertools import pairwise

import numpy as np

from resettle.policy.scheduler import ShapePoint
from resettle.scheduler.arrays import Ints


def _score_at(shape: list[ShapePoint], percent: int) -> int:
    """A shape's scores run from 0 to 10, and a plugin's from 0 to 100."""
    if percent <= shape[0].utilization:
        return 10 * shape[0].score
    for low, high in pairwise(shape):
        if percent <= high.utilization:
            rise = 10 * (high.score - low.score) * (percent - low.utilization)
            # Go's division rounds toward zero, and `//` would round a falling line down.
            return 10 * low.score + int(rise / (high.utilization - low.utilization))
    return 10 * shape[-1].score


def curve_of(shape: list[ShapePoint]) -> Ints:
    """The score for each whole percent."""
    return np.array([_score_at(shape, percent) for percent in range(101)], dtype=np.int64)
