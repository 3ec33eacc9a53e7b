"""Pods that wait for a node. They are ahead in the scheduler's queue, and can take what an eviction frees."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from resettle.model.pods import Pod, PodLabels
from resettle.model.selector_index import Namespaces, SelectorIndex
from resettle.model.selectors import Selector
from resettle.planning.simulation import Simulation
from resettle.scheduler.arrays import Mask
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.indexes import pods_that
from resettle.scheduler.plugins.pod_topology_spread import configured_constraints
from resettle.scheduler.pod_counts import LabelIndex
from resettle.scheduler.scheduler import Scheduler, passing
from resettle.scheduler.terms import Terms

# More than a node holds.
_MOST_COMPETING = 250
_NOMINATES_WHILE_BINDING_FROM = (1, 35)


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

    def let_in(self, left: Pod, chosen: Pod, is_equal: Callable[[Pod], bool]) -> tuple[tuple[Pod, ...], Pod | None]:
        """Return the pods that the scheduler would bind because one has `left`, which must be off its node.

        The `chosen` pod goes after the others of its priority, except those that `is_equal`. The first of those that
        could take its place is returned too.
        """
        node = self._state.position(left)
        related = self._finder.related_to(left)
        numbers = related.union(self._finder.with_room_on(node))
        queued = [(pod, number) for number in numbers for pod in self._unbound(number)]
        # Whoever needs a placeholder's room preempts it.
        if chosen.shape.spec.preemption_policy != "Never":
            queued = [(pod, number) for pod, number in queued if not pod.is_placeholder]
        queued.sort(key=lambda each: (-each[0].shape.priority, _turn(each[0], chosen, is_equal), each[0].key))
        bound: list[Pod] = []
        rival = None
        refused = set()
        for position, (pod, number) in enumerate(queued):
            if (number, pod.labels) in refused or not (number in related or self._state.has_room(pod, node)):
                continue
            placed = self._thanks_to(left, pod, self._state.position(chosen) if pod.key == chosen.key else node)
            if placed is None:
                refused.add((number, pod.labels))
                continue
            if pod.key == chosen.key:
                equals = (other for other, _ in queued[position + 1 :] if is_equal(other))
                rival = next((other for other in equals if self._thanks_to(left, other, node)), None)
            self._state.add(placed)
            bound.append(placed)
        for pod in bound:
            self._state.remove(pod)
        return tuple(bound), None if rival and any(pod.key == rival.bound_key for pod in bound) else rival

    def preempting_on(self, node: int) -> dict[str, Pod]:
        """Return a victim for each Pending pod, by its key, that fits the node only without the lower priorities."""
        found: dict[str, Pod] = {}
        on_node = sorted(self._state.on_node[node].values(), key=lambda pod: (pod.shape.priority, pod.key))
        for priority in self._priorities:
            if lower := [pod for pod in on_node if pod.shape.priority < priority]:
                with self._state.supposing(removed=lower):
                    firsts = (next(self._unbound(number), None) for number in self._finder.with_room_on(node))
                    able = (pod for pod in firsts if pod and pod.shape.spec.preemption_policy != "Never")
                    fitting = [pod for pod in able if pod.shape.priority == priority and self._fitting(pod)[node]]
                found |= {pod.key: lower[0] for pod in fitting if not self._fitting(pod).any()}
        return found

    @cached_property
    def _priorities(self) -> set[int]:
        return {self.groups[number][0].shape.priority for number in self._finder.with_a_node}

    def _unbound(self, number: int) -> Iterator[Pod]:
        """A plan that makes room puts Pending pods on nodes."""
        return (pod for pod in self.groups[number] if pod.bound_key not in self._state.pods)

    def _fitting(self, pod: Pod) -> Mask:
        return passing(self._open_to(pod), self._scheduler.filter(pod))

    def _thanks_to(self, left: Pod, pod: Pod, likeliest: int) -> Pod | None:
        """Return the pod on a node, unless it fits none. One that fitted before is about to be bound elsewhere."""
        feasible = self._fitting(pod)
        if not feasible.any():
            return None
        with self._state.supposing(added=[left]):
            if self._fitting(pod).any():
                return None
        node = likeliest if feasible[likeliest] else int(feasible.argmax())
        return replace(pod, key=pod.bound_key, node=self._state.nodes.names[node])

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
            if (number, pod.labels) not in refused and pod.bound_key not in self._state.pods:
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


def _turn(pod: Pod, chosen: Pod, is_equal: Callable[[Pod], bool]) -> int:
    if pod.key == chosen.key:
        return 1
    return 2 if is_equal(pod) else 0


def affect_each_other(scheduler: Scheduler, one: Pod, other: Pod) -> bool:
    """Whether an affinity term or a spread constraint of either pod counts the other."""
    return any(_selects(scheduler, one, other)) or any(_selects(scheduler, other, one))


def _selects(scheduler: Scheduler, pod: Pod, other: Pod) -> Iterator[bool]:
    for namespaces, selector in _selectors(scheduler, pod):
        yield (namespaces is None or other.namespace in namespaces) and selector.matches(other.labels)


def _selectors(scheduler: Scheduler, pod: Pod) -> Iterator[tuple[Namespaces, Selector]]:
    """Of its affinity terms and its spread constraints."""
    for term in pod.shape.terms:
        yield scheduler.state.part(Terms).namespaces(term), term.selector
    for constraint in configured_constraints(scheduler.state, pod, scheduler.profile(pod)):
        yield frozenset([pod.namespace]), constraint.selector


def pending_groups(scheduler: Scheduler) -> list[list[Pod]]:
    """In the order of the queue. The pods of a group get the same from every filter that is not `by_labels`."""
    groups: dict[Hashable, list[Pod]] = defaultdict(list)
    for pod in sorted(pods_that(scheduler.state, _is_queued), key=queue_order):
        # The scheduler's own filter keeps room for a pod that has preempted. One that waits for a volume looks the
        # same in later versions, and holds its room against a higher priority too.
        if not pod.nominated or scheduler.state.snapshot.version >= _NOMINATES_WHILE_BINDING_FROM:
            groups[_what_matters(scheduler, pod)].append(pod)
    return list(groups.values())


def queue_order(pod: Pod) -> tuple[int, str]:
    """Among equals the scheduler goes by when it last tried each, which no object tells."""
    return -pod.shape.priority, pod.key


def _is_queued(pod: Pod) -> bool:
    # A gated pod is not in the scheduler's queue.
    return not pod.node and pod.active and not pod.shape.spec.scheduling_gates


def _what_matters(scheduler: Scheduler, pod: Pod) -> Hashable:
    counts_itself = tuple(_selects(scheduler, pod, pod))
    # An ephemeral volume's claim is the pod's own.
    own_claims = pod.key if any(volume.ephemeral for volume in pod.shape.volumes) else None
    return pod.shape, pod.claim_volumes, own_claims, pod.nominated, tuple(_selectors(scheduler, pod)), counts_itself


def what_filters_see(scheduler: Scheduler, pod: Pod) -> Hashable:
    """Pods that give the same value fit the same nodes."""
    return _what_matters(scheduler, pod), frozenset(term for term, _ in scheduler.state.part(Terms).selecting(pod))


class GroupFinder:
    """Finds the groups that a move bears on, by their numbers. A group that may use no node is never among them."""

    def __init__(self, scheduler: Scheduler, groups: list[list[Pod]]) -> None:
        self._scheduler = scheduler
        self._state = scheduler.state
        self.with_a_node: list[int] = []
        self._by_own_selector: SelectorIndex[int] = SelectorIndex()
        self._labels = LabelIndex({})
        self._group_of: dict[str, int] = {}
        self._by_claim: dict[str, list[int]] = defaultdict(list)
        allowed = []
        for number, pods in enumerate(groups):
            nodes = scheduler.allowed(pods[0])
            if nodes.any():
                allowed.append(np.packbits(nodes, bitorder="little"))
                self._add(number, pods)
        # These have a row for each of `with_a_node`. This one has a bit for each node, as it could get large.
        self._allowed = np.array(allowed)
        requests = [groups[number][0].shape.requests for number in self.with_a_node]
        resources = {resource for each in requests for resource in each}
        self._requests = {resource: np.array([each.get(resource, 0) for each in requests]) for resource in resources}

    def _add(self, number: int, pods: list[Pod]) -> None:
        self.with_a_node.append(number)
        for namespaces, selector in _selectors(self._scheduler, pods[0]):
            self._by_own_selector.add(namespaces, selector, number)
        for claim in pods[0].claims:
            self._by_claim[claim].append(number)
        for pod in pods:
            self._labels.file(pod)
            self._group_of[pod.key] = number

    def related_to(self, pod: Pod) -> set[int]:
        """Those that share a claim with it, or that have a pod with which it would `affect_each_other`."""
        related = set(self._by_own_selector.matching(pod.namespace, pod.labels))
        for claim in pod.claims:
            related.update(self._by_claim.get(claim, ()))
        for namespaces, selector in _selectors(self._scheduler, pod):
            related.update(self._group_of[other.key] for other in self._labels.pods(namespaces, selector))
        return related

    def with_room_on(self, node: int) -> list[int]:
        byte, bit = divmod(node, 8)
        fits = (self._allowed[:, byte] >> bit) & 1 == 1
        for resource, wanted in self._requests.items():
            fits &= wanted <= max(0, self._state.free(resource, node))
        return [self.with_a_node[row] for row in np.flatnonzero(fits).tolist()]
