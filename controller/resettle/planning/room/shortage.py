"""What keeps a pod off each node, and which of that would end if other pods left."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from heapq import nlargest

import numpy as np

from resettle.model.pods import Pod
from resettle.model.quantities import Resources, show_amount
from resettle.scheduler.arrays import Floats, Ints, Mask
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.plugins import node_resources
from resettle.scheduler.scheduler import NOMINATED_PODS, Scheduler, passing

# Where several resources are short, most sets of a node's pods can be dead ends.
_MOST_PARTIAL_SETS = 400


def ends_if_pods_leave(result: FilterResult) -> bool:
    return result.plugin == node_resources.NAME or result.held_by is not None


class Shortage:
    """It holds for the model as that is when this is made. The pod must not be in the model."""

    def __init__(self, scheduler: Scheduler, pod: Pod, among: Mask) -> None:
        self._state = scheduler.state
        nodes = scheduler.nodes
        self.pod = pod
        self.filters = scheduler.filter(pod)
        self.fits = passing(nodes.all, self.filters)
        self.wanted = {resource: amount for resource, amount in pod.shape.requests.items() if amount} | {"pods": 1}
        self.lack = {
            resource: amount - (nodes.allocatable(resource) - self._state.requested[resource])
            for resource, amount in self.wanted.items()
        }
        for node, ahead in scheduler.nominated_ahead_of(pod):
            for resource, lack in self.lack.items():
                lack[node] += sum(other.holds(resource) for other in ahead)
        # No move changes what these say.
        self.lasting = [self._beyond_room(result) for result in self.filters if not ends_if_pods_leave(result)]
        for resource, amount in self.wanted.items():
            why = f"less than {show_amount(resource, amount)} {resource} in all"
            self.lasting.append(FilterResult(node_resources.NAME, nodes.allocatable(resource) >= amount, why))
        # Moves could make room for it on these.
        self.nodes = passing(among, self.lasting) & ~self.fits
        self.ruled_out = nodes.none.copy()  # A search marks the nodes where a pod that must leave cannot.

    @cached_property
    def share(self) -> Floats:
        """Return for each node the largest part of a request that it lacks."""
        share: Floats = np.max([self.lack[resource] / amount for resource, amount in self.wanted.items()], axis=0)
        return share

    def _beyond_room(self, result: FilterResult) -> FilterResult:
        """A node that keeps room for a nominated pod may only lack more."""
        return result._replace(allowed=result.allowed | (self.share > 0)) if result.plugin == NOMINATED_PODS else result

    def lack_on(self, node: int) -> Resources:
        return {resource: int(lack[node]) for resource, lack in self.lack.items() if lack[node] > 0}

    @cached_property
    def conflicts(self) -> list[FilterResult]:
        """Return the host ports and anti-affinity terms that keep it off some node."""
        return [result for result in self.filters if result.held_by and not result.allowed.all()]

    @cached_property
    def fewest_conflicts(self) -> Ints:
        """Return for each node how many pods must leave at least."""
        counts = (result.held_by.numbers for result in self.conflicts if result.held_by)
        return reduce(np.maximum, counts, self._state.nodes.zeros())

    def must_leave(self, node: int) -> list[Pod]:
        """Return the pods that conflict with it on this node. For a term over zones, they may be on other nodes."""
        holders = (result.held_by for result in self.conflicts if not result.allowed[node])
        pods = {pod.key: pod for each in holders if each for pod in each.pods(node)}
        return [pods[key] for key in sorted(pods)]

    def lack_without(self, node: int, pods: Sequence[Pod]) -> Resources:
        here = [pod for pod in pods if self._state.position(pod) == node]
        left = ((name, lack - sum(pod.holds(name) for pod in here)) for name, lack in self.lack_on(node).items())
        return {name: lack for name, lack in left if lack > 0}


def largest_first(pods: Sequence[Pod], lack: Resources) -> list[Pod]:
    """Return those of the pods that hold any of what is lacking."""
    sizes = ((sum(pod.holds(name) / amount for name, amount in lack.items()), pod) for pod in pods)
    return [pod for size, pod in sorted(sizes, key=lambda each: (-each[0], each[1].key)) if size]


class Covers:
    """Iterating gives the sets of exactly `size` pods that free what is lacking, with the largest pods first."""

    def __init__(self, pods: Sequence[Pod], lack: Resources, size: int) -> None:
        self._pods = pods
        self._columns = [[pod.holds(name) for pod in pods] for name in lack]
        self._lack = list(lack.values())
        self._size = size
        self._tries = 0

    def __iter__(self) -> Iterator[tuple[Pod, ...]]:
        return self._from(0, self._lack, self._size)

    @property
    def is_cut_short(self) -> bool:
        return self._tries > _MOST_PARTIAL_SETS

    def _from(self, start: int, lack: list[int], size: int) -> Iterator[tuple[Pod, ...]]:
        if all(amount <= 0 for amount in lack):
            if size == 0:
                yield ()
            return
        for index in range(start, len(self._pods)):
            self._tries += 1
            most = (sum(nlargest(size, column[index:])) for column in self._columns)
            if self.is_cut_short or any(freed < amount for freed, amount in zip(most, lack, strict=True)):
                return
            pod = self._pods[index]
            helps = any(amount > 0 and column[index] for amount, column in zip(lack, self._columns, strict=True))
            if helps and not (index > start and _are_alike(pod, self._pods[index - 1])):
                left = [amount - column[index] for amount, column in zip(lack, self._columns, strict=True)]
                yield from ((pod, *rest) for rest in self._from(index + 1, left, size - 1))


def _are_alike(one: Pod, other: Pod) -> bool:
    return (one.held, one.labels, one.claim_volumes) == (other.held, other.labels, other.claim_volumes)
