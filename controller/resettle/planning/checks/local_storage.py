"""Which of a pod's local volumes keep it where it is, by `protect.localStorage`.

A hostPath stays behind on its node. An emptyDir, on disk or in memory, and a generic ephemeral volume are deleted with
their pod. Under `Data`, those keep the pod only if they may hold the last copy of something.
"""

import posixpath
from collections.abc import Iterator

from resettle.model import known_keys
from resettle.model.known_keys import Meaning, On
from resettle.model.meta import LONG_AGO
from resettle.model.pod_spec import Volume
from resettle.model.pods import Pod
from resettle.model.snapshot import is_built_in
from resettle.model.workloads import Workload, workload_of
from resettle.planning.budget_health import is_healthy
from resettle.planning.checks.annotations import says_it_is_safe
from resettle.planning.refusal import Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.policy.drain import Flag
from resettle.policy.safety import ALL_DELETED_VOLUMES, Protect
from resettle.scheduler.claims import ClaimUsers

# Programs keep real data in folders under these, as Kafka does by default, so only the folder itself is scratch.
_TEMPORARY_FOLDERS = ("/tmp/", "/var/tmp/")
# A program must expect to find these, and every folder under them, empty when it starts.
_SCRATCH_TREES = ("/run/", "/var/run/", "/var/lock/", "/var/cache/", "/dev/shm/")
# Their pods are interchangeable, so the one that has run the longest is taken to hold what the others do.
_OWNERS_OF_LIKE_PODS = ("ReplicaSet", "ReplicationController")


def volumes_that_keep(simulation: Simulation, pod: Pod, protect: Protect) -> Iterator[Refusal]:
    for volume in pod.shape.spec.volumes:
        if not (volume.is_deleted_with_pod or volume.host_path):
            continue
        workload = workload_of(simulation.snapshot, pod)
        if _is_disposable(volume, workload, protect) or not _keeps(protect.local_storage, simulation, pod, volume):
            continue
        flag = Flag.LEAVE_HOSTPATH_DATA if volume.host_path else Flag.DELETE_EMPTYDIR_DATA
        yield _refusal(simulation, pod, workload, volume).in_drain_lifted_by(flag)


def last_copies(simulation: Simulation, pod: Pod) -> tuple[str, ...]:
    """Return the volumes whose data may be lost for good in an eviction, whether or not anyone has given them up."""
    return tuple(volume.name for volume in pod.discarded_volumes if _may_be_last_copy(simulation, pod, volume))


def _is_disposable(volume: Volume, workload: Workload, protect: Protect) -> bool:
    named = protect.disposable_volumes
    if volume.is_deleted_with_pod and ALL_DELETED_VOLUMES in named:
        return True
    return volume.name in named or f"{workload.key}/{volume.name}" in named


def _keeps(mode: str, simulation: Simulation, pod: Pod, volume: Volume) -> bool:
    if mode == "Any":
        return True
    if mode == "None" or _is_named_as_safe(pod, volume) or _is_working_memory(pod, volume):
        return False
    if mode == "Disk":
        return not _is_injected(simulation, pod, volume)
    if says_it_is_safe(simulation.snapshot, pod):
        return False
    return volume.host_path is not None or _may_be_last_copy(simulation, pod, volume)


def _may_be_last_copy(simulation: Simulation, pod: Pod, volume: Volume) -> bool:
    if _is_working_memory(pod, volume) or _is_scratch(pod, volume) or _is_injected(simulation, pod, volume):
        return False
    return bool(_why_last_copy(simulation, pod, volume))


def _is_named_as_safe(pod: Pod, volume: Volume) -> bool:
    return volume.name in (name.strip() for name in pod.annotations.safe_local_volumes.split(","))


def _is_working_memory(pod: Pod, volume: Volume) -> bool:
    """Huge pages can only be mapped into a process, so no program stores files in them."""
    medium = volume.empty_dir.medium if volume.empty_dir else ""
    return medium.startswith("HugePages") or (medium == "Memory" and _is_scratch(pod, volume))


def _is_injected(simulation: Simulation, pod: Pod, volume: Volume) -> bool:
    """What the template lacks was added by admission, as by a service mesh, and will be again."""
    owner = simulation.snapshot.owner(pod.namespace, pod.owner)
    if owner is None or owner.spec.template is None:
        return False
    return all(own.name != volume.name for own in owner.spec.template.spec.volumes)


