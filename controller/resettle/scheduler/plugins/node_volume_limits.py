"""NodeVolumeLimits: whether a node has a volume's CSI driver, and how many volumes that can attach."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from resettle.model.pod_spec import Volume
from resettle.model.pods import Pod
from resettle.model.snapshot import Snapshot
from resettle.model.storage import PersistentVolumeSpec
from resettle.policy.scheduler import SchedulerProfile
from resettle.scheduler.arrays import Ints, Mask
from resettle.scheduler.claims import DRIVERS, MIGRATED, claims_of
from resettle.scheduler.filter_result import FilterResult
from resettle.scheduler.nodes import Nodes
from resettle.scheduler.parts import kept_until
from resettle.scheduler.state import State

_COUNTS_ATTACHMENTS_FROM = (1, 32)
_UNLIMITED = 2**40
Attachable = tuple[str, str]  # A driver and a volume handle.


def _attachable(source: Volume | PersistentVolumeSpec) -> Iterator[Attachable]:
    if isinstance(source, PersistentVolumeSpec) and source.csi:
        yield source.csi.driver, source.csi.volume_handle
    for migrated in MIGRATED:
        if disk := getattr(source, migrated.field):
            yield migrated.driver, disk.identity


def _volumes(snapshot: Snapshot, pod: Pod) -> set[Attachable]:
    found = {attachable for volume in pod.shape.volumes for attachable in _attachable(volume)}
    for key, claim in claims_of(snapshot, pod):
        if claim is None:
            continue
        if volume := snapshot.volumes.get(claim.spec.volume_name):
            found.update(_attachable(volume.spec))
        elif storage_class := snapshot.storage_classes.get(claim.storage_class):
            # The volume is yet to be provisioned, so the claim's key stands in for its handle.
            driver = DRIVERS.get(storage_class.provisioner, storage_class.provisioner)
            found.add((driver, key))
    return found


@kept_until("PersistentVolumeClaim", "PersistentVolume", "StorageClass", "CSINode", "VolumeAttachment")
class _Attached:
    def __init__(self, state: State) -> None:
        self._snapshot = state.snapshot
        nodes = state.nodes
        self.limits: dict[str, Ints] = defaultdict(lambda: np.full(nodes.size, _UNLIMITED))
        self.counts: dict[str, Ints] = defaultdict(nodes.zeros)
        self.users: dict[Attachable, dict[int, int]] = defaultdict(dict)
        self._attachments: set[tuple[Attachable, int]] = set()
        self._read_limits(nodes)
        state.follow(self, state.pods.values() if self.limits else ())
        if state.snapshot.version >= _COUNTS_ATTACHMENTS_FROM:
            self._read_attachments(nodes)

    def _read_limits(self, nodes: Nodes) -> None:
        for name, csi_node in self._snapshot.csi_nodes.items():
            for driver in csi_node.spec.drivers or ():
                if name in nodes.index and driver.allocatable.count is not None:
                    self.limits[driver.name][nodes.index[name]] = min(driver.allocatable.count, _UNLIMITED)

    def _read_attachments(self, nodes: Nodes) -> None:
        for attachment in self._snapshot.attachments.values():
            volume = self._snapshot.volumes.get(attachment.spec.source.persistent_volume_name)
            if volume and volume.spec.csi and attachment.spec.node_name in nodes.index:
                attachable = (attachment.spec.attacher, volume.spec.csi.volume_handle)
                self._attach(attachable, nodes.index[attachment.spec.node_name])

    def _attach(self, attachable: Attachable, node: int) -> None:
        """A volume that no pod there uses takes a slot, and a pod that wants this very volume still needs another."""
        if (attachable, node) not in self._attachments and node not in self.users[attachable]:
            self.counts[attachable[0]][node] += 1
        self._attachments.add((attachable, node))

    def _use(self, attachable: Attachable, node: int, step: int) -> None:
        users = self.users[attachable]
        before = users.pop(node, 0)
        after = before + step
        if after:
            users[node] = after
        if (attachable, node) not in self._attachments:
            self.counts[attachable[0]][node] += (after > 0) - (before > 0)

    def change(self, pod: Pod, node: int, step: int) -> None:
        if self.limits and pod.has_volumes:
            for attachable in _volumes(self._snapshot, pod):
                self._use(attachable, node, step)


@kept_until("CSIDriver", "CSINode")
def _required_drivers(state: State) -> dict[str, Mask]:
    """The drivers that keep their volumes' pods off the nodes that lack them, each with the nodes that have it."""
    snapshot = state.snapshot
    nodes = state.nodes
    # The API server stores the field only if the gate is on, so the version need not be asked.
    required = [
        driver.name for driver in snapshot.csi_drivers.values() if driver.spec.prevent_pod_scheduling_if_missing
    ]
    installed = {name: nodes.none.copy() for name in required}
    for name, csi_node in snapshot.csi_nodes.items():
        for driver in csi_node.spec.drivers or ():
            if name in nodes.index and driver.name in installed:
                installed[driver.name][nodes.index[name]] = True
    return installed


def filter(state: State, pod: Pod, profile: SchedulerProfile) -> Iterator[FilterResult]:
    if not pod.has_volumes:
        return
    volumes = sorted(_volumes(state.snapshot, pod))
    for driver, installed in state.part(_required_drivers).items():
        if any(driver == used for used, _ in volumes):
            yield FilterResult("NodeVolumeLimits", installed, f"no CSINode lists the driver {driver} there")

    attached = state.part(_Attached)
    added: dict[str, Ints] = defaultdict(state.nodes.zeros)
    for driver, handle in volumes:
        if driver in attached.limits:
            added[driver] += 1
            # A volume that a pod on the node already uses needs no second slot.
            already_there = list(attached.users.get((driver, handle), ()))
            added[driver][already_there] -= 1
    for driver, more in added.items():
        allowed = (more == 0) | (attached.counts[driver] + more <= attached.limits[driver])
        yield FilterResult("NodeVolumeLimits", allowed, f"no more volumes of {driver} can attach", local=True)
