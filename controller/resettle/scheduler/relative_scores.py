"""The scores that depend on which other nodes are scored, as they are scaled to the range that those have."""

from abc import ABC, abstractmethod

from resettle.scheduler.arrays import Ints
from resettle.scheduler.node_orders import Stretches
from resettle.scheduler.sampled_scores import RawScore
from resettle.scheduler.sampling import Sample


class RelativeScore(ABC):
    """Of one plugin for one pod. It holds all that it needs, so the state may change afterwards."""

    def __init__(self, raw: Ints) -> None:
        self.raw = raw  # For each feasible node.

    @abstractmethod
    def scaled(self, raw: Ints, least: Ints, most: Ints) -> Ints:
        """The points, among nodes whose raw scores have this range."""

    @abstractmethod
    def bounds(self, sample: Sample) -> RawScore | None:
        """What holds in every sample. None if all nodes score alike."""

    def points(self) -> Ints:
        """If all feasible nodes are scored."""
        return self.scaled(self.raw, self.raw.min(), self.raw.max())

    def points_in(self, stretches: Stretches, sample: Sample) -> Ints:
        """A row for each stretch. Or one entry for each feasible node, if that has the same points in all."""
        return self.scaled_in(stretches, self.raw)

    def scaled_in(self, stretches: Stretches, raw: Ints) -> Ints:
        rows = stretches.of(raw)
        least = rows.min(axis=1, keepdims=True)
        most = rows.max(axis=1, keepdims=True)
        if (least == least[0]).all() and (most == most[0]).all():
            return self.scaled(raw, least[0, 0], most[0, 0])
        return self.scaled(rows, least, most)
