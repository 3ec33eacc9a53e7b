"""In a large cluster the scheduler scores only the first feasible nodes that it meets.

It walks a list that takes one node from each zone in turn, from a starting point that rotates. Neither that point nor
the order within a zone can be seen from outside, so any node could win that is the best of some possible stretch.
"""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from resettle.model.nodes import Node
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.nodes import Topology
from resettle.scheduler.parts import kept
from resettle.scheduler.state import State

_ALWAYS_SCORED = 100
_CACHED = 8

T = TypeVar("T", bound=np.generic)
# The starting point rotates, so any is as likely as another. This many give a chance to within about two points.
_STARTS = 48


def sample_size(nodes: int, percentage: int) -> int:
    """Return how many feasible nodes the scheduler looks for."""
    if nodes < _ALWAYS_SCORED:
        return nodes
    # With percentageOfNodesToScore unset, kube-scheduler takes a smaller share the larger the cluster is.
    percentage = percentage or max(5, 50 - nodes // 125)
    return max(_ALWAYS_SCORED, nodes * percentage // 100)


@kept
class Walk:
    """Models the order in which the scheduler visits the nodes, as far as it can be known."""

    def __init__(self, state: State) -> None:
        self.zones = Topology.of([f"{node.region}/{node.zone}" for node in state.nodes.objects])
        self.fewest_met = lru_cache(None)(self._fewest_met)
        # Most pods fit the same nodes as the one before.
        self._sample = lru_cache(_CACHED)(self._new_sample)

    def _new_sample(self, feasible: bytes, size: int) -> "Sample":
        return Sample(self, np.frombuffer(feasible, bool).nonzero()[0], size)

    def sample(self, feasible: Mask, size: int) -> "Sample":
        return self._sample(feasible.tobytes(), size)

    def _fewest_met(self, length: int) -> list[int]:
        """Return how many nodes of each zone are in every stretch of this length."""
        sizes = np.bincount(self.zones.codes)
        turns = np.concatenate([np.arange(size) for size in sizes])
        walk = np.repeat(np.arange(len(sizes)), sizes)[np.argsort(turns, kind="stable")]
        fewest = []
        for zone in range(len(sizes)):
            # Twice over, since a stretch may wrap around the end of the list.
            seen = np.cumsum(np.tile(walk == zone, 2))
            in_stretch = seen[length : length + len(walk)] - seen[: len(walk)]
            # One fewer, as the order of the zones within a turn is unknown.
            fewest.append(int(in_stretch.min()) - 1)
        return fewest


class Sample:
    """Tells what is sure of the `size` nodes that the scheduler picks from the feasible ones, whichever they are."""

    def __init__(self, walk: Walk, feasible: Ints, size: int) -> None:
        self.feasible = feasible
        self.size = size
        self._covered: dict[bytes, int] = {}
        codes = walk.zones.codes[feasible]
        infeasible = np.bincount(walk.zones.codes)
        infeasible -= np.bincount(codes, minlength=len(infeasible))
        sure = walk.fewest_met(size) - infeasible
        # Each is some of the feasible nodes, and how many of those are picked at least.
        self._shares = [(np.flatnonzero(codes == zone), int(sure[zone])) for zone in np.flatnonzero(sure > 0)]

    def reached(self, values: NDArray[np.integer[Any]]) -> Ints:
        """Given a value for each feasible node, return one that some picked node reaches, for each row."""
        # np.partition would do, but it is many times slower than sorting where most values are equal.
        floor: Ints = np.sort(values)[..., self.size - 1]
        for members, picked in self._shares:
            in_zone = values.take(members, axis=-1)
            in_zone.sort()
            floor = np.maximum(floor, in_zone[..., picked - 1])
        return floor

    def fewest_domains(self, codes: Ints) -> int:
        """Return the fewest domains that a sample covers. `codes` has each feasible node's domain, or -1."""
        key = codes.tobytes()
        if key not in self._covered:
            if len(self._covered) == _CACHED:
                self._covered.clear()
            self._covered[key] = self._fewest_domains(codes)
        return self._covered[key]

    def _fewest_domains(self, codes: Ints) -> int:
        sizes = np.bincount(codes + 1)
        # The fewest are covered if the sample fills up with nodes in no domain, and then with the largest domains.
        largest_first = -np.sort(-sizes[1:])
        filled = np.cumsum(np.concatenate([sizes[:1], largest_first]))
        # A domain cannot be missed if too few of a share are outside it.
        unavoidable = np.zeros(len(sizes), dtype=bool)
        for members, picked in self._shares:
            outside = len(members) - np.bincount(codes[members] + 1, minlength=len(sizes))
            unavoidable |= outside < picked
        needed_to_fill = int(np.searchsorted(filled, self.size))
        return max(needed_to_fill, int(unavoidable[1:].sum()))


class Stretches:
    """Holds the samples of one order: for each starting point, the first `size` feasible nodes."""

    def __init__(self, order: Ints, feasible: Mask, size: int) -> None:
        places = feasible[order].nonzero()[0]
        self._firsts = np.searchsorted(places, np.arange(_STARTS) * (len(order) / _STARTS))
        among_feasible = feasible.cumsum() - 1
        walk = among_feasible[order[places]]
        # A stretch may wrap around the end.
        self._walk = np.concatenate([walk, walk[: size + 1]])
        self._size = size
        self._starts_and_ends = np.add.outer(self._firsts, (0, size)).ravel()

    def ranges(self, values: Ints) -> Iterator[tuple[int, int]]:
        """Given a value for each feasible node, return the least and the most in each stretch."""
        walked = values[self._walk]
        # Every other result is for what lies between two stretches.
        least = np.minimum.reduceat(walked, self._starts_and_ends)[::2]
        most = np.maximum.reduceat(walked, self._starts_and_ends)[::2]
        return zip(least.tolist(), most.tolist(), strict=True)

    def of(self, values: NDArray[T]) -> NDArray[T]:
        """Given a value for each feasible node, return a row for each stretch."""
        return self._windows(values[self._walk])[self._firsts]

    def of_rows(self, table: Ints, rows: list[int]) -> Ints:
        """Do the same, with each stretch taking its values from its own row of the table."""
        walked = table.take(self._walk, axis=1).ravel()
        return self._windows(walked)[np.multiply(rows, len(self._walk)) + self._firsts]

    def _windows(self, walked: NDArray[T]) -> NDArray[T]:
        """This is sliding_window_view, whose checks take longer than all the rest."""
        shape = (len(walked) - self._size + 1, self._size)
        return np.ndarray(shape, walked.dtype, walked, strides=2 * walked.strides)


@kept
class NodeOrders:
    """Gives the orders in which the scheduler most likely holds its nodes, and the samples that it would take.

    Within a zone, the nodes that it listed at its start come by name, and those that joined later come as they joined.
    When it started cannot be seen, so both ends of that range are given.
    """

    def __init__(self, state: State) -> None:
        by_name = state.nodes.objects
        by_age = sorted(by_name, key=lambda node: node.metadata.creation_timestamp or state.snapshot.taken_at)
        walks = dict.fromkeys(tuple(_zones_in_turn(nodes)) for nodes in (by_age, by_name))
        self._orders = [np.array([state.nodes.index[name] for name in walk]) for walk in walks]
        self._stretches = lru_cache(_CACHED)(self._new_stretches)

    def _new_stretches(self, feasible: bytes, size: int) -> list[Stretches]:
        return [Stretches(order, np.frombuffer(feasible, bool), size) for order in self._orders]

    def stretches(self, feasible: Mask, size: int) -> list[Stretches]:
        return self._stretches(feasible.tobytes(), size)


def _zones_in_turn(nodes: list[Node]) -> list[str]:
    zones: dict[tuple[str, str], int] = {}
    met: Counter[int] = Counter()
    turns = []
    for node in nodes:
        zone = zones.setdefault((node.region, node.zone), len(zones))
        turns.append((met[zone], zone, node.name))
        met[zone] += 1
    return [name for _, _, name in sorted(turns)]
