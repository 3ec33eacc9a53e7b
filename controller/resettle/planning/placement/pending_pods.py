"""Pods that wait for a node. They are ahead in the scheduler's queue, and can take what an eviction frees."""

from msgspec.structs import replace

from resettle.model.pods import Pod, PodLabels
from resettle.planning.placement.pending_groups import GroupFinder, pending_groups
from resettle.planning.simulation import Simulation
from resettle.scheduler.arrays import Mask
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

        placed: list[Pod] = []
        for number in to_try:
            if len(placed) == _MOST_COMPETING or self._place_group(self.groups[number], wanted, placed):
                self._may_fit.add(number)
        for pod in placed:
            self._state.remove(pod)
        return placed

    def _place_group(self, pods: list[Pod], wanted: Mask, placed: list[Pod]) -> bool:
        """Adds as many as fit to the model and to `placed`, and says whether any did."""
        nodes = self._state.nodes
        nominated = nodes.index.get(pods[0].nominated)
        open_to_group = nodes.all if nominated is None else nodes.only([nominated])
        before = len(placed)
        refused: set[PodLabels] = set()
        for pod in pods:
            if len(placed) == _MOST_COMPETING:
                break
            if pod.labels in refused:
                continue
            filters = self._scheduler.filter(pod)
            feasible = passing(open_to_group, filters)
            if feasible.any():
                # The worst case: it takes a node that the replacement wants.
                contested = feasible & wanted
                node = int(contested.argmax() if contested.any() else feasible.argmax())
                placed.append(replace(pod, node=nodes.names[node]))
                self._state.add(placed[-1])
            elif passing(open_to_group, [result for result in filters if not result.by_labels]).any():
                refused.add(pod.labels)
            else:
                break
        return len(placed) > before
