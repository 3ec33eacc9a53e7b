"""VolumeRestrictions: ReadWriteOncePod claims, and inline disks that two pods on a node cannot share."""

from collections import defaultdict
from collections.abc import Iterator

from resettle.model.pods import Pod
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.claims import ClaimUsers
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.parts import kept
from resettle.scheduler.pod_counts import NodeCounts
from resettle.scheduler.state import State

NAME = "VolumeRestrictions"


def inline_disks(pod: Pod) -> Iterator[tuple[str, bool]]:
    """Each disk, and whether this pod's mount is one that others may share."""
    for volume in pod.shape.volumes:
        if disk := volume.aws_elastic_block_store:
            yield f"EBS volume {disk.identity}", False
        if disk := volume.gce_persistent_disk:
            yield f"GCE disk {disk.identity}", disk.read_only
        if disk := volume.iscsi:
            yield f"iSCSI target {disk.identity}", disk.read_only
        if disk := volume.rbd:
            for monitor in disk.monitors:
                yield f"RBD image {disk.identity} at {monitor}", disk.read_only


@kept
class _Mounts:
    def __init__(self, state: State) -> None:
        self.of: dict[tuple[str, bool], NodeCounts] = defaultdict(lambda: NodeCounts(state.nodes.size))
        for shape, pods in state.by_shape.items():
            if shape.volumes:
                for pod in pods.values():
                    self.change(pod, state.position(pod), 1)
        state.follow(self)

    def change(self, pod: Pod, node: int, step: int) -> None:
        for mount in inline_disks(pod):
            self.of[mount].change(node, step)


def filter(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    for key in pod.claims:
        claim = state.snapshot.claims.get(key)
        if claim and "ReadWriteOncePod" in claim.spec.access_modes and state.part(ClaimUsers).of(key):
            yield FilterResult(NAME, state.nodes.none, f"another pod uses the ReadWriteOncePod claim {claim.name}")
    for disk, shareable in inline_disks(pod):
        mounts = state.part(_Mounts).of
        conflicts = mounts[disk, False].array()
        if not shareable:
            conflicts = conflicts + mounts[disk, True].array()
        yield FilterResult(NAME, conflicts == 0, f"another pod there mounts {disk}", local=True)
