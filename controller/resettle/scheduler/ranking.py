"""Ranks the feasible nodes for one pod, in all the samples that the scheduler could take of them.

Four plugins scale their scores to the range that they find in the sample, so the same two nodes can rank either way
in different samples. A node is ruled out only if every sample holds another node that beats it at any scale.
"""

from abc import ABC, abstractmethod
from copy import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np

from resettle.scheduler.arrays import Ints, Mask, largest, smallest
from resettle.scheduler.sampling import Sample, Stretches

# Nodes with equal raw scores are of one kind, and are judged together. Beyond this many kinds, similar ones are
# merged. That can only admit more winners, which is the safe side.
_MOST_KINDS = 48
# Tables of points are faster in 32 bits, which hold 800 points of any weight.
_POINTS = np.int32


class RawScore(NamedTuple):
    """Holds a plugin's raw score for each feasible node. More is better, and a lead of one span is worth 100 points."""

    low: Ints
    high: Ints  # The same as `low`, unless the raw score itself depends on the sample.
    least_span: int
    most_span: int


class Handicaps:
    """Holds, for each kind of node, the least that each node gains on it by the weighted, scaled scores."""

    def __init__(self, sample: Sample, raw_scores: list[tuple[int, RawScore]]) -> None:
        self._sample = sample
        highs = [_distinct(raw_score.high) for _, raw_score in raw_scores]
        self._kinds, count = _kinds([ranks for _, ranks in highs], [len(values) for values, _ in highs])
        # A row for each kind, a column for each node.
        self._gains = np.zeros((count, len(sample.feasible)), dtype=_POINTS)
        for (weight, raw_score), (values, value_of_node) in zip(raw_scores, highs, strict=True):
            best_of_kind = np.full(count, values[0])
            np.maximum.at(best_of_kind, self._kinds, raw_score.high)
            if raw_score.low is not raw_score.high:
                values, value_of_node = _distinct(raw_score.low)
            points = weight * _least_points(values - best_of_kind[:, None], raw_score)
            self._gains += points.astype(_POINTS).take(value_of_node, axis=1)

    def needed(self, fixed: Ints) -> Ints:
        """`fixed` sums the scores that no sample changes. Return the least sum with which each node could win."""
        totals = self._gains + fixed.astype(_POINTS)
        return self._sample.reached(totals)[self._kinds]


