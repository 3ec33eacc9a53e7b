"""Whether a node autoscaler could help a pod that fits nowhere."""

from resettle.model.meta import HOSTNAME
from resettle.model.pods import Pod
from resettle.model.selectors import NodeSelector
from resettle.planning.placement.pending_pods import PendingPods
from resettle.planning.placement.preemption import possible_victim
from resettle.planning.simulation import Simulation
from resettle.scheduler.arrays import Mask
from resettle.scheduler.claims import bound_volumes
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.plugins.inter_pod_affinity import required_affinity
from resettle.scheduler.scheduler import Scheduler, passing


def could_help(scheduler: Scheduler, pod: Pod, filters: list[FilterResult], allowed: Mask) -> bool:
    """Autoscalers add nodes like those that exist, so one of those must suit the pod if it were empty."""
    if _needs_an_existing_node(scheduler, pod):
        return False
    suitable = passing(allowed, [result for result in filters if not result.local])
    for resource, wanted in pod.shape.requests.items():
        room = scheduler.nodes.allocatable(resource) - _daemon_requests(scheduler, suitable, resource)
        suitable &= room >= wanted
    # The scheduler would preempt long before a node came.
    return bool(suitable.any()) and possible_victim(scheduler, pod, filters) is None


def pod_waiting_for_new_node(simulation: Simulation) -> Pod | None:
    scheduler = simulation.scheduler
    for pods in simulation.part(PendingPods).groups:
        if could_help(scheduler, pods[0], scheduler.filter(pods[0]), scheduler.nodes.all):
            return pods[0]
    return None


def _needs_an_existing_node(scheduler: Scheduler, pod: Pod) -> bool:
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
    return sum(pod.held.requests.get(resource, 0) for pod in pods if pod.belongs_to_node)
