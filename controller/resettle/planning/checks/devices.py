"""Devices that DRA allocates. resettle reads no ResourceSlice, so it cannot tell where one is free."""

from resettle.model.pods import Pod
from resettle.planning.checks.candidate import Candidate
from resettle.planning.checks.predictability import unless_allowed
from resettle.planning.refusal import Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.scheduler.indexes import pods_that

# Every DeviceClass can be asked for as an extended resource of such a name.
_DEVICE_CLASS_PREFIX = "deviceclass.resource.kubernetes.io/"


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
        return unless_allowed(simulation, "resettle cannot tell where its device claims can be met.")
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