def _least_points(lead: Ints, raw_score: RawScore) -> Ints:
    """Return the fewest points that a node gains on another by this lead in raw score, which may be negative."""
    # A lead is worth least in the widest span, and a deficit costs most in the narrowest.
    widest = np.maximum(raw_score.most_span, lead)
    narrowest = np.maximum(max(raw_score.least_span, 1), -lead)
    span = np.where(lead > 0, widest, narrowest)
    # Scores are rounded down, and one that is worked out in floating point can fall just short of a whole number.
    points: Ints = np.where(lead == 0, 0, (100 * lead - 1) // span)
    return points


def _distinct(values: Ints) -> tuple[Ints, Ints]:
    """Return the distinct values in order, and each value's place among them. Counting is faster than sorting."""
    least = smallest(values)
    if largest(values) - least > 4 * len(values):
        return np.unique(values, return_inverse=True)
    offsets = values - least
    present = np.bincount(offsets) > 0
    return present.nonzero()[0] + least, (present.cumsum() - 1)[offsets]


def _kinds(ranks: list[Ints], levels: list[int]) -> tuple[Ints, int]:
    """Number the nodes by kind, and count the kinds. Each score gives the nodes' ranks, and how many ranks it has."""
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


class RelativeScore(ABC):
    """Holds one plugin's score for one pod. It has all that it needs, so the state may change afterwards."""

    def __init__(self, raw: Ints) -> None:
        self.raw = raw  # For each feasible node.

    @abstractmethod
    def scaled(self, raw: Ints, least: Ints | int, most: Ints | int) -> Ints:
        """Return the points, among nodes whose raw scores have this range."""

    @abstractmethod
    def bounds(self, sample: Sample) -> RawScore | None:
        """Return the bounds that hold in every sample, or None if all nodes score alike."""

    def points(self) -> Ints:
        """If all feasible nodes are scored."""
        return self.scaled(self.raw, smallest(self.raw), largest(self.raw))

    def points_in(self, stretches: Stretches, sample: Sample) -> Ints:
        """Return a row for each stretch, or one entry for each feasible node if its points are the same in all."""
        return self.scaled_in(stretches, self.raw)

    def scaled_in(self, stretches: Stretches, raw: Ints) -> Ints:
        """The stretches have only a few ranges among them, and dividing is slow. So each range is scaled once."""
        places: dict[tuple[int, int], int] = {}
        place_of_stretch = [places.setdefault(each, len(places)) for each in stretches.ranges(raw)]
        if len(places) == 1:
            return self.scaled(raw, *next(iter(places)))
        ranges = np.array(list(places))
        return stretches.of_rows(self.scaled(raw, ranges[:, :1], ranges[:, 1:]), place_of_stretch)


class ScaledToMax(RelativeScore):
    """Scales raw scores, which are not negative, to the largest one. With `reverse`, less is better."""

    def __init__(self, raw: Ints, *, reverse: bool = False) -> None:
        super().__init__(raw)
        self._reverse = reverse

    def scaled(self, raw: Ints, least: Ints | int, most: Ints | int) -> Ints:
        points: Ints = 100 * raw // np.maximum(most, 1)
        return 100 - points if self._reverse else points

    def bounds(self, sample: Sample) -> RawScore | None:
        most = largest(self.raw)
        if most == smallest(self.raw):
            return None
        signed = -self.raw if self._reverse else self.raw
        return RawScore(low=signed, high=signed, least_span=int(sample.reached(self.raw)), most_span=most)


class Ranking:
    """Every array has one entry for each feasible node. `sample` is None if the scheduler scores them all."""

    def __init__(
        self, size: int, relative: dict[str, tuple[int, RelativeScore]], fixed: dict[str, Ints], sample: Sample | None
    ) -> None:
        self._size = size
        self._relative = list(relative.values())
        self._sample = sample
        self._relative_points = {name: weight * score.points() for name, (weight, score) in relative.items()}
        self._set_fixed(fixed)

    def _set_fixed(self, fixed: dict[str, Ints]) -> None:
        # Weighted. A plugin that scores all nodes alike may be absent.
        self.scores = self._relative_points | fixed
        self.fixed = sum(fixed.values(), np.zeros(self._size, dtype=np.int64))
        self.totals = sum(self._relative_points.values(), self.fixed)
        self._lacking: Ints | None = None

    def with_fixed(self, fixed: dict[str, Ints]) -> "Ranking":
        """It shares all that was worked out from the relative scores."""
        other = copy(self)
        other._set_fixed(fixed)
        return other

    @property
    def best(self) -> Mask:
        best: Mask = self.totals == largest(self.totals)
        return best

    @property
    def lacking(self) -> Ints:
        """Return how many points each node lacks to be a winner. Those that have none to make up are the winners."""
        if self._lacking is None:
            # The best is what a plan expects, so it stays a winner even if no sample would rank it first.
            self._lacking = largest(self.totals) - self.totals
            if self._sample:
                needed = self._handicaps.needed(self.fixed) if self._handicaps else self._sample.reached(self.fixed)
                self._lacking = np.minimum(self._lacking, needed - self.fixed)
        return self._lacking

    @cached_property
    def _handicaps(self) -> Handicaps | None:
        assert self._sample
        bounds = ((weight, score.bounds(self._sample)) for weight, score in self._relative)
        raw_scores = [(weight, found) for weight, found in bounds if found]
        return Handicaps(self._sample, raw_scores) if raw_scores else None

    def chance_in(self, stretches: Stretches, wanted: Mask) -> float:
        """Return the chance that a wanted node wins, if every stretch is as likely as another."""
        assert self._sample
        of_nodes = self.fixed
        in_rows = []
        for weight, score in self._relative:
            points = np.multiply(score.points_in(stretches, self._sample), weight, dtype=_POINTS)
            if points.ndim == 1:
                of_nodes = of_nodes + points
            else:
                in_rows.append(points)
        totals = stretches.of(of_nodes.astype(_POINTS))
        for points in in_rows:
            totals += points
        tied = totals == totals.max(axis=1, keepdims=True)
        shares = (tied & stretches.of(wanted)).sum(axis=1, dtype=_POINTS) / tied.sum(axis=1, dtype=_POINTS)
        return float(shares.sum()) / len(shares)
