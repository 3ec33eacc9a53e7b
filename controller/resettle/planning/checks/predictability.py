"""What the model cannot follow, such as the devices that DRA allocates. When in doubt, the pod stays."""

from collections.abc import Iterator

from resettle.model import known_keys
from resettle.model.known_keys import Meaning, On
from resettle.model.pods import Pod
from resettle.planning.checks.candidate import Candidate
from resettle.planning.refusal import Fact, ObjectRef, Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.policy.drain import Flag
from resettle.scheduler.claims import claims_of
from resettle.scheduler.indexes import pods_that
from resettle.scheduler.plugins import volume_binding

# Every DeviceClass can be asked for as an extended resource of such a name.
_DEVICE_CLASS_PREFIX = "deviceclass.resource.kubernetes.io/"
IN_POD_GROUP = "the scheduler places it with its pod group, which resettle does not model."
HAS_DEVICE_CLAIMS = "resettle cannot tell where its device claims can be met."


def objects_are_readable(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """The part of an object that could not be read may be the one that protects the pod."""
    unreadable = simulation.snapshot.unreadable
    if not unreadable:
        return None
    for needed in _objects_that_matter(candidate, simulation):
        if problem := unreadable.get((needed.kind, needed.key)):
            template = "{object.kind} {object.key} could not be understood ({problem})."
            return refuse("Unpredictable", Remedy.REPAIR_OBJECT, template, object=needed, problem=problem)
    return None


def claims_can_be_followed(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """Only the volume behind a claim tells which nodes its data can reach."""
    for key, claim in claims_of(simulation.snapshot, candidate.replacement):
        if problem := volume_binding.problem(simulation.snapshot, key, claim):
            return refuse(
                "Unpredictable",
                Remedy.REPAIR_OBJECT,
                "there is no telling where its data is, since {problem}.",
                problem=problem,
                claim=ObjectRef.of_key("PersistentVolumeClaim", key),
            )
    return None


def template_names_no_node(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """A pod that is created with a nodeName never meets the scheduler."""
    pod_template = candidate.owner.spec.template if candidate.owner else None
    if pod_template is None or not pod_template.spec.node_name:
        return None
    return refuse(
        "WouldReturn",
        Remedy.REMOVE_NODE_NAME,
        "its owner's template sets nodeName: {node}, which bypasses the scheduler.",
        node=ObjectRef("Node", pod_template.spec.node_name),
    )


def scheduling_can_be_modelled(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """Other controllers decide when a gate opens, when a pod is handed over, and where a group goes."""
    spec = candidate.replacement.shape.spec
    if spec.scheduling_gates:
        return refuse("Unpredictable", Remedy.REMOVE_GATE, "its replacement would wait behind a scheduling gate.")
    if candidate.pod.shape.spec.eviction_responders:
        template = "it has evictionResponders, which expect to be asked first, and the Eviction API would pass them by."
        return refuse("Unpredictable", Remedy.REQUEST_EVICTION, template)
    if _gets_a_node_of_its_own(candidate, simulation):
        return refuse("Unpredictable", Remedy.NONE, "Fargate would make a new node for its replacement.")
    if queued := known_keys.find(On.LABEL, Meaning.QUEUED, candidate.replacement.labels):
        template = "Kueue would hold its replacement back until its queue has quota ({label})."
        return unless_allowed(simulation, template, label=queued.pattern)
    if spec.in_group:
        return unless_allowed(simulation, IN_POD_GROUP)
    return None


def _gets_a_node_of_its_own(candidate: Candidate, simulation: Simulation) -> bool:
    by_scheduler = known_keys.meanings(On.SCHEDULER_NAME, candidate.replacement.shape.scheduler_name)
    return Meaning.MADE_FOR_ONE_POD in by_scheduler or simulation.snapshot.nodes[candidate.pod.node].made_for_one_pod


def unless_allowed(simulation: Simulation, template: str, **facts: Fact) -> Refusal | None:
    """A refusal that `allowUnpredictable` lifts."""
    if simulation.spec.allow_unpredictable:
        return None
    refusal = refuse("Unpredictable", Remedy.ALLOW_UNPREDICTABLE, template, **facts)
    return refusal.lifted_by("allowUnpredictable", True).in_drain_lifted_by(Flag.ALLOW_UNPREDICTABLE)


def _objects_that_matter(candidate: Candidate, simulation: Simulation) -> Iterator[ObjectRef]:
    pod = candidate.pod
    yield ObjectRef.of_pod(pod)
    yield ObjectRef("Node", pod.node)
    yield ObjectRef("Namespace", pod.namespace)
    above = candidate.owner.metadata.controller if candidate.owner else None
    for owner in (pod.owner, above):
        if owner:
            yield ObjectRef(owner.kind, owner.name, pod.namespace)
    for key, claim in claims_of(simulation.snapshot, pod):
        yield ObjectRef.of_key("PersistentVolumeClaim", key)
        if claim:
            yield ObjectRef("PersistentVolume", claim.spec.volume_name)
            yield ObjectRef("StorageClass", claim.storage_class)


def devices_can_be_modelled(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """A pod gets a device by a claim, or by an extended resource that DRA serves on some nodes."""
    nodes = simulation.scheduler.nodes
    requested = _extended_resources(candidate.replacement)
    served = [name for name in requested if name in simulation.part(_served_by_dra)]
    for resource in served:
        # With no node to choose from, not even a guess can be made.
        if not nodes.allocatable(resource).any():
            template = "DRA serves its {resource}, and resettle cannot tell where a device is free."
            return refuse("Unpredictable", Remedy.MOVE_BY_HAND, template, resource=resource)
    if served:
        template = "DRA serves {resource} on some nodes, and resettle cannot tell where a device is free."
        return unless_allowed(simulation, template, resource=served[0])
    if candidate.replacement.shape.spec.resource_claims or candidate.pod.has_device_claims:
        return unless_allowed(simulation, HAS_DEVICE_CLAIMS)
    return None


def _extended_resources(pod: Pod) -> list[str]:
    return sorted(name for name, wanted in pod.shape.requests.items() if wanted and "/" in name)


def _has_extended_resources(pod: Pod) -> bool:
    return bool(_extended_resources(pod))


def _served_by_dra(simulation: Simulation) -> set[str]:
    """Only the pods that have such a device show it: their status says so, and their node does not list it."""
    nodes = simulation.scheduler.nodes
    served = set()
    for pod in pods_that(simulation.scheduler.state, _has_extended_resources):
        for resource in _extended_resources(pod):
            is_listed = pod.node in nodes.index and nodes.allocatable(resource)[nodes.index[pod.node]] > 0
            if is_listed or resource in served:
                continue
            if resource.startswith(_DEVICE_CLASS_PREFIX) or pod.status.extended_resource_claim_status:
                served.add(resource)
    return served
