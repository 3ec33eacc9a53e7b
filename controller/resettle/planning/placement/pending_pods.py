"""Pods that wait for a node. They are ahead in the scheduler's queue, and can take what an eviction frees."""

from collections import defaultdict

from msgspec.structs import replace

from resettle.model.pods import Pod
from resettle.planning.simulation import Simulation
from resettle.scheduler.arrays import Mask
from resettle.scheduler.indexes import pods_that
from resettle.scheduler.plugins.pod_topology_spread import configured_constraints
from resettle.scheduler.scheduler import Scheduler, passing
from resettle.scheduler.terms import Terms

# More than a node holds.
_MOST_COMPETING = 250
_NOMINATES_WHILE_BINDING_FROM = (1, 35)


def affect_each_other(scheduler: Scheduler, one: Pod, other: Pod) -> bool:
    """Whether an affinity term or a spread constraint of either pod counts the other."""
    return _selects(scheduler, one, other) or _selects(scheduler, other, one)


def _selects(scheduler: Scheduler, pod: Pod, other: Pod) -> bool:
    if any(scheduler.state.part(Terms).matches(term, other) for term in pod.shape.terms):
        return True
    if pod.namespace != other.namespace:
        return False
    constraints = configured_constraints(scheduler.state, pod, scheduler.profile(pod))
    return any(constraint.selector.matches(other.labels) for constraint in constraints)


def _is_unscheduled(pod: Pod) -> bool:
    return not pod.node


class PendingPods:
    def __init__(self, simulation: Simulation) -> None:
        self._scheduler = simulation.scheduler
        self._state = simulation.scheduler.state
        self.groups = self._groups()
        # The groups that fit, or that a move may have let fit. The rest need no second look. None before the first.
        self._may_fit: set[int] | None = None

    def competing_pods(self, original: Pod, wanted: Mask, any_node_ok: bool) -> list[Pod]:
        """Those that would fit with the original off its node, placed on the `wanted` nodes where they can be."""
        if not self.groups:
            return []
        related = {index for index, pods in enumerate(self.groups) if self._is_related(pods[0], original)}
        if self._may_fit is None:
            to_try = list(range(len(self.groups)))
            self._may_fit = set()
        else:
            freed_for = {index for index, pods in enumerate(self.groups) if self._fits_source(pods[0], original)}
            to_try = sorted(self._may_fit | related | freed_for)
        self._may_fit |= related

        # If any wanted node will do, it is enough that these pods are too few to take them all.
        count = sum(len(self.groups[index]) for index in to_try)
        if any_node_ok and not related and count < wanted.sum():
            self._may_fit.update(to_try)
            return []

        placed: list[Pod] = []
        for index in to_try:
            if self._place_group(self.groups[index], wanted, placed):
                self._may_fit.add(index)
        for pod in placed:
            self._state.remove(pod)
        return placed

    def _place_group(self, pods: list[Pod], wanted: Mask, placed: list[Pod]) -> bool:
        """Adds as many as fit to the model and to `placed`, and says whether any did."""
        before = len(placed)
        for pod in pods:
            feasible = passing(self._state.nodes.all, self._scheduler.filter(pod))
            if pod.nominated in self._state.nodes.index:
                feasible &= self._state.nodes.only([self._state.nodes.index[pod.nominated]])
            if not feasible.any() or len(placed) == _MOST_COMPETING:
                break
            # The worst case: it takes a node that the replacement wants.
            contested = feasible & wanted
            node = int(contested.argmax() if contested.any() else feasible.argmax())
            placed.append(replace(pod, node=self._state.nodes.names[node]))
            self._state.add(placed[-1])
        return len(placed) > before

    def _groups(self) -> list[list[Pod]]:
        """Pods that schedule alike, the highest priority first."""
        unscheduled = pods_that(self._state, _is_unscheduled)
        groups = defaultdict(list)
        for pod in sorted(unscheduled, key=lambda pod: pod.key):
            if self._competes(pod):
                groups[pod.shape, pod.labels, pod.claim_volumes, pod.nominated].append(pod)
        return sorted(groups.values(), key=lambda pods: -pods[0].shape.priority)

    def _competes(self, pod: Pod) -> bool:
        # A gated pod is not in the scheduler's queue.
        if not pod.active or pod.shape.spec.scheduling_gates:
            return False
        # The scheduler's own filter keeps room for a pod that has preempted. One that waits for a volume looks the
        # same in later versions, and holds its room against a higher priority too.
        return not pod.nominated or self._state.snapshot.version >= _NOMINATES_WHILE_BINDING_FROM

    def _is_related(self, pod: Pod, original: Pod) -> bool:
        if pod.claim_volumes and not set(pod.claims).isdisjoint(original.claims):
            return True
        return affect_each_other(self._scheduler, pod, original)

    def _fits_source(self, pod: Pod, original: Pod) -> bool:
        node = self._state.position(original)
        requests = pod.shape.requests
        return all(wanted <= self._state.free(resource, node) for resource, wanted in requests.items() if wanted)
