"""The orders in which the scheduler most likely holds its nodes, and the samples that it would take from them.

It takes one node from each zone in turn. Within a zone, the nodes that it listed at its start come by name, and those
that joined later come as they joined. When it started cannot be seen, so both ends of that range are given.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from resettle.model.nodes import Node
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.parts import kept
from resettle.scheduler.state import State

# The starting point rotates, so any is as likely as another. This many give a chance to within about two points.
_STARTS = 48


@kept
class NodeOrders:
    def __init__(self, state: State) -> None:
        by_name = state.nodes.objects
        by_age = sorted(by_name, key=lambda node: node.metadata.creation_timestamp or state.snapshot.taken_at)
        walks = dict.fromkeys(tuple(_zones_in_turn(nodes)) for nodes in (by_age, by_name))
        self._orders = [np.array([state.nodes.index[name] for name in walk]) for walk in walks]

    def samples(self, feasible: Mask, size: int) -> Iterator[Ints]:
        """For each order, a row for each starting point: the positions of the first `size` feasible nodes."""
        for order in self._orders:
            places = np.flatnonzero(feasible[order])
            starts = np.linspace(0, len(order), _STARTS, endpoint=False)
            firsts = np.searchsorted(places, starts)
            yield order[places].take(firsts[:, None] + np.arange(size), mode="wrap")


def _zones_in_turn(nodes: list[Node]) -> list[str]:
    zones: dict[tuple[str, str], int] = {}
    met: Counter[int] = Counter()
    turns = []
    for node in nodes:
        zone = zones.setdefault((node.region, node.zone), len(zones))
        turns.append((met[zone], zone, node.name))
        met[zone] += 1
    return [name for _, _, name in sorted(turns)]
