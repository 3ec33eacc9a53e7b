"""Pods that wait for a node. They are ahead in the scheduler's queue, and can take what an eviction frees."""

from collections import defaultdict
from functools import cached_property

from msgspec.structs import replace

from resettle.model.pods import Pod
from resettle.scheduler.arrays import Mask
from resettle.scheduler.plugins.pod_topology_spread import configured_constraints
from resettle.scheduler.scheduler import Scheduler, passing
from resettle.scheduler.terms import Terms

# More than a node holds.
_MOST_RIVALS = 250


def watches(scheduler: Scheduler, pod: Pod, other: Pod) -> bool:
    """Whether an affinity term or a spread constraint of `pod` counts `other`."""
    if any(scheduler.state.part(Terms).matches(term, other) for term in pod.shape.terms):
        return True
    if pod.namespace != other.namespace:
        return False
    constraints = configured_constraints(scheduler.state, pod, scheduler.profile(pod))
    return any(constraint.selector.matches(other.labels) for constraint in constraints)


class Waiters:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler, self._state = scheduler, scheduler.state
        # Those that fit, or that a move may have let fit. The rest need no second look.
        self._awake: set[int] | None = None

    @cached_property
    def groups(self) -> list[list[Pod]]:
        """Pods that schedule alike. A nominated pod is left to the scheduler's own filter."""
        groups = defaultdict(list)
        for pod in sorted((pod for pod in self._state.snapshot.pods.values() if not pod.node), key=lambda pod: pod.key):
            if pod.active and not pod.nominated and not pod.shape.spec.scheduling_gates:
                groups[pod.shape, pod.labels, pod.claim_volumes].append(pod)
        return sorted(groups.values(), key=lambda pods: -pods[0].shape.priority)

    def rivals(self, original: Pod, wanted: Mask, carefree: bool) -> list[Pod]:
        """Those that would fit with the original out of the state, placed on the `wanted` nodes where they can be.

        `carefree` says that any wanted node will do, so that it is enough if the rivals cannot fill them all.
        """
        related = {index for index, pods in enumerate(self.groups) if self._is_related(pods[0], original)}
        near = {index for index, pods in enumerate(self.groups) if self._fits_source(pods[0], original)}
        asked = range(len(self.groups)) if self._awake is None else sorted(self._awake | related | near)
        self._awake = (self._awake or set()) | related
        if carefree and not related and sum(len(self.groups[index]) for index in asked) < wanted.sum():
            self._awake.update(asked)
            return []
        placed: list[Pod] = []
        for index in asked:
            for pod in self.groups[index]:
                feasible = passing(self._state.nodes.all, self._scheduler.filter(pod))
                if not feasible.any() or len(placed) == _MOST_RIVALS:
                    break
                self._awake.add(index)
                node = int((feasible & wanted if (feasible & wanted).any() else feasible).argmax())
                placed.append(replace(pod, node=self._state.nodes.names[node]))
                self._state.add(placed[-1])
        for pod in placed:
            self._state.remove(pod)
        return placed

    def _is_related(self, pod: Pod, original: Pod) -> bool:
        if pod.claim_volumes and not set(pod.claims).isdisjoint(original.claims):
            return True
        return watches(self._scheduler, pod, original) or watches(self._scheduler, original, pod)

    def _fits_source(self, pod: Pod, original: Pod) -> bool:
        state, node = self._state, self._state.position(original)
        requests = pod.shape.requests.items()
        return all(n <= state.nodes.allocatable(name)[node] - state.requested[name][node] for name, n in requests if n)
