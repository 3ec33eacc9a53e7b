"""Nodes that the scheduler would accept, although the replacement might not start there, or would join all the others.

No strategy asks about these, so they hold under every policy.
"""

from collections import Counter
from collections.abc import Iterator

from resettle.model.meta import HOSTNAME
from resettle.model.pods import Pod
from resettle.model.selectors import Requirement
from resettle.planning.budget_health import is_healthy
from resettle.planning.simulation import Simulation
from resettle.planning.workload_pods import WorkloadPods
from resettle.scheduler.arrays import Mask
from resettle.scheduler.nodes import Topology
from resettle.scheduler.parts import kept
from resettle.scheduler.plugins.image_locality import nodes_with_image, with_tag
from resettle.scheduler.terms import Terms
from resettle.strategies.replicas import Replicas, owner_key

_OS = "kubernetes.io/os"
# An image is built for certain values of these labels. Each has the value that a node without it is taken to have.
_PLATFORM_LABELS = {_OS: "linux", "kubernetes.io/arch": "amd64", "node.kubernetes.io/windows-build": ""}


def unable_to_start(
    simulation: Simulation, original: Pod, replacement: Pod, surges: bool
) -> Iterator[tuple[str, Mask]]:
    """Yield each cause for which the kubelet might not start the replacement, with the nodes that have it."""
    workload = simulation.workloads.of(original)
    for label, topology in simulation.part(_mixed_platforms).items():
        # Many images are built for several architectures, and a surge finds that out at no cost.
        may_try = label != _OS and (surges or simulation.spec.allow_unpredictable)
        if not may_try:
            proven = topology.per_domain(_nodes_running(simulation, workload, original))[topology.codes] > 0
            proven |= topology.accepted(Requirement(label, "In", _values_asked_for(replacement, label)))
            yield f"another {label} than its pods run on", ~proven
    for name, image in replacement.shape.spec.images_never_pulled:
        has_image = nodes_with_image(simulation.scheduler.state, _spellings(image))
        # A node lists only its largest images, so a running replica is proof too.
        if image in original.shape.images + original.shape.volume_images:
            has_image = has_image | _nodes_running(simulation, workload, original)
        yield f"lacks the image of {name}, which has the pull policy Never", ~has_image


@kept
def _mixed_platforms(simulation: Simulation) -> dict[str, Topology]:
    """Return the platform labels in which the nodes differ."""
    nodes = simulation.scheduler.nodes.objects
    found = {}
    for label, usual in _PLATFORM_LABELS.items():
        topology = Topology.of([node.metadata.labels.get(label, usual) for node in nodes])
        if len(topology.domains) > 1:
            found[label] = topology
    return found


def _values_asked_for(pod: Pod, label: str) -> tuple[str, ...]:
    """A pod that names a value in its node affinity says itself that it can run there."""
    required = [term for selector in pod.shape.required_nodes for term in selector.node_selector_terms]
    preferred = [each.preference for each in pod.shape.preferred_nodes]
    expressions = (each for term in required + preferred for each in term.match_expressions)
    return tuple(value for each in expressions if (each.key, each.operator) == (label, "In") for value in each.values)


def _nodes_running(simulation: Simulation, workload: WorkloadPods, original: Pod) -> Mask:
    """Return the original's node, and those where a replica with the same images is Ready."""
    nodes = simulation.scheduler.nodes
    alike = (pod for pod in workload.pods if pod.shape.images == original.shape.images)
    names = {original.node, *(pod.node for pod in alike if is_healthy(simulation.snapshot, pod))}
    return nodes.only(nodes.index[name] for name in names)


def _spellings(image: str) -> list[str]:
    """A container runtime lists an image under its full name, and one with a digest without its tag."""
    name, has_digest, digest = image.partition("@")
    name = with_tag(name)
    if has_digest:
        name = f"{name.rpartition(':')[0]}@{digest}"
    return [name, f"docker.io/{name}", f"docker.io/library/{name.removeprefix('docker.io/')}"]


def gathering(simulation: Simulation, original: Pod, replacement: Pod) -> Mask | None:
    """Return the node that would have all of the workload's replicas. Call it with the original off its node."""
    owner = owner_key(original)
    if owner is None or original.owner_kind == "Job":
        return None
    state = simulation.scheduler.state
    others = state.part(Replicas).of[owner].counts
    workload = simulation.workloads.of(original)
    if len(others) > 1 and workload.unavailable:
        # A replica that does not serve would not keep the workload up.
        down = Counter(state.position(pod) for pod in workload.unavailable.values() if pod.key in state.pods)
        others = Counter(others) - down
    if len(others) != 1:
        return None
    (node,) = others
    source = state.position(original)
    if node == source or _affinity_asks_for(simulation, replacement, source, node):
        return None
    if simulation.spec.allow_downtime and _began_on_one_node(simulation, workload, original):
        return None
    return state.nodes.only([node])


def _affinity_asks_for(simulation: Simulation, pod: Pod, source: int, node: int) -> bool:
    """A term that is met on the source too, as by a DaemonSet's pod, gives no reason to move."""
    terms = simulation.scheduler.state.part(Terms)
    to_a_node = (term for term in pod.shape.terms if not term.anti and term.topology_key == HOSTNAME)
    met_on = (terms.matched(term).active.counts for term in to_a_node)
    return any(node in nodes and source not in nodes for nodes in met_on)


def _began_on_one_node(simulation: Simulation, workload: WorkloadPods, original: Pod) -> bool:
    """Replicas that one node had before the run are no more at risk on another."""
    nodes = Counter(pod.node for pod in workload.pods)
    for moved, landed in simulation.history.moved:
        if moved.owner == original.owner and moved.namespace == original.namespace:
            nodes[moved.node] += 1
            nodes[landed] -= 1
    return len(+nodes) == 1
