"""Whether a node autoscaler could help a replacement that fits nowhere."""

from resettle.model.meta import HOSTNAME
from resettle.model.pods import Pod
from resettle.model.selectors import NodeSelector
from resettle.planning.preemption import possible_victim
from resettle.scheduler.arrays import Mask
from resettle.scheduler.claims import bound_volumes
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.plugins.inter_pod_affinity import required_affinity
from resettle.scheduler.scheduler import Scheduler, passing


def _names_nodes(selector: NodeSelector | None) -> bool:
    terms = selector.node_selector_terms if selector else ()
    return any(
        t.match_fields or any(r.key == HOSTNAME and r.operator == "In" for r in t.match_expressions) for t in terms
    )


def could_help(scheduler: Scheduler, replacement: Pod, checks: list[FilterResult], allowed: Mask) -> bool:
    """Autoscalers add nodes like those that exist, so one of those must suit the pod if it were empty."""
    shape, nodes = replacement.shape, scheduler.nodes
    volumes = [volume for _, volume in bound_volumes(scheduler.state.snapshot, replacement)]
    if any(volume.on_a_node_disk or _names_nodes(volume.spec.node_affinity.required) for volume in volumes):
        return False
    if any(map(_names_nodes, shape.required_nodes)) or any(
        t.topology_key == HOSTNAME for t in required_affinity(shape)
    ):
        return False
    models = passing(allowed, [check for check in checks if not check.local])
    for resource, wanted in shape.requests.items():
        models &= nodes.allocatable(resource) - _daemons(scheduler, models, resource) >= wanted
    return bool(models.any()) and possible_victim(scheduler, replacement, checks) is None


def _daemons(scheduler: Scheduler, among: Mask, resource: str) -> int:
    """What the pods that come with a node take from the first of these."""
    pods = scheduler.state.on_node[int(among.argmax())].values()
    return sum(pod.held.requests.get(resource, 0) for pod in pods if pod.belongs_to_node)
