"""In a large cluster the scheduler scores only the first feasible nodes that it meets.

It walks a list that takes one node from each zone in turn, from a starting point that rotates. Neither that point nor
the order within a zone can be seen from outside, so any node could win that is the best of some possible stretch.
"""

from functools import lru_cache

import numpy as np

from resettle.scheduler.arrays import Ints
from resettle.scheduler.nodes import Topology
from resettle.scheduler.state import State

_ALWAYS_SCORED = 100


def sample_size(nodes: int, percentage: int) -> int:
    """How many feasible nodes the scheduler looks for."""
    if nodes < _ALWAYS_SCORED:
        return nodes
    return max(_ALWAYS_SCORED, nodes * (percentage or max(5, 50 - nodes // 125)) // 100)


class Sampling:
    def __init__(self, state: State) -> None:
        self._size = state.nodes.size
        zones = Topology.of([f"{node.region}/{node.zone}" for node in state.nodes.objects])
        self._zones = [np.flatnonzero(zones.codes == code) for code in range(len(zones.domains))]
        self._surely_met = lru_cache(None)(self._fewest_met)

    def _fewest_met(self, length: int) -> list[int]:
        """How many nodes of each zone are in every stretch of this length."""
        turns = np.concatenate([np.arange(len(members)) for members in self._zones])
        zones = np.repeat(np.arange(len(self._zones)), [len(members) for members in self._zones])
        walk = zones[np.argsort(turns, kind="stable")]
        fewest = []
        for zone in range(len(self._zones)):
            seen = np.cumsum(np.tile(walk == zone, 2))
            # One fewer, as the order of the zones within a turn is unknown.
            fewest.append(int((seen[length : length + self._size] - seen[: self._size]).min()) - 1)
        return fewest

    def lowest_winning_score(self, feasible: Ints, totals: Ints, sample: int) -> int:
        """A score that the best node of every possible sample reaches."""
        floor = int(np.partition(totals, sample - 1)[sample - 1])
        everywhere = np.full(self._size, -1, dtype=np.int64)
        everywhere[feasible] = totals
        for members, met in zip(self._zones, self._surely_met(sample), strict=True):
            if met > 0:
                floor = max(floor, int(np.partition(everywhere[members], met - 1)[met - 1]))
        return floor
