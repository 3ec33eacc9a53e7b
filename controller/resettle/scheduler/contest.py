"""Which nodes could win when the scheduler scores only a sample.

Four plugins scale their scores to the range that they find in the sample, so the same two nodes can rank either way
in different samples. A node is ruled out only if every sample holds a rival that beats it at any scale.
"""

from typing import NamedTuple

import numpy as np

from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.sampling import Sample

# Nodes of equal merits are judged together. With more kinds than this, similar ones are, which admits more winners.
_MOST_KINDS = 48


class Merit(NamedTuple):
    """A plugin's raw score for each feasible node, where more is better. A lead of one span is worth 100 points."""

    low: Ints
    high: Ints  # The same as `low`, unless the raw score itself depends on the sample.
    least_span: int
    most_span: int


def of_the_most(raw: Ints, sample: Sample, sign: int = 1) -> Merit | None:
    """For a score that is scaled to the largest raw value, which is not negative."""
    most = int(raw.max())
    return Merit(sign * raw, sign * raw, int(sample.reached(raw)), most) if most > raw.min() else None


def of_the_range(raw: Ints, sample: Sample) -> Merit | None:
    """For a score that is scaled to run from the smallest raw value to the largest."""
    span = int(np.ptp(raw))
    return Merit(raw, raw, int(sample.reached(raw) + sample.reached(-raw)), span) if span else None


def possible_winners(sample: Sample, fixed: Ints, merits: list[tuple[int, Merit]]) -> Mask:
    """One entry for each feasible node. `fixed` sums the scores that no sample changes; each merit has its weight."""
    if not merits:
        return fixed >= sample.reached(fixed)
    kinds, count = _kinds([merit.high for _, merit in merits])
    rivals = np.tile(fixed, (count, 1))
    for weight, merit in merits:
        own = np.full(count, merit.high.min())
        np.maximum.at(own, kinds, merit.high)
        values, which = _distinct(merit.low)
        rivals += (weight * _least_points(values - own[:, None], merit))[:, which]
    return fixed >= sample.reached(rivals)[kinds]


def _least_points(lead: Ints, merit: Merit) -> Ints:
    """The least that a rival gains by this lead in raw score, which may be negative."""
    span = np.where(lead > 0, np.maximum(merit.most_span, lead), np.maximum(max(merit.least_span, 1), -lead))
    # Scores are rounded down, and one that is worked out in floating point can fall just short of a whole number.
    points: Ints = np.where(lead == 0, 0, (100 * lead - 1) // span)
    return points


def _distinct(values: Ints) -> tuple[Ints, Ints]:
    """The distinct values in order, and the place of each value among them. Counting is much faster than sorting."""
    least = values.min()
    if values.max() - least > 4 * len(values):
        return np.unique(values, return_inverse=True)
    offsets = values - least
    present = np.bincount(offsets) > 0
    return present.nonzero()[0] + least, (present.cumsum() - 1)[offsets]


def _kinds(merits: list[Ints]) -> tuple[Ints, int]:
    """A number for each node, and how many there are."""
    ranks = [_distinct(values)[1] for values in merits]
    while True:
        levels = [int(rank.max()) + 1 for rank in ranks]
        found, kinds = _distinct(np.ravel_multi_index(ranks, levels).astype(np.int64))
        if len(found) <= _MOST_KINDS:
            return kinds, len(found)
        ranks[levels.index(max(levels))] //= 2
