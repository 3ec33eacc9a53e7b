"""Whether a node autoscaler could help a pod that fits nowhere."""

from enum import Enum, auto

import numpy as np
from msgspec.structs import replace

from resettle.model.meta import HOSTNAME, LEGACY_REGION, LEGACY_ZONE, REGION, ZONE, Labels
from resettle.model.nodes import Node
from resettle.model.pods import Pod
from resettle.model.selectors import NodeSelector, Selector
from resettle.model.taints import CORDON, Taint
from resettle.planning.placement.pending_pods import PendingPods
from resettle.planning.placement.preemption import possible_victim
from resettle.planning.rules import Rule
from resettle.planning.simulation import Simulation
from resettle.scheduler.arrays import Mask
from resettle.scheduler.claims import bound_volumes
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.nodes import Nodes
from resettle.scheduler.plugins import node_affinity
from resettle.scheduler.plugins.inter_pod_affinity import required_affinity
from resettle.scheduler.plugins.taint_toleration import Taints, untolerated
from resettle.scheduler.scheduler import NODE_FILTERS, Scheduler, passing
from resettle.strategies.node_taints import NodeTaintsStrategy

# A pool that takes another's place keeps these. Any other label may be the very one that names the old pool.
_LASTING_LABELS = (ZONE, REGION, LEGACY_ZONE, LEGACY_REGION, "kubernetes.io/os", "kubernetes.io/arch")


class Help(Enum):
    YES = auto()
    NO = auto()
    # A node of a pool that has none yet would do, if it had the labels that the pod selects.
    WITH_LABELS = auto()
    # The same, if the pool reached the zone of the pod's volume.
    WITH_EVERY_ZONE = auto()


def new_node_for(
    simulation: Simulation, pod: Pod, filters: list[FilterResult], allowed: Mask, rule: Rule | None = None
) -> Help:
    """A new node may be like one of `allowed`. `rule` is the one that the pod would move for, unless it is Pending."""
    scheduler = simulation.scheduler
    if _needs_an_existing_node(scheduler, pod):
        return Help.NO
    lasting = [result for result in filters if not result.local]
    # Autoscalers add nodes like those that exist, so one of those would suit the pod if it were empty.
    if _any_is_large_enough(scheduler, pod, passing(allowed, lasting)):
        found = Help.YES
    else:
        found = _from_a_new_pool(simulation, pod, lasting, rule)
    # The scheduler would preempt long before a node came.
    return Help.NO if found is Help.NO or possible_victim(scheduler, pod, filters) else found


def pod_waiting_for_new_node(simulation: Simulation) -> Pod | None:
    for pods in simulation.part(PendingPods).groups:
        if pods[0].nominated:
            continue
        tried = set()
        for pod in pods:
            if pod.labels in tried:
                continue
            tried.add(pod.labels)
            filters = simulation.scheduler.filter(pod)
            if new_node_for(simulation, pod, filters, simulation.scheduler.nodes.all) is Help.YES:
                return pod
            # Other labels can only rule more nodes out. That makes a new node of use only if this pod could preempt.
            has_label_rules = any(result.by_labels for result in filters)
            if not has_label_rules and not possible_victim(simulation.scheduler, pod, filters):
                break
    return None


def _from_a_new_pool(simulation: Simulation, pod: Pod, filters: list[FilterResult], rule: Rule | None) -> Help:
    """A pool that is being left is taken to be followed by one like it, without the taint."""
    scheduler = simulation.scheduler
    rules = [rule] if rule else list(simulation.rules)
    rules = [each for each in rules if _taints_left_for(each) and _expects_new_pool(scheduler, pod, each)]
    taints = {taint for each in rules for taint in _taints_left_for(each)}
    old = _tainted_only_with(scheduler.nodes, pod, taints)
    old = passing(old, [result for result in filters if result.plugin not in NODE_FILTERS])
    if not _any_is_large_enough(scheduler, pod, old):
        return Help.NO

    settings = simulation.spec.autoscaler
    for destinations in [each.destination_labels for each in rules]:
        labels = {**_plain_labels(destinations), **settings.node_labels}
        new = Nodes(_successor(scheduler.nodes.objects[node], labels) for node in np.flatnonzero(old))
        suitable = old.copy()
        suitable[old] = node_affinity.required(new, pod.shape.required_nodes) & new.matching(destinations)
        if _any_is_large_enough(scheduler, pod, suitable):
            needs_consent = rule is not None and not settings.every_zone and _has_zonal_volume(scheduler, pod)
            return Help.WITH_EVERY_ZONE if needs_consent else Help.YES
    return Help.WITH_LABELS


