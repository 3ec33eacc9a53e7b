"""Pods that their volumes pin in place."""

from resettle.planning.checks.candidate import Candidate
from resettle.planning.checks.new_node import for_every_zone, new_node_would_help
from resettle.planning.placement.autoscaler import Help
from resettle.planning.refusal import Fact, ObjectRef, Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.scheduler.arrays import Mask
from resettle.scheduler.claims import ClaimUsers, bound_volumes
from resettle.scheduler.nodes import Nodes
from resettle.scheduler.reach import Reach, describe_location, describe_reach, reaches
from resettle.scheduler.state import State


def volumes_reach_a_better_node(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """Its volumes' node affinity and zones must allow a better node.

    This comes before the budget: no change to a budget would free a pod whose data cannot follow it.
    """
    if not candidate.replacement.has_volumes:
        return None
    wanted = candidate.nodes.mending & simulation.scheduler.eligible(candidate.replacement)
    refusal = out_of_reach(candidate, simulation, wanted)
    if refusal is None or not simulation.spec.autoscaler.enabled:
        return refusal
    # An autoscaler may add a node in the volume's zone.
    found = new_node_would_help(candidate, simulation)
    if found is Help.YES:
        return None
    return for_every_zone(refusal) if found is Help.WITH_EVERY_ZONE else refusal


def volumes_can_change_node(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """The scheduler cannot see these ties. It would place the pod elsewhere, and the data would not be there."""
    if not candidate.replacement.has_volumes:
        return None
    state = simulation.scheduler.state
    return _shared_claim(state, candidate) or _host_directory(state, candidate) or _inline_disk(candidate)


def renewal_stays_with_its_volumes(candidate: Candidate, simulation: Simulation) -> Refusal | None:
    """A pod with such a tie can still be renewed, if its replacement is sure to land on the same node."""
    move = candidate.move
    if move.to == candidate.pod.node and not move.alternatives:
        return None
    return volumes_can_change_node(candidate, simulation)


def out_of_reach(candidate: Candidate, simulation: Simulation, wanted: Mask) -> Refusal | None:
    """Names the volume that rules out the last of the wanted nodes."""
    state = simulation.scheduler.state
    source = state.position(candidate.pod)
    reachable = state.nodes.all
    for reach in reaches(state, candidate.replacement):
        reachable = reachable & reach.nodes
        if (reachable & wanted).any():
            continue
        # With no node wanted the volume is not to blame, unless it would hold the pod whatever nodes were added.
        if wanted.any() or (reach.volume.on_a_node_disk and _reaches_no_other_node(reachable, source)):
            return _pinned_by(reach, state.nodes, wanted)
    return None


def _reaches_no_other_node(reachable: Mask, source: int) -> bool:
    if reachable.all():
        return False  # In a cluster of one node, that proves no tie to it.
    others = reachable.copy()
    others[source] = False
    return not others.any()


def _pinned_by(reach: Reach, nodes: Nodes, wanted: Mask) -> Refusal:
    template = "its claim {claim} is bound to {volume}, which exists {reach}. "
    facts: dict[str, Fact] = {
        "claim": ObjectRef.of_key("PersistentVolumeClaim", reach.claim.metadata.key),
        "volume": ObjectRef("PersistentVolume", reach.volume.name),
        "reach": describe_reach(nodes, reach),
    }
    if not wanted.any():
        return refuse("PinnedByVolume", Remedy.MOVE_DATA, template + "Moving it means moving the data.", **facts)
    facts["better"] = describe_location(nodes, wanted)
    template += "It would be better off {better}; moving it means moving the data."
    return refuse("PinnedByVolume", Remedy.MOVE_DATA, template, **facts)


def _shared_claim(state: State, candidate: Candidate) -> Refusal | None:
    """On another node, the volume would never attach."""
    for key in candidate.replacement.claims:
        claim = state.snapshot.claims.get(key)
        if claim is None or not claim.single_node:
            continue
        users = state.part(ClaimUsers).of(key)
        others = [user for user in users if user.key != candidate.pod.key and not user.terminating]
        if others:
            return refuse(
                "PinnedByVolume",
                Remedy.MOVE_PODS_TOGETHER,
                "{other} also uses its ReadWriteOnce claim {claim}, which one node at a time can mount.",
                other=ObjectRef.of_pod(min(others, key=lambda user: user.name)),
                claim=ObjectRef.of_key("PersistentVolumeClaim", key),
            )
    return None


def _host_directory(state: State, candidate: Candidate) -> Refusal | None:
    """On another node, such a volume is another, empty directory."""
    for claim, volume in bound_volumes(state.snapshot, candidate.replacement):
        if volume.on_a_node_disk and volume.spec.node_affinity.required is None:
            return refuse(
                "PinnedByVolume",
                Remedy.MOVE_DATA,
                "its claim {claim} is bound to {volume}, which is a directory of whichever node it runs on. "
                "Moving it would leave the data behind.",
                claim=ObjectRef.of_key("PersistentVolumeClaim", claim.metadata.key),
                volume=ObjectRef("PersistentVolume", volume.name),
            )
    return None


def _inline_disk(candidate: Candidate) -> Refusal | None:
    """A cloud disk that is named in the pod has a zone that no object tells."""
    for volume in candidate.replacement.shape.volumes:
        if disk := volume.cloud_disk:
            return refuse(
                "PinnedByVolume",
                Remedy.USE_PERSISTENT_VOLUME,
                "its volume {volume} names the disk {disk}, and nothing tells which nodes can attach it.",
                volume=volume.name,
                disk=disk.identity,
            )
    return None
