"""Which hostPath and emptyDir volumes keep their pod, by `protect.localStorage`."""

import posixpath
from collections.abc import Iterator

from resettle.model import known_keys
from resettle.model.known_keys import Meaning, On
from resettle.model.pod_spec import Volume
from resettle.model.pods import Pod
from resettle.model.snapshot import is_built_in
from resettle.model.workloads import Workload, workload_of
from resettle.planning.checks.annotations import says_it_is_safe
from resettle.planning.refusal import Refusal, Remedy, refuse
from resettle.planning.simulation import Simulation
from resettle.policy.safety import Protect

# A program must expect to find these empty when it starts.
_SCRATCH_PATHS = ("/tmp/", "/var/tmp/", "/run/", "/var/run/", "/var/lock/", "/var/cache/", "/dev/shm/")
# Their pods stand in for each other, so none can have what the others lack.
_OWNERS_OF_LIKE_PODS = ("ReplicaSet", "ReplicationController")


def volumes_that_keep(simulation: Simulation, pod: Pod, protect: Protect) -> Iterator[Refusal]:
    for volume in pod.shape.spec.volumes:
        if not (volume.empty_dir or volume.host_path):
            continue
        workload = workload_of(simulation.snapshot, pod)
        if _is_disposable(volume, workload, protect) or not _keeps(protect.local_storage, simulation, pod, volume):
            continue
        yield _refusal(simulation, pod, workload, volume)


def _is_disposable(volume: Volume, workload: Workload, protect: Protect) -> bool:
    return volume.name in protect.disposable_volumes or f"{workload.key}/{volume.name}" in protect.disposable_volumes


def _keeps(mode: str, simulation: Simulation, pod: Pod, volume: Volume) -> bool:
    if mode == "Any":
        return True
    if mode == "None" or _is_named_as_safe(pod, volume) or _is_in_memory(volume):
        return False
    if mode == "Disk":
        return not _is_injected(simulation, pod, volume)
    if says_it_is_safe(pod):
        return False
    if volume.host_path:
        return True
    if _is_injected(simulation, pod, volume) or _is_scratch(pod, volume):
        return False
    return bool(_why_only_copy(simulation, pod))


def _is_named_as_safe(pod: Pod, volume: Volume) -> bool:
    return volume.name in (name.strip() for name in pod.annotations.safe_local_volumes.split(","))


def _is_in_memory(volume: Volume) -> bool:
    return volume.empty_dir is not None and volume.empty_dir.medium.startswith(("Memory", "Huge"))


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
    return path.startswith(_SCRATCH_PATHS) or Meaning.DISPOSABLE_VOLUME in known_keys.meanings(On.MOUNT_PATH, path)


def _why_only_copy(simulation: Simulation, pod: Pod) -> str:
    """Empty if what the pod holds must also be somewhere else."""
    if pod.owner is None or simulation.workloads.of(pod).size <= 1:
        return "it has no other replica"
    if pod.claim_volumes or (pod.owner_kind in _OWNERS_OF_LIKE_PODS and is_built_in(pod.owner)):
        return ""
    return f"it is a pod of {pod.owner_kind} {pod.owner.name} with no claim"


def _refusal(simulation: Simulation, pod: Pod, workload: Workload, volume: Volume) -> Refusal:
    kind = "hostPath" if volume.host_path else "emptyDir"
    template = "its {type} volume {volume} would be lost"
    if not _keeps("Data", simulation, pod, volume):
        refusal = refuse("Protected", Remedy.PROTECT_ONLY_DATA, template + ".", type=kind, volume=volume.name)
        return refusal.lifted_by("protect.localStorage", "Data")
    entry = f"{workload.key}/{volume.name}"
    refusal = refuse("Protected", Remedy.MARK_VOLUME_DISPOSABLE, template, type=kind, volume=volume.name, entry=entry)
    if volume.empty_dir:
        refusal = refusal.followed_by(", and may be the one copy: {why}", why=_why_only_copy(simulation, pod))
    return refusal.followed_by(".").lifted_by("protect.disposableVolumes", entry)
