"""Pods that their volumes hold in place."""

from resettle.model.pods import Pod
from resettle.planning.plan import Refusal
from resettle.scheduler.arrays import Mask
from resettle.scheduler.claims import ClaimUsers, bound_volumes
from resettle.scheduler.reach import describe_nodes, describe_reach, reaches
from resettle.scheduler.state import State


def shared_claim(state: State, pod: Pod) -> Refusal | None:
    """The scheduler would place such a pod elsewhere, and its volume would never attach. `pod` is out of the state."""
    for key in pod.claims if pod.claim_volumes else ():
        claim = state.snapshot.claims.get(key)
        others = sorted(user.name for user in state.part(ClaimUsers).of(key) if not user.terminating)
        if claim and claim.single_node and others:
            why = f"{others[0]} also uses its ReadWriteOnce claim {claim.name}, which one node at a time can mount"
            return Refusal("PinnedByVolume", f"{why}. The pods can only move together.")
    return None


def out_of_reach(state: State, source: int, replacement: Pod, mending: Mask) -> Refusal | None:
    """Whether the volumes rule out every node that would mend the violation."""
    nodes, within = state.nodes, state.nodes.all
    for reach in reaches(state, replacement):
        within = within & reach.nodes
        confined = not within.all() and reach.volume.on_a_node_disk and int(within.sum()) == int(within[source])
        if (within & mending).any() or not (mending.any() or confined):
            continue
        why = (
            f"its claim {reach.claim.name} is bound to {reach.volume.name}, which exists {describe_reach(nodes, reach)}"
        )
        better = f"It would be better off {_at(describe_nodes(nodes, mending))}; moving" if mending.any() else "Moving"
        return Refusal("PinnedByVolume", f"{why}. {better} it means moving the data.")
    return None


def host_directory(state: State, pod: Pod) -> Refusal | None:
    """On another node such a volume is another, empty directory."""
    for claim, volume in bound_volumes(state.snapshot, pod):
        if volume.on_a_node_disk and volume.spec.node_affinity.required is None:
            why = f"its claim {claim.name} is bound to {volume.name}, which is a directory of whichever node it runs on"
            return Refusal("PinnedByVolume", f"{why}. Moving it would leave the data behind.")
    return None


def inline_disk(pod: Pod) -> Refusal | None:
    """A cloud disk that is named in the pod has a zone that no object tells."""
    for volume in pod.shape.volumes:
        disk = volume.aws_elastic_block_store or volume.gce_persistent_disk or volume.azure_disk or volume.cinder
        if disk:
            why = (
                f"its volume {volume.name} names the disk {disk.identity}, and nothing tells which nodes can attach it"
            )
            return Refusal("PinnedByVolume", f"{why}. A PersistentVolume with node affinity would.")
    return None


def _at(place: str) -> str:
    return f"{'in' if place.startswith('zone') else 'on'} {place}"
