"""Which nodes could win when the scheduler scores only a sample.

Four plugins scale their scores to the range that they find in the sample, so the same two nodes can rank either way
in different samples. A node is ruled out only if every sample holds another node that beats it at any scale.
"""

from typing import NamedTuple

import numpy as np

from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.sampling import Sample

# Nodes with equal raw scores are of one kind, and are judged together. Beyond this many kinds, similar ones are
# merged. That can only admit more winners, which is the safe side.
_MOST_KINDS = 48


class RawScore(NamedTuple):
    """A plugin's raw score for each feasible node, where more is better. A lead of one span is worth 100 points."""

    low: Ints
    high: Ints  # The same as `low`, unless the raw score itself depends on the sample.
    least_span: int
    most_span: int


def scaled_to_max(raw: Ints, sample: Sample, sign: int = 1) -> RawScore | None:
    """For a score that is scaled to the largest raw value, which is not negative."""
    most = int(raw.max())
    if most == raw.min():
        return None
    signed = sign * raw
    return RawScore(low=signed, high=signed, least_span=int(sample.reached(raw)), most_span=most)


def scaled_to_range(raw: Ints, sample: Sample) -> RawScore | None:
    """For a score that is scaled to run from the smallest raw value to the largest."""
    span = int(np.ptp(raw))
    if not span:
        return None
    least_span = int(sample.reached(raw) + sample.reached(-raw))
    return RawScore(low=raw, high=raw, least_span=least_span, most_span=span)


class Handicaps:
    """For each kind of node, the least that each node gains on it by the scaled scores. Raw scores have weights."""

    def __init__(self, sample: Sample, raw_scores: list[tuple[int, RawScore]]) -> None:
        self._sample = sample
        highs = [_distinct(raw_score.high) for _, raw_score in raw_scores]
        self._kinds, count = _kinds([ranks for _, ranks in highs], [len(values) for values, _ in highs])
        # A row for each kind, a column for each node. 32 bits sort faster, and hold 800 points of any weight.
        self._gains = np.zeros((count, len(sample.feasible)), dtype=np.int32)
        for (weight, raw_score), (values, value_of_node) in zip(raw_scores, highs, strict=True):
            best_of_kind = np.full(count, values[0])
            np.maximum.at(best_of_kind, self._kinds, raw_score.high)
            if raw_score.low is not raw_score.high:
                values, value_of_node = _distinct(raw_score.low)
            points = weight * _least_points(values - best_of_kind[:, None], raw_score)
            self._gains += points.astype(np.int32).take(value_of_node, axis=1)

    def possible_winners(self, fixed: Ints) -> Mask:
        """One entry for each feasible node. `fixed` sums the scores that no sample changes."""
        totals = np.add(self._gains, fixed, dtype=np.int32)
        return fixed >= self._sample.reached(totals)[self._kinds]


def _least_points(lead: Ints, raw_score: RawScore) -> Ints:
    """The fewest points that a node gains on another by this lead in raw score, which may be negative."""
    # A lead is worth least in the widest span, and a deficit costs most in the narrowest.
    widest = np.maximum(raw_score.most_span, lead)
    narrowest = np.maximum(max(raw_score.least_span, 1), -lead)
    span = np.where(lead > 0, widest, narrowest)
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


def _kinds(ranks: list[Ints], levels: list[int]) -> tuple[Ints, int]:
    """A number for each node, and how many there are. For each score come the nodes' ranks, and how many there are."""
    while True:
        kinds = ranks[0]
        count = levels[0]
        if len(ranks) > 1:
            found, kinds = _distinct(np.ravel_multi_index(ranks, levels).astype(np.int64))
            count = len(found)
        if count <= _MOST_KINDS:
            return kinds, count
        finest = levels.index(max(levels))
        ranks[finest] = ranks[finest] // 2
        levels[finest] = (levels[finest] + 1) // 2