def _is_scratch(pod: Pod, volume: Volume) -> bool:
    """With no mount known, it is not: a snapshot may be from a release that stored none."""
    spec = pod.shape.spec
    mounts = (mount for container in spec.containers + spec.init_containers for mount in container.volume_mounts)
    paths = [posixpath.normpath(mount.mount_path) + "/" for mount in mounts if mount.name == volume.name]
    return bool(paths) and all(map(_is_scratch_path, paths))


def _is_scratch_path(path: str) -> bool:
    if path in _TEMPORARY_FOLDERS or path.startswith(_SCRATCH_TREES):
        return True
    return Meaning.DISPOSABLE_VOLUME in known_keys.meanings(On.MOUNT_PATH, path)


def _why_last_copy(simulation: Simulation, pod: Pod, volume: Volume) -> str:
    """Return why the volume may hold the last copy of something, or "" if its data must also be elsewhere."""
    if pod.owner is None or simulation.workloads.of(pod).size <= 1:
        return "it has no other replica"
    if pod.owner_kind in _OWNERS_OF_LIKE_PODS and is_built_in(pod.owner):
        is_elsewhere = pod.finished or _has_replica_as_old(simulation, pod, volume)
        return "" if is_elsewhere else "no Ready replica that stays is as old"
    if _has_own_claim(simulation, pod):
        return ""
    return f"it is a pod of {pod.owner_kind} {pod.owner.name} with no claim of its own"


def _has_replica_as_old(simulation: Simulation, pod: Pod, volume: Volume) -> bool:
    """A replacement starts empty, so only a replica that the plan has not moved counts."""
    placed = simulation.scheduler.state.pods
    for other in simulation.workloads.of(pod).pods:
        if other.name == pod.name or other.key not in placed or _is_about_to_leave(simulation, other):
            continue
        is_as_old = (other.created or LONG_AGO) <= (pod.created or LONG_AGO)
        if is_as_old and is_healthy(simulation.snapshot, other) and volume in other.shape.spec.volumes:
            return True
    return False


def _is_about_to_leave(simulation: Simulation, pod: Pod) -> bool:
    node = simulation.snapshot.nodes[pod.node]
    is_being_drained = any(taint.means(Meaning.LEAVING) for taint in node.spec.taints)
    return pod.is_migrating or is_being_drained or node.metadata.deletion_timestamp is not None


def _has_own_claim(simulation: Simulation, pod: Pod) -> bool:
    """A claim that replicas share, as for backups or assets, says nothing of where this one keeps its data."""
    owner = simulation.snapshot.owner(pod.namespace, pod.owner)
    if owner:
        per_pod = {claim.metadata.name for claim in owner.spec.volume_claim_templates}
        return any(volume.name in per_pod for volume in pod.claim_volumes)
    # An operator's own kind is not read, so only the claim itself can tell.
    users = simulation.scheduler.state.part(ClaimUsers)
    for key in pod.claims:
        claim = simulation.snapshot.claims.get(key)
        if claim and claim.single_node and all(user.name == pod.name for user in users.of(key)):
            return True
    return False


def _refusal(simulation: Simulation, pod: Pod, workload: Workload, volume: Volume) -> Refusal:
    kind = "hostPath" if volume.host_path else "emptyDir" if volume.empty_dir else "ephemeral"
    entry = f"{workload.key}/{volume.name}"
    facts = {"type": kind, "volume": volume.name, "entry": entry}
    template = "its {type} volume {volume} would be lost"
    if not _keeps("Data", simulation, pod, volume):
        refusal = refuse("Protected", Remedy.PROTECT_ONLY_DATA, template + ".", **facts)
        return refusal.lifted_by("protect.localStorage", "Data")
    refusal = refuse("Protected", Remedy.MARK_VOLUME_DISPOSABLE, template, **facts)
    if volume.is_deleted_with_pod:
        refusal = refusal.followed_by(", and may be the last copy: {why}", why=_why_last_copy(simulation, pod, volume))
    return refusal.followed_by(".").lifted_by("protect.disposableVolumes", entry)
