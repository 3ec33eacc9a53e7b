"""The orders in which the scheduler most likely holds its nodes, and the samples that it would take from them.

It takes one node from each zone in turn. Within a zone, the nodes that it listed at its start come by name, and those
that joined later come as they joined. When it started cannot be seen, so both ends of that range are given.
"""

from collections import Counter
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from resettle.model.nodes import Node
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.parts import kept
from resettle.scheduler.state import State

T = TypeVar("T", bound=np.generic)
# The starting point rotates, so any is as likely as another. This many give a chance to within about two points.
_STARTS = 48


class Stretches:
    """The samples of one order: for each starting point, the first `size` feasible nodes."""

    def __init__(self, order: Ints, feasible: Mask, size: int) -> None:
        places = np.flatnonzero(feasible[order])
        self._firsts = np.searchsorted(places, np.arange(_STARTS) * (len(order) / _STARTS))
        among_feasible = feasible.cumsum() - 1
        walk = among_feasible[order[places]]
        # A stretch may wrap around the end.
        self._walk = np.concatenate([walk, walk[:size]])
        self._size = size

    def of(self, values: NDArray[T]) -> NDArray[T]:
        """Given a value for each feasible node, a row for each stretch."""
        walked = values[self._walk]
        shape = (len(walked) - self._size + 1, self._size)
        # As sliding_window_view, whose checks take longer than all the rest.
        windows: NDArray[T] = np.ndarray(shape, walked.dtype, walked, strides=2 * walked.strides)
        return windows[self._firsts]


@kept
class NodeOrders:
    def __init__(self, state: State) -> None:
        by_name = state.nodes.objects
        by_age = sorted(by_name, key=lambda node: node.metadata.creation_timestamp or state.snapshot.taken_at)
        walks = dict.fromkeys(tuple(_zones_in_turn(nodes)) for nodes in (by_age, by_name))
        self._orders = [np.array([state.nodes.index[name] for name in walk]) for walk in walks]

    def stretches(self, feasible: Mask, size: int) -> list[Stretches]:
        return [Stretches(order, feasible, size) for order in self._orders]


def _zones_in_turn(nodes: list[Node]) -> list[str]:
    zones: dict[tuple[str, str], int] = {}
    met: Counter[int] = Counter()
    turns = []
    for node in nodes:
        zone = zones.setdefault((node.region, node.zone), len(zones))
        turns.append((met[zone], zone, node.name))
        met[zone] += 1
    return [name for _, _, name in sorted(turns)]
