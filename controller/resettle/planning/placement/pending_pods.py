"""Pods that wait for a node. They are ahead in the scheduler's queue, and can take what an eviction frees."""

import heapq

from msgspec.structs import replace

from resettle.model.pods import Pod, PodLabels
from resettle.planning.placement.pending_groups import GroupFinder, pending_groups, queue_order
from resettle.planning.simulation import Simulation
from resettle.scheduler.arrays import Mask
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.scheduler import passing

# More than a node holds.
_MOST_COMPETING = 250


class PendingPods:
    def __init__(self, simulation: Simulation) -> None:
        self._scheduler = simulation.scheduler
        self._state = simulation.scheduler.state
        self.groups = pending_groups(self._scheduler)
        self._finder = GroupFinder(self._scheduler, self.groups)
        # These are tried once, whichever pod moves.
        self._untried = set(self._finder.with_a_node)
        # The groups that fit, or that a move may have let fit. The rest need no second look.
        self._may_fit: set[int] = set()

    def competing_pods(self, original: Pod, wanted: Mask, any_node_ok: bool) -> list[Pod]:
        """Those that would fit with the original off its node, placed on the `wanted` nodes where they can be."""
        if not self._finder.with_a_node:
            return []
        related = self._finder.related_to(original)
        freed_for = self._finder.with_room_on(self._state.position(original))
        self._may_fit |= related
        to_try = sorted(self._may_fit.union(self._untried, freed_for))
        self._untried = set()

        # If any wanted node will do, it is enough that these pods are too few to take them all.
        count = sum(len(self.groups[number]) for number in to_try)
        if any_node_ok and not related and count < wanted.sum():
            self._may_fit.update(to_try)
            return []

        placed = self._place(to_try, wanted)
        for pod in placed:
            self._state.remove(pod)
        if placed:
            # One that has lost its room to these may get it when other nodes are wanted.
            lost = (number for number in to_try if number not in self._may_fit)
            self._may_fit.update([number for number in lost if self._has_room(self.groups[number][0])])
        return placed

    def _place(self, numbers: list[int], wanted: Mask) -> list[Pod]:
        """Adds as many pods of these groups as fit to the model, in the order of the queue."""
        placed: list[Pod] = []
        refused: set[tuple[int, PodLabels]] = set()
        # The next pod of each group.
        queue = sorted((queue_order(self.groups[number][0]), number, 0) for number in numbers)
        while queue and len(placed) < _MOST_COMPETING:
            _, number, position = heapq.heappop(queue)
            pods = self.groups[number]
            pod = pods[position]
            if (number, pod.labels) not in refused:
                filters = self._scheduler.filter(pod)
                feasible = passing(self._open_to(pod), filters)
                if feasible.any():
                    placed.append(self._add_to_one_of(feasible, pod, wanted))
                    self._may_fit.add(number)
                elif self._passes_but_for_labels(pod, filters):
                    refused.add((number, pod.labels))
                else:
                    continue  # No other pod of its group fits.
            if position + 1 < len(pods):
                heapq.heappush(queue, (queue_order(pods[position + 1]), number, position + 1))
        return placed

    def _add_to_one_of(self, feasible: Mask, pod: Pod, wanted: Mask) -> Pod:
        # The worst case: it takes a node that the replacement wants.
        contested = feasible & wanted
        node = int(contested.argmax() if contested.any() else feasible.argmax())
        placed = replace(pod, node=self._state.nodes.names[node])
        self._state.add(placed)
        return placed

    def _has_room(self, pod: Pod) -> bool:
        return self._passes_but_for_labels(pod, self._scheduler.filter(pod))

    def _passes_but_for_labels(self, pod: Pod, filters: list[FilterResult]) -> bool:
        return bool(passing(self._open_to(pod), [result for result in filters if not result.by_labels]).any())

    def _open_to(self, pod: Pod) -> Mask:
        nodes = self._state.nodes
        nominated = nodes.index.get(pod.nominated)
        return nodes.all if nominated is None else nodes.only([nominated])
