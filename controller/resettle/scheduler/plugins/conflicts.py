"""Models NodePorts and VolumeRestrictions, which keep two pods from holding what only one can have.

That is a host port or an inline disk on one node, or a ReadWriteOncePod claim anywhere.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from resettle.model.pods import Pod
from resettle.model.shapes import HostPort
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.claims import ClaimUsers
from resettle.scheduler.filter_result import FilterResult, Holders
from resettle.scheduler.parts import kept_by_position
from resettle.scheduler.pod_counts import NodeCounts
from resettle.scheduler.state import State

_ANY_ADDRESS = "0.0.0.0"
_SIDECARS_COUNT_FROM = ((1, 33), 6)  # A fix of 1.34 that was taken back into 1.33.


def _ports(state: State, pod: Pod) -> list[HostPort]:
    if not pod.shape.ports:
        return []
    patch = state.snapshot.patch
    if patch is None:
        # Of an unknown patch release, assume the stricter rule, which strands no pod.
        patch = _SIDECARS_COUNT_FROM[1]
    sidecars = (state.snapshot.version, patch) >= _SIDECARS_COUNT_FROM
    return [port for port in pod.shape.ports if sidecars or not port.sidecar]


@kept_by_position
class _UsedPorts:
    def __init__(self, state: State) -> None:
        self._state = state
        self.by_port: dict[tuple[str, int], dict[str, NodeCounts]] = defaultdict(dict)
        state.follow(self, state.pods_whose_shape(lambda shape: shape.ports))

    def change(self, pod: Pod, node: int, step: int) -> None:
        for port in _ports(self._state, pod):
            by_address = self.by_port[port.protocol, port.port]
            by_address.setdefault(port.ip, NodeCounts(self._state.nodes.size)).change(node, step)


def filter_ports(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    for port in _ports(state, pod):
        for address, users in state.part(_UsedPorts).by_port[port.protocol, port.port].items():
            if _ANY_ADDRESS in (address, port.ip) or address == port.ip:
                why = f"host port {port.port}/{port.protocol} is taken"
                held_by = Holders(users.array().copy(), partial(_users_of, state, port._replace(ip=address)))
                yield FilterResult("NodePorts", held_by.numbers == 0, why, local=True, held_by=held_by)


def _users_of(state: State, port: HostPort, node: int) -> Iterator[Pod]:
    for pod in state.on_node[node].values():
        if any(
            (each.protocol, each.port, each.ip) == (port.protocol, port.port, port.ip) for each in _ports(state, pod)
        ):
            yield pod


def inline_disks(pod: Pod) -> Iterator[tuple[str, bool]]:
    """Yield each disk, and whether this pod's mount is one that others may share."""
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


@kept_by_position
class _Mounts:
    def __init__(self, state: State) -> None:
        self.of: dict[tuple[str, bool], NodeCounts] = defaultdict(lambda: NodeCounts(state.nodes.size))
        state.follow(self, state.pods_whose_shape(lambda shape: shape.volumes))

    def change(self, pod: Pod, node: int, step: int) -> None:
        for mount in inline_disks(pod):
            self.of[mount].change(node, step)


def filter_volumes(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    for key in pod.claims:
        claim = state.snapshot.claims.get(key)
        if claim and "ReadWriteOncePod" in claim.spec.access_modes and state.part(ClaimUsers).of(key):
            yield FilterResult(
                "VolumeRestrictions", state.nodes.none, f"another pod uses the ReadWriteOncePod claim {claim.name}"
            )
    for disk, shareable in inline_disks(pod):
        mounts = state.part(_Mounts).of
        conflicts = mounts[disk, False].array()
        if not shareable:
            conflicts = conflicts + mounts[disk, True].array()
        yield FilterResult("VolumeRestrictions", conflicts == 0, f"another pod there mounts {disk}", local=True)
