"""Whether a replacement that fits nowhere might push other pods out. Errs toward yes."""

from collections.abc import Iterator

import numpy as np

from resettle.model.pods import Pod
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.plugins.pod_topology_spread import configured_constraints
from resettle.scheduler.scheduler import Scheduler, passing
from resettle.scheduler.terms import Terms

_BETWEEN_PODS = ("InterPodAffinity", "PodTopologySpread")
_ABOUT_ROOM = ("NodeResourcesFit", "NodePorts", "NodeVolumeLimits", "VolumeRestrictions")


def possible_victim(scheduler: Scheduler, pod: Pod, checks: list[FilterResult]) -> Pod | None:
    state, priority = scheduler.state, pod.shape.priority
    if pod.shape.spec.preemption_policy == "Never":
        return None
    if not any(pods and shape.priority < priority for shape, pods in state.by_shape.items()):
        return None
    lasting = [c for c in checks if c.plugin not in _BETWEEN_PODS and not (c.local and c.plugin in _ABOUT_ROOM)]
    welcome = passing(state.nodes.all, [check for check in checks if check.plugin in _BETWEEN_PODS])
    for node in np.flatnonzero(passing(state.nodes.all, lasting)).tolist():
        lower = sorted((p for p in state.on_node[node].values() if p.shape.priority < priority), key=lambda p: p.key)
        if not lower or not _frees_enough(scheduler, pod, node, lower):
            continue
        if victim := lower[0] if welcome[node] else next(_in_the_way(scheduler, pod, lower), None):
            return victim
    return None


def _frees_enough(scheduler: Scheduler, pod: Pod, node: int, victims: list[Pod]) -> bool:
    return all(
        wanted - sum(victim.held.requests.get(resource, 0) for victim in victims)
        <= scheduler.nodes.allocatable(resource)[node] - scheduler.state.requested[resource][node]
        for resource, wanted in pod.shape.requests.items()
        if wanted
    )


def _in_the_way(scheduler: Scheduler, pod: Pod, others: list[Pod]) -> Iterator[Pod]:
    terms = scheduler.state.part(Terms)
    spread = configured_constraints(scheduler.state, pod, scheduler.profile(pod))
    for other in others:
        counted = other.namespace == pod.namespace and any(c.hard and c.selector.matches(other.labels) for c in spread)
        pairs = [*((term, other) for term in pod.shape.terms), *((term, pod) for term in other.shape.terms)]
        if counted or any(term.anti and not term.weight and terms.matches(term, target) for term, target in pairs):
            yield other
