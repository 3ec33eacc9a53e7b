"""How the feasible nodes rank for one pod, in all the samples that the scheduler could take of them."""

from copy import copy
from functools import cached_property

import numpy as np

from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.node_orders import Stretches
from resettle.scheduler.relative_scores import RelativeScore
from resettle.scheduler.sampled_scores import Handicaps
from resettle.scheduler.sampling import Sample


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

    def with_fixed(self, fixed: dict[str, Ints]) -> "Ranking":
        """It shares all that was worked out from the relative scores."""
        other = copy(self)
        other._set_fixed(fixed)
        return other

    @property
    def best(self) -> Mask:
        best: Mask = self.totals == self.totals.max()
        return best

    def winners(self, best: Mask) -> Mask:
        """`best` is what a plan expects, so it stays a winner even if no sample would rank it first."""
        if self._sample is None:
            return best
        if self._handicaps is None:
            return best | (self.fixed >= self._sample.reached(self.fixed))
        return best | self._handicaps.possible_winners(self.fixed)

    @cached_property
    def _handicaps(self) -> Handicaps | None:
        assert self._sample
        bounds = ((weight, score.bounds(self._sample)) for weight, score in self._relative)
        raw_scores = [(weight, found) for weight, found in bounds if found]
        return Handicaps(self._sample, raw_scores) if raw_scores else None

    def chance_in(self, stretches: Stretches, wanted: Mask) -> float:
        """That a wanted node wins, if every stretch is as likely as another."""
        assert self._sample
        of_nodes = self.fixed
        in_rows = []
        for weight, score in self._relative:
            points = weight * score.points_in(stretches, self._sample)
            if points.ndim == 1:
                of_nodes = of_nodes + points
            else:
                in_rows.append(points)
        totals = sum(in_rows, stretches.of(of_nodes))
        tied = totals == totals.max(axis=1, keepdims=True)
        return float(((tied & stretches.of(wanted)).sum(axis=1) / tied.sum(axis=1)).mean())