def _expects_new_pool(scheduler: Scheduler, pod: Pod, rule: Rule) -> bool:
    """A taint that the policy does not name may mark a node that nothing replaces, unless it leaves no node open."""
    is_open = scheduler.state.part(Taints).allowed(pod.shape.tolerations) & ~scheduler.nodes.cordoned
    return bool(rule.strategy.settings.include) or not is_open.any()


def _has_zonal_volume(scheduler: Scheduler, pod: Pod) -> bool:
    volumes = (volume for _, volume in bound_volumes(scheduler.state.snapshot, pod))
    zone_labels = {ZONE, LEGACY_ZONE}
    return any(each.spec.node_affinity.required or zone_labels & each.metadata.labels.keys() for each in volumes)


def _taints_left_for(rule: Rule) -> list[Taint]:
    return rule.strategy.taints if isinstance(rule.strategy, NodeTaintsStrategy) else []


def _tainted_only_with(nodes: Nodes, pod: Pod, taints: set[Taint]) -> Mask:
    """The nodes that keep the pod away by these taints, and by no other but a cordon."""
    left = nodes.cordoned.copy() if CORDON in taints else nodes.none.copy()
    barred = nodes.none.copy()
    for taint, positions in nodes.tainted.items():
        if taint.effect == "PreferNoSchedule" or not untolerated(taint, pod.shape.tolerations):
            continue
        if taint in taints:
            left[positions] = True
        elif taint != CORDON:
            barred[positions] = True
    return left & ~barred


def _plain_labels(selector: Selector) -> dict[str, str]:
    """scope.destinations tells what the new nodes are like."""
    return {each.key: each.values[0] for each in selector.requirements if each.operator == "In"}


def _successor(node: Node, labels: Labels) -> Node:
    lasting = {key: value for key, value in node.metadata.labels.items() if key in _LASTING_LABELS}
    return replace(node, metadata=replace(node.metadata, labels={**lasting, **labels}))


def _any_is_large_enough(scheduler: Scheduler, pod: Pod, among: Mask) -> bool:
    for resource, wanted in pod.shape.requests.items():
        room = scheduler.nodes.allocatable(resource) - _daemon_requests(scheduler, among, resource)
        among = among & (room >= wanted)
    return bool(among.any())


def _needs_an_existing_node(scheduler: Scheduler, pod: Pod) -> bool:
    if any(pod.shape.spec.images_never_pulled):
        return True
    for _, volume in bound_volumes(scheduler.state.snapshot, pod):
        if volume.on_a_node_disk or _names_nodes(volume.spec.node_affinity.required):
            return True
    if any(_names_nodes(selector) for selector in pod.shape.required_nodes):
        return True
    return any(term.topology_key == HOSTNAME for term in required_affinity(pod.shape))


def _names_nodes(selector: NodeSelector | None) -> bool:
    if selector is None:
        return False
    for term in selector.node_selector_terms:
        if term.match_fields or any(each.key == HOSTNAME and each.operator == "In" for each in term.match_expressions):
            return True
    return False


def _daemon_requests(scheduler: Scheduler, among: Mask, resource: str) -> int:
    """What the pods that come with a node take from the first of these."""
    pods = scheduler.state.on_node[int(among.argmax())].values()
    return sum(pod.held.requests.get(resource, 0) for pod in pods if pod.belongs_to_node and not pod.is_balloon)
