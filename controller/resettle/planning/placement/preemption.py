"""Whether a replacement that fits nowhere might push other pods out. Errs toward yes."""

import numpy as np

from resettle.model.pods import Pod
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.plugins.pod_topology_spread import configured_constraints
from resettle.scheduler.scheduler import Scheduler, passing
from resettle.scheduler.terms import Terms

# The filters whose answer can change when pods leave a node.
ROOM_PLUGINS = ("NodeResourcesFit", "NodePorts", "NodeVolumeLimits", "VolumeRestrictions")
_INTER_POD_PLUGINS = ("InterPodAffinity", "PodTopologySpread")


def possible_victim(scheduler: Scheduler, pod: Pod, filters: list[FilterResult]) -> Pod | None:
    state = scheduler.state
    priority = pod.shape.priority
    if pod.shape.spec.preemption_policy == "Never":
        return None
    if not any(pods and shape.priority < priority for shape, pods in state.by_shape.items()):
        return None
    reachable = passing(state.nodes.all, [result for result in filters if not _preemption_could_lift(result)])
    only_lacks_room = passing(state.nodes.all, [result for result in filters if result.plugin in _INTER_POD_PLUGINS])
    for node in np.flatnonzero(reachable).tolist():
        lower = [other for other in state.on_node[node].values() if other.shape.priority < priority]
        if not lower or not _frees_enough(scheduler, pod, node, lower):
            continue
        lower.sort(key=lambda other: other.key)
        if only_lacks_room[node]:
            return lower[0]
        if victim := _first_in_the_way(scheduler, pod, lower):
            return victim
    return None


def _preemption_could_lift(result: FilterResult) -> bool:
    return result.plugin in _INTER_POD_PLUGINS or (result.local and result.plugin in ROOM_PLUGINS)


def _frees_enough(scheduler: Scheduler, pod: Pod, node: int, victims: list[Pod]) -> bool:
    for resource, wanted in pod.shape.requests.items():
        if not wanted:
            continue
        freed = sum(victim.held.requests.get(resource, 0) for victim in victims)
        if wanted - freed > scheduler.state.free(resource, node):
            return False
    return True


def _first_in_the_way(scheduler: Scheduler, pod: Pod, others: list[Pod]) -> Pod | None:
    """The first that keeps the pod away by a hard spread constraint or by required anti-affinity."""
    constraints = configured_constraints(scheduler.state, pod, scheduler.profile(pod))
    for other in others:
        is_counted = any(each.hard and each.selector.matches(other.labels) for each in constraints)
        if is_counted and other.namespace == pod.namespace:
            return other
        if _repels(scheduler, pod, other) or _repels(scheduler, other, pod):
            return other
    return None


def _repels(scheduler: Scheduler, pod: Pod, other: Pod) -> bool:
    terms = scheduler.state.part(Terms)
    return any(term.anti and not term.weight and terms.matches(term, other) for term in pod.shape.terms)
