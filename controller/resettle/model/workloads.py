"""A workload is the topmost known owner of a pod, such as its Deployment."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from resettle.model.detached import Detachment
from resettle.model.meta import Metadata, OwnerReference
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot


class Workload(NamedTuple):
    namespace: str
    kind: str
    name: str

    @classmethod
    def parse(cls, key: str) -> "Workload":
        return cls(*key.split("/", 2))

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def key(self) -> str:
        return f"{self.namespace}/{self}"


def top_owner(snapshot: Snapshot, pod: Pod) -> OwnerReference | None:
    if pod.owner_kind == "ReplicaSet":
        replica_set = snapshot.owner(pod.namespace, pod.owner)
        if replica_set:
            return replica_set.metadata.controller or pod.owner
    return pod.owner


def owners_of(snapshot: Snapshot, pod: Pod) -> Iterator[tuple[str, Metadata]]:
    """Yield the kind and metadata of each of the pod's owners that was read, the topmost first."""
    if pod.owner and pod.owner_kind == "DaemonSet":
        if daemon_set := snapshot.daemon_sets.get(f"{pod.namespace}/{pod.owner.name}"):
            yield "DaemonSet", daemon_set.metadata
        return
    reference = pod.owner
    # A pod that a surge has detached still answers to its ReplicaSet.
    if marks := Detachment.of(pod):
        reference = OwnerReference("ReplicaSet", marks.replica_set)
    direct = snapshot.owner(pod.namespace, reference)
    if reference is None or direct is None:
        return
    above = direct.metadata.controller
    if above and (top := snapshot.owner(pod.namespace, above)):
        yield above.kind, top.metadata
    yield reference.kind, direct.metadata


def owners_and_namespace(snapshot: Snapshot, pod: Pod) -> Iterator[tuple[str, Metadata]]:
    """Yield the objects on which a team's annotation counts for the pod too."""
    yield from owners_of(snapshot, pod)
    if namespace := snapshot.namespaces.get(pod.namespace):
        yield "Namespace", namespace.metadata


def workload_of(snapshot: Snapshot, pod: Pod) -> Workload:
    """A pod with no owner is a workload of its own."""
    owner = top_owner(snapshot, pod)
    return Workload(pod.namespace, owner.kind, owner.name) if owner else Workload(pod.namespace, "Pod", pod.name)


def pods_by_workload(snapshot: Snapshot) -> dict[Workload, list[Pod]]:
    """Every pod, finished and terminating ones included."""
    groups: dict[Workload, list[Pod]] = defaultdict(list)
    # Replicas have equal owner references, so most pods need no look-up.
    known: dict[tuple[str, OwnerReference | None], list[Pod]] = {}
    for pod in snapshot.pods.values():
        group = known.get((pod.namespace, pod.owner))
        if group is None:
            group = groups[workload_of(snapshot, pod)]
            if pod.owner:
                known[pod.namespace, pod.owner] = group
        group.append(pod)
    return dict(groups)
